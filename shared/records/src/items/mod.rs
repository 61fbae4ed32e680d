//! The table's items. Each is JSON, so a new field with a default needs no migration.

mod audit;
mod config;
mod credential;
mod fetch;
mod inbox;
mod job;
mod log;
mod run;
mod schedule;
mod stream;

use std::fmt::Display;
use std::ops::Deref;

use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::{Backend, Condition, Error, Item, Key, Query, Result, Version, Write};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use audit::{Actor, AuditEntry};
pub use config::{Source, SourceSettings, Tenant, TenantSettings};
pub use credential::{
    AccountItem, Bucket, Credential, CredentialHealth, CredentialSettings, CredentialUse, SharedSession,
};
pub use fetch::{
    ArchivedPage, Batch, Bookmark, Ending, Fetch, FetchProgress, FetchStep, Fetched, LatestFetch, Priority, SyncCursor,
    Trigger, UsablePart,
};
pub use inbox::{Claim, Reservation};
pub use job::{DUE_SHARDS, Job, JobStatus, Task};
pub use log::{LogEntry, LogHead};
pub use run::{Counts, Outcome, Payload, Reason, Rows, Run, RunKind, RunStatus, Staged, Upload};
pub use schedule::{Schedule, StartedSlot};
pub use stream::{Applied, Head, KnownDigest, Latest, Ticket, Totals, Turn};

use crate::{FORMAT_VERSION, check_format_version, unreadable};

pub trait Record: Serialize + DeserializeOwned {
    fn key(&self) -> Key;

    fn index(&self) -> Option<Key> {
        None
    }
}

/// Every partition but the list of tenants starts with its tenant.
pub(crate) fn partition(tenant: &TenantId, kind: impl Display) -> String {
    format!("{tenant}#{kind}")
}

/// Sorts as the number does.
pub(crate) fn sortable(number: u64) -> String {
    format!("{number:020}")
}

pub fn sortable_time(time: Timestamp) -> String {
    sortable(time.as_millisecond().try_into().unwrap_or_default())
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    record: T,
}

/// A record with the condition under which it is still as it was read.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub record: T,
    pub unchanged: Condition,
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

impl<T: Record> Stored<T> {
    /// A record that is not in the table yet.
    pub fn absent(record: T) -> Self {
        Self { record, unchanged: Condition::Absent }
    }

    fn from_item(item: &Item) -> Result<Self> {
        let envelope: Envelope<&serde_json::value::RawValue> = serde_json::from_str(&item.body).map_err(unreadable)?;
        check_format_version(envelope.format)?;
        let record = serde_json::from_str(envelope.record.get()).map_err(unreadable)?;
        Ok(Self { record, unchanged: Condition::Version(item.version) })
    }
}

pub fn get<T: Record>(backend: &Backend, key: &Key) -> Result<Option<Stored<T>>> {
    backend.table.get(key)?.as_ref().map(Stored::from_item).transpose()
}

/// The stored record with the key of `default`, or else `default`.
pub fn get_or<T: Record>(backend: &Backend, default: T) -> Result<Stored<T>> {
    Ok(get(backend, &default.key())?.unwrap_or_else(|| Stored::absent(default)))
}

/// A record that must exist.
pub fn require<T: Record>(backend: &Backend, key: &Key) -> Result<Stored<T>> {
    get(backend, key)?.ok_or_else(|| Error::Invalid(format!("the item {} {} is gone", key.partition, key.sort)))
}

pub fn query<T: Record>(backend: &Backend, query: &Query) -> Result<Vec<Stored<T>>> {
    backend.table.query(query)?.iter().map(Stored::from_item).collect()
}

/// Writes that apply together or not at all.
pub struct Transaction<'a> {
    backend: &'a Backend,
    version: Version,
    writes: Vec<Write>,
}

impl<'a> Transaction<'a> {
    pub fn new(backend: &'a Backend) -> Self {
        Self { backend, version: backend.entropy.next(), writes: Vec::new() }
    }

    /// What holds of each record that this transaction puts, once it is committed.
    pub fn written(&self) -> Condition {
        Condition::Version(self.version)
    }

    pub fn put<T: Record>(&mut self, record: &T, condition: Condition) {
        let body = serde_json::to_string(&Envelope { format: FORMAT_VERSION, record }).expect("records have text keys");
        let item = Item { key: record.key(), version: self.version, body, index: record.index() };
        self.writes.push(Write::Put(item, condition));
    }

    /// Puts a record back, provided that nobody has changed it since it was read.
    pub fn save<T: Record>(&mut self, stored: &Stored<T>) {
        self.put(&stored.record, stored.unchanged);
    }

    pub fn delete(&mut self, key: Key) {
        self.writes.push(Write::Delete(key, Condition::Always));
    }

    pub fn commit(self) -> Result<()> {
        self.backend.table.write(&self.writes)
    }
}
