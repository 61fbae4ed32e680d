//! The commands that ask suppliers.

mod render;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use offerline_domain::fetch::FetchKind;
use offerline_domain::{CredentialId, FetchId, SourceId, Text};
use offerline_operations::{FetchReport, FetchStatus, Refresh, Trial};
use offerline_pipeline::Progress;
use offerline_records::{ArchivedPage, RunStatus};
use serde::Serialize;

use crate::args::Limit;
use crate::commands::{Session, print};
use crate::runs::FIRST_FEW;

/// A longer wait for a budget or a report is left to `serve` or the stack.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

#[derive(Subcommand)]
pub enum Command {
    /// Ask a source's supplier now
    #[command(
        after_help = "Exits with 0 if all is applied or nothing was new, 3 if a run is held, 1 if one is rejected \
        or the fetch is partial, parked or skipped for a failing credential, 4 if it is still to go on, and 2 on an error."
    )]
    Refresh {
        #[command(flatten)]
        question: Question,
        /// Start it and return
        #[arg(long)]
        no_wait: bool,
    },
    /// List fetches, the newest first, or show one with its pages
    Fetches {
        fetch: Option<FetchId>,
        /// Write this page, by its name or payload id, to standard output as it came
        #[arg(requires = "fetch")]
        page: Option<String>,
        #[arg(long, value_name = "NAME", conflicts_with = "fetch")]
        source: Option<SourceId>,
        #[command(flatten)]
        limit: Limit,
    },
    /// List credentials and whether any is failing, or validate one
    Credentials {
        #[command(subcommand)]
        command: Option<CredentialsCommand>,
    },
}

#[derive(Subcommand)]
pub enum SourcesCommand {
    /// Make one call, show its rows as they are mapped, and apply nothing
    Test(Question),
}

#[derive(Subcommand)]
pub enum CredentialsCommand {
    /// Make one call through it, and put it back in use if the supplier answers
    Validate {
        credential: CredentialId,
        /// Ask for this SKU, and not for the start of the catalogue
        #[arg(long)]
        sku: Option<Text>,
    },
}

#[derive(Args)]
pub struct Question {
    source: SourceId,
    /// The whole catalogue, even if the supplier can send only what changed
    #[arg(long, group = "kind")]
    full: bool,
    /// The last day's orders and sales again
    #[arg(long, group = "kind")]
    lookback: bool,
    /// Only this SKU, at high priority. May be repeated
    #[arg(long, group = "kind")]
    sku: Vec<Text>,
    /// Only this manufacturer's part number, at high priority. May be repeated
    #[arg(long, group = "kind", value_name = "MPN")]
    part: Vec<Text>,
    /// Through this credential, and not the one that would be picked
    #[arg(long, value_name = "NAME")]
    credential: Option<CredentialId>,
}

impl Question {
    fn refresh(&self) -> Refresh {
        let kinds = [
            (self.full, FetchKind::Full),
            (self.lookback, FetchKind::Lookback),
            (!self.part.is_empty(), FetchKind::Parts),
        ];
        let kind = kinds.into_iter().find_map(|(is_asked, kind)| is_asked.then_some(kind));
        Refresh { kind, target: [&self.sku[..], &self.part].concat(), credential: self.credential.clone() }
    }
}

#[derive(Serialize)]
struct FetchDetails {
    #[serde(flatten)]
    report: FetchReport,
    first_pages: Vec<ArchivedPage>,
}

pub fn list_connectors(json: bool) -> Result<()> {
    print(json, &offerline_connectors::bundled().copied().collect::<Vec<_>>()[..], render::connectors)
}

fn exit_code(reports: &[FetchReport]) -> ExitCode {
    let has_a_run = |status| reports.iter().flat_map(|report| &report.runs).any(|run| run.status == status);
    let is_skipped_for =
        |why: &str| reports.iter().any(|it| it.status == FetchStatus::Skipped && it.reason.as_deref() == Some(why));
    let has_failed =
        |it: &FetchReport| matches!(it.status, FetchStatus::Parked | FetchStatus::Partial | FetchStatus::Failed);
    if has_a_run(RunStatus::Rejected) || reports.iter().any(has_failed) || is_skipped_for("credential_failing") {
        1.into()
    } else if has_a_run(RunStatus::Held) || is_skipped_for("run_held") {
        3.into()
    } else if reports.iter().any(|report| report.ended_at.is_none()) {
        4.into()
    } else {
        ExitCode::SUCCESS
    }
}

impl Session {
    fn wait_for_fetch(&self, id: FetchId) -> Result<FetchReport> {
        self.bar.start("fetching", 0);
        let report = self.operations.wait_for_fetch(id, self.work, PATIENCE);
        self.bar.clear();
        Ok(report?)
    }

    fn tell(&self, report: FetchReport) -> Result<ExitCode> {
        print(self.json, &report, render::fetch)?;
        Ok(exit_code(&[report]))
    }
}

impl Command {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        match self {
            Self::Refresh { question, no_wait } => {
                let report = |id| if no_wait { Ok(operations.fetch_report(id)?) } else { session.wait_for_fetch(id) };
                let asked = operations.refresh(&question.source, &question.refresh())?;
                let reports = asked.iter().map(|asked| report(asked.fetch)).collect::<Result<Vec<_>>>()?;
                print(*json, &reports[..], |reports| reports.iter().map(render::fetch).collect())?;
                return Ok(if no_wait { ExitCode::SUCCESS } else { exit_code(&reports) });
            }
            Self::Fetches { fetch: Some(id), page: Some(page), .. } => {
                io::copy(&mut operations.fetch_payload(id, &page)?, &mut io::stdout().lock())?;
            }
            Self::Fetches { fetch: Some(id), limit, .. } => {
                let details = FetchDetails {
                    report: operations.fetch_report(id)?,
                    first_pages: operations.fetch_pages(id, limit.limit)?,
                };
                print(*json, &details, |it| render::fetch(&it.report) + "\n" + &render::pages(&it.first_pages))?;
            }
            Self::Fetches { source, limit, .. } => {
                print(*json, &operations.fetches(source.as_ref(), limit.limit)?[..], render::fetches)?;
            }
            Self::Credentials { command: None } => print(*json, &operations.credentials()?[..], render::credentials)?,
            Self::Credentials { command: Some(CredentialsCommand::Validate { credential, sku }) } => {
                return session.tell(session.wait_for_fetch(operations.validate_credential(&credential, sku)?)?);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl SourcesCommand {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Self::Test(question) = self;
        let report = session.wait_for_fetch(session.operations.start_trial(&question.source, &question.refresh())?)?;
        if report.status != FetchStatus::Completed {
            return session.tell(report);
        }
        let trial = session.operations.trial(report.fetch, FIRST_FEW);
        session.bar.clear();
        match trial? {
            Trial::Files(preview) => session.show_preview(*preview),
            Trial::Rows(rows) => {
                print(session.json, &*rows, render::trial)?;
                Ok(crate::runs::exit_code(if rows.rejected.is_empty() {
                    RunStatus::Committed
                } else {
                    RunStatus::Rejected
                }))
            }
            Trial::Nothing => {
                let hint = "The supplier answered, with no rows or file. If it has started a report, try --sku.";
                print(session.json, &report, |_| hint.into()).map(|()| ExitCode::SUCCESS)
            }
        }
    }
}
