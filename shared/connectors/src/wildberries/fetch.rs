//! Which call a fetch makes next. Each page with news is a run of its own, so neither method waits for the other.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp, ToSpan};
use offerline_domain::Coverage;
use offerline_domain::fetch::FetchKind;
use offerline_domain::sales::moscow_time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::Method;
use super::call::{Selection, call};
use super::page::PageError;
use super::position::{Position, Scan};
use crate::{Delivery, Fault, Host, Page, Request, Step, Then};

const FIRST_LOAD_DAYS: i32 = 90;
/// A poll waits this long for the page after a full one. Any longer, and it would hold up the other method.
const MAX_PAGE_WAIT: SignedDuration = SignedDuration::from_mins(5);
/// One in so many quiet polls has no overlap. If pages were ever cut far below their cap, an overlap that fills one
/// would hide all newer rows.
const QUIET_POLLS: u32 = 10;

type Cursor = BTreeMap<Method, Position>;
/// Each method's polls in a row that did not move its cursor.
type Bookmark = BTreeMap<Method, u32>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ask {
    First,
    /// The last page was short, and this only makes sure.
    Confirm,
    /// The last page was full.
    Rest,
}

#[derive(Serialize, Deserialize)]
pub struct Fetch {
    to_ask: Vec<(Method, Ask)>,
    cursor: Cursor,
    quiet_polls: Bookmark,
    has_asked: bool,
    has_delivered: bool,
}

/// Null and what another connector left both read as nothing.
fn restore<T: DeserializeOwned>(value: Option<&Value>) -> Option<T> {
    T::deserialize(value?).ok()
}

impl Fetch {
    pub fn resume(request: &Request<'_>, place: &Value) -> Self {
        restore(Some(place)).unwrap_or_else(|| Self {
            to_ask: Method::ALL.map(|method| (method, Ask::First)).into(),
            cursor: restore(request.cursor).unwrap_or_default(),
            quiet_polls: restore(request.bookmark).unwrap_or_default(),
            has_asked: false,
            has_delivered: false,
        })
    }

    /// Takes a page of the first method whose budget allows it.
    pub fn step(mut self, base_url: &Url, request: &Request<'_>, host: &mut dyn Host) -> Result<Step, Fault> {
        let mut waits: Vec<Timestamp> = Vec::new();
        for (number, (method, ask)) in self.to_ask.clone().into_iter().enumerate() {
            match call(base_url, method, &self.selection(request, method, ask), host) {
                Ok(page) => {
                    self.to_ask.remove(number);
                    return self.take(request, (method, ask), &page, host);
                }
                Err(Fault::RateLimited(until)) => {
                    let is_soon = until <= host.now() + MAX_PAGE_WAIT;
                    let is_owed = request.kind == FetchKind::Lookback || (ask == Ask::Rest && is_soon);
                    waits.extend((is_owed || !self.has_asked).then_some(until));
                }
                Err(fault) => return Err(fault),
            }
        }
        // What is left goes to the next poll.
        self.to_ask.clear();
        waits.into_iter().min().map_or_else(|| Ok(self.into_step(request, false)), |at| Err(Fault::RateLimited(at)))
    }

    fn selection(&self, request: &Request<'_>, method: Method, ask: Ask) -> Selection {
        let today = moscow_time(request.started_at).date();
        if request.kind == FetchKind::Lookback {
            return Selection::OfDay(today.saturating_sub(1.days()));
        }
        let is_a_check = self.quiet_polls.get(&method).is_some_and(|polls| (polls + 1).is_multiple_of(QUIET_POLLS));
        let start = self.cursor.get(&method).and_then(|position| {
            if ask == Ask::First && !is_a_check { position.with_overlap() } else { position.next_page().cloned() }
        });
        let first_day = today.saturating_sub(FIRST_LOAD_DAYS.days());
        Selection::ChangedSince(start.map_or_else(|| first_day.to_string(), String::from))
    }

    fn take(
        mut self,
        request: &Request<'_>,
        (method, ask): (Method, Ask),
        page: &Page,
        host: &mut dyn Host,
    ) -> Result<Step, Fault> {
        let scan = Scan::of(&mut host.open(page)?, moscow_time(host.now())).map_err(|error| match error {
            PageError::Io(error) => error.into(),
            PageError::Cut => Fault::Transient(format!("{}: {error}", method.name())),
            _ => Fault::Permanent(format!("{}: {error}", method.name())),
        })?;
        let has_news =
            if request.kind == FetchKind::Lookback { !scan.is_empty() } else { self.advance(method, ask, &scan) };
        if !has_news {
            host.leave_out(page);
        }
        self.has_asked = true;
        self.has_delivered |= has_news;
        Ok(self.into_step(request, has_news))
    }

    /// Moves the cursor over a page, and returns whether that holds anything new.
    fn advance(&mut self, method: Method, ask: Ask, scan: &Scan) -> bool {
        let position = self.cursor.entry(method).or_default();
        let has_news = !position.has_all_of(scan);
        let has_advanced = has_news && position.take(scan);
        let quiet_polls = self.quiet_polls.entry(method).or_default();
        *quiet_polls = if has_advanced { 0 } else { (*quiet_polls + u32::from(ask == Ask::First)) % QUIET_POLLS };
        // The bound is inclusive, so the empty page that the contract promises may never come.
        if has_advanced || (has_news && scan.is_full() && ask == Ask::First) {
            self.to_ask.push((method, if scan.is_full() { Ask::Rest } else { Ask::Confirm }));
        }
        has_news
    }

    fn into_step(self, request: &Request<'_>, delivers: bool) -> Step {
        let is_a_poll = request.kind != FetchKind::Lookback;
        let cursor = is_a_poll.then(|| json!(self.cursor));
        Step {
            then: match (self.to_ask.is_empty(), self.has_delivered) {
                (false, _) => Then::Continue,
                (true, true) => Then::Done,
                (true, false) => Then::NotModified,
            },
            delivery: delivers.then(|| Delivery { coverage: Coverage::Delta, cursor, ..Delivery::default() }),
            bookmark: is_a_poll.then(|| json!(self.quiet_polls)),
            place: json!(self),
        }
    }
}
