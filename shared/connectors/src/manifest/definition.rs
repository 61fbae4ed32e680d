//! A manifest as it is written. `docs/manifests.md` explains each key.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use jiff::SignedDuration;
use offerline_domain::fetch::{Budget, FetchKind};
use offerline_formats::value::DecimalMark;
use serde::Deserialize;

use super::auth::Auth;
use super::errors::Rule;
use super::expression::{Condition, Expression, Path, Several};
use super::html::Html;
use super::mapping::OfferMap;
use super::paging::Paging;
use super::request::{Headers, HttpRequest, Pairs};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub settings: toml::Table,
    pub auth: Option<Auth>,
    /// For every call but the login.
    #[serde(default)]
    pub headers: Headers,
    #[serde(default)]
    pub query: Pairs,
    #[serde(default)]
    pub budgets: BTreeMap<String, Budget>,
    /// By the name of the budget that they correct.
    #[serde(default)]
    pub rate_headers: BTreeMap<String, RateHeaders>,
    #[serde(default)]
    pub errors: Vec<Rule>,
    pub calls: BTreeMap<String, Call>,
    #[serde(default)]
    pub maps: BTreeMap<String, OfferMap>,
    pub fetch: BTreeMap<FetchKind, Vec<Stage>>,
    pub cursor: Option<Cursor>,
    #[serde(default)]
    pub schedule: BTreeMap<FetchKind, SignedDuration>,
    #[serde(default)]
    pub per_account: bool,
    pub decimal_mark: Option<DecimalMark>,
    /// Follows the GraphQL of every call.
    pub fragments: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateHeaders {
    pub remaining: String,
    pub reset: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub request: HttpRequest,
    pub budgets: Option<Vec<String>>,
    /// In a listing, the call is made for each of these ids, such as categories or warehouses.
    pub for_each: Option<IdSource>,
    pub batch: Option<NonZeroUsize>,
    /// Joins `ids` into one text.
    pub separator: Option<String>,
    /// Whether a SKU that was asked for and is not in the answer is not found.
    pub covers: Option<bool>,
    #[serde(default)]
    pub records: Several<Path>,
    pub html: Option<Html>,
    /// The answer is a price file of this name, which is read like any other and needs no map.
    pub file: Option<String>,
    /// The SKUs that the supplier withdraws.
    pub deleted: Option<Path>,
    /// Whether the answer is the whole catalogue, where the supplier says so.
    pub is_full: Option<Condition>,
    pub map: Option<String>,
    pub paging: Option<Paging>,
    pub report: Option<Report>,
    #[serde(default)]
    pub errors: Vec<Rule>,
    /// Not if the mapping needs the rest of the answer, which may come after the records.
    #[serde(skip)]
    pub may_stream: bool,
    #[serde(skip)]
    pub has_ids_in_path: bool,
}

impl Call {
    pub fn batch(&self) -> usize {
        self.batch.map_or(1, NonZeroUsize::get)
    }

    /// Why no request can name this id, however it is encoded.
    pub fn obstacle(&self, id: &str) -> Option<String> {
        if self.has_ids_in_path && matches!(id, "." | "..") {
            return Some(format!("`{id}` cannot be asked for in a URL's path"));
        }
        let separator = self.separator.as_deref().filter(|separator| id.contains(separator))?;
        Some(format!("an id that holds `{separator}` cannot be asked for, since that separates ids"))
    }
}

/// The call's own request only orders the records, which are downloaded when they are ready.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub id: Expression,
    pub poll: HttpRequest,
    pub done: Condition,
    pub failed: Option<Condition>,
    pub message: Option<Expression>,
    pub link: Option<Expression>,
    pub download: Option<HttpRequest>,
    pub every: SignedDuration,
    pub max_wait: SignedDuration,
}

/// Calls that together fill a set of offers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub calls: Vec<String>,
    #[serde(default)]
    pub skus: Several<IdSource>,
    /// Words or part numbers.
    #[serde(default)]
    pub search: Several<IdSource>,
    pub when: Option<Condition>,
}

impl Stage {
    pub fn sources(&self) -> impl Iterator<Item = &IdSource> {
        self.skus.0.iter().chain(&self.search.0)
    }

    pub fn is_listing(&self) -> bool {
        self.sources().next().is_none()
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub enum IdSource {
    /// What the fetch was asked to get.
    Target,
    Known,
    Setting(String),
}

impl TryFrom<String> for IdSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix("$settings.") {
            Some(name) => Ok(Self::Setting(name.into())),
            None if text == "known" => Ok(Self::Known),
            None => Err(format!("expected \"known\" or a list such as \"$settings.skus\", found {text:?}")),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cursor {
    /// The supplier's own. Without it the cursor is the time at which the fetch started.
    pub value: Option<Expression>,
    pub overlap: Option<SignedDuration>,
}
