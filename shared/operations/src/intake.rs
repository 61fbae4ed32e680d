//! Other systems' commands: taking them, finding them, and deciding on those that wait.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use offerline_jobs::Outbox;
use offerline_pipeline::intake::job_id;
pub use offerline_pipeline::intake::{Acknowledgement, MAX_BODY_BYTES, Refusal};
use offerline_ports::Condition;
use offerline_records::intake::{Channel, Command, CommandHeader, CommandListing, CommandResult};
use offerline_records::{Job, JobStatus, Stored, Task, get};
use serde::Serialize;
use serde_json::json;

use crate::decisions::checked_reason;
use crate::{Error, Operations, Result, Work};

pub const MAX_PAGE_SIZE: usize = 200;
/// A total counts this far, or to the end of the page that is asked for.
const COUNTED: usize = 1_000;
const MAX_DEPTH: usize = 10_000;
const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum IntakeError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("there is no command `{0}`")]
    NotFound(String),
    #[error("the command `{event_id}` is {status}, not parked")]
    NotParked { event_id: String, status: JobStatus },
    #[error("the command `{event_id}` is {status}, and only a pending one whose time has not come can be cancelled")]
    NotScheduled { event_id: String, status: JobStatus },
    #[error("{0}")]
    ReasonRequired(String),
    #[error("pages count from 1, hold 1 to {MAX_PAGE_SIZE} commands, and reach the latest {MAX_DEPTH}")]
    PageInvalid,
}

impl IntakeError {
    /// Stable, for programs.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Refused(Refusal::PayloadInvalid(_)) => "intake_payload_invalid",
            Self::Refused(Refusal::ScheduleTooFar) => "intake_schedule_too_far",
            Self::Refused(Refusal::EventIdConflict(_)) => "intake_event_id_conflict",
            Self::NotFound(_) => "intake_command_not_found",
            Self::NotParked { .. } => "intake_command_not_parked",
            Self::NotScheduled { .. } => "intake_command_not_scheduled",
            Self::ReasonRequired(_) => "intake_reason_required",
            Self::PageInvalid => "intake_page_invalid",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Retry,
    Discard,
    Cancel,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommandView {
    #[serde(flatten)]
    pub header: CommandHeader,
    pub status: JobStatus,
    pub attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub last_failure: Option<String>,
    pub result: Option<CommandResult>,
    pub updated_at: Timestamp,
    /// Those that would be accepted now.
    pub actions: Vec<Action>,
    /// Its id among the jobs.
    pub job: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommandDetails {
    #[serde(flatten)]
    pub command: CommandView,
    pub body: String,
    pub body_is_cut: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommandPage {
    pub items: Vec<CommandView>,
    pub page: usize,
    pub size: usize,
    pub total: usize,
    /// There are more than `total`.
    pub total_is_capped: bool,
}

impl Operations {
    /// Returns once the command is kept, without running it.
    pub fn send_command(&self, source: Channel, body: &[u8]) -> Result<Acknowledgement> {
        self.check_is_active()?;
        // An oversized body may have been cut off inside a character, and is refused for its size.
        let text = match str::from_utf8(body) {
            Err(error) if body.len() <= MAX_BODY_BYTES => {
                return Err(
                    IntakeError::from(Refusal::PayloadInvalid(format!("the command is not UTF-8: {error}"))).into()
                );
            }
            _ => String::from_utf8_lossy(body),
        };
        Ok(self.pipeline.take_command(&self.tenant.id, source, &text)?.map_err(IntakeError::from)?)
    }

    /// The latest change first. Pages count from 1.
    pub fn commands(&self, status: Option<JobStatus>, page: usize, size: usize) -> Result<CommandPage> {
        let end = page.saturating_mul(size);
        if size > MAX_PAGE_SIZE || !(1..=MAX_DEPTH).contains(&end) {
            return Err(IntakeError::PageInvalid.into());
        }
        let is_wanted = |it: JobStatus| status.is_none_or(|wanted| wanted == it);
        let (counted, mut listed) = (end.max(COUNTED), Vec::new());
        for status in JobStatus::ALL.into_iter().filter(|it| is_wanted(*it)) {
            for partition in CommandListing::partitions(&self.tenant.id, status) {
                listed.extend(self.backend().table.query_index(&partition, None, counted + 1)?);
            }
        }
        listed.sort_unstable_by(|one, other| one.index.sort.cmp(&other.index.sort));
        // A command that moves on meanwhile can be in two lists, or in one that it has left.
        let mut seen = HashSet::new();
        listed.retain(|entry| seen.insert(entry.key.clone()));
        let mut items = Vec::new();
        for entry in listed.iter().take(end).skip(end - size) {
            let job = get::<Job>(self.backend(), &CommandListing::job_key(&entry.key))?;
            items.extend(job.filter(|job| is_wanted(job.status)).and_then(|job| self.details_of(job.record)));
        }
        let items = items.into_iter().map(|details| details.command).collect();
        Ok(CommandPage { items, page, size, total: listed.len().min(counted), total_is_capped: listed.len() > counted })
    }

    pub fn command(&self, event_id: &str) -> Result<CommandDetails> {
        let details = self.details_of(self.job_of_command(event_id)?.record);
        Ok(details.ok_or_else(|| IntakeError::NotFound(event_id.into()))?)
    }

    /// Makes a parked command pending, with no attempts and no failure. A scheduled one still waits for its time.
    pub fn retry_command(&self, event_id: &str) -> Result<CommandView> {
        self.decide_on_command(event_id, Action::Retry, None, |job, outbox| outbox.retry(job))
    }

    /// Ends a parked command without running it.
    pub fn discard_command(&self, event_id: &str, reason: &str) -> Result<CommandView> {
        let reason = required(reason)?;
        self.decide_on_command(event_id, Action::Discard, Some(reason), |job, outbox| discard(job, reason, outbox))
    }

    /// Ends a pending command whose time has not come. If a worker takes it first, this fails.
    pub fn cancel_command(&self, event_id: &str, reason: &str) -> Result<CommandView> {
        let reason = required(reason)?;
        self.decide_on_command(event_id, Action::Cancel, Some(reason), |job, outbox| {
            end(job, CommandResult::Cancelled { reason: reason.into() }, outbox)
        })
    }

    /// Returns once the command is done or parked, or has to wait for its time or a retry.
    pub fn wait_for_command(&self, event_id: &str, work: Work) -> Result<CommandView> {
        loop {
            let job = self.job_of_command(event_id)?;
            let is_waiting = job.status == JobStatus::Pending && job.due_at > self.backend().clock.now();
            if is_waiting || matches!(job.status, JobStatus::Done | JobStatus::Parked) {
                return Ok(self.command(event_id)?.command);
            }
            if !(work.here && self.pipeline.work_on(&job)?) {
                self.backend().clock.sleep(POLL);
            }
        }
    }

    fn decide_on_command(
        &self,
        event_id: &str,
        action: Action,
        reason: Option<&str>,
        decide: impl Fn(&Stored<Job>, &mut Outbox<'_>) -> Job,
    ) -> Result<CommandView> {
        let decided = self.pipeline.jobs().transact(|outbox| {
            let job = self.job_of_command(event_id)?;
            if !self.actions_on(&job).contains(&action) {
                let (event_id, status) = (event_id.into(), job.status);
                return Err(Error::from(match action {
                    Action::Cancel => IntakeError::NotScheduled { event_id, status },
                    Action::Retry | Action::Discard => IntakeError::NotParked { event_id, status },
                }));
            }
            let done = match action {
                Action::Retry => "COMMAND_RETRIED",
                Action::Discard => "COMMAND_DISCARDED",
                Action::Cancel => "COMMAND_CANCELLED",
            };
            let details = json!({"reason": reason, "failure": job.failure});
            outbox.put(&self.operator_did(done, ("COMMAND", event_id.into()), details), Condition::Absent);
            Ok(decide(&job, outbox))
        })?;
        Ok(self.details_of(decided).ok_or_else(|| IntakeError::NotFound(event_id.into()))?.command)
    }

    fn job_of_command(&self, event_id: &str) -> Result<Stored<Job>> {
        let job = self.pipeline.jobs().get(&self.tenant.id, &job_id(event_id))?;
        Ok(job.ok_or_else(|| IntakeError::NotFound(event_id.into()))?)
    }

    fn actions_on(&self, job: &Job) -> Vec<Action> {
        match job.status {
            JobStatus::Parked => vec![Action::Retry, Action::Discard],
            JobStatus::Pending if job.task.wait_from(self.backend().clock.now()).is_some() => vec![Action::Cancel],
            _ => Vec::new(),
        }
    }

    fn details_of(&self, job: Job) -> Option<CommandDetails> {
        let actions = self.actions_on(&job);
        let Task::Command(command) = job.task else { return None };
        let Command { header, body, body_is_cut, result } = *command;
        let command = CommandView {
            header,
            status: job.status,
            attempts: job.attempts,
            next_attempt_at: (job.status == JobStatus::Pending).then_some(job.due_at),
            last_failure: job.failure,
            result,
            updated_at: job.updated_at,
            actions,
            job: job.id,
        };
        Some(CommandDetails { command, body, body_is_cut })
    }
}

fn required(reason: &str) -> Result<&str, IntakeError> {
    checked_reason(reason).map_err(|error| IntakeError::ReasonRequired(error.to_string()))
}

/// Ends any job without running it. A command keeps the reason.
pub(crate) fn discard(job: &Stored<Job>, reason: &str, outbox: &mut Outbox<'_>) -> Job {
    end(job, CommandResult::Discarded { reason: reason.into() }, outbox)
}

fn end(job: &Stored<Job>, result: CommandResult, outbox: &mut Outbox<'_>) -> Job {
    let mut job = job.clone();
    if let Task::Command(command) = &mut job.record.task {
        command.result = Some(result);
    }
    outbox.discard(&job)
}
