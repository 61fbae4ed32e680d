//! Other systems' commands.

mod render;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use offerline_operations::intake::{CommandView, MAX_BODY_BYTES};
use offerline_records::JobStatus;
use offerline_records::intake::Channel;

use crate::commands::{Session, print};

const EXITS: &str = "Exits with 0 if the command is done or scheduled, 1 if it is parked, 4 if it has failed and will \
    be tried again, and 2 on an error.";

#[derive(Subcommand)]
pub enum Command {
    /// Hand in a command, as another system would, and wait for its result
    #[command(after_help = EXITS)]
    Send {
        /// JSON, or `-` for standard input
        file: PathBuf,
        /// Return once it is kept
        #[arg(long)]
        no_wait: bool,
    },
    /// List other systems' commands, the latest change first, and retry, discard or cancel one
    Commands {
        #[command(subcommand)]
        command: Option<CommandsCommand>,
        /// PENDING, RUNNING, DONE or PARKED
        #[arg(long)]
        status: Option<JobStatus>,
        #[arg(long, default_value_t = 1, value_name = "N")]
        page: usize,
        /// How many to a page
        #[arg(long, default_value_t = 50, value_name = "N")]
        size: usize,
    },
}

#[derive(Subcommand)]
pub enum CommandsCommand {
    /// Show a command with its body and its result
    Show {
        event_id: String,
        /// Write only the body, as it was received
        #[arg(long)]
        body: bool,
    },
    /// Run a parked command again
    #[command(after_help = EXITS)]
    Retry { event_id: String },
    /// End a parked command without running it
    Discard(Decision),
    /// End a scheduled command whose time has not come
    Cancel(Decision),
}

#[derive(Args)]
pub struct Decision {
    event_id: String,
    /// Why. It is kept with the command and in the audit log
    #[arg(long)]
    reason: String,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        match self {
            Self::Send { file, no_wait } => {
                let body = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
                let taken = operations.send_command(Channel::Cli, &body)?;
                if !no_wait {
                    return wait(session, &taken.event_id);
                }
                print(*json, &taken, render::acknowledgement)?;
            }
            Self::Commands { command: Some(command), .. } => return command.run(session),
            Self::Commands { status, page, size, .. } => {
                print(*json, &operations.commands(status, page, size)?, render::page)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl CommandsCommand {
    fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        match self {
            Self::Show { event_id, body: true } => {
                io::copy(&mut operations.command(&event_id)?.body.as_bytes(), &mut io::stdout().lock())?;
            }
            Self::Show { event_id, .. } => print(*json, &operations.command(&event_id)?, render::details)?,
            Self::Retry { event_id } => {
                operations.retry_command(&event_id)?;
                return wait(session, &event_id);
            }
            Self::Discard(it) => print(*json, &operations.discard_command(&it.event_id, &it.reason)?, render::command)?,
            Self::Cancel(it) => print(*json, &operations.cancel_command(&it.event_id, &it.reason)?, render::command)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Stops one byte past the limit, which is enough to be refused.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> =
        if file.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut body = Vec::new();
    input.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body)?;
    Ok(body)
}

fn wait(session: &Session, event_id: &str) -> Result<ExitCode> {
    let command = session.operations.wait_for_command(event_id, session.work)?;
    print(session.json, &command, render::command)?;
    Ok(match command {
        CommandView { status: JobStatus::Parked, .. } => 1.into(),
        CommandView { status: JobStatus::Pending, last_failure: Some(_), .. } => 4.into(),
        _ => ExitCode::SUCCESS,
    })
}
