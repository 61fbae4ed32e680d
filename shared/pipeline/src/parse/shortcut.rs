//! Which records of a delivery are, byte for byte, what stored offers were read from.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::hint::black_box;

use offerline_formats::Place;
use offerline_ports::{Error, Result};
use offerline_records::slot::Fingerprint;
use offerline_records::sorted::{Cursor, Entry, Merge, SegmentCursor};

const BATCH: usize = 64;

/// One entry of the baseline's layers.
#[derive(Clone, Copy)]
struct Known {
    /// `RETIRED` also stands for an entry that a newer layer replaces.
    fingerprint: Fingerprint,
    /// Where today's delivery has it. Rows count from 1, so the default place means nowhere.
    seen: Place,
}

/// Holds about 28 bytes for each offer, and none of their values.
#[derive(Default)]
pub struct Shortcut {
    /// By ordinal, counted through the layers from the oldest.
    known: Vec<Known>,
    by_fingerprint: Ordinals,
}

/// A hash table from fingerprints to ordinals. A million offers do not fit the processor's cache, and a library's table
/// cannot be told to fetch the memory for a whole batch at once.
#[derive(Default)]
struct Ordinals {
    /// Each is 0, or holds the low half of a fingerprint above its ordinal plus 1.
    cells: Vec<u64>,
}

impl Ordinals {
    fn with_capacity(entries: usize) -> Self {
        Self { cells: vec![0; entries + entries / 2 + 1] }
    }

    fn home(&self, fingerprint: Fingerprint) -> usize {
        ((u128::from(fingerprint.0) * self.cells.len() as u128) >> 64) as usize
    }

    fn after(&self, cell: usize) -> usize {
        if cell + 1 == self.cells.len() { 0 } else { cell + 1 }
    }

    fn insert(&mut self, fingerprint: Fingerprint, ordinal: u32) {
        let mut at = self.home(fingerprint);
        while self.cells[at] != 0 {
            at = self.after(at);
        }
        self.cells[at] = (fingerprint.0 << 32) | u64::from(ordinal + 1);
    }

    /// The first ordinal that `is_it` accepts among those that may have the fingerprint.
    fn find(&self, fingerprint: Fingerprint, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        let mut at = self.home(fingerprint);
        loop {
            let cell = *self.cells.get(at)?;
            let ordinal = (cell as u32).checked_sub(1)? as usize;
            if (cell >> 32) as u32 == fingerprint.0 as u32 && is_it(ordinal) {
                return Some(ordinal);
            }
            at = self.after(at);
        }
    }

    /// Loads that depend on nothing run side by side, and leave their memory in the cache for the look-ups.
    fn fetch(&self, fingerprints: impl Iterator<Item = Fingerprint>) {
        black_box(fingerprints.filter_map(|it| self.cells.get(self.home(it))).fold(0, |all, cell| all ^ cell));
    }
}

#[derive(Clone, Copy, Default)]
pub struct Sightings {
    pub first: u64,
    pub repeats: u64,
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

        let mut by_fingerprint = Ordinals::with_capacity(known.len());
        for (first, batch) in (0..).step_by(BATCH).zip(known.chunks(BATCH)) {
            by_fingerprint.fetch(batch.iter().map(|entry| entry.fingerprint));
            for (ordinal, entry) in (first..).zip(batch).filter(|(_, entry)| entry.fingerprint.is_of_a_record()) {
                by_fingerprint.insert(entry.fingerprint, ordinal);
            }
        }
        Ok(Self { known, by_fingerprint })
    }

    /// Notes where each known record is, and sets its flag in `is_known`.
    pub fn sight(&mut self, records: &[(u64, Place)], is_known: &mut [bool]) -> Sightings {
        let fingerprints = records.iter().map(|&(hash, _)| Fingerprint::of_record(hash));
        self.by_fingerprint.fetch(fingerprints.clone());
        let likely = fingerprints.clone().filter_map(|fingerprint| self.by_fingerprint.find(fingerprint, |_| true));
        let mut ordinals = [0; BATCH];
        ordinals.iter_mut().zip(likely).for_each(|(slot, ordinal)| *slot = ordinal);
        black_box(ordinals.iter().filter_map(|&it| self.known.get(it)).fold(0, |all, entry| all ^ entry.fingerprint.0));

        let mut sightings = Sightings::default();
        for ((fingerprint, &(_, place)), is_known) in fingerprints.zip(records).zip(is_known) {
            let found = self.by_fingerprint.find(fingerprint, |ordinal| self.known[ordinal].fingerprint == fingerprint);
            *is_known = found.is_some();
            match found.map(|ordinal| &mut self.known[ordinal].seen) {
                Some(seen) if *seen == Place::default() => {
                    *seen = Place { row: place.row.max(1), ..place };
                    sightings.first += 1;
                }
                Some(_) => sightings.repeats += 1,
                None => {}
            }
        }
        sightings
    }

    pub fn forget_sightings(&mut self) {
        self.known.iter_mut().for_each(|entry| entry.seen = Place::default());
    }

    pub fn seen_at(&self, ordinal: u64) -> Option<Place> {
        self.known.get(ordinal as usize).map(|entry| entry.seen).filter(|&place| place != Place::default())
    }

    /// Frees the table, which comparing does not need.
    pub fn stop_sighting(&mut self) {
        self.by_fingerprint = Ordinals::default();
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
