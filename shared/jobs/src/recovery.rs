//! Getting jobs going again: after a lost message, a dead worker, or an operator's decision.

use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::{IndexEntry, MAX_DELAY, Queue, Result};
use offerline_records::{DUE_SHARDS, Job, JobStatus, Stored, Task, get, get_or, sortable_time};

use crate::{Jobs, LEASE, MESSAGE_GRACE};

/// For each shard in one sweep. The rest waits for the next.
const SWEEP_LIMIT: usize = 2_000;
const MAX_KEPT_BODY_BYTES: usize = 48 * 1024;

impl Jobs<'_> {
    /// Sends a message again for each job that is overdue or has lost its lease, and returns how many.
    pub fn sweep(&self) -> Result<usize> {
        let mut sent = 0;
        let mut overdue = self.due_entries(self.now(), SWEEP_LIMIT)?;
        // Many commands may be scheduled for one moment. Each is read when its turn comes, the oldest first, so that a
        // sweep that runs out of time has got somewhere.
        overdue.sort_by(|one, other| one.index.sort.cmp(&other.index.sort));
        for entry in overdue {
            let job = get::<Job>(self.backend, &entry.key)?;
            let Some(job) = job.filter(|job| job.is_unfinished() && job.resend_at <= self.now()) else { continue };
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
        let mut jobs = self.read_all(&self.due_entries(before, limit)?)?;
        jobs.retain(|job| job.is_unfinished());
        Ok(jobs)
    }

    pub fn parked_jobs(&self, tenant: &TenantId, limit: usize) -> Result<Vec<Stored<Job>>> {
        let mut jobs =
            self.read_all(&self.backend.table.query_index(&Job::parked_partition(tenant), None, limit)?)?;
        jobs.retain(|job| job.status == JobStatus::Parked);
        Ok(jobs)
    }

    fn due_entries(&self, before: Timestamp, limit: usize) -> Result<Vec<IndexEntry>> {
        let (mut entries, before) = (Vec::new(), sortable_time(before));
        for shard in 0..DUE_SHARDS {
            entries.extend(self.backend.table.query_index(&Job::due_partition(shard), Some(&before), limit)?);
        }
        Ok(entries)
    }

    fn read_all(&self, entries: &[IndexEntry]) -> Result<Vec<Stored<Job>>> {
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
    pub(crate) fn park_unreadable(&self, tenant: &TenantId, body: &str, why: &str) -> Result<()> {
        let id = format!("unreadable-{:016x}", xxhash_rust::xxh3::xxh3_64(body.as_bytes()));
        let task = Task::Unreadable { body: body[..body.floor_char_boundary(MAX_KEPT_BODY_BYTES)].into() };
        let job = self.new_job(tenant, id, task, Duration::ZERO);
        let job = self.parked(job, why.into());
        self.replace(&get_or(self.backend, job.clone())?, job).map(drop)
    }
}

impl crate::Outbox<'_> {
    /// Gives a parked job a fresh set of attempts. Returns it as it will be stored.
    pub fn retry(&mut self, job: &Stored<Job>) -> Job {
        let fresh = self.jobs().pending(Job { attempts: 0, failure: None, ..job.record.clone() }, Duration::ZERO);
        self.put_job(fresh.clone(), job.unchanged);
        fresh
    }

    /// Ends a job without running it, unless a worker takes it first. Returns it as it will be stored.
    pub fn discard(&mut self, job: &Stored<Job>) -> Job {
        let done = self.jobs().with_status(job.record.clone(), JobStatus::Done);
        self.put_job(done.clone(), job.unchanged);
        done
    }
}
