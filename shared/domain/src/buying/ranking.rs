//! Puts one product's costs on one footing, and in order.

use std::cmp::Reverse;

use rust_decimal::Decimal;

use super::{Cost, Demand, Flag, Rates, Uncosted};
use crate::{Currency, Number};

/// One plus the highest standard rate of VAT anywhere, Hungary's 27%.
const MOST_WITH_VAT: Decimal = Decimal::from_parts(127, 0, 0, false, 2);

/// What ranking found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// The lowest unit cost, whatever the stock. `None` if there is no cost, or the costs do not compare.
    pub lowest: Option<Number>,
    pub not_comparable: Option<&'static str>,
}

/// Converts and rounds the costs, and sorts them: those that stock covers first, and then from the lowest.
pub fn rank<T>(offers: &mut [(T, Result<Cost, Uncosted>)], demand: &Demand<'_>, rates: &Rates) -> Standing {
    let currency = demand.currency.cloned().or_else(|| common_currency(offers, rates));
    for (_, outcome) in offers.iter_mut() {
        let Ok(cost) = outcome else { continue };
        let converted = currency.as_ref().filter(|to| cost.currency.as_ref() != Some(to)).map_or(Ok(()), |to| {
            let rate = cost.currency.as_ref().and_then(|from| rates.between(from, to));
            cost.convert(to, rate.ok_or(Uncosted::NoRate)?, demand.day)
        });
        match converted {
            Ok(()) => cost.round(),
            Err(why) => *outcome = Err(why),
        }
    }
    offers.sort_by_cached_key(|(_, cost)| {
        (cost.is_err(), cost.as_ref().ok().map(|cost| (cost.currency.clone(), shortage(cost), cost.unit_cost)))
    });
    let costs = || costs_of(offers);
    let not_comparable = if differ(costs().map(|cost| &cost.currency)) {
        Some("the prices are in different or unknown currencies")
    } else if differ(costs().filter_map(|cost| cost.unit.as_ref())) {
        Some("the prices are for different units")
    } else if differ(costs().filter_map(|cost| cost.pack_size)) {
        Some("the packs are of different sizes")
    } else if costs().next().is_some_and(|best| costs().any(|rival| may_beat(rival, best))) {
        Some("some prices include VAT at an unknown rate")
    } else {
        None
    };
    Standing { lowest: costs().map(|cost| cost.unit_cost).min().filter(|_| not_comparable.is_none()), not_comparable }
}

fn costs_of<T>(offers: &[(T, Result<Cost, Uncosted>)]) -> impl Iterator<Item = &Cost> {
    offers.iter().filter_map(|(_, cost)| cost.as_ref().ok())
}

/// The commonest of the offers' currencies that all the others convert to.
fn common_currency<T>(offers: &[(T, Result<Cost, Uncosted>)], rates: &Rates) -> Option<Currency> {
    let mut all: Vec<&Currency> = costs_of(offers).map(|cost| cost.currency.as_ref()).collect::<Option<_>>()?;
    all.sort_unstable();
    let counted: Vec<&[&Currency]> = all.chunk_by(|a, b| a == b).collect();
    let takes_all = |to: &Currency| counted.iter().all(|from| from[0] == to || rates.between(from[0], to).is_some());
    counted.iter().filter(|to| takes_all(to[0])).min_by_key(|to| Reverse(to.len())).map(|to| to[0].clone())
}

fn shortage(cost: &Cost) -> (bool, bool) {
    (cost.flags.contains(&Flag::OutOfStock), cost.flags.contains(&Flag::ShortStock))
}

/// Whether `rival` might come first if its VAT were known.
fn may_beat(rival: &Cost, best: &Cost) -> bool {
    let is_gross = |cost: &Cost| cost.flags.contains(&Flag::IncludesVat);
    is_gross(rival)
        && !is_gross(best)
        && shortage(rival) == shortage(best)
        && rival.unit_cost.0 < best.unit_cost.0.saturating_mul(MOST_WITH_VAT)
}

fn differ<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_some_and(|first| values.any(|other| other != first))
}
