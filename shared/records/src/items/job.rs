use std::fmt;

use jiff::Timestamp;
use offerline_domain::{FetchId, RunId, SourceId, TenantId};
use offerline_ports::{Key, Queue};
use serde::{Deserialize, Serialize};

use super::{Record, partition, sortable_time};
use crate::network::NetworkTask;
use crate::sales::SalesTask;

/// Spreads the index of due times, which every job writes to, over this many partitions.
pub const DUE_SHARDS: u64 = 4;

/// What a job does next. A run has one job, which goes from `PickUp` through `Parse` to `Observe`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Task {
    /// What another system asks for, as it was sent.
    Command {
        body: String,
        received_at: Timestamp,
    },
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
    pub fn queue(&self) -> Option<Queue> {
        match self {
            Self::Command { .. } | Self::Fetch { .. } => Some(Queue::Fetch),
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
    pub fn key_of(tenant: &TenantId, id: &str) -> Key {
        Key::new(partition(tenant, format_args!("job#{id}")), "job")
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
                let shard = xxhash_rust::xxh3::xxh3_64(self.id.as_bytes()) % DUE_SHARDS;
                Some(Key::new(Self::due_partition(shard), sortable_time(self.resend_at)))
            }
            JobStatus::Parked => Some(Key::new(Self::parked_partition(&self.tenant), sortable_time(self.updated_at))),
            JobStatus::Done => None,
        }
    }
}
