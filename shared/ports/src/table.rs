use std::collections::HashSet;

use crate::{Error, Result};

// DynamoDB's limits. Every backend enforces them, so that what passes locally passes there.
const MAX_PARTITION_BYTES: usize = 2048;
const MAX_SORT_BYTES: usize = 1024;
const MAX_ITEM_BYTES: usize = 400 * 1024;
const MAX_TRANSACTION_WRITES: usize = 100;
const MAX_TRANSACTION_BYTES: usize = 4 * 1024 * 1024;
/// Attribute names and the version count towards an item's size.
const ITEM_OVERHEAD_BYTES: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }

    fn check(&self) -> Result<usize> {
        if (1..=MAX_PARTITION_BYTES).contains(&self.partition.len()) && (1..=MAX_SORT_BYTES).contains(&self.sort.len())
        {
            return Ok(self.partition.len() + self.sort.len());
        }
        Err(Error::Invalid(format!("a part of the key {self:?} is empty or too long")))
    }
}

/// Drawn at random for each write, so that a writer whose reply was lost can recognise its own write.
pub type Version = u64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: Version,
    /// JSON.
    pub body: String,
    /// The item's place in the table's one sparse index. Several items may share a place.
    pub index: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub key: Key,
    pub index: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Absent,
    Version(Version),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(Item, Condition),
    Delete(Key, Condition),
}

impl Write {
    pub fn key(&self) -> &Key {
        match self {
            Self::Put(item, _) => &item.key,
            Self::Delete(key, _) => key,
        }
    }
}

/// A range of one partition, in the byte order of its sort keys.
#[derive(Clone, Debug)]
pub struct Query {
    pub partition: String,
    /// Starts past this sort key, in the direction of the query.
    pub after: Option<String>,
    pub descending: bool,
    pub limit: usize,
}

impl Query {
    pub fn all(partition: impl Into<String>) -> Self {
        Self { partition: partition.into(), after: None, descending: false, limit: usize::MAX }
    }
}

pub trait Table: Send + Sync {
    /// Sees every write that has returned.
    fn get(&self, key: &Key) -> Result<Option<Item>>;

    /// Applies all of `writes` durably, or none. Fails with `Conflict` if a condition does not hold.
    fn write(&self, writes: &[Write]) -> Result<()>;

    /// Sees every write that has returned. Fewer than `limit` items means that there are no more.
    fn query(&self, query: &Query) -> Result<Vec<Item>>;

    /// The first entries of an index partition, with sort keys below `before`. They may be out of date, so read the
    /// item before acting on one.
    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>>;
}

pub fn check_writes(writes: &[Write]) -> Result<()> {
    let mut keys = HashSet::new();
    let mut total_bytes = 0;
    for write in writes {
        let key = write.key();
        let mut bytes = ITEM_OVERHEAD_BYTES + key.check()?;
        if let Write::Put(item, _) = write {
            bytes += item.body.len() + item.index.as_ref().map_or(Ok(0), Key::check)?;
        }
        if bytes > MAX_ITEM_BYTES {
            return Err(Error::Invalid(format!("the item {key:?} is {bytes} bytes, above the limit of 400 KB")));
        }
        if !keys.insert(key) {
            return Err(Error::Invalid(format!("one transaction writes {key:?} twice")));
        }
        total_bytes += bytes;
    }
    if writes.len() > MAX_TRANSACTION_WRITES || total_bytes > MAX_TRANSACTION_BYTES {
        return Err(Error::Invalid("a transaction is above the limit of 100 writes or 4 MB".into()));
    }
    Ok(())
}
