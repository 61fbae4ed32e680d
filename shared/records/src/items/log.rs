use jiff::Timestamp;
use offerline_domain::{RunId, SourceId, SupplierId, TenantId};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Stored, get_or, partition, query, sortable};
use crate::sorted::Segment;

/// The length of a tenant's log. It is written with each entry, which keeps the log free of gaps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogHead {
    pub tenant: TenantId,
    pub entries: u64,
}

impl LogHead {
    pub fn load(backend: &Backend, tenant: &TenantId) -> Result<Stored<Self>> {
        get_or(backend, Self { tenant: tenant.clone(), entries: 0 })
    }
}

impl Record for LogHead {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), "log")
    }
}

/// A committed run, in the order in which the tenant's runs committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    pub tenant: TenantId,
    /// From 1.
    pub number: u64,
    pub at: Timestamp,
    pub run: RunId,
    pub source: SourceId,
    pub supplier: SupplierId,
    pub changes: Option<Segment>,
}

impl LogEntry {
    pub fn after(backend: &Backend, tenant: &TenantId, number: u64, limit: usize) -> Result<Vec<Self>> {
        let range = Query { after: Some(sortable(number)), limit, ..Query::all(partition(tenant, "log")) };
        Ok(query(backend, &range)?.into_iter().map(|it| it.record).collect())
    }
}

impl Record for LogEntry {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "log"), sortable(self.number))
    }
}
