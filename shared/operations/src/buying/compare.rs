//! One product's offers, across suppliers.

use jiff::Timestamp;
use offerline_domain::{Number, OfferStatus, Price, PriceKind, ProductId, SupplierId, headline};
use offerline_records::products::OfferRef;
use offerline_records::slot::{sku_prefix, utc_day};
use offerline_records::{Head, Source};
use serde::Serialize;

use crate::sources::is_stale;
use crate::{Error, OfferView, Operations, Result};

/// Which products to compare.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// A product's id, a SKU or a GTIN. With a brand, also a part number.
    Named { text: &'a str, supplier: Option<&'a SupplierId>, brand: Option<&'a str> },
    /// Up to this many of those that several suppliers offer.
    Contested(usize),
}

#[derive(Clone, Debug, Serialize)]
pub struct Quote {
    #[serde(flatten)]
    pub offer: OfferView,
    /// The headline price for one unit, without VAT where its rate is known.
    pub unit_price: Option<Number>,
    /// Since the supplier last stated the price.
    pub price_age_seconds: Option<i64>,
    pub cheapest: bool,
    /// `missing`, `discontinued`, `stale`, `expired` or `not a purchase price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub product: ProductId,
    /// By currency, and then from the lowest unit price.
    pub offers: Vec<Quote>,
    pub left_out: Vec<Quote>,
    /// Why no offer is marked the cheapest although several have prices.
    pub not_comparable: Option<&'static str>,
}

impl Operations {
    pub fn compare(&self, wanted: Wanted<'_>) -> Result<Vec<Comparison>> {
        let (heads, mut index) = (self.heads(None)?, self.product_index()?);
        let products = match wanted {
            Wanted::Named { text, supplier, brand } => index.find(&heads, text, supplier, brand)?,
            Wanted::Contested(limit) => index.contested(limit)?,
        };
        let sources = Source::configured(self.backend(), &self.tenant.id)?;
        let now = self.backend().clock.now();
        let mut comparisons = Vec::new();
        for product in products {
            let mut quotes = Vec::new();
            for OfferRef { supplier, sku } in index.members(product)? {
                let heads: Vec<&Head> = heads.iter().filter(|head| head.supplier == supplier).collect();
                self.read_offers(&heads, &sku_prefix(&sku), &mut index, &mut |offer| {
                    quotes.push(quote(offer, &sources, now));
                    Ok(())
                })?;
            }
            comparisons.extend((!quotes.is_empty()).then(|| rank(product, quotes, now)));
        }
        match wanted {
            Wanted::Named { text, .. } if comparisons.is_empty() => {
                Err(Error::NotFound(format!("no matched offer has the SKU, GTIN or product id {text:?}")))
            }
            _ => Ok(comparisons),
        }
    }
}

fn price_of(offer: &OfferView, now: Timestamp) -> Option<&Price> {
    headline(&offer.terms.prices, utc_day(now))
}

fn quote(offer: OfferView, sources: &[Source], now: Timestamp) -> Quote {
    let price = price_of(&offer, now);
    let source = sources.iter().find(|source| Some(&source.id) == offer.price_source.as_ref());
    let why = match offer.status {
        OfferStatus::Active if price.is_some_and(|price| !price.is_valid_on(utc_day(now))) => Some("expired"),
        OfferStatus::Active if price.is_some_and(|price| price.kind > PriceKind::Sale) => Some("not a purchase price"),
        OfferStatus::Active => source
            .zip(offer.price_confirmed_at)
            .is_some_and(|(source, at)| is_stale(source, at, now))
            .then_some("stale"),
        gone => Some(gone.as_str()),
    };
    let price_age_seconds = offer.price_confirmed_at.map(|at| now.duration_since(at).as_secs().max(0));
    Quote { unit_price: price.and_then(Price::net_unit_amount), price_age_seconds, cheapest: false, why, offer }
}

fn rank(product: ProductId, quotes: Vec<Quote>, now: Timestamp) -> Comparison {
    let (mut offers, left_out): (Vec<_>, Vec<_>) = quotes.into_iter().partition(|quote| quote.why.is_none());
    offers.sort_by_key(|quote| (quote.unit_price.is_none(), quote.offer.figures.currency.clone(), quote.unit_price));
    let priced = offers.iter().filter(|quote| quote.unit_price.is_some());
    let priced: Vec<(&OfferView, &Price)> =
        priced.filter_map(|it| Some((&it.offer, price_of(&it.offer, now)?))).collect();
    let unit = |(offer, price): &(&OfferView, &Price)| {
        let unit = price.per.as_ref().and_then(|basis| basis.unit.as_ref()).or(offer.terms.unit.as_ref());
        unit.map(|unit| offerline_domain::canonical_unit(unit))
    };
    let not_comparable = if differ(priced.iter().map(|(_, price)| Some(&price.currency))) {
        Some("the prices are in different or unknown currencies")
    } else if differ(priced.iter().map(unit)) {
        Some("the prices are for different units")
    } else if differ(priced.iter().map(|(_, price)| Some(price.vat.included == Some(true) && price.vat.rate.is_none())))
    {
        Some("some prices include VAT at an unknown rate")
    } else {
        None
    };
    let lowest = offers.first().and_then(|quote| quote.unit_price).filter(|_| not_comparable.is_none());
    offers.iter_mut().for_each(|quote| quote.cheapest = lowest.is_some() && quote.unit_price == lowest);
    Comparison { product, offers, left_out, not_comparable }
}

/// Whether two of the values that are known differ.
fn differ<T: PartialEq>(values: impl Iterator<Item = Option<T>>) -> bool {
    let mut known = values.flatten();
    known.next().is_some_and(|first| known.any(|other| other != first))
}
