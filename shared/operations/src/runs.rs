//! Starting runs, and reading what they did.

use std::collections::BTreeSet;
use std::io::Read;

use jiff::Timestamp;
use offerline_domain::{FetchId, RunId, SourceId, Text};
use offerline_formats::{Input, Place, is_part_of_a_set};
use offerline_pipeline::NewFile;
use offerline_ports::Result as PortResult;
use offerline_records::lines::{self, HeldPrice, RejectedRow};
use offerline_records::observation::Observation;
use offerline_records::sorted::Layers;
use offerline_records::{Counts, Head, Payload, Rows, Run, RunKind, RunStatus, Stored, blob_names, get, query};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::history::observations;
use crate::{Error, Operations, Result};

const RUNS_PAGE: usize = 200;
const NAMES_IN_A_MESSAGE: usize = 80;

/// A run as users see it.
#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    pub run: RunId,
    pub status: RunStatus,
    pub reasons: Vec<String>,
    pub rows: Rows,
    /// For a run that is not committed, what it would have changed.
    #[serde(flatten)]
    pub counts: Counts,
    pub source: SourceId,
    #[serde(flatten)]
    pub kind: RunKind,
    pub received_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub format: Option<String>,
    /// It holds orders or sales: `new` counts new rows, and `observations` also corrected ones.
    pub is_of_sales: bool,
    pub notes: Vec<String>,
    pub files: Vec<Payload>,
    /// The fetch that got its files or pages.
    pub fetch: Option<FetchId>,
    /// Each column of the file, and what it was read as.
    pub columns: Vec<(String, String)>,
    pub undone_by: Option<RunId>,
}

impl From<&Run> for RunReport {
    fn from(run: &Run) -> Self {
        let layout = run.outcome.staged.as_ref().and_then(|staged| staged.layout.as_ref());
        Self {
            run: run.id,
            status: run.status,
            reasons: run.reasons.iter().map(ToString::to_string).collect(),
            rows: run.outcome.rows,
            counts: run.outcome.counts,
            source: run.source.clone(),
            kind: run.kind.clone(),
            received_at: run.received_at,
            finished_at: run.finished_at,
            format: run.outcome.format.clone(),
            is_of_sales: run.outcome.staged.as_ref().is_some_and(|staged| staged.sales.is_some()),
            notes: run.outcome.notes.clone(),
            files: run.files_read().cloned().collect(),
            fetch: run.fetched.as_ref().map(|fetched| fetched.fetch),
            columns: layout.map(|layout| layout.columns()).unwrap_or_default(),
            undone_by: run.undone_by,
        }
    }
}

/// A rejected row, placed as a person would look for it.
#[derive(Clone, Debug, Serialize)]
pub struct LocatedRow {
    pub file: String,
    pub section: Option<String>,
    pub row: u32,
    pub sku: Option<Text>,
    pub reason: String,
    pub excerpt: String,
}

impl Operations {
    /// Archives the files as one delivery, and returns its run without waiting for it.
    pub fn ingest(&self, source: &SourceId, files: Vec<NewFile>) -> Result<RunId> {
        self.check_is_active()?;
        if source.credential().is_some() {
            return Err(Error::Refused(format!("`{source}` is a credential's stream, which only fetches feed")));
        }
        Ok(self.pipeline.accept(&self.tenant, source, files)?)
    }

    /// The source that the inbox would give this file.
    pub fn source_for(&self, file: &dyn Input) -> Result<SourceId> {
        match self.pipeline.source_of(&self.tenant.id, file.name(), || Ok(is_part_of_a_set(file)?))? {
            (source, None) => Ok(source),
            (_, Some(reason)) => Err(Error::Refused(reason.message)),
        }
    }

    pub fn run(&self, id: RunId) -> Result<Stored<Run>> {
        let run = get::<Run>(self.backend(), &Run::key_of(&self.tenant.id, id))?;
        let run = run.ok_or_else(|| Error::NotFound(format!("there is no run {id}")))?;
        self.check_may_see(run.customer.as_ref()).map(|()| run)
    }

    /// The newest first.
    pub fn runs(&self, limit: usize, is_wanted: impl Fn(&Run) -> bool) -> Result<Vec<Run>> {
        let (mut runs, mut before) = (Vec::new(), None);
        while runs.len() < limit {
            let page: Vec<Stored<Run>> = query(self.backend(), &Run::newest_first(&self.tenant.id, before, RUNS_PAGE))?;
            let Some(oldest) = page.last() else { break };
            before = Some(oldest.id);
            let page = page.into_iter().filter(|run| self.check_may_know_of(run.customer.as_ref()).is_ok());
            runs.extend(page.map(|run| run.record).filter(&is_wanted));
        }
        runs.truncate(limit);
        Ok(runs)
    }

    /// The runs that wait for a decision, whole or with prices that they held on their own.
    pub fn undecided_runs(&self) -> Result<BTreeSet<RunId>> {
        let heads = Head::all(self.backend(), &self.tenant.id)?.into_iter();
        Ok(heads
            .flat_map(|head| head.held.into_iter().map(|it| it.1).chain(head.held_prices.into_iter().map(|it| it.0)))
            .collect())
    }

    /// What the run changed, or would change, in the order of SKUs.
    pub fn changes(&self, run: &Run) -> Result<impl Iterator<Item = PortResult<Observation>> + use<>> {
        let head = Head::of(self.backend(), &run.tenant, &run.source)?;
        let segment = run.outcome.staged.as_ref().and_then(|staged| staged.changes.clone());
        Ok(observations(&head, Layers(segment.into_iter().collect()).every(self.backend(), b"")?, Vec::new()))
    }

    pub fn rejected_rows(&self, run: &Run) -> Result<impl Iterator<Item = PortResult<LocatedRow>>> {
        let rows = self.lines(run, run.outcome.rows.rejected, blob_names::rejected_rows)?;
        let files = if run.outcome.rows.rejected > 0 { run.payloads(self.backend())? } else { Vec::new() };
        Ok(rows.map(move |row| {
            let RejectedRow { place: Place { file, section, row }, sku, reason, excerpt } = row?;
            let sections = run.outcome.sections.get(usize::from(file));
            let name = sections.and_then(|names| names.get(usize::from(section))).cloned();
            let section = name.or_else(|| (section > 0).then(|| format!("part {}", u32::from(section) + 1)));
            let file = files.get(usize::from(file)).map(|file| file.name.clone()).unwrap_or_default();
            Ok(LocatedRow { file, section, row, sku, reason, excerpt })
        }))
    }

    pub fn held_prices(&self, run: &Run) -> Result<impl Iterator<Item = PortResult<HeldPrice>>> {
        self.lines(run, run.outcome.counts.held_prices, blob_names::held_prices)
    }

    fn lines<T: DeserializeOwned>(
        &self,
        run: &Run,
        count: u64,
        blob_in: fn(&str) -> String,
    ) -> Result<impl Iterator<Item = PortResult<T>> + use<T>> {
        let staged = run.outcome.staged.as_ref().filter(|_| count > 0);
        let lines = staged.map(|staged| lines::read(self.backend(), &blob_in(&staged.folder))).transpose()?;
        Ok(lines.into_iter().flatten())
    }

    /// One of the run's files or pages, as it was received. Its name or id is needed only if the run has several.
    pub fn payload(&self, run: &Run, name: Option<&str>) -> Result<Box<dyn Read + Send>> {
        let all = run.payloads(self.backend())?;
        let is_named = |file: &&Payload| name.is_none_or(|name| name == file.name || name.parse() == Ok(file.id));
        let mut files: Vec<&Payload> = all.iter().filter(is_named).collect();
        files.dedup_by_key(|file| file.id);
        let [file] = files[..] else {
            let names: Vec<&str> = all.iter().map(|file| file.name.as_str()).take(NAMES_IN_A_MESSAGE).collect();
            let (run, count, names) = (run.id, all.len(), names.join(", "));
            return Err(Error::Refused(format!("name one of the {count} files of run {run}: [{names}]")));
        };
        Ok(self.backend().data.open(&blob_names::raw(&run.tenant, file.id), None)?)
    }
}
