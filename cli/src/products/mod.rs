//! Searching products and reviewing links.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::commands::Session;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _: &Session) -> Result<ExitCode> {
        match self {}
    }
}
