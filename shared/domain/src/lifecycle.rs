use serde::{Deserialize, Serialize};

/// What absence from a delivery means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// It lists all of the source's offers, so an absent one is missing.
    #[default]
    Full,
    /// It lists changes, and retires only what it explicitly deletes.
    Delta,
}

/// From the most alive to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OfferStatus {
    #[default]
    Active,
    Missing,
    Discontinued,
}

impl OfferStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Missing => "missing",
            Self::Discontinued => "discontinued",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifecycle {
    pub status: OfferStatus,
    /// Full runs in a row that did not list the offer.
    pub misses: u32,
}

impl Lifecycle {
    pub const ACTIVE: Self = Self { status: OfferStatus::Active, misses: 0 };
    pub const DELETED: Self = Self { status: OfferStatus::Discontinued, misses: 0 };

    /// After one more full run without the offer.
    pub fn missed(self, discontinue_after: u32) -> Self {
        let misses = self.misses + 1;
        let status = if misses >= discontinue_after { OfferStatus::Discontinued } else { OfferStatus::Missing };
        Self { status: status.max(self.status), misses }
    }
}
