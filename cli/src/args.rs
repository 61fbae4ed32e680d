use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use offerline_domain::{CustomerId, SourceId, SupplierId, TenantId, Text};

/// Takes in suppliers' price and stock feeds, records what changed, and links offers to products.
#[derive(Parser)]
#[command(name = "offerline", version)]
pub struct Cli {
    /// The local data folder
    #[arg(long, global = true, env = "OFFERLINE_DATA", default_value = "offerline-data", value_name = "DIR")]
    pub data: PathBuf,
    /// Work on a stack deployed to AWS, and not on the data folder
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// Whose data to work on
    #[arg(long, global = true, env = "OFFERLINE_TENANT", default_value_t, value_name = "NAME")]
    pub tenant: TenantId,
    /// See prices as this customer does, through its own supplier credentials
    #[arg(long, global = true, value_name = "NAME")]
    pub customer: Option<CustomerId>,
    /// Print JSON in place of tables
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Read a delivery and record what changed
    #[command(
        after_help = "Exits with 0 if the run is committed, a duplicate or superseded, 3 if it is held, 1 if it \
                            is rejected, and 2 on an error."
    )]
    Ingest {
        #[command(flatten)]
        delivery: Delivery,
        /// Leave linking offers to products for a later command
        #[arg(long)]
        no_match: bool,
    },
    /// Show how a delivery would be read and what it would change, and store nothing
    Preview(Delivery),
    /// List, inspect and decide runs
    Runs {
        #[command(subcommand)]
        command: Option<RunsCommand>,
        #[command(flatten)]
        list: RunFilter,
    },
    /// Show how one SKU's price and stock have changed
    History {
        sku: String,
        #[arg(long, value_name = "NAME")]
        supplier: Option<SupplierId>,
    },
    #[command(flatten)]
    Buying(crate::buying::Command),
    #[command(flatten)]
    Products(crate::products::Command),
    #[command(flatten)]
    Sales(crate::sales::Command),
    /// Write offers or their history as JSON Lines, CSV or Parquet
    Export {
        what: ExportKind,
        #[arg(long, value_name = "NAME")]
        source: Option<SourceId>,
        #[command(flatten)]
        output: Output,
    },
    /// List sources and whether any is stale or has a held run, or try one out
    Sources {
        #[command(subcommand)]
        command: Option<crate::fetching::SourcesCommand>,
    },
    #[command(flatten)]
    Fetching(crate::fetching::Command),
    #[command(flatten)]
    Intake(crate::intake::Command),
    /// Keep loyalty members' points: balances, statements, purchases and holds
    #[command(subcommand)]
    Loyalty(crate::loyalty::Command),
    /// List the bundled connectors
    Connectors,
    /// Set up tenants, credentials and sources from a configuration file
    Apply {
        #[arg(default_value = "offerline.toml")]
        file: PathBuf,
    },
    /// Watch the local inbox folders, keep the schedules and work the queues
    Serve {
        /// How long a file must be unchanged before it is taken for complete
        #[arg(long, default_value_t = 5, value_name = "SECONDS")]
        settle: u64,
        /// Take what is in the inboxes and what is due now, do all that needs no wait, and exit
        #[arg(long)]
        once: bool,
    },
    /// List parked and unfinished jobs, and retry or discard parked ones
    Jobs {
        #[command(subcommand)]
        command: Option<JobsCommand>,
        #[command(flatten)]
        limit: Limit,
    },
    /// Show the audit log, the newest entry first
    Audit(Limit),
}

#[derive(Args)]
pub struct Delivery {
    /// Several files are one delivery
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// By default, the source that the inbox would give the first file
    #[arg(long, value_name = "NAME")]
    pub source: Option<SourceId>,
}

#[derive(Args)]
pub struct Limit {
    /// The most to show
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub limit: usize,
}

#[derive(Args)]
pub struct RunFilter {
    #[arg(long, value_name = "NAME")]
    pub source: Option<SourceId>,
    /// Only runs that wait for a decision, whole or with prices held on their own
    #[arg(long)]
    pub held: bool,
    #[command(flatten)]
    pub limit: Limit,
}

#[derive(Args)]
pub struct Output {
    /// By default, what the output's extension says, or else JSON Lines
    #[arg(long)]
    pub format: Option<ExportFormat>,
    /// Write to this file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct WhichRun {
    /// A run's id, or `last`
    pub run: String,
}

#[derive(Args)]
pub struct Decision {
    #[command(flatten)]
    pub which: WhichRun,
    /// Why, for the audit log
    #[arg(long)]
    pub reason: String,
}

#[derive(Subcommand)]
pub enum RunsCommand {
    /// List runs, the newest first
    List(RunFilter),
    /// Show a run with its columns and its first changes, held prices and rejected rows
    Show {
        #[command(flatten)]
        which: WhichRun,
        #[command(flatten)]
        limit: Limit,
    },
    /// Write all of a run's rejected rows
    Rejected {
        #[command(flatten)]
        which: WhichRun,
        #[command(flatten)]
        output: Output,
    },
    /// Write a run's file, as it was received, to standard output
    Payload {
        #[command(flatten)]
        which: WhichRun,
        /// Which file, if the run has several
        name: Option<String>,
    },
    /// Apply a held run, or the prices that a committed run held on their own
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// Only this offer's held price. May be repeated
        #[arg(long)]
        sku: Vec<Text>,
    },
    /// Turn a held run down
    Reject(Decision),
    /// Reverse a committed run by appending observations
    Undo(Decision),
    /// Read a run's files again under the source's current settings
    Replay(Decision),
}

#[derive(Subcommand)]
pub enum JobsCommand {
    /// Run a parked job again
    Retry { job: String },
    /// End a parked job without running it
    Discard {
        job: String,
        /// Why, for the audit log
        #[arg(long)]
        reason: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportKind {
    Offers,
    Observations,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    Jsonl,
    Csv,
    Parquet,
}
