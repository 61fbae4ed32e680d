use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::{Backend, Key, Query};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Record, partition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Actor {
    System,
    /// Someone at the command line.
    Operator,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub tenant: TenantId,
    /// A UUIDv7.
    pub id: Uuid,
    pub at: Timestamp,
    pub action: String,
    pub actor: Actor,
    pub subject_type: String,
    pub subject_id: String,
    /// Never a file's content.
    pub details: serde_json::Value,
}

impl AuditEntry {
    pub fn new(
        backend: &Backend,
        tenant: &TenantId,
        action: &str,
        actor: Actor,
        (subject_type, subject_id): (&str, String),
        details: serde_json::Value,
    ) -> Self {
        let (id, at, subject_type) = (backend.new_id(), backend.clock.now(), subject_type.into());
        Self { tenant: tenant.clone(), id, at, action: action.into(), actor, subject_type, subject_id, details }
    }

    pub fn newest_first(tenant: &TenantId, limit: usize) -> Query {
        Query { descending: true, limit, ..Query::all(partition(tenant, "audit")) }
    }
}

impl Record for AuditEntry {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "audit"), self.id.to_string())
    }
}
