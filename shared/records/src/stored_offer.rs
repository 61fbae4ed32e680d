//! An offer's values as a slot holds them: the fields that are stated, the terms, and then the description.

use std::borrow::Cow;

use offerline_domain::{
    Description, Fields, Number, Offer, Price, PriceKind, Quantity, Reliability, StockLevel, Terms, Text, Vat,
};
use offerline_ports::Result;
use serde::{Deserialize, Serialize};

use crate::parquet::DECIMAL_PLACES;
use crate::{decode, decode_prefix, encode, unreadable};

/// Terms that the flat columns of a row say all of. Most offers have no more, and reading these allocates nothing.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Plain<'a> {
    #[serde(borrow)]
    pub price: Option<PlainPrice<'a>>,
    pub stock: Option<Number>,
    pub unit: Option<&'a str>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PlainPrice<'a> {
    pub amount: Option<Number>,
    pub currency: Option<&'a str>,
    pub vat_included: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum StoredTerms<'a> {
    Plain(#[serde(borrow)] Plain<'a>),
    Full(Box<Cow<'a, Terms>>),
}

impl<'a> Plain<'a> {
    pub fn of(terms: &'a Terms) -> Option<Self> {
        let Terms {
            prices,
            stock,
            forecast,
            unit,
            delivery: None,
            pack_size: None,
            min_order: None,
            order_multiple: None,
            reliability: Reliability::Authoritative,
        } = terms
        else {
            return None;
        };
        let fits = |number: Number| number.0.scale() <= DECIMAL_PLACES;
        let price = match &prices[..] {
            [] => None,
            [
                Price {
                    amount,
                    currency,
                    vat: Vat { included, rate: None },
                    kind: PriceKind::Purchase,
                    label: None,
                    per: None,
                    min_quantity: None,
                    valid_from: None,
                    valid_to: None,
                },
            ] if amount.is_none_or(fits) => {
                let currency = currency.as_ref().map(|currency| currency.as_str());
                Some(PlainPrice { amount: *amount, currency, vat_included: *included })
            }
            _ => return None,
        };
        let stock = match stock[..] {
            [] => None,
            [StockLevel { warehouse: None, quantity: Quantity::Exact(count) }] if fits(count) => Some(count),
            _ => return None,
        };
        forecast.is_empty().then_some(Self { price, stock, unit: unit.as_deref() })
    }
}

impl StoredTerms<'_> {
    pub fn into_terms(self) -> Result<Terms> {
        let Plain { price, stock, unit } = match self {
            Self::Plain(plain) => plain,
            Self::Full(terms) => return Ok(terms.into_owned()),
        };
        let mut terms = Terms { unit: unit.map(Text::new), ..Terms::default() };
        if let Some(PlainPrice { amount, currency, vat_included }) = price {
            let currency = currency.map(str::parse).transpose().map_err(unreadable)?;
            terms.prices =
                vec![Price { amount, currency, vat: Vat { included: vat_included, rate: None }, ..Price::default() }];
        }
        if let Some(count) = stock {
            terms.stock = vec![StockLevel { warehouse: None, quantity: Quantity::Exact(count) }];
        }
        Ok(terms)
    }
}

/// Appends all but the description.
pub fn encode_terms(offer: &Offer, out: &mut Vec<u8>) {
    let full = || StoredTerms::Full(Box::new(Cow::Borrowed(&offer.terms)));
    encode(&(offer.stated, Plain::of(&offer.terms).map_or_else(full, StoredTerms::Plain)), out);
}

pub fn encode_offer(offer: &Offer, out: &mut Vec<u8>) {
    encode_terms(offer, out);
    encode(&offer.description, out);
}

/// The offer with an empty description, and the bytes of its real one.
pub fn decode_terms(bytes: &[u8]) -> Result<(Offer, &[u8])> {
    let ((stated, terms), description): ((Fields, StoredTerms<'_>), _) = decode_prefix(bytes)?;
    Ok((Offer { stated, terms: terms.into_terms()?, description: Description::default() }, description))
}

pub fn decode_offer(bytes: &[u8]) -> Result<Offer> {
    let (mut offer, description) = decode_terms(bytes)?;
    offer.description = decode(description)?;
    Ok(offer)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use offerline_domain::{Basis, DeliveryTerm, Forecast};

    use super::*;

    /// Mostly plain, so that each field is often the only one that is not.
    fn terms(rng: &mut Rng) -> Terms {
        let mut rarely = || rng.u8(..12) == 0;
        let (number, day) = (Number::from(7), jiff::civil::date(2027, 1, 2));
        let price = Price {
            kind: if rarely() { PriceKind::Sale } else { PriceKind::Purchase },
            label: rarely().then(|| "dealer".into()),
            amount: (!rarely()).then(|| if rarely() { "0.1234567" } else { "12.50" }.parse().unwrap()),
            currency: (!rarely()).then(|| "EUR".parse().unwrap()),
            per: rarely().then_some(Basis { quantity: number, unit: None }),
            min_quantity: rarely().then_some(number),
            vat: Vat { included: rarely().then_some(true), rate: rarely().then_some(number) },
            valid_from: rarely().then_some(day),
            valid_to: rarely().then_some(day),
        };
        let quantity = if rarely() { Quantity::Available } else { Quantity::Exact(number) };
        Terms {
            prices: vec![price; 1 + usize::from(rarely()) - usize::from(rarely())],
            stock: vec![StockLevel { warehouse: rarely().then(|| "north".into()), quantity }; usize::from(!rarely())],
            forecast: vec![Forecast { warehouse: None, date: Some(day), quantity: None }; usize::from(rarely())],
            delivery: rarely().then(DeliveryTerm::default),
            unit: rarely().then(|| "m".into()),
            pack_size: rarely().then_some(number),
            min_order: rarely().then_some(number),
            order_multiple: rarely().then_some(number),
            reliability: if rarely() { Reliability::Degraded } else { Reliability::Authoritative },
        }
    }

    #[test]
    fn any_terms_come_back_as_they_were_stored() {
        let (mut rng, mut plain) = (Rng::with_seed(1), 0);
        for _ in 0..2_000 {
            let description = Description { name: Some("Fuse".into()), ..Description::default() };
            let (offer, mut bytes) = (Offer { stated: Fields::all(), terms: terms(&mut rng), description }, Vec::new());
            encode_offer(&offer, &mut bytes);
            assert_eq!(format!("{:?}", decode_offer(&bytes).unwrap()), format!("{offer:?}"));
            plain += u32::from(Plain::of(&offer.terms).is_some());
        }
        assert!((200..1_800).contains(&plain), "both forms are tried: {plain}");
    }
}
