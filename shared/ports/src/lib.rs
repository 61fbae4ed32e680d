//! What the steps need from the outside world, as traits that each backend implements.
//!
//! Calls block. A step is straight-line code that streams through `Read` and `Write`, and a backend with an
//! asynchronous client waits on its own runtime.

mod blobs;
#[cfg(feature = "contract")]
pub mod contract;
mod error;
mod host;
mod queues;
mod table;

use std::path::PathBuf;
use std::sync::Arc;

pub use blobs::{BlobInfo, BlobWriter, Blobs, Created, check_blob_key};
pub use error::{Error, Result};
pub use host::{Clock, Entropy, ManualClock, Secrets, SystemClock, SystemEntropy, Workers};
pub use queues::{Delivery, MAX_DELAY, MAX_RECEIVES, Queue, Queues, check_message};
pub use table::{Condition, IndexEntry, Item, Key, Query, Table, Version, Write, check_writes};

/// One backend's ports.
#[derive(Clone)]
pub struct Backend {
    pub table: Arc<dyn Table>,
    /// Raw payloads, offers and history. Only Offerline writes here.
    pub data: Arc<dyn Blobs>,
    /// Where people drop files: `<tenant>/inbox/`, and the folders that they are moved to.
    pub drop: Arc<dyn Blobs>,
    pub queues: Arc<dyn Queues>,
    pub secrets: Arc<dyn Secrets>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub workers: Arc<dyn Workers>,
    /// A folder on disk for work that does not fit in memory.
    pub scratch: PathBuf,
}

impl Backend {
    /// A UUIDv7.
    pub fn new_id(&self) -> uuid::Uuid {
        let mut random = [0; 10];
        random[..8].copy_from_slice(&self.entropy.next().to_le_bytes());
        random[8..].copy_from_slice(&self.entropy.next().to_le_bytes()[..2]);
        let millis = self.clock.now().as_millisecond().unsigned_abs();
        uuid::Builder::from_unix_timestamp_millis(millis, &random).into_uuid()
    }
}
