//! What is asked of a supplier, and how much it may be asked.

use std::fmt;
use std::num::NonZeroU32;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FetchKind {
    /// The whole catalogue.
    Full,
    /// What changed since the stream's cursor.
    Incremental,
    /// The target, which is the supplier's own SKUs.
    Skus,
    /// The target, which is manufacturers' part numbers.
    Parts,
    /// The last day again, for rows that came late.
    Lookback,
}

impl fmt::Display for FetchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a connector's pages hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Yield {
    /// Offers, which the connector maps.
    #[default]
    Offers,
    /// Files, which are read like any that a person hands in.
    Files,
    /// A marketplace's orders and sales.
    Sales,
}

/// Is archived with a page, and says how to read it. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageNote {
    /// The connector's name for the call. For a file, the file's name.
    pub name: String,
    pub url: String,
    /// The HTTP status, if there is one.
    pub status: Option<u16>,
    /// The identifiers that the call asked for.
    pub asked: Vec<Text>,
}

/// A supplier's limit on calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub calls: NonZeroU32,
    pub per: SignedDuration,
    /// How many calls may follow each other with no pause, once they have been saved up.
    #[serde(default = "one")]
    pub burst: NonZeroU32,
    /// All calls are there at once and come back together, as with a daily allowance.
    #[serde(default)]
    pub quota: bool,
}

fn one() -> NonZeroU32 {
    NonZeroU32::MIN
}

impl Budget {
    pub const fn one_every(per: SignedDuration) -> Self {
        Self { calls: NonZeroU32::MIN, per, burst: NonZeroU32::MIN, quota: false }
    }
}

/// What a supplier's answer says of a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowance {
    pub remaining: Option<u32>,
    /// No call is allowed before then.
    pub closed_until: Option<Timestamp>,
}
