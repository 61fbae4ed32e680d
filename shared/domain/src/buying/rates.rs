//! The exchange rates that the tenant imports. No other rate is ever used.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Currency, Number};

const OLD_AFTER_DAYS: i64 = 31;

/// From that day on, one `from` is worth `rate` of `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub date: Date,
    pub from: Currency,
    pub to: Currency,
    pub rate: Number,
}

/// The rate that a cost was converted at. Through a third currency, its date is that of the older of the two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AppliedRate {
    pub from: Currency,
    pub rate: Number,
    pub date: Date,
}

impl AppliedRate {
    pub(super) fn is_old_on(&self, day: Date) -> bool {
        day.duration_since(self.date).as_hours() > OLD_AFTER_DAYS * 24
    }
}

/// The latest rate of each pair on one day, both ways.
#[derive(Debug, Default)]
pub struct Rates(BTreeMap<Currency, BTreeMap<Currency, (Date, Decimal)>>);

impl Rates {
    pub fn on(day: Date, all: &[Rate]) -> Self {
        let mut rates = Self::default();
        let known = || all.iter().filter(|rate| rate.date <= day);
        // Inverses first, so that on one date a stated rate wins.
        let inverses = known().filter_map(|it| Some((&it.to, &it.from, it.date, Decimal::ONE.checked_div(it.rate.0)?)));
        for (from, to, date, rate) in inverses.chain(known().map(|it| (&it.from, &it.to, it.date, it.rate.0))) {
            let latest = rates.0.entry(from.clone()).or_default().entry(to.clone()).or_insert((date, rate));
            if latest.0 <= date {
                *latest = (date, rate);
            }
        }
        rates
    }

    /// The newest way from one to the other, directly or through one other currency.
    pub fn between(&self, from: &Currency, to: &Currency) -> Option<AppliedRate> {
        let neighbours = self.0.get(from)?;
        let crossed = neighbours.iter().filter_map(|(third, (first_date, first))| {
            let (second_date, second) = self.0.get(third)?.get(to)?;
            Some((*first_date.min(second_date), first.checked_mul(*second)?))
        });
        let (date, rate) = crossed.chain(neighbours.get(to).copied()).max_by_key(|(date, _)| *date)?;
        Some(AppliedRate { from: from.clone(), rate: Number(rate), date })
    }
}
