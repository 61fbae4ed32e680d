//! Observations as flat rows: in the Parquet files under `history/`, and from `export`.

use offerline_domain::{Fields, Number, OfferStatus, PayloadId, RunId, SourceId, SupplierId, Terms, Text};
use offerline_ports::Result;
use serde::Deserialize;

use crate::observation::Figures;
use crate::parquet::{Cell, Column, Kind, RowWriter};
use crate::slot::{SlotHeader, observe_stock, split_key, utc_day};
use crate::sorted::Entry;
use crate::stored_offer::{Plain, StoredTerms};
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
    Plain::of(terms).map_or_else(|| serde_json::to_string(terms).ok(), |_| None)
}

impl<'a> Plain<'a> {
    /// What [`Figures::cells`] gives for these terms.
    fn cells(self) -> [Cell<'a>; 7] {
        [
            self.price.and_then(|price| price.amount).into(),
            self.price.and_then(|price| price.currency).into(),
            Cell::Null,
            self.price.and_then(|price| price.vat_included).map_or(Cell::Null, Cell::Flag),
            Cell::Flag(self.price.is_some_and(|price| price.amount.is_none())),
            self.stock.into(),
            self.stock.map_or(Cell::Null, |count| Cell::Flag(count > Number::ZERO)),
        ]
    }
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
        let ((_stated, stored), description): ((Fields, StoredTerms<'_>), _) = decode_prefix(offer)?;
        let names = if self.with_names { decode(description)? } else { Names::default() };
        let (sku, seller) = split_key(entry.key)?;
        let observed_at = origin.observed_at();
        let day = || utc_day(observed_at);
        let (mut terms, figures);
        let mut more_terms = None;
        let ([price, currency, price_per, vat_included, on_request, stock, in_stock], unit) = match stored {
            StoredTerms::Plain(plain) if lifecycle.status == OfferStatus::Active => (plain.cells(), plain.unit),
            _ => {
                terms = stored.into_terms()?;
                observe_stock(lifecycle.status, &mut terms.stock);
                (figures, more_terms) =
                    (Figures::new(&terms.prices, &terms.stock, day()), terms_beyond_figures(&terms));
                (figures.cells(), terms.unit.as_deref())
            }
        };
        let (previous_price, previous_stock) = before.map_or((None, None), |mut before| {
            observe_stock(before.status, &mut before.stock);
            let figures = Figures::new(&before.prices, &before.stock, day());
            (figures.price, figures.stock)
        });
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
            unit.into(),
            more_terms.as_deref().into(),
            names.name.into(),
            names.brand.into(),
            names.mpn.into(),
            names.gtin.into(),
        ];
        Ok(out.push(&row[..row.len() - if self.with_names { 0 } else { 4 }])?)
    }
}
