//! Kinds of settings that several of these connectors have.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use unicode_normalization::UnicodeNormalization;

use crate::Settings;

/// Goes by way of TOML, whose errors name the key.
pub fn parse<T: DeserializeOwned>(settings: &Settings) -> Result<T, String> {
    let table = toml::Table::try_from(settings).map_err(|error| error.to_string())?;
    table.try_into().map_err(|error| error.to_string().trim().replace('\n', " "))
}

/// A server's name or address, with no brackets.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct HostName(pub String);

impl TryFrom<String> for HostName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The text is not quoted, since it may be a URL with a password.
        let fault = "`host` must be a name or an address alone, with no scheme, user, port or path";
        match text.parse().map(url::Host::Ipv6).or_else(|_| url::Host::parse(&text)).map_err(|_| fault)? {
            url::Host::Ipv6(address) => Ok(Self(address.to_string())),
            host => Ok(Self(host.to_string())),
        }
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A glob that ignores case in any alphabet, and the way in which macOS splits a letter from its accent.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(GlobBuilder::new(&folded(&text)).backslash_escape(true).build()?.compile_matcher()))
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(folded(text))
    }
}

fn folded(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}
