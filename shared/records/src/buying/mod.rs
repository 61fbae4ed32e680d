//! The tenant's own terms of purchase.

mod characteristics;

use serde::{Deserialize, Serialize};

pub use characteristics::{CharacteristicMap, CodeDecision};

/// `[tenants.<name>.buying]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuyingSettings {}
