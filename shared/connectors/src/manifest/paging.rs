//! Decides after each page whether there is another, and whether the listing was complete.

use http::{HeaderMap, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::answer::Summary;
use super::expression::{Condition, Expression, Scope};

const DEFAULT_MAX_PAGES: u64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    Page,
    Offset,
    Cursor,
    Link,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    pub by: By,
    pub size: Option<Expression>,
    /// The first page's number or offset.
    pub first: Option<u64>,
    /// The next cursor or link. A link is otherwise in the `Link` header.
    pub next: Option<Expression>,
    pub total: Option<Expression>,
    pub more: Option<Condition>,
    /// Stops on purpose after so many records.
    pub at_most: Option<Expression>,
    pub max_pages: Option<u64>,
}

/// How far a listing has come.
#[derive(Default, Serialize, Deserialize)]
pub struct Position {
    pub pages: u64,
    records: u64,
    /// Sealed.
    pub next: Option<Value>,
    /// The highest that was stated. If records vanish during the listing, others slip between its pages.
    total: Option<u64>,
    last: u64,
    /// An earlier page or cursor, renewed at each power of two, by which a loop of any length shows.
    milestone: u64,
}

pub enum Turn {
    Next,
    Complete,
    /// The page is the last one again, as some servers answer past the end.
    Repeated,
    /// `at_most` is reached.
    Cut,
}

impl Paging {
    /// Such a listing may find its end by asking for a page that is not there.
    pub fn is_counted(&self) -> bool {
        matches!(self.by, By::Page | By::Offset)
    }

    /// `page`, `offset` and `limit`.
    pub fn variables(&self, at: &Position, settings: &Scope<'_>) -> Result<[(&'static str, Value); 3], String> {
        let left = count(&self.at_most, "at_most", settings)?.map(|most| most.saturating_sub(at.records));
        // A smaller page would shift the pages' numbering.
        let limit = count(&self.size, "size", settings)?
            .map(|size| left.filter(|_| self.by != By::Page).map_or(size, |left| left.min(size)));
        let (page, offset) = match self.by {
            By::Offset => (at.pages + 1, self.first.unwrap_or(0) + at.records),
            _ => (self.first.unwrap_or(1) + at.pages, at.records),
        };
        Ok([("page", page.into()), ("offset", offset.into()), ("limit", limit.into())])
    }

    /// The next cursor or link, as the supplier wrote it.
    pub fn next(&self, answer: &Scope<'_>, headers: &HeaderMap) -> Result<Option<Value>, String> {
        match &self.next {
            Some(next) => Ok(next.filled(answer).map_err(located("next"))?.filter(|next| *next != false)),
            None => Ok(next_link(headers).filter(|_| self.by == By::Link).map(Value::from)),
        }
    }

    pub fn turn(
        &self,
        at: &mut Position,
        page: Summary,
        next: Option<Value>,
        answer: &Scope<'_>,
    ) -> Result<Turn, String> {
        if self.is_counted() && at.pages > 0 && page.count > 0 && page.fingerprint == at.last {
            return match at.pages {
                1 => {
                    Err("the second page repeats the first: check the paging parameters, or state `total` or `more`"
                        .into())
                }
                _ if self.more.is_some() => Err(format!("page {} repeats the one before", at.pages + 1)),
                _ => Ok(Turn::Repeated),
            };
        }
        let total = count(&self.total, "total", answer)?;
        if self.total.is_some() && total.or(at.total).is_none() && page.count > 0 {
            return Err("`paging.total`: the answer does not have it".into());
        }
        (at.pages, at.records, at.total) = (at.pages + 1, at.records + page.count, at.total.max(total));
        let more = self.more.as_ref().map(|more| more.holds(answer)).transpose().map_err(located("more"))?;
        let goes_on = match self.by {
            By::Page | By::Offset => page.count > 0 && (more.is_some() || total.is_none_or(|total| at.records < total)),
            // A feed at its end may answer with the cursor that it was given.
            By::Cursor | By::Link => next.is_some() && (page.count > 0 || next != at.next),
        };
        match (goes_on, more) {
            (false, Some(true)) => return Err("the answer says that there is more, but not how to get it".into()),
            (false, _) | (_, Some(false)) => return Ok(Turn::Complete),
            _ => {}
        }
        if count(&self.at_most, "at_most", answer)?.is_some_and(|most| at.records >= most) {
            return Ok(Turn::Cut);
        }
        // A scroll keeps one cursor for all its pages, so only the same records after the same cursor are a loop.
        let step = xxh3_64(format!("{} {next:?}", page.fingerprint).as_bytes());
        if step == at.milestone {
            return Err(format!("the pages go round in a loop, as of page {}", at.pages));
        }
        if at.pages >= self.max_pages.unwrap_or(DEFAULT_MAX_PAGES) {
            return Err(format!("the listing has not ended after {} pages, which is `max_pages`", at.pages));
        }
        if at.pages.is_power_of_two() {
            at.milestone = step;
        }
        (at.last, at.next) = (page.fingerprint, next);
        Ok(Turn::Next)
    }
}

impl Position {
    /// Of a listing that has ended.
    pub fn shortfall(&self) -> Option<String> {
        let total = self.total.filter(|total| self.records < *total)?;
        Some(format!("the listing ended after {} of {total} records", self.records))
    }
}

fn count(expression: &Option<Expression>, key: &'static str, scope: &Scope<'_>) -> Result<Option<u64>, String> {
    expression.as_ref().map_or(Ok(None), |expression| expression.count(scope).map_err(located(key)))
}

fn located(key: &'static str) -> impl Fn(String) -> String {
    move |cause| format!("`paging.{key}`: {cause}")
}

/// From `Link: <…>; rel="prev", <…>; rel="next"`. A link may hold commas and semicolons, but no angle brackets.
pub fn next_link(headers: &HeaderMap) -> Option<&str> {
    let values = headers.get_all(header::LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            let mut relations = relations.split([' ', '"', ',']);
            name.trim().eq_ignore_ascii_case("rel") && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
        })
    };
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(link, _)| link.trim())
}
