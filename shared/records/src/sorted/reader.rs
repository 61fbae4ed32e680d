use std::sync::Arc;

use offerline_ports::{Blobs, Error, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{BlockInfo, Cursor, Entry, Segment, Span};
use crate::{check_format_version, decode, decode_prefix};

/// Reading on in order doubles each request up to this, so that a scan of S3 takes few of them.
const MAX_WINDOW_BYTES: u64 = 4 << 20;
const MIN_GAP_BYTES: u64 = 256 * 1024;
const MARK_BYTES: usize = 16;

/// What the shortcut needs to know of an entry, stored apart so that it is read without the entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub key_hash: u64,
    pub fingerprint: u64,
}

struct Index {
    segment: Segment,
    marks_checksum: u64,
    blocks: Vec<BlockInfo>,
}

/// Reads only the blocks that it is moved to. It starts nowhere: call `seek` or `seek_ordinal` first.
pub struct SegmentCursor {
    blobs: Arc<dyn Blobs>,
    index: Arc<Index>,
    window: Vec<u8>,
    window_at: u64,
    block: Vec<u8>,
    block_number: Option<usize>,
    span: Span,
    span_before: Option<Span>,
    /// The current entry's number. Past the last one at the end.
    ordinal: u64,
}

impl SegmentCursor {
    pub fn open(blobs: &Arc<dyn Blobs>, segment: &Segment) -> Result<Self> {
        let mut bytes = Vec::new();
        blobs.read_range(&segment.blob, segment.index_at..segment.size, &mut bytes)?;
        let (version, rest) = decode_prefix(&bytes)?;
        check_format_version(version)?;
        let (marks_checksum, blocks) = decode(rest)?;
        Ok(Self::over(blobs.clone(), Arc::new(Index { segment: segment.clone(), marks_checksum, blocks })))
    }

    fn over(blobs: Arc<dyn Blobs>, index: Arc<Index>) -> Self {
        let (window, block, ordinal) = (Vec::new(), Vec::new(), index.segment.entries);
        Self {
            blobs,
            index,
            window,
            window_at: 0,
            block,
            block_number: None,
            span: Span::default(),
            span_before: None,
            ordinal,
        }
    }

    /// Another cursor on the same segment, which does not read the index again.
    pub fn fork(&self) -> Self {
        Self::over(self.blobs.clone(), self.index.clone())
    }

    pub fn ordinal(&self) -> u64 {
        self.ordinal
    }

    pub fn entries(&self) -> u64 {
        self.index.segment.entries
    }

    /// Moves to the first entry whose key is not below `key`. Quickest when keys are asked for in order.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        let blocks = &self.index.blocks;
        let ends_below = |block: &BlockInfo| block.last_key.as_slice() < key;
        // The entry before the current one tells whether the cursor has gone too far.
        let follows_a_lower_key = |number: usize| match self.span_before {
            Some(span) => span.entry(&self.block).key < key,
            None => number == 0 || ends_below(&blocks[number - 1]),
        };
        let is_just_ahead = self.entry().is_some()
            && self.block_number.is_some_and(|number| follows_a_lower_key(number) && !ends_below(&blocks[number]));
        if !is_just_ahead {
            self.enter(blocks.partition_point(ends_below))?;
        }
        while self.entry().is_some_and(|entry| entry.key < key) {
            self.advance()?;
        }
        Ok(())
    }

    pub fn seek_ordinal(&mut self, ordinal: u64) -> Result<()> {
        let blocks = &self.index.blocks;
        let is_just_ahead =
            self.ordinal <= ordinal && self.block_number.is_some_and(|number| ordinal < blocks[number].entries_through);
        if !is_just_ahead {
            self.enter(blocks.partition_point(|block| block.entries_through <= ordinal))?;
        }
        while self.ordinal < ordinal.min(self.entries()) {
            self.advance()?;
        }
        Ok(())
    }

    /// Calls `each` with every entry's mark, in order.
    pub fn read_marks(&self, mut each: impl FnMut(Mark)) -> Result<()> {
        let Segment { blob, marks_at, index_at, .. } = &self.index.segment;
        let (mut bytes, mut checksum) = (Vec::new(), Xxh3::new());
        for start in (*marks_at..*index_at).step_by(MAX_WINDOW_BYTES as usize) {
            self.blobs.read_range(blob, start..(start + MAX_WINDOW_BYTES).min(*index_at), &mut bytes)?;
            checksum.update(&bytes);
            for mark in bytes.as_chunks::<MARK_BYTES>().0 {
                let mark = u128::from_le_bytes(*mark);
                each(Mark { key_hash: mark as u64, fingerprint: (mark >> 64) as u64 });
            }
        }
        if checksum.digest() == self.index.marks_checksum { Ok(()) } else { Err(self.damaged()) }
    }

    /// Moves to the first entry of a block, or to the end if there is no such block.
    fn enter(&mut self, number: usize) -> Result<()> {
        if number == self.index.blocks.len() {
            self.ordinal = self.entries();
            return Ok(());
        }
        let before = number.checked_sub(1).map(|before| &self.index.blocks[before]);
        let (start, first_ordinal) = before.map_or((0, 0), |block| (block.end, block.entries_through));
        if self.block_number != Some(number) {
            self.unpack(number, start)?;
        }
        self.ordinal = first_ordinal;
        (self.span_before, self.span) = (None, Span::at(&self.block, 0)?);
        Ok(())
    }

    fn unpack(&mut self, number: usize, start: u64) -> Result<()> {
        let BlockInfo { end, unpacked_bytes, checksum, .. } = self.index.blocks[number];
        let window_bytes = self.window.len() as u64;
        let window_end = self.window_at + window_bytes;
        if start < self.window_at || end > window_end {
            let reads_on = (self.window_at..window_end + window_bytes.max(MIN_GAP_BYTES)).contains(&start);
            let ahead = if reads_on { (window_bytes * 2).min(MAX_WINDOW_BYTES) } else { 0 };
            let segment = &self.index.segment;
            self.blobs.read_range(
                &segment.blob,
                start..(start + ahead).clamp(end, segment.marks_at),
                &mut self.window,
            )?;
            self.window_at = start;
        }
        let packed = &self.window[(start - self.window_at) as usize..(end - self.window_at) as usize];
        self.block.resize(unpacked_bytes as usize, 0);
        if xxh3_64(packed) != checksum || lzzzz::lz4::decompress(packed, &mut self.block).is_err() {
            return Err(self.damaged());
        }
        self.block_number = Some(number);
        Ok(())
    }

    fn damaged(&self) -> Error {
        Error::Invalid(format!("{} is damaged: restore it from a backup", self.index.segment.blob))
    }
}

impl Cursor for SegmentCursor {
    fn entry(&self) -> Option<Entry<'_>> {
        (self.ordinal < self.entries()).then(|| self.span.entry(&self.block))
    }

    fn advance(&mut self) -> Result<()> {
        let Some(number) = self.block_number.filter(|_| self.ordinal < self.entries()) else { return Ok(()) };
        if self.span.end == self.block.len() {
            return self.enter(number + 1);
        }
        (self.span_before, self.span) = (Some(self.span), Span::at(&self.block, self.span.end)?);
        self.ordinal += 1;
        Ok(())
    }
}
