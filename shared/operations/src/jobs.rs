//! The one place where operators look for work that is not getting on.

use jiff::Timestamp;
use offerline_jobs::Outbox;
use offerline_pipeline::runs;
use offerline_ports::Condition;
use offerline_records::{Ending, Job, JobStatus, Reason, RunStatus, Stored, Task};
use serde_json::json;

use crate::decisions::checked_reason;
use crate::{Error, Operations, Result, Work, intake};

impl Operations {
    /// Parked jobs, and then pending and running ones.
    pub fn jobs(&self, limit: usize) -> Result<Vec<Job>> {
        let jobs = self.pipeline.jobs();
        let unfinished = jobs.unfinished(Timestamp::MAX, limit)?.into_iter().filter(|job| job.tenant == self.tenant.id);
        Ok(jobs
            .parked_jobs(&self.tenant.id, limit)?
            .into_iter()
            .chain(unfinished)
            .take(limit)
            .map(|it| it.record)
            .collect())
    }

    pub fn retry_job(&self, id: &str) -> Result<()> {
        self.decide_parked(id, "JOB_RETRIED", json!({}), |job, outbox| {
            if job.task.queue().is_none() {
                return Err(Error::Refused(format!(
                    "the job {id} is an unreadable message, and can only be discarded"
                )));
            }
            outbox.retry(job);
            Ok(())
        })
    }

    /// A run whose job is discarded ends rejected. Its files stay in the archive, so it can be replayed.
    pub fn discard_job(&self, id: &str, reason: &str) -> Result<()> {
        let reason = checked_reason(reason)?;
        self.decide_parked(id, "JOB_DISCARDED", json!({"reason": reason}), |job, outbox| {
            if let Task::PickUp { run } | Task::Parse { run } | Task::Observe { run } = job.task {
                let reasons = vec![Reason::new("job_discarded", reason)];
                runs::conclude(
                    self.backend(),
                    runs::load(self.backend(), &job.tenant, run)?,
                    RunStatus::Rejected,
                    reasons,
                    outbox,
                )?;
            }
            if let Task::Fetch { fetch } = job.task {
                self.pipeline.end_fetch(
                    &self.stored_fetch(fetch)?,
                    &Ending::Skipped("job_discarded".into()),
                    outbox,
                )?;
            }
            intake::discard(job, reason, outbox);
            Ok(())
        })
    }

    /// Sees a retried job through, unless it is a command whose time has not come.
    pub fn see_retry_through(&self, id: &str, work: Work) -> Result<()> {
        let job = self.pipeline.jobs().get(&self.tenant.id, id)?;
        let is_scheduled = job.is_some_and(|job| job.task.wait_from(self.backend().clock.now()).is_some());
        if is_scheduled { Ok(()) } else { self.see_through(id, work) }
    }

    fn decide_parked(
        &self,
        id: &str,
        action: &str,
        details: serde_json::Value,
        decide: impl Fn(&Stored<Job>, &mut Outbox<'_>) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.pipeline.jobs();
        jobs.transact(|outbox| {
            let job = jobs.get(&self.tenant.id, id)?.ok_or_else(|| Error::NotFound(format!("there is no job {id}")))?;
            if job.status != JobStatus::Parked {
                return Err(Error::Refused(format!("the job {id} is {}, not parked", job.status)));
            }
            outbox.put(&self.operator_did(action, ("JOB", id.into()), details.clone()), Condition::Absent);
            decide(&job, outbox)
        })
    }
}
