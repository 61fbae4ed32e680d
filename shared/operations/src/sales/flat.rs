//! The report and the rows as flat columns.

use std::io;

use jiff::civil::DateTime;
use offerline_domain::sales::MOSCOW;
use offerline_records::parquet::{Cell, Column, Kind, RowWriter};

use super::{NoCost, RowView, SalesLine};

pub const LINE_COLUMNS: [Column; 24] = [
    ("day", Kind::Label),
    ("nm_id", Kind::Integer),
    ("barcode", Kind::Text),
    ("account", Kind::Label),
    ("supplier_article", Kind::Text),
    ("orders", Kind::Integer),
    ("orders_amount", Kind::Decimal),
    ("cancellations", Kind::Integer),
    ("cancellations_amount", Kind::Decimal),
    ("sales", Kind::Integer),
    ("sales_amount", Kind::Decimal),
    ("returns", Kind::Integer),
    ("returns_amount", Kind::Decimal),
    ("for_pay", Kind::Decimal),
    ("unpriced", Kind::Integer),
    ("other", Kind::Integer),
    ("cost", Kind::Decimal),
    ("cost_currency", Kind::Label),
    ("cost_unit", Kind::Label),
    ("cost_includes_vat", Kind::Flag),
    ("cost_supplier", Kind::Label),
    ("cost_sku", Kind::Text),
    ("linked_by", Kind::Label),
    ("no_cost", Kind::Label),
];

fn integer(number: u64) -> Cell<'static> {
    number.try_into().map_or(Cell::Null, Cell::Integer)
}

pub fn push_line(line: &SalesLine, out: &mut dyn RowWriter) -> io::Result<()> {
    let (sums, cost) = (&line.turnover, line.cost.as_ref());
    out.push(&[
        Cell::Text(&line.day.to_string()),
        integer(line.nm_id),
        (&line.barcode).into(),
        Cell::Text(line.account.as_str()),
        (&line.supplier_article).into(),
        integer(sums.orders.count),
        Cell::Decimal(sums.orders.amount),
        integer(sums.cancellations.count),
        Cell::Decimal(sums.cancellations.amount),
        integer(sums.sales.count),
        Cell::Decimal(sums.sales.amount),
        integer(sums.returns.count),
        Cell::Decimal(sums.returns.amount),
        Cell::Decimal(sums.for_pay),
        integer(sums.unpriced),
        integer(sums.other),
        cost.map(|cost| cost.amount).into(),
        cost.and_then(|cost| cost.currency.as_ref()).map(|currency| currency.as_str()).into(),
        cost.and_then(|cost| cost.unit.as_deref()).into(),
        cost.map_or(Cell::Null, |cost| Cell::Flag(cost.includes_vat)),
        cost.map(|cost| cost.supplier.as_str()).into(),
        cost.and_then(|cost| cost.sku.as_deref()).into(),
        cost.map(|cost| cost.linked_by.as_str()).into(),
        line.no_cost.map(NoCost::as_str).into(),
    ])
}

pub const ROW_COLUMNS: [Column; 21] = [
    ("account", Kind::Label),
    ("kind", Kind::Label),
    ("id", Kind::Text),
    ("srid", Kind::Text),
    ("day", Kind::Label),
    ("date", Kind::Time),
    ("changed_at", Kind::Time),
    ("cancelled_at", Kind::Time),
    ("nm_id", Kind::Integer),
    ("barcode", Kind::Text),
    ("supplier_article", Kind::Text),
    ("size", Kind::Label),
    ("warehouse", Kind::Label),
    ("region", Kind::Label),
    ("total_price", Kind::Decimal),
    ("price_with_disc", Kind::Decimal),
    ("finished_price", Kind::Decimal),
    ("for_pay", Kind::Decimal),
    ("run", Kind::Label),
    ("payload", Kind::Label),
    ("row", Kind::Integer),
];

pub fn push_row(view: &RowView<'_>, out: &mut dyn RowWriter) -> io::Result<()> {
    let instant = |time: DateTime| MOSCOW.to_timestamp(time).map_or(Cell::Null, Cell::Time);
    let row = &view.values;
    out.push(&[
        Cell::Text(view.account.as_str()),
        Cell::Text(row.kind.as_str()),
        Cell::Text(&row.id),
        (&row.srid).into(),
        Cell::Text(&row.date.date().to_string()),
        instant(row.date),
        instant(row.changed_at),
        row.cancelled_at.map_or(Cell::Null, instant),
        integer(row.nm_id),
        (&row.barcode).into(),
        (&row.supplier_article).into(),
        (&row.size).into(),
        (&row.warehouse).into(),
        (&row.region).into(),
        row.total_price.into(),
        row.price_with_disc.into(),
        row.finished_price.into(),
        row.for_pay.into(),
        Cell::Text(&view.run.to_string()),
        Cell::Text(&view.payload.to_string()),
        integer(view.row.into()),
    ])
}
