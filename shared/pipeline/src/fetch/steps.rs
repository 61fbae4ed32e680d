//! Saving a step: its pages, the place after them, and the run that it delivers, in one transaction.

use jiff::SignedDuration;
use offerline_connectors::{Delivery, SoFar, Step, Then};
use offerline_domain::{Coverage, RunId};
use offerline_jobs::{Jobs, Outbox};
use offerline_ports::{Condition, Error, Result};
use offerline_records::{
    Actor, ArchivedPage, Batch, Bookmark, Ending, Fetch, FetchStep, Fetched, Head, Record, Run, RunKind, RunStatus,
    Source, Stored, SyncCursor, Task, UsablePart, get, require,
};

use super::worker::Worker;
use crate::archive::{MAX_FILES, Received};
use crate::{Pipeline, runs};

/// Parse reads them one by one, within one invocation.
const MAX_PAGES_IN_A_RUN: u64 = 20_000;
const PAGES_DUE: u64 = 1_000;
pub const AGE_DUE: SignedDuration = SignedDuration::from_mins(15);
const MAX_LISTED_RUNS: usize = 20;

impl Pipeline {
    /// Part of the caller's transaction.
    pub fn end_fetch(&self, fetch: &Fetch, ending: &Ending, outbox: &mut Outbox<'_>) -> Result<()> {
        // Read again, since a request may have joined it.
        let mut fetch = require::<Fetch>(&self.backend, &fetch.key())?;
        if fetch.ended.is_none() {
            tracing::info!(tenant = %fetch.tenant, source = %fetch.source, fetch = %fetch.id, ?ending, "fetch ended");
            fetch.record.ended = Some((self.backend.clock.now(), ending.clone()));
            outbox.save(&fetch);
        }
        Ok(())
    }
}

impl Worker<'_> {
    pub fn is_delivery_due(&self) -> bool {
        let Batch { pages, since, .. } = self.progress.batch;
        pages >= PAGES_DUE || (pages > 0 && self.now().duration_since(since) >= AGE_DUE)
    }

    /// Fails with `Conflict` if another worker has taken the step.
    pub fn save(&mut self, step: Step, ending: Option<Ending>, jobs: Jobs<'_>) -> Result<()> {
        self.save_with(step, None, ending, jobs)
    }

    /// As a delta with no cursor, so that nothing which it did not reach is taken for gone or for synced.
    pub fn deliver_part(&mut self, part: Option<UsablePart>, ending: Option<Ending>, jobs: Jobs<'_>) -> Result<()> {
        self.host.pages.clear();
        let delivery = part.map(|_| Delivery { coverage: Coverage::Delta, ..Delivery::default() });
        let then = Then::Wait(self.wait_left());
        self.save_with(
            Step { place: self.progress.place.clone(), then, delivery, ..Step::default() },
            part,
            ending,
            jobs,
        )
    }

    fn save_with(
        &mut self,
        mut step: Step,
        part: Option<UsablePart>,
        ending: Option<Ending>,
        jobs: Jobs<'_>,
    ) -> Result<()> {
        let backend = &self.pipeline.backend;
        let next = self.next_step(&mut step)?;
        let mut is_first_try = true;
        let (next, bookmark) = jobs.transact(|outbox| {
            if !std::mem::take(&mut is_first_try) && self.is_overtaken(&next)? {
                return Err(Error::Conflict);
            }
            let (mut next, mut bookmark) = (next.clone(), self.bookmark.clone());
            if let Some(delivery) =
                step.delivery.as_ref().filter(|it| next.progress.batch.pages > 0 || it.cursor.is_some())
            {
                let run = self.deliver(delivery, part, &mut next, outbox)?;
                bookmark.record.run =
                    if self.host.has_files && delivery.source.is_none() { Some(run) } else { bookmark.run };
            } else if step.then == Then::NotModified && !self.fetch.trigger.is_trial() {
                self.confirm_unchanged(outbox)?;
            }
            bookmark.record.value = step.bookmark.clone().or(bookmark.record.value);
            let is_moved = (&bookmark.value, bookmark.run) != (&self.bookmark.value, self.bookmark.run);
            if is_moved && bookmark.value.is_some() {
                outbox.save(&bookmark);
                bookmark.unchanged = outbox.written();
            }
            outbox.put(&next, Condition::Absent);
            ending.as_ref().map(|ending| self.pipeline.end_fetch(&self.fetch, ending, outbox)).transpose()?;
            Ok((next, bookmark))
        })?;
        if next.progress.runs.last() != self.progress.runs.last() {
            self.host.awaited_run = next.progress.runs.last().copied();
        }
        (self.steps_done, self.progress, self.bookmark) = (next.number, next.progress, bookmark);
        if ending.is_none() && self.steps_done.is_multiple_of(Self::STEPS_BETWEEN_LOOKS) {
            self.host.account.priority = require::<Fetch>(backend, &self.fetch.key())?.priority;
        }
        Ok(())
    }

    /// A request that joins a running fetch may raise its priority.
    const STEPS_BETWEEN_LOOKS: u64 = 10;

    fn next_step(&mut self, step: &mut Step) -> Result<FetchStep> {
        let mut progress = self.progress.clone();
        let mut pages: Vec<ArchivedPage> = self.host.pages.drain(..).map(|(page, _)| page).collect();
        for page in &mut pages {
            progress.pages += 1;
            if !self.host.has_files {
                page.payload.name = format!("{}-{}", page.note.name, progress.pages);
            }
        }
        progress.batch.pages += pages.len() as u64;
        let limit = if self.host.has_files { MAX_FILES as u64 } else { MAX_PAGES_IN_A_RUN };
        if progress.batch.pages > limit {
            return Err(Error::Invalid(format!(
                "one delivery has at most {limit} pages or files: ask for larger ones"
            )));
        }
        progress.place = step.place.clone();
        let (tenant, number, now) = (self.fetch.tenant.clone(), self.steps_done + 1, self.now());
        progress.saved_at = Some(now);
        progress.not_before = if let Then::Wait(wait) = step.then { now.checked_add(wait).ok() } else { None };
        if let (SoFar::Usable | SoFar::Separable, pages @ 1..) = (step.so_far, progress.batch.pages) {
            let is_separable = step.so_far == SoFar::Separable;
            progress.batch.usable = Some(UsablePart { last_step: number, pages, until: now, is_separable });
        }
        if self.fetch.trigger.is_trial() {
            progress.trial_bookmark = step.bookmark.take().or(progress.trial_bookmark);
            step.delivery = None;
        }
        Ok(FetchStep { tenant, fetch: self.fetch.id, number, pages, progress })
    }

    fn is_overtaken(&self, step: &FetchStep) -> Result<bool> {
        let backend = &self.pipeline.backend;
        Ok(get::<FetchStep>(backend, &step.key())?.is_some()
            || Bookmark::load(backend, &self.fetch.tenant, &self.fetch.source)?.unchanged != self.bookmark.unchanged)
    }

    fn deliver(
        &self,
        delivery: &Delivery,
        part: Option<UsablePart>,
        step: &mut FetchStep,
        outbox: &mut Outbox<'_>,
    ) -> Result<RunId> {
        let (backend, fetch, progress) = (&self.pipeline.backend, &self.fetch, &mut step.progress);
        let (now, yields) = (backend.clock.now(), self.connector.spec().yields);
        let customers_credential = fetch.credential.as_ref().filter(|_| self.fetch.customer.is_some());
        let stream = delivery.source.as_ref().map_or(fetch.source.clone(), |it| it.through(customers_credential));
        let source = Source::load(backend, &fetch.tenant, &stream)?;
        let mut head = Head::load(backend, &source)?;
        if head.customer != self.fetch.customer && head.unchanged != Condition::Absent {
            return Err(Error::Invalid(format!(
                "`{stream}` holds another party's prices: give the credential a new name"
            )));
        }
        // What was asked for later is newer, however long this delivery took to gather.
        let ticket = head.record.take_ticket(Some(delivery.sent_at.unwrap_or(progress.batch.since).min(now)), now);
        head.record.customer.clone_from(&self.fetch.customer);
        outbox.save(&head);

        let cursor = delivery.cursor.clone().map(|value| {
            (progress.delivered_cursor.replace(value.clone()), SyncCursor { setup: progress.setup.clone(), value })
        });
        let steps = progress.batch.first_step..part.map_or(step.number, |part| part.last_step) + 1;
        let fetched = Some(Fetched { fetch: fetch.id, steps, yields, coverage: delivery.coverage, cursor });
        let mut run = Run {
            fetched,
            customer: self.fetch.customer.clone(),
            ..runs::new(backend, &source, RunKind::Delivery, ticket)
        };
        if self.host.has_files {
            let earlier = FetchStep::pages(backend, &fetch.tenant, fetch.id, progress.batch.first_step..step.number)?;
            run.files = earlier.iter().chain(&step.pages).map(|page| page.payload.clone()).collect();
            for payload in run.files.iter().cloned() {
                self.pipeline.audit_receipt(&run, &Received { payload, too_large: false }, Actor::System, outbox);
            }
        }
        let id = run.id;
        runs::start(&Stored::absent(run), Task::Parse { run: id }, outbox);
        progress.batch = match part {
            Some(part) => {
                Batch { pages: progress.batch.pages - part.pages, ..Batch::after(part.last_step, part.until) }
            }
            None => Batch::after(step.number, now),
        };
        progress.runs.push(id);
        progress.runs.drain(..progress.runs.len().saturating_sub(MAX_LISTED_RUNS));
        Ok(id)
    }

    /// The supplier still says what it last did. That keeps the source fresh only if the last word was applied.
    fn confirm_unchanged(&self, outbox: &mut Outbox<'_>) -> Result<()> {
        let (backend, tenant) = (&self.pipeline.backend, &self.fetch.tenant);
        let mut head = Head::of(backend, tenant, &self.fetch.source)?;
        let last = self.bookmark.run.map(|run| runs::load(backend, tenant, run)).transpose()?;
        let is_applied = match (&head.applied.latest, &last) {
            (Some(latest), Some(last)) => {
                let stands =
                    matches!(last.status, RunStatus::Committed | RunStatus::Duplicate) && last.undone_by.is_none();
                stands && latest.ticket <= last.ticket
            }
            (latest, _) => latest.is_some() && !self.host.has_files && head.held.is_empty(),
        };
        if is_applied {
            head.record.confirmed_at = head.confirmed_at.max(Some(self.now()));
            if last.is_some_and(|last| head.applied.full_ticket >= Some(last.ticket)) {
                head.record.vouched_second = head.vouched_second.max(self.progress.batch.since.as_second());
            }
            outbox.save(&head);
        }
        Ok(())
    }
}
