use offerline_ports::Result;

use super::{Cursor, Entry, key_prefix};

/// All entries of several cursors in key order. Among equal keys, an earlier cursor's come first.
pub struct Merge<C> {
    cursors: Vec<C>,
    /// The cursors that have an entry, each with the start of its key. The next one is last.
    order: Vec<(u128, usize)>,
}

impl<C: Cursor> Merge<C> {
    pub fn new(cursors: Vec<C>) -> Self {
        let mut merge = Self { order: Vec::with_capacity(cursors.len()), cursors };
        (0..merge.cursors.len()).for_each(|number| merge.line_up(number));
        merge
    }

    fn line_up(&mut self, number: usize) {
        let Some(Entry { key, .. }) = self.cursors[number].entry() else { return };
        let prefix = key_prefix(key);
        let comes_later = |&(other_prefix, other): &(u128, usize)| {
            let by_whole_key = || (self.cursors[other].entry().map(|it| it.key), other) > (Some(key), number);
            if other_prefix == prefix { by_whole_key() } else { other_prefix > prefix }
        };
        self.order.insert(self.order.partition_point(comes_later), (prefix, number));
    }

    /// Which cursor the current entry is from.
    pub fn source(&self) -> Option<usize> {
        self.order.last().map(|&(_, number)| number)
    }
}

impl<C: Cursor> Cursor for Merge<C> {
    fn entry(&self) -> Option<Entry<'_>> {
        self.cursors[self.source()?].entry()
    }

    fn advance(&mut self) -> Result<()> {
        let Some((_, number)) = self.order.pop() else { return Ok(()) };
        self.cursors[number].advance()?;
        self.line_up(number);
        Ok(())
    }
}

/// Only the first entry of each key: the current one, when the cursors go from the newest layer to the oldest.
pub struct Newest<C> {
    merge: Merge<C>,
    passed_key: Vec<u8>,
}

impl<C: Cursor> Newest<C> {
    pub fn new(newest_first: Vec<C>) -> Self {
        Self { merge: Merge::new(newest_first), passed_key: Vec::new() }
    }
}

impl<C: Cursor> Cursor for Newest<C> {
    fn entry(&self) -> Option<Entry<'_>> {
        self.merge.entry()
    }

    fn advance(&mut self) -> Result<()> {
        let Some(entry) = self.merge.entry() else { return Ok(()) };
        entry.key.clone_into(&mut self.passed_key);
        while self.merge.entry().is_some_and(|entry| entry.key == self.passed_key) {
            self.merge.advance()?;
        }
        Ok(())
    }
}
