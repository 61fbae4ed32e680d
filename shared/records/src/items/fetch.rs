use std::ops::Range;

use jiff::Timestamp;
use offerline_domain::fetch::{FetchKind, PageNote, Yield};
use offerline_domain::{Coverage, CredentialId, CustomerId, FetchId, RunId, SourceId, TenantId, Text};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Payload, Record, Stored, get_or, partition, query, sortable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Normal,
    /// Goes first for the rate budget.
    High,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "trigger", rename_all = "snake_case")]
pub enum Trigger {
    Schedule,
    Operator,
    Event {
        event_id: String,
    },
    /// Stops at the first page and delivers nothing.
    Test,
    /// A test that puts its credential back in use if it succeeds.
    Validation,
}

impl Trigger {
    pub fn is_trial(&self) -> bool {
        matches!(self, Self::Test | Self::Validation)
    }
}

/// How a fetch ended. One whose job is parked has not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
pub enum Ending {
    Completed,
    /// It delivered what it had got.
    Partial(String),
    Skipped(String),
    /// Only for a trial, which is never retried.
    Failed(String),
}

/// One request to a supplier. It has a job, and its pages become runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fetch {
    pub tenant: TenantId,
    pub id: FetchId,
    /// The stream that it feeds.
    pub source: SourceId,
    pub credential: Option<CredentialId>,
    /// The credential's, when it was asked for. Nobody else may see its pages.
    pub customer: Option<CustomerId>,
    pub kind: FetchKind,
    pub target: Vec<Text>,
    pub priority: Priority,
    pub trigger: Trigger,
    pub requested_at: Timestamp,
    /// How many later requests it also answers.
    pub joined: u32,
    pub ended: Option<(Timestamp, Ending)>,
}

impl Fetch {
    pub fn key_of(tenant: &TenantId, id: FetchId) -> Key {
        Key::new(partition(tenant, "fetches"), id.to_string())
    }

    pub fn newest_first(tenant: &TenantId, before: Option<FetchId>, limit: usize) -> Query {
        let after = before.map(|id| id.to_string());
        Query { partition: partition(tenant, "fetches"), after, descending: true, limit }
    }
}

impl Record for Fetch {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, self.id)
    }
}

/// The latest fetch of one kind, target and credential, which a like request joins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatestFetch {
    pub tenant: TenantId,
    pub digest: String,
    pub fetch: FetchId,
}

impl Record for LatestFetch {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, format_args!("latest-fetch#{}", self.digest)), "fetch")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArchivedPage {
    pub payload: Payload,
    pub note: PageNote,
}

/// The pages that have gathered for the next delivery.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub first_step: u64,
    pub pages: u64,
    /// Before its first call.
    pub since: Timestamp,
    pub usable: Option<UsablePart>,
}

impl Batch {
    pub fn after(step: u64, since: Timestamp) -> Self {
        Self { first_step: step + 1, pages: 0, since, usable: None }
    }
}

/// The start of a batch, as far as it can stand as a delta.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UsablePart {
    pub last_step: u64,
    pub pages: u64,
    pub until: Timestamp,
    /// Whether the rest can do without it.
    pub is_separable: bool,
}

/// Where a fetch stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FetchProgress {
    /// `Full` where an incremental sync has no cursor to go by.
    pub kind: FetchKind,
    /// Of all that gives a place or a cursor its meaning: the connector, its settings and the credential.
    pub setup: String,
    pub started_at: Timestamp,
    /// What the connector is told that the cursor is.
    pub from_cursor: Option<Value>,
    /// What the stream's cursor is once the deliveries so far have committed.
    pub delivered_cursor: Option<Value>,
    pub place: Value,
    /// A trial starts with none, and leaves its stream's alone.
    pub trial_bookmark: Option<Value>,
    pub saved_at: Option<Timestamp>,
    pub not_before: Option<Timestamp>,
    pub batch: Batch,
    pub pages: u64,
    /// The newest ones.
    pub runs: Vec<RunId>,
}

/// One step's pages and the place after them, in one write. So a crash between steps loses and doubles nothing, and of
/// two workers only one can take a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FetchStep {
    pub tenant: TenantId,
    pub fetch: FetchId,
    /// From 1.
    pub number: u64,
    pub pages: Vec<ArchivedPage>,
    pub progress: FetchProgress,
}

impl FetchStep {
    fn all(tenant: &TenantId, fetch: FetchId) -> Query {
        Query::all(partition(tenant, format_args!("steps#{fetch}")))
    }

    pub fn last(backend: &Backend, tenant: &TenantId, fetch: FetchId) -> Result<Option<Self>> {
        let last = Query { descending: true, limit: 1, ..Self::all(tenant, fetch) };
        Ok(query(backend, &last)?.pop().map(|step| step.record))
    }

    pub fn pages(backend: &Backend, tenant: &TenantId, fetch: FetchId, steps: Range<u64>) -> Result<Vec<ArchivedPage>> {
        const STEPS_AT_ONCE: usize = 500;
        let mut pages = Vec::new();
        for first in steps.clone().step_by(STEPS_AT_ONCE) {
            let limit = STEPS_AT_ONCE.min((steps.end - first) as usize);
            let some = Query { after: Some(sortable(first - 1)), limit, ..Self::all(tenant, fetch) };
            pages.extend(query::<Self>(backend, &some)?.into_iter().flat_map(|step| step.record.pages));
        }
        Ok(pages)
    }
}

impl Record for FetchStep {
    fn key(&self) -> Key {
        Key::new(Self::all(&self.tenant, self.fetch).partition, sortable(self.number))
    }
}

/// How far a supplier's changes have been applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SyncCursor {
    /// See [`FetchProgress::setup`].
    pub setup: String,
    pub value: Value,
}

/// Where a run's pages are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fetched {
    pub fetch: FetchId,
    pub steps: Range<u64>,
    pub yields: Yield,
    pub coverage: Coverage,
    /// The cursor that its pages follow on from, and the one after them.
    pub cursor: Option<(Option<Value>, SyncCursor)>,
}

/// What a stream has fetched, whatever became of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bookmark {
    pub tenant: TenantId,
    pub source: SourceId,
    pub value: Option<Value>,
    /// The stream's own latest run at that time.
    pub run: Option<RunId>,
}

impl Bookmark {
    pub fn load(backend: &Backend, tenant: &TenantId, source: &SourceId) -> Result<Stored<Self>> {
        get_or(backend, Self { tenant: tenant.clone(), source: source.clone(), value: None, run: None })
    }
}

impl Record for Bookmark {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "bookmarks"), self.source.as_str())
    }
}
