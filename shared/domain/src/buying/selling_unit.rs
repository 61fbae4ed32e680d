//! How the unit that an offer is sold in relates to its prices, and to the unit that the buyer counts in.

use rust_decimal::Decimal;

use super::Measure;
use crate::{Number, Price, Terms, Text};

/// Units that hold a pack size of something, and of what unless the price says otherwise.
const CONTAINERS: [(&str, &str); 3] = [("pack", "piece"), ("box", "piece"), ("roll", "m")];
/// Base units that can be bought in fractions.
const DIVISIBLE: [&str; 4] = ["m", "kg", "l", "m2"];

fn usual_content(unit: &Measure) -> Option<&'static str> {
    CONTAINERS.iter().find(|(container, _)| *container == unit.base).map(|(_, content)| *content)
}

fn positive(number: Option<Number>) -> Option<Decimal> {
    number.map(|number| number.0).filter(|number| *number > Decimal::ZERO)
}

fn basis_unit(price: &Price) -> Option<Measure> {
    price.per.as_ref()?.unit.as_deref().map(Measure::of)
}

/// What one of an article's unit holds, if that is a pack or a roll of a stated size.
pub fn pack_content(terms: &Terms) -> Option<Measure> {
    SellingUnit::of(terms, terms.prices.first().unwrap_or(&Price::default()), None).content
}

/// What an offer's tiers, minimum, multiple and stock count.
pub struct SellingUnit<'a> {
    terms: &'a Terms,
    /// `None` if neither the supplier nor the buyer names one.
    unit: Option<Measure>,
    /// What one holds, if it is a pack or a roll.
    content: Option<Measure>,
    pub is_stated: bool,
}

impl<'a> SellingUnit<'a> {
    pub fn of(terms: &'a Terms, price: &Price, wanted: Option<&Measure>) -> Self {
        let (stated, priced_in) = (terms.unit.as_deref().map(Measure::of), basis_unit(price));
        let counts_nothing = terms.stock.is_empty() && terms.min_order.or(terms.order_multiple).is_none();
        // A price for a kilometre does not say whether the stock is in metres.
        let is_stated =
            stated.is_some() || priced_in.as_ref().is_some_and(|it| it.factor == Decimal::ONE || counts_nothing);
        // A price with no unit may be for a piece or a metre, but is not taken to be for a whole pack.
        let wanted = wanted.filter(|unit| usual_content(unit).is_none());
        let unit = stated.or_else(|| priced_in.as_ref().or(wanted).map(|unit| Measure::of(&unit.base)));
        let content = unit.as_ref().and_then(usual_content).zip(positive(terms.pack_size)).map(|(usual, factor)| {
            let priced_in = priced_in.filter(|unit| usual_content(unit).is_none());
            Measure { base: priced_in.map_or(usual.into(), |unit| unit.base), factor }
        });
        Self { terms, unit, content, is_stated }
    }

    /// The unit to state costs in when the buyer names none: `m` for `km`, and `piece` for a pack of a known size.
    pub fn natural(&self) -> Option<Text> {
        self.content.as_ref().or(self.unit.as_ref()).map(|unit| unit.base.clone())
    }

    /// Its pack size, if `unit` is the pack itself.
    pub fn content_of(&self, unit: &Measure) -> Option<Number> {
        self.content.as_ref().filter(|_| self.unit.as_ref() == Some(unit)).map(|content| Number(content.factor))
    }

    /// How many of `other` one of it is.
    pub fn size_in(&self, other: &Measure) -> Option<Decimal> {
        self.unit.iter().chain(&self.content).find_map(|unit| unit.convert(Decimal::ONE, other))
    }

    /// The price's amount for one of it.
    pub fn amount(&self, price: &Price) -> Option<Decimal> {
        let amount = price.amount?.0.checked_div(price.per.as_ref().map_or(Decimal::ONE, |per| per.quantity.0))?;
        let Some(priced_in) = basis_unit(price) else { return Some(amount) };
        match self.size_in(&priced_in) {
            Some(size) => amount.checked_mul(size),
            None if usual_content(&priced_in).is_some() && self.content.is_none() => {
                amount.checked_div(positive(self.terms.pack_size)?)
            }
            None => None,
        }
    }

    /// The least that can be ordered to get `needed`. Where no multiple is stated, packs are not split.
    pub fn order_for(&self, needed: Decimal) -> Option<Decimal> {
        let least = needed.max(positive(self.terms.min_order).unwrap_or_default());
        let is_container = self.unit.as_ref().and_then(usual_content).is_some();
        let is_whole =
            self.unit.as_ref().is_some_and(|unit| unit.is_known() && !DIVISIBLE.contains(&unit.base.as_str()));
        let pack = positive(self.terms.pack_size).filter(|_| !is_container);
        match positive(self.terms.order_multiple).or(pack).or(is_whole.then_some(Decimal::ONE)) {
            Some(step) => least.checked_div(step)?.ceil().checked_mul(step),
            None => Some(least),
        }
    }
}
