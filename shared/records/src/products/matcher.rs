use offerline_domain::TenantId;
use offerline_ports::{Backend, Key, Result};
use serde::{Deserialize, Serialize};

use crate::sorted::Layers;
use crate::{Record, Stored, get_or, partition};

/// `[tenants.<name>.matching]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatchingSettings {}

/// A tenant's product index, and how far into the log it reaches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matcher {
    pub tenant: TenantId,
    pub entries_done: u64,
    /// Of the entry after those.
    pub rows_done: u64,
    pub index: Layers,
    /// The job that matches now. Its lease is the matcher's lease.
    pub job: Option<String>,
}

impl Matcher {
    pub fn load(backend: &Backend, tenant: &TenantId) -> Result<Stored<Self>> {
        let index = Layers::default();
        get_or(backend, Self { tenant: tenant.clone(), entries_done: 0, rows_done: 0, index, job: None })
    }
}

impl Record for Matcher {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), "matcher")
    }
}
