//! Stages the reverse of a committed run: new observations that put back what it was the last to set.

use std::collections::HashMap;

use offerline_domain::guards::Evidence;
use offerline_domain::{Coverage, Fields, Lifecycle, OfferStatus, RunId};
use offerline_formats::Place;
use offerline_ports::{Backend, Result};
use offerline_records::slot::{Slot, SlotHeader, changes_of};
use offerline_records::sorted::{Cursor, Entry, Layers, Lookup, SegmentCursor};
use offerline_records::{Outcome, Run, RunKind};

use super::changes::{ChangeWriter, Revision};
use super::{Context, staged_of};
use crate::runs;

impl Context<'_> {
    pub(super) fn undo(self, original: &Run) -> Result<Outcome> {
        let backend = &self.pipeline.backend;
        let mut undone = Layers(staged_of(original)?.changes.iter().cloned().collect()).every(backend, b"")?;
        let mut stored = Lookup::new(self.head.baseline.open(backend)?);
        let mut history =
            History { backend, original, layers: self.head.history.open(backend)?, stands: HashMap::new() };
        let mut changes = ChangeWriter::new(self)?;
        let (origin, mut left_alone) = (changes.origin(None, Place::default()), 0);

        while let Some(Entry { key, value }) = undone.entry() {
            let set = Slot::decode(value)?.header;
            match stored.find(key)?.map(|(_, current)| Slot::decode(current)).transpose()? {
                Some(current) if current.header.ticket <= original.ticket => {
                    let mut revision = Revision::of(&current, origin);
                    revert(&set, history.around(key)?, original, &mut revision);
                    let restores_ticket = revision.ticket != current.header.ticket;
                    changes.revise(key, current, revision, restores_ticket)?;
                }
                _ => left_alone += u64::from(!set.changes.is_empty()),
            }
            undone.advance()?;
        }
        let (counts, staged) = self.staged(Coverage::Delta, changes.finish()?, Evidence::default());
        let note =
            (left_alone > 0).then(|| format!("{left_alone} offers were left alone: newer runs have listed them"));
        Ok(Outcome { counts, notes: note.into_iter().collect(), staged: Some(staged), ..Outcome::default() })
    }
}

/// An offer's history around the run to undo.
#[derive(Default)]
struct Surroundings {
    previous: Option<Slot>,
    changed_since: Fields,
}

/// `set` is what the run wrote.
fn revert(
    set: &SlotHeader,
    Surroundings { previous, changed_since }: Surroundings,
    run: &Run,
    revision: &mut Revision<'_>,
) {
    let fields = set.changes - changed_since;
    let Some(previous) = previous else {
        // The run introduced the offer. Its description stays, so that the history still says what it was.
        revision.values.stated = (Fields::PRICES | Fields::STOCK) & fields;
        if fields.contains(Fields::STATUS) {
            (revision.lifecycle, revision.ticket) = (Lifecycle::DELETED, Default::default());
        }
        return;
    };
    let only_counted_a_miss = set.lifecycle.status == OfferStatus::Missing && set.ticket == run.ticket;
    if fields.contains(Fields::STATUS) {
        revision.lifecycle = previous.header.lifecycle;
    } else if only_counted_a_miss && revision.lifecycle == set.lifecycle {
        revision.lifecycle.misses = set.lifecycle.misses.saturating_sub(1);
    }
    if changed_since.is_empty() {
        (revision.ticket, revision.unconfirmed_since) = (previous.header.ticket, previous.header.unconfirmed_since);
    }
    revision.values = previous.offer;
    revision.values.stated = fields - Fields::STATUS;
}

struct History<'a> {
    backend: &'a Backend,
    original: &'a Run,
    layers: Vec<SegmentCursor>,
    /// For each run met, its entry in the tenant log, unless it is undone or an undo. Those two cancel out.
    stands: HashMap<RunId, Option<u64>>,
}

impl History<'_> {
    fn around(&mut self, key: &[u8]) -> Result<Surroundings> {
        let mut observations = Vec::new();
        for layer in &mut self.layers {
            layer.seek(key)?;
            while let Some(entry) = layer.entry().filter(|entry| entry.key == key) {
                if !changes_of(entry.value)?.is_empty() {
                    observations.push(Slot::decode(entry.value)?);
                }
                layer.advance()?;
            }
        }
        let mut found = Surroundings::default();
        for slot in observations {
            match self.log_entry_of(slot.header.origin.run)? {
                entry @ Some(_) if entry < self.original.log_entry => found.previous = Some(slot),
                entry @ Some(_) if entry > self.original.log_entry => found.changed_since |= slot.header.changes,
                _ => {}
            }
        }
        Ok(found)
    }

    fn log_entry_of(&mut self, id: RunId) -> Result<Option<u64>> {
        if let Some(known) = self.stands.get(&id) {
            return Ok(*known);
        }
        let run = runs::load(self.backend, &self.original.tenant, id)?;
        let entry = run.log_entry.filter(|_| run.undone_by.is_none() && !matches!(run.kind, RunKind::Undo { .. }));
        self.stands.insert(id, entry);
        Ok(entry)
    }
}
