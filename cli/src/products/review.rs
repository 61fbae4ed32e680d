//! `offerline review`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use offerline_domain::SupplierId;
use offerline_operations::products::{QueueFilter, Selection};
use offerline_records::products::OfferRef;

use super::render;
use crate::args::Limit;
use crate::commands::{Session, print};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Review {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(Subcommand)]
enum Command {
    /// Show what waits, the most money at stake first
    List(List),
    /// Link offers to their candidates, or vouch for automatic links
    #[command(after_help = "With --all, links that have a conflict or a rival stay in the queue: name those.")]
    Confirm(Verdict),
    /// Turn down offers' candidates, or take offers out of the products that they share
    Reject(Verdict),
    /// Move all offers of other products to the first one
    Merge {
        /// A product id, a GTIN, a SKU or SUPPLIER/SKU
        into: String,
        #[arg(required = true, value_name = "OTHER")]
        others: Vec<String>,
        #[command(flatten)]
        why: Why,
    },
    /// Move some offers of a product to a new one
    Split {
        #[arg(required = true, value_name = "SUPPLIER/SKU")]
        offers: Vec<OfferRef>,
        #[command(flatten)]
        why: Why,
    },
    /// Fit the scorer to the decisions made so far
    Retrain,
    /// Match unlinked offers again, after retraining or a change of aliases or thresholds
    Rematch(Limit),
    #[command(flatten)]
    Proposals(crate::buying::ReviewCommand),
}

#[derive(Args)]
struct List {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    limit: Limit,
}

#[derive(Args)]
struct Filter {
    /// Only this supplier's offers
    #[arg(long, value_name = "NAME")]
    supplier: Option<SupplierId>,
    /// Only links that are at least this likely, from 0 to 1
    #[arg(long, value_name = "P", value_parser = probability)]
    min_score: Option<f32>,
    /// Only links that are at most this likely
    #[arg(long, value_name = "P", value_parser = probability)]
    max_score: Option<f32>,
}

#[derive(Args)]
struct Verdict {
    #[arg(value_name = "SUPPLIER/SKU", required_unless_present = "all", conflicts_with_all = ["all", "Filter"])]
    offers: Vec<OfferRef>,
    /// Every waiting link that passes the filters
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    why: Why,
}

#[derive(Args)]
struct Why {
    /// For the audit log
    #[arg(long)]
    reason: Option<String>,
}

fn probability(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|it| (0.0..=1.0).contains(it)).ok_or("expected a number from 0 to 1")
}

impl From<Filter> for QueueFilter {
    fn from(Filter { supplier, min_score, max_score }: Filter) -> Self {
        Self { supplier, min_score, max_score }
    }
}

fn selection(offers: Vec<OfferRef>, all: bool, filter: Filter) -> Selection {
    if all { Selection::Waiting(filter.into()) } else { Selection::Named(offers) }
}

impl Review {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        let (verb, decided) = match self.command.unwrap_or(Command::List(self.list)) {
            Command::Proposals(command) => return command.run(session),
            Command::List(List { filter, limit }) => {
                print(*json, &operations.review_queue(&filter.into(), limit.limit)?, render::queue)?;
                return Ok(ExitCode::SUCCESS);
            }
            Command::Rematch(limit) => {
                operations.see_through(&operations.rematch()?, session.work)?;
                print(*json, &operations.review_queue(&QueueFilter::default(), limit.limit)?, render::queue)?;
                return Ok(ExitCode::SUCCESS);
            }
            Command::Retrain => {
                print(*json, &operations.retrain()?, render::retrained)?;
                return Ok(ExitCode::SUCCESS);
            }
            Command::Confirm(Verdict { offers, all, filter, why }) => {
                ("Confirmed", operations.confirm_links(selection(offers, all, filter), why.reason.as_deref())?)
            }
            Command::Reject(Verdict { offers, all, filter, why }) => {
                ("Rejected", operations.reject_links(selection(offers, all, filter), why.reason.as_deref())?)
            }
            Command::Merge { into, others, why } => {
                ("Merged", operations.merge_products(&into, &others, why.reason.as_deref())?)
            }
            Command::Split { offers, why } => ("Split off", operations.split_product(&offers, why.reason.as_deref())?),
        };
        print(*json, &decided[..], |decided| render::decided(verb, decided))?;
        Ok(ExitCode::SUCCESS)
    }
}
