//! The `offerline` command.

mod args;
mod buying;
mod commands;
mod fetching;
mod intake;
mod loyalty;
mod products;
mod progress;
mod render;
mod runs;
mod sales;
mod serve;

use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use offerline_operations::Error;
use offerline_ports::Backend;
use tracing::Level;

use crate::args::{Cli, Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// 1 and 3 are taken by runs that are rejected and held.
const ERROR_EXIT: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let json = cli.json;
    start_logging(&cli);
    run(cli).unwrap_or_else(|error| {
        let operation = error.downcast_ref::<Error>();
        let output = match operation {
            Some(Error::Output(error)) => Some(error),
            Some(Error::Storage(offerline_ports::Error::Unavailable { cause, .. })) => cause.downcast_ref(),
            _ => error.downcast_ref::<io::Error>(),
        };
        // The reader has all it wants, as `head` does.
        if output.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let message = format!("{error:#}");
        if json {
            println!("{}", serde_json::json!({"code": operation.map_or("failed", |it| it.code()), "message": message}));
        }
        eprintln!("error: {}", render::printable(message.trim_end()));
        ERROR_EXIT.into()
    })
}

fn start_logging(cli: &Cli) {
    let level = if matches!(cli.command, Command::Serve { .. }) { Level::INFO } else { Level::WARN };
    let logs = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(io::stderr);
    if cli.json { logs.json().flatten_event(true).init() } else { logs.init() }
}

fn run(cli: Cli) -> Result<ExitCode> {
    let stand_in;
    let backend = match (&cli.stack, &cli.command) {
        (Some(_), Command::Serve { .. }) => bail!("a stack needs no `serve`: its functions do that work"),
        (Some(stack), _) => connect(stack)?,
        (None, Command::Ingest { .. } | Command::Apply { .. } | Command::Serve { .. }) => {
            offerline_local::open(&cli.data)?
        }
        (None, Command::Loyalty(loyalty::Command::AddMember { .. })) => offerline_local::open(&cli.data)?,
        (None, Command::Buying(command)) if command.creates_data() => offerline_local::open(&cli.data)?,
        (None, _) if offerline_local::exists(&cli.data) => offerline_local::open(&cli.data)?,
        (None, Command::Preview(_) | Command::Connectors) => {
            stand_in = tempfile::tempdir()?;
            offerline_local::open(stand_in.path())?
        }
        (None, _) => bail!("there is no data in {}: ingest a file first, or pass --data", cli.data.display()),
    };
    commands::run(cli, backend)
}

#[cfg(feature = "aws")]
fn connect(stack: &str) -> Result<Backend> {
    Ok(offerline_aws::connect(stack)?)
}

#[cfg(not(feature = "aws"))]
fn connect(_: &str) -> Result<Backend> {
    bail!("this build has no AWS backend: build it with its default features")
}
