use jiff::Timestamp;
use offerline_domain::{Number, Seller, SupplierId, TenantId, Text};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Record, partition, query};

const MAX_RATINGS: usize = 200;

/// A line of a fetched run's list of sellers. Each seller has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SellerSighting {
    pub seller: Seller,
    /// False if the run covered offers of that seller and no answer named it. Only its id is known then.
    pub seen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rating {
    pub at: Timestamp,
    pub rating: Number,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisteredSeller {
    /// The latest that was said of it.
    pub seller: Seller,
    pub first_seen: Timestamp,
    /// How many fetches in a row have missed it.
    pub missed: u32,
    /// The oldest first.
    pub ratings: Vec<Rating>,
}

impl RegisteredSeller {
    pub fn new(id: &str, at: Timestamp) -> Self {
        Self { seller: Seller { id: id.into(), ..Seller::default() }, first_seen: at, missed: 0, ratings: Vec::new() }
    }

    pub fn take(&mut self, SellerSighting { seller, seen }: SellerSighting, at: Timestamp, min_change: Number) {
        self.missed = if seen { 0 } else { self.missed.saturating_add(1) };
        // Measured from the last recorded rating, so that small steps add up to a change.
        let is_news = |rating: &Number| {
            let change = |last: &Rating| rating.0.saturating_sub(last.rating.0).abs();
            self.ratings.last().map(change).is_none_or(|change| !change.is_zero() && change >= min_change.0)
        };
        if let Some(rating) = seller.rating.filter(is_news) {
            self.ratings.push(Rating { at, rating });
            self.ratings.drain(..self.ratings.len().saturating_sub(MAX_RATINGS));
        }
        let known = std::mem::take(&mut self.seller);
        self.seller = Seller {
            id: known.id,
            name: seller.name.or(known.name),
            legal_name: seller.legal_name.or(known.legal_name),
            rating: seller.rating.or(known.rating),
            country: seller.country.or(known.country),
            authorised: seller.authorised.or(known.authorised),
        };
    }
}

/// A person's word on whether a seller went on under another id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SellerDecision {
    pub tenant: TenantId,
    pub supplier: SupplierId,
    pub old: Text,
    pub new: Text,
    pub same: bool,
}

impl SellerDecision {
    pub fn all(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        Ok(query(backend, &Query::all(partition(tenant, "seller-ids")))?.into_iter().map(|it| it.record).collect())
    }
}

impl Record for SellerDecision {
    fn key(&self) -> Key {
        // One item for the pair, in whichever order it is named.
        let (first, second) = ((&self.old).min(&self.new), (&self.old).max(&self.new));
        let pair = xxh3_128(format!("{first}\0{second}").as_bytes());
        Key::new(partition(&self.tenant, "seller-ids"), format!("{}#{pair:032x}", self.supplier))
    }
}
