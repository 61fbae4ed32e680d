//! From a record to its offers.

mod lists;
mod values;

use std::io;

use offerline_domain::{Fields, Offer, OfferKey, Reliability, Seller, Text};
use offerline_formats::{text, value};
use serde::Deserialize;
use serde_json::Value;

use self::lists::{CharacteristicEntry, ForecastEntry, MediaEntry, PriceEntry, StockEntry};
pub use self::values::Notation;
use self::values::{Mapped, Reader, words};
use super::expression::{Condition, Expression, Path, Scope, Several, holds};
use crate::OfferSink;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfferMap {
    /// From a record to its offers, if it has several.
    #[serde(default)]
    each: Several<Path>,
    when: Option<Condition>,
    deleted: Option<Condition>,
    /// The SKU of which the record lists every offer.
    covers: Option<Expression>,
    /// A record holds only what changed, so a value that it lacks stays.
    #[serde(default)]
    partial: bool,
    /// A record without one of these is rejected.
    #[serde(default)]
    required: Required,
    sku: Expression,
    seller: Option<SellerMap>,
    name: Option<Expression>,
    brand: Option<Expression>,
    mpn: Option<Expression>,
    gtin: Option<Expression>,
    etim_class: Option<Expression>,
    category: Option<Expression>,
    text: Option<Expression>,
    url: Option<Expression>,
    unit: Option<Expression>,
    pack_size: Option<Expression>,
    min_order: Option<Expression>,
    order_multiple: Option<Expression>,
    delivery: Option<Expression>,
    prices: Option<Vec<PriceEntry>>,
    stock: Option<Vec<StockEntry>>,
    forecast: Option<Vec<ForecastEntry>>,
    characteristics: Option<Vec<CharacteristicEntry>>,
    media: Option<Vec<MediaEntry>>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Required(Fields);

impl TryFrom<Vec<String>> for Required {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let field = |name: &String| Fields::from_name(&name.to_uppercase()).ok_or(format!("an offer has no `{name}`"));
        names.iter().map(field).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SellerMap {
    id: Expression,
    /// Tells apart one seller's offers of one SKU.
    offer: Option<Expression>,
    name: Option<Expression>,
    legal_name: Option<Expression>,
    rating: Option<Expression>,
    country: Option<Expression>,
    authorised: Option<Expression>,
}

impl SellerMap {
    fn id(&self, reader: Reader<'_>) -> Mapped<Text> {
        let id = reader.identifier("seller.id", Some(&self.id))?.flatten().ok_or("`seller.id` is empty")?;
        Ok(if id.contains('#') { id.replace('#', "%23").into() } else { id })
    }

    fn key(&self, reader: Reader<'_>) -> Mapped<String> {
        let (id, offer) = (self.id(reader)?, reader.identifier("seller.offer", self.offer.as_ref())?.flatten());
        Ok(offer.map_or_else(|| id.to_string(), |offer| format!("{id}#{offer}")))
    }

    fn seller(&self, reader: Reader<'_>) -> Mapped<Seller> {
        Ok(Seller {
            id: self.id(reader)?,
            name: reader.text("seller.name", self.name.as_ref())?,
            legal_name: reader.text("seller.legal_name", self.legal_name.as_ref())?,
            rating: reader.read("seller.rating", self.rating.as_ref(), value::number)?.flatten(),
            country: reader.text("seller.country", self.country.as_ref())?,
            authorised: reader.flag("seller.authorised", self.authorised.as_ref())?,
        })
    }
}

impl OfferMap {
    fn key(&self, reader: Reader<'_>) -> Mapped<OfferKey> {
        let sku = reader.identifier("sku", Some(&self.sku))?.flatten().unwrap_or_default();
        let seller = self.seller.as_ref().map(|seller| seller.key(reader)).transpose()?;
        value::key(&sku, seller.as_deref()).map_err(|error| format!("`sku`: {error}"))
    }

    fn offer(&self, reader: Reader<'_>) -> Mapped<Offer> {
        let mut offer = Offer::default();
        macro_rules! state {
            ($flag:ident, $group:ident.$key:ident, $read:expr) => {
                if let Some(mapped) = &self.$key {
                    let value: Option<_> = $read(stringify!($key), mapped)?;
                    offer.stated.set(Fields::$flag, value.is_some() || !self.partial);
                    offer.$group.$key = value.unwrap_or_default();
                }
            };
        }
        let text = |key, expression| reader.read(key, Some(expression), words);
        let identifier = |key, expression| reader.identifier(key, Some(expression));
        let amount = |key, expression| reader.read(key, Some(expression), value::amount);
        let term = |key, expression| reader.read(key, Some(expression), |text, _| Ok(value::delivery_term(text)));
        state!(NAME, description.name, text);
        state!(BRAND, description.brand, text);
        state!(MPN, description.mpn, identifier);
        state!(GTIN, description.gtin, identifier);
        state!(ETIM_CLASS, description.etim_class, text);
        state!(CATEGORY, description.category, text);
        state!(TEXT, description.text, text);
        state!(URL, description.url, text);
        state!(UNIT, terms.unit, text);
        state!(PACK_SIZE, terms.pack_size, amount);
        state!(MIN_ORDER, terms.min_order, amount);
        state!(ORDER_MULTIPLE, terms.order_multiple, amount);
        state!(DELIVERY, terms.delivery, term);
        state!(PRICES, terms.prices, |key, entries| lists::collect(key, entries, reader));
        state!(STOCK, terms.stock, |key, entries| lists::collect(key, entries, reader));
        state!(FORECAST, terms.forecast, |key, entries| lists::collect(key, entries, reader));
        state!(CHARACTERISTICS, description.characteristics, |key, entries| lists::collect(key, entries, reader));
        state!(MEDIA, description.media, |key, entries| lists::collect(key, entries, reader));
        lists::drop_unset(&mut offer.terms.prices);
        lists::order_media(&mut offer.description.media);
        if reader.notation.is_for_people {
            offer.stated |= Fields::RELIABILITY;
            offer.terms.reliability = Reliability::Degraded;
        }
        match self.required.0 - offer.filled() {
            lacking if lacking.is_empty() => Ok(offer),
            lacking => Err(format!("the record has no {}", lacking.names().join(" and no "))),
        }
    }
}

/// Maps the records of one page. Each offer, deletion, rejection and skip is one row.
pub struct Mapper<'a> {
    pub map: &'a OfferMap,
    pub notation: Notation,
    pub sink: &'a mut dyn OfferSink,
    pub row: u32,
    /// Rejected rows that do not say which offer they are about. They may be about any.
    pub nameless: u32,
}

impl Mapper<'_> {
    pub fn record(&mut self, record: &Value, page: &Scope<'_>) -> io::Result<()> {
        let (map, before) = (self.map, (self.row, self.nameless));
        let named = page.with("record", record);
        let scope = named.with("item", record);
        if !record.is_null() {
            self.fan_out(&map.each.0, &scope)?;
        }
        if self.row == before.0 {
            self.skip();
        }
        match (Reader { scope: &scope, notation: self.notation }).identifier("covers", map.covers.as_ref()) {
            Ok(Some(Some(sku))) if self.nameless == before.1 => self.sink.covers(&sku),
            _ => Ok(()),
        }
    }

    /// A list that is not there is no empty list, or a renamed one would retire every offer.
    fn fan_out(&mut self, paths: &[Path], scope: &Scope<'_>) -> io::Result<()> {
        match paths {
            [] => self.offer(scope),
            [path, ..] if !path.has_list(scope) => {
                let item = scope.get("item").unwrap_or(&Value::Null);
                self.reject(None, format!("the record has nothing at `{}`", path.source), item)
            }
            [path, inner @ ..] => {
                path.all(scope).into_iter().try_for_each(|item| self.fan_out(inner, &scope.with("item", item)))
            }
        }
    }

    fn offer(&mut self, scope: &Scope<'_>) -> io::Result<()> {
        let item = scope.get("item").unwrap_or(&Value::Null);
        let scope = scope.with("offer", item);
        let (map, reader) = (self.map, Reader { scope: &scope, notation: self.notation });
        let key = match holds(&map.when, &scope, true).map_err(|cause| format!("`when`: {cause}")) {
            Ok(false) => {
                self.skip();
                return Ok(());
            }
            Ok(true) => map.key(reader),
            Err(reason) => Err(reason),
        };
        let key = match key {
            Ok(key) => key,
            Err(reason) => return self.reject(None, reason, item),
        };
        let read = || {
            if holds(&map.deleted, &scope, false).map_err(|cause| format!("`deleted`: {cause}"))? {
                return Ok(None);
            }
            Ok(Some((map.offer(reader)?, map.seller.as_ref().map(|seller| seller.seller(reader)).transpose()?)))
        };
        match read() {
            Err(reason) => self.reject(Some(key), reason, item),
            Ok(None) => self.delete(&key),
            Ok(Some((offer, seller))) => {
                seller.into_iter().for_each(|seller| self.sink.seller(seller));
                self.accept(&key, &offer)
            }
        }
    }

    /// Takes a SKU from a list of withdrawn ones.
    pub fn withdraw(&mut self, sku: &Value) -> io::Result<()> {
        let key = super::expression::text_of(sku).and_then(|sku| value::key(&sku, None).map_err(|it| it.to_string()));
        match key {
            Ok(key) => self.delete(&key),
            Err(cause) => self.reject(None, format!("`deleted`: {cause}"), sku),
        }
    }

    pub fn accept(&mut self, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.row += 1;
        self.sink.offer(self.row, key, offer)
    }

    fn delete(&mut self, key: &OfferKey) -> io::Result<()> {
        self.row += 1;
        self.sink.delete(self.row, key)
    }

    fn skip(&mut self) {
        self.row += 1;
        self.sink.skip();
    }

    pub fn reject(&mut self, key: Option<OfferKey>, reason: String, record: &Value) -> io::Result<()> {
        self.row += 1;
        self.nameless += u32::from(key.is_none());
        self.sink.reject(self.row, key, reason, text::excerpt(&record.to_string()))
    }
}
