//! The life of a run: it opens, waits its turn, and is concluded. Each change is part of its caller's transaction.

use jiff::Timestamp;
use offerline_domain::{RunId, TenantId};
use offerline_jobs::{Jobs, Outbox};
use offerline_ports::{Backend, Condition, Result};
use offerline_records::{
    Actor, AuditEntry, Head, Outcome, Reason, Record, Run, RunKind, RunStatus, Source, Stored, Task, Ticket, Turn,
    require,
};

const LINE_PAGE: usize = 8;

pub fn job_id(run: RunId) -> String {
    format!("run-{run}")
}

pub fn publish_job_id(run: RunId, pass: u32) -> String {
    format!("publish-{run}-{pass}")
}

pub fn match_job_id(log_entry: u64) -> String {
    format!("match-{log_entry}")
}

pub fn load(backend: &Backend, tenant: &TenantId, id: RunId) -> Result<Stored<Run>> {
    require(backend, &Run::key_of(tenant, id))
}

/// A run with a ticket, for [`start`] or [`conclude`]. `arrived` is when its file came, if that was before now.
pub fn open(
    backend: &Backend,
    source: &Source,
    kind: RunKind,
    arrived: Option<Timestamp>,
    outbox: &mut Outbox<'_>,
) -> Result<Stored<Run>> {
    let mut head = Head::load(backend, source)?;
    let ticket = head.record.take_ticket(arrived, backend.clock.now());
    outbox.save(&head);
    Ok(Stored::absent(Run { customer: head.record.customer, ..new(backend, source, kind, ticket) }))
}

pub(crate) fn new(backend: &Backend, source: &Source, kind: RunKind, ticket: Ticket) -> Run {
    Run {
        tenant: source.tenant.clone(),
        id: RunId(backend.new_id()),
        source: source.id.clone(),
        kind,
        ticket,
        turn: ticket,
        received_at: backend.clock.now(),
        finished_at: None,
        status: RunStatus::Pending,
        reasons: Vec::new(),
        files: Vec::new(),
        upload: None,
        fetched: None,
        customer: None,
        pass: 0,
        tripped: Vec::new(),
        waived: Vec::new(),
        outcome: Outcome::default(),
        log_entry: None,
        follows: Default::default(),
        undone_by: None,
    }
}

/// Saves a pending run, puts it in its stream's line, and starts its job.
pub fn start(run: &Stored<Run>, task: Task, outbox: &mut Outbox<'_>) {
    outbox.save(run);
    outbox.put(&run.place_in_line(), Condition::Always);
    outbox.enqueue(&run.tenant, job_id(run.id), task);
}

/// Whether a run ahead in the line is ready to go first. One that is parked, or whose file cannot be fetched, is not.
pub(crate) fn must_wait(backend: &Backend, jobs: Jobs<'_>, run: &Run) -> Result<bool> {
    let (own, mut passed) = (run.place_in_line(), None);
    loop {
        let mut page = Turn::line(backend, &own, passed.as_ref(), LINE_PAGE)?;
        for turn in &page {
            if turn.ticket >= own.ticket {
                return Ok(false);
            }
            let Some(job) = jobs.get(&run.tenant, &job_id(turn.run))? else { continue };
            let is_stuck_in_inbox = matches!(job.task, Task::PickUp { .. }) && job.failure.is_some();
            if job.is_unfinished() && !is_stuck_in_inbox {
                return Ok(true);
            }
        }
        passed = page.pop();
        if passed.is_none() {
            return Ok(false);
        }
    }
}

/// Ends a pending run, lets the next in line go, and starts what follows.
pub fn conclude(
    backend: &Backend,
    mut run: Stored<Run>,
    status: RunStatus,
    reasons: Vec<Reason>,
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let (tenant, id) = (run.tenant.clone(), run.id);
    let turn = run.place_in_line();
    for next in Turn::line(backend, &turn, Some(&turn), 1)? {
        outbox.wake(&tenant, job_id(next.run));
    }
    outbox.delete(turn.key());
    if run.upload.is_some() && run.pass == 0 {
        outbox.enqueue(&tenant, format!("file-{id}"), Task::FileAway { run: id });
    }
    let keep = run.outcome.staged.as_ref().map(|staged| staged.folder.clone());
    if keep.is_some() {
        outbox.enqueue(&tenant, publish_job_id(id, run.pass), Task::Publish { run: id, pass: run.pass, keep });
    }
    tracing::info!(%tenant, source = %run.source, run = %id, %status, offers = run.outcome.counts.offers, "run ended");
    run.record = Run { status, reasons, finished_at: Some(backend.clock.now()), ..run.record };
    outbox.save(&run);
    Ok(())
}

pub fn audit(
    backend: &Backend,
    run: &Run,
    action: &str,
    actor: Actor,
    details: serde_json::Value,
    outbox: &mut Outbox<'_>,
) {
    let entry = AuditEntry::new(backend, &run.tenant, action, actor, ("INGESTION_IMPORT", run.id.to_string()), details);
    outbox.put(&entry, Condition::Absent);
}
