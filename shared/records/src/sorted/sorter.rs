use std::fs::File;
use std::hint::black_box;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use offerline_ports::Result;

use super::{Cursor, Entry, Merge, Span, append_entry, key_prefix};

const DEFAULT_MEMORY_BYTES: usize = 32 << 20;
const FETCH_AHEAD: usize = 16;
const SPILL_BLOCK_BYTES: usize = 128 * 1024;

/// Sorts any number of entries in bounded memory. Entries with equal keys keep their order.
pub struct Sorter {
    scratch: PathBuf,
    memory_bytes: usize,
    batch: Batch,
    spills: Vec<File>,
}

impl Sorter {
    pub fn new(scratch: &Path) -> Self {
        Self::with_memory(scratch, DEFAULT_MEMORY_BYTES)
    }

    pub(super) fn with_memory(scratch: &Path, memory_bytes: usize) -> Self {
        // Memory that is never touched costs nothing, and a vector that grows is copied each time.
        let batch = Batch { bytes: Vec::with_capacity(memory_bytes + SPILL_BLOCK_BYTES), ..Batch::default() };
        Self { scratch: scratch.into(), memory_bytes, batch, spills: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.batch.push(key, value);
        if self.batch.bytes.len() >= self.memory_bytes {
            self.spill()?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        self.batch.sort();
        let mut file = tempfile::tempfile_in(&self.scratch)?;
        let mut block = Vec::new();
        while let Some(Entry { key, value }) = self.batch.entry() {
            append_entry(&mut block, key, value);
            self.batch.advance()?;
            if block.len() >= SPILL_BLOCK_BYTES || self.batch.entry().is_none() {
                file.write_all(&(block.len() as u64).to_le_bytes())?;
                file.write_all(&block)?;
                block.clear();
            }
        }
        file.write_all(&0_u64.to_le_bytes())?;
        file.rewind()?;
        self.spills.push(file);
        self.batch.bytes.clear();
        self.batch.handles.clear();
        self.batch.position = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Merge<Box<dyn Cursor>>> {
        let mut cursors: Vec<Box<dyn Cursor>> = Vec::new();
        for file in self.spills {
            let mut spill = Spill { file, block: Vec::new(), span: Span::default() };
            spill.advance()?;
            cursors.push(Box::new(spill));
        }
        self.batch.sort();
        cursors.push(Box::new(self.batch));
        Ok(Merge::new(cursors))
    }
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    handles: Vec<Handle>,
    position: usize,
}

struct Handle {
    prefix: u128,
    start: u32,
    key_bytes: u32,
    value_bytes: u32,
}

impl Handle {
    fn entry<'a>(&self, bytes: &'a [u8]) -> Entry<'a> {
        let (key, rest) = bytes[self.start as usize..].split_at(self.key_bytes as usize);
        Entry { key, value: &rest[..self.value_bytes as usize] }
    }
}

impl Batch {
    fn push(&mut self, key: &[u8], value: &[u8]) {
        self.handles.push(Handle {
            prefix: key_prefix(key),
            start: self.bytes.len() as u32,
            key_bytes: key.len() as u32,
            value_bytes: value.len() as u32,
        });
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(value);
    }

    fn sort(&mut self) {
        let bytes = &self.bytes;
        self.handles.sort_unstable_by_key(|handle| handle.prefix);
        for tied in self.handles.chunk_by_mut(|a, b| a.prefix == b.prefix) {
            tied.sort_unstable_by_key(|handle| (handle.entry(bytes).key, handle.start));
        }
    }
}

impl Cursor for Batch {
    fn entry(&self) -> Option<Entry<'_>> {
        self.handles.get(self.position).map(|handle| handle.entry(&self.bytes))
    }

    fn advance(&mut self) -> Result<()> {
        self.position += 1;
        if self.position.is_multiple_of(FETCH_AHEAD) {
            // In sorted order the entries lie anywhere. Touching several at once lets their cache misses overlap.
            let next = self.handles.iter().skip(self.position).take(FETCH_AHEAD);
            let lines = next.flat_map(|handle| handle.entry(&self.bytes).value.iter().step_by(64).take(6));
            black_box(lines.fold(0, |all, byte| all ^ byte));
        }
        Ok(())
    }
}

/// A sorted batch on disk: blocks that each follow their length, and then a length of zero.
struct Spill {
    file: File,
    block: Vec<u8>,
    span: Span,
}

impl Cursor for Spill {
    fn entry(&self) -> Option<Entry<'_>> {
        (!self.block.is_empty()).then(|| self.span.entry(&self.block))
    }

    fn advance(&mut self) -> Result<()> {
        let mut start = self.span.end;
        if start == self.block.len() {
            let mut length = [0; 8];
            self.file.read_exact(&mut length)?;
            self.block.resize(u64::from_le_bytes(length) as usize, 0);
            self.file.read_exact(&mut self.block)?;
            start = 0;
        }
        if !self.block.is_empty() {
            self.span = Span::at(&self.block, start)?;
        }
        Ok(())
    }
}
