//! Getting jobs going again: after a lost message, a dead worker, or an operator's decision.

use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::{MAX_DELAY, Queue, Result};
use offerline_records::{DUE_SHARDS, Job, JobStatus, Stored, Task, get, get_or, sortable_time};

use crate::{Jobs, LEASE, MESSAGE_GRACE};

/// For each shard in one sweep. The rest waits for the next.
const SWEEP_LIMIT: usize = 2_000;
const MAX_KEPT_BODY_BYTES: usize = 48 * 1024;

impl Jobs<'_> {
    /// Sends a message again for each job that is overdue or has lost its lease, and returns how many.
    pub fn sweep(&self) -> Result<usize> {
        let mut sent = 0;
        for job in self.unfinished(self.now(), SWEEP_LIMIT)? {
            if job.resend_at > self.now() {
                continue;
            }
            // A long queue looks just like a lost message, so each further one waits longer.
            let pause = (MESSAGE_GRACE * (1 << job.resends.min(4))).min(MAX_DELAY);
            let noted = Job { resend_at: self.now() + pause, resends: job.resends + 1, ..job.record.clone() };
            if let Some(job) = self.replace(&job, noted)? {
                self.send(&job);
                sent += 1;
            }
        }
        Ok(sent)
    }

    /// Sends a message for each job of those queues that could start now, and returns how many. For a worker that has
    /// found the queues empty, and so need not wait for a sweep to know that a message is lost.
    pub fn resend_startable(&self, queues: &[Queue]) -> Result<usize> {
        let mut jobs = self.unfinished(self.now() + LEASE + MESSAGE_GRACE, SWEEP_LIMIT)?;
        jobs.retain(|job| job.task.queue().is_some_and(|queue| queues.contains(&queue)) && self.may_start(job));
        // One that may start a moment early would only get a delayed message, again and again.
        jobs.retain(|job| job.status != JobStatus::Pending || job.due_at <= self.now());
        jobs.iter().try_for_each(|job| self.try_send(job))?;
        Ok(jobs.len())
    }

    /// Pending and running jobs of all tenants that the sweep would look at before that time.
    pub fn unfinished(&self, before: Timestamp, limit: usize) -> Result<Vec<Stored<Job>>> {
        let mut jobs = Vec::new();
        for shard in 0..DUE_SHARDS {
            jobs.extend(self.indexed(&Job::due_partition(shard), Some(&sortable_time(before)), limit)?);
        }
        jobs.retain(|job| matches!(job.status, JobStatus::Pending | JobStatus::Running));
        Ok(jobs)
    }

    pub fn parked_jobs(&self, tenant: &TenantId, limit: usize) -> Result<Vec<Stored<Job>>> {
        let mut jobs = self.indexed(&Job::parked_partition(tenant), None, limit)?;
        jobs.retain(|job| job.status == JobStatus::Parked);
        Ok(jobs)
    }

    fn indexed(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<Stored<Job>>> {
        let entries = self.backend.table.query_index(partition, before, limit)?;
        entries.iter().filter_map(|entry| get(self.backend, &entry.key).transpose()).collect()
    }

    /// Makes a pending job due now.
    pub fn wake(&self, tenant: &TenantId, id: &str) -> Result<()> {
        let is_waiting = |job: &Stored<Job>| job.status == JobStatus::Pending && job.due_at > self.now();
        let Some(job) = self.get(tenant, id)?.filter(is_waiting) else { return Ok(()) };
        self.replace(&job, self.pending(job.record.clone(), Duration::ZERO))?.inspect(|job| self.send(job));
        Ok(())
    }

    /// A job that is done needs no message, and one that is being worked on has had another.
    pub(crate) fn park_dead_lettered(&self, job: &Stored<Job>) -> Result<()> {
        if matches!(job.status, JobStatus::Done | JobStatus::Parked) || self.is_being_worked_on(job) {
            return Ok(());
        }
        let last_failure = job.failure.as_ref().map(|failure| format!("; the last failure was: {failure}"));
        let failure = format!("its message was dead-lettered{}", last_failure.unwrap_or_default());
        self.replace(job, self.parked(job.record.clone(), failure)).map(drop)
    }

    /// Keeps a message that cannot be run where an operator sees it.
    pub fn park_unreadable(&self, tenant: &TenantId, body: &str, why: &str) -> Result<()> {
        let id = format!("unreadable-{:016x}", xxhash_rust::xxh3::xxh3_64(body.as_bytes()));
        let task = Task::Unreadable { body: body[..body.floor_char_boundary(MAX_KEPT_BODY_BYTES)].into() };
        let job = self.new_job(tenant, id, task, Duration::ZERO);
        let job = self.parked(job, why.into());
        self.replace(&get_or(self.backend, job.clone())?, job).map(drop)
    }
}

impl crate::Outbox<'_> {
    /// Gives a parked job a fresh set of attempts.
    pub fn retry(&mut self, job: &Stored<Job>) {
        let fresh = Job { attempts: 0, failure: None, ..job.record.clone() };
        self.put_job(self.jobs().pending(fresh, Duration::ZERO), job.unchanged);
    }

    /// Ends a parked job without running it.
    pub fn discard(&mut self, job: &Stored<Job>) {
        self.put_job(self.jobs().with_status(job.record.clone(), JobStatus::Done), job.unchanged);
    }
}
