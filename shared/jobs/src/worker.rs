use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use offerline_domain::TenantId;
use offerline_ports::{Error, MAX_DELAY, Queue, Result};
use offerline_records::{Job, JobStatus, Stored, Task};

use crate::{Jobs, LEASE, MAX_ATTEMPTS, MAX_CONFLICTS, Message, Outbox};

const NOT_A_MESSAGE: &str = "the message is not one that Offerline sends";
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_FAILURE_CHARS: usize = 2_000;

/// What becomes of a job once its handler has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Done,
    /// Done, and kept as that task, which holds its result.
    DoneAs(Task),
    /// Goes on with that task in another invocation.
    Continue(Task),
    /// Not yet. This costs no attempt.
    Wait(Duration),
    /// Goes on after that long. It has got somewhere, so earlier failures no longer count.
    Resume(Duration),
}

/// Does one task. What it puts in the outbox commits only with the job's next state; if a condition there fails, it is
/// called again. Anything else that it writes must be harmless to write twice.
pub type Handler<'h> = dyn Fn(&Job, &mut Outbox<'_>) -> Result<Next> + 'h;

impl Jobs<'_> {
    /// `Ok` means that the message can be acknowledged. A job that fails is retried through the table.
    pub fn handle_message(&self, queue: Queue, body: &str, handler: &Handler<'_>) -> Result<()> {
        // No tenant can be taken from an unreadable message, so it goes to the default one.
        let Ok(message) = serde_json::from_str::<Message>(body) else {
            return self.park_unreadable(&TenantId::default(), body, NOT_A_MESSAGE);
        };
        let Some(job) = self.get(&message.tenant, &message.job)? else { return Ok(()) };
        let jobs = Self { hops: message.hops, ..*self };
        if queue == Queue::DeadLetter {
            return jobs.park_dead_lettered(&job);
        }
        if !jobs.may_start(&job) {
            return Ok(());
        }
        if job.task.queue() != Some(queue) {
            jobs.send(&job);
            return Ok(());
        }
        jobs.work_on(&job, handler).map(drop)
    }

    /// Works on a job without waiting for its message. Returns false if it cannot start.
    pub fn work_on(&self, job: &Stored<Job>, handler: &Handler<'_>) -> Result<bool> {
        if !self.may_start(job) {
            return Ok(false);
        }
        let _span = tracing::info_span!("job", tenant = %job.tenant, job = job.id).entered();
        self.lease(job)?.map_or(Ok(()), |leased| self.work(&leased, handler)).map(|()| true)
    }

    /// The attempt is counted here, so that a task which kills its worker is parked in the end.
    fn lease(&self, job: &Stored<Job>) -> Result<Option<Stored<Job>>> {
        if job.attempts >= MAX_ATTEMPTS {
            let failure = format!("{MAX_ATTEMPTS} attempts did not finish: the worker may be out of time or memory");
            return self.replace(job, self.parked(job.record.clone(), failure)).map(|_| None);
        }
        let lease_end = self.now() + LEASE;
        let leased = Job {
            attempts: job.attempts + 1,
            due_at: lease_end,
            resend_at: lease_end,
            worker: Some(self.backend.workers.own_name().into()),
            ..self.with_status(job.record.clone(), JobStatus::Running)
        };
        self.replace(job, leased)
    }

    fn work(&self, job: &Stored<Job>, handler: &Handler<'_>) -> Result<()> {
        for conflicts in 0..MAX_CONFLICTS {
            match self.attempt(job, handler) {
                Ok(()) => return Ok(()),
                Err(Error::Conflict) if self.has_lost(job)? => return Ok(()),
                Err(Error::Conflict) => self.give_way(conflicts),
                Err(error) => return self.fail(job, &error),
            }
        }
        self.fail(job, &Error::Conflict)
    }

    fn attempt(&self, job: &Stored<Job>, handler: &Handler<'_>) -> Result<()> {
        let mut outbox = Outbox::new(*self);
        let next = catch_unwind(AssertUnwindSafe(|| handler(job, &mut outbox))).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Error::Invalid(format!("the step crashed: {}", text.unwrap_or("no message")))
        })??;
        let after = Job { failure: None, ..job.record.clone() };
        let after = match next {
            Next::Done => self.with_status(after, JobStatus::Done),
            Next::DoneAs(task) => self.with_status(Job { task, ..after }, JobStatus::Done),
            Next::Continue(task) => self.pending(Job { task, attempts: 0, ..after }, Duration::ZERO),
            Next::Wait(delay) => self.pending(Job { attempts: job.attempts - 1, ..after }, delay),
            Next::Resume(delay) => self.pending(Job { attempts: 0, ..after }, delay),
        };
        outbox.put_job(after, job.unchanged);
        outbox.commit()
    }

    fn has_lost(&self, job: &Stored<Job>) -> Result<bool> {
        Ok(self.get(&job.tenant, &job.id)?.is_none_or(|current| current.unchanged != job.unchanged))
    }

    /// If the failure was only a lost reply, the job has moved on and this changes nothing.
    fn fail(&self, job: &Stored<Job>, error: &Error) -> Result<()> {
        let failure: String = error.to_string().chars().take(MAX_FAILURE_CHARS).collect();
        if matches!(error, Error::Invalid(_)) || job.attempts >= MAX_ATTEMPTS {
            return self.replace(job, self.parked(job.record.clone(), failure)).map(drop);
        }
        tracing::warn!(attempt = job.attempts, failure, "job failed and will be retried");
        let pause = (FIRST_RETRY * (1 << (job.attempts - 1))).min(MAX_DELAY);
        let jittered = pause.mul_f64(0.8 + (self.backend.entropy.next() % 200) as f64 / 1000.0);
        let retry = self.pending(Job { failure: Some(failure), ..job.record.clone() }, jittered);
        self.replace(job, retry)?.inspect(|retry| self.send(retry));
        Ok(())
    }
}
