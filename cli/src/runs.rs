//! The commands that start, show and decide runs.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use offerline_domain::{Offer, OfferKey, RunId, SourceId};
use offerline_operations::{Error, Exported, LocatedRow, Operations, RunReport, Work};
use offerline_pipeline::{NewFile, Preview};
use offerline_records::lines::HeldPrice;
use offerline_records::observation::Observation;
use offerline_records::{Run, RunStatus};
use serde::Serialize;

use crate::args::{Decision, Delivery, RunFilter, RunsCommand, WhichRun};
use crate::commands::{Session, print};
use crate::render;

/// How many changes, held prices and rejected rows a preview and a run's summary show.
pub const FIRST_FEW: usize = 10;

/// A run, with the start of each of its lists.
#[derive(Serialize)]
pub struct RunDetails {
    #[serde(flatten)]
    pub report: RunReport,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    pub awaits_decision: bool,
    pub changes: Vec<Observation>,
    pub held: Vec<HeldPrice>,
    pub rejected: Vec<LocatedRow>,
}

#[derive(Serialize)]
pub struct Sample {
    #[serde(flatten)]
    pub key: OfferKey,
    #[serde(flatten)]
    pub offer: Offer,
}

impl RunDetails {
    pub fn read(operations: &Operations, run: &Run, changes: usize, others: usize) -> Result<Self> {
        let changes = (changes > 0).then(|| operations.changes(run).map(|all| all.take(changes))).transpose()?;
        Ok(Self {
            report: run.into(),
            samples: Vec::new(),
            awaits_decision: run.status == RunStatus::Held || operations.undecided_runs()?.contains(&run.id),
            changes: changes.into_iter().flatten().collect::<Result<_, _>>()?,
            held: operations.held_prices(run)?.take(others).collect::<Result<_, _>>()?,
            rejected: operations.rejected_rows(run)?.take(others).collect::<Result<_, _>>()?,
        })
    }
}

pub fn exit_code(status: RunStatus) -> ExitCode {
    match status {
        RunStatus::Rejected => 1.into(),
        RunStatus::Held => 3.into(),
        _ => ExitCode::SUCCESS,
    }
}

pub fn open(path: &Path) -> Result<NewFile> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "{} is a folder: name the files in it", path.display());
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(NewFile { name, size: metadata.len(), content: Box::new(file) })
}

/// A second look at the start of a file.
struct Peek<'a> {
    path: &'a Path,
    file: &'a NewFile,
}

impl offerline_formats::Input for Peek<'_> {
    fn name(&self) -> &str {
        &self.file.name
    }

    fn size(&self) -> u64 {
        self.file.size
    }

    fn open(&self) -> io::Result<Box<dyn io::Read + Send + '_>> {
        // What is read from a pipe here would be missing from the delivery.
        Ok(if self.path.is_file() { Box::new(File::open(self.path)?) } else { Box::new(io::empty()) })
    }
}

impl Session {
    fn open_delivery(&self, delivery: &Delivery) -> Result<(SourceId, Vec<NewFile>)> {
        let files: Vec<NewFile> = delivery.files.iter().map(|path| open(path)).collect::<Result<_>>()?;
        let first = Peek { path: &delivery.files[0], file: &files[0] };
        Ok((delivery.source.clone().map_or_else(|| self.operations.source_for(&first), Ok)?, files))
    }

    pub fn ingest(&self, delivery: &Delivery, matching: bool) -> Result<ExitCode> {
        let (source, files) = self.open_delivery(delivery)?;
        self.report(self.operations.ingest(&source, files)?, matching)
    }

    pub fn report(&self, id: RunId, matching: bool) -> Result<ExitCode> {
        offerline_pipeline::Progress::start(&*self.bar, "waiting for the run", 0);
        let run = self.operations.wait_for(id, Work { matching, ..self.work });
        self.bar.clear();
        let run = run?;
        if self.json {
            print(true, &RunReport::from(&run), |_| String::new())?;
        } else {
            print(false, &RunDetails::read(&self.operations, &run, 0, FIRST_FEW)?, render::run_summary)?;
        }
        Ok(exit_code(run.status))
    }

    pub fn preview(&self, delivery: &Delivery) -> Result<ExitCode> {
        let (source, files) = self.open_delivery(delivery)?;
        let preview = self.operations.pipeline.preview(&self.operations.tenant, &source, files);
        self.bar.clear();
        self.show_preview(preview?)
    }

    pub fn show_preview(&self, preview: Preview) -> Result<ExitCode> {
        let operations = Operations { pipeline: preview.pipeline, ..self.operations.clone() };
        let samples = preview.samples.into_iter().map(|(key, offer)| Sample { key, offer }).collect();
        let details = RunDetails { samples, ..RunDetails::read(&operations, &preview.run, FIRST_FEW, FIRST_FEW)? };
        print(self.json, &details, render::preview)?;
        Ok(exit_code(preview.run.status))
    }

    fn find(&self, which: &WhichRun) -> Result<Run> {
        let id = match which.run.as_str() {
            "last" => {
                self.operations.runs(1, |_| true)?.pop().ok_or(Error::NotFound("there are no runs yet".into()))?.id
            }
            id => id.parse().map_err(|_| Error::Refused(format!("{id:?} is not a run's id or `last`")))?,
        };
        Ok(self.operations.run(id)?.record)
    }

    pub fn runs(&self, command: RunsCommand) -> Result<ExitCode> {
        let operations = &self.operations;
        let id = |decision: &Decision| self.find(&decision.which).map(|run| run.id);
        match command {
            RunsCommand::List(RunFilter { source, held, limit }) => {
                let undecided = operations.undecided_runs()?;
                let is_undecided = |run: &Run| run.status == RunStatus::Held || undecided.contains(&run.id);
                let is_wanted = |run: &Run| {
                    source.as_ref().is_none_or(|it| run.source.is_part_of(it)) && (!held || is_undecided(run))
                };
                let runs: Vec<RunReport> = operations.runs(limit.limit, is_wanted)?.iter().map(Into::into).collect();
                print(self.json, &runs[..], render::runs)?;
            }
            RunsCommand::Show { which, limit } => {
                let details = RunDetails::read(operations, &self.find(&which)?, limit.limit, limit.limit)?;
                print(self.json, &details, render::run_in_full)?;
            }
            RunsCommand::Rejected { which, output } => {
                self.export(Exported::RejectedRows(&self.find(&which)?), &output)?
            }
            RunsCommand::Payload { which, name } => {
                io::copy(&mut operations.payload(&self.find(&which)?, name.as_deref())?, &mut io::stdout().lock())?;
            }
            RunsCommand::Approve { decision, sku } => {
                return self.report(operations.approve(id(&decision)?, &sku, &decision.reason)?, true);
            }
            RunsCommand::Undo(decision) => {
                return self.report(operations.undo(id(&decision)?, &decision.reason)?, true);
            }
            RunsCommand::Replay(decision) => {
                return self.report(operations.replay(id(&decision)?, &decision.reason)?, true);
            }
            // The run ends rejected as asked, so the command has succeeded.
            RunsCommand::Reject(decision) => {
                self.report(operations.reject(id(&decision)?, &decision.reason)?, false)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
