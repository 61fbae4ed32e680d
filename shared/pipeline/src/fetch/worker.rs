//! One invocation's share of a fetch: step after step, and what each fault leads to.

use std::cell::OnceCell;
use std::time::Duration;

use jiff::Timestamp;
use offerline_connectors::{Connector, Delivery, Fault, Request, Secret, Step, Then};
use offerline_domain::fetch::{FetchKind, Yield};
use offerline_domain::{Coverage, CustomerId, FetchId, TenantId};
use offerline_jobs::{Jobs, Next};
use offerline_ports::{Error, Result};
use offerline_records::{
    Actor, Batch, Bookmark, Credential, CredentialHealth, Ending, Fetch, FetchProgress, FetchStep, Head, Source,
    Stored, Tenant, Trigger, require,
};
use serde_json::Value;

use super::host::{Account, FetchHost};
use super::known::KnownSkus;
use super::{connector_of, digest, has_connector};
use crate::{Pipeline, runs};

/// No step starts later than this, which leaves the last one most of Lambda's 15 minutes.
const SLICE: Duration = Duration::from_secs(4 * 60);
/// The queue cannot time a shorter wait.
const SHORTEST_QUEUED_WAIT: Duration = Duration::from_secs(1);
const PAUSE_AFTER_A_SLIP: Duration = Duration::from_secs(5);
const MAX_REASON_BYTES: usize = 2_000;
const CREDENTIAL_FAILING: &str = "credential_failing";

pub struct Worker<'a> {
    pub pipeline: &'a Pipeline,
    pub fetch: Fetch,
    pub connector: &'a dyn Connector,
    pub customer: Option<CustomerId>,
    pub host: FetchHost<'a>,
    pub bookmark: Stored<Bookmark>,
    pub progress: FetchProgress,
    pub steps_done: u64,
}

impl Pipeline {
    pub(crate) fn fetch(&self, tenant: &TenantId, id: FetchId, jobs: Jobs<'_>) -> Result<Next> {
        let fetch = require::<Fetch>(&self.backend, &Fetch::key_of(tenant, id))?.record;
        let ending = match self.go_on_with(&fetch, jobs) {
            Ok(Ok(next)) => return Ok(next),
            Ok(Err(skipped_for)) => Ending::Skipped(skipped_for.into()),
            // Someone is waiting to hear why.
            Err(error @ (Error::Invalid(_) | Error::Unavailable { .. })) if fetch.trigger.is_trial() => {
                Ending::Failed(error.to_string())
            }
            Err(error) => return Err(error),
        };
        jobs.transact(|outbox| self.end_fetch(&fetch, &ending, outbox))?;
        Ok(Next::Done)
    }

    /// The inner error is a reason to skip the fetch.
    fn go_on_with(&self, fetch: &Fetch, jobs: Jobs<'_>) -> Result<Result<Next, &'static str>> {
        let (backend, tenant) = (&self.backend, &fetch.tenant);
        if fetch.ended.is_some() {
            return Ok(Ok(Next::Done));
        }
        let source = Source::load(backend, tenant, &fetch.source)?;
        let Some(owner) = Tenant::find(backend, tenant)?.filter(|it| it.settings.active) else {
            return Ok(Err("tenant_inactive"));
        };
        let credential = fetch.credential.as_ref().filter(|id| source.settings.credentials.contains(id));
        let credential = credential.map(|id| Credential::find(backend, tenant, id)).transpose()?.flatten();
        if !has_connector(&source) || credential.is_some() != fetch.credential.is_some() {
            return Ok(Err("no_longer_configured"));
        }
        let head = Head::load(backend, &source)?.record;
        let last = FetchStep::last(backend, tenant, fetch.id)?;
        let is_failing = match &credential {
            Some(it) if !fetch.trigger.is_trial() => {
                CredentialHealth::load(backend, tenant, &it.id)?.failing_since.is_some()
            }
            _ => false,
        };
        if last.is_none() && is_failing {
            return Ok(Err(CREDENTIAL_FAILING));
        }
        if last.is_none() && self.is_paused_by_a_hold(fetch, &head)? {
            return Ok(Err("run_held"));
        }

        let connector = connector_of(&source).map_err(Error::Invalid)?;
        let settings = &source.settings;
        let setup = digest(&(&settings.connector, &source.manifest_text, &settings.settings, &fetch.credential));
        let steps_done = last.as_ref().map_or(0, |step| step.number);
        let fresh = starting(fetch, &*connector, &head, format!("{setup:032x}"), steps_done, backend.clock.now());
        // A place means nothing under other settings, so a fetch that was parked and then mended starts again.
        let progress = last.map(|step| step.progress).filter(|it| it.setup == fresh.setup).unwrap_or(fresh);
        let account = Account {
            pipeline: self,
            source: &source,
            name: fetch.credential.as_ref().map_or_else(|| format!("@{}", source.id), ToString::to_string),
            secret: credential.as_ref().map(|it| self.secret_of(it)).transpose()?.unwrap_or_default(),
            seal: OnceCell::new(),
            priority: fetch.priority,
        };
        let host = FetchHost {
            account,
            max_page_bytes: owner.settings.max_file_bytes,
            session: None,
            pages: Vec::new(),
            awaited_run: progress.runs.last().copied(),
            known: KnownSkus::default(),
        };
        let mut worker = Worker {
            pipeline: self,
            fetch: fetch.clone(),
            connector: &*connector,
            customer: credential.and_then(|credential| credential.settings.customer),
            host,
            bookmark: Bookmark::load(backend, tenant, &fetch.source)?,
            progress,
            steps_done,
        };
        if is_failing { worker.keep_what_it_got(jobs) } else { worker.work(jobs) }.map(Ok)
    }

    /// Polling on would only bring the held changes again, since their cursor has not moved.
    fn is_paused_by_a_hold(&self, fetch: &Fetch, head: &Head) -> Result<bool> {
        if fetch.kind == FetchKind::Incremental && !fetch.trigger.is_trial() {
            for (_, held) in &head.held {
                if runs::load(&self.backend, &fetch.tenant, *held)?.record.fetched.is_some_and(|it| it.cursor.is_some())
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn secret_of(&self, credential: &Credential) -> Result<Secret> {
        let name = credential.secret_name();
        let text =
            self.backend.secrets.get(&name)?.ok_or_else(|| Error::Invalid(format!("there is no secret `{name}`")))?;
        Secret::parse(&text).map_err(|fault| Error::Invalid(format!("`{name}`: {fault}")))
    }
}

fn starting(
    fetch: &Fetch,
    connector: &dyn Connector,
    head: &Head,
    setup: String,
    steps_done: u64,
    now: Timestamp,
) -> FetchProgress {
    let cursor = head.cursor_for(&setup).cloned();
    let mut progress = FetchProgress {
        kind: fetch.kind,
        setup,
        started_at: now,
        from_cursor: cursor.clone(),
        delivered_cursor: cursor,
        place: Value::Null,
        not_before: None,
        batch: Batch { first_step: steps_done + 1, pages: 0, since: now },
        pages: 0,
        runs: Vec::new(),
    };
    // A trial should show rows even when nothing has changed.
    if progress.from_cursor.is_none() || fetch.trigger.is_trial() {
        go_without_cursor(&mut progress, connector);
    }
    progress
}

fn go_without_cursor(progress: &mut FetchProgress, connector: &dyn Connector) {
    progress.from_cursor = None;
    if progress.kind == FetchKind::Incremental && connector.spec().kinds.contains(&FetchKind::Full) {
        progress.kind = FetchKind::Full;
    }
}

impl Worker<'_> {
    fn now(&self) -> Timestamp {
        self.pipeline.backend.clock.now()
    }

    fn work(&mut self, jobs: Jobs<'_>) -> Result<Next> {
        let (stop_at, steps_before) = (self.now() + SLICE, self.steps_done);
        loop {
            let has_got_on = self.steps_done > steps_before;
            let wait = self.progress.not_before.and_then(|at| at.duration_since(self.now()).try_into().ok());
            let wait: Duration = wait.unwrap_or_default();
            if wait > SHORTEST_QUEUED_WAIT || self.now() >= stop_at {
                return Ok(if has_got_on { Next::Resume(wait) } else { Next::Wait(wait) });
            }
            self.host.account.sleep_until(self.now() + wait);
            match self.step() {
                Ok(step) => {
                    let (step, ending) = self.ending_of(step)?;
                    let has_ended = ending.is_some();
                    self.save(step, ending, jobs)?;
                    if has_ended {
                        return Ok(Next::Done);
                    }
                }
                // A time that has passed already must not turn into a stream of calls.
                Err(Fault::RateLimited(until)) => {
                    let now = self.now();
                    self.progress.not_before = Some(if until > now { until } else { now + SHORTEST_QUEUED_WAIT });
                }
                Err(Fault::UnknownCursor) if self.progress.from_cursor.is_some() => {
                    go_without_cursor(&mut self.progress, self.connector);
                    (self.progress.place, self.progress.started_at) = (Value::Null, self.now());
                    self.progress.batch = Batch { first_step: self.steps_done + 1, pages: 0, since: self.now() };
                }
                Err(Fault::Storage(error)) => return Err(error),
                Err(fault) => return self.fail(&fault, has_got_on, jobs),
            }
        }
    }

    /// A refusal of a session from before is its expiry: the step is tried once more, with a new one.
    fn step(&mut self) -> Result<Step, Fault> {
        let mut is_a_retry = false;
        loop {
            self.host.pages.clear();
            self.host.session.iter_mut().for_each(|session| session.is_fresh = false);
            let request = Request {
                kind: self.progress.kind,
                target: &self.fetch.target,
                cursor: self.progress.from_cursor.as_ref(),
                started_at: self.progress.started_at,
                bookmark: self.bookmark.value.as_ref().filter(|_| !self.fetch.trigger.is_trial()),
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

    fn ending_of(&self, step: Step) -> Result<(Step, Option<Ending>)> {
        if self.fetch.trigger.is_trial() {
            if step.then == Then::Continue && self.host.pages.is_empty() {
                return Ok((Step { delivery: None, bookmark: None, ..step }, None));
            }
            if let Some(credential) =
                self.fetch.credential.as_ref().filter(|_| self.fetch.trigger == Trigger::Validation)
            {
                self.pipeline.put_back_in_use(
                    &self.fetch.tenant,
                    credential,
                    Actor::Operator,
                    "the supplier accepted it",
                )?;
            }
            return Ok((Step::default(), Some(Ending::Completed)));
        }
        let has_delivered = step.delivery.is_some() || !self.progress.runs.is_empty();
        let ending = match &step.then {
            Then::Continue | Then::Wait(_) => None,
            Then::Partial(reason) => Some(Ending::Partial(self.host.redact(reason))),
            Then::NotModified if !has_delivered => Some(Ending::Skipped("not_modified".into())),
            Then::Skipped(reason) if !has_delivered => Some(Ending::Skipped(reason.to_string())),
            _ => Some(Ending::Completed),
        };
        Ok((step, ending))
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

    /// As a delta with no cursor, so that nothing which it did not reach is taken for gone or for synced.
    fn keep_what_it_got(&mut self, jobs: Jobs<'_>) -> Result<Next> {
        self.host.pages.clear();
        let has_pages = self.progress.batch.pages > 0 && self.connector.spec().yields != Yield::Files;
        let delivery = has_pages.then(|| Delivery { coverage: Coverage::Delta, ..Delivery::default() });
        let ending = if has_pages || !self.progress.runs.is_empty() { Ending::Partial } else { Ending::Skipped };
        self.save(Step { delivery, ..Step::default() }, Some(ending(CREDENTIAL_FAILING.into())), jobs)?;
        Ok(Next::Done)
    }
}
