//! Seeing a run through to its end.

use std::time::Duration;

use offerline_domain::{FetchId, RunId};
use offerline_pipeline::fetch;
use offerline_pipeline::runs::{job_id, load, match_job_id, publish_job_id};
use offerline_ports::Queue;
use offerline_records::{JobStatus, LogHead, Run, RunStatus, Task, Turn};

use crate::{Error, FetchReport, FetchStatus, Operations, Result};

const LOCAL_POLL: Duration = Duration::from_millis(50);
const REMOTE_POLL: Duration = Duration::from_millis(400);
/// How many runs ahead in the line are spared the rest of their pause after a failure.
const RUNS_TO_WAKE: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Whether this process works the queues. On AWS the functions do.
    pub here: bool,
    /// Whether to include matching. Without it, matching is left to a later command or to `serve`.
    pub matching: bool,
}

impl Work {
    /// Later steps first, so that a run is finished before the next is started. Fetches are not among them, since
    /// nobody waits for a supplier that they did not ask for.
    pub fn queues(self) -> &'static [Queue] {
        const QUEUES: [Queue; 5] = [Queue::DeadLetter, Queue::Observe, Queue::Parse, Queue::Inbox, Queue::Match];
        &QUEUES[..QUEUES.len() - usize::from(!self.matching)]
    }
}

impl Operations {
    /// Returns once the run has ended and all that follows from it is stored. That includes finishing what an
    /// interrupted command left.
    pub fn wait_for(&self, id: RunId, work: Work) -> Result<Run> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        let turn = load(backend, tenant, id)?.place_in_line();
        for ahead in Turn::line(backend, &turn, None, RUNS_TO_WAKE)? {
            self.pipeline.jobs().wake(tenant, &job_id(ahead.run))?;
        }
        if let Some(failure) = self.wait_for_job(&job_id(id), work)? {
            return Err(Error::Stuck(format!("run {id} is accepted and kept, but {failure}")));
        }
        let run = load(backend, tenant, id)?.record;
        let mut follow_ups = vec![publish_job_id(id, run.pass)];
        if work.matching && run.status != RunStatus::Pending {
            follow_ups.push(match_job_id(LogHead::load(backend, tenant)?.entries));
        }
        for job in follow_ups {
            if let Some(failure) = self.wait_for_job(&job, work)? {
                tracing::warn!("run {id} has ended, but {failure}");
            }
        }
        if work.here {
            self.pipeline.work_until_idle(work.queues())?;
        }
        Ok(run)
    }

    /// Returns once the fetch and its runs have ended, or it is parked, has failed once, or has more than `patience`
    /// to wait. It goes on without the caller if `serve` runs, and on AWS.
    pub fn wait_for_fetch(&self, id: FetchId, work: Work, patience: Duration) -> Result<FetchReport> {
        let (clock, jobs) = (&self.backend().clock, self.pipeline.jobs());
        loop {
            let job = jobs.get(&self.tenant.id, &fetch::job_id(id))?.filter(|_| work.here);
            if let Some(job) = &job
                && (self.pipeline.work_on(job)? || self.pipeline.work_or_recover(work.queues())?)
            {
                continue;
            }
            let report = self.fetch_report(id)?;
            let is_a_long_wait =
                report.resumes_at.is_some_and(|at| at > clock.now() + patience || report.reason.is_some());
            if report.ended_at.is_some() || report.status == FetchStatus::Parked || is_a_long_wait {
                report.runs.iter().try_for_each(|run| self.wait_for(run.run, work).map(drop))?;
                return self.fetch_report(id);
            }
            clock.sleep(REMOTE_POLL);
        }
    }

    /// Returns why it will not be done soon, if it will not.
    fn wait_for_job(&self, id: &str, work: Work) -> Result<Option<String>> {
        let mut reported = None;
        while let Some(job) = self.pipeline.jobs().get(&self.tenant.id, id)? {
            if let Some(failure) = job.failure.as_ref().filter(|_| !work.here && job.failure != reported) {
                tracing::warn!("the job {id} failed: {failure}");
                reported.clone_from(&job.failure);
            }
            match (job.status, &job.failure) {
                (JobStatus::Done, _) => break,
                (JobStatus::Parked, Some(failure)) => {
                    return Ok(Some(format!("the job {id} is parked (see `offerline jobs`): {failure}")));
                }
                (JobStatus::Pending, Some(failure)) if work.here && job.due_at > self.backend().clock.now() => {
                    return Ok(Some(format!(
                        "the job {id} failed; the next `ingest` or `serve` retries it: {failure}"
                    )));
                }
                _ if !work.here => self.backend().clock.sleep(REMOTE_POLL),
                _ if self.pipeline.work_or_recover(work.queues())? => {}
                _ if job.task.queue() == Some(Queue::Fetch) && self.pipeline.work_on(&job)? => {}
                _ => self.backend().clock.sleep(LOCAL_POLL),
            }
        }
        Ok(None)
    }

    /// For a job that an operator has just started or retried.
    pub fn see_through(&self, job: &str, work: Work) -> Result<()> {
        if let Some(Task::Fetch { fetch }) = self.pipeline.jobs().get(&self.tenant.id, job)?.map(|it| it.record.task) {
            let report = self.wait_for_fetch(fetch, work, Duration::ZERO)?;
            let failure = report.reason.filter(|_| report.ended_at.is_none());
            return failure.map_or(Ok(()), |failure| Err(Error::Stuck(format!("the job {job} failed: {failure}"))));
        }
        let failure = self.wait_for_job(job, work)?;
        if work.here {
            self.pipeline.work_until_idle(work.queues())?;
        }
        failure.map_or(Ok(()), |failure| Err(Error::Stuck(failure)))
    }
}
