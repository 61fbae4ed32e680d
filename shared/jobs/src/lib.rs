//! The job engine. The table is the truth and a queue message is a hint.
//!
//! A job is written in the same transaction as the change that causes it, and its message is sent afterwards. A sweep
//! sends again whatever is overdue, so a lost message costs a minute. A worker holds a lease, and all that it writes
//! commits together with the job's next state, on condition that the lease is still its own.

mod outbox;
mod recovery;
#[cfg(test)]
mod tests;
mod worker;

use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::{Backend, Error, MAX_DELAY, Queue, Result};
use offerline_records::{Job, JobStatus, Stored, Task, Transaction, get};
use serde::{Deserialize, Serialize};

pub use outbox::Outbox;
pub use worker::{Handler, Next};

/// Longer than a Lambda function can run.
pub const LEASE: Duration = Duration::from_secs(16 * 60);
pub const MAX_ATTEMPTS: u32 = 8;
/// How long a message may take before the sweep takes it for lost.
const MESSAGE_GRACE: Duration = Duration::from_secs(60);
/// Lambda stops a chain of about 16 invocations. Past this many the sweep starts a new chain.
const MAX_HOPS: u32 = 12;
/// A fetch comes back for each wait, so the template exempts its function from that limit.
const MAX_FETCH_HOPS: u32 = 200;
const MAX_CONFLICTS: u32 = 30;

#[derive(Serialize, Deserialize)]
struct Message {
    tenant: TenantId,
    job: String,
    hops: u32,
}

#[derive(Clone, Copy)]
pub struct Jobs<'a> {
    backend: &'a Backend,
    /// How many messages have led to this invocation.
    hops: u32,
}

impl<'a> Jobs<'a> {
    pub fn new(backend: &'a Backend) -> Self {
        Self { backend, hops: 0 }
    }

    pub fn get(&self, tenant: &TenantId, id: &str) -> Result<Option<Stored<Job>>> {
        get(self.backend, &Job::key_of(tenant, id))
    }

    /// Builds a transaction and commits it, starting again whenever another writer gets there first.
    pub fn transact<T, E: From<Error>>(&self, mut build: impl FnMut(&mut Outbox<'a>) -> Result<T, E>) -> Result<T, E> {
        for conflicts in 0..MAX_CONFLICTS {
            let mut outbox = Outbox::new(*self);
            let built = build(&mut outbox)?;
            match outbox.commit() {
                Err(Error::Conflict) => self.give_way(conflicts),
                committed => return Ok(committed.map(|()| built)?),
            }
        }
        Err(Error::Conflict.into())
    }

    fn give_way(&self, conflicts: u32) {
        let longest_millis = 2 << conflicts.min(8);
        self.backend.clock.sleep(Duration::from_millis(self.backend.entropy.next() % longest_millis));
    }

    /// Whether a worker holds the job and may still be at it.
    pub fn is_being_worked_on(&self, job: &Job) -> bool {
        job.status == JobStatus::Running
            && job.due_at > self.now()
            && !job.worker.as_deref().is_some_and(|worker| self.backend.workers.has_ended(worker))
    }

    fn may_start(&self, job: &Job) -> bool {
        // A delayed message can come a moment early by this machine's clock.
        let is_due = job.due_at <= self.now() + Duration::from_secs(1);
        match job.status {
            JobStatus::Pending => is_due,
            JobStatus::Running => !self.is_being_worked_on(job),
            JobStatus::Done | JobStatus::Parked => false,
        }
    }

    fn now(&self) -> Timestamp {
        self.backend.clock.now()
    }

    fn new_job(&self, tenant: &TenantId, id: String, task: Task, delay: Duration) -> Job {
        let now = self.now();
        let job = Job {
            tenant: tenant.clone(),
            id,
            task,
            status: JobStatus::Pending,
            attempts: 0,
            due_at: now,
            resend_at: now,
            resends: 0,
            worker: None,
            failure: None,
            updated_at: now,
        };
        self.pending(job, delay)
    }

    /// Nothing makes a scheduled command due before its time.
    fn pending(&self, job: Job, delay: Duration) -> Job {
        let now = self.now();
        let delay = delay.max(job.task.wait_from(now).unwrap_or_default());
        let due_at = now.saturating_add(delay).unwrap_or(Timestamp::MAX);
        let resend_at = if self.can_send(&job, delay) { due_at + MESSAGE_GRACE } else { due_at };
        Job { due_at, resend_at, resends: 0, ..self.with_status(job, JobStatus::Pending) }
    }

    fn with_status(&self, job: Job, status: JobStatus) -> Job {
        Job { status, worker: None, updated_at: self.now(), ..job }
    }

    fn parked(&self, job: Job, failure: String) -> Job {
        tracing::error!(tenant = %job.tenant, job = job.id, failure, "job parked");
        Job { failure: Some(failure), ..self.with_status(job, JobStatus::Parked) }
    }

    fn can_send(&self, job: &Job, delay: Duration) -> bool {
        delay <= MAX_DELAY && self.hops < if job.task.queue() == Some(Queue::Fetch) { MAX_FETCH_HOPS } else { MAX_HOPS }
    }

    /// A failure is only logged, because the sweep makes up for it.
    fn send(&self, job: &Job) {
        if let Err(error) = self.try_send(job) {
            tracing::warn!(tenant = %job.tenant, job = job.id, %error, "message not sent");
        }
    }

    fn try_send(&self, job: &Job) -> Result<()> {
        let delay = match job.status {
            JobStatus::Pending => job.due_at.duration_since(self.now()).try_into().unwrap_or_default(),
            _ => Duration::ZERO,
        };
        let Some(queue) = job.task.queue().filter(|_| self.can_send(job, delay)) else { return Ok(()) };
        let message = Message { tenant: job.tenant.clone(), job: job.id.clone(), hops: self.hops + 1 };
        let body = serde_json::to_string(&message).expect("a message has text keys");
        self.backend.queues.send(queue, &body, delay)
    }

    /// Replaces a job unless someone else has changed it. Returns it as stored if it did.
    fn replace(&self, old: &Stored<Job>, new: Job) -> Result<Option<Stored<Job>>> {
        let mut transaction = Transaction::new(self.backend);
        new.put(&mut transaction, old.unchanged);
        let unchanged = transaction.written();
        match transaction.commit() {
            Err(Error::Conflict) => Ok(None),
            committed => committed.map(|()| Some(Stored { record: new, unchanged })),
        }
    }
}
