//! The observe step: applies the guards, and commits a run with one transaction.

use offerline_domain::guards::Guard;
use offerline_domain::{Coverage, RunId};
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Condition, Result};
use offerline_records::{
    Counts, Head, KnownDigest, Latest, LogEntry, LogHead, Outcome, Reason, Record, Run, RunKind, RunStatus, Source,
    Staged, Stored, Task, Ticket,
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

fn digest_of(run: &Run, staged: &Staged) -> KnownDigest {
    KnownDigest { tenant: run.tenant.clone(), source: run.source.clone(), digest: staged.digest.clone(), run: run.id }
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
            RunKind::Undo { of } => self.forget_delivery(of, head, outbox)?,
            RunKind::Release { .. } => {}
        }
        if head.baseline.due_for_merge().or_else(|| head.history.due_for_merge()).is_some() {
            outbox.enqueue(&run.tenant, format!("merge-{}", run.id), Task::MergeLayers { source: run.source.clone() });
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
        Ok(())
    }

    fn make_latest(&self, run: &mut Run, staged: &Staged, head: &mut Head, outbox: &mut Outbox<'_>) -> Result<()> {
        let latest = Latest { run: run.id, digest: staged.digest.clone(), settings: Some(staged.settings.clone()) };
        run.follows = head.latest.replace(latest).map(|earlier| earlier.run);
        head.confirmed_at = head.confirmed_at.max(Some(run.received_at));
        // A delta may list fewer columns than the full feed, and is no measure for the next one.
        if staged.coverage == Coverage::Full || head.full_ticket.is_none() {
            head.layout.clone_from(&staged.layout);
        }
        // Until its set is complete, a file of a role makes only a delta.
        let roles = staged.roles.iter().zip(&run.files);
        head.companions.extend(roles.filter_map(|(role, file)| Some((role.clone()?, file.clone()))));
        if staged.coverage == Coverage::Full {
            outbox.put(&digest_of(run, staged), Condition::Always);
            self.cover_all(head, run.ticket, outbox)?;
        }
        Ok(())
    }

    /// After an undo the same file may be sent again: it is neither a duplicate nor an older file.
    fn forget_delivery(&self, undone: RunId, head: &mut Head, outbox: &mut Outbox<'_>) -> Result<()> {
        let undone = runs::load(&self.backend, &head.tenant, undone)?;
        if matches!(undone.kind, RunKind::Delivery | RunKind::Replay { .. }) {
            outbox.delete(digest_of(&undone, staged_of(&undone)?).key());
            head.companions.retain(|_, file| !undone.files.contains(file));
        }
        if head.latest.as_ref().is_some_and(|latest| latest.run == undone.id) {
            let earlier = undone.follows.map(|id| runs::load(&self.backend, &head.tenant, id)).transpose()?;
            let staged = earlier.as_ref().and_then(|run| Some((run.id, run.outcome.staged.as_ref()?)));
            head.layout = staged.and_then(|(_, staged)| staged.layout.clone());
            head.latest = staged.map(|(run, staged)| Latest { run, digest: staged.digest.clone(), settings: None });
        }
        head.latest.iter_mut().for_each(|latest| latest.settings = None);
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
        head.full_ticket = head.full_ticket.max(Some(ticket));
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
