//! From arguments to operations, and from their answers to the terminal.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use offerline_operations::{Exported, Format, Operations, Work};
use offerline_pipeline::Pipeline;
use offerline_ports::Backend;
use serde::Serialize;

use crate::args::{Cli, Command, ExportFormat, ExportKind, JobsCommand, Output, RunsCommand};
use crate::progress::Bar;
use crate::{render, serve};

const OUTPUT_BUFFER_BYTES: usize = 128 * 1024;

pub struct Session {
    pub operations: Operations,
    pub work: Work,
    pub bar: Arc<Bar>,
    pub json: bool,
}

pub fn run(cli: Cli, backend: Backend) -> Result<ExitCode> {
    let bar = Arc::new(Bar::new());
    let session = || -> Result<Session> {
        let operations =
            Operations::new(Pipeline { progress: bar.clone(), ..Pipeline::new(backend.clone()) }, &cli.tenant)?;
        Ok(Session {
            operations: Operations { customer: cli.customer.clone(), ..operations },
            work: Work { here: cli.stack.is_none(), matching: true },
            bar: bar.clone(),
            json: cli.json,
        })
    };
    match cli.command {
        Command::Ingest { delivery, no_match } => return session()?.ingest(&delivery, !no_match),
        Command::Preview(delivery) => return session()?.preview(&delivery),
        Command::Runs { command, list } => return session()?.runs(command.unwrap_or(RunsCommand::List(list))),
        Command::History { sku, supplier } => {
            print(cli.json, &session()?.operations.history(&sku, supplier.as_ref())?[..], render::history)?;
        }
        Command::Buying(command) => return command.run(&session()?),
        Command::Products(command) => return command.run(&session()?),
        Command::Sales(command) => return command.run(&session()?),
        Command::Export { what: ExportKind::Offers, source, output } => {
            session()?.export(Exported::Offers(source.as_ref()), &output)?;
        }
        Command::Export { what: ExportKind::Observations, source, output } => {
            session()?.export(Exported::Observations(source.as_ref()), &output)?;
        }
        Command::Fetching(command) => return command.run(&session()?),
        Command::Intake(command) => return command.run(&session()?),
        Command::Loyalty(command) => command.run(&session()?)?,
        Command::Sources { command: Some(command) } => return command.run(&session()?),
        Command::Connectors => crate::fetching::list_connectors(cli.json)?,
        Command::Sources { command: None } => print(cli.json, &session()?.operations.sources()?[..], render::sources)?,
        Command::Audit(limit) => print(cli.json, &session()?.operations.audit(limit.limit)?[..], render::audit)?,
        Command::Jobs { command, limit } => {
            let Session { operations, work, bar, .. } = session()?;
            match command {
                Some(JobsCommand::Retry { job }) => {
                    operations.retry_job(&job).and_then(|()| operations.see_retry_through(&job, work))?
                }
                Some(JobsCommand::Discard { job, reason }) => {
                    operations.discard_job(&job, &reason).and_then(|()| operations.see_through(&job, work))?;
                }
                None => {}
            }
            bar.clear();
            print(cli.json, &operations.jobs(limit.limit)?[..], render::jobs)?;
        }
        Command::Apply { file } => {
            let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let read_manifest = |path: &str| fs::read_to_string(file.parent().unwrap_or(Path::new("")).join(path));
            print(
                cli.json,
                &offerline_operations::apply(&backend, &file.to_string_lossy(), &text, &read_manifest)?[..],
                render::applied,
            )?;
        }
        Command::Serve { settle, once } => serve::serve(&Pipeline::new(backend), &cli.data, settle, once, cli.json)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn print<T: Serialize + ?Sized>(json: bool, answer: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
    let text = if json { serde_json::to_string(answer)? } else { for_people(answer) };
    Ok(io::Write::write_all(&mut io::stdout(), format!("{}\n", text.trim_end()).as_bytes())?)
}

impl Session {
    pub fn export(&self, what: Exported<'_>, Output { format, output }: &Output) -> Result<()> {
        let format = match (*format, output.as_ref().and_then(|path| path.extension())) {
            (Some(format), _) => format,
            (None, None) => ExportFormat::Jsonl,
            (None, Some(extension)) => ExportFormat::from_str(&extension.to_string_lossy(), true)
                .map_err(|_| anyhow!("name the output .jsonl, .csv or .parquet, or pass --format"))?,
        };
        let format = match format {
            ExportFormat::Jsonl => Format::Jsonl,
            ExportFormat::Csv => Format::Csv,
            ExportFormat::Parquet => Format::Parquet,
        };
        let Some(path) = output else {
            if format == Format::Parquet && io::stdout().is_terminal() {
                bail!("Parquet is not for a terminal: pass --output FILE");
            }
            let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
            return Ok(self.operations.export(what, format, &mut out)?);
        };
        write_file(path, |file| {
            Ok(self.operations.export(what, format, &mut BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, file))?)
        })
    }
}

/// A failed export leaves the file as it was. A device or a pipe is written directly.
pub fn write_file(path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return write(&File::create(path).with_context(cannot_write)?);
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).with_context(cannot_write)?;
    write(file.as_file())?;
    file.persist(path).map(drop).with_context(cannot_write)
}
