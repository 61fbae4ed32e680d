use std::io::{Read, Write};
use std::ops::Range;

use jiff::Timestamp;

use crate::{Error, Result};

const MAX_KEY_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlobInfo {
    pub key: String,
    pub size: u64,
    /// Opaque, and the same from `stat` and `list`. It changes when other bytes are put under the key.
    pub version: String,
    /// When it was put under this key.
    pub modified: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Created {
    New,
    /// The key was taken, and what it held is untouched.
    AlreadyThere,
}

/// Nothing shows under the key until `commit`, and a dropped writer leaves nothing.
pub trait BlobWriter: Write + Send {
    /// Returns once the blob is durable.
    fn commit(self: Box<Self>) -> Result<Created>;
}

/// Named bytes. Offerline never overwrites a blob.
pub trait Blobs: Send + Sync {
    fn stat(&self, key: &str) -> Result<Option<BlobInfo>>;

    /// Streams the blob. Fails with `NotFound` if there is none, or if `version` is given and is not the current one.
    fn open(&self, key: &str, version: Option<&str>) -> Result<Box<dyn Read + Send>>;

    /// Replaces the contents of `into` with a non-empty range that lies within the blob.
    fn read_range(&self, key: &str, range: Range<u64>, into: &mut Vec<u8>) -> Result<()>;

    /// Starts a blob, which is stored only if the key is free at its commit.
    fn create(&self, key: &str) -> Result<Box<dyn BlobWriter>>;

    /// Copies that version of a blob to a free key. Fails with `NotFound` if it is no longer the current one.
    fn copy(&self, from: &BlobInfo, to: &str) -> Result<Created>;

    /// Deletes the blob, unless `version` is given and is not the current one. Neither that nor absence is an error.
    fn delete(&self, key: &str, version: Option<&str>) -> Result<()>;

    /// Every blob under `prefix`, which ends in `/`, at any depth, in the order of their keys.
    fn list(&self, prefix: &str) -> Result<Vec<BlobInfo>>;

    /// Stores a small blob in one call.
    fn put(&self, key: &str, bytes: &[u8]) -> Result<Created> {
        let mut writer = self.create(key)?;
        writer.write_all(bytes)?;
        writer.commit()
    }
}

/// S3's limit on keys, and no path that would name another place on a file system.
pub fn check_blob_key(key: &str) -> Result<()> {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\0');
    if key.len() <= MAX_KEY_BYTES && key.split('/').all(is_plain) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{key:?} is not a valid blob key")))
}
