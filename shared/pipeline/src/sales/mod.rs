//! Orders and sales on their way through parse and observe.

mod reading;
mod upsert;

use offerline_domain::fetch::PageNote;
use offerline_domain::guards::Share;
use offerline_formats::ReadError;
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::sales::{SalesBook, SalesTask, StagedSales};
use offerline_records::sorted::Keep;
use offerline_records::{Counts, Job, Outcome, Payload, Reason, Rows, Run, RunStatus, Task, blob_names};

use self::reading::Reading;
use crate::Pipeline;
use crate::parse::{Context, Examined};
use crate::publish::swap_in;

/// Reads a run's pages, and stages the rows that are new or corrected.
pub fn stage(context: Context<'_>, pages: &[(Payload, PageNote)]) -> Result<Examined> {
    let mut reading = Reading::new(context);
    context.pipeline.progress.start("reading", pages.iter().map(|(payload, _)| payload.size).sum());
    for (file, (payload, note)) in (0..=u16::MAX).zip(pages) {
        match reading.add_page(file, payload, note) {
            Ok(()) => {}
            Err(ReadError::Refused(cause)) => {
                return Ok(Examined::Ended(RunStatus::Rejected, Reason::new("unreadable", cause)));
            }
            Err(ReadError::Io(error)) => return Err(error.into()),
        }
    }
    let Reading { by_id, rejected_rows, read, rejected, notes, .. } = reading;
    rejected_rows.finish()?;
    let upserted = upsert::upsert(context, by_id)?;

    let mut staged = context.staged_nothing();
    staged.evidence.rejected = Share { count: rejected, of: read };
    staged.sales = Some(upserted.staged);
    let accepted = upserted.new + upserted.corrected + upserted.unchanged;
    Ok(Examined::Staged(Box::new(Outcome {
        format: Some("wildberries".into()),
        rows: Rows { read, accepted, rejected, skipped: upserted.outdated },
        counts: Counts { new: upserted.new, observations: upserted.new + upserted.corrected, ..Counts::default() },
        notes,
        staged: Some(staged),
        ..Outcome::default()
    })))
}

impl Pipeline {
    /// Part of the run's commit, which holds only if no other run of the stream has committed since it was staged.
    pub(crate) fn commit_sales(&self, run: &Run, staged: &StagedSales, outbox: &mut Outbox<'_>) -> Result<()> {
        if staged.layers.is_empty() {
            return Ok(());
        }
        let mut book = SalesBook::load(&self.backend, &run.tenant, &run.source)?;
        for (part, segment) in &staged.layers {
            book.record.layers(*part).0.push(segment.clone());
        }
        outbox.save(&book);
        if !book.due_for_merge().is_empty() {
            let merge = SalesTask::Merge { stream: run.source.clone() };
            outbox.enqueue(&run.tenant, format!("merge-sales-{}", run.id), Task::Sales(merge));
        }
        Ok(())
    }

    pub(crate) fn work_on_sales(&self, job: &Job, task: &SalesTask, outbox: &mut Outbox<'_>) -> Result<Next> {
        let (tenant, SalesTask::Merge { stream }) = (&job.tenant, task);
        for (part, due) in SalesBook::load(&self.backend, tenant, stream)?.due_for_merge() {
            let blob = blob_names::merged_offers(tenant, stream, self.backend.new_id());
            let merged = due.merge_into(&self.backend, blob, Keep::Newest(|_| None))?;
            outbox.jobs().transact(|outbox| {
                let mut book = SalesBook::load(&self.backend, tenant, stream)?;
                let unused = swap_in(book.record.layers(part), &due, merged.as_ref());
                outbox.save(&book);
                self.discard_later(tenant, unused, outbox);
                Ok::<_, Error>(())
            })?;
        }
        Ok(Next::Done)
    }
}
