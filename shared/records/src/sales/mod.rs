//! Marketplace orders and sales, in monthly partitions.

use serde::{Deserialize, Serialize};

/// What a run of orders or sales would commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedSales {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum SalesTask {
    Merge,
}
