//! What the index holds of each offer. It is stored by position, so add variants at the end.

use offerline_domain::buying::Canonical;
use offerline_domain::{Gtin, ProductId, SupplierId, Text};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// An offer's number among its tenant's, in the order in which they were first matched.
pub type Serial = u32;

/// What an offer says of the product.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub name: Text,
    pub brand: Text,
    pub mpn: Text,
    pub gtin: Option<Gtin>,
    pub etim_class: Text,
    pub pack_size: Option<f32>,
    pub traits: Vec<Canonical>,
    /// The start of the description.
    pub text: Text,
    /// Of one unit, when the offer was last matched, with its currency's code if that is known.
    pub price: Option<(f32, [u8; 3])>,
}

impl Listing {
    /// No real name is longer, and comparing two takes time by the product of their lengths.
    pub const MAX_NAME_BYTES: usize = 500;
    /// Descriptions say what the product is first.
    const MAX_TEXT_BYTES: usize = 300;
    pub const MAX_TRAITS: usize = 100;

    pub fn new(name: &str, brand: &str, mpn: &str, text: &str) -> Self {
        let [name, brand, mpn] = [name, brand, mpn].map(|it| Self::clip(it, Self::MAX_NAME_BYTES));
        Self { name, brand, mpn, text: Self::clip(text, Self::MAX_TEXT_BYTES), ..Self::default() }
    }

    pub fn clip(text: &str, max_bytes: usize) -> Text {
        text[..text.floor_char_boundary(max_bytes)].into()
    }

    /// The price and the description help to weigh a link, but a change in them is no reason to weigh it again.
    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        (&self.name, &self.brand, &self.mpn, self.gtin) == (&other.name, &other.brand, &other.mpn, other.gtin)
            && (&self.etim_class, self.pack_size, &self.traits) == (&other.etim_class, other.pack_size, &other.traits)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkStatus {
    /// The offer has a product of its own.
    #[default]
    New,
    Auto,
    /// It has its own for now, and a likely candidate.
    Review,
    Confirmed,
}

/// What speaks for a link, what kept it from being automatic, or who decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    SameGtin,
    SameBrandAndMpn,
    SameMpn,
    SameModelNumber,
    SameDesignation,
    SameBrand,
    SameRatings,
    SimilarName,
    SimilarPrice,
    DifferentGtin,
    DifferentBrand,
    DifferentModelNumber,
    DifferentPackSize,
    DifferentRating,
    DifferentPoles,
    DifferentColour,
    DifferentCapacity,
    DifferentSize,
    DifferentVariant,
    DifferentWords,
    SeveralProductsFit,
    WeakKey,
    RepeatedKey,
    ChangedSinceDecision,
    SupplierHasAnotherSku,
    Confirmed,
    Rejected,
    Merged,
    Split,
}

impl Reason {
    /// Whether it speaks against the link.
    pub fn is_an_objection(self) -> bool {
        (Self::DifferentGtin..=Self::SupplierHasAnotherSku).contains(&self)
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub product: ProductId,
    pub status: LinkStatus,
    pub candidate: Option<ProductId>,
    /// How likely the link or the candidate is to be right.
    pub score: f32,
    pub reasons: Vec<Reason>,
}

impl Link {
    pub(crate) fn certain(product: ProductId, status: LinkStatus, reason: Option<Reason>) -> Self {
        Self { product, status, candidate: None, score: 1.0, reasons: reason.into_iter().collect() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The supplier's place in the [`crate::Census`].
    pub supplier: u32,
    pub sku: Text,
    pub listing: Listing,
    pub link: Link,
    /// What the scorer saw, if the link or the candidate is by text.
    pub evidence: Vec<f32>,
    /// How many products the offer has founded.
    pub founded: u32,
    /// A person has placed it, or has placed another offer beside it. The matcher never moves it.
    pub pinned: bool,
    /// Offers that a person has said are for another product.
    pub apart: Vec<Serial>,
}

/// A person's verdict on what the scorer saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub evidence: Vec<f32>,
    pub is_same: bool,
}

/// The id of the product that an offer founds after `earlier` others.
pub fn founded_product(supplier: &SupplierId, sku: &str, earlier: u32) -> ProductId {
    let seed = xxh3_128_with_seed(supplier.as_str().as_bytes(), earlier.into()) as u64;
    ProductId(uuid::Builder::from_custom_bytes(xxh3_128_with_seed(sku.as_bytes(), seed).to_be_bytes()).into_uuid())
}
