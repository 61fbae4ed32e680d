//! Reading a run's files.

use offerline_domain::{Coverage, Fields};
use offerline_formats::{Input, ReadError, ReadOptions, Reading, Sink, companion_role, roles};
use offerline_ports::{Error, Result};
use offerline_records::{KnownDigest, Outcome, Payload, Reason, Record, RunKind, RunStatus, Source, get};
use sha2::{Digest, Sha256};

use super::collector::Collector;
use super::compare::Comparison;
use super::{Context, Examined};

// What a run and its head keep of a reading must fit one table item of 400 KB each.
const MAX_LAYOUT_BYTES: usize = 256 * 1024;
const MAX_NOTES_BYTES: usize = 16 * 1024;
const MAX_SECTION_NAMES_BYTES: usize = 16 * 1024;

/// A run's files as part of a set whose files arrive one by one.
struct Set {
    /// Of each of the run's files.
    roles: Vec<Option<String>>,
    /// Earlier files to read along with them.
    companions: Vec<Payload>,
    scope: Option<Fields>,
}

impl<'a> Context<'a> {
    pub(super) fn read_delivery(self) -> Result<Examined> {
        let Self { source, head, run, .. } = self;
        let (digest, settings) = (digest_of(&run.files), settings_digest(source));
        let is_delivery = run.kind == RunKind::Delivery;
        let latest = head.applied.latest.as_ref().filter(|latest| latest.digest == digest);
        if let Some(latest) = latest.filter(|latest| is_delivery && latest.settings.as_ref() == Some(&settings)) {
            return Ok(Examined::Duplicate(latest.run));
        }

        let Set { roles, companions, scope } = self.set()?;
        let files: Vec<&Payload> = run.files.iter().chain(&companions).collect();
        let expected = if scope.is_some() { Some(Coverage::Delta) } else { source.settings.feed };
        let (collector, reading, coverage) = match self.collect(&files, expected) {
            Ok(collected) => collected,
            Err(ReadError::Refused(cause)) => {
                return Ok(Examined::Ended(RunStatus::Rejected, Reason::new("unreadable", cause)));
            }
            Err(ReadError::Io(error)) => return Err(error.into()),
        };
        if serde_json::json!(reading.layout).to_string().len() > MAX_LAYOUT_BYTES {
            let cause = format!("the headers take more than {} KiB: leave some columns out", MAX_LAYOUT_BYTES >> 10);
            return Ok(Examined::Ended(RunStatus::Rejected, Reason::new("unreadable", cause)));
        }
        let mut comparison = Comparison::new(self, coverage, &files)?;
        comparison.scope = scope;
        let mut outcome = comparison.run(collector)?;

        let Reading { format, layout, truncated, mut notes, mut sections, .. } = reading;
        if let left_out @ 1.. = cut_to(MAX_NOTES_BYTES, &mut notes) {
            notes.push(format!("and {left_out} more notes"));
        }
        for names in &mut sections {
            cut_to(MAX_SECTION_NAMES_BYTES / files.len(), names);
        }
        if let Some(staged) = &mut outcome.staged {
            // Someone who replays a file has looked at it.
            let before = head.layout.as_ref().filter(|_| is_delivery);
            staged.evidence.shape_changes = before.map(|before| layout.departures_from(before)).unwrap_or_default();
            cut_to(MAX_NOTES_BYTES, &mut staged.evidence.shape_changes);
            staged.evidence.truncated = truncated;
            (staged.layout, staged.roles, staged.digest, staged.settings) = (Some(layout), roles, digest, settings);
            let is_current = |file: &Payload| head.companions.values().any(|current| current.sha256 == file.sha256);
            if is_delivery && latest.is_none() && !run.files.iter().all(is_current) {
                let known = KnownDigest::of(run, staged);
                staged.evidence.same_as = get::<KnownDigest>(&self.pipeline.backend, &known.key())?.map(|it| it.run);
            }
        }
        Ok(Examined::Staged(Outcome { format: Some(format), notes, sections, companions, ..outcome }.into()))
    }

    fn set(self) -> Result<Set> {
        let role = |file| Ok(companion_role(&self.pipeline.input(&self.run.tenant, file))?);
        let roles = self.run.files.iter().map(role).collect::<Result<Vec<_>>>()?;
        let own: Vec<&str> = roles.iter().flatten().map(String::as_str).collect();
        let is_lacking = |role: &str| !own.is_empty() && roles::is_reference(role) && !own.contains(&role);
        let earlier = self.head.companions.iter().filter(|(role, _)| is_lacking(role));
        let (earlier_roles, companions): (Vec<_>, _) =
            earlier.map(|(role, file)| (role.as_str(), file.clone())).unzip();
        let scope = roles::partial_scope(&own, &earlier_roles);
        Ok(Set { roles, companions, scope })
    }

    /// A file that calls itself a delta is one, whatever is expected.
    fn collect(
        self,
        files: &[&Payload],
        expected: Option<Coverage>,
    ) -> Result<(Collector<'a>, Reading, Coverage), ReadError> {
        let io = |error: Error| ReadError::Io(error.into());
        let mut collector = Collector::new(self, expected != Some(Coverage::Delta)).map_err(io)?;
        let reading = self.read_into(files, &mut collector)?;
        if ![expected, reading.coverage].contains(&Some(Coverage::Delta)) {
            return Ok((collector, reading, Coverage::Full));
        }
        // A delta stamps every offer that it lists, changed or not, so none may have taken the shortcut.
        if collector.recognised > 0 {
            return self.collect(files, Some(Coverage::Delta));
        }
        Ok((collector, reading, Coverage::Delta))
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

/// Keeps the first texts that fit. Returns how many it left out.
fn cut_to(max_bytes: usize, texts: &mut Vec<String>) -> usize {
    let (count, mut bytes) = (texts.len(), 0);
    texts.retain_mut(|text| {
        text.truncate(text.floor_char_boundary(max_bytes));
        bytes += text.len();
        bytes <= max_bytes
    });
    count - texts.len()
}

/// The same for the same files, in any order and under any names.
fn digest_of(files: &[Payload]) -> String {
    let mut digests: Vec<&str> = files.iter().map(|file| file.sha256.as_str()).collect();
    digests.sort_unstable();
    hex::encode(Sha256::digest(digests.concat()))
}

/// Covers the settings that decide what a file's bytes mean.
fn settings_digest(source: &Source) -> String {
    let settings = &source.settings;
    hex::encode(Sha256::digest(serde_json::json!([settings.mapping, settings.currency, settings.feed]).to_string()))
}
