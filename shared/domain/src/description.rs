use serde::{Deserialize, Serialize};

use crate::Text;

/// What the product is, in the supplier's words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub name: Option<Text>,
    pub brand: Option<Text>,
    pub mpn: Option<Text>,
    /// As written, even if its check digit is wrong. See [`crate::Gtin`].
    pub gtin: Option<Text>,
    pub etim_class: Option<Text>,
    pub category: Option<Text>,
    pub text: Option<Text>,
    pub url: Option<Text>,
    pub characteristics: Vec<Characteristic>,
    pub media: Vec<Media>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Characteristic {
    pub name: Text,
    /// The supplier's or the classification's code, such as ETIM's `EF000008`.
    pub code: Option<Text>,
    pub value: Text,
    pub unit: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MediaKind {
    #[default]
    Image,
    Video,
    Document,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    pub kind: MediaKind,
    pub url: Text,
    pub watermarked: bool,
}
