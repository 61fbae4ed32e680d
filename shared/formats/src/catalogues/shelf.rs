//! Records that wait on disk for the record that they belong to.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use crate::ReadError;

/// About 300 MB of index.
pub(super) const MAX_KEYS: usize = 5_000_000;
/// Bounds the work of one look-up, which many records may repeat.
const MAX_VALUES_PER_KEY: u16 = 1000;
const BUFFER_BYTES: usize = 4 << 20;

/// Stands for a key in memory. At 128 bits, two keys never share one.
pub(super) type Digest = [u8; 16];

pub(super) fn digest(key: &str) -> Digest {
    xxh3_128(key.as_bytes()).to_le_bytes()
}

/// Where a key's latest value is. Each value is stored with the link to the one before.
#[derive(Clone, Copy, Default, Serialize, serde::Deserialize)]
struct Link {
    offset: u64,
    length: u32,
    values: u16,
}

/// A multimap whose values spill to a scratch file, so that memory follows the number of keys only.
pub(super) struct Shelf<'a, T> {
    scratch: &'a Path,
    positions: HashMap<Digest, u32>,
    /// In the order in which the keys first came.
    links: Vec<Link>,
    file: Option<File>,
    spilled_bytes: u64,
    buffer: Vec<u8>,
    values: PhantomData<T>,
}

impl<'a, T: Serialize + DeserializeOwned> Shelf<'a, T> {
    pub fn new(scratch: &'a Path) -> Self {
        let (positions, links, buffer) = Default::default();
        Self { scratch, positions, links, file: None, spilled_bytes: 0, buffer, values: PhantomData }
    }

    pub fn keys(&self) -> usize {
        self.links.len()
    }

    /// The key's number, in the order in which the keys first came.
    pub fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(&digest(key)).map(|&position| position as usize)
    }

    /// Whether the key can take no more values.
    pub fn is_full(&self, key: &str) -> bool {
        self.position(key).is_some_and(|position| self.links[position].values == MAX_VALUES_PER_KEY)
    }

    pub fn put(&mut self, file_name: &str, key: &str, value: &T) -> Result<(), ReadError> {
        let position = *self.positions.entry(digest(key)).or_insert(self.links.len() as u32) as usize;
        if position == MAX_KEYS {
            return Err(ReadError::Refused(format!("{file_name}: more than {MAX_KEYS} articles have to be joined")));
        }
        if position == self.links.len() {
            self.links.push(Link::default());
        }
        let previous = self.links[position];
        if previous.values == MAX_VALUES_PER_KEY {
            return Err(ReadError::Refused(format!(
                "{file_name}: {key:.60} has more than {MAX_VALUES_PER_KEY} records"
            )));
        }
        let start = self.buffer.len();
        postcard::to_io(&(previous, value), &mut self.buffer).map_err(io::Error::other)?;
        let (offset, length) = (self.spilled_bytes + start as u64, (self.buffer.len() - start) as u32);
        self.links[position] = Link { offset, length, values: previous.values + 1 };
        if self.buffer.len() >= BUFFER_BYTES {
            self.spill()?;
        }
        Ok(())
    }

    /// The key's values, in the order in which they came.
    pub fn get(&self, key: &str) -> io::Result<Vec<T>> {
        self.position(key).map_or(Ok(Vec::new()), |position| self.at(position))
    }

    pub fn at(&self, position: usize) -> io::Result<Vec<T>> {
        let mut link = self.links[position];
        let mut values = Vec::with_capacity(link.values.into());
        let mut spilled = Vec::new();
        while link.values > 0 {
            let bytes = match self.file.as_ref() {
                Some(mut file) if link.offset < self.spilled_bytes => {
                    spilled.resize(link.length as usize, 0);
                    file.seek(SeekFrom::Start(link.offset))?;
                    file.read_exact(&mut spilled)?;
                    &spilled
                }
                _ => &self.buffer[(link.offset - self.spilled_bytes) as usize..],
            };
            let (previous, value) = postcard::from_bytes(bytes).map_err(io::Error::other)?;
            values.push(value);
            link = previous;
        }
        values.reverse();
        Ok(values)
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(self.scratch)?),
        };
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.buffer)?;
        self.spilled_bytes += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_in_order_from_disk_and_from_memory() {
        let scratch = tempfile::tempdir().unwrap();
        let mut shelf = Shelf::new(scratch.path());
        let values: Vec<String> = ["a", "b", "c"].map(|letter| letter.repeat(BUFFER_BYTES / 2)).into();
        for value in &values {
            shelf.put("file", "long", value).unwrap();
            shelf.put("file", "short", &value[..1].to_owned()).unwrap();
        }
        assert!(shelf.spilled_bytes > 0);
        assert!(shelf.get("long").unwrap() == values);
        assert_eq!(shelf.at(1).unwrap(), ["a", "b", "c"]);
        assert!(shelf.get("other").unwrap().is_empty());
    }
}
