//! Which records of a delivery are, byte for byte, what stored offers were read from.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};

use hashbrown::HashTable;
use offerline_formats::Place;
use offerline_ports::{Error, Result};
use offerline_records::slot::Fingerprint;
use offerline_records::sorted::{Cursor, Entry, Merge, SegmentCursor};

/// One entry of the baseline's layers.
#[derive(Clone, Copy)]
struct Known {
    /// `RETIRED` also stands for an entry that a newer layer replaces.
    fingerprint: Fingerprint,
    /// Where today's delivery has it. Rows count from 1, so the default place means nowhere.
    seen: Place,
}

/// Holds about 26 bytes for each offer, and none of their values.
#[derive(Default)]
pub struct Shortcut {
    /// By ordinal, counted through the layers from the oldest.
    known: Vec<Known>,
    by_fingerprint: HashTable<u32>,
}

pub enum Sighting {
    Unknown,
    First,
    Repeat,
}

/// For keys that are hashes already.
#[derive(Default)]
struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.try_into().map_or(self.0, u64::from_ne_bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Shortcut {
    pub fn load(oldest_first: &[SegmentCursor]) -> Result<Self> {
        let entries: u64 = oldest_first.iter().map(SegmentCursor::entries).sum();
        let entries = u32::try_from(entries).map_err(|_| Error::Invalid("the source has too many offers".into()))?;
        let nothing = Known { fingerprint: Fingerprint::RETIRED, seen: Place::default() };
        let mut known = vec![nothing; entries as usize];
        let mut replaced: HashSet<u64, BuildHasherDefault<Unhashed>> = HashSet::default();
        let mut layer_start = known.len();
        for (number, layer) in oldest_first.iter().enumerate().rev() {
            layer_start -= layer.entries() as usize;
            let mut entries = known[layer_start..].iter_mut();
            layer.read_marks(|mark| {
                let is_current =
                    if number > 0 { replaced.insert(mark.key_hash) } else { !replaced.contains(&mark.key_hash) };
                if let Some(entry) = entries.next().filter(|_| is_current) {
                    entry.fingerprint = Fingerprint(mark.fingerprint);
                }
            })?;
        }
        drop(replaced);

        let mut by_fingerprint = HashTable::with_capacity(known.len());
        for (ordinal, entry) in (0..).zip(&known).filter(|(_, entry)| entry.fingerprint.is_of_a_record()) {
            by_fingerprint.insert_unique(entry.fingerprint.0, ordinal, |&it: &u32| known[it as usize].fingerprint.0);
        }
        Ok(Self { known, by_fingerprint })
    }

    pub fn sight(&mut self, fingerprint: Fingerprint, place: Place) -> Sighting {
        let is_it = |&ordinal: &u32| self.known[ordinal as usize].fingerprint == fingerprint;
        let Some(&ordinal) = self.by_fingerprint.find(fingerprint.0, is_it) else { return Sighting::Unknown };
        let seen = &mut self.known[ordinal as usize].seen;
        if *seen != Place::default() {
            return Sighting::Repeat;
        }
        *seen = Place { row: place.row.max(1), ..place };
        Sighting::First
    }

    pub fn forget_sightings(&mut self) {
        self.known.iter_mut().for_each(|entry| entry.seen = Place::default());
    }

    pub fn seen_at(&self, ordinal: u64) -> Option<Place> {
        self.known.get(ordinal as usize).map(|entry| entry.seen).filter(|&place| place != Place::default())
    }

    /// Frees the table, which comparing does not need.
    pub fn stop_sighting(&mut self) {
        self.by_fingerprint = HashTable::new();
    }

    /// The offers that are not discontinued and were not sighted: those that changed, and those that are absent.
    pub fn unseen<'a>(&'a self, oldest_first: &[SegmentCursor]) -> Result<Merge<Unseen<'a>>> {
        let (mut rest, mut cursors) = (self.known.as_slice(), Vec::new());
        for layer in oldest_first {
            let (known, later) = rest.split_at(layer.entries() as usize);
            let mut cursor = Unseen { cursor: layer.fork(), known };
            cursor.settle(0)?;
            cursors.push(cursor);
            rest = later;
        }
        Ok(Merge::new(cursors))
    }
}

/// Reads no block of a layer that holds only sighted offers.
pub struct Unseen<'a> {
    cursor: SegmentCursor,
    known: &'a [Known],
}

impl Unseen<'_> {
    fn settle(&mut self, from: usize) -> Result<()> {
        let is_unseen = |entry: &Known| entry.seen == Place::default() && entry.fingerprint != Fingerprint::RETIRED;
        let next = self.known.iter().skip(from).position(is_unseen).map_or(self.known.len(), |gap| from + gap);
        self.cursor.seek_ordinal(next as u64)
    }
}

impl Cursor for Unseen<'_> {
    fn entry(&self) -> Option<Entry<'_>> {
        self.cursor.entry()
    }

    fn advance(&mut self) -> Result<()> {
        self.settle(self.cursor.ordinal() as usize + 1)
    }
}
