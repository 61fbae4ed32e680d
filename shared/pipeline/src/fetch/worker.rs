//! One invocation's share of a fetch: step after step, and what each fault leads to.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use offerline_connectors::{Connector, Fault, Request, Step, Then};
use offerline_domain::fetch::FetchKind;
use offerline_jobs::{Jobs, Next};
use offerline_ports::{Error, Result};
use offerline_records::{Actor, Batch, Bookmark, Ending, Fetch, FetchProgress, Stored, Trigger};

use super::host::FetchHost;
use super::steps::AGE_DUE;
use crate::Pipeline;

/// No step starts later than this, which leaves the last one most of Lambda's 15 minutes.
const SLICE: Duration = Duration::from_secs(3 * 60);
/// The queue cannot time a shorter wait.
const SHORTEST_QUEUED_WAIT: Duration = Duration::from_secs(1);
const PAUSE_AFTER_A_SLIP: Duration = Duration::from_secs(5);
/// A supplier that keeps asking for pauses up to the first of these gets longer ones, up to the second.
const SHORT_PAUSES: (SignedDuration, SignedDuration) = (SignedDuration::from_secs(10), SignedDuration::from_mins(6));
/// Longer than a daily quota can hold a fetch up.
const MAX_STALL: SignedDuration = SignedDuration::from_hours(72);
const MAX_TRIAL_STEPS: u64 = 20;
const MAX_REASON_BYTES: usize = 2_000;
pub const CREDENTIAL_FAILING: &str = "credential_failing";

pub struct Worker<'a> {
    pub pipeline: &'a Pipeline,
    pub fetch: Fetch,
    pub connector: &'a dyn Connector,
    pub host: FetchHost<'a>,
    pub bookmark: Stored<Bookmark>,
    pub progress: FetchProgress,
    pub steps_done: u64,
}

pub fn go_without_cursor(progress: &mut FetchProgress, connector: &dyn Connector) {
    progress.from_cursor = None;
    if progress.kind == FetchKind::Incremental && connector.spec().kinds.contains(&FetchKind::Full) {
        progress.kind = FetchKind::Full;
    }
}

impl Worker<'_> {
    pub fn now(&self) -> Timestamp {
        self.pipeline.backend.clock.now()
    }

    pub fn wait_left(&self) -> Duration {
        self.progress.not_before.and_then(|at| at.duration_since(self.now()).try_into().ok()).unwrap_or_default()
    }

    pub fn work(&mut self, jobs: Jobs<'_>) -> Result<Next> {
        let (stop_at, steps_before) = (self.now() + SLICE, self.steps_done);
        loop {
            let has_got_on = self.steps_done > steps_before;
            let wait = self.wait_left();
            if wait > SHORTEST_QUEUED_WAIT || self.now() >= stop_at {
                // What it has would be old by the time it goes on.
                if let part @ Some(_) =
                    self.progress.batch.usable.filter(|it| it.is_separable && wait > AGE_DUE.unsigned_abs())
                {
                    self.deliver_part(part, None, jobs)?;
                }
                return Ok(if has_got_on { Next::Resume(wait) } else { Next::Wait(wait) });
            }
            self.host.account.sleep_until(self.now() + wait);
            match self.step() {
                Ok(step) => {
                    let ending =
                        if self.fetch.trigger.is_trial() { self.end_of_trial(&step)? } else { self.ending_of(&step) };
                    let has_ended = ending.is_some();
                    self.save(step, ending, jobs)?;
                    if has_ended {
                        return Ok(Next::Done);
                    }
                }
                Err(Fault::RateLimited(until)) if self.host.has_made_wait => self.progress.not_before = Some(until),
                Err(Fault::RateLimited(until)) => self.progress.not_before = Some(self.after_refusal(until)?),
                Err(Fault::UnknownCursor) if self.progress.from_cursor.is_some() => {
                    go_without_cursor(&mut self.progress, self.connector);
                    (self.progress.started_at, self.progress.batch) =
                        (self.now(), Batch::after(self.steps_done, self.now()));
                    self.host.pages.clear();
                    self.save(Step { then: Then::Continue, ..Step::default() }, None, jobs)?;
                }
                Err(Fault::Storage(error)) => return Err(error),
                Err(fault) => return self.fail(&fault, has_got_on, jobs),
            }
        }
    }

    /// When to call again, after the supplier has said that there were too many calls.
    fn after_refusal(&self, until: Timestamp) -> Result<Timestamp> {
        let now = self.now();
        let stalled = now.duration_since(self.progress.saved_at.unwrap_or(self.fetch.requested_at));
        if self.fetch.trigger.is_trial() {
            return Err(Error::Invalid(format!("the supplier allows no more calls until {until:.0}")));
        }
        if stalled > MAX_STALL {
            return Err(Error::Invalid(format!("the supplier has allowed no call for {} hours", stalled.as_hours())));
        }
        tracing::warn!(source = %self.fetch.source, %until, "the supplier allows no more calls for now");
        let least =
            if until <= now + SHORT_PAUSES.0 { (stalled / 4).min(SHORT_PAUSES.1) } else { SignedDuration::ZERO };
        Ok(until.max(now + least).max(now + SHORTEST_QUEUED_WAIT))
    }

    /// A refusal of a session from before is its expiry: the step is tried once more, with a new one.
    fn step(&mut self) -> Result<Step, Fault> {
        // A file is as new as the moment of its download, however long ago the fetch began.
        if self.host.has_files && self.progress.batch.pages == 0 {
            self.progress.batch.since = self.now();
        }
        let mut is_a_retry = false;
        loop {
            self.host.has_made_wait = false;
            self.host.pages.clear();
            self.host.session.iter_mut().for_each(|session| session.is_fresh = false);
            let request = Request {
                kind: self.progress.kind,
                target: &self.fetch.target,
                cursor: self.progress.from_cursor.as_ref(),
                started_at: self.progress.started_at,
                bookmark: if self.fetch.trigger.is_trial() {
                    &self.progress.trial_bookmark
                } else {
                    &self.bookmark.value
                }
                .as_ref(),
                is_delivery_due: self.is_delivery_due(),
            };
            let why = match self.connector.step(&request, &self.progress.place, &mut self.host) {
                Err(Fault::Unauthorised(why)) => self.host.redact(&why),
                other => return other,
            };
            let refused = self.host.session.take();
            refused.as_ref().map(|session| self.host.account.end_session(session)).transpose()?;
            match refused {
                Some(session) if !session.is_fresh && !is_a_retry => is_a_retry = true,
                // Another worker opened this one, and it is that worker's to count.
                Some(session) if !session.is_fresh => return Err(Fault::Transient(why)),
                _ => return Err(Fault::Unauthorised(why)),
            }
        }
    }

    /// A trial ends with its first page. It waits for a file to settle, but not for a report.
    fn end_of_trial(&self, step: &Step) -> Result<Option<Ending>> {
        let goes_on = match step.then {
            Then::Wait(_) => self.host.has_files,
            _ if step.then == Then::NOTHING_TO_ASK => {
                return Err(Error::Invalid("there is nothing to ask for: name a SKU".into()));
            }
            _ => step.then == Then::Continue,
        };
        if goes_on && self.host.pages.is_empty() && self.steps_done < MAX_TRIAL_STEPS {
            return Ok(None);
        }
        if let Some(credential) = self.fetch.credential.as_ref().filter(|_| self.fetch.trigger == Trigger::Validation) {
            self.pipeline.put_back_in_use(
                &self.fetch.tenant,
                credential,
                Actor::Operator,
                "the supplier accepted it",
            )?;
        }
        Ok(Some(Ending::Completed))
    }

    fn ending_of(&self, step: &Step) -> Option<Ending> {
        let has_delivered = step.delivery.is_some() || !self.progress.runs.is_empty();
        match &step.then {
            Then::Continue | Then::Wait(_) => None,
            Then::Partial(reason) => Some(Ending::Partial(self.host.redact(reason))),
            Then::NotModified if !has_delivered => Some(Ending::Skipped("not_modified".into())),
            Then::Skipped(reason) if !has_delivered => Some(Ending::Skipped(reason.to_string())),
            _ => Some(Ending::Completed),
        }
    }

    fn fail(&mut self, fault: &Fault, has_got_on: bool, jobs: Jobs<'_>) -> Result<Next> {
        let mut why = self.host.redact(&fault.to_string());
        why.truncate(why.floor_char_boundary(MAX_REASON_BYTES));
        let credential = self.fetch.credential.as_ref().filter(|_| !self.fetch.trigger.is_trial());
        match (fault, credential) {
            (Fault::Unauthorised(_), Some(credential))
                if self.pipeline.note_rejection(&self.fetch.tenant, credential, &why)? =>
            {
                self.keep_what_it_got(jobs)
            }
            // Only failures in a row count towards parking, or a long sync could never end.
            (Fault::Transient(_), _) | (Fault::Unauthorised(_), Some(_)) if has_got_on => {
                tracing::warn!(failure = why, "the fetch will go on after a pause");
                Ok(Next::Resume(PAUSE_AFTER_A_SLIP))
            }
            (Fault::Transient(_), _) | (Fault::Unauthorised(_), Some(_)) => {
                Err(Error::unavailable("the call failed", why))
            }
            _ => Err(Error::Invalid(match self.host.pages.last() {
                Some((page, _)) => format!("{why} (the answer is the payload {})", page.payload.id),
                None => why,
            })),
        }
    }

    pub fn keep_what_it_got(&mut self, jobs: Jobs<'_>) -> Result<Next> {
        let part = self.progress.batch.usable;
        let ending = if part.is_some() || !self.progress.runs.is_empty() { Ending::Partial } else { Ending::Skipped };
        self.deliver_part(part, Some(ending(CREDENTIAL_FAILING.into())), jobs).map(|()| Next::Done)
    }
}
