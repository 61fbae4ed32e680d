//! The one rule for what an offer costs the buyer.

use std::cmp::Reverse;
use std::fmt;

use jiff::civil::Date;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::Serialize;

use super::selling_unit::SellingUnit;
use super::{AppliedRate, Measure};
use crate::{
    Currency, Number, OfferStatus, Price, PriceKind, Quantity, Reliability, Terms, Text, Vat, canonical_unit,
    total_stock,
};

/// Past this, a converted quantity has only the noise of a division.
const QUANTITY_PLACES: u32 = 9;
const UNIT_PRICE_PLACES: u32 = 8;

/// What the buyer asks for.
#[derive(Clone, Copy, Debug)]
pub struct Demand<'a> {
    /// Above zero. Without it, each offer is costed at its smallest order.
    pub quantity: Option<Number>,
    pub unit: Option<&'a str>,
    /// What one of `unit` holds, if that is a pack whose size the buyer knows.
    pub content: Option<&'a Measure>,
    pub currency: Option<&'a Currency>,
    pub day: Date,
}

/// What the buyer knows of an offer, and the offer does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Agreed {
    /// In percent.
    pub discount: Option<Number>,
    /// For prices that do not state their own.
    pub vat: Vat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    /// Nothing says whether the price includes VAT. It is taken as net.
    UnknownVat,
    /// The price includes VAT at an unknown rate, so the net cost is lower than stated.
    IncludesVat,
    UnknownUnit,
    UnknownCurrency,
    /// A minimum, a multiple or a pack makes the order larger than what is wanted.
    Surplus,
    ShortStock,
    OutOfStock,
    UnknownStock,
    /// A list price with no discount.
    ListPrice,
    OldRate,
    /// Read from a source that can drift unnoticed.
    Degraded,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why an offer has no cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncosted {
    /// Or it states no price at all.
    OnRequest,
    Expired,
    NotYetValid,
    NotAPurchasePrice,
    OtherUnit,
    NoRate,
    OutOfRange,
    Gone(OfferStatus),
    /// Its source has been quiet for longer than expected.
    Stale,
    InactiveSeller,
}

impl Uncosted {
    /// Completes "the offer is".
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OnRequest => "on request",
            Self::Expired => "expired",
            Self::NotYetValid => "not valid yet",
            Self::NotAPurchasePrice => "not a purchase price",
            Self::OtherUnit => "in a unit that does not convert",
            Self::NoRate => "in a currency with no rate",
            Self::OutOfRange => "out of range",
            Self::Gone(status) => status.as_str(),
            Self::Stale => "stale",
            Self::InactiveSeller => "from an inactive seller",
        }
    }
}

/// Amounts are without VAT and after the discount.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// The total over the quantity wanted, so that a surplus counts.
    pub unit_cost: Number,
    /// For one `unit`, at the tier that the order reaches.
    pub unit_price: Number,
    pub unit: Option<Text>,
    pub total: Number,
    pub currency: Option<Currency>,
    /// What to order, in the supplier's unit.
    pub order_quantity: Number,
    pub order_unit: Option<Text>,
    /// What one `unit` holds, where that is a pack.
    pub pack_size: Option<Number>,
    pub price_kind: PriceKind,
    pub discount_percent: Option<Number>,
    pub rate: Option<Box<AppliedRate>>,
    pub flags: Vec<Flag>,
}

/// One line of the price list, for one selling unit.
struct Net<'a> {
    price: &'a Price,
    amount: Decimal,
    discount: Option<Number>,
    vat_flag: Option<Flag>,
}

impl Cost {
    /// In the price's own currency, and not rounded. [`super::rank`] converts and rounds.
    pub fn of(terms: &Terms, demand: &Demand<'_>, agreed: &Agreed) -> Result<Self, Uncosted> {
        let prices = purchasable(&terms.prices, demand.day)?;
        let wanted = demand.unit.map(Measure::of);
        let sold = SellingUnit::of(terms, prices[0], demand.content.or(wanted.as_ref()));
        let by_content = demand.content.and_then(|content| sold.size_in(content));
        let unit = demand.unit.map(|unit| canonical_unit(unit).into()).or_else(|| sold.natural());
        let size = unit.as_deref().map_or(Some(Decimal::ONE), |unit| sold.size_in(&Measure::of(unit)));
        let size = by_content.or(size).ok_or(Uncosted::OtherUnit)?;

        let quantity = demand.quantity.unwrap_or(Number::ONE).0;
        let needed = quantity.checked_div(size).ok_or(Uncosted::OutOfRange)?.round_dp(QUANTITY_PLACES);
        let lowest_tier = prices.iter().map(|price| tier(price)).min().unwrap_or_default();
        let ordered = sold.order_for(needed.max(lowest_tier)).ok_or(Uncosted::OutOfRange)?;
        let net = best_price(&prices, ordered, &sold, demand, agreed).ok_or(Uncosted::OtherUnit)?;
        let in_range = |amount: Option<Decimal>| amount.map(Number).ok_or(Uncosted::OutOfRange);
        let (total, unit_price) = (in_range(net.amount.checked_mul(ordered))?, in_range(net.amount.checked_div(size))?);

        let flags = [
            net.vat_flag,
            (!sold.is_stated).then_some(Flag::UnknownUnit),
            net.price.currency.is_none().then_some(Flag::UnknownCurrency),
            (ordered > needed).then_some(Flag::Surplus),
            stock_flag(terms, ordered, demand.quantity.is_some()),
            (net.price.kind == PriceKind::List && net.discount.is_none()).then_some(Flag::ListPrice),
            (terms.reliability == Reliability::Degraded).then_some(Flag::Degraded),
        ];
        let has_surplus = demand.quantity.is_some() && ordered > needed;
        Ok(Self {
            unit_cost: if has_surplus { in_range(total.0.checked_div(quantity))? } else { unit_price },
            unit_price,
            pack_size: match demand.content.filter(|_| by_content.is_some()) {
                Some(content) => Some(Number(content.factor)),
                None => wanted.and_then(|unit| sold.content_of(&unit)),
            },
            unit,
            total,
            currency: net.price.currency.clone(),
            order_quantity: Number(ordered.normalize()),
            order_unit: terms.unit.clone(),
            price_kind: net.price.kind,
            discount_percent: net.discount,
            rate: None,
            flags: flags.into_iter().flatten().collect(),
        })
    }

    pub(super) fn convert(&mut self, to: &Currency, rate: AppliedRate, day: Date) -> Result<(), Uncosted> {
        for amount in [&mut self.unit_cost, &mut self.unit_price, &mut self.total] {
            amount.0 = amount.0.checked_mul(rate.rate.0).ok_or(Uncosted::OutOfRange)?;
        }
        self.flags.extend(rate.is_old_on(day).then_some(Flag::OldRate));
        let rate = AppliedRate { rate: Number(rate.rate.0.round_sf(10).unwrap_or(rate.rate.0).normalize()), ..rate };
        (self.currency, self.rate) = (Some(to.clone()), Some(Box::new(rate)));
        Ok(())
    }

    pub(super) fn round(&mut self) {
        let amounts =
            [(&mut self.unit_cost, UNIT_PRICE_PLACES), (&mut self.unit_price, UNIT_PRICE_PLACES), (&mut self.total, 2)];
        for (Number(amount), places) in amounts {
            // First without the noise of divisions, which could put an exact half on the wrong side.
            *amount =
                amount.round_dp(16).round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero).normalize();
            amount.rescale(amount.scale().max(2));
        }
    }
}

/// The first tier, which suppliers write as 1, also holds for less than one.
fn tier(price: &Price) -> Decimal {
    price.min_quantity.filter(|from| *from > Number::ONE).unwrap_or_default().0
}

/// The prices that can be paid on that day, the regular ones first. Never empty.
fn purchasable(prices: &[Price], day: Date) -> Result<Vec<&Price>, Uncosted> {
    let for_buyers = || prices.iter().filter(|price| price.kind <= PriceKind::Sale);
    let mut valid: Vec<&Price> = for_buyers().filter(|price| price.is_valid_on(day)).collect();
    let is_on_request = valid.iter().any(|price| price.kind.is_regular() && price.amount.is_none());
    // A sale price does not stand in for a regular one that is on request.
    valid.retain(|price| price.amount.is_some() && (price.kind.is_regular() || !is_on_request));
    valid.sort_by_key(|price| price.kind);
    match () {
        () if !valid.is_empty() => Ok(valid),
        () if prices.is_empty() || for_buyers().any(|price| price.is_valid_on(day)) => Err(Uncosted::OnRequest),
        () if for_buyers().any(|price| price.valid_from.is_some_and(|from| from > day)) => Err(Uncosted::NotYetValid),
        () if for_buyers().next().is_some() => Err(Uncosted::Expired),
        () => Err(Uncosted::NotAPurchasePrice),
    }
}

/// The regular price at the highest tier that the order reaches, or a discounted list price or a sale price below it.
fn best_price<'a>(
    prices: &[&'a Price],
    ordered: Decimal,
    sold: &SellingUnit<'_>,
    demand: &Demand<'_>,
    agreed: &Agreed,
) -> Option<Net<'a>> {
    let line = |kind: PriceKind, currency: Option<&Currency>| {
        let reached = || prices.iter().copied().filter(|price| price.kind == kind && tier(price) <= ordered);
        let first = reached().next()?;
        reached().min_by_key(|price| {
            let is_other_currency = (price.currency.as_ref() != currency, price.currency != first.currency);
            let is_gross = price.vat.included == Some(true) && price.vat.rate.is_none();
            (is_other_currency, Reverse(tier(price)), Reverse(price.valid_from), is_gross)
        })
    };
    let regular =
        [PriceKind::Purchase, PriceKind::List, PriceKind::Sale].into_iter().find_map(|it| line(it, demand.currency))?;
    // Beside a list price, the purchase price is already the buyer's own, and is not discounted again.
    let has_list = prices.iter().any(|price| price.kind == PriceKind::List);
    let discounted = if has_list { PriceKind::List } else { PriceKind::Purchase };
    let net = |price: &'a Price| net(price, sold, agreed.discount.filter(|_| price.kind == discounted), agreed.vat);
    let regular = net(regular)?;
    let currency = regular.price.currency.as_ref();
    let rivals =
        [line(PriceKind::List, currency).filter(|_| agreed.discount.is_some()), line(PriceKind::Sale, currency)];
    let rivals = rivals.into_iter().flatten().filter(|price| price.currency.as_ref() == currency).filter_map(net);
    Some(rivals.fold(regular, |best, rival| if rival.amount < best.amount { rival } else { best }))
}

fn net<'a>(price: &'a Price, sold: &SellingUnit<'_>, discount: Option<Number>, usual: Vat) -> Option<Net<'a>> {
    let (vat, vat_flag) = match (price.vat.included.or(usual.included), price.vat.rate.or(usual.rate)) {
        (_, Some(rate)) if rate.is_zero() => (Number::ZERO, None),
        (Some(true), Some(rate)) => (rate, None),
        (Some(true), None) => (Number::ZERO, Some(Flag::IncludesVat)),
        (Some(false), _) => (Number::ZERO, None),
        (None, _) => (Number::ZERO, Some(Flag::UnknownVat)),
    };
    let paid_percent = Decimal::ONE_HUNDRED.checked_sub(discount.unwrap_or_default().0)?;
    let amount =
        sold.amount(price)?.checked_mul(paid_percent)?.checked_div(Decimal::ONE_HUNDRED.checked_add(vat.0)?)?;
    Some(Net { price, amount, discount, vat_flag })
}

fn stock_flag(terms: &Terms, ordered: Decimal, needs_a_count: bool) -> Option<Flag> {
    match total_stock(&terms.stock) {
        Some(stock) if !stock.is_available() => Some(Flag::OutOfStock),
        Some(Quantity::Exact(count) | Quantity::AtLeast(count) | Quantity::MoreThan(count)) if count.0 >= ordered => {
            None
        }
        Some(Quantity::Exact(_)) => Some(Flag::ShortStock),
        Some(Quantity::LessThan(count)) if count.0 <= ordered => Some(Flag::ShortStock),
        _ => needs_a_count.then_some(Flag::UnknownStock),
    }
}
