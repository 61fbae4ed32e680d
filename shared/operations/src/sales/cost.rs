//! What a product cost on a day, by the rule that ranks its offers everywhere else.

use jiff::civil::Date;
use offerline_domain::buying::{self, Agreed, Demand, Discounts, Flag, Rate, Rates, rank};
use offerline_domain::{Currency, Number, SupplierId, Text};
use offerline_records::buying::BuyingSettings;
use serde::Serialize;

use super::LinkedBy;
use super::articles::Product;
use super::history::OfferHistory;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// For one unit, after the tenant's discount, and without VAT unless `includes_vat`.
    pub amount: Number,
    pub currency: Option<Currency>,
    pub unit: Option<Text>,
    /// The price includes VAT at a rate that is not known.
    pub includes_vat: bool,
    pub supplier: SupplierId,
    /// `None` where the article's sizes are several SKUs at one price.
    pub sku: Option<Text>,
    pub linked_by: LinkedBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoCost {
    NoProduct,
    SeveralProducts,
    /// No supplier had a price for it on that day.
    NoPrice,
    /// The prices differ in unit, in currencies that have no rate, or in including VAT at an unknown rate.
    NotComparable,
    SizesDiffer,
}

impl NoCost {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoProduct => "no_product",
            Self::SeveralProducts => "several_products",
            Self::NoPrice => "no_price",
            Self::NotComparable => "not_comparable",
            Self::SizesDiffer => "sizes_differ",
        }
    }
}

impl Cost {
    /// Two sizes on one line have a cost only if it is the same.
    pub(super) fn of_both(one: Result<Self, NoCost>, other: Result<Self, NoCost>) -> Result<Self, NoCost> {
        let (one, other) = match (one, other) {
            (Ok(one), Ok(other)) => (one, other),
            (Err(one), Err(other)) => return Err(one.min(other)),
            _ => return Err(NoCost::SizesDiffer),
        };
        let sku = one.sku.clone().filter(|_| one.sku == other.sku);
        let linked_by = one.linked_by.max(other.linked_by);
        let [one, other] = [one, other].map(|cost| Self { sku: sku.clone(), linked_by, ..cost });
        if one == other { Ok(one) } else { Err(NoCost::SizesDiffer) }
    }
}

/// The discounts and exchange rates of one day.
pub(super) struct DayTerms<'a> {
    day: Date,
    discounts: Discounts,
    rates: Rates,
    settings: &'a BuyingSettings,
    rouble: Option<Currency>,
}

impl<'a> DayTerms<'a> {
    pub fn on(day: Date, discounts: Discounts, rates: &[Rate], settings: &'a BuyingSettings) -> Self {
        Self { day, discounts, rates: Rates::on(day, rates), settings, rouble: "RUB".parse().ok() }
    }

    /// The lowest. It is in roubles, as sales are, if any offer is in roubles or has a rate to them.
    pub fn cost(&self, product: &Product, history: &OfferHistory<'_>) -> Result<Cost, NoCost> {
        match self.cost_in(self.rouble.as_ref(), product, history) {
            Err(NoCost::NoPrice) => self.cost_in(None, product, history),
            in_roubles => in_roubles,
        }
    }

    fn cost_in(
        &self,
        currency: Option<&Currency>,
        product: &Product,
        history: &OfferHistory<'_>,
    ) -> Result<Cost, NoCost> {
        let demand = Demand { quantity: None, unit: None, content: None, currency, day: self.day };
        let mut costs = Vec::new();
        for offer in &product.offers {
            for stated in history.on(offer, self.day) {
                let discount =
                    self.discounts.find(offer.supplier.as_str(), &stated.description, stated.discount_group.as_deref());
                let agreed = Agreed { discount, vat: self.settings.usual_vat(&offer.supplier) };
                costs.push((offer, buying::Cost::of(&stated.terms, &demand, &agreed)));
            }
        }
        if rank(&mut costs, &demand, &self.rates).not_comparable.is_some() {
            return Err(NoCost::NotComparable);
        }
        let Some((offer, Ok(lowest))) = costs.into_iter().next() else { return Err(NoCost::NoPrice) };
        Ok(Cost {
            amount: lowest.unit_cost,
            currency: lowest.currency,
            unit: lowest.unit,
            includes_vat: lowest.flags.contains(&Flag::IncludesVat),
            supplier: offer.supplier.clone(),
            sku: Some(offer.sku.clone()),
            linked_by: product.linked_by,
        })
    }
}
