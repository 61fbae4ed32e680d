//! What other systems ask for. A command is kept as a job, whose id comes from its sender's id and makes it run once.

mod body;
mod loyalty;
mod suppliers;

use jiff::SignedDuration;
use offerline_domain::TenantId;
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Error, Queue, Result};
use offerline_records::intake::{Channel, Command, CommandHeader, CommandResult};
use offerline_records::{Job, JobStatus, Task};
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use self::body::MAX_BODY_BYTES;
use self::body::{Body, Request, header};
use crate::Pipeline;

const HORIZON_DAYS: i64 = 90;
/// Quoting makes six bytes of a control character.
const CUT_BODY_BYTES: usize = MAX_BODY_BYTES / 3;

/// Why a command is not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    PayloadInvalid(String),
    #[error("`execute_at` is more than {HORIZON_DAYS} days ahead")]
    ScheduleTooFar,
    #[error("the event id `{0}` came before with another body")]
    EventIdConflict(String),
}

/// The command is kept. This says nothing of its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Acknowledgement {
    pub event_id: String,
    pub status: JobStatus,
    /// It had come before.
    pub duplicate: bool,
}

pub fn job_id(event_id: &str) -> String {
    format!("command-{}", digest(event_id))
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

impl Pipeline {
    /// For a sender that hears the answer: nothing is kept of a command that is refused.
    pub fn take_command(
        &self,
        tenant: &TenantId,
        source: Channel,
        text: &str,
    ) -> Result<Result<Acknowledgement, Refusal>> {
        let checked = Body::read(text).map_err(Refusal::PayloadInvalid).and_then(|body| Ok((self.check(&body)?, body)));
        match checked {
            Ok((failure, body)) => self.keep_once(tenant, source, text, &body, failure),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// For SQS. `tenant` is the one that the deployment bound to the queue.
    pub fn take_from_broker(&self, tenant: &TenantId, text: &str) -> Result<()> {
        self.take_or_park(tenant, Channel::Sqs, text)
    }

    /// For a sender that hears no refusal: what cannot be taken is parked.
    pub fn take_or_park(&self, tenant: &TenantId, source: Channel, text: &str) -> Result<()> {
        let body = Body::read(text);
        let why = match &body {
            Ok(body) => {
                let failure = self.check(body).unwrap_or_else(|refusal| Some(refusal.to_string()));
                let Err(refusal) = self.keep_once(tenant, source, text, body, failure)? else { return Ok(()) };
                refusal.to_string()
            }
            Err(why) => why.clone(),
        };
        // It has no id of its own to be found by.
        let header = header(format!("refused-{}", digest(text)), source, self.backend.clock.now(), body.as_ref().ok());
        self.keep(tenant, &command(header, text), Some(why)).map(drop)
    }

    /// Jobs' messages and the intake's commands share one dead-letter queue. A command is tried once more from there.
    pub fn take_dead_letter(&self, intake_tenant: &TenantId, text: &str) -> Result<()> {
        match Body::read(text) {
            Ok(_) => self.take_from_broker(intake_tenant, text),
            Err(_) => self.handle_message(Queue::DeadLetter, text),
        }
    }

    /// Returns the failure to park it with, if it can be taken but not run.
    fn check(&self, body: &Body<'_>) -> Result<Option<String>, Refusal> {
        let request = body.request().map_err(Refusal::PayloadInvalid)?;
        let horizon = self.backend.clock.now() + SignedDuration::from_hours(24 * HORIZON_DAYS);
        match request {
            _ if body.execute_at().is_some_and(|at| at > horizon) => Err(Refusal::ScheduleTooFar),
            Request::Unknown(failure) => Ok(Some(failure)),
            _ => Ok(None),
        }
    }

    fn keep_once(
        &self,
        tenant: &TenantId,
        source: Channel,
        text: &str,
        body: &Body<'_>,
        failure: Option<String>,
    ) -> Result<Result<Acknowledgement, Refusal>> {
        let event_id = body.event_id.to_string();
        let status = if failure.is_some() { JobStatus::Parked } else { JobStatus::Pending };
        let command = command(header(event_id.clone(), source, self.backend.clock.now(), Some(body)), text);
        let is_the_same = |first: &Command| Body::read(&first.body).is_ok_and(|first| first.is_same_as(body));
        Ok(match self.keep(tenant, &command, failure)? {
            None => Ok(Acknowledgement { event_id, status, duplicate: false }),
            Some(first) if first.task.command().is_some_and(is_the_same) => {
                Ok(Acknowledgement { event_id, status: first.status, duplicate: true })
            }
            Some(_) => Err(Refusal::EventIdConflict(event_id)),
        })
    }

    /// Returns the job that has this id already, if there is one.
    fn keep(&self, tenant: &TenantId, command: &Command, failure: Option<String>) -> Result<Option<Job>> {
        let id = job_id(&command.header.event_id);
        self.jobs().transact(|outbox| {
            let first = self.jobs().get(tenant, &id)?;
            let task = || Task::Command(Box::new(command.clone()));
            match (&first, &failure) {
                (Some(_), _) => {}
                (None, Some(failure)) => outbox.park_new(tenant, id.clone(), task(), failure.clone()),
                (None, None) => outbox.enqueue_new(tenant, id.clone(), task()),
            }
            Ok(first.map(|job| job.record))
        })
    }

    pub(crate) fn run_command(&self, job: &Job, command: &Command, outbox: &mut Outbox<'_>) -> Result<Next> {
        // A job may start a moment early, and until its time a command can be cancelled.
        if let Some(wait) = job.task.wait_from(self.backend.clock.now()) {
            return Ok(Next::Wait(wait));
        }
        let header = &command.header;
        let result = match Body::read(&command.body).and_then(|body| body.request()).map_err(Error::Invalid)? {
            Request::Suppliers(request) => {
                CommandResult::Asked { fetches: self.ask_suppliers(&job.tenant, header, request)? }
            }
            Request::Ledger(posting) => {
                CommandResult::Posted(Box::new(self.post_to_ledger(job, header, &posting, outbox)?))
            }
            Request::Unknown(failure) => return Err(Error::Invalid(failure)),
        };
        Ok(Next::DoneAs(Task::Command(Box::new(Command { result: Some(result), ..command.clone() }))))
    }
}

fn command(header: CommandHeader, text: &str) -> Command {
    let fits = text.len() <= MAX_BODY_BYTES && serde_json::json!(text).to_string().len() <= 2 * (MAX_BODY_BYTES + 1);
    let body = if fits { text } else { &text[..text.floor_char_boundary(CUT_BODY_BYTES)] };
    Command { header, body: body.into(), body_is_cut: !fits, result: None }
}
