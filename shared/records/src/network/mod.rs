//! Suppliers, sellers, warehouses, and how they are related. None of it holds a price.
//!
//! What is observed is kept in layers, keyed by supplier, [`Kind`] and name. A seller's value is a
//! [`RegisteredSeller`], any other is a [`Mention`], and an empty one marks an entry as removed.

mod mentions;
mod sellers;
mod settings;

use jiff::Timestamp;
use offerline_domain::buying::plain_name;
use offerline_domain::{SupplierId, TenantId, Terms, Text};
use offerline_ports::{Backend, Key, Result};
use serde::{Deserialize, Serialize};

pub use mentions::{Mention, Mentions};
pub use sellers::{Rating, RegisteredSeller, SellerDecision, SellerSighting};
pub(crate) use settings::setting;
pub use settings::{DeclaredWarehouse, Distributes, ListedOn, NetworkSettings, Trust};

use crate::sorted::Layers;
use crate::{Record, Stored, get_or, partition};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum NetworkTask {
    /// Brings the network up to that entry of the tenant log.
    Follow { entry: u64 },
    /// Makes the next supplier's part agree with its offers, and goes on to the one after it.
    Rebuild { after: Option<SupplierId> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Manufacturer,
    Warehouse,
    /// A characteristic's code, or its name where it has none.
    Code,
    Seller,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Manufacturer, Self::Warehouse, Self::Code, Self::Seller];

    /// What two names of one party have in common.
    pub fn identity(self, name: &str) -> Text {
        match self {
            Self::Manufacturer | Self::Code => plain_name(name),
            Self::Warehouse | Self::Seller => name.into(),
        }
    }

    /// With an empty name, what all of the supplier's keys of this kind start with.
    pub fn key(self, supplier: &SupplierId, name: &str) -> Vec<u8> {
        [supplier.as_str().as_bytes(), &[0, self as u8], self.identity(name).as_bytes()].concat()
    }
}

/// Those that hold or expect stock. One may come twice.
pub fn warehouses_of(terms: &Terms) -> impl Iterator<Item = &Text> {
    terms.stock.iter().map(|it| &it.warehouse).chain(terms.forecast.iter().map(|it| &it.warehouse)).flatten()
}

/// A tenant's observed network, and how far into the log it reaches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub tenant: TenantId,
    pub entries_done: u64,
    pub index: Layers,
}

impl Network {
    pub fn load(backend: &Backend, tenant: &TenantId) -> Result<Stored<Self>> {
        get_or(backend, Self { tenant: tenant.clone(), entries_done: 0, index: Layers::default() })
    }

    /// A fresh name for one of its segments.
    pub fn new_blob(&self, backend: &Backend) -> String {
        format!("{}/products/network/{}.seg", self.tenant, backend.new_id())
    }
}

impl Record for Network {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), "network")
    }
}

/// When the daily rebuild next starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NextRebuild {
    pub tenant: TenantId,
    pub at: Option<Timestamp>,
}

impl Record for NextRebuild {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), "network-rebuild")
    }
}
