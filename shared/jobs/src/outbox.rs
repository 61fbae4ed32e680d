use std::ops::{Deref, DerefMut};
use std::time::Duration;

use offerline_domain::TenantId;
use offerline_ports::{Condition, Result};
use offerline_records::{Job, JobStatus, Task, Transaction};

use crate::Jobs;

/// A transaction that can also start jobs. Their messages are sent once it has committed.
pub struct Outbox<'a> {
    jobs: Jobs<'a>,
    transaction: Transaction<'a>,
    to_send: Vec<Job>,
    to_wake: Vec<(TenantId, String)>,
}

impl<'a> Outbox<'a> {
    pub(crate) fn new(jobs: Jobs<'a>) -> Self {
        Self { jobs, transaction: Transaction::new(jobs.backend), to_send: Vec::new(), to_wake: Vec::new() }
    }

    pub fn jobs(&self) -> Jobs<'a> {
        self.jobs
    }

    /// Starts a job, in place of any that had this id. The transaction's other conditions must make that happen once.
    pub fn enqueue(&mut self, tenant: &TenantId, id: String, task: Task) {
        self.enqueue_in(Duration::ZERO, tenant, id, task);
    }

    /// The transaction fails if there is a job with this id.
    pub fn enqueue_new(&mut self, tenant: &TenantId, id: String, task: Task) {
        self.put_job(self.jobs.new_job(tenant, id, task, Duration::ZERO), Condition::Absent);
    }

    /// Keeps a task that cannot be run where an operator sees it. The transaction fails if there is a job with this id.
    pub fn park_new(&mut self, tenant: &TenantId, id: String, task: Task, failure: String) {
        let job = self.jobs.new_job(tenant, id, task, Duration::ZERO);
        self.put_job(self.jobs.parked(job, failure), Condition::Absent);
    }

    pub fn enqueue_in(&mut self, delay: Duration, tenant: &TenantId, id: String, task: Task) {
        self.put_job(self.jobs.new_job(tenant, id, task, delay), Condition::Always);
    }

    /// Ends another job's wait early, if this commits.
    pub fn wake(&mut self, tenant: &TenantId, id: String) {
        self.to_wake.push((tenant.clone(), id));
    }

    pub(crate) fn put_job(&mut self, job: Job, condition: Condition) {
        job.put(&mut self.transaction, condition);
        if job.status == JobStatus::Pending {
            self.to_send.push(job);
        }
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.transaction.commit()?;
        self.to_send.iter().for_each(|job| self.jobs.send(job));
        for (tenant, id) in &self.to_wake {
            if let Err(error) = self.jobs.wake(tenant, id) {
                tracing::warn!(%tenant, job = id, %error, "job not woken");
            }
        }
        Ok(())
    }
}

impl<'a> Deref for Outbox<'a> {
    type Target = Transaction<'a>;

    fn deref(&self) -> &Transaction<'a> {
        &self.transaction
    }
}

impl DerefMut for Outbox<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.transaction
    }
}
