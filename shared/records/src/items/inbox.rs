use offerline_domain::{RunId, TenantId};
use offerline_ports::Key;
use serde::{Deserialize, Serialize};

use super::{Record, partition};

/// The latest upload under one key of the inbox, so that an event and a sweep open one run between them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub tenant: TenantId,
    pub key: String,
    pub version: String,
    pub run: RunId,
    /// The file has left the inbox, so whatever is there now is a new upload, even with the same version.
    pub filed: bool,
}

impl Claim {
    pub fn key_of(tenant: &TenantId, key: &str) -> Key {
        Key::new(partition(tenant, "claims"), key)
    }
}

impl Record for Claim {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, &self.key)
    }
}

/// The run that a name outside the inbox is kept for, so that a repeated move finds its own copy there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reservation {
    pub tenant: TenantId,
    pub key: String,
    pub run: RunId,
}

impl Record for Reservation {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "reservations"), &self.key)
    }
}
