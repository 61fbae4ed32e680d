//! Offers and observations as JSON Lines, CSV or Parquet.

use std::fmt::Write as _;
use std::io::{self, Write};

use offerline_domain::SourceId;
use offerline_records::flat::{ObservationRows, terms_beyond_figures};
use offerline_records::observation::Figures;
use offerline_records::parquet::{Cell, Column, Kind, ParquetWriter, RowWriter};
use serde::Serialize;

use crate::{LocatedRow, OfferView, Operations, Result, sales};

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
    Sales(&'a sales::SalesReport),
    SalesRows(&'a sales::SalesFilter),
}

type Out<'a> = &'a mut (dyn Write + Send);

impl Operations {
    /// JSON Lines has all of each object, and the other formats its flat columns. `out` should be buffered.
    pub fn export(&self, what: Exported<'_>, format: Format, out: Out<'_>) -> Result<()> {
        let columns = match what {
            Exported::Offers(_) => offer_columns(),
            Exported::Observations(_) => ObservationRows::with_names().columns(),
            Exported::RejectedRows(_) => REJECTED_COLUMNS.into(),
            Exported::Sales(_) => sales::flat::LINE_COLUMNS.into(),
            Exported::SalesRows(_) => sales::flat::ROW_COLUMNS.into(),
        };
        match format {
            Format::Jsonl => self.write_objects(what, out)?,
            Format::Csv => {
                let mut writer = CsvWriter::new(&mut *out);
                writer.push(&columns.iter().map(|(name, _)| Cell::Text(name)).collect::<Vec<_>>())?;
                self.write_rows(what, &mut writer)?;
                writer.flush()?;
            }
            Format::Parquet => {
                let mut writer = ParquetWriter::new(&mut *out, &columns)?;
                self.write_rows(what, &mut writer)?;
                writer.finish()?;
            }
        }
        Ok(out.flush()?)
    }

    fn write_objects(&self, what: Exported<'_>, out: Out<'_>) -> Result<()> {
        // The serialiser writes in tiny pieces, which are cheaper on a vector than through `dyn Write`.
        let mut lines = JsonLines { out, line: Vec::new() };
        match what {
            Exported::Offers(source) => self.each_offer(source, |offer| lines.push(&offer)),
            Exported::Observations(source) => self.each_observation(source, |observation| lines.push(observation)),
            Exported::RejectedRows(run) => self.rejected_rows(run)?.try_for_each(|row| lines.push(&row?)),
            Exported::Sales(report) => report.lines.iter().try_for_each(|line| lines.push(line)),
            Exported::SalesRows(filter) => self.each_sales_row(filter, |row| lines.push(&row)),
        }
    }

    fn write_rows(&self, what: Exported<'_>, out: &mut dyn RowWriter) -> Result<()> {
        match what {
            Exported::Offers(source) => self.each_offer(source, |offer| Ok(offer_row(&offer, out)?)),
            Exported::Observations(source) => {
                let mut rows = ObservationRows::with_names();
                self.each_history_entry(source, |head, entry| {
                    Ok(rows.push(&head.supplier, &head.source, entry, out)?)
                })
            }
            Exported::RejectedRows(run) => self.rejected_rows(run)?.try_for_each(|row| Ok(rejected_row(&row?, out)?)),
            Exported::Sales(report) => report.lines.iter().try_for_each(|line| Ok(sales::flat::push_line(line, out)?)),
            Exported::SalesRows(filter) => self.each_sales_row(filter, |row| Ok(sales::flat::push_row(&row, out)?)),
        }
    }
}

struct JsonLines<'a> {
    out: Out<'a>,
    line: Vec<u8>,
}

impl JsonLines<'_> {
    fn push(&mut self, object: &impl Serialize) -> Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, object).map_err(io::Error::from)?;
        self.line.push(b'\n');
        Ok(self.out.write_all(&self.line)?)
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
        ("chain", Kind::Label),
        ("warehouses", Kind::Label),
        ("best_effort", Kind::Flag),
    ];
    [&before[..], &Figures::COLUMNS, &after].concat()
}

fn offer_row(offer: &OfferView, out: &mut dyn RowWriter) -> io::Result<()> {
    let (product, terms) = (offer.product.map(|product| product.to_string()), terms_beyond_figures(&offer.terms));
    let (description, trace) = (&offer.description, offer.trace.as_ref());
    let (chain, warehouses) = trace.map(|trace| (trace.chain(), trace.warehouse_chain())).unzip();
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
        product.as_deref().into(),
        Cell::Time(offer.changed_at),
        offer.price_confirmed_at.map_or(Cell::Null, Cell::Time),
        terms.as_deref().into(),
        chain.as_deref().into(),
        warehouses.as_deref().filter(|chain| !chain.is_empty()).into(),
        trace.map_or(Cell::Null, |trace| Cell::Flag(trace.best_effort)),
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
    let (section, number) = (row.section.as_deref().into(), Cell::Integer(row.row.into()));
    out.push(&[
        Cell::Text(&row.file),
        section,
        number,
        (&row.sku).into(),
        Cell::Text(&row.reason),
        Cell::Text(&row.excerpt),
    ])
}

pub(crate) struct CsvWriter<'a> {
    csv: csv::Writer<&'a mut dyn Write>,
    text: String,
}

impl<'a> CsvWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { csv: csv::Writer::from_writer(out), text: String::new() }
    }

    pub fn flush(mut self) -> io::Result<()> {
        self.csv.flush()
    }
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
