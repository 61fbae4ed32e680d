use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Number, Text};

/// A three-letter ISO 4217 code, withdrawn ones included.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Text")]
pub struct Currency(Text);

impl Currency {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<Text> for Currency {
    type Error = String;

    fn try_from(code: Text) -> Result<Self, String> {
        if code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase()) {
            return Ok(Self(code));
        }
        Err(format!("expected a currency code such as EUR, found {code:?}"))
    }
}

impl FromStr for Currency {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        Text::new(code).try_into()
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// In the order in which a price is taken as the headline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PriceKind {
    /// What the buyer regularly pays.
    #[default]
    Purchase,
    /// The supplier's list price, before the buyer's discount.
    List,
    /// A temporary reduction.
    Sale,
    /// What the supplier suggests that the buyer resells at.
    Recommended,
    Other,
}

impl PriceKind {
    pub fn is_regular(self) -> bool {
        matches!(self, Self::Purchase | Self::List)
    }
}

/// What one amount buys: 100 pieces, or 1 km.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    pub quantity: Number,
    /// Where it differs from the offer's unit.
    pub unit: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vat {
    pub included: Option<bool>,
    /// In percent.
    pub rate: Option<Number>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub kind: PriceKind,
    /// The supplier's own name for it, where it has several of one kind.
    pub label: Option<Text>,
    /// `None` is a price on request.
    pub amount: Option<Number>,
    pub currency: Option<Currency>,
    /// `None` is one of the offer's unit.
    pub per: Option<Basis>,
    /// The quantity from which this tier applies.
    pub min_quantity: Option<Number>,
    pub vat: Vat,
    pub valid_from: Option<Date>,
    /// The last day on which it holds.
    pub valid_to: Option<Date>,
}

impl Price {
    pub fn is_valid_on(&self, day: Date) -> bool {
        self.valid_from.is_none_or(|from| from <= day) && self.valid_to.is_none_or(|to| day <= to)
    }

    /// The amount for one of the basis's unit.
    pub fn unit_amount(&self) -> Option<Number> {
        match &self.per {
            None => self.amount,
            Some(basis) => self.amount?.0.checked_div(basis.quantity.0).map(|amount| Number(amount.normalize())),
        }
    }

    /// The same without VAT, where the amount includes it at a known rate.
    pub fn net_unit_amount(&self) -> Option<Number> {
        let Vat { included: Some(true), rate: Some(rate) } = self.vat else { return self.unit_amount() };
        let gross_percent = rate.0.checked_add(Decimal::ONE_HUNDRED)?;
        let net = self.unit_amount()?.0.checked_mul(Decimal::ONE_HUNDRED)?.checked_div(gross_percent)?;
        Some(Number(net.round_dp(6).normalize()))
    }

    /// Whether both are the same line of a price list, so that they cannot state different amounts.
    pub(crate) fn same_line(&self, other: &Self) -> bool {
        (self.kind, &self.label, &self.currency, self.min_quantity, self.valid_from, self.valid_to)
            == (other.kind, &other.label, &other.currency, other.min_quantity, other.valid_from, other.valid_to)
    }
}

/// The price to show first: the regular purchase price at the smallest quantity, valid on `day` if any is.
/// A price of another kind leads only where the supplier has no regular one.
/// Among equals, the one that took effect last, and then the one that the supplier lists first.
pub fn headline(prices: &[Price], day: Date) -> Option<&Price> {
    prices.iter().min_by_key(|price| {
        let is_valid = price.is_valid_on(day);
        let since = Reverse(price.valid_from.filter(|_| is_valid));
        (!price.kind.is_regular(), !is_valid, price.kind, price.min_quantity.unwrap_or(Number::ONE), since)
    })
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn price(kind: PriceKind, amount: i64) -> Price {
        Price { kind, amount: Some(amount.into()), ..Price::default() }
    }

    #[test]
    fn the_headline_is_the_regular_valid_price_at_the_smallest_quantity() {
        let prices = [
            price(PriceKind::Sale, 1),
            price(PriceKind::Recommended, 2),
            Price { valid_to: Some(date(2026, 1, 31)), ..price(PriceKind::Purchase, 3) },
            Price { min_quantity: Some(100.into()), ..price(PriceKind::Purchase, 4) },
            Price { min_quantity: Some(10.into()), ..price(PriceKind::Purchase, 5) },
        ];
        let amount = |prices, day| headline(prices, day).and_then(|price| price.amount);
        assert_eq!(amount(&prices, date(2026, 2, 1)), Some(5.into()));
        assert_eq!(amount(&prices, date(2026, 1, 31)), Some(3.into()));
        assert_eq!(amount(&prices[..3], date(2026, 2, 1)), Some(3.into()));
    }
}
