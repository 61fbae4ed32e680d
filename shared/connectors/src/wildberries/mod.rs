//! Orders and sales from the Wildberries Statistics API.

mod call;
mod fetch;
mod page;
mod position;
mod row;
mod token;

use std::io::{self, Read};
use std::num::NonZeroU32;

use jiff::SignedDuration;
use offerline_domain::fetch::{Budget, FetchKind, PageNote, Yield};
use offerline_domain::sales::SalesRow;
use offerline_formats::ReadError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use self::fetch::Fetch;
use crate::{Built, Bundled, Connector, Fault, Host, Request, Settings, Spec, Step};

pub const BUNDLED: &[Bundled] =
    &[Bundled { name: "wildberries", about: "A Wildberries seller's orders and sales", secret: &["token"], build }];

/// The most rows that Wildberries promises in one answer.
pub const PAGE_ROWS: u64 = 80_000;

const BASE_URL: &str = "https://statistics-api.wildberries.ru";
const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const ORDERS_BURST: NonZeroU32 = NonZeroU32::new(10).expect("10 is not 0");

/// Each has a budget and a cursor of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    Orders,
    Sales,
}

impl Method {
    const ALL: [Self; 2] = [Self::Orders, Self::Sales];

    /// In its URL, and of its budget and its pages.
    fn name(self) -> &'static str {
        match self {
            Self::Orders => "orders",
            Self::Sales => "sales",
        }
    }

    fn budget(self, has_low_limits: bool) -> Budget {
        match (self, has_low_limits) {
            (Self::Orders, false) => Budget { burst: ORDERS_BURST, ..Budget::one_every(MINUTE) },
            (Self::Sales, false) => Budget::one_every(MINUTE),
            (Self::Orders, true) => Budget::one_every(SignedDuration::from_hours(3)),
            (Self::Sales, true) => Budget::one_every(SignedDuration::from_hours(2)),
        }
    }
}

struct Wildberries {
    spec: Spec,
    base_url: Url,
}

fn build(settings: &Settings) -> Built {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Known {
        base_url: Option<String>,
    }
    let Known { base_url } = Known::deserialize(settings).map_err(|error| error.to_string())?;
    let base_url = Url::parse(base_url.as_deref().unwrap_or(BASE_URL))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@'))
        .filter(|url| url.query().is_none())
        .ok_or("`base_url` must be an http or https URL with no user and no query")?;
    let spec = Spec {
        yields: Yield::Sales,
        kinds: vec![FetchKind::Incremental, FetchKind::Lookback],
        budgets: Method::ALL.map(|method| (method.name().into(), method.budget(false))).into(),
        needs_credential: true,
        per_account: true,
        schedule: vec![(FetchKind::Incremental, MINUTE), (FetchKind::Lookback, SignedDuration::from_hours(24))],
        ..Spec::default()
    };
    Ok(Box::new(Wildberries { spec, base_url }))
}

impl Connector for Wildberries {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
        Fetch::resume(request, place).step(&self.base_url, request, host)
    }
}

/// One row of a page.
pub struct Record<'a> {
    /// From 1.
    pub number: u32,
    pub json: &'a str,
    /// Or why it is unreadable.
    pub row: Result<SalesRow, String>,
}

/// Streams an archived page.
pub fn read(
    note: &PageNote,
    body: &mut dyn Read,
    each: &mut dyn FnMut(Record<'_>) -> io::Result<()>,
) -> Result<(), ReadError> {
    let method = Method::ALL.into_iter().find(|method| method.name() == note.name);
    let method = method.ok_or_else(|| ReadError::Refused(format!("{}: not a page of orders or sales", note.name)))?;
    page::each_row(body, &mut |number, json| each(Record { number, json, row: row::parse(method, json) }))
        .map_err(|error| error.in_page(&note.name))
}

/// A page's first rows as they would be stored. An unreadable one shows its number and the reason.
pub fn sample(note: &PageNote, body: &mut dyn Read, limit: usize) -> Result<Vec<Value>, ReadError> {
    let mut rows = Vec::new();
    read(note, body, &mut |Record { number, row, .. }| {
        if rows.len() < limit {
            rows.push(row.map_or_else(|reason| json!({"row": number, "rejected": reason}), |row| json!(row)));
        }
        Ok(())
    })?;
    Ok(rows)
}

#[cfg(test)]
mod tests;
