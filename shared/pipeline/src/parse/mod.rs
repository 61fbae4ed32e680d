//! The parse step: reads a run against its stream's baseline, and stages what would change.

mod changes;
mod collector;
mod compare;
mod delivery;
mod pages;
mod price_guard;
mod shortcut;
mod statements;
mod undo;

use std::time::Duration;

use offerline_domain::guards::{Evidence, Guard};
use offerline_domain::{Coverage, RunId, Text};
use offerline_formats::Sink;
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::lines::{self, HeldPrice};
use offerline_records::{
    Counts, Head, Outcome, Payload, Reason, Run, RunKind, RunStatus, Source, Staged, Stored, Task, blob_names,
};

use self::collector::Collector;
use self::compare::Comparison;
use crate::{Pipeline, runs};

/// The run ahead wakes this one when it ends, so this only covers a wake-up that went astray.
const TURN_POLL: Duration = Duration::from_secs(5);

/// What a run is read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub pipeline: &'a Pipeline,
    pub source: &'a Source,
    pub head: &'a Head,
    pub run: &'a Run,
    /// Where this attempt stages its blobs.
    pub folder: &'a str,
}

pub enum Examined {
    Staged(Box<Outcome>),
    /// Nothing to apply.
    Ended(RunStatus, Reason),
    Duplicate(RunId),
}

impl Pipeline {
    pub(crate) fn parse(&self, mut run: Stored<Run>, outbox: &mut Outbox<'_>) -> Result<Next> {
        if runs::must_wait(&self.backend, outbox.jobs(), &run)? {
            return Ok(Next::Wait(TURN_POLL));
        }
        let source = Source::load(&self.backend, &run.tenant, &run.source)?;
        let head = Head::load(&self.backend, &source)?;
        match self.examine(&source, &head, &run)? {
            Examined::Staged(outcome) => {
                run.record.outcome = *outcome;
                outbox.save(&run);
                return Ok(Next::Continue(Task::Observe { run: run.id }));
            }
            Examined::Ended(status, reason) => runs::conclude(&self.backend, run, status, vec![reason], outbox)?,
            Examined::Duplicate(of) => self.confirm(run, head, of, outbox)?,
        }
        Ok(Next::Done)
    }

    pub(crate) fn examine(&self, source: &Source, head: &Head, run: &Run) -> Result<Examined> {
        if let Some(reason) = superseded(head, run) {
            return Ok(Examined::Ended(RunStatus::Superseded, reason));
        }
        let pass = blob_names::run_pass(&run.tenant, run.id, run.pass);
        let folder = &format!("{pass}{:016x}/", self.backend.entropy.next());
        let context = Context { pipeline: self, source, head, run, folder };
        let (RunKind::Release { of, .. } | RunKind::Undo { of }) = run.kind else {
            return run
                .pages(&self.backend)?
                .map_or_else(|| context.read_delivery(), |pages| context.read_pages(pages));
        };
        let original = runs::load(&self.backend, &run.tenant, of)?;
        if let Some(why) = cannot_correct(head, &original) {
            return Ok(Examined::Ended(RunStatus::Superseded, Reason::new("superseded", why)));
        }
        let outcome = match &run.kind {
            RunKind::Release { skus, .. } => context.release(&original, skus),
            _ => context.undo(&original),
        };
        Ok(Examined::Staged(outcome?.into()))
    }
}

/// Why a delivery or a replay is too old to apply, if it is.
pub fn superseded(head: &Head, run: &Run) -> Option<Reason> {
    let is_too_old = match run.kind {
        RunKind::Release { .. } | RunKind::Undo { .. } => false,
        // Duplicates of the applied feed move the ticket on, but bring nothing newer.
        RunKind::Replay { .. } if head.applied.full.is_some_and(|(ticket, _)| ticket == run.ticket) => false,
        RunKind::Delivery | RunKind::Replay { .. } => head.applied.full_ticket > Some(run.ticket),
    };
    is_too_old.then(|| Reason::new("superseded", "a newer full feed is already applied"))
}

/// Why a committed run can no longer be undone, nor its held prices applied, if it cannot.
pub fn cannot_correct(head: &Head, run: &Run) -> Option<String> {
    let undone = run.undone_by.map(|undo| format!("run {undo} has undone it"));
    undone.or_else(|| head.outdates(run).map(|newer| format!("run {newer} has since stated its offers anew")))
}

impl Context<'_> {
    /// Applies held prices as a delta, with no guard.
    fn release(self, original: &Run, skus: &[Text]) -> Result<Outcome> {
        let backend = &self.pipeline.backend;
        let mut source = self.source.clone();
        source.settings.guards.off = vec![Guard::PricesJumped, Guard::CurrencyChanged];
        let context = Context { source: &source, ..self };
        let mut collector = Collector::new(context, false)?;
        for held in lines::read(backend, &blob_names::held_prices(&staged_of(original)?.folder))? {
            let HeldPrice { place, key, new, .. } = held?;
            if skus.is_empty() || skus.contains(&key.sku) {
                collector.offer(place, None, &key, &new)?;
            }
        }
        let payloads = original.payloads(backend)?;
        let files: Vec<&Payload> = payloads.iter().collect();
        let mut outcome = Comparison::new(context, Coverage::Delta, &files)?.run(collector)?;
        outcome.staged.iter_mut().for_each(|staged| staged.evidence = Evidence::default());
        Ok(outcome)
    }

    /// For a run that changes no offer.
    pub fn staged_nothing(self) -> Staged {
        let written = changes::Written { segment: None, counts: Counts::default(), totals: self.head.totals };
        self.staged(Coverage::Delta, written, Evidence::default()).1
    }

    /// What this attempt staged, with nothing yet known of its files.
    fn staged(self, coverage: Coverage, written: changes::Written, evidence: Evidence) -> (Counts, Staged) {
        let staged = Staged {
            base_sequence: self.head.sequence,
            folder: self.folder.into(),
            changes: written.segment,
            coverage,
            totals: written.totals,
            evidence,
            layout: None,
            roles: Vec::new(),
            digest: String::new(),
            settings: String::new(),
            leaves_prices_out: false,
            sellers: 0,
            sales: None,
        };
        (written.counts, staged)
    }
}

pub fn staged_of(run: &Run) -> Result<&Staged> {
    run.outcome.staged.as_ref().ok_or_else(|| Error::Invalid(format!("run {} has not been read", run.id)))
}
