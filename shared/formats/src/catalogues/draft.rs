//! The offer that a reader is filling in, and its way to the sink.

use std::fmt::Display;

use offerline_domain::{
    Basis, Characteristic, Currency, Fields, Media, MediaKind, Number, Offer, OfferKey, Price, Quantity, StockLevel,
    Text, total_stock,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::xml::{Element, XmlReader};
use crate::value::{self, DecimalMark};
use crate::{Place, ReadError, ReadOptions, Rejection, Sink};

/// Part of every fingerprint. Raise it when a reader starts to make something else of the same bytes.
const READER_VERSION: u64 = 1;

/// All besides a record's own bytes that decides what it means, as a hash.
#[derive(Clone, Copy)]
pub(super) struct Context(pub u64);

impl Context {
    pub fn new(format: &str, options: ReadOptions<'_>) -> Self {
        Self(READER_VERSION).with(format).with(&format!("{:?} {:?}", options.currency, options.mapping.decimal_mark))
    }

    pub fn with(self, text: &str) -> Self {
        Self(xxh3_64_with_seed(text.as_bytes(), self.0))
    }
}

/// What a record turned out to be.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum Verdict {
    Offer,
    Delete,
    Skip,
}

/// `Err` is the reason to reject the record.
pub(super) type Parsed<T = ()> = Result<T, String>;

pub(super) trait At<T> {
    /// Names the element or field that the value stands in.
    fn at(self, field: &str) -> Parsed<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, field: &str) -> Parsed<T> {
        self.map_err(|error| format!("`{field}`: {error}"))
    }
}

/// A field that holds a value counts as stated. Readers add to `offer.stated` only what a record leaves empty.
#[derive(Default)]
pub(super) struct Draft {
    /// Readers set it first, so that a rejection names its offer.
    pub key: Option<OfferKey>,
    pub offer: Offer,
}

impl Draft {
    pub fn set_key(&mut self, sku: &str, field: &str) -> Parsed {
        self.key = Some(value::key(sku, None).at(field)?);
        Ok(())
    }

    /// Passes the record on, and empties the draft for the next one.
    pub fn hand_in(
        &mut self,
        sink: &mut dyn Sink,
        place: Place,
        fingerprint: Option<u64>,
        verdict: Parsed<Verdict>,
        excerpt: impl FnOnce() -> String,
    ) -> Result<(), ReadError> {
        match (verdict, self.key.take()) {
            (Ok(Verdict::Skip), _) => sink.skip(place),
            (Ok(Verdict::Delete), Some(key)) => sink.delete(place, &key)?,
            (Ok(Verdict::Offer), Some(key)) => {
                self.offer.stated |= self.offer.filled();
                sink.offer(place, fingerprint, &key, &self.offer)?;
            }
            (verdict, key) => {
                let reason = verdict.err().unwrap_or_else(|| "the record names no article".into());
                sink.reject(Rejection { place, key, reason, excerpt: excerpt() })?;
            }
        }
        self.clear();
        Ok(())
    }

    /// Reads the reader's current element as a record, unless the sink knows its bytes.
    pub fn read_element(
        &mut self,
        xml: &mut XmlReader<'_>,
        place: Place,
        context: Context,
        sink: &mut dyn Sink,
        parse: impl FnOnce(Element<'_>, &mut Self) -> Result<Parsed<Verdict>, ReadError>,
    ) -> Result<(), ReadError> {
        let fingerprint = xml.fingerprint(context.0)?;
        if fingerprint.is_some_and(|fingerprint| sink.recognises(fingerprint, place)) {
            xml.pass_over();
            return Ok(());
        }
        let Some(record) = xml.record()? else { return Ok(()) };
        let verdict = parse(record.element, self)?;
        let verdict = record.element.fault().map_or(verdict, |fault| Err(fault.into()));
        let fingerprint = fingerprint.filter(|_| record.matches_fingerprint);
        self.hand_in(sink, place, fingerprint, verdict, || record.element.excerpt())
    }

    /// Keeps the lists' memory.
    fn clear(&mut self) {
        let mut used = std::mem::take(&mut self.offer);
        used.terms.prices.clear();
        used.terms.stock.clear();
        used.description.characteristics.clear();
        used.description.media.clear();
        self.offer.swap(&mut used, Fields::PRICES | Fields::STOCK | Fields::CHARACTERISTICS | Fields::MEDIA);
    }
}

/// These formats prescribe a decimal point, so `1.250` is a fraction. `1,250` breaks the rule and stays ambiguous.
pub(super) fn mark_of(text: &str) -> Option<DecimalMark> {
    (!text.contains(',')).then_some(DecimalMark::Point)
}

pub(super) fn price(text: &str, currency: Option<&Currency>, field: &str) -> Parsed<Option<Price>> {
    value::price(text, mark_of(text), currency).at(field)
}

/// A count above zero, if there is one.
pub(super) fn amount(text: Option<&str>, field: &str) -> Parsed<Option<Number>> {
    text.map_or(Ok(None), |text| value::amount(text, mark_of(text)).at(field))
}

pub(super) fn stock_level(warehouse: Option<&str>, text: &str, field: &str) -> Parsed<Option<StockLevel>> {
    let quantity = value::stock(text, mark_of(text)).at(field)?;
    Ok(quantity.map(|quantity| StockLevel { warehouse: warehouse.and_then(value::text), quantity }))
}

/// A currency that a record names must be known. `otherwise` applies if it names none.
pub(super) fn currency(text: Option<&str>, otherwise: Option<&Currency>, field: &str) -> Parsed<Option<Currency>> {
    match text.filter(|text| !text.is_empty()) {
        Some(text) => value::currency(text, otherwise)
            .map(Some)
            .ok_or_else(|| value::ValueError::expected("a currency", text))
            .at(field),
        None => Ok(otherwise.cloned()),
    }
}

/// `None` for one of the offer's own unit.
pub(super) fn basis(quantity: Option<Number>, unit: Option<&str>) -> Option<Basis> {
    let basis = Basis { quantity: quantity.unwrap_or(Number::ONE), unit: unit.and_then(value::text) };
    (basis.quantity != Number::ONE || basis.unit.is_some()).then_some(basis)
}

/// `amount` times `factor`, with at least the decimals of `amount`.
pub(super) fn times(amount: Number, factor: Number) -> Parsed<Number> {
    let product =
        amount.0.checked_mul(factor.0).filter(|product| product.is_sign_positive() && *product < Number::LIMIT.0);
    let mut product = product.ok_or_else(|| format!("{amount} times {factor} is not a price"))?.normalize();
    product.rescale(product.scale().max(amount.0.scale()));
    Ok(Number(product))
}

/// Exports write a zero for each kind of price that is not set. Beside a real price, that is no price on request.
pub(super) fn drop_unset_prices(offer: &mut Offer) {
    if offer.terms.prices.iter().any(|price| price.amount.is_some()) {
        offer.terms.prices.retain(|price| price.amount.is_some());
    }
}

/// The warehouses if they account for the total, else the total.
pub(super) fn reconciled(total: Option<StockLevel>, warehouses: Vec<StockLevel>) -> Vec<StockLevel> {
    match total {
        Some(total) if total_stock(&warehouses) != Some(total.quantity) => vec![total],
        _ => warehouses,
    }
}

pub(super) fn availability(is_available: bool) -> StockLevel {
    StockLevel { warehouse: None, quantity: if is_available { Quantity::Available } else { Quantity::Unavailable } }
}

pub(super) fn characteristic(name: &str, text: &str, unit: Option<&str>) -> Option<Characteristic> {
    let name = value::text(name.trim_end_matches([':', ' ']))?;
    Some(Characteristic { name, code: None, value: value::text(text)?, unit: unit.and_then(value::text) })
}

pub(super) fn media(kind: MediaKind, url: &str) -> Option<Media> {
    Some(Media { kind, url: value::text(url)?, watermarked: false })
}

/// The parts that are not empty, with `separator` between them.
pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a str>, separator: &str) -> Option<Text> {
    let mut text = Text::default();
    for part in parts.into_iter().map(value::trim).filter(|part| !part.is_empty()) {
        text.extend([if text.is_empty() { "" } else { separator }, part]);
    }
    (!text.is_empty()).then_some(text)
}

/// Sets a text field from its element. An empty element states that there is no value, and the first value stands.
pub(super) fn state_text(offer: &mut Offer, field: Fields, text: &str) {
    let description = &mut offer.description;
    let slot = match field {
        Fields::NAME => &mut description.name,
        Fields::BRAND => &mut description.brand,
        Fields::MPN => &mut description.mpn,
        Fields::GTIN => &mut description.gtin,
        Fields::ETIM_CLASS => &mut description.etim_class,
        Fields::CATEGORY => &mut description.category,
        Fields::TEXT => &mut description.text,
        Fields::URL => &mut description.url,
        Fields::UNIT => &mut offer.terms.unit,
        _ => return,
    };
    offer.stated |= field;
    if slot.is_none() {
        *slot = value::text(text);
    }
}

/// Adds a line to the long description, in time that does not grow with what is there.
pub(super) fn append_text(offer: &mut Offer, text: &str, separator: &str) {
    match &mut offer.description.text {
        Some(earlier) => earlier.extend([separator, text]),
        none => *none = value::text(text),
    }
}
