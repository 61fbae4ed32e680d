//! Key-sorted entries in immutable blobs: the store for offers, their history and the product index.
//!
//! A run writes one **segment** with only what it changed, and commits by adding it to a list of **layers** in one table
//! item. So a million rows commit at once, cost no table write each, and a reader never sees half a run.
//!
//! ```text
//! segment := block* marks index
//! block   := LZ4 of (key length, value length, key, value)*      lengths are varints
//! marks   := (XXH3 of the key, fingerprint)*                     8 bytes each, little-endian; offers only
//! index   := postcard of (format version, checksum of marks, one BlockInfo for each block)
//! ```

mod layers;
mod merge;
mod reader;
mod sorter;
mod writer;

use offerline_ports::{Error, Result};
use serde::{Deserialize, Serialize};

pub use layers::{Keep, Layers, Lookup};
pub use merge::{Merge, Newest};
pub use reader::{Mark, SegmentCursor};
pub use sorter::Sorter;
pub use writer::SegmentWriter;

/// Where a segment is, and where its parts start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub blob: String,
    pub entries: u64,
    marks_at: u64,
    index_at: u64,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
}

/// A position among entries in key order. One key may have several entries.
pub trait Cursor {
    /// `None` past the end.
    fn entry(&self) -> Option<Entry<'_>>;
    fn advance(&mut self) -> Result<()>;
}

impl<C: Cursor + ?Sized> Cursor for Box<C> {
    fn entry(&self) -> Option<Entry<'_>> {
        (**self).entry()
    }

    fn advance(&mut self) -> Result<()> {
        (**self).advance()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct BlockInfo {
    last_key: Vec<u8>,
    /// Where the block ends in the blob. It starts where the one before it ends.
    end: u64,
    /// How many entries this block and those before it hold.
    entries_through: u64,
    unpacked_bytes: u32,
    checksum: u64,
}

/// Sorts as the start of the key does, so that most comparisons are of two numbers.
fn key_prefix(key: &[u8]) -> u128 {
    let mut prefix = [0; 16];
    let length = key.len().min(prefix.len());
    prefix[..length].copy_from_slice(&key[..length]);
    u128::from_be_bytes(prefix)
}

fn append_entry(block: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    crate::encode(&(key.len(), value.len()), block);
    block.extend_from_slice(key);
    block.extend_from_slice(value);
}

/// Where one entry lies in a block.
#[derive(Clone, Copy, Default)]
struct Span {
    key: usize,
    value: usize,
    end: usize,
}

impl Span {
    fn at(block: &[u8], start: usize) -> Result<Self> {
        let ((key_bytes, value_bytes), rest): ((usize, usize), _) = crate::decode_prefix(&block[start..])?;
        if key_bytes + value_bytes > rest.len() {
            return Err(Error::Invalid("a stored entry is longer than its block".into()));
        }
        let key = block.len() - rest.len();
        Ok(Self { key, value: key + key_bytes, end: key + key_bytes + value_bytes })
    }

    fn entry(self, block: &[u8]) -> Entry<'_> {
        Entry { key: &block[self.key..self.value], value: &block[self.value..self.end] }
    }
}

#[cfg(test)]
mod tests;
