use serde::{Deserialize, Serialize};

use crate::{Description, Fields, Forecast, Number, Price, StockLevel, Text};

/// What tells one offer of a supplier from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OfferKey {
    pub sku: Text,
    /// On a marketplace, each seller of one SKU has an offer of its own: `seller`, or `seller#offer` if it has several.
    pub seller: Option<Text>,
}

impl OfferKey {
    /// The longest SKU or seller, in bytes. Neither may be empty or hold a NUL.
    pub const MAX_BYTES: usize = 1024;

    pub fn new(sku: impl Into<Text>) -> Self {
        Self { sku: sku.into(), seller: None }
    }

    pub fn seller_id(&self) -> Option<&str> {
        self.seller.as_deref().and_then(|seller| seller.split('#').next())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeliveryTerm {
    pub min_days: Option<u16>,
    pub max_days: Option<u16>,
    /// The supplier's words, where they are not a number of days.
    pub text: Option<Text>,
}

/// How far the values can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reliability {
    /// From the supplier's own file or API.
    #[default]
    Authoritative,
    /// From a source that can drift unnoticed, such as a web page.
    Degraded,
}

/// On what terms the product is sold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub prices: Vec<Price>,
    pub stock: Vec<StockLevel>,
    pub forecast: Vec<Forecast>,
    pub delivery: Option<DeliveryTerm>,
    pub unit: Option<Text>,
    /// Units in one pack.
    pub pack_size: Option<Number>,
    pub min_order: Option<Number>,
    pub order_multiple: Option<Number>,
    pub reliability: Reliability,
}

/// The values of one offer.
///
/// Absent, empty and zero are three things. A field outside `stated` is absent and changes nothing; a stated field with
/// no value is empty and clears the old one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub stated: Fields,
    pub terms: Terms,
    pub description: Description,
}

/// Calls the macro `$each` with every field's flag and path.
macro_rules! for_each_field {
    ($each:ident) => {
        $each!(PRICES, terms.prices);
        $each!(STOCK, terms.stock);
        $each!(FORECAST, terms.forecast);
        $each!(DELIVERY, terms.delivery);
        $each!(UNIT, terms.unit);
        $each!(PACK_SIZE, terms.pack_size);
        $each!(MIN_ORDER, terms.min_order);
        $each!(ORDER_MULTIPLE, terms.order_multiple);
        $each!(RELIABILITY, terms.reliability);
        $each!(NAME, description.name);
        $each!(BRAND, description.brand);
        $each!(MPN, description.mpn);
        $each!(GTIN, description.gtin);
        $each!(ETIM_CLASS, description.etim_class);
        $each!(CATEGORY, description.category);
        $each!(TEXT, description.text);
        $each!(URL, description.url);
        $each!(CHARACTERISTICS, description.characteristics);
        $each!(MEDIA, description.media);
    };
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Offer {
    /// The fields that hold a value.
    pub fn filled(&self) -> Fields {
        let mut filled = Fields::empty();
        macro_rules! note {
            ($flag:ident, $group:ident.$field:ident) => {
                filled.set(Fields::$flag, !is_default(&self.$group.$field));
            };
        }
        for_each_field!(note);
        filled
    }

    /// The fields whose values differ.
    pub fn differences(&self, other: &Self) -> Fields {
        let mut different = Fields::empty();
        macro_rules! compare {
            ($flag:ident, $group:ident.$field:ident) => {
                different.set(Fields::$flag, self.$group.$field != other.$group.$field);
            };
        }
        for_each_field!(compare);
        different
    }

    /// Trades the values of `fields` with `other`.
    pub fn swap(&mut self, other: &mut Self, fields: Fields) {
        macro_rules! swap {
            ($flag:ident, $group:ident.$field:ident) => {
                if fields.contains(Fields::$flag) {
                    std::mem::swap(&mut self.$group.$field, &mut other.$group.$field);
                }
            };
        }
        for_each_field!(swap);
    }

    /// Takes in another record of the same offer from the same delivery, such as a further tier or warehouse.
    ///
    /// Returns whether it added anything. If the two contradict each other, returns where, and changes nothing.
    pub fn combine(&mut self, mut other: Self) -> Result<bool, Fields> {
        let (mine, theirs) = (self.filled(), other.filled());
        // Media and categories add up rather than contradict: lists repeat an article under each heading that it fits.
        let additive = Fields::PRICES | Fields::STOCK | Fields::FORECAST | Fields::MEDIA | Fields::CATEGORY;
        let mut conflicts = (self.differences(&other) & mine & theirs) - additive;
        let same_warehouse = |a: &StockLevel, b: &StockLevel| a.warehouse == b.warehouse;
        let same_arrival = |a: &Forecast, b: &Forecast| (&a.warehouse, a.date) == (&b.warehouse, b.date);
        conflicts.set(Fields::PRICES, contradict(&self.terms.prices, &other.terms.prices, Price::same_line));
        conflicts.set(Fields::STOCK, contradict(&self.terms.stock, &other.terms.stock, same_warehouse));
        conflicts.set(Fields::FORECAST, contradict(&self.terms.forecast, &other.terms.forecast, same_arrival));
        if !conflicts.is_empty() {
            return Err(conflicts);
        }
        let mut added = !self.stated.contains(other.stated) || !mine.contains(theirs);
        self.stated |= other.stated;
        self.swap(&mut other, theirs - mine);
        added |= add_new(&mut self.terms.prices, other.terms.prices);
        added |= add_new(&mut self.terms.stock, other.terms.stock);
        added |= add_new(&mut self.terms.forecast, other.terms.forecast);
        added |= add_new(&mut self.description.media, other.description.media);
        Ok(added)
    }

    /// Applies [`Fields::SAME_BASIS`], if that is stated, and takes it off.
    pub fn inherit_basis(&mut self, before: &Self) {
        if self.stated.contains(Fields::SAME_BASIS) {
            let basis = before.terms.prices.first().and_then(|price| price.per.as_ref());
            self.terms.prices.iter_mut().for_each(|price| price.per = price.per.take().or(basis.cloned()));
        }
        self.stated -= Fields::SAME_BASIS;
    }

    /// How many lines its lists hold. Combining takes time in proportion, so callers set a limit.
    pub fn lines(&self) -> usize {
        self.terms.prices.len() + self.terms.stock.len() + self.terms.forecast.len() + self.description.media.len()
    }
}

fn contradict<T: PartialEq>(known: &[T], more: &[T], same_line: impl Fn(&T, &T) -> bool) -> bool {
    more.iter().any(|line| !known.contains(line) && known.iter().any(|other| same_line(line, other)))
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) -> bool {
    more.retain(|line| !known.contains(line));
    let added = !more.is_empty();
    known.append(&mut more);
    added
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Quantity;

    fn stocked(warehouse: &str, count: i64) -> Offer {
        let level = StockLevel { warehouse: Some(warehouse.into()), quantity: Quantity::Exact(count.into()) };
        Offer { stated: Fields::STOCK, terms: Terms { stock: vec![level], ..Terms::default() }, ..Offer::default() }
    }

    #[test]
    fn records_of_one_offer_add_up_unless_they_contradict() {
        let mut offer = stocked("north", 1);
        assert_eq!(offer.combine(stocked("north", 1)), Ok(false));
        assert_eq!(offer.combine(stocked("south", 2)), Ok(true));
        assert_eq!(offer.combine(stocked("north", 3)), Err(Fields::STOCK));
        assert_eq!(crate::total_stock(&offer.terms.stock), Some(Quantity::Exact(3.into())));
    }
}
