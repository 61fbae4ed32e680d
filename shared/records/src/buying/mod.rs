//! The tenant's own terms of purchase.

use serde::{Deserialize, Serialize};

/// `[tenants.<name>.buying]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuyingSettings {}
