use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::{FetchId, RunId, SourceId, TenantId};
use offerline_ports::{Condition, Key, Queue};
use serde::{Deserialize, Serialize};

use super::{Record, Transaction, partition, sortable_time};
use crate::intake::{Command, CommandListing};
use crate::network::NetworkTask;
use crate::sales::SalesTask;

/// Spreads the index of due times, which every job writes to, and each list of commands over this many partitions.
pub const DUE_SHARDS: u64 = 4;

/// What a job does next. A run has one job, which goes from `PickUp` through `Parse` to `Observe`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Task {
    /// What another system asks for.
    Command(Box<Command>),
    Fetch {
        fetch: FetchId,
    },
    PickUp {
        run: RunId,
    },
    Parse {
        run: RunId,
    },
    Observe {
        run: RunId,
    },
    /// Moves a finished run's file out of the inbox.
    FileAway {
        run: RunId,
    },
    /// Writes a committed run's Parquet, and deletes what other attempts of that pass staged.
    Publish {
        run: RunId,
        pass: u32,
        keep: Option<String>,
    },
    MergeLayers {
        source: SourceId,
    },
    /// Brings the product index up to that entry of the tenant log.
    Match {
        entry: u64,
    },
    Network(NetworkTask),
    Sales(SalesTask),
    /// Deletes segments that have been merged into others.
    Discard {
        blobs: Vec<String>,
    },
    /// A message that could not be understood, kept for an operator.
    Unreadable {
        body: String,
    },
}

impl Task {
    pub fn command(&self) -> Option<&Command> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }

    /// How long it is until a scheduled command's time, if that has not come.
    pub fn wait_from(&self, now: Timestamp) -> Option<Duration> {
        let execute_at = self.command()?.header.execute_at.filter(|at| *at > now)?;
        Some(execute_at.duration_since(now).unsigned_abs())
    }

    pub fn queue(&self) -> Option<Queue> {
        match self {
            Self::Command(_) | Self::Fetch { .. } => Some(Queue::Fetch),
            Self::PickUp { .. } | Self::FileAway { .. } => Some(Queue::Inbox),
            Self::Parse { .. } => Some(Queue::Parse),
            Self::Observe { .. } | Self::Publish { .. } | Self::MergeLayers { .. } | Self::Discard { .. } => {
                Some(Queue::Observe)
            }
            Self::Sales(_) => Some(Queue::Observe),
            Self::Match { .. } | Self::Network(_) => Some(Queue::Match),
            Self::Unreadable { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum JobStatus {
    Pending,
    Running,
    Done,
    Parked,
}

impl JobStatus {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Running, Self::Done, Self::Parked];
}

impl FromStr for JobStatus {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let status = Self::ALL.into_iter().find(|status| status.to_string().eq_ignore_ascii_case(name));
        status.ok_or("a status is PENDING, RUNNING, DONE or PARKED")
    }
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub tenant: TenantId,
    pub id: String,
    pub task: Task,
    pub status: JobStatus,
    /// Of the current task. Waiting is not an attempt.
    pub attempts: u32,
    /// When a pending job may start, or a running job's lease ends.
    pub due_at: Timestamp,
    /// When the sweep sends its message again.
    pub resend_at: Timestamp,
    pub resends: u32,
    pub worker: Option<String>,
    pub failure: Option<String>,
    pub updated_at: Timestamp,
}

impl Job {
    /// Pending or running. A parked job is not getting on, and does not count.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.status, JobStatus::Pending | JobStatus::Running)
    }

    pub(crate) const SORT_KEY: &str = "job";

    pub fn key_of(tenant: &TenantId, id: &str) -> Key {
        Key::new(partition(tenant, format_args!("job#{id}")), Self::SORT_KEY)
    }

    /// The one way to write a job, so that a command's place in the lists always moves with it.
    pub fn put(&self, transaction: &mut Transaction<'_>, condition: Condition) {
        transaction.put(self, condition);
        if self.task.command().is_some() {
            transaction.put(&CommandListing::of(self), Condition::Always);
        }
    }

    pub(crate) fn shard_of(id: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64(id.as_bytes()) % DUE_SHARDS
    }

    pub fn due_partition(shard: u64) -> String {
        format!("due#{shard}#jobs")
    }

    pub fn parked_partition(tenant: &TenantId) -> String {
        partition(tenant, "parked")
    }
}

impl Record for Job {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, &self.id)
    }

    fn index(&self) -> Option<Key> {
        match self.status {
            JobStatus::Pending | JobStatus::Running => {
                Some(Key::new(Self::due_partition(Self::shard_of(&self.id)), sortable_time(self.resend_at)))
            }
            JobStatus::Parked => Some(Key::new(Self::parked_partition(&self.tenant), sortable_time(self.updated_at))),
            JobStatus::Done => None,
        }
    }
}
