//! Takes a delivery's records from its reader, and sorts by key those that the shortcut does not recognise.

use std::io;

use offerline_domain::{Fields, Offer, OfferKey, OfferStatus, Text};
use offerline_formats::{Place, Rejection, Sink};
use offerline_ports::Result;
use offerline_records::lines::{LinesWriter, RejectedRow};
use offerline_records::slot::{Fingerprint, SlotHeader, decode_key, encode_key, sku_prefix};
use offerline_records::sorted::{Lookup, SegmentCursor, Sorter};
use offerline_records::stored_offer::encode_offer;
use offerline_records::{Head, Rows, blob_names, decode, encode};
use serde::{Deserialize, Serialize};

use super::Context;
use super::changes::Standing;
use super::shortcut::Shortcut;

/// What a record says of its key. In the sorter, the offer follows it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Statement {
    /// Holds enough to store a new offer without decoding it again.
    Offer {
        fingerprint: Fingerprint,
        filled: Fields,
        standing: Standing,
    },
    Delete,
    Rejected,
    /// A page speaks for all offers of the SKU, so this one is not found unless another record lists it.
    Covered,
}

pub struct Collector<'a> {
    context: Context<'a>,
    pub layers: Vec<SegmentCursor>,
    pub shortcut: Shortcut,
    pub sorter: Sorter,
    pub rejected: LinesWriter<'a>,
    /// Comparing moves repeats and conflicts out of `accepted`, and adds up `read`.
    pub rows: Rows,
    /// Distinct offers that took the shortcut.
    pub recognised: u64,
    pub sorted: u64,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<'a> Collector<'a> {
    pub fn new(context: Context<'a>, with_shortcut: bool) -> Result<Self> {
        let backend = &context.pipeline.backend;
        let layers = context.head.baseline.open(backend)?;
        Ok(Self {
            context,
            shortcut: if with_shortcut { Shortcut::load(&layers)? } else { Shortcut::default() },
            layers,
            sorter: Sorter::new(&backend.scratch),
            rejected: LinesWriter::new(backend, blob_names::rejected_rows(context.folder)),
            rows: Rows::default(),
            recognised: 0,
            sorted: 0,
            key: Vec::new(),
            value: Vec::new(),
        })
    }

    /// Takes SKUs in order, each with a page that speaks for it. Returns how many of the stream's active offers that is.
    pub fn cover(&mut self, skus: &[(Text, u16)]) -> Result<u64> {
        let Context { pipeline, head, .. } = self.context;
        let mut stored = Lookup::new(self.layers.iter().map(SegmentCursor::fork).collect());
        let mut active = 0;
        // What another credential of the source lists can be not found through this one.
        let mut others = Head::visible_to(&pipeline.backend, &head.tenant, None)?;
        others.retain(|other| other.source != head.source && other.source.base() == head.source.base());
        let others = others.iter().map(|other| other.baseline.open(&pipeline.backend).map(Lookup::new));
        let mut others = others.collect::<Result<Vec<_>>>()?;
        for pages in skus.chunk_by(|a, b| a.0 == b.0) {
            let (prefix, place) = (sku_prefix(&pages[0].0), Place { file: pages[0].1, ..Place::default() });
            for (number, stream) in std::iter::once(&mut stored).chain(&mut others).enumerate() {
                stream.scan(&prefix, |entry| {
                    let is_active = decode::<SlotHeader>(entry.value)?.lifecycle.status == OfferStatus::Active;
                    active += u64::from(is_active && number == 0);
                    if is_active || number == 0 {
                        self.sort(&decode_key(entry.key)?, place, Statement::Covered, None)?;
                    }
                    Ok(true)
                })?;
            }
        }
        Ok(active)
    }

    fn sort(&mut self, key: &OfferKey, place: Place, statement: Statement, offer: Option<&Offer>) -> io::Result<()> {
        self.key.clear();
        self.value.clear();
        encode_key(key, &mut self.key);
        encode(&(place, statement), &mut self.value);
        offer.inspect(|offer| encode_offer(offer, &mut self.value));
        self.sorted += 1;
        Ok(self.sorter.push(&self.key, &self.value)?)
    }
}

impl Sink for Collector<'_> {
    fn recognise(&mut self, records: &[(u64, Place)], known: &mut [bool]) {
        let sightings = self.shortcut.sight(records, known);
        self.rows.skipped += sightings.repeats;
        self.recognised += sightings.first;
    }

    fn offer(&mut self, place: Place, fingerprint: Option<u64>, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.rows.accepted += 1;
        let fingerprint = fingerprint.map_or(Fingerprint::CLEARED, Fingerprint::of_record);
        let statement = Statement::Offer { fingerprint, filled: offer.filled(), standing: Standing::of(offer) };
        self.sort(key, place, statement, Some(offer))
    }

    fn delete(&mut self, place: Place, key: &OfferKey) -> io::Result<()> {
        self.rows.accepted += 1;
        self.sort(key, place, Statement::Delete, None)
    }

    fn reject(&mut self, Rejection { place, key, reason, excerpt }: Rejection) -> io::Result<()> {
        self.rows.rejected += 1;
        key.as_ref().map(|key| self.sort(key, place, Statement::Rejected, None)).transpose()?;
        Ok(self.rejected.push(&RejectedRow { place, sku: key.map(|key| key.sku), reason, excerpt })?)
    }

    fn skip(&mut self, _: Place) {
        self.rows.skipped += 1;
    }

    fn restart(&mut self) -> io::Result<()> {
        self.shortcut.forget_sightings();
        self.sorter = Sorter::new(&self.context.pipeline.backend.scratch);
        self.rejected.clear();
        (self.rows, self.recognised, self.sorted) = (Rows::default(), 0, 0);
        Ok(())
    }
}
