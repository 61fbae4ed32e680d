//! The tenant's own terms of purchase.

mod characteristics;
mod lists;

use std::collections::BTreeMap;

use offerline_domain::{Currency, Number, SupplierId, Vat};
use serde::{Deserialize, Serialize};

pub use characteristics::{CharacteristicMap, CodeDecision};
pub use lists::{ListHead, Listed};

/// `[tenants.<name>.buying]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuyingSettings {
    /// What costs are converted to.
    pub currency: Option<Currency>,
    /// In percent, for prices that include VAT and state no rate.
    #[serde(deserialize_with = "crate::network::setting", skip_serializing_if = "Option::is_none")]
    pub vat_rate: Option<Number>,
    /// Whether a supplier's prices include VAT, where they do not say.
    pub vat_included: BTreeMap<SupplierId, bool>,
}

impl BuyingSettings {
    pub fn usual_vat(&self, supplier: &SupplierId) -> Vat {
        Vat { included: self.vat_included.get(supplier).copied(), rate: self.vat_rate }
    }
}
