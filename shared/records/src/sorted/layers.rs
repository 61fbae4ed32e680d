use offerline_ports::{Backend, Result};
use serde::{Deserialize, Serialize};

use super::{Cursor, Entry, Merge, Newest, Segment, SegmentCursor, SegmentWriter};

/// Up to this many layers are left alone, since a look-up costs one read for each.
const EASY_LAYERS: usize = 4;
/// A layer is merged with the newer ones once they hold this share of it. So the layers grow geometrically, and an
/// entry is rewritten a logarithmic number of times.
const MERGE_AT_ONE_IN: u64 = 2;

/// Segments from the oldest to the newest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layers(pub Vec<Segment>);

/// What a merge of layers keeps.
#[derive(Clone, Copy)]
pub enum Keep {
    /// Each key's newest entry, with the fingerprint that the function reads from its value.
    Newest(fn(&[u8]) -> Option<u64>),
    /// Every entry whose value the function accepts, the oldest first.
    Every(fn(&[u8]) -> Result<bool>),
}

impl Layers {
    /// A cursor for each layer, the oldest first.
    pub fn open(&self, backend: &Backend) -> Result<Vec<SegmentCursor>> {
        self.0.iter().map(|segment| SegmentCursor::open(&backend.data, segment)).collect()
    }

    fn open_at(&self, backend: &Backend, from: &[u8]) -> Result<Vec<SegmentCursor>> {
        let mut cursors = self.open(backend)?;
        cursors.iter_mut().try_for_each(|cursor| cursor.seek(from))?;
        Ok(cursors)
    }

    /// Every entry from that key on.
    pub fn every(&self, backend: &Backend, from: &[u8]) -> Result<Merge<SegmentCursor>> {
        Ok(Merge::new(self.open_at(backend, from)?))
    }

    /// Each key's newest entry from that key on.
    pub fn newest(&self, backend: &Backend, from: &[u8]) -> Result<Newest<SegmentCursor>> {
        Ok(Newest::new(self.open_at(backend, from)?.into_iter().rev().collect()))
    }

    /// The newest layers, if it is time to merge them.
    pub fn due_for_merge(&self) -> Option<Self> {
        self.due_for_merge_above(EASY_LAYERS)
    }

    /// The same, for an owner that would leave another number of layers alone.
    pub fn due_for_merge_above(&self, easy_layers: usize) -> Option<Self> {
        let (mut start, mut newer_entries) = (None, 0);
        for (number, segment) in self.0.iter().enumerate().rev() {
            if newer_entries * MERGE_AT_ONE_IN >= segment.entries {
                start = Some(number);
            }
            newer_entries += segment.entries;
        }
        start.filter(|_| self.0.len() > easy_layers).map(|start| Self(self.0[start..].to_vec()))
    }

    pub fn merge_into(&self, backend: &Backend, blob: String, keep: Keep) -> Result<Option<Segment>> {
        let mut writer = SegmentWriter::create(backend, blob)?;
        let mut entries: Box<dyn Cursor> = match keep {
            Keep::Newest(_) => Box::new(self.newest(backend, b"")?),
            Keep::Every(_) => Box::new(self.every(backend, b"")?),
        };
        while let Some(Entry { key, value }) = entries.entry() {
            match keep {
                Keep::Newest(fingerprint) => writer.push(key, value, fingerprint(value))?,
                Keep::Every(accepts) if accepts(value)? => writer.push(key, value, None)?,
                Keep::Every(_) => {}
            }
            entries.advance()?;
        }
        writer.finish()
    }

    /// Puts `merged` in the place of `parts`. Returns false, changing nothing, if someone else has merged any of them.
    pub fn replace(&mut self, parts: &Self, merged: Option<Segment>) -> bool {
        let Some(start) = self.0.windows(parts.0.len()).position(|window| window == parts.0) else { return false };
        self.0.splice(start..start + parts.0.len(), merged);
        true
    }
}

/// Finds entries by key. Asking in key order reads each block at most once.
pub struct Lookup {
    oldest_first: Vec<SegmentCursor>,
}

impl Lookup {
    pub fn new(oldest_first: Vec<SegmentCursor>) -> Self {
        Self { oldest_first }
    }

    /// The newest value of `key`, with its ordinal counted through all layers from the oldest.
    pub fn find(&mut self, key: &[u8]) -> Result<Option<(u64, &[u8])>> {
        let mut ordinals_before: u64 = self.oldest_first.iter().map(SegmentCursor::entries).sum();
        for cursor in self.oldest_first.iter_mut().rev() {
            ordinals_before -= cursor.entries();
            cursor.seek(key)?;
            let cursor: &SegmentCursor = cursor;
            if let Some(entry) = cursor.entry().filter(|entry| entry.key == key) {
                return Ok(Some((ordinals_before + cursor.ordinal(), entry.value)));
            }
        }
        Ok(None)
    }

    /// Calls `each` with the position and the newest value of each key that it has, layer by layer. `keys` are in order.
    /// A layer costs nothing for the keys that lie between two of its own.
    pub fn find_each<K: AsRef<[u8]>>(
        &mut self,
        keys: &[K],
        mut each: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut is_found = vec![false; keys.len()];
        for cursor in self.oldest_first.iter_mut().rev() {
            let mut at = 0;
            while let Some(passed) = is_found[at..].iter().position(|is_found| !is_found) {
                at += passed;
                cursor.seek(keys[at].as_ref())?;
                let Some(entry) = cursor.entry() else { break };
                if entry.key == keys[at].as_ref() {
                    is_found[at] = true;
                    each(at, entry.value)?;
                } else {
                    at += keys[at..].partition_point(|key| key.as_ref() < entry.key);
                }
            }
        }
        Ok(())
    }

    /// Calls `each` with the newest entry of every key that starts with `prefix`, for as long as it returns true.
    /// An empty value marks a removed entry, and is passed over.
    pub fn scan(&mut self, prefix: &[u8], each: impl FnMut(Entry<'_>) -> Result<bool>) -> Result<()> {
        self.scan_from(prefix, prefix, each)
    }

    /// The same, from a key among those.
    pub fn scan_from(
        &mut self,
        prefix: &[u8],
        from: &[u8],
        mut each: impl FnMut(Entry<'_>) -> Result<bool>,
    ) -> Result<()> {
        self.oldest_first.iter_mut().try_for_each(|cursor| cursor.seek(from))?;
        let mut entries = Newest::new(self.oldest_first.iter_mut().rev().collect());
        while let Some(entry) = entries.entry().filter(|entry| entry.key.starts_with(prefix)) {
            if !entry.value.is_empty() && !each(entry)? {
                break;
            }
            entries.advance()?;
        }
        Ok(())
    }
}

impl Cursor for &mut SegmentCursor {
    fn entry(&self) -> Option<Entry<'_>> {
        (**self).entry()
    }

    fn advance(&mut self) -> Result<()> {
        (**self).advance()
    }
}
