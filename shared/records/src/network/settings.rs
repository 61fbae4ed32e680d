use std::num::NonZeroU32;

use offerline_domain::{Number, SupplierId, Text};
use serde::{Deserialize, Deserializer, Serialize};

/// `[tenants.<name>.network]` in `offerline.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkSettings {
    /// A seller's rating is recorded once it is this far from the last recorded one.
    #[serde(deserialize_with = "setting")]
    pub min_rating_change: Number,
    /// A seller is inactive once this many fetches in a row have missed it.
    pub inactive_after: NonZeroU32,
    pub distributes: Vec<Distributes>,
    pub listed_on: Vec<ListedOn>,
    pub warehouses: Vec<DeclaredWarehouse>,
}

impl Default for NetworkSettings {
    fn default() -> Self {
        Self {
            min_rating_change: "0.1".parse().expect("0.1 is a number"),
            inactive_after: 3.try_into().expect("3 is not 0"),
            distributes: Vec::new(),
            listed_on: Vec::new(),
            warehouses: Vec::new(),
        }
    }
}

/// A number that is not negative. People write `0.1` in TOML, and it is stored as `"0.1"`.
pub(crate) fn setting<'de, D: Deserializer<'de>, T: From<Number>>(deserializer: D) -> Result<T, D::Error> {
    let written = serde_json::Value::deserialize(deserializer)?;
    let number = written.as_str().map_or_else(|| written.to_string().parse(), str::parse::<Number>);
    let number = number.ok().filter(|number| (Number::ZERO..Number::LIMIT).contains(number));
    number.map(T::from).ok_or_else(|| serde::de::Error::custom(format!("expected a number from 0 up, found {written}")))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distributes {
    pub supplier: SupplierId,
    pub manufacturer: Text,
}

/// One of the tenant's suppliers also sells on a marketplace, under that seller's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListedOn {
    pub supplier: SupplierId,
    pub marketplace: SupplierId,
    pub seller: Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredWarehouse {
    pub supplier: SupplierId,
    /// As the supplier's feed names it.
    pub name: Text,
    pub trust: Trust,
}

/// How near to the manufacturer a warehouse is, in the order that goods travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Origin,
    Distributor,
    Seller,
}

impl Trust {
    /// Of a warehouse that the tenant has not declared.
    pub fn observed(warehouse: &str, is_of_a_seller: bool) -> Self {
        match () {
            () if warehouse.starts_with("manufacturer:") => Self::Origin,
            () if is_of_a_seller => Self::Seller,
            () => Self::Distributor,
        }
    }
}

impl std::fmt::Display for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
