//! Flat rows as a Parquet file.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use offerline_domain::{Number, Text};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer, get_typed_column_writer_mut};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::Type;

/// With 18 digits in all, the most that an INT64 decimal holds, this leaves room for [`Number::LIMIT`].
pub const DECIMAL_PLACES: u32 = 6;
const GROUP_ROWS: usize = 64 * 1024;
/// How many text values are handed to the library at once, so that their handles stay in the cache.
const BATCH_ROWS: usize = 1024;
const GROUP_TEXT_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Text that mostly differs from row to row.
    Text,
    /// Text with few distinct values, which is stored in a dictionary.
    Label,
    Decimal,
    Integer,
    Flag,
    Time,
}

pub type Column = (&'static str, Kind);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Text(&'a str),
    Decimal(Number),
    Integer(i64),
    Flag(bool),
    Time(Timestamp),
}

impl<'a> From<&'a Option<Text>> for Cell<'a> {
    fn from(text: &'a Option<Text>) -> Self {
        text.as_deref().into()
    }
}

impl<'a> From<Option<&'a str>> for Cell<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null, Self::Text)
    }
}

impl From<Option<Number>> for Cell<'_> {
    fn from(number: Option<Number>) -> Self {
        number.map_or(Self::Null, Self::Decimal)
    }
}

/// Where flat rows go.
pub trait RowWriter {
    /// One cell for each column, of that column's kind.
    fn push(&mut self, row: &[Cell<'_>]) -> io::Result<()>;
}

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: Vec<Buffer>,
    /// Each column of the previous row group. Most columns of a large run never change, and are encoded only once.
    previous: Vec<Option<Encoded>>,
    rows: usize,
    text_bytes: usize,
}

/// One column of the row group being gathered.
#[derive(Clone, PartialEq)]
struct Buffer {
    kind: Kind,
    /// 1 for a value and 0 for a null.
    levels: Vec<i16>,
    /// The values, or for text where each ends in `text`.
    numbers: Vec<i64>,
    text: Vec<u8>,
    /// Where the last text starts. A label that repeats it is not stored again: it ends where that one did.
    last_start: usize,
}

struct Encoded {
    from: Buffer,
    pages: Bytes,
    summary: ColumnCloseResult,
}

/// Lets a failure of the output keep its kind.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}

fn field(&(name, kind): &Column) -> Result<Arc<Type>, ParquetError> {
    let field = |physical, logical| {
        Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL).with_logical_type(logical)
    };
    let (scale, precision) = (DECIMAL_PLACES as i32, 18);
    let field = match kind {
        Kind::Text | Kind::Label => field(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Decimal => field(Physical::INT64, Some(LogicalType::decimal(scale, precision)))
            .with_scale(scale)
            .with_precision(precision),
        Kind::Integer => field(Physical::INT64, None),
        Kind::Flag => field(Physical::BOOLEAN, None),
        Kind::Time => field(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MILLIS))),
    };
    field.build().map(Arc::new)
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, columns: &[Column]) -> io::Result<Self> {
        let fields = columns.iter().map(field).collect::<Result<_, _>>().map_err(io_error)?;
        let schema = Type::group_type_builder("offerline").with_fields(fields).build().map_err(io_error)?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true);
        for &(name, kind) in columns {
            let repeats = matches!(kind, Kind::Label | Kind::Time);
            properties = properties.set_column_dictionary_enabled(name.into(), repeats);
            // Rows are in SKU order, so these let a query skip most of the files and row groups.
            if name == "sku" || kind == Kind::Time {
                properties = properties.set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
            }
        }
        let file = SerializedFileWriter::new(out, schema.into(), properties.build().into()).map_err(io_error)?;
        let buffer = |&(_, kind): &Column| Buffer {
            kind,
            levels: Vec::new(),
            numbers: Vec::new(),
            text: Vec::new(),
            last_start: 0,
        };
        let previous = columns.iter().map(|_| None).collect();
        Ok(Self { file, previous, columns: columns.iter().map(buffer).collect(), rows: 0, text_bytes: 0 })
    }

    fn end_group(&mut self) -> Result<(), ParquetError> {
        let (descriptions, properties) = (self.file.schema_descr().columns().to_vec(), self.file.properties().clone());
        let mut group = self.file.next_row_group()?;
        for ((buffer, previous), description) in self.columns.iter_mut().zip(&mut self.previous).zip(descriptions) {
            let encoded = match previous.take() {
                Some(same) if same.from == *buffer => same,
                _ => {
                    let mut pages = TrackedWrite::new(Vec::new());
                    let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
                    let summary = buffer.encode(get_column_writer(description, properties.clone(), page_writer))?;
                    Encoded { from: buffer.clone(), pages: pages.into_inner()?.into(), summary }
                }
            };
            group.append_column(&encoded.pages, encoded.summary.clone())?;
            *previous = Some(encoded);
            buffer.clear();
        }
        (self.rows, self.text_bytes) = (0, 0);
        group.close().map(drop)
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.rows > 0 {
            self.end_group().map_err(io_error)?;
        }
        self.file.into_inner().map_err(io_error)
    }
}

impl<W: Write + Send> RowWriter for ParquetWriter<W> {
    fn push(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        for (buffer, cell) in self.columns.iter_mut().zip(row) {
            let number = match *cell {
                Cell::Null => None,
                Cell::Text("") => None,
                Cell::Text(text) => {
                    if buffer.kind == Kind::Text || buffer.text[buffer.last_start..] != *text.as_bytes() {
                        self.text_bytes += text.len();
                        buffer.last_start = buffer.text.len();
                        buffer.text.extend_from_slice(text.as_bytes());
                    }
                    Some(buffer.text.len() as i64)
                }
                Cell::Decimal(number) => scaled(number),
                Cell::Integer(number) => Some(number),
                Cell::Flag(flag) => Some(flag.into()),
                Cell::Time(time) => Some(time.as_millisecond()),
            };
            buffer.levels.push(number.is_some().into());
            buffer.numbers.extend(number);
        }
        self.rows += 1;
        if self.rows == GROUP_ROWS || self.text_bytes >= GROUP_TEXT_BYTES {
            self.end_group().map_err(io_error)?;
        }
        Ok(())
    }
}

/// `None` only for a sum over warehouses that passes the limit.
fn scaled(Number(decimal): Number) -> Option<i64> {
    let rounded = if decimal.scale() > DECIMAL_PLACES { decimal.round_dp(DECIMAL_PLACES) } else { decimal };
    let scaled = rounded.mantissa() * i128::from(10_u32.pow(DECIMAL_PLACES - rounded.scale()));
    (scaled.abs() < 10_i128.pow(18)).then_some(scaled as i64)
}

impl Buffer {
    fn clear(&mut self) {
        self.levels.clear();
        self.numbers.clear();
        self.text.clear();
        self.last_start = 0;
    }

    fn encode(&self, mut column: ColumnWriter<'_>) -> Result<ColumnCloseResult, ParquetError> {
        let levels = Some(self.levels.as_slice());
        match self.kind {
            Kind::Text | Kind::Label => self.encode_text(&mut column)?,
            Kind::Flag => {
                let values: Vec<bool> = self.numbers.iter().map(|&flag| flag != 0).collect();
                get_typed_column_writer_mut::<BoolType>(&mut column).write_batch(&values, levels, None)?;
            }
            Kind::Decimal | Kind::Integer | Kind::Time => {
                get_typed_column_writer_mut::<Int64Type>(&mut column).write_batch(&self.numbers, levels, None)?;
            }
        }
        column.close()
    }

    fn encode_text(&self, column: &mut ColumnWriter<'_>) -> Result<(), ParquetError> {
        let (text, mut range) = (Bytes::copy_from_slice(&self.text), 0..0);
        let mut values = self.numbers.iter().map(|&end| {
            if end as usize > range.end {
                range = range.end..end as usize;
            }
            ByteArray::from(text.slice(range.clone()))
        });
        for levels in self.levels.chunks(BATCH_ROWS) {
            let batch: Vec<ByteArray> =
                values.by_ref().take(levels.iter().filter(|&&level| level == 1).count()).collect();
            get_typed_column_writer_mut::<ByteArrayType>(column).write_batch(&batch, Some(levels), None)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    use super::*;

    #[test]
    fn columns_that_repeat_a_whole_row_group_and_then_change_read_back_rightly() {
        let (rows, label) = (GROUP_ROWS * 3 + 5, |row| if row == GROUP_ROWS * 2 + 7 { "other" } else { "same" });
        let mut writer = ParquetWriter::new(Vec::new(), &[("label", Kind::Label), ("row", Kind::Integer)]).unwrap();
        (0..rows).for_each(|row| writer.push(&[Cell::Text(label(row)), Cell::Integer(row as i64)]).unwrap());
        let file = SerializedFileReader::new(Bytes::from(writer.finish().unwrap())).unwrap();
        let read = file.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string());
        assert!(read.eq((0..rows).map(|row| format!(r#"{{label: "{}", row: {row}}}"#, label(row)))));
    }
}
