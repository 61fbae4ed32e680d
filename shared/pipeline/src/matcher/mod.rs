//! The match step: follows the tenant log, and links new and re-identified offers to products.

mod statements;

use std::time::Duration;

use offerline_jobs::{Jobs, Next, Outbox};
use offerline_matching::{Batch, Model, Scorer};
use offerline_ports::{Error, Result};
use offerline_records::products::{Matcher, MatchingSettings, StoredIndex};
use offerline_records::sorted::{Keep, Layers};
use offerline_records::{Job, LogEntry, Stored, Task, Tenant, blob_names};

use self::statements::Statements;
use crate::Pipeline;
use crate::publish::swap_in;

/// One invocation's work. These bound memory, and each batch is saved before the next starts. An offer that is compared
/// by text brings its candidates into memory too.
const BATCH_OFFERS_BY_KEYS: usize = 200_000;
const BATCH_OFFERS_BY_TEXT: usize = 25_000;
const BATCH_LOG_ENTRIES: usize = 200;
const LAYERS_IN_A_BACKLOG: usize = 24;
const LARGE_MERGE_ENTRIES: u64 = 200_000;
const BUSY_POLL: Duration = Duration::from_secs(2);

/// The log counts from 1. A job for this entry works on [`Matcher::rematch`].
pub const REMATCH: u64 = 0;

fn has_reached(matcher: &Matcher, log_entry: u64) -> bool {
    if log_entry == REMATCH { matcher.rematch.is_none() } else { matcher.entries_done >= log_entry }
}

/// A large load is rewritten once, at its end, and leaves no merge for the next small one to pay for.
fn due_for_merge(index: &Layers, is_in_a_backlog: bool) -> Option<Layers> {
    if is_in_a_backlog {
        return index.due_for_merge_above(LAYERS_IN_A_BACKLOG);
    }
    let is_large = |due: &Layers| due.0.iter().map(|layer| layer.entries).sum::<u64>() >= LARGE_MERGE_ENTRIES;
    index.due_for_merge().or_else(|| index.due_for_merge_above(2).filter(is_large))
}

impl Pipeline {
    pub(crate) fn match_offers(&self, job: &Job, log_entry: u64, outbox: &mut Outbox<'_>) -> Result<Next> {
        if let Some(next) = self.take_turn(job, log_entry, outbox.jobs())? {
            return Ok(next);
        }
        let mut matcher = Matcher::load(&self.backend, &job.tenant)?;
        let settings = Tenant::find(&self.backend, &job.tenant)?.unwrap_or_default().settings.matching;
        if log_entry == REMATCH {
            self.rematch(&mut matcher.record, &settings)?;
        } else if let Some(statements) = self.next_statements(&mut matcher.record)? {
            self.link(&mut matcher.record, statements, &settings)?;
        }
        let is_done = has_reached(&matcher, log_entry);
        self.save_products(matcher, outbox)?;
        Ok(if is_done { Next::Done } else { Next::Continue(Task::Match { entry: log_entry }) })
    }

    /// Merges the index's layers if that is due, and saves it on condition that nobody else has changed it. So the
    /// matcher and a person who decides at the same moment never overwrite each other: the loser starts again.
    pub fn save_products(&self, mut matcher: Stored<Matcher>, outbox: &mut Outbox<'_>) -> Result<()> {
        let Matcher { tenant, index, rows_done, .. } = &mut matcher.record;
        if let Some(due) = due_for_merge(index, *rows_done > 0) {
            let blob = blob_names::product_index(tenant, self.backend.new_id());
            let merged = due.merge_into(&self.backend, blob, Keep::Newest(|_| None))?;
            self.discard_later(tenant, swap_in(index, &due, merged.as_ref()), outbox);
        }
        outbox.save(&matcher);
        Ok(())
    }

    /// Becomes the tenant's one matcher, or says what to do instead. The condition on the matcher's item is what stops
    /// two suppliers from founding one product twice; this only keeps two jobs from doing the same work.
    fn take_turn(&self, job: &Job, log_entry: u64, jobs: Jobs<'_>) -> Result<Option<Next>> {
        jobs.transact(|outbox| {
            let mut matcher = Matcher::load(&self.backend, &job.tenant)?;
            if has_reached(&matcher, log_entry) {
                return Ok::<_, Error>(Some(Next::Done));
            }
            let other = matcher.job.as_ref().filter(|other| **other != job.id);
            let other = other.map(|other| jobs.get(&job.tenant, other)).transpose()?.flatten();
            if other.is_some_and(|other| jobs.is_being_worked_on(&other)) {
                return Ok(Some(Next::Wait(BUSY_POLL)));
            }
            matcher.record.job = Some(job.id.clone());
            outbox.save(&matcher);
            Ok(None)
        })
    }

    /// The next offers whose identity the log changes. Moves the matcher's position past them.
    ///
    /// A batch is of one run, so the links do not depend on how far the matcher had fallen behind.
    fn next_statements(&self, matcher: &mut Matcher) -> Result<Option<Statements>> {
        for entry in LogEntry::after(&self.backend, &matcher.tenant, matcher.entries_done, BATCH_LOG_ENTRIES)? {
            let has_others = matcher.census.has_others_than(&entry.supplier);
            let limit = if has_others { BATCH_OFFERS_BY_TEXT } else { BATCH_OFFERS_BY_KEYS };
            let (statements, next_row) = Statements::read(self, &entry, matcher.rows_done, limit)?;
            (matcher.entries_done, matcher.rows_done) =
                next_row.map_or((entry.number, 0), |row| (entry.number - 1, row));
            if !statements.is_empty() {
                return Ok(Some(statements));
            }
        }
        Ok(None)
    }

    fn link(&self, matcher: &mut Matcher, statements: Statements, settings: &MatchingSettings) -> Result<()> {
        let (mut index, brands) = (StoredIndex::open(&self.backend, matcher)?, settings.brands());
        let (supplier, serials) = (statements.supplier.clone(), statements.serials(&mut index)?);
        let mut draft = index.draft(&brands);
        draft.load(serials.iter().flatten().copied())?;
        let offers = statements.restate(&serials, |serial| &draft.member(serial).listing);
        self.settle(matcher, Batch::open(draft, &supplier, offers)?, settings)
    }

    fn rematch(&self, matcher: &mut Matcher, settings: &MatchingSettings) -> Result<()> {
        let Some(from) = matcher.rematch.clone() else { return Ok(()) };
        let (mut index, brands) = (StoredIndex::open(&self.backend, matcher)?, settings.brands());
        let offers;
        (offers, matcher.rematch) = index.unlinked(&from, BATCH_OFFERS_BY_TEXT)?;
        if matcher.rematch.is_none() {
            matcher.rematch_supplier_after(Some(&from.supplier));
        }
        self.settle(matcher, Batch::reopen(index.draft(&brands), &from.supplier, &offers)?, settings)
    }

    fn settle(
        &self,
        matcher: &mut Matcher,
        batch: Batch<'_, &mut StoredIndex>,
        settings: &MatchingSettings,
    ) -> Result<()> {
        let (adjustment, thresholds) = (&matcher.adjustment, settings.thresholds());
        let changes = batch.settle(|| Scorer { model: Model::shipped(), adjustment, thresholds })?;
        matcher.add(&self.backend, changes)
    }
}
