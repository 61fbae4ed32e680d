//! An observation as users get it, in full.

use jiff::Timestamp;
use jiff::civil::Date;
use offerline_domain::{
    Currency, Description, Fields, Number, OfferKey, OfferStatus, PayloadId, Price, Quantity, RunId, SourceId,
    StockLevel, SupplierId, Terms, headline, total_stock,
};
use offerline_ports::Result;
use serde::{Serialize, Serializer};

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
}
