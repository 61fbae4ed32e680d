use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::Field;
use crate::value::{DateOrder, DecimalMark};

/// A source's own instructions for reading its files: `mapping` under the source in `offerline.toml`.
///
/// Whatever it leaves out is recognised as usual. Store it in a self-describing format such as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    /// The row or line of the header, from 1. With 0 the file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_row: Option<u32>,
    /// The only sheets to read, by name or number.
    #[serde(skip_serializing_if = "Selection::is_empty")]
    pub sheet: Selection,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separator: Option<Separator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<EncodingName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal_mark: Option<DecimalMark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// In JSON and XML, the path of the elements that are offers, such as `catalog/items/item`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<String>,
    #[serde(skip_serializing_if = "Selection::is_empty")]
    pub ignore: Selection,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<Field, Selection>,
    /// It lists articles, and needs no column of prices or stock.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub articles_only: bool,
}

impl Mapping {
    pub(crate) fn needs_values(&self) -> bool {
        self.columns.is_empty() && !self.articles_only
    }

    /// Each column that is given a field, in the order written.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = (Field, &Selector)> {
        self.columns.iter().flat_map(|(field, selection)| selection.iter().map(|selector| (*field, selector)))
    }
}

/// A column or sheet, by its name or by its number from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Selector {
    Number(NonZeroU16),
    Name(String),
}

impl Selector {
    /// Its index among `names`. Case and punctuation count only where they tell two names apart.
    pub(crate) fn find<'a>(&self, mut names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
        match self {
            Self::Number(number) => Some(usize::from(number.get()) - 1).filter(|index| *index < names.count()),
            Self::Name(wanted) => names.clone().position(|name| name == wanted).or_else(|| {
                let wanted = Some(crate::value::folded(wanted)).filter(|wanted| !wanted.is_empty())?;
                names.position(|name| crate::value::folded(name) == wanted)
            }),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a name, a number from 1, or a list of them")]
pub enum Selection {
    One(Selector),
    Many(Vec<Selector>),
}

impl Default for Selection {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Selection {
    pub fn iter(&self) -> impl Iterator<Item = &Selector> {
        match self {
            Self::One(selector) => std::slice::from_ref(selector).iter(),
            Self::Many(selectors) => selectors.iter(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

/// The character between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Separator(pub(crate) u8);

impl TryFrom<String> for Separator {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte) => Ok(Self(*byte)),
            _ => Err(format!(r#"expected one separating character, such as ";" or "\t", found {text:?}"#)),
        }
    }
}

impl From<Separator> for String {
    fn from(separator: Separator) -> Self {
        char::from(separator.0).into()
    }
}

/// An encoding, by any of its names in the WHATWG Encoding Standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct EncodingName(pub(crate) &'static Encoding);

impl TryFrom<String> for EncodingName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let encoding = Encoding::for_label_no_replacement(name.as_bytes());
        encoding.map(Self).ok_or_else(|| format!("expected an encoding such as windows-1251, found {name:?}"))
    }
}

impl From<EncodingName> for String {
    fn from(encoding: EncodingName) -> Self {
        encoding.0.name().to_owned()
    }
}
