//! What waits for a person, the most money at stake first.

use std::cmp::Reverse;

use offerline_domain::buying::Rates;
use offerline_domain::{Currency, Number, OfferStatus, ProductId, SupplierId};
use offerline_matching::Link;
use offerline_records::products::OfferRef;
use offerline_records::slot::utc_day;
use serde::Serialize;

use super::{MemberView, ProductIndex, ProductView};
use crate::network::Proposals;
use crate::{Operations, Result};

/// How many waiting offers are read at a time, which bounds memory however long the queue is.
const READ_AT_ONCE: usize = 20_000;

/// Which waiting offers are meant. By default, all.
#[derive(Clone, Debug, Default)]
pub struct QueueFilter {
    pub supplier: Option<SupplierId>,
    pub min_score: Option<f32>,
    pub max_score: Option<f32>,
}

impl QueueFilter {
    pub(super) fn admits(&self, offer: &OfferRef, link: &Link) -> bool {
        self.supplier.as_ref().is_none_or(|wanted| offer.supplier == *wanted)
            && self.min_score.is_none_or(|lowest| link.score >= lowest)
            && self.max_score.is_none_or(|highest| link.score <= highest)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ReviewItem {
    pub offer: MemberView,
    pub candidate: ProductView,
    /// The worth of the offer's stock, or of one unit if it states none. For an offer with no price, that of the
    /// candidate's dearest.
    pub at_stake: Option<Number>,
    pub currency: Option<Currency>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReviewQueue {
    pub links: Vec<ReviewItem>,
    /// How many links wait in all.
    pub waiting: usize,
    pub proposals: Proposals,
}

fn worth(offer: &MemberView) -> Option<(Number, Option<Currency>)> {
    let price = offer.unit_price.filter(|_| offer.status == OfferStatus::Active)?;
    let units = offer.figures.stock.unwrap_or_default().max(Number::ONE);
    Some((Number(price.0.saturating_mul(units.0).round_dp(2)), offer.figures.currency.clone()))
}

impl ReviewItem {
    fn new(offer: MemberView, candidate: ProductView) -> Self {
        let of_the_candidate =
            || candidate.offers.iter().filter_map(worth).max().filter(|_| offer.unit_price.is_none());
        let (at_stake, currency) = worth(&offer).or_else(of_the_candidate).unzip();
        Self { offer, candidate, at_stake, currency: currency.flatten() }
    }
}

impl ProductIndex {
    /// In order.
    pub(super) fn waiting(&mut self, filter: &QueueFilter) -> Result<Vec<(OfferRef, Link)>> {
        let mut waiting = Vec::new();
        for serials in self.stored.queue()?.chunks(READ_AT_ONCE) {
            let mut draft = self.stored.draft(&self.brands);
            draft.load(serials.iter().copied())?;
            let members = serials.iter().map(|&serial| draft.member(serial));
            let offers = members.map(|member| (OfferRef::of(member, draft.census()), member.link.clone()));
            waiting.extend(offers.filter(|(offer, link)| filter.admits(offer, link)));
        }
        waiting.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(waiting)
    }
}

impl Operations {
    /// It is the tenant's queue, so it shows the tenant's own streams whoever asks.
    pub fn review_queue(&self, filter: &QueueFilter, limit: usize) -> Result<ReviewQueue> {
        let tenant = Self { customer: None, ..self.clone() };
        let (mut links, mut waiting, rates) = (Vec::new(), 0, self.rates()?);
        let common = self.tenant.settings.buying.currency.as_ref().or(rates.first().map(|rate| &rate.to));
        let rates = Rates::on(utc_day(self.backend().clock.now()), &rates);
        // With no rate for it, an amount counts as it stands.
        let comparable = |item: &ReviewItem| {
            let foreign = item.currency.as_ref().zip(common).filter(|(from, to)| from != to);
            let rate = foreign.and_then(|(from, to)| rates.between(from, to)).map_or(Number::ONE, |it| it.rate);
            item.at_stake.map(|amount| amount.0.saturating_mul(rate.0))
        };
        tenant.each_waiting(filter, |items| {
            waiting += items.len();
            links.extend(items);
            links.sort_by_cached_key(|item| Reverse(comparable(item)));
            links.truncate(limit);
        })?;
        Ok(ReviewQueue { links, waiting, proposals: tenant.proposals(limit)? })
    }

    /// Passes over a link of which the caller cannot see both sides.
    pub(super) fn each_waiting(&self, filter: &QueueFilter, mut each: impl FnMut(Vec<ReviewItem>)) -> Result<()> {
        let (mut index, mut reader) = (self.product_index()?, self.offer_reader()?);
        for waiting in index.waiting(filter)?.chunks(READ_AT_ONCE) {
            let candidates: Vec<ProductId> =
                waiting.iter().map(|(_, link)| link.candidate.unwrap_or_default()).collect();
            let mut items = Vec::new();
            for ((offer, link), candidate) in
                waiting.iter().zip(self.product_views(&candidates, &mut index, &mut reader)?)
            {
                let offer = self.member_view(offer, link.clone().into(), &mut reader)?;
                items.extend(offer.zip(candidate).map(|(offer, candidate)| ReviewItem::new(offer, candidate)));
            }
            each(items);
        }
        Ok(())
    }
}
