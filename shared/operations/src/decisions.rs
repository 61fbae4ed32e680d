//! An operator's decisions on runs. Each is audited in the transaction that makes it.

use offerline_domain::{RunId, Text};
use offerline_jobs::Outbox;
use offerline_pipeline::{cannot_correct, runs};
use offerline_records::{Actor, Head, Reason, Run, RunKind, RunStatus, Source, Stored, Task};
use serde_json::json;

use crate::{Error, Operations, Result};

const MAX_REASON_CHARS: usize = 500;

pub(crate) fn checked_reason(reason: &str) -> Result<&str> {
    let reason = reason.trim();
    if (1..=MAX_REASON_CHARS).contains(&reason.chars().count()) {
        return Ok(reason);
    }
    Err(Error::Refused(format!("give a reason of 1 to {MAX_REASON_CHARS} characters")))
}

fn cannot(verb: &str, run: &Run, why: &str) -> Error {
    Error::Refused(format!("cannot {verb} run {}: it is {}, and {why}", run.id, run.status))
}

impl Operations {
    /// Lets a held run through the guards that it tripped. For a committed run, applies the prices that it held on their
    /// own: those of `skus`, or all. Returns the run to wait for.
    pub fn approve(&self, id: RunId, skus: &[Text], reason: &str) -> Result<RunId> {
        self.decide(id, "ING_RUN_APPROVED", reason, |mut run, outbox| {
            if run.status == RunStatus::Committed && run.outcome.counts.held_prices > 0 {
                self.check_are_held(&run, skus)?;
                return self.correct(&run, RunKind::Release { of: id, skus: skus.to_vec() }, outbox);
            }
            if run.status != RunStatus::Held {
                return Err(cannot("approve", &run, "holds nothing"));
            }
            if !skus.is_empty() {
                return Err(cannot("approve single prices of", &run, "is approved or rejected whole"));
            }
            // It goes to the back of the line, but keeps its ticket.
            let turn = runs::open(self.backend(), &self.source_of(&run)?, RunKind::Delivery, None, outbox)?.turn;
            let held = &mut run.record;
            held.waived.append(&mut held.tripped);
            (held.status, held.turn, held.pass) = (RunStatus::Pending, turn, held.pass + 1);
            (held.reasons, held.finished_at) = (Vec::new(), None);
            runs::start(&run, Task::Parse { run: id }, outbox);
            Ok(id)
        })
    }

    fn check_are_held(&self, run: &Run, skus: &[Text]) -> Result<()> {
        let mut unknown = skus.to_vec();
        for held in self.held_prices(run)? {
            let held = held?;
            unknown.retain(|sku| *sku != held.key.sku);
        }
        unknown.first().map_or(Ok(()), |sku| Err(Error::NotFound(format!("run {} holds no price of {sku}", run.id))))
    }

    pub fn reject(&self, id: RunId, reason: &str) -> Result<RunId> {
        self.decide(id, "ING_RUN_REJECTED", reason, |mut run, outbox| {
            if run.status != RunStatus::Held {
                return Err(cannot("reject", &run, "only a held run can be rejected"));
            }
            let mut head = Head::of(self.backend(), &run.tenant, &run.source)?;
            head.record.held.retain(|(_, held)| *held != id);
            run.record.status = RunStatus::Rejected;
            run.record.reasons.push(Reason::new("rejected_by_operator", reason.trim()));
            outbox.save(&head);
            outbox.save(&run);
            Ok(id)
        })
    }

    /// Starts a run that puts back what this one was the last to set.
    pub fn undo(&self, id: RunId, reason: &str) -> Result<RunId> {
        self.decide(id, "ING_RUN_UNDONE", reason, |run, outbox| match run.kind {
            _ if run.status != RunStatus::Committed => Err(cannot("undo", &run, "changed nothing")),
            _ if run.outcome.staged.as_ref().is_some_and(|staged| staged.sales.is_some()) => {
                Err(cannot("undo", &run, "holds orders or sales, which only the marketplace corrects"))
            }
            RunKind::Undo { of } => Err(cannot("undo", &run, &format!("is an undo itself; replay run {of} instead"))),
            _ => self.correct(&run, RunKind::Undo { of: id }, outbox),
        })
    }

    /// Starts a run that reads this one's files again, under the source's settings as they are now.
    pub fn replay(&self, id: RunId, reason: &str) -> Result<RunId> {
        self.decide(id, "ING_RUN_REPLAYED", reason, |run, outbox| {
            if run.status == RunStatus::Pending || (run.files.is_empty() && run.fetched.is_none()) {
                return Err(cannot("replay", &run, "has no finished reading of a stored file"));
            }
            self.correct(&run, RunKind::Replay { of: id }, outbox)
        })
    }

    fn decide(
        &self,
        id: RunId,
        action: &str,
        reason: &str,
        decide: impl Fn(Stored<Run>, &mut Outbox<'_>) -> Result<RunId>,
    ) -> Result<RunId> {
        let reason = checked_reason(reason)?;
        self.pipeline.jobs().transact(|outbox| {
            let run = self.run(id)?;
            let result = decide(run.clone(), outbox)?;
            runs::audit(
                self.backend(),
                &run,
                action,
                Actor::Operator,
                json!({"reason": reason, "run": result}),
                outbox,
            );
            Ok(result)
        })
    }

    fn correct(&self, original: &Run, kind: RunKind, outbox: &mut Outbox<'_>) -> Result<RunId> {
        let source = self.source_of(original)?;
        let why_not = cannot_correct(&Head::load(self.backend(), &source)?.record, original);
        if let Some(why) = why_not.filter(|_| !matches!(kind, RunKind::Replay { .. })) {
            return Err(Error::Refused(format!("it is too late to correct run {}: {why}", original.id)));
        }
        let mut run = runs::open(self.backend(), &source, kind, None, outbox)?;
        if !matches!(run.kind, RunKind::Undo { .. }) {
            run.record.ticket = original.ticket;
        }
        if matches!(run.kind, RunKind::Replay { .. }) {
            run.record.files.clone_from(&original.files);
            run.record.fetched.clone_from(&original.fetched);
        }
        runs::start(&run, Task::Parse { run: run.id }, outbox);
        Ok(run.id)
    }

    fn source_of(&self, run: &Run) -> Result<Source> {
        Ok(Source::load(self.backend(), &run.tenant, &run.source)?)
    }
}
