//! What follows a run and changes no value: its Parquet file, clean-up, and merging layers.

use std::time::Duration;

use offerline_domain::{SourceId, TenantId};
use offerline_jobs::{Jobs, Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::flat::ObservationRows;
use offerline_records::parquet::ParquetWriter;
use offerline_records::slot::{changes_of, fingerprint_of};
use offerline_records::sorted::{Cursor, Keep, Layers, Segment};
use offerline_records::{Head, Run, RunStatus, Task, blob_names};

use crate::parse::staged_of;
use crate::{PROGRESS_STEP, Pipeline};

/// How long a merged-away segment stays, for readers that started before the merge.
const DISCARD_AFTER: Duration = Duration::from_secs(6 * 3600);

impl Pipeline {
    pub(crate) fn publish(&self, run: &Run, pass: u32, keep: Option<&str>) -> Result<Next> {
        let is_committed = run.status == RunStatus::Committed && run.pass == pass;
        if is_committed && run.outcome.counts.observations > 0 {
            staged_of(run)?.changes.as_ref().map(|changes| self.write_history(run, changes)).transpose()?;
        }
        // The pass is over and its job is fenced, so no other attempt of it can still commit.
        for blob in self.backend.data.list(&blob_names::run_pass(&run.tenant, run.id, pass))? {
            if !keep.is_some_and(|folder| blob.key.starts_with(folder)) {
                self.backend.data.delete(&blob.key, None)?;
            }
        }
        Ok(Next::Done)
    }

    fn write_history(&self, run: &Run, changes: &Segment) -> Result<()> {
        let supplier = Head::of(&self.backend, &run.tenant, &run.source)?.record.supplier;
        let blob = self.backend.data.create(&blob_names::history(&run.tenant, &run.source, run.received_at, run.id))?;
        let mut rows = ObservationRows::default();
        let mut file = ParquetWriter::new(blob, &rows.columns())?;
        let mut entries = Layers(vec![changes.clone()]).every(&self.backend, b"")?;
        self.progress.start("writing history", changes.entries);
        for done in 1.. {
            let Some(entry) = entries.entry() else { break };
            rows.push(&supplier, &run.source, entry, &mut file)?;
            entries.advance()?;
            if done % PROGRESS_STEP == 0 {
                self.progress.advance(PROGRESS_STEP);
            }
        }
        file.finish()?.commit().map(drop)
    }

    pub(crate) fn merge_layers(&self, tenant: &TenantId, source: &SourceId, jobs: Jobs<'_>) -> Result<Next> {
        type Part = fn(&mut Head) -> &mut Layers;
        let parts: [(Part, Keep); 2] = [
            (|head| &mut head.baseline, Keep::Newest(fingerprint_of)),
            (|head| &mut head.history, Keep::Every(|slot| Ok(!changes_of(slot)?.is_empty()))),
        ];
        for (layers_of, keep) in parts {
            let Some(due) = layers_of(&mut Head::of(&self.backend, tenant, source)?.record).due_for_merge() else {
                continue;
            };
            let blob = blob_names::merged_offers(tenant, source, self.backend.new_id());
            let merged = due.merge_into(&self.backend, blob, keep)?;
            // Runs go on committing meanwhile, so only this last swap is repeated after a conflict.
            jobs.transact(|outbox| {
                let mut head = Head::of(&self.backend, tenant, source)?;
                let unused = swap_in(layers_of(&mut head.record), &due, merged.as_ref());
                outbox.save(&head);
                self.discard_later(tenant, unused, outbox);
                Ok::<_, Error>(())
            })?;
        }
        Ok(Next::Done)
    }

    /// A run's own segment is never discarded: it is the record of what that run changed.
    pub(crate) fn discard_later(&self, tenant: &TenantId, segments: Vec<Segment>, outbox: &mut Outbox<'_>) {
        let mut blobs: Vec<String> = segments.into_iter().map(|segment| segment.blob).collect();
        blobs.retain(|blob| !blob_names::is_of_a_run(blob));
        if !blobs.is_empty() {
            let id = format!("discard-{}", self.backend.new_id());
            outbox.enqueue_in(DISCARD_AFTER, tenant, id, Task::Discard { blobs });
        }
    }

    pub(crate) fn discard(&self, blobs: &[String]) -> Result<Next> {
        blobs.iter().try_for_each(|blob| self.backend.data.delete(blob, None))?;
        Ok(Next::Done)
    }
}

/// Puts `merged` in the place of `parts`, and returns the segments that the layers have no use for.
pub fn swap_in(layers: &mut Layers, parts: &Layers, merged: Option<&Segment>) -> Vec<Segment> {
    if layers.replace(parts, merged.cloned()) {
        return parts.0.clone();
    }
    // Someone else merged them first, unless it was this very swap and its reply was lost.
    merged.filter(|merged| !layers.0.contains(merged)).cloned().into_iter().collect()
}
