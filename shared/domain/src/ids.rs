use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Text;

const MAX_NAME_CHARS: usize = 80;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{name:?} is not a valid {what} name: use up to {MAX_NAME_CHARS} letters, digits, `-`, `_` and `.`, starting with a letter or digit"
)]
pub struct InvalidName {
    what: &'static str,
    name: String,
}

/// Names become parts of table keys and blob paths, so they hold no separator of either.
fn is_valid_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME_CHARS
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "Text")]
        pub struct $name(Text);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<Text> for $name {
            type Error = InvalidName;

            fn try_from(name: Text) -> Result<Self, InvalidName> {
                if is_valid_name(&name) { Ok(Self(name)) } else { Err(InvalidName { what: $what, name: name.into() }) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(name: &str) -> Result<Self, InvalidName> {
                Text::new(name).try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name_type!(
    /// A company that uses Offerline. Nothing stored is shared between tenants.
    TenantId, "tenant"
);
name_type!(
    /// A configured way in: one supplier's price file, or its stock file.
    SourceId, "source"
);
name_type!(SupplierId, "supplier");

impl Default for TenantId {
    /// The tenant that exists without configuration.
    fn default() -> Self {
        Self(Text::const_new("default"))
    }
}

impl From<SourceId> for SupplierId {
    fn from(source: SourceId) -> Self {
        Self(source.0)
    }
}

macro_rules! uuid_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub Uuid);

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

uuid_type!(
    /// One delivery to a stream. A UUIDv7, so ids sort by time.
    RunId
);
uuid_type!(
    /// One archived file.
    PayloadId
);
uuid_type!(
    /// Derived from the offer that founded the product.
    ProductId
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_key_or_folder() {
        for name in ["", "..", ".hidden", "a/b", "a\\b", "a#b", "a b", "a\0", &"x".repeat(81)] {
            assert!(name.parse::<TenantId>().is_err(), "{name:?}");
        }
        assert_eq!("прайс-ЭТМ_2.0".parse::<SourceId>().unwrap().as_str(), "прайс-ЭТМ_2.0");
    }
}
