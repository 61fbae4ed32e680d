//! Observations as flat rows: in the Parquet files under `history/`, and from `export`.

use offerline_domain::{
    Fields, Number, PayloadId, Price, PriceKind, RunId, SourceId, StockLevel, SupplierId, Terms, Text,
};
use offerline_ports::Result;
use serde::Deserialize;

use crate::observation::Figures;
use crate::parquet::{Cell, Column, DECIMAL_PLACES, Kind, RowWriter};
use crate::slot::{SlotHeader, observe_stock, split_key, utc_day};
use crate::sorted::Entry;
use crate::{decode, decode_prefix};

impl Figures {
    pub const COLUMNS: [Column; 7] = [
        ("price", Kind::Decimal),
        ("currency", Kind::Label),
        ("price_per", Kind::Decimal),
        ("vat_included", Kind::Flag),
        ("on_request", Kind::Flag),
        ("stock", Kind::Decimal),
        ("in_stock", Kind::Flag),
    ];

    pub fn cells(&self) -> [Cell<'_>; 7] {
        [
            self.price.into(),
            self.currency.as_ref().map_or(Cell::Null, |currency| Cell::Text(currency.as_str())),
            self.price_per.into(),
            self.vat_included.map_or(Cell::Null, Cell::Flag),
            Cell::Flag(self.on_request),
            self.stock.into(),
            self.in_stock.map_or(Cell::Null, Cell::Flag),
        ]
    }
}

/// The terms as JSON, unless [`Figures`] and the unit say all of them.
pub fn terms_beyond_figures(terms: &Terms) -> Option<String> {
    let fits = |number: Number| number.0.scale() <= DECIMAL_PLACES;
    let is_plain_price = |price: &Price| match price {
        Price {
            kind: PriceKind::Purchase,
            label: None,
            per: None,
            min_quantity: None,
            valid_from: None,
            valid_to: None,
            amount,
            currency: _,
            vat,
        } => vat.rate.is_none() && amount.is_none_or(fits),
        _ => false,
    };
    let is_plain_stock = |level: &StockLevel| level.warehouse.is_none() && level.quantity.exact().is_some_and(fits);
    let Terms { prices, stock, forecast, delivery, unit: _, pack_size, min_order, order_multiple, reliability } = terms;
    let is_plain = (prices.len() <= 1 && prices.iter().all(is_plain_price))
        && (stock.len() <= 1 && stock.iter().all(is_plain_stock))
        && forecast.is_empty()
        && (delivery, pack_size, min_order, order_multiple) == (&None, &None, &None, &None)
        && *reliability == Default::default();
    if is_plain { None } else { serde_json::to_string(terms).ok() }
}

/// The start of a stored description.
#[derive(Default, Deserialize)]
struct Names<'a> {
    name: Option<&'a str>,
    brand: Option<&'a str>,
    mpn: Option<&'a str>,
    gtin: Option<&'a str>,
}

/// Neighbouring rows mostly share their run, payload and changes, so those are kept as text.
#[derive(Default)]
pub struct ObservationRows {
    with_names: bool,
    run: Spelled<RunId>,
    payload: Spelled<PayloadId>,
    changes: Spelled<Fields>,
}

#[derive(Default)]
struct Spelled<T>(Option<T>, Text);

impl<T: Copy + PartialEq> Spelled<T> {
    fn cell(&mut self, value: T, spell: impl Fn(&T) -> String) -> Cell<'_> {
        if self.0 != Some(value) {
            *self = Self(Some(value), spell(&value).into());
        }
        Cell::Text(&self.1)
    }
}

impl ObservationRows {
    /// Rows that also say what each offer is. The history's own files leave that to the offers.
    pub fn with_names() -> Self {
        Self { with_names: true, ..Self::default() }
    }

    pub fn columns(&self) -> Vec<Column> {
        let before = [
            ("supplier", Kind::Label),
            ("source", Kind::Label),
            ("sku", Kind::Text),
            ("seller", Kind::Label),
            ("run", Kind::Label),
            ("observed_at", Kind::Time),
            ("payload", Kind::Label),
            ("section", Kind::Integer),
            ("row", Kind::Integer),
            ("changes", Kind::Label),
            ("status", Kind::Label),
        ];
        let after = [
            ("previous_price", Kind::Decimal),
            ("previous_stock", Kind::Decimal),
            ("unit", Kind::Label),
            ("terms", Kind::Text),
        ];
        let names = [("name", Kind::Text), ("brand", Kind::Label), ("mpn", Kind::Text), ("gtin", Kind::Text)];
        [&before[..], &Figures::COLUMNS, &after, if self.with_names { &names } else { &[] }].concat()
    }

    /// Writes the entry's row, if it is an observation.
    pub fn push(
        &mut self,
        supplier: &SupplierId,
        source: &SourceId,
        entry: Entry<'_>,
        out: &mut dyn RowWriter,
    ) -> Result<()> {
        let (SlotHeader { changes, lifecycle, origin, before, .. }, offer) = decode_prefix(entry.value)?;
        if changes.is_empty() {
            return Ok(());
        }
        let (_stated, terms): (Fields, _) = decode_prefix(offer)?;
        let (mut terms, description): (Terms, _) = decode_prefix(terms)?;
        let names = if self.with_names { decode(description)? } else { Names::default() };
        let (sku, seller) = split_key(entry.key)?;
        observe_stock(lifecycle.status, &mut terms.stock);

        let observed_at = origin.observed_at();
        let day = utc_day(observed_at);
        let (figures, more_terms) = (Figures::new(&terms.prices, &terms.stock, day), terms_beyond_figures(&terms));
        let (previous_price, previous_stock) = before.map_or((None, None), |mut before| {
            observe_stock(before.status, &mut before.stock);
            let figures = Figures::new(&before.prices, &before.stock, day);
            (figures.price, figures.stock)
        });
        let [price, currency, price_per, vat_included, on_request, stock, in_stock] = figures.cells();
        let row = [
            Cell::Text(supplier.as_str()),
            Cell::Text(source.as_str()),
            Cell::Text(sku),
            seller.into(),
            self.run.cell(origin.run, RunId::to_string),
            Cell::Time(observed_at),
            origin.payload.map_or(Cell::Null, |payload| self.payload.cell(payload, PayloadId::to_string)),
            Cell::Integer(origin.section.into()),
            if origin.row > 0 { Cell::Integer(origin.row.into()) } else { Cell::Null },
            self.changes.cell(changes, |changes| changes.names().join(" ")),
            Cell::Text(lifecycle.status.as_str()),
            price,
            currency,
            price_per,
            vat_included,
            on_request,
            stock,
            in_stock,
            previous_price.into(),
            previous_stock.into(),
            (&terms.unit).into(),
            more_terms.as_deref().into(),
            names.name.into(),
            names.brand.into(),
            names.mpn.into(),
            names.gtin.into(),
        ];
        Ok(out.push(&row[..row.len() - if self.with_names { 0 } else { 4 }])?)
    }
}
