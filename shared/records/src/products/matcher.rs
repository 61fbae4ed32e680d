use std::collections::BTreeMap;

use offerline_domain::{SupplierId, TenantId, Text};
use offerline_matching::{Brands, Census, Linear, Thresholds};
use offerline_ports::{Backend, Key, Result};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::OfferRef;
use crate::sorted::Layers;
use crate::{Record, Stored, get_or, partition};

/// `[tenants.<name>.matching]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatchingSettings {
    /// Other spellings of each brand.
    pub brands: BTreeMap<String, Vec<String>>,
    /// The probability from which a link by text is automatic. With 1, none is.
    #[serde(deserialize_with = "probability")]
    pub auto_from: Option<f32>,
    /// The probability from which a person is asked.
    #[serde(deserialize_with = "probability")]
    pub review_from: Option<f32>,
}

fn probability<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f32>, D::Error> {
    match Option::deserialize(deserializer)? {
        Some(value) if !(0.01..=1.0).contains(&value) => Err(D::Error::custom("expected a probability from 0.01 to 1")),
        value => Ok(value),
    }
}

impl MatchingSettings {
    pub fn brands(&self) -> Brands {
        Brands::with_aliases(&self.brands)
    }

    pub fn thresholds(&self) -> Thresholds {
        let default = Thresholds::default();
        let auto = self.auto_from.unwrap_or(default.auto);
        Thresholds { auto, review: self.review_from.unwrap_or(default.review).min(auto) }
    }
}

/// A tenant's product index, and how far into the log it reaches. Every change to the index replaces this one item.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Matcher {
    pub tenant: TenantId,
    pub entries_done: u64,
    /// Of the entry after those.
    pub rows_done: u64,
    pub index: Layers,
    /// How many segments have been added to the index.
    pub edits: u32,
    pub census: Census,
    /// What the tenant's decisions add to the shipped scorer.
    pub adjustment: Linear,
    /// The offer that a rematch goes on from, while one is under way.
    pub rematch: Option<OfferRef>,
    /// The job that matches now. Its lease is the matcher's lease.
    pub job: Option<String>,
}

impl Matcher {
    pub fn load(backend: &Backend, tenant: &TenantId) -> Result<Stored<Self>> {
        get_or(backend, Self { tenant: tenant.clone(), ..Self::default() })
    }

    /// Moves a rematch to the start of the next supplier, or of the first. The newest goes first, so that offers meet
    /// their candidates from the same side as they did before.
    pub fn rematch_supplier_after(&mut self, done: Option<&SupplierId>) {
        let next = self.census.suppliers().take_while(|&supplier| Some(supplier) != done).last();
        self.rematch = next.map(|supplier| OfferRef { supplier: supplier.clone(), sku: Text::default() });
    }
}

impl Record for Matcher {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), "matcher")
    }
}
