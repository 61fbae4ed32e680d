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
    ($(#[$doc:meta])* $name:ident, $what:literal, $is_valid:expr) => {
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
                if $is_valid(&name) { Ok(Self(name)) } else { Err(InvalidName { what: $what, name: name.into() }) }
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
    TenantId, "tenant", is_valid_name
);
name_type!(
    /// A configured way in: one supplier's price file, or its stock file.
    ///
    /// What a source fetches through a credential is a stream of its own, named `source@credential`.
    SourceId, "source", |name: &str| name.splitn(2, '@').all(is_valid_name)
);
name_type!(SupplierId, "supplier", is_valid_name);
name_type!(
    /// An account at a supplier. Its secret is kept apart from all other data.
    CredentialId, "credential", is_valid_name
);
name_type!(
    /// A buyer who has supplier credentials of its own. Prices seen through them stay that customer's.
    CustomerId, "customer", is_valid_name
);

impl SourceId {
    /// The source that a stream belongs to.
    pub fn base(&self) -> Self {
        Self(self.0.split('@').next().unwrap_or_default().into())
    }

    pub fn credential(&self) -> Option<CredentialId> {
        self.0.split_once('@').map(|(_, credential)| CredentialId(credential.into()))
    }

    pub fn through(&self, credential: Option<&CredentialId>) -> Self {
        credential.map_or_else(|| self.base(), |credential| Self(format!("{}@{credential}", self.base()).into()))
    }

    /// Whether this stream is `wanted`, or one of that source's streams.
    pub fn is_part_of(&self, wanted: &Self) -> bool {
        self == wanted || self.0.strip_prefix(wanted.as_str()).is_some_and(|rest| rest.starts_with('@'))
    }
}

impl Default for TenantId {
    /// The tenant that exists without configuration.
    fn default() -> Self {
        Self(Text::const_new("default"))
    }
}

impl From<SourceId> for SupplierId {
    fn from(source: SourceId) -> Self {
        Self(source.base().0)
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
    /// One request to a supplier for its catalogue, its changes or some SKUs. It sorts by time.
    FetchId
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
