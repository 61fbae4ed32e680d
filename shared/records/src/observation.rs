//! An observation as users get it: from `export`, and in the Parquet files under `history/`.

use std::io;

use jiff::Timestamp;
use jiff::civil::Date;
use offerline_domain::{
    Currency, Description, Fields, Number, OfferKey, OfferStatus, PayloadId, Price, Quantity, RunId, SourceId,
    StockLevel, SupplierId, Terms, Text, headline, total_stock,
};
use offerline_ports::Result;
use serde::{Serialize, Serializer};

use crate::parquet::{Cell, Column, DECIMAL_PLACES, Kind, RowWriter};
use crate::slot::{Slot, changes_of, decode_key, utc_day};
use crate::sorted::Entry;

/// The headline price and the total stock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub price: Option<Number>,
    pub currency: Option<Currency>,
    /// How many units the price is for, if not one.
    pub price_per: Option<Number>,
    pub vat_included: Option<bool>,
    pub on_request: bool,
    /// Only an exact count.
    pub stock: Option<Number>,
    pub in_stock: Option<bool>,
}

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

    pub fn new(prices: &[Price], stock: &[StockLevel], day: Date) -> Self {
        let (price, stock) = (headline(prices, day), total_stock(stock));
        Self {
            price: price.and_then(|price| price.amount),
            currency: price.and_then(|price| price.currency.clone()),
            price_per: price.and_then(|price| price.per.as_ref()).map(|basis| basis.quantity),
            vat_included: price.and_then(|price| price.vat.included),
            on_request: price.is_some_and(|price| price.amount.is_none()),
            stock: stock.and_then(Quantity::exact),
            in_stock: stock.map(Quantity::is_available),
        }
    }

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
    let is_plain_price = |price: &Price| {
        let mut plain = Price { amount: price.amount, currency: price.currency.clone(), ..Price::default() };
        plain.vat.included = price.vat.included;
        *price == plain && price.amount.is_none_or(fits)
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Previous {
    pub status: OfferStatus,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Observation {
    pub supplier: SupplierId,
    pub source: SourceId,
    #[serde(flatten)]
    pub key: OfferKey,
    pub run: RunId,
    pub observed_at: Timestamp,
    pub payload: Option<PayloadId>,
    pub section: u16,
    pub row: Option<u32>,
    #[serde(serialize_with = "field_names")]
    pub changes: Fields,
    pub status: OfferStatus,
    #[serde(flatten)]
    pub figures: Figures,
    /// `None` in an offer's first observation.
    pub before: Option<Previous>,
    #[serde(flatten)]
    pub description: Description,
    pub terms: Terms,
}

fn field_names<S: Serializer>(fields: &Fields, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    fields.names().serialize(serializer)
}

impl Observation {
    /// `None` for an entry that is not an observation.
    pub fn from_entry(supplier: &SupplierId, source: &SourceId, entry: Entry<'_>) -> Result<Option<Self>> {
        if changes_of(entry.value)?.is_empty() {
            return Ok(None);
        }
        let Slot { header, offer } = Slot::decode(entry.value)?.into_observed();
        let observed_at = header.origin.observed_at();
        let day = utc_day(observed_at);
        Ok(Some(Self {
            supplier: supplier.clone(),
            source: source.clone(),
            key: decode_key(entry.key)?,
            run: header.origin.run,
            observed_at,
            payload: header.origin.payload,
            section: header.origin.section,
            row: Some(header.origin.row).filter(|&row| row > 0),
            changes: header.changes,
            status: header.lifecycle.status,
            figures: Figures::new(&offer.terms.prices, &offer.terms.stock, day),
            before: (header.before)
                .map(|was| Previous { status: was.status, figures: Figures::new(&was.prices, &was.stock, day) }),
            description: offer.description,
            terms: offer.terms,
        }))
    }

    pub fn columns() -> Vec<Column> {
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
            ("name", Kind::Text),
            ("brand", Kind::Label),
            ("mpn", Kind::Text),
            ("gtin", Kind::Text),
            ("terms", Kind::Text),
        ];
        [&before[..], &Figures::COLUMNS, &after].concat()
    }
}

/// Turns observations into rows. Neighbours mostly share their run, payload and changes, so it keeps those as text.
#[derive(Default)]
pub struct ObservationRows {
    run: Spelled<RunId>,
    payload: Spelled<PayloadId>,
    changes: Spelled<Fields>,
}

struct Spelled<T>(Option<T>, Text);

impl<T> Default for Spelled<T> {
    fn default() -> Self {
        Self(None, Text::default())
    }
}

impl<T: Copy + PartialEq> Spelled<T> {
    fn cell(&mut self, value: T, spell: impl Fn(&T) -> String) -> Cell<'_> {
        if self.0 != Some(value) {
            *self = Self(Some(value), spell(&value).into());
        }
        Cell::Text(&self.1)
    }
}

impl ObservationRows {
    pub fn push(&mut self, observation: &Observation, out: &mut dyn RowWriter) -> io::Result<()> {
        let Observation { key, description, .. } = observation;
        let before = observation.before.as_ref().map(|before| &before.figures);
        let terms = terms_beyond_figures(&observation.terms);
        let [price, currency, price_per, vat_included, on_request, stock, in_stock] = observation.figures.cells();
        out.push(&[
            Cell::Text(observation.supplier.as_str()),
            Cell::Text(observation.source.as_str()),
            Cell::Text(&key.sku),
            (&key.seller).into(),
            self.run.cell(observation.run, RunId::to_string),
            Cell::Time(observation.observed_at),
            observation.payload.map_or(Cell::Null, |payload| self.payload.cell(payload, PayloadId::to_string)),
            Cell::Integer(observation.section.into()),
            observation.row.map_or(Cell::Null, |row| Cell::Integer(row.into())),
            self.changes.cell(observation.changes, |changes| changes.names().join(" ")),
            Cell::Text(observation.status.as_str()),
            price,
            currency,
            price_per,
            vat_included,
            on_request,
            stock,
            in_stock,
            before.and_then(|figures| figures.price).into(),
            before.and_then(|figures| figures.stock).into(),
            (&observation.terms.unit).into(),
            (&description.name).into(),
            (&description.brand).into(),
            (&description.mpn).into(),
            (&description.gtin).into(),
            terms.as_deref().map_or(Cell::Null, Cell::Text),
        ])
    }
}
