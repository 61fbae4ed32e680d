//! The text under the XML parser: it counts lines, looks ahead, and caps what one element may consume.

use std::io::{self, BufRead, Read};

/// How far [`Window::ahead`] sees.
const LOOKAHEAD_BYTES: usize = 128 << 10;

pub(super) struct Window<'a> {
    source: Box<dyn Read + 'a>,
    bytes: Vec<u8>,
    start: usize,
    is_drained: bool,
    /// `line` is the line at `bytes[counted]`.
    counted: usize,
    line: u32,
    consumed: u64,
    limit: u64,
}

impl<'a> Window<'a> {
    pub fn new(source: Box<dyn Read + 'a>) -> Self {
        Self { source, bytes: Vec::new(), start: 0, is_drained: false, counted: 0, line: 1, consumed: 0, limit: 0 }
    }

    pub fn consumed(&self) -> u64 {
        self.consumed
    }

    /// Reads fail once `bytes` more have been consumed.
    pub fn allow(&mut self, bytes: usize) {
        self.limit = self.consumed + bytes as u64;
    }

    pub fn is_past_limit(&self) -> bool {
        self.consumed > self.limit
    }

    pub fn line(&mut self) -> u32 {
        let ends = memchr::memchr_iter(b'\n', &self.bytes[self.counted..self.start]).count();
        self.counted = self.start;
        self.line = self.line.saturating_add(ends as u32);
        self.line
    }

    /// The next bytes, which stay unconsumed.
    pub fn ahead(&mut self) -> io::Result<&[u8]> {
        if self.bytes.len() - self.start < LOOKAHEAD_BYTES && !self.is_drained {
            self.refill()?;
        }
        Ok(&self.bytes[self.start..self.bytes.len().min(self.start + LOOKAHEAD_BYTES)])
    }

    fn refill(&mut self) -> io::Result<()> {
        self.line();
        self.bytes.drain(..self.start);
        let wanted = 3 * LOOKAHEAD_BYTES;
        let outcome = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.bytes);
        (self.start, self.counted) = (0, 0);
        self.is_drained = outcome? < wanted;
        Ok(())
    }
}

impl Read for Window<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Window<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.is_past_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if self.start == self.bytes.len() && !self.is_drained {
            self.refill()?;
        }
        Ok(&self.bytes[self.start..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.start += count;
        self.consumed += count as u64;
    }
}
