//! The rules that hold back a delivery that looks broken.

use std::fmt;
use std::slice::from_ref;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Price, PriceKind, Terms, canonical_unit, headline};

/// A price list has a few dates on which prices change, and each is looked at.
const MAX_FUTURE_DAYS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    Empty,
    Truncated,
    OffersVanished,
    PricesJumped,
    StockZeroed,
    CurrencyChanged,
    ShapeChanged,
    RowsRejected,
    OlderFile,
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A source's thresholds. A percentage of 100 turns its guard off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub vanished_percent: u8,
    pub jumped_percent: u8,
    pub zeroed_percent: u8,
    pub currency_percent: u8,
    pub rejected_percent: u8,
    /// A price jumps when the higher of old and new exceeds the lower by this much.
    pub jump_size_percent: u32,
    /// A price that moves this many times over is held on its own. 0 turns that off.
    pub lone_price_factor: u32,
    /// Fewer offers than this trip a guard only if they are most of a small feed.
    pub min_offers: u64,
    /// Guards to turn off.
    pub off: Vec<Guard>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            vanished_percent: 20,
            jumped_percent: 10,
            zeroed_percent: 50,
            currency_percent: 10,
            rejected_percent: 20,
            jump_size_percent: 50,
            lone_price_factor: 10,
            min_offers: 5,
            off: Vec::new(),
        }
    }
}

/// How many of how many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub count: u64,
    pub of: u64,
}

/// What comparing a delivery with the stored offers showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub empty: bool,
    pub truncated: Option<String>,
    pub shape_changes: Vec<String>,
    /// The earlier run that had the same bytes.
    pub same_as: Option<crate::RunId>,
    pub vanished: Share,
    pub jumped: Share,
    pub zeroed: Share,
    pub other_currency: Share,
    pub rejected: Share,
}

/// How one offer's prices moved, from the least alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PriceMove {
    Ordinary,
    /// Far, to "on request", or to another unit. One is believable, and many are not.
    Jump,
    /// So far that even one needs a person.
    Extreme,
    OtherCurrency,
}

impl Thresholds {
    /// Each guard that trips, with what it saw.
    pub fn judge(&self, evidence: &Evidence) -> Vec<(Guard, String)> {
        let many = |share: Share, percent, what: &str| {
            self.is_many(share, percent).then(|| format!("{} of {} {what}, above {percent}%", share.count, share.of))
        };
        let jumped = format!("prices moved by {}% or more, or are gone", self.jump_size_percent);
        let shape_changes = Some(evidence.shape_changes.join("; ")).filter(|changes| !changes.is_empty());
        let findings = [
            (Guard::Empty, evidence.empty.then(|| "the delivery lists no offers".into())),
            (Guard::Truncated, evidence.truncated.clone()),
            (Guard::ShapeChanged, shape_changes),
            (Guard::OlderFile, evidence.same_as.map(|run| format!("the same bytes came in the older run {run}"))),
            (Guard::RowsRejected, many(evidence.rejected, self.rejected_percent, "rows were rejected")),
            (Guard::OffersVanished, many(evidence.vanished, self.vanished_percent, "active offers are absent")),
            (Guard::CurrencyChanged, many(evidence.other_currency, self.currency_percent, "prices changed currency")),
            (Guard::PricesJumped, many(evidence.jumped, self.jumped_percent, &jumped)),
            (Guard::StockZeroed, many(evidence.zeroed, self.zeroed_percent, "offers in stock ran out")),
        ];
        let is_on = |(guard, _): &(Guard, String)| !self.off.contains(guard);
        findings.into_iter().filter_map(|(guard, finding)| Some((guard, finding?))).filter(is_on).collect()
    }

    fn is_many(&self, Share { count, of }: Share, percent: u8) -> bool {
        let is_most_of_a_small_feed = (count >= 3 && count * 2 > of) || (count >= 2 && count >= of);
        count.min(of) * 100 > of * u64::from(percent) && (count >= self.min_offers || is_most_of_a_small_feed)
    }

    /// The worst move among the headline price, today and on each day that a new price starts, and the tiers.
    pub fn price_move(&self, old: &Terms, new: &Terms, today: Date) -> PriceMove {
        let has_another_unit = (old.unit.as_deref().zip(new.unit.as_deref()))
            .is_some_and(|(old, new)| old != new && canonical_unit(old) != canonical_unit(new));
        let least = if has_another_unit { PriceMove::Jump } else { PriceMove::Ordinary };
        let (old, new) = (&old.prices, &new.prices);
        if old == new {
            return least;
        }
        let later_days = new.iter().filter_map(|price| price.valid_from).filter(|&day| day > today);
        let days = std::iter::once(today).chain(later_days.take(MAX_FUTURE_DAYS));
        let tiers = new.iter().filter(|price| price.kind == PriceKind::Purchase && price.min_quantity.is_some());
        let tiers = tiers.filter_map(|tier| Some((old.iter().find(|was| was.same_line(tier))?, tier)));
        let tiers = tiers.map(|(was, tier)| self.headline_move(from_ref(was), from_ref(tier), today));
        days.map(|day| self.headline_move(old, new, day)).chain(tiers).fold(least, Ord::max)
    }

    fn headline_move(&self, old: &[Price], new: &[Price], day: Date) -> PriceMove {
        let priced = |prices| headline(prices, day).and_then(|price| Some((price, price.unit_amount()?.0)));
        let Some((old_price, before)) = priced(old) else { return PriceMove::Ordinary };
        // Where the delivery lists several currencies, the old one is the one to compare with.
        let in_old_currency: Vec<Price>;
        let mut new = new;
        if new.len() > 1 && new.iter().any(|price| price.currency == old_price.currency) {
            in_old_currency = new.iter().filter(|price| price.currency == old_price.currency).cloned().collect();
            new = &in_old_currency;
        }
        let Some((new_price, after)) = priced(new) else { return PriceMove::Jump };
        if old_price.currency.is_some() && new_price.currency != old_price.currency {
            return PriceMove::OtherCurrency;
        }
        let (low, high) = (before.min(after), before.max(after));
        let reaches = |percent: u64| high.saturating_mul(Decimal::ONE_HUNDRED) >= low.saturating_mul(percent.into());
        // A price that is divided by ten and then rounded to cents may fall a hair short of the factor.
        if self.lone_price_factor > 0 && low != high && reaches(u64::from(self.lone_price_factor) * 99) {
            PriceMove::Extreme
        } else if reaches(100 + u64::from(self.jump_size_percent)) && low != high {
            PriceMove::Jump
        } else {
            PriceMove::Ordinary
        }
    }

    /// Whether a price that moved this way waits for a person while the rest of its delivery commits.
    pub fn holds_alone(&self, movement: PriceMove) -> bool {
        match movement {
            PriceMove::Extreme => !self.off.contains(&Guard::PricesJumped),
            PriceMove::OtherCurrency => !self.off.contains(&Guard::CurrencyChanged) && self.currency_percent < 100,
            PriceMove::Ordinary | PriceMove::Jump => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Basis;

    #[test]
    fn thresholds_suit_small_and_large_feeds() {
        let trips = |count, of| {
            let evidence = Evidence { vanished: Share { count, of }, ..Evidence::default() };
            !Thresholds::default().judge(&evidence).is_empty()
        };
        for (count, of) in [(1, 1), (1, 2), (2, 3), (4, 10), (2_000, 10_000)] {
            assert!(!trips(count, of), "{count} of {of}");
        }
        for (count, of) in [(2, 2), (3, 5), (5, 20), (2_001, 10_000)] {
            assert!(trips(count, of), "{count} of {of}");
        }
    }

    #[test]
    fn a_move_is_judged_by_the_price_of_one_unit() {
        let price = |amount: &str, currency: &str| Price {
            amount: amount.parse().ok(),
            currency: currency.parse().ok(),
            ..Price::default()
        };
        let terms =
            |prices: &[Price], unit: &str| Terms { prices: prices.into(), unit: Some(unit.into()), ..Terms::default() };
        let moved = |old: &[Price], new: &[Price], unit| {
            Thresholds::default().price_move(&terms(old, "m"), &terms(new, unit), Date::default())
        };
        let ten = [price("10", "EUR")];
        let from_ten_euros = |new: &[Price]| moved(&ten, new, "metre");
        let from_tomorrow = Price { valid_from: Date::default().tomorrow().ok(), ..price("1000", "EUR") };
        let tiered = |amount| [ten[0].clone(), Price { min_quantity: Some(50.into()), ..price(amount, "EUR") }];
        assert_eq!(moved(&ten, &ten, "km"), PriceMove::Jump);
        assert_eq!(moved(&tiered("9"), &tiered("900"), "m"), PriceMove::Extreme);
        assert_eq!(from_ten_euros(&[from_tomorrow, price("10", "EUR")]), PriceMove::Extreme);
        let per_hundred = Some(Basis { quantity: 100.into(), unit: None });
        assert_eq!(from_ten_euros(&[price("10.70", "EUR")]), PriceMove::Ordinary);
        assert_eq!(from_ten_euros(&[Price { per: per_hundred, ..price("1000", "EUR") }]), PriceMove::Ordinary);
        assert_eq!(from_ten_euros(&[price("900", "RUB"), price("11", "EUR")]), PriceMove::Ordinary);
        assert_eq!(from_ten_euros(&[price("5", "EUR")]), PriceMove::Jump);
        assert_eq!(from_ten_euros(&[price("on request", "EUR")]), PriceMove::Jump);
        assert_eq!(from_ten_euros(&[price("1.00", "EUR")]), PriceMove::Extreme);
        assert_eq!(from_ten_euros(&[price("10", "USD")]), PriceMove::OtherCurrency);
    }
}
