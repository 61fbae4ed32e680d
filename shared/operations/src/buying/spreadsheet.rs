//! A priced list as XLSX or CSV.

use std::io::{self, Write};

use offerline_domain::{Number, Quantity};
use offerline_records::parquet::{Cell, RowWriter};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::lines::{Line, PricedList};
use crate::export::CsvWriter;
use crate::{Error, Operations, Result};

// Excel's limits.
const MAX_ROWS: usize = 1_048_576;
const MAX_CELL_CHARS: usize = 32_767;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SheetFormat {
    Xlsx,
    Csv,
}

/// Each with its width in a spreadsheet. Only a quote has the first three.
const COLUMNS: [(&str, u8); 27] = [
    ("sheet", 12),
    ("row", 6),
    ("found_by", 14),
    ("article", 18),
    ("name", 40),
    ("quantity", 10),
    ("unit", 7),
    ("status", 14),
    ("supplier", 14),
    ("supplier_sku", 18),
    ("seller", 10),
    ("supplier_name", 40),
    ("unit_cost", 11),
    ("unit_price", 11),
    ("currency", 10),
    ("order_quantity", 15),
    ("order_unit", 11),
    ("total", 12),
    ("discount_percent", 17),
    ("stock", 10),
    ("delivery_days", 14),
    ("flags", 24),
    ("offers", 8),
    ("next_supplier", 14),
    ("next_unit_cost", 15),
    ("product", 37),
    ("note", 50),
];

fn write_line(line: &Line, from_column: usize, out: &mut dyn RowWriter) -> io::Result<()> {
    let (offer, cost) = line.best.as_ref().map(|best| (&best.offer, &best.cost)).unzip();
    let (status, product) = (line.status.to_string(), line.product.map(|product| product.to_string()));
    let flags: Vec<String> = cost.iter().flat_map(|cost| &cost.flags).map(ToString::to_string).collect();
    let (flags, stock) = (flags.join(", "), offer.and_then(|offer| offer.stock));
    let stock_in_words = stock.map(|stock| stock.to_string());
    let row: [Cell<'_>; COLUMNS.len()] = [
        (&line.sheet).into(),
        line.row.map_or(Cell::Null, |row| Cell::Integer(row.into())),
        (&line.found_by).into(),
        Cell::Text(&line.article),
        (&line.name).into(),
        line.quantity.into(),
        cost.and_then(|cost| cost.unit.as_deref()).or(line.unit.as_deref()).into(),
        Cell::Text(&status),
        offer.map(|offer| offer.supplier.as_str()).into(),
        offer.map(|offer| offer.sku.as_str()).into(),
        offer.and_then(|offer| offer.seller.as_deref()).into(),
        offer.and_then(|offer| offer.name.as_deref()).into(),
        cost.map(|cost| cost.unit_cost).into(),
        cost.map(|cost| cost.unit_price).into(),
        cost.and_then(|cost| cost.currency.as_ref()).map(|currency| currency.as_str()).into(),
        cost.map(|cost| cost.order_quantity).into(),
        cost.and_then(|cost| cost.order_unit.as_deref()).into(),
        cost.map(|cost| cost.total).into(),
        cost.and_then(|cost| cost.discount_percent).into(),
        stock.and_then(Quantity::exact).map_or(stock_in_words.as_deref().into(), Cell::Decimal),
        offer.and_then(|offer| offer.delivery_days).map_or(Cell::Null, |days| Cell::Integer(days.into())),
        Cell::Text(&flags),
        Cell::Integer(line.offers as i64),
        line.best.as_ref().and_then(|best| best.next_supplier.as_ref()).map(|it| it.as_str()).into(),
        line.best.as_ref().and_then(|best| best.next_unit_cost).into(),
        product.as_deref().into(),
        line.note.as_deref().into(),
    ];
    out.push(&row[from_column..])
}

impl Operations {
    /// `out` should be buffered.
    pub fn write_list(&self, list: &PricedList, format: SheetFormat, out: &mut (dyn Write + Send)) -> Result<()> {
        let has = |is_there: fn(&Line) -> bool| list.lines.iter().any(is_there);
        let first = if has(|line| line.row.is_some()) { usize::from(!has(|line| line.sheet.is_some())) } else { 3 };
        let columns = &COLUMNS[first..];
        let write = |out: &mut dyn RowWriter| {
            out.push(&columns.iter().map(|(name, _)| Cell::Text(name)).collect::<Vec<_>>())?;
            list.lines.iter().try_for_each(|line| write_line(line, first, out))
        };
        match format {
            SheetFormat::Csv => {
                // Without a byte order mark, Excel reads the file in the system's own encoding.
                out.write_all("\u{FEFF}".as_bytes())?;
                let mut writer = CsvWriter::new(&mut *out);
                write(&mut writer)?;
                writer.flush()?;
            }
            SheetFormat::Xlsx if list.lines.len() >= MAX_ROWS => {
                return Err(Error::Refused(format!("a sheet holds fewer than {MAX_ROWS} lines: write CSV")));
            }
            SheetFormat::Xlsx => {
                let mut workbook = Workbook::new();
                let mut save = || {
                    let sheet = workbook.set_tempdir(&self.backend().scratch)?.add_worksheet_with_constant_memory()?;
                    sheet.set_freeze_panes(1, 0)?.set_row_format(0, &Format::new().set_bold())?;
                    sheet.autofilter(0, 0, list.lines.len() as u32, columns.len() as u16 - 1)?;
                    for (column, (_, width)) in (0..).zip(columns) {
                        sheet.set_column_width(column, *width)?;
                    }
                    write(&mut SheetWriter { sheet, row: 0 })?;
                    workbook.save_to_writer(&mut *out)
                };
                save().map_err(io::Error::other)?;
            }
        }
        Ok(out.flush()?)
    }
}

/// Text is stored as a string, so that no spreadsheet takes it for a number or a formula.
struct SheetWriter<'a> {
    sheet: &'a mut Worksheet,
    row: u32,
}

impl SheetWriter<'_> {
    fn write(&mut self, column: u16, cell: Cell<'_>) -> Result<&mut Worksheet, XlsxError> {
        match cell {
            Cell::Null | Cell::Text("") => Ok(self.sheet),
            Cell::Text(text) => {
                self.sheet.write_string(self.row, column, text.chars().take(MAX_CELL_CHARS).collect::<String>())
            }
            Cell::Decimal(Number(number)) => self.sheet.write_number(self.row, column, number.as_f64()),
            Cell::Integer(number) => self.sheet.write_number(self.row, column, number as f64),
            Cell::Flag(flag) => self.sheet.write_boolean(self.row, column, flag),
            Cell::Time(time) => self.sheet.write_string(self.row, column, time.to_string()),
        }
    }
}

impl RowWriter for SheetWriter<'_> {
    fn push(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        (0..).zip(row).try_for_each(|(column, cell)| self.write(column, *cell).map(drop)).map_err(io::Error::other)?;
        self.row += 1;
        Ok(())
    }
}
