//! The entries of a tenant's product index. An empty value marks an entry as removed.
//!
//! | Key | Value |
//! |---|---|
//! | `o`, offer | its [`Link`] |
//! | `k`, exact key, offer | a [`Holder`]: the product that the key leads to, for as long as that offer states it |
//! | `p`, product, offer | one byte: the offer belongs to the product |

mod matcher;

use offerline_domain::{Gtin, ProductId, SupplierId, Text};
use offerline_ports::Result;
use serde::{Deserialize, Serialize};

use crate::unreadable;

pub use matcher::{Matcher, MatchingSettings};

pub const MEMBER: &[u8] = &[1];

/// A supplier's SKU. All of its sellers offer the same product.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct OfferRef {
    pub supplier: SupplierId,
    pub sku: Text,
}

impl OfferRef {
    /// How every kind of key ends.
    pub fn key_after(&self, prefix: &[u8]) -> Vec<u8> {
        [prefix, self.supplier.as_str().as_bytes(), &[0], self.sku.as_bytes()].concat()
    }

    pub fn from_key_end(bytes: &[u8]) -> Result<Self> {
        let (supplier, sku) = str::from_utf8(bytes).map_err(unreadable)?.split_once('\0').unwrap_or_default();
        Ok(Self { supplier: supplier.parse().map_err(unreadable)?, sku: sku.into() })
    }

    pub fn link_key(&self) -> Vec<u8> {
        self.key_after(b"o")
    }
}

/// The exact key is hashed, which keeps entries short whatever suppliers write.
pub fn holders_prefix(exact_key: &[u8]) -> [u8; 17] {
    prefix(b'k', xxhash_rust::xxh3::xxh3_128(exact_key).to_be_bytes())
}

pub fn members_prefix(product: ProductId) -> [u8; 17] {
    prefix(b'p', product.0.into_bytes())
}

pub fn split_member_key(key: &[u8]) -> Result<(ProductId, OfferRef)> {
    let ([_, product @ ..], offer) = key.split_first_chunk::<17>().ok_or_else(|| unreadable("a key is too short"))?;
    Ok((ProductId(uuid::Uuid::from_bytes(*product)), OfferRef::from_key_end(offer)?))
}

fn prefix(kind: u8, id: [u8; 16]) -> [u8; 17] {
    let mut prefix = [kind; 17];
    prefix[1..].copy_from_slice(&id);
    prefix
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkStatus {
    /// The offer has a product of its own.
    New,
    Auto,
    /// It has its own for now, and a likely candidate.
    Review,
    Confirmed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub product: ProductId,
    pub status: LinkStatus,
    pub candidate: Option<ProductId>,
    /// How likely the link or the candidate is to be right.
    pub score: f32,
    pub reasons: Vec<Text>,
    /// What the offer stated when it was matched.
    pub gtin: Option<Text>,
    pub brand: Option<Text>,
    pub mpn: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub product: ProductId,
    pub gtin: Option<Gtin>,
}
