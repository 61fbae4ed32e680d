//! Suppliers, sellers, warehouses, and how they are related.

use offerline_domain::Seller;
use serde::{Deserialize, Serialize};

/// `[tenants.<name>.network]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkSettings {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum NetworkTask {
    Follow { entry: u64 },
}

/// A line of a fetched run's list of sellers. Each seller has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SellerSighting {
    pub seller: Seller,
    /// False if the run covered offers of that seller and no answer named it. Only its id is known then.
    pub seen: bool,
}
