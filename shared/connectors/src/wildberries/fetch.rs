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
use super::position::{Position, Scan, Taken};
use crate::{Delivery, Fault, Host, Page, Request, Step, Then};

const FIRST_LOAD_DAYS: i32 = 90;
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

impl Ask {
    /// How long a poll waits for the budget. Meanwhile no later poll asks the other method.
    fn patience(self) -> SignedDuration {
        match self {
            // A minute's budget often opens just after the minute's poll has started.
            Self::First => SignedDuration::from_secs(15),
            Self::Confirm => SignedDuration::ZERO,
            Self::Rest => SignedDuration::from_mins(5),
        }
    }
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
                    let is_owed = request.kind == FetchKind::Lookback || until <= host.now() + ask.patience();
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
        let is_a_check = self.quiet_polls.get(&method) == Some(&(QUIET_POLLS - 1));
        let start = self.cursor.get(&method).and_then(|position| {
            if ask == Ask::Confirm || is_a_check {
                position.without_overlap().cloned()
            } else {
                position.with_overlap()
            }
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
        let taken = self.cursor.entry(method).or_default().take(scan);
        // Paging ends when the cursor stops. Under an inclusive bound the promised empty page never comes.
        let next = match taken {
            Taken::Nothing | Taken::Late => None,
            Taken::Newer => Some(Ask::Confirm),
            Taken::Full => Some(Ask::Rest),
        };
        self.to_ask.extend(next.map(|next| (method, next)));
        let quiet_polls = self.quiet_polls.entry(method).or_default();
        *quiet_polls = if next.is_some() { 0 } else { (*quiet_polls + u32::from(ask == Ask::First)) % QUIET_POLLS };
        taken != Taken::Nothing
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
            ..Step::default()
        }
    }
}
