use std::io::{self, Seek, Write};

use lzzzz::lz4;
use offerline_ports::{Backend, BlobWriter, Created, Result};
use tempfile::SpooledTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{BlockInfo, Segment, append_entry};
use crate::{FORMAT_VERSION, encode};

/// A look-up unpacks one block, and LZ4 finds repeats no further back than 64 KiB.
const BLOCK_BYTES: usize = 32 * 1024;
/// Packs a little less tightly than the default, and markedly faster.
const LZ4_ACCELERATION: i32 = 4;
const MARKS_IN_MEMORY_BYTES: usize = 4 << 20;
const MARK_BATCH_BYTES: usize = 64 * 1024;

pub struct SegmentWriter {
    blob: String,
    out: Box<dyn BlobWriter>,
    block: Vec<u8>,
    last_key: Vec<u8>,
    packed: Vec<u8>,
    index: Vec<BlockInfo>,
    entries: u64,
    written_bytes: u64,
    mark_batch: Vec<u8>,
    marks: SpooledTempFile,
    marks_checksum: Xxh3,
}

impl SegmentWriter {
    pub fn create(backend: &Backend, blob: String) -> Result<Self> {
        Ok(Self {
            out: backend.data.create(&blob)?,
            blob,
            block: Vec::new(),
            last_key: Vec::new(),
            packed: Vec::new(),
            index: Vec::new(),
            entries: 0,
            written_bytes: 0,
            mark_batch: Vec::new(),
            marks: tempfile::spooled_tempfile_in(MARKS_IN_MEMORY_BYTES, &backend.scratch),
            marks_checksum: Xxh3::new(),
        })
    }

    /// Keys come in order. Either every entry of a segment has a fingerprint, or none has.
    pub fn push(&mut self, key: &[u8], value: &[u8], fingerprint: Option<u64>) -> Result<()> {
        assert!(self.last_key.as_slice() <= key, "a segment's keys must come in order");
        key.clone_into(&mut self.last_key);
        append_entry(&mut self.block, key, value);
        self.entries += 1;
        if let Some(fingerprint) = fingerprint {
            self.mark_batch.extend(xxh3_64(key).to_le_bytes());
            self.mark_batch.extend(fingerprint.to_le_bytes());
        }
        if self.mark_batch.len() >= MARK_BATCH_BYTES {
            self.end_mark_batch()?;
        }
        if self.block.len() >= BLOCK_BYTES {
            self.end_block()?;
        }
        Ok(())
    }

    fn end_mark_batch(&mut self) -> io::Result<()> {
        self.marks_checksum.update(&self.mark_batch);
        self.marks.write_all(&self.mark_batch)?;
        self.mark_batch.clear();
        Ok(())
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.packed.resize(lz4::max_compressed_size(self.block.len()).max(self.packed.len()), 0);
        let length = lz4::compress(&self.block, &mut self.packed, LZ4_ACCELERATION).map_err(io::Error::other)?;
        let packed = &self.packed[..length];
        self.out.write_all(packed)?;
        self.written_bytes += length as u64;
        self.index.push(BlockInfo {
            last_key: self.last_key.clone(),
            end: self.written_bytes,
            entries_through: self.entries,
            unpacked_bytes: self.block.len().try_into().map_err(io::Error::other)?,
            checksum: xxh3_64(packed),
        });
        self.block.clear();
        Ok(())
    }

    /// Stores nothing if there were no entries.
    pub fn finish(mut self) -> Result<Option<Segment>> {
        if self.entries == 0 {
            return Ok(None);
        }
        if !self.block.is_empty() {
            self.end_block()?;
        }
        self.end_mark_batch()?;
        self.marks.rewind()?;
        let marks_at = self.written_bytes;
        let index_at = marks_at + io::copy(&mut self.marks, &mut self.out)?;
        let mut index = Vec::new();
        encode(&(FORMAT_VERSION, self.marks_checksum.digest(), &self.index), &mut index);
        self.out.write_all(&index)?;
        // The name is drawn afresh for each writer, so a blob that is already there is this one's own, from a request
        // whose reply was lost.
        let (Created::New | Created::AlreadyThere) = self.out.commit()?;
        let size = index_at + index.len() as u64;
        Ok(Some(Segment { blob: self.blob, entries: self.entries, marks_at, index_at, size }))
    }
}
