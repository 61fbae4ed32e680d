//! The parse step: reads a run against its stream's baseline, and stages what would change.

mod changes;
mod collector;
mod compare;
mod shortcut;
mod statements;
mod undo;

use std::time::Duration;

use offerline_domain::guards::{Evidence, Guard};
use offerline_domain::{Coverage, RunId, Text};
use offerline_formats::{Input, ReadError, ReadOptions, Reading, Sink, companion_role};
use offerline_jobs::{Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::lines::{self, HeldPrice};
use offerline_records::{
    Counts, Head, KnownDigest, Outcome, Payload, Reason, Record, Run, RunKind, RunStatus, Source, Staged, Stored, Task,
    blob_names, get,
};
use sha2::{Digest, Sha256};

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
        match &run.kind {
            RunKind::Delivery | RunKind::Replay { .. } => context.read_delivery(),
            RunKind::Release { of, skus } => context.release(*of, skus).map(|outcome| Examined::Staged(outcome.into())),
            RunKind::Undo { of } => context.undo(*of).map(|outcome| Examined::Staged(outcome.into())),
        }
    }
}

/// Why the run is too old to apply, if it is.
pub fn superseded(head: &Head, run: &Run) -> Option<Reason> {
    let corrects_the_latest = match run.kind {
        RunKind::Undo { .. } => return None,
        RunKind::Delivery => false,
        // Duplicates of the latest delivery move the ticket on, but bring nothing newer.
        RunKind::Replay { of } | RunKind::Release { of, .. } => head.latest.as_ref().is_some_and(|it| it.run == of),
    };
    (head.full_ticket > Some(run.ticket) && !corrects_the_latest)
        .then(|| Reason::new("superseded", "a newer full feed is already applied"))
}

impl Context<'_> {
    fn read_delivery(self) -> Result<Examined> {
        let Self { pipeline, source, head, run, .. } = self;
        let (roles, companions) = self.roles_and_companions()?;
        let files: Vec<&Payload> = run.files.iter().chain(&companions).collect();
        let (digest, settings) = (digest_of(&files), settings_digest(source));
        let latest = head.latest.as_ref().filter(|latest| latest.digest == digest);
        if let Some(latest) =
            latest.filter(|it| it.settings.as_ref() == Some(&settings) && run.kind == RunKind::Delivery)
        {
            return Ok(Examined::Duplicate(latest.run));
        }

        let (collector, reading) = match self.collect(&files) {
            Ok(collected) => collected,
            Err(ReadError::Refused(cause)) => {
                return Ok(Examined::Ended(RunStatus::Rejected, Reason::new("unreadable", cause)));
            }
            Err(ReadError::Io(error)) => return Err(error.into()),
        };
        let coverage = self.coverage(&reading);
        let mut outcome = Comparison::new(self, coverage, &files)?.run(collector)?;
        let Reading { format, layout, truncated, notes, sections, .. } = reading;
        if let Some(staged) = &mut outcome.staged {
            let known = KnownDigest { tenant: run.tenant.clone(), source: run.source.clone(), digest, run: run.id };
            let may_be_older = latest.is_none() && coverage == Coverage::Full && run.kind == RunKind::Delivery;
            let older = if may_be_older { get::<KnownDigest>(&pipeline.backend, &known.key())? } else { None };
            // Someone who replays a file has looked at its shape.
            let before = head.layout.as_ref().filter(|_| run.kind == RunKind::Delivery);
            staged.evidence.shape_changes = before.map(|before| layout.departures_from(before)).unwrap_or_default();
            staged.evidence.same_as = older.map(|older| older.run);
            staged.evidence.truncated = truncated;
            (staged.layout, staged.roles) = (Some(layout), roles);
            (staged.digest, staged.settings) = (known.digest, settings);
        }
        Ok(Examined::Staged(Outcome { format: Some(format), notes, sections, companions, ..outcome }.into()))
    }

    /// The role of each of the run's files, and the stream's latest files of the other roles.
    fn roles_and_companions(self) -> Result<(Vec<Option<String>>, Vec<Payload>)> {
        let role = |file| Ok(companion_role(&self.pipeline.input(&self.run.tenant, file))?);
        let roles = self.run.files.iter().map(role).collect::<Result<Vec<_>>>()?;
        let is_lacking =
            |role: &String| roles.iter().any(Option::is_some) && !roles.iter().flatten().any(|own| own == role);
        let companions = self.head.companions.iter().filter(|(role, _)| is_lacking(role)).map(|(_, it)| it.clone());
        let companions = companions.collect();
        Ok((roles, companions))
    }

    /// A file that calls itself a delta is one, whatever the source expects.
    fn coverage(self, reading: &Reading) -> Coverage {
        let is_delta = [self.source.settings.feed, reading.coverage].contains(&Some(Coverage::Delta));
        if is_delta { Coverage::Delta } else { Coverage::Full }
    }

    pub fn read_into(self, files: &[&Payload], sink: &mut dyn Sink) -> Result<Reading, ReadError> {
        let inputs: Vec<_> = files.iter().map(|file| self.pipeline.input(&self.run.tenant, file)).collect();
        let inputs: Vec<&dyn Input> = inputs.iter().map(|input| input as &dyn Input).collect();
        let options = ReadOptions {
            mapping: &self.source.settings.mapping,
            currency: self.source.settings.currency.as_ref(),
            remembered: self.head.layout.as_ref(),
            scratch: &self.pipeline.backend.scratch,
        };
        self.pipeline.progress.start("reading", files.iter().map(|file| file.size).sum());
        offerline_formats::read(&inputs, options, sink)
    }
}

impl<'a> Context<'a> {
    fn collect(self, files: &[&Payload]) -> Result<(Collector<'a>, Reading), ReadError> {
        let io = |error: Error| ReadError::Io(error.into());
        let expects_full = self.source.settings.feed != Some(Coverage::Delta);
        let mut collector = Collector::new(self, expects_full).map_err(io)?;
        let mut reading = self.read_into(files, &mut collector)?;
        // A delta stamps every offer that it lists, changed or not, so none may have taken the shortcut.
        if self.coverage(&reading) == Coverage::Delta && collector.recognised > 0 {
            collector = Collector::new(self, false).map_err(io)?;
            reading = self.read_into(files, &mut collector)?;
        }
        Ok((collector, reading))
    }

    /// Applies held prices as a delta, with no guard.
    fn release(self, of: RunId, skus: &[Text]) -> Result<Outcome> {
        let backend = &self.pipeline.backend;
        let original = runs::load(backend, &self.run.tenant, of)?;
        let mut source = self.source.clone();
        source.settings.guards.off = vec![Guard::PricesJumped, Guard::CurrencyChanged];
        let context = Context { source: &source, ..self };
        let mut collector = Collector::new(context, false)?;
        for held in lines::read(backend, &blob_names::held_prices(&staged_of(&original)?.folder))? {
            let HeldPrice { place, key, new, .. } = held?;
            if skus.is_empty() || skus.contains(&key.sku) {
                collector.offer(place, None, &key, &new)?;
            }
        }
        let files: Vec<&Payload> = original.files_read().collect();
        let mut outcome = Comparison::new(context, Coverage::Delta, &files)?.run(collector)?;
        outcome.staged.iter_mut().for_each(|staged| staged.evidence = Evidence::default());
        Ok(outcome)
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
        };
        (written.counts, staged)
    }
}

pub fn staged_of(run: &Run) -> Result<&Staged> {
    run.outcome.staged.as_ref().ok_or_else(|| Error::Invalid(format!("run {} has not been read", run.id)))
}

/// The same for the same files, in any order and under any names.
fn digest_of(files: &[&Payload]) -> String {
    let mut digests: Vec<&str> = files.iter().map(|file| file.sha256.as_str()).collect();
    digests.sort_unstable();
    hex::encode(Sha256::digest(digests.concat()))
}

/// Covers the settings that decide what a file's bytes mean.
fn settings_digest(source: &Source) -> String {
    let settings = &source.settings;
    hex::encode(Sha256::digest(serde_json::json!([settings.mapping, settings.currency, settings.feed]).to_string()))
}
