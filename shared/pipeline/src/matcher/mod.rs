//! The match step: follows the tenant log, and links new and re-identified offers to products.

mod linking;

use std::collections::HashMap;
use std::time::Duration;

use offerline_domain::{Fields, SupplierId};
use offerline_jobs::{Jobs, Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::products::Matcher;
use offerline_records::products::OfferRef;
use offerline_records::slot::{Slot, changes_of, decode_key};
use offerline_records::sorted::{Cursor, Entry, Keep, SegmentCursor};
use offerline_records::{Job, LogEntry, Task, blob_names};

use self::linking::{Claimed, Restated};
use crate::Pipeline;
use crate::publish::swap_in;
use crate::siblings::Siblings;

/// One invocation's work. It bounds memory, and each batch is saved before the next starts.
const BATCH_OFFERS: usize = 250_000;
const BATCH_LOG_ENTRIES: usize = 200;
const BUSY_POLL: Duration = Duration::from_secs(2);
const KEY_FIELDS: Fields = Fields::GTIN.union(Fields::BRAND).union(Fields::MPN);

impl Pipeline {
    pub(crate) fn match_offers(&self, job: &Job, log_entry: u64, outbox: &mut Outbox<'_>) -> Result<Next> {
        if let Some(next) = self.take_turn(job, log_entry, outbox.jobs())? {
            return Ok(next);
        }
        let mut matcher = Matcher::load(&self.backend, &job.tenant)?;
        let batch = self.next_batch(&mut matcher.record)?;
        let segment = linking::link(self, &matcher, batch)?;
        let index = &mut matcher.record.index;
        index.0.extend(segment);
        if let Some(due) = index.due_for_merge() {
            let blob = blob_names::product_index(&job.tenant, self.backend.new_id());
            let merged = due.merge_into(&self.backend, blob, Keep::Newest(|_| None))?;
            self.discard_later(&job.tenant, swap_in(index, &due, merged.as_ref()), outbox);
        }
        outbox.save(&matcher);
        Ok(if matcher.entries_done >= log_entry {
            Next::Done
        } else {
            Next::Continue(Task::Match { entry: log_entry })
        })
    }

    /// Becomes the tenant's one matcher, or says what to do instead. The condition on the matcher's item is what stops
    /// two suppliers from founding one product twice; this only keeps two jobs from doing the same work.
    fn take_turn(&self, job: &Job, log_entry: u64, jobs: Jobs<'_>) -> Result<Option<Next>> {
        jobs.transact(|outbox| {
            let mut matcher = Matcher::load(&self.backend, &job.tenant)?;
            if matcher.entries_done >= log_entry {
                return Ok::<_, Error>(Some(Next::Done));
            }
            let other = matcher.job.as_ref().filter(|other| **other != job.id);
            let other = other.map(|other| jobs.get(&job.tenant, other)).transpose()?.flatten();
            if other.is_some_and(|other| jobs.is_being_worked_on(&other)) {
                return Ok(Some(Next::Wait(BUSY_POLL)));
            }
            matcher.record.job = Some(job.id.clone());
            outbox.save(&matcher);
            Ok(None)
        })
    }

    /// The next offers whose keys the log changes, each once. Moves the matcher's position past them.
    fn next_batch(&self, matcher: &mut Matcher) -> Result<Vec<Restated>> {
        let mut batch = Batch::default();
        for entry in LogEntry::after(&self.backend, &matcher.tenant, matcher.entries_done, BATCH_LOG_ENTRIES)? {
            if let Some(changes) = &entry.changes {
                let mut slots = SegmentCursor::open(&self.backend.data, changes)?;
                slots.seek_ordinal(matcher.rows_done)?;
                let mut siblings = Siblings::open(&self.backend, &entry.tenant, &entry.supplier, &entry.source)?;
                self.progress.start("matching", changes.entries);
                while let Some(slot) = slots.entry() {
                    if batch.offers.len() >= BATCH_OFFERS {
                        matcher.rows_done = slots.ordinal();
                        self.progress.advance(matcher.rows_done);
                        return Ok(batch.offers);
                    }
                    batch.add(&entry.supplier, slot, &mut siblings)?;
                    slots.advance()?;
                }
            }
            (matcher.entries_done, matcher.rows_done) = (entry.number, 0);
        }
        Ok(batch.offers)
    }
}

#[derive(Default)]
struct Batch {
    offers: Vec<Restated>,
    positions: HashMap<OfferRef, usize>,
}

impl Batch {
    fn add(&mut self, supplier: &SupplierId, entry: Entry<'_>, siblings: &mut Siblings) -> Result<()> {
        if !changes_of(entry.value)?.intersects(KEY_FIELDS | Fields::STATUS) {
            return Ok(());
        }
        let Slot { header, mut offer } = Slot::decode(entry.value)?;
        let changed = header.changes & KEY_FIELDS;
        if changed.is_empty() && header.before.is_some() {
            return Ok(());
        }
        // A key that this source has cleared still stands if another of the supplier's sources states it.
        if !offer.filled().contains(changed) {
            for mut sibling in siblings.slots(entry.key)? {
                offer.swap(&mut sibling.offer, changed - offer.filled());
            }
        }
        let offer_ref = OfferRef { supplier: supplier.clone(), sku: decode_key(entry.key)?.sku };
        let position = *self.positions.entry(offer_ref.clone()).or_insert(self.offers.len());
        if position == self.offers.len() {
            self.offers.push(Restated { offer: offer_ref, changed: Fields::empty(), claimed: Claimed::default() });
        }
        let (restated, description) = (&mut self.offers[position], offer.description);
        restated.changed |= changed;
        restated
            .claimed
            .take(Claimed { gtin: description.gtin, brand: description.brand, mpn: description.mpn }, changed);
        Ok(())
    }
}
