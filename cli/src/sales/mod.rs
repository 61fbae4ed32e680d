//! Marketplace orders and sales.

mod render;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::civil::Date;
use offerline_domain::{SourceId, SupplierId, Text};
use offerline_operations::Exported;
use offerline_operations::sales::{Article, SalesFilter};

use crate::args::Output;
use crate::commands::{Session, print};

#[derive(Subcommand)]
pub enum Command {
    /// Show marketplace orders, sales, returns and cancellations by day and article, beside the supplier's cost
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = "Prints a table, unless --json, --format or --output is given."
    )]
    Sales {
        #[command(subcommand)]
        command: Option<SalesCommand>,
        #[command(flatten)]
        filter: Filter,
        /// Give each of an article's sizes a line of its own
        #[arg(long)]
        by_barcode: bool,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Subcommand)]
pub enum SalesCommand {
    /// Write each order, sale and return, with the payload and row that it was read from
    Rows {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        output: Output,
    },
    /// Say which product an article is
    Link {
        #[command(flatten)]
        article: WhichArticle,
        /// A SKU, a GTIN or a product id
        product: String,
        /// Whose SKU it is
        #[arg(long, value_name = "NAME")]
        supplier: Option<SupplierId>,
    },
    /// Remove an article's link
    Unlink(WhichArticle),
    /// List the links
    Links,
}

#[derive(Args)]
pub struct Filter {
    /// The first Moscow day, such as 2026-03-01. By default, 90 days before the last
    #[arg(long, value_name = "DAY")]
    from: Option<Date>,
    /// The last Moscow day. By default, today
    #[arg(long, value_name = "DAY")]
    to: Option<Date>,
    /// A credential, a source, or SOURCE@CREDENTIAL
    #[arg(long, value_name = "NAME")]
    account: Option<SourceId>,
    /// An nmId, a supplierArticle or a barcode. May be repeated
    #[arg(long)]
    article: Vec<Text>,
}

impl From<Filter> for SalesFilter {
    fn from(Filter { from, to, account, article }: Filter) -> Self {
        Self { from, to, account, articles: article }
    }
}

#[derive(Args)]
pub struct WhichArticle {
    /// The Wildberries article
    nm_id: u64,
    /// Only this size
    #[arg(long)]
    barcode: Option<String>,
}

impl WhichArticle {
    fn article(&self) -> Article<'_> {
        Article { nm_id: self.nm_id, barcode: self.barcode.as_deref() }
    }
}

impl Command {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Self::Sales { command, filter, by_barcode, output } = self;
        let (operations, json) = (&session.operations, session.json);
        match command {
            None => {
                let report = operations.sales(&filter.into(), by_barcode)?;
                match output {
                    Output { format: None, output: None } => print(json, &report, render::report)?,
                    output => session.export(Exported::Sales(&report), &output)?,
                }
            }
            Some(SalesCommand::Rows { filter, output }) => {
                session.export(Exported::SalesRows(&filter.into()), &output)?
            }
            Some(SalesCommand::Link { article, product, supplier }) => {
                let link = operations.link_article(article.article(), &product, supplier.as_ref())?;
                print(json, &link, |link| render::link("Linked", "to", link))?;
            }
            Some(SalesCommand::Unlink(article)) => {
                print(json, &operations.unlink_article(article.article())?, |link| {
                    render::link("Unlinked", "from", link)
                })?;
            }
            Some(SalesCommand::Links) => print(json, &operations.article_links()?[..], render::links)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
