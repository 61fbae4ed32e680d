//! Records that wait on disk for the record that they belong to.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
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
const BUFFER_BYTES: usize = 256 << 10;
const BLOCK_BYTES: u32 = 8 << 10;
const CACHED_BLOCKS: usize = 8;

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
    blocks: RefCell<Blocks>,
    values: PhantomData<T>,
}

impl<'a, T: Serialize + DeserializeOwned> Shelf<'a, T> {
    pub fn new(scratch: &'a Path) -> Self {
        let (positions, links, buffer, blocks) = Default::default();
        Self { scratch, positions, links, file: None, spilled_bytes: 0, buffer, blocks, values: PhantomData }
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
        let mut blocks = self.blocks.borrow_mut();
        while link.values > 0 {
            let bytes = match self.file.as_ref() {
                Some(file) if link.offset < self.spilled_bytes => blocks.read(file, link)?,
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

/// The parts of the file that were read last, by offset. A delivery's files tend to list their articles in one order, so
/// the next value is usually in one of them.
#[derive(Default)]
struct Blocks(VecDeque<(u64, Vec<u8>)>);

impl Blocks {
    /// Bytes that start with the link's value.
    fn read(&mut self, mut file: &File, link: Link) -> io::Result<&[u8]> {
        let holds = |(start, bytes): &(u64, Vec<u8>)| {
            *start <= link.offset && link.offset + u64::from(link.length) <= start + bytes.len() as u64
        };
        let found = self.0.iter().position(holds);
        if found.is_none() {
            let length = link.length.max(BLOCK_BYTES);
            let mut bytes = Vec::with_capacity(length as usize);
            file.seek(SeekFrom::Start(link.offset))?;
            file.take(length.into()).read_to_end(&mut bytes)?;
            self.0.truncate(CACHED_BLOCKS - 1);
            self.0.push_front((link.offset, bytes));
        }
        let (start, bytes) = &self.0[found.unwrap_or(0)];
        Ok(&bytes[(link.offset - start) as usize..])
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
        (0..40_000).for_each(|n| shelf.put("file", &(n % 9000).to_string(), &n.to_string()).unwrap());
        for n in 0..9000 {
            assert!(
                shelf.get(&n.to_string()).unwrap().into_iter().eq((n..40_000).step_by(9000).map(|n| n.to_string()))
            );
        }
        assert!(shelf.get("other").unwrap().is_empty());
    }
}
