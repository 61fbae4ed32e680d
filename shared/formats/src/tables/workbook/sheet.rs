//! One sheet's cells as rows of text.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::File;
use std::io::BufReader;

use calamine::{Data, DataRef, Dimensions, Reader, Sheets, Style};

use super::guarded;
use crate::document::Document;
use crate::tables::row::{Kind, Row, write_number};
use crate::tables::{SAMPLE_ROWS, Source, Stop};
use crate::{ReadError, limits};

pub struct Sheet<'a> {
    document: &'a Document<'a>,
    sheets: &'a mut Sheets<BufReader<File>>,
    name: &'a str,
    /// For each cell that is merged with those below it, the last row.
    merged_down: HashMap<(u32, u32), u32>,
    /// Whether an XLSX cell that shows `15%` is read as that, and not as the 0.15 that it holds.
    pub keeps_percent: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(
        document: &'a Document<'a>,
        sheets: &'a mut Sheets<BufReader<File>>,
        name: &'a str,
        merges: Vec<Dimensions>,
    ) -> Self {
        let merged_down = merges
            .into_iter()
            .filter(|range| range.end.0 > range.start.0)
            .map(|range| (range.start, range.end.0))
            .collect();
        Self { document, sheets, name, merged_down, keeps_percent: false }
    }
}

impl Source for Sheet<'_> {
    fn format(&self) -> &'static str {
        match self.sheets {
            Sheets::Xls(_) => "xls",
            Sheets::Xlsx(_) => "xlsx",
            Sheets::Xlsb(_) => "xlsb",
            Sheets::Ods(_) => "ods",
        }
    }

    /// Libraries that write XLSX files leave their formulas uncalculated.
    fn has_formulas(&mut self, column: usize) -> Result<bool, ReadError> {
        let Sheets::Xlsx(book) = &mut *self.sheets else { return Ok(false) };
        let mut cells = guarded(self.document, || book.worksheet_cells_reader(self.name))?;
        while let Some(cell) = guarded(self.document, || cells.next_formula())?
            .filter(|cell| (cell.get_position().0 as usize) < SAMPLE_ROWS)
        {
            if cell.get_position().1 as usize == column && !cell.get_value().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn rows(&mut self, each: &mut dyn FnMut(&mut Row) -> Result<(), Stop>) -> Result<(), Stop> {
        let (document, name) = (self.document, self.name);
        let mut rows = Rows {
            document,
            merged_down: &self.merged_down,
            each,
            row: Row::default(),
            carried: Vec::new(),
            text: String::new(),
        };
        match &mut *self.sheets {
            Sheets::Xlsx(book) => {
                let mut cells = guarded(document, || book.worksheet_cells_reader(name))?;
                let paddings: Vec<_> = cells.styles().iter().map(zero_padding).collect();
                let percents: Vec<_> = cells.styles().iter().map(|it| self.keeps_percent && is_percent(it)).collect();
                while let Some((cell, style)) = guarded(document, || cells.next_cell_with_style_id())? {
                    let shown = (percents.get(style) == Some(&true)).then(|| as_percent(cell.get_value())).flatten();
                    let value = shown.as_ref().unwrap_or(cell.get_value());
                    rows.push(cell.get_position(), value, paddings.get(style).copied().unwrap_or(0))?;
                }
            }
            Sheets::Xlsb(book) => {
                let mut cells = guarded(document, || book.worksheet_cells_reader(name))?;
                while let Some(cell) = guarded(document, || cells.next_cell())? {
                    rows.push(cell.get_position(), cell.get_value(), 0)?;
                }
            }
            book => {
                let range = guarded(document, || book.worksheet_range(name))?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    rows.push((top + row as u32, left + column as u32), &borrowed(value), 0)?;
                }
            }
        }
        rows.flush()
    }
}

/// The width of a format such as `00000`, by which the number 17 is the article `00017`.
fn zero_padding(style: &Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if code.len() <= 32 && code.bytes().all(|byte| byte == b'0') { code.len() } else { 0 }
}

/// A quoted or escaped sign is only text, and does not scale the number.
fn is_percent(style: &Style) -> bool {
    let is_scaled = |code: &str| code.split('"').step_by(2).any(|part| part.replace("\\%", "").contains('%'));
    style.number_format.as_ref().is_some_and(|format| is_scaled(&format.format_code))
}

fn as_percent(value: &DataRef<'_>) -> Option<DataRef<'static>> {
    let DataRef::Float(share) = value else { return None };
    let mut text = String::new();
    write_number(&mut text, share * 100.0, 0);
    Some(DataRef::String(text + "%"))
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Bool(flag) => DataRef::Bool(*flag),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

/// A value that the cells below take as their own.
struct Carried {
    column: usize,
    last_row: u32,
    text: String,
    kind: Kind,
}

/// Gathers cells, which come in reading order, into rows.
struct Rows<'a> {
    document: &'a Document<'a>,
    merged_down: &'a HashMap<(u32, u32), u32>,
    each: &'a mut dyn FnMut(&mut Row) -> Result<(), Stop>,
    row: Row,
    carried: Vec<Carried>,
    text: String,
}

impl Rows<'_> {
    fn push(&mut self, (row, column): (u32, u32), value: &DataRef<'_>, padding: usize) -> Result<(), Stop> {
        self.text.clear();
        let kind = write_cell(&mut self.text, value, padding);
        if self.text.is_empty() {
            return Ok(());
        }
        let (number, index) = (row.saturating_add(1), column as usize);
        if index >= limits::COLUMNS || self.text.len() > limits::CELL_BYTES || self.row.bytes() > limits::RECORD_BYTES {
            let cause = format!(
                "row {number} is past the limit of {} columns, {} MiB a cell or {} MiB a row",
                limits::COLUMNS,
                limits::CELL_BYTES >> 20,
                limits::RECORD_BYTES >> 20
            );
            return Err(self.document.refuse(cause).into());
        }
        if number != self.row.number {
            self.flush()?;
            self.row.start(number, "");
            self.carried.retain(|carried| row <= carried.last_row);
            self.carried.iter().for_each(|carried| self.row.set(carried.column, &carried.text, carried.kind, true));
        }
        // Some programs keep a value under a merged cell, where no one sees it.
        if self.row.get(index).is_empty() {
            self.row.set(index, &self.text, kind, false);
            if let Some(&last_row) = self.merged_down.get(&(row, column)) {
                self.carried.push(Carried { column: index, last_row, text: self.text.clone(), kind });
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Stop> {
        if self.row.width() == 0 { Ok(()) } else { (self.each)(&mut self.row) }
    }
}

fn write_cell(text: &mut String, value: &DataRef<'_>, padding: usize) -> Kind {
    let _ = match value {
        DataRef::Int(number) => write!(text, "{number:0padding$}"),
        DataRef::Float(number) => {
            write_number(text, *number, padding);
            Ok(())
        }
        DataRef::String(string) | DataRef::DateTimeIso(string) | DataRef::DurationIso(string) => text.write_str(string),
        DataRef::SharedString(string) => text.write_str(string),
        DataRef::Bool(flag) => write!(text, "{flag}"),
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            write!(text, "{year:04}-{month:02}-{day:02}")
        }
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    };
    if matches!(value, DataRef::Int(_) | DataRef::Float(_)) { Kind::Number } else { Kind::Text }
}
