//! Stages the reverse of a committed run: new observations that put back what it was the last to set.

use offerline_domain::guards::Evidence;
use offerline_domain::{Coverage, Fields, Lifecycle, OfferStatus, RunId};
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::Outcome;
use offerline_records::slot::{Slot, changes_of};
use offerline_records::sorted::{Cursor, Entry, Layers, Lookup, SegmentCursor};

use super::changes::{ChangeWriter, Revision};
use super::{Context, staged_of};
use crate::runs;

/// An offer's history around the run to undo.
#[derive(Default)]
struct Surroundings {
    previous: Option<Slot>,
    changed_since: Fields,
}

impl Context<'_> {
    pub(super) fn undo(self, of: RunId) -> Result<Outcome> {
        let backend = &self.pipeline.backend;
        let original = runs::load(backend, &self.run.tenant, of)?;
        let mut undone = Layers(staged_of(&original)?.changes.iter().cloned().collect()).every(backend, b"")?;
        let mut stored = Lookup::new(self.head.baseline.open(backend)?);
        let mut history = self.head.history.open(backend)?;
        let mut changes = ChangeWriter::new(self)?;
        let origin = changes.origin(None, Place::default());

        while let Some(Entry { key, value }) = undone.entry() {
            let set = Slot::decode(value)?.header;
            if let Some((_, current)) = stored.find(key)? {
                let current = Slot::decode(current)?;
                let mut revision = Revision::of(&current, origin);
                if set.changes.is_empty() {
                    // The run only counted another miss, or confirmed the offer.
                    if current.header == set
                        && set.lifecycle.status == OfferStatus::Missing
                        && set.ticket == original.ticket
                    {
                        revision.lifecycle.misses = set.lifecycle.misses.saturating_sub(1);
                        changes.revise(key, current, revision, false)?;
                    }
                } else if revert(set.changes, surroundings(&mut history, key, of)?, &mut revision) {
                    changes.revise(key, current, revision, false)?;
                }
            }
            undone.advance()?;
        }
        let (counts, staged) = self.staged(Coverage::Delta, changes.finish()?, Evidence::default());
        Ok(Outcome { counts, staged: Some(staged), ..Outcome::default() })
    }
}

/// Returns whether there is anything to put back.
fn revert(changed: Fields, Surroundings { previous, changed_since }: Surroundings, revision: &mut Revision) -> bool {
    let Some(previous) = previous else {
        // The run introduced the offer. Its description stays, so that the history still says what it was.
        revision.values.stated = (Fields::PRICES | Fields::STOCK) & changed;
        revision.lifecycle = Lifecycle::DELETED;
        return changed_since.is_empty();
    };
    let fields = changed - changed_since;
    if fields.contains(Fields::STATUS) {
        revision.lifecycle = previous.header.lifecycle;
        revision.unconfirmed_since = previous.header.unconfirmed_since;
    }
    revision.values = previous.offer;
    revision.values.stated = fields - Fields::STATUS;
    !fields.is_empty()
}

fn surroundings(history: &mut [SegmentCursor], key: &[u8], run: RunId) -> Result<Surroundings> {
    let (mut found, mut is_past_the_run) = (Surroundings::default(), false);
    for layer in history {
        layer.seek(key)?;
        while let Some(entry) = layer.entry().filter(|entry| entry.key == key) {
            let changes = changes_of(entry.value)?;
            if is_past_the_run {
                found.changed_since |= changes;
            } else if !changes.is_empty() {
                let slot = Slot::decode(entry.value)?;
                is_past_the_run = slot.header.origin.run == run;
                found.previous = if is_past_the_run { found.previous } else { Some(slot) };
            }
            layer.advance()?;
        }
    }
    Ok(found)
}
