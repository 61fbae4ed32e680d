//! Costs and ranks the offers of many products at once. Each step goes through its segments in key order, so that no
//! block is read twice however many products there are.

use std::rc::Rc;

use jiff::Timestamp;
use jiff::civil::Date;
use offerline_domain::buying::{Agreed, BrandKey, CATALOGUE, Cost, Demand, Discounts, Measure, Rates, Uncosted, rank};
use offerline_domain::{Currency, Number, OfferStatus, ProductId, Text};
use offerline_records::buying::{BuyingSettings, CharacteristicMap};
use offerline_records::products::OfferRef;
use offerline_records::slot::utc_day;
use offerline_records::{Head, Source};
use serde::Serialize;

use crate::network::NetworkReader;
use crate::offers::OfferReader;
use crate::products::ProductIndex;
use crate::sources::is_stale;
use crate::{Error, OfferView, Operations, Result};

#[derive(Clone, Debug, Default)]
pub struct PricingOptions {
    /// By default, the tenant's.
    pub currency: Option<Currency>,
    /// Whose prices, discounts and rates hold. By default, today in UTC.
    pub day: Option<Date>,
}

pub(super) struct Want {
    pub product: ProductId,
    pub quantity: Option<Number>,
    pub unit: Option<Text>,
    pub content: Option<Measure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Priced<T> {
    #[serde(flatten)]
    pub offer: T,
    /// `None` for a price on request.
    pub cost: Option<Cost>,
    /// That of `cost`.
    pub unit_price: Option<Number>,
    /// Since the supplier last stated the price.
    pub price_age_seconds: Option<i64>,
    /// It has the lowest unit cost, whatever its stock.
    pub cheapest: bool,
    /// It has the lowest unit cost of those whose stock is best.
    pub best: bool,
    /// Why it is left out. It completes "the offer is".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ranking<T> {
    /// The best first.
    pub offers: Vec<Priced<T>>,
    pub left_out: Vec<Priced<T>>,
    /// Why no offer is marked although several have prices.
    pub not_comparable: Option<&'static str>,
}

/// The offers of one want, each with the age of its price, before they are ranked.
type Costed<T> = Vec<((T, Option<i64>), Result<Cost, Uncosted>)>;

pub(super) struct Pricer<'a> {
    pub index: ProductIndex,
    pub reader: OfferReader<'a>,
    network: NetworkReader<'a>,
    settings: &'a BuyingSettings,
    sources: Vec<Source>,
    characteristics: CharacteristicMap,
    discounts: Discounts,
    rates: Rates,
    currency: Option<Currency>,
    now: Timestamp,
    day: Date,
}

pub(super) fn checked_quantity(quantity: Option<Number>) -> Result<Option<Number>> {
    match quantity {
        Some(wrong) if wrong <= Number::ZERO || wrong >= Number::LIMIT => {
            Err(Error::Refused(format!("a quantity is above zero and below a trillion, and {wrong} is not")))
        }
        _ => Ok(quantity),
    }
}

impl Operations {
    /// So that a discount holds for every spelling that matching takes for its brand.
    pub(crate) fn brand_key(&self) -> BrandKey {
        let brands = self.tenant.settings.matching.brands();
        Rc::new(move |brand| brands.key(brand))
    }

    pub(super) fn pricer(&self, options: &PricingOptions) -> Result<Pricer<'_>> {
        let (backend, tenant, settings) = (self.backend(), &self.tenant.id, &self.tenant.settings.buying);
        let (now, reader) = (backend.clock.now(), self.offer_reader()?);
        let day = options.day.unwrap_or(utc_day(now));
        Ok(Pricer {
            index: self.product_index()?,
            network: self.network_reader(reader.heads())?,
            reader,
            settings,
            sources: Source::configured(backend, tenant)?,
            characteristics: CharacteristicMap::load(backend, tenant)?,
            discounts: Discounts::on(day, &self.discounts()?, self.brand_key()),
            rates: Rates::on(day, &self.rates()?),
            currency: options.currency.clone().or(settings.currency.clone()),
            now,
            day,
        })
    }
}

impl Pricer<'_> {
    /// One ranking for each want. `keep` takes what is needed of an offer, since all are held until the last is read.
    pub fn rank_all<T>(
        &mut self,
        wants: &[Want],
        keep: impl Fn(&OfferView) -> T,
    ) -> Result<impl Iterator<Item = Ranking<T>>> {
        let mut gathered: Vec<Costed<T>> = wants.iter().map(|_| Vec::new()).collect();
        for wanted_by in self.members(wants)?.chunk_by(|(a, _), (b, _)| a == b) {
            for mut offer in self.reader.offers(&wanted_by[0].0)? {
                offer.trace = Some(self.network.parties(&offer.supplier)?.trace(&offer));
                let age = offer.price_confirmed_at.map(|at| self.now.duration_since(at).as_secs().max(0));
                let (why, agreed) = (self.why_left_out(&offer), self.agreed(&offer));
                for &(_, want) in wanted_by {
                    let (kept, costed) = ((keep(&offer), age), &mut gathered[want]);
                    let cost = why.map_or_else(|| Cost::of(&offer.terms, &self.demand(&wants[want]), &agreed), Err);
                    // Most products have an offer or two, and a vector would make room for four.
                    costed.reserve_exact(usize::from(costed.len() < 4));
                    costed.push((kept, cost));
                }
            }
        }
        Ok(gathered.into_iter().zip(wants).map(|(gathered, want)| self.ranking(gathered, want)))
    }

    /// Each want's offers, with its position, in the order of the offers.
    fn members(&mut self, wants: &[Want]) -> Result<Vec<(OfferRef, usize)>> {
        let (products, mut members) = (wants.iter().map(|want| want.product).collect::<Vec<_>>(), Vec::new());
        for (want, offers) in self.index.members_of_all(&products)?.into_iter().enumerate() {
            members.extend(offers.into_iter().filter(|it| it.supplier.as_str() != CATALOGUE).map(|it| (it, want)));
        }
        members.sort_unstable();
        Ok(members)
    }

    fn demand<'d>(&'d self, want: &'d Want) -> Demand<'d> {
        Demand {
            quantity: want.quantity,
            unit: want.unit.as_deref(),
            content: want.content.as_ref(),
            currency: self.currency.as_ref(),
            day: self.day,
        }
    }

    fn why_left_out(&self, offer: &OfferView) -> Option<Uncosted> {
        let source = offer.price_source.as_ref().and_then(|id| self.sources.iter().find(|it| id.is_part_of(&it.id)));
        let seller = offer.trace.as_ref().and_then(|trace| trace.seller.as_ref());
        match () {
            () if seller.is_some_and(|seller| !seller.active) => Some(Uncosted::InactiveSeller),
            () if offer.status != OfferStatus::Active => Some(Uncosted::Gone(offer.status)),
            () => source
                .zip(offer.price_confirmed_at)
                .filter(|(it, at)| is_stale(it, *at, self.now))
                .map(|_| Uncosted::Stale),
        }
    }

    fn agreed(&self, OfferView { supplier, description, price_source, .. }: &OfferView) -> Agreed {
        // The tenant's discounts do not hold for what a customer's own account states.
        let is_a_customers = |head: &Head| head.customer.is_some() && Some(&head.source) == price_source.as_ref();
        let discount = (!self.discounts.is_empty() && !self.reader.heads().iter().any(is_a_customers)).then(|| {
            let group = self.characteristics.stated(supplier, &description.characteristics, "discount_group");
            self.discounts.find(supplier.as_str(), description, group)
        });
        Agreed { discount: discount.flatten(), vat: self.settings.usual_vat(supplier) }
    }

    fn ranking<T>(&self, mut costed: Costed<T>, want: &Want) -> Ranking<T> {
        let standing = rank(&mut costed, &self.demand(want), &self.rates);
        let priced = |(offer, price_age_seconds), cost: Option<Cost>, why| {
            let unit_price = cost.as_ref().map(|cost| cost.unit_price);
            let cheapest = cost.as_ref().is_some_and(|cost| Some(cost.unit_cost) == standing.lowest);
            Priced { offer, cost, unit_price, price_age_seconds, cheapest, best: false, why }
        };
        let (mut offers, mut left_out) = (Vec::new(), Vec::new());
        for (offer, cost) in costed {
            match cost {
                Ok(_) | Err(Uncosted::OnRequest) => offers.push(priced(offer, cost.ok(), None)),
                Err(why) => left_out.push(priced(offer, None, Some(why.as_str()))),
            }
        }
        offers.iter_mut().take(1).for_each(|first| first.best = standing.lowest.is_some());
        Ranking { offers, left_out, not_comparable: standing.not_comparable }
    }
}
