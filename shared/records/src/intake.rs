//! Other systems' commands. A command is its job's task, so its status, attempts and failure are stored once.

use std::fmt;

use jiff::Timestamp;
use offerline_domain::{FetchId, TenantId};
use offerline_ports::Key;
use serde::{Deserialize, Serialize};

use crate::loyalty::{Label, Receipt};
use crate::{DUE_SHARDS, Job, JobStatus, Record, partition, sortable};

/// The way by which a request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Cli,
    Http,
    Sqs,
    Kafka,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    #[serde(flatten)]
    pub header: CommandHeader,
    /// As it was sent.
    pub body: String,
    /// It was too large to be a command, and only its start is kept.
    pub body_is_cut: bool,
    pub result: Option<CommandResult>,
}

/// What a list shows. Of a faulty command it holds as much as could be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandHeader {
    /// The sender's, or one made from the body if the sender's cannot be used.
    pub event_id: String,
    #[serde(rename = "type")]
    pub kind: Option<Label>,
    pub source: Channel,
    pub customer_id: Option<Label>,
    pub reference: Option<Label>,
    pub occurred_at: Option<Timestamp>,
    pub received_at: Timestamp,
    pub execute_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum CommandResult {
    Posted(Box<Receipt>),
    /// The fetches that it started or joined.
    Asked {
        fetches: Vec<FetchId>,
    },
    Discarded {
        reason: String,
    },
    Cancelled {
        reason: String,
    },
}

/// A command's place in its tenant's lists, since its job's one place in the index serves the sweep. It is written
/// with each state of the job, and only leads to it.
#[derive(Serialize, Deserialize)]
pub struct CommandListing {
    tenant: TenantId,
    job: String,
    status: JobStatus,
    changed_at: Timestamp,
}

impl CommandListing {
    pub(crate) fn of(job: &Job) -> Self {
        Self { tenant: job.tenant.clone(), job: job.id.clone(), status: job.status, changed_at: job.updated_at }
    }

    /// Each has the latest change first.
    pub fn partitions(tenant: &TenantId, status: JobStatus) -> impl Iterator<Item = String> {
        (0..DUE_SHARDS).map(move |shard| Self::partition(tenant, status, shard))
    }

    pub fn job_key(listing: &Key) -> Key {
        Key::new(&listing.partition, Job::SORT_KEY)
    }

    fn partition(tenant: &TenantId, status: JobStatus, shard: u64) -> String {
        partition(tenant, format_args!("commands#{status}#{shard}"))
    }
}

impl Record for CommandListing {
    fn key(&self) -> Key {
        Key::new(Job::key_of(&self.tenant, &self.job).partition, "listing")
    }

    fn index(&self) -> Option<Key> {
        let latest_first = sortable(u64::MAX - self.changed_at.as_microsecond().unsigned_abs());
        let partition = Self::partition(&self.tenant, self.status, Job::shard_of(&self.job));
        Some(Key::new(partition, format!("{latest_first}#{}", self.job)))
    }
}
