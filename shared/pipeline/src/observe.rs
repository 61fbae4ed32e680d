//! The observe step: applies the guards, and commits a run with one transaction.

use offerline_domain::guards::Guard;
use offerline_domain::{Coverage, RunId};
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Condition, Result};
use offerline_records::{
    Counts, Fetched, Head, KnownDigest, Latest, LogEntry, LogHead, Outcome, Reason, Record, Run, RunKind, RunStatus,
    Source, Staged, Stored, SyncCursor, Task, Ticket,
};

use crate::parse::{staged_of, superseded};
use crate::{Pipeline, runs};

/// All of them must fit the transaction that supersedes them. An older one stays held until someone decides it.
const MAX_HELD_RUNS: usize = 20;

/// What the guards make of a staged run.
pub struct Verdict {
    pub status: RunStatus,
    pub reasons: Vec<Reason>,
    pub tripped: Vec<Guard>,
}

pub fn judge(source: &Source, head: &Head, run: &Run) -> Result<Verdict> {
    let mut findings = source.settings.guards.judge(&staged_of(run)?.evidence);
    findings.retain(|(guard, _)| !run.waived.contains(guard));
    let tripped: Vec<Guard> = findings.iter().map(|(guard, _)| *guard).collect();
    let status = match tripped[..] {
        [] => RunStatus::Committed,
        // With no offer on either side, approving could change nothing.
        [Guard::Empty, ..] if head.baseline.0.is_empty() => RunStatus::Rejected,
        _ => RunStatus::Held,
    };
    Ok(Verdict { status, tripped, reasons: findings.into_iter().map(|(guard, saw)| Reason::new(guard, saw)).collect() })
}

/// A delta moves the cursor only from where it began. Otherwise it would pass over a run that did not commit.
fn move_cursor(head: &mut Head, fetched: &Fetched, ticket: Ticket) {
    let follows = |from: &Option<_>, to: &SyncCursor| head.cursor_for(&to.setup) == from.as_ref();
    match &fetched.cursor {
        Some((from, to))
            if follows(from, to) || (fetched.coverage == Coverage::Full && ticket.second >= head.vouched_second) =>
        {
            head.cursor = Some(to.clone());
            head.vouched_second = head.vouched_second.max(ticket.second);
        }
        _ => {}
    }
}

impl Pipeline {
    pub(crate) fn observe(&self, mut run: Stored<Run>, outbox: &mut Outbox<'_>) -> Result<Next> {
        let source = Source::load(&self.backend, &run.tenant, &run.source)?;
        let mut head = Head::load(&self.backend, &source)?;
        if head.sequence != staged_of(&run)?.base_sequence || superseded(&head, &run).is_some() {
            return Ok(Next::Continue(Task::Parse { run: run.id }));
        }
        let Verdict { status, reasons, tripped } = judge(&source, &head, &run)?;
        match status {
            RunStatus::Committed => self.commit(&mut run.record, &mut head.record, outbox)?,
            RunStatus::Held => {
                run.record.tripped = tripped;
                head.record.held.retain(|(_, held)| *held != run.id);
                head.record.held.push((run.ticket, run.id));
                let excess = head.held.len().saturating_sub(MAX_HELD_RUNS);
                head.record.held.drain(..excess);
            }
            _ => {}
        }
        outbox.save(&head);
        runs::conclude(&self.backend, run, status, reasons, outbox)?;
        Ok(Next::Done)
    }

    fn commit(&self, run: &mut Run, head: &mut Head, outbox: &mut Outbox<'_>) -> Result<()> {
        let staged = staged_of(run)?.clone();
        head.sequence += 1;
        head.totals = staged.totals;
        head.baseline.0.extend(staged.changes.clone());
        head.history.0.extend(staged.changes.clone().filter(|_| run.outcome.counts.observations > 0));
        head.held.retain(|(_, held)| *held != run.id);
        match run.kind {
            RunKind::Delivery | RunKind::Replay { .. } => self.make_latest(run, &staged, head, outbox)?,
            RunKind::Undo { of } => self.mark_undone(of, run.id, head, outbox)?,
            RunKind::Release { of, .. } => {
                let waiting = head.held_prices.iter_mut().filter(|(held, _)| *held == of);
                waiting.for_each(|(_, count)| *count = count.saturating_sub(run.outcome.counts.price_changed));
            }
        }
        head.held_prices.push((run.id, run.outcome.counts.held_prices));
        head.held_prices.retain(|(_, count)| *count > 0);
        head.held_prices.drain(..head.held_prices.len().saturating_sub(MAX_HELD_RUNS));
        if head.baseline.due_for_merge().or_else(|| head.history.due_for_merge()).is_some() {
            outbox.enqueue(&run.tenant, format!("merge-{}", run.id), Task::MergeLayers { source: run.source.clone() });
        }

        if let Some(sales) = &staged.sales {
            self.commit_sales(run, sales, outbox)?;
        }
        if let Some(fetched) = &run.fetched {
            move_cursor(head, fetched, run.ticket);
            // A supplier may be polled each minute, and an answer with no news is nothing for others to follow.
            if run.outcome.counts.observations + staged.sellers == 0 {
                return Ok(());
            }
        }

        let mut log = LogHead::load(&self.backend, &run.tenant)?;
        log.record.entries += 1;
        let entry = LogEntry {
            tenant: run.tenant.clone(),
            number: log.entries,
            at: self.backend.clock.now(),
            run: run.id,
            source: run.source.clone(),
            supplier: head.supplier.clone(),
            changes: staged.changes.filter(|_| run.outcome.counts.observations > 0),
        };
        run.log_entry = Some(entry.number);
        outbox.save(&log);
        outbox.put(&entry, Condition::Absent);
        outbox.enqueue(&run.tenant, runs::match_job_id(entry.number), Task::Match { entry: entry.number });
        self.follow_with_network(run, &entry, outbox)
    }

    fn make_latest(&self, run: &mut Run, staged: &Staged, head: &mut Head, outbox: &mut Outbox<'_>) -> Result<()> {
        run.follows = head.applied.clone();
        let (digest, settings) = (staged.digest.clone(), Some(staged.settings.clone()));
        head.applied.latest = Some(Latest { run: run.id, ticket: run.ticket, digest, settings });
        if run.kind == RunKind::Delivery || head.confirmed_at.is_none() {
            head.confirmed_at = head.confirmed_at.max(Some(run.received_at));
        }
        // A delta may list fewer columns than the full feed, and is no measure for the next one.
        let is_full = staged.coverage == Coverage::Full;
        if is_full || head.applied.full.is_none() {
            head.layout.clone_from(&staged.layout);
        }
        let has_a_role = staged.roles.iter().any(Option::is_some);
        if is_full && !has_a_role {
            // The whole set came in one file, and the lone files from before it are out of date.
            head.companions.clear();
        }
        let roles = staged.roles.iter().zip(&run.files);
        head.companions.extend(roles.filter_map(|(role, file)| Some((role.clone()?, file.clone()))));
        if (is_full || has_a_role) && !run.files.is_empty() {
            outbox.put(&KnownDigest::of(run, staged), Condition::Always);
        }
        if let RunKind::Replay { of } = run.kind {
            head.held_prices.retain(|(held, _)| *held != of);
        }
        if is_full {
            head.applied.full = Some((run.ticket, run.id));
            head.applied.full_has_no_prices = staged.leaves_prices_out;
            head.held_prices.clear();
            self.cover_all(head, run.ticket, outbox)?;
        }
        Ok(())
    }

    /// After an undo the same file may be sent again: it is neither a duplicate nor an older file.
    fn mark_undone(&self, id: RunId, undo: RunId, head: &mut Head, outbox: &mut Outbox<'_>) -> Result<()> {
        let mut undone = runs::load(&self.backend, &head.tenant, id)?;
        if !undone.files.is_empty() {
            outbox.delete(KnownDigest::of(&undone, staged_of(&undone)?).key());
            head.companions.retain(|_, file| !undone.files.contains(file));
        }
        // The supplier takes those changes for delivered, so only a full sync brings the stream in step again.
        if undone.fetched.as_ref().is_some_and(|fetched| fetched.cursor.is_some()) {
            head.cursor = None;
        }
        let (applied, before) = (&mut head.applied, &undone.follows);
        if applied.full.is_some_and(|(_, full)| full == id) {
            (applied.full, applied.full_ticket) = (before.full, before.full_ticket);
            applied.full_has_no_prices = before.full_has_no_prices;
            let earlier =
                before.full.map(|(_, earlier)| runs::load(&self.backend, &head.tenant, earlier)).transpose()?;
            head.layout = earlier.and_then(|earlier| earlier.record.outcome.staged?.layout);
        }
        if applied.latest.as_ref().is_some_and(|latest| latest.run == id) {
            applied.latest.clone_from(&before.latest);
        }
        applied.latest.iter_mut().for_each(|latest| latest.settings = None);
        head.held_prices.retain(|(held, _)| *held != id);
        undone.record.undone_by = Some(undo);
        outbox.save(&undone);
        Ok(())
    }

    /// Ends a run whose bytes are those of the latest delivery. It shows that the source is alive and still says so.
    pub(crate) fn confirm(
        &self,
        mut run: Stored<Run>,
        mut head: Stored<Head>,
        of: RunId,
        outbox: &mut Outbox<'_>,
    ) -> Result<()> {
        let original = runs::load(&self.backend, &run.tenant, of)?;
        head.record.confirmed_at = head.confirmed_at.max(Some(run.received_at));
        head.record.held.retain(|(_, held)| *held != run.id);
        if staged_of(&original)?.coverage == Coverage::Full {
            self.cover_all(&mut head.record, run.ticket, outbox)?;
        }
        outbox.save(&head);
        let Outcome { format, rows, counts, .. } = original.record.outcome;
        let counts = Counts { offers: counts.offers, ..Counts::default() };
        run.record.outcome = Outcome { format, rows, counts, ..Outcome::default() };
        runs::conclude(&self.backend, run, RunStatus::Duplicate, Vec::new(), outbox)
    }

    /// Records that a full feed with this ticket stands, which supersedes the held runs before it.
    fn cover_all(&self, head: &mut Head, ticket: Ticket, outbox: &mut Outbox<'_>) -> Result<()> {
        head.applied.full_ticket = head.applied.full_ticket.max(Some(ticket));
        for (_, id) in head.held.extract_if(.., |(held, _)| *held <= ticket) {
            let mut held = runs::load(&self.backend, &head.tenant, id)?;
            if held.status == RunStatus::Held {
                held.record.status = RunStatus::Superseded;
                outbox.save(&held);
            }
        }
        Ok(())
    }
}
