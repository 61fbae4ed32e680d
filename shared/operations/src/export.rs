//! Offers and observations as JSON Lines, CSV or Parquet.

use std::fmt::Write as _;
use std::io::{self, Write};

use offerline_domain::SourceId;
use offerline_records::observation::{Figures, Observation, ObservationRows, terms_beyond_figures};
use offerline_records::parquet::{Cell, Column, Kind, ParquetWriter, RowWriter};
use serde::Serialize;

use crate::{LocatedRow, OfferView, Operations, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Jsonl,
    Csv,
    Parquet,
}

#[derive(Clone, Copy, Debug)]
pub enum Exported<'a> {
    Offers(Option<&'a SourceId>),
    Observations(Option<&'a SourceId>),
    RejectedRows(&'a offerline_records::Run),
}

type Out<'a> = &'a mut (dyn Write + Send);

/// JSON Lines has all of an object. The other two have its flat columns.
enum Writer<'a> {
    Jsonl(Out<'a>),
    Csv(Box<CsvWriter<'a>>),
    Parquet(Box<ParquetWriter<Out<'a>>>),
}

impl<'a> Writer<'a> {
    fn new(format: Format, columns: &[Column], out: Out<'a>) -> io::Result<Self> {
        Ok(match format {
            Format::Jsonl => Self::Jsonl(out),
            Format::Parquet => Self::Parquet(ParquetWriter::new(out, columns)?.into()),
            Format::Csv => {
                let mut csv = CsvWriter { csv: csv::Writer::from_writer(out), text: String::new() };
                csv.push(&columns.iter().map(|(name, _)| Cell::Text(name)).collect::<Vec<_>>())?;
                Self::Csv(csv.into())
            }
        })
    }

    fn push<T: Serialize>(
        &mut self,
        object: &T,
        as_row: impl FnOnce(&T, &mut dyn RowWriter) -> io::Result<()>,
    ) -> Result<()> {
        match self {
            Self::Jsonl(out) => {
                serde_json::to_writer(&mut *out, object).map_err(io::Error::from).and_then(|()| writeln!(out))
            }
            Self::Csv(csv) => as_row(object, &mut **csv),
            Self::Parquet(parquet) => as_row(object, &mut **parquet),
        }
        .map_err(Into::into)
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Jsonl(out) => out.flush(),
            Self::Csv(mut writer) => writer.csv.flush(),
            Self::Parquet(parquet) => parquet.finish()?.flush(),
        }
    }
}

impl Operations {
    /// `out` should be buffered.
    pub fn export(&self, what: Exported<'_>, format: Format, out: Out<'_>) -> Result<()> {
        let columns = match what {
            Exported::Offers(_) => offer_columns(),
            Exported::Observations(_) => Observation::columns(),
            Exported::RejectedRows(_) => REJECTED_COLUMNS.into(),
        };
        let mut writer = Writer::new(format, &columns, out)?;
        match what {
            Exported::Offers(source) => self.each_offer(source, |offer| writer.push(&offer, offer_row))?,
            Exported::Observations(source) => {
                let mut rows = ObservationRows::default();
                self.each_observation(source, |observation| writer.push(observation, |it, out| rows.push(it, out)))?;
            }
            Exported::RejectedRows(run) => {
                self.rejected_rows(run)?.try_for_each(|row| writer.push(&row?, rejected_row))?
            }
        }
        Ok(writer.finish()?)
    }
}

fn offer_columns() -> Vec<Column> {
    let before = [
        ("supplier", Kind::Label),
        ("sku", Kind::Text),
        ("seller", Kind::Label),
        ("name", Kind::Text),
        ("brand", Kind::Label),
        ("mpn", Kind::Text),
        ("gtin", Kind::Text),
        ("category", Kind::Label),
        ("status", Kind::Label),
    ];
    let after = [
        ("unit", Kind::Label),
        ("product", Kind::Text),
        ("changed_at", Kind::Time),
        ("price_confirmed_at", Kind::Time),
        ("terms", Kind::Text),
    ];
    [&before[..], &Figures::COLUMNS, &after].concat()
}

fn offer_row(offer: &OfferView, out: &mut dyn RowWriter) -> io::Result<()> {
    let (product, terms) = (offer.product.map(|product| product.to_string()), terms_beyond_figures(&offer.terms));
    let description = &offer.description;
    let before = [
        Cell::Text(offer.supplier.as_str()),
        Cell::Text(&offer.key.sku),
        (&offer.key.seller).into(),
        (&description.name).into(),
        (&description.brand).into(),
        (&description.mpn).into(),
        (&description.gtin).into(),
        (&description.category).into(),
        Cell::Text(offer.status.as_str()),
    ];
    let after = [
        (&offer.terms.unit).into(),
        product.as_deref().map_or(Cell::Null, Cell::Text),
        Cell::Time(offer.changed_at),
        offer.price_confirmed_at.map_or(Cell::Null, Cell::Time),
        terms.as_deref().map_or(Cell::Null, Cell::Text),
    ];
    out.push(&[&before[..], &offer.figures.cells(), &after].concat())
}

const REJECTED_COLUMNS: [Column; 6] = [
    ("file", Kind::Label),
    ("section", Kind::Label),
    ("row", Kind::Integer),
    ("sku", Kind::Text),
    ("reason", Kind::Text),
    ("excerpt", Kind::Text),
];

fn rejected_row(row: &LocatedRow, out: &mut dyn RowWriter) -> io::Result<()> {
    let (section, number) = (row.section.as_deref().map_or(Cell::Null, Cell::Text), Cell::Integer(row.row.into()));
    out.push(&[
        Cell::Text(&row.file),
        section,
        number,
        (&row.sku).into(),
        Cell::Text(&row.reason),
        Cell::Text(&row.excerpt),
    ])
}

struct CsvWriter<'a> {
    csv: csv::Writer<Out<'a>>,
    text: String,
}

impl RowWriter for CsvWriter<'_> {
    fn push(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        let keep_kind = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        for cell in row {
            self.text.clear();
            match cell {
                Cell::Null => Ok(()),
                Cell::Text(text) => write_as_text(text, &mut self.text),
                Cell::Decimal(number) => write!(self.text, "{number}"),
                Cell::Integer(number) => write!(self.text, "{number}"),
                Cell::Flag(flag) => write!(self.text, "{flag}"),
                Cell::Time(time) => write!(self.text, "{time}"),
            }
            .map_err(io::Error::other)?;
            self.csv.write_field(&self.text).map_err(keep_kind)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(keep_kind)
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula. That includes text after a semicolon, a tab or
/// a line end, where a spreadsheet that expects another separator starts a new cell.
fn write_as_text(text: &str, out: &mut String) -> std::fmt::Result {
    for part in text.split_inclusive([';', '\t', '\r', '\n']) {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            out.push('\'');
        }
        out.write_str(part)?;
    }
    Ok(())
}
