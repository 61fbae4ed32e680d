//! A tenant's product index: layers of key-sorted entries. An empty value marks an entry as removed.
//!
//! | Key | Value |
//! |---|---|
//! | `d`, serial | the offer as a `Member`: what it says, and its link |
//! | `l`, serial, product | a `Label`: a person's verdict, for retraining |
//! | `m`, product | the product that it was merged into |
//! | `o`, supplier, SKU | the offer's serial and link, in the order of an export |
//! | `r`, serial | one byte: the offer waits for review |
//! | `t`, bucket, supplier, edit | the terms that one edit added to a bucket, each with its offers' serials |
//!
//! Words, exact keys and product ids are all terms. Several share an entry, which keeps the index small and its merges
//! quick.

mod matcher;
mod reader;
mod writer;

use offerline_domain::{ProductId, SupplierId, Text};
use offerline_matching::{Census, Member, Serial, founded_product};
use serde::{Deserialize, Serialize};

pub use matcher::{Matcher, MatchingSettings};
pub use offerline_matching::LinkStatus;
pub use reader::StoredIndex;

const MEMBERS: u8 = b'd';
const LABELS: u8 = b'l';
const REDIRECTS: u8 = b'm';
const LINKS: u8 = b'o';
const QUEUE: u8 = b'r';
const TERMS: u8 = b't';

/// A supplier's SKU. All of its sellers offer the same product.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OfferRef {
    pub supplier: SupplierId,
    pub sku: Text,
}

impl OfferRef {
    pub fn of(member: &Member, census: &Census) -> Self {
        Self { supplier: census.supplier(member.supplier).clone(), sku: member.sku.clone() }
    }
}

/// As `supplier/SKU`. A supplier's name has no slash, so a SKU may.
impl std::str::FromStr for OfferRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (supplier, sku) = text.split_once('/').ok_or("name an offer as SUPPLIER/SKU")?;
        Ok(Self { supplier: supplier.parse().map_err(|error| format!("{error}"))?, sku: sku.into() })
    }
}

impl std::fmt::Display for OfferRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.supplier, self.sku)
    }
}

/// One term of a bucket.
#[derive(Serialize, Deserialize)]
struct Listed<'a> {
    #[serde(with = "postcard::fixint::le")]
    place: u32,
    count: u32,
    /// Each serial less the one before it, as varints.
    steps: &'a [u8],
}

fn link_key(supplier: &SupplierId, sku: &str) -> Vec<u8> {
    [&[LINKS], supplier.as_str().as_bytes(), &[0], sku.as_bytes()].concat()
}

fn serial_key(kind: u8, serial: Serial) -> [u8; 5] {
    let [a, b, c, d] = serial.to_be_bytes();
    [kind, a, b, c, d]
}

fn redirect_key(product: ProductId) -> Vec<u8> {
    [&[REDIRECTS], &product.0.as_bytes()[..]].concat()
}

fn bucket_prefix(bucket: u16) -> [u8; 3] {
    let [a, b] = bucket.to_be_bytes();
    [TERMS, a, b]
}

/// Most offers are in the product that they founded first. Its id is stored as zeros, which pack to nothing, and the
/// same swap brings it back.
fn swap_own_product(product: &mut ProductId, supplier: &SupplierId, sku: &str) {
    let own = founded_product(supplier, sku, 0);
    if *product == own {
        *product = ProductId::default();
    } else if *product == ProductId::default() {
        *product = own;
    }
}
