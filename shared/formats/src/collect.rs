//! Reads files in memory and keeps every record, for tests and fuzzing.

use std::collections::HashSet;
use std::io::{self, Read};

use offerline_domain::{Offer, OfferKey};

use crate::{Input, Mapping, Place, ReadError, ReadOptions, Reading, Rejection, Sink};

/// A file's name and content.
pub struct MemoryFile<'a>(pub &'a str, pub &'a [u8]);

impl Input for MemoryFile<'_> {
    fn name(&self) -> &str {
        self.0
    }

    fn size(&self) -> u64 {
        self.1.len() as u64
    }

    fn open(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(self.1))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub place: Place,
    pub fingerprint: Option<u64>,
    pub key: OfferKey,
    pub offer: Offer,
}

/// A sink that keeps what it is given, in order and without combining.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    /// The fingerprints to recognise.
    pub known: HashSet<u64>,
    pub recognised: Vec<Place>,
    pub offers: Vec<Record>,
    pub deleted: Vec<OfferKey>,
    pub rejected: Vec<Rejection>,
    pub skipped: Vec<Place>,
    pub restarts: usize,
    pub reading: Reading,
}

impl Collected {
    /// Reads one delivery with no configuration.
    pub fn from_files(files: &[(&str, &[u8])]) -> Result<Self, ReadError> {
        Self::default().read(files, &Mapping::default())
    }

    /// Reads the next day's delivery: with this one's layout, and recognising its fingerprints.
    pub fn next_day(&self, files: &[(&str, &[u8])]) -> Result<Self, ReadError> {
        let known =
            self.offers.iter().filter_map(|record| record.fingerprint).chain(self.known.iter().copied()).collect();
        Self { known, reading: self.reading.clone(), ..Self::default() }.read(files, &Mapping::default())
    }

    pub fn read(mut self, files: &[(&str, &[u8])], mapping: &Mapping) -> Result<Self, ReadError> {
        let files: Vec<_> = files.iter().map(|(name, bytes)| MemoryFile(name, bytes)).collect();
        let inputs: Vec<_> = files.iter().map(|file| file as &dyn Input).collect();
        let (before, scratch) = (std::mem::take(&mut self.reading), std::env::temp_dir());
        let remembered = (!before.format.is_empty()).then_some(&before.layout);
        self.reading =
            crate::read(&inputs, ReadOptions { mapping, currency: None, remembered, scratch: &scratch }, &mut self)?;
        Ok(self)
    }

    /// The first record with this SKU.
    pub fn get(&self, sku: &str) -> Option<&Offer> {
        self.offers.iter().find(|record| record.key.sku == sku).map(|record| &record.offer)
    }

    pub fn skus(&self) -> Vec<&str> {
        self.offers.iter().map(|record| record.key.sku.as_str()).collect()
    }
}

impl Sink for Collected {
    fn recognise(&mut self, records: &[(u64, Place)], known: &mut [bool]) {
        for ((fingerprint, place), known) in records.iter().zip(known) {
            *known = self.known.contains(fingerprint);
            self.recognised.extend(known.then_some(*place));
        }
    }

    fn offer(&mut self, place: Place, fingerprint: Option<u64>, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.offers.push(Record { place, fingerprint, key: key.clone(), offer: offer.clone() });
        Ok(())
    }

    fn delete(&mut self, _place: Place, key: &OfferKey) -> io::Result<()> {
        self.deleted.push(key.clone());
        Ok(())
    }

    fn reject(&mut self, rejection: Rejection) -> io::Result<()> {
        self.rejected.push(rejection);
        Ok(())
    }

    fn skip(&mut self, place: Place) {
        self.skipped.push(place);
    }

    fn restart(&mut self) -> io::Result<()> {
        *self = Self { known: std::mem::take(&mut self.known), restarts: self.restarts + 1, ..Self::default() };
        Ok(())
    }
}
