use std::fmt;

use jiff::Timestamp;
use offerline_domain::fetch::Yield;
use offerline_domain::guards::{Evidence, Guard};
use offerline_domain::{Coverage, CustomerId, PayloadId, RunId, SourceId, TenantId, Text};
use offerline_formats::Layout;
use offerline_ports::{Backend, BlobInfo, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Applied, ArchivedPage, FetchStep, Fetched, Record, Ticket, Totals, Turn, partition};
use crate::sales::StagedSales;
use crate::sorted::Segment;

/// An archived file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payload {
    pub id: PayloadId,
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

/// The file in the inbox that opened a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    pub key: String,
    pub version: String,
    pub size: u64,
    pub modified: Timestamp,
    /// What it is archived as.
    pub payload: PayloadId,
}

impl Upload {
    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or(&self.key)
    }

    pub fn blob(&self) -> BlobInfo {
        BlobInfo { key: self.key.clone(), size: self.size, version: self.version.clone(), modified: self.modified }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RunKind {
    Delivery,
    /// Reads another run's files again.
    Replay {
        of: RunId,
    },
    /// Applies prices that another run held on their own: those of `skus`, or all if there are none.
    Release {
        of: RunId,
        skus: Vec<Text>,
    },
    Undo {
        of: RunId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Pending,
    Committed,
    Duplicate,
    Superseded,
    Held,
    Rejected,
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

impl Reason {
    const MAX_MESSAGE_BYTES: usize = 16 * 1024;

    pub fn new(code: impl fmt::Display, message: impl Into<String>) -> Self {
        // A message may quote the file, and the run must fit one table item.
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(Self::MAX_MESSAGE_BYTES));
        Self { code: code.to_string(), message }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

/// `read` is the sum of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub read: u64,
    pub accepted: u64,
    pub rejected: u64,
    pub skipped: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Distinct offers accepted from the delivery.
    pub offers: u64,
    pub new: u64,
    pub price_changed: u64,
    pub stock_changed: u64,
    /// Were active, and are absent or deleted.
    pub missing: u64,
    pub returned: u64,
    pub discontinued: u64,
    pub held_prices: u64,
    pub observations: u64,
}

/// What parse found, and what a commit would make of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staged {
    /// The head's sequence number that it was compared with.
    pub base_sequence: u64,
    /// The attempt's blobs are under this prefix.
    pub folder: String,
    pub changes: Option<Segment>,
    pub coverage: Coverage,
    pub totals: Totals,
    pub evidence: Evidence,
    pub layout: Option<Layout>,
    /// The role of each of the run's files, where it has one.
    pub roles: Vec<Option<String>>,
    pub digest: String,
    pub settings: String,
    /// Its pages left most of the stream's prices unsaid.
    pub leaves_prices_out: bool,
    /// How many lines its list of sellers has.
    pub sellers: u64,
    pub sales: Option<StagedSales>,
}

/// What reading a run showed. It is replaced whenever the run is read again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub format: Option<String>,
    pub rows: Rows,
    pub counts: Counts,
    pub notes: Vec<String>,
    /// Earlier files of the source that were read along with the run's own. Places count them after those.
    pub companions: Vec<Payload>,
    /// For each file, the names of its sheets or archive members.
    pub sections: Vec<Vec<String>>,
    pub staged: Option<Staged>,
}

/// One delivery to a stream, or an operator's correction of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub tenant: TenantId,
    pub id: RunId,
    pub source: SourceId,
    pub kind: RunKind,
    /// Decides whose values win. A replay or a release has its original's, so that it cannot overwrite newer data.
    pub ticket: Ticket,
    /// Decides when it is worked on.
    pub turn: Ticket,
    pub received_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub status: RunStatus,
    pub reasons: Vec<Reason>,
    /// Empty for a run of an API's pages, which `fetched` finds.
    pub files: Vec<Payload>,
    pub upload: Option<Upload>,
    pub fetched: Option<Fetched>,
    /// Its stream's.
    pub customer: Option<CustomerId>,
    /// Counts approvals, each of which reads the run again.
    pub pass: u32,
    /// The guards that it tripped, and those that an operator has overruled.
    pub tripped: Vec<Guard>,
    pub waived: Vec<Guard>,
    pub outcome: Outcome,
    /// Its entry in the tenant log, once committed.
    pub log_entry: Option<u64>,
    /// What the stream was from until this delivery committed.
    pub follows: Applied,
    /// Set when the undo commits.
    pub undone_by: Option<RunId>,
}

impl Run {
    pub fn key_of(tenant: &TenantId, id: RunId) -> Key {
        Key::new(partition(tenant, "runs"), id.to_string())
    }

    pub fn newest_first(tenant: &TenantId, before: Option<RunId>, limit: usize) -> Query {
        Query { partition: partition(tenant, "runs"), after: before.map(|id| id.to_string()), descending: true, limit }
    }

    pub fn place_in_line(&self) -> Turn {
        Turn { tenant: self.tenant.clone(), source: self.source.clone(), ticket: self.turn, run: self.id }
    }

    pub fn is_of_pages(&self) -> bool {
        self.fetched.as_ref().is_some_and(|fetched| fetched.yields != Yield::Files)
    }

    /// `None` for a run of files.
    pub fn pages(&self, backend: &Backend) -> Result<Option<Vec<ArchivedPage>>> {
        let fetched = self.fetched.as_ref().filter(|_| self.is_of_pages());
        fetched.map(|it| FetchStep::pages(backend, &self.tenant, it.fetch, it.steps.clone())).transpose()
    }

    /// Its files or its pages, in the order that places count them.
    pub fn payloads(&self, backend: &Backend) -> Result<Vec<Payload>> {
        let pages = self.pages(backend)?.into_iter().flatten();
        Ok(self.files_read().cloned().chain(pages.map(|page| page.payload)).collect())
    }

    /// The files that were read, in the order that places count them.
    pub fn files_read(&self) -> impl Iterator<Item = &Payload> {
        self.files.iter().chain(&self.outcome.companions)
    }
}

impl Record for Run {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, self.id)
    }
}
