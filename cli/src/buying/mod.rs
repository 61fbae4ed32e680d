//! The buyer's commands.

mod network;
mod render;
mod review;

use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use jiff::civil::Date;
use offerline_domain::{Currency, Number, SupplierId};
use offerline_formats::Input;
use offerline_formats::collect::MemoryFile;
use offerline_operations::buying::{PricedList, PricingOptions, SheetFormat, Wanted};
pub use review::{ReviewCommand, proposals};

use crate::args::Limit;
use crate::commands::{Session, print, write_file};
use crate::runs::open;

/// A list is read into memory. One with a million lines is far smaller.
const MAX_LIST_BYTES: u64 = 256 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Rank one product's offers by net cost
    Compare {
        /// A SKU, a GTIN or a product id. Without it, products that several suppliers offer
        product: Option<String>,
        /// Whose SKU it is
        #[arg(long, value_name = "NAME", requires = "product")]
        supplier: Option<SupplierId>,
        /// Also look the text up as this brand's part number
        #[arg(long, value_name = "NAME", requires = "product")]
        brand: Option<String>,
        /// How many are wanted. By default, each offer's smallest order
        #[arg(long, value_name = "N")]
        quantity: Option<Number>,
        /// What the quantity counts and costs are for, such as `m` or `pack`
        #[arg(long)]
        unit: Option<String>,
        #[command(flatten)]
        pricing: Pricing,
        #[command(flatten)]
        limit: Limit,
    },
    /// Price a list of articles and quantities
    Quote {
        /// CSV or a spreadsheet
        file: PathBuf,
        /// Take the articles as this supplier's SKUs and nothing else; `catalogue` for your own
        #[arg(long, value_name = "NAME")]
        skus_of: Option<SupplierId>,
        #[command(flatten)]
        pricing: Pricing,
        #[command(flatten)]
        output: SheetOutput,
    },
    /// Import your own articles, and export the best offer for each
    #[command(subcommand)]
    Catalogue(CatalogueCommand),
    /// List or import your discounts by supplier, brand or group
    Discounts {
        #[command(subcommand)]
        command: Option<ListCommand>,
    },
    /// List or import your exchange rates
    Rates {
        #[command(subcommand)]
        command: Option<ListCommand>,
    },
    #[command(flatten)]
    Network(network::Command),
}

#[derive(Subcommand)]
pub enum CatalogueCommand {
    /// Replace the catalogue with these files, and link its articles to offers
    Import {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Write each article with its best offer, as CSV unless the output is named .xlsx
    Export {
        /// How many of each are wanted. By default, each offer's smallest order
        #[arg(long, value_name = "N")]
        quantity: Option<Number>,
        #[command(flatten)]
        pricing: Pricing,
        #[command(flatten)]
        output: SheetOutput,
    },
}

#[derive(Subcommand)]
pub enum ListCommand {
    /// Add the lines of a CSV file or a spreadsheet, and update those that are there
    Import {
        file: PathBuf,
        /// Also remove those that the file does not have
        #[arg(long)]
        replace: bool,
    },
}

#[derive(Args)]
pub struct Pricing {
    /// Convert costs to this currency, at your imported rates
    #[arg(long, value_name = "CODE", value_parser = |code: &str| code.to_uppercase().parse::<Currency>())]
    currency: Option<Currency>,
    /// Take the prices, discounts and rates that hold on this day, and not today
    #[arg(long, value_name = "YYYY-MM-DD")]
    on: Option<Date>,
}

impl From<Pricing> for PricingOptions {
    fn from(Pricing { currency, on }: Pricing) -> Self {
        Self { currency, day: on }
    }
}

#[derive(Args)]
pub struct SheetOutput {
    /// Write the lines to this .xlsx or .csv file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl SheetOutput {
    fn target(&self) -> Result<Option<(&Path, SheetFormat)>> {
        let Some(path) = &self.output else { return Ok(None) };
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "xlsx" => Ok(Some((path, SheetFormat::Xlsx))),
            Some(extension) if extension == "csv" => Ok(Some((path, SheetFormat::Csv))),
            _ => bail!("name the output .xlsx or .csv"),
        }
    }
}

fn with_list<T>(path: &Path, read: impl FnOnce(&dyn Input) -> offerline_operations::Result<T>) -> Result<T> {
    let (file, mut bytes) = (open(path)?, Vec::new());
    let mut content = io::Read::take(file.content, MAX_LIST_BYTES + 1);
    let size = io::copy(&mut content, &mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
    if size > MAX_LIST_BYTES {
        bail!("{} is past the limit of {} MiB", path.display(), MAX_LIST_BYTES >> 20);
    }
    Ok(read(&MemoryFile(&file.name, &bytes))?)
}

/// With the lines in a file, only the summary is printed.
fn save(session: &Session, list: PricedList, (path, format): (&Path, SheetFormat)) -> Result<()> {
    write_file(path, |file| Ok(session.operations.write_list(&list, format, &mut BufWriter::new(file))?))?;
    print(session.json, &list.summary, render::summary)
}

impl Command {
    /// Whether it makes sense where there is no data yet.
    pub fn creates_data(&self) -> bool {
        matches!(
            self,
            Self::Catalogue(CatalogueCommand::Import { .. })
                | Self::Discounts { command: Some(_) }
                | Self::Rates { command: Some(_) }
        )
    }

    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        match self {
            Self::Compare { product, supplier, brand, quantity, unit, pricing, limit } => {
                let named = |text| Wanted::Named { text, supplier: supplier.as_ref(), brand: brand.as_deref() };
                let wanted = product.as_deref().map_or(Wanted::Contested(limit.limit), named);
                let comparisons = operations.compare(wanted, quantity, unit.as_deref(), &pricing.into())?;
                print(*json, &comparisons[..], render::comparisons)?;
            }
            Self::Quote { file, skus_of, pricing, output } => {
                let target = output.target()?;
                if target.is_some_and(|(path, _)| {
                    fs::canonicalize(path).is_ok_and(|it| fs::canonicalize(&file).ok() == Some(it))
                }) {
                    bail!("the output would overwrite the list itself: give it another name");
                }
                let list = with_list(&file, |file| operations.quote(file, skus_of.as_ref(), &pricing.into()))?;
                match target {
                    Some(target) => save(session, list, target)?,
                    None => print(*json, &list, render::quote)?,
                }
            }
            Self::Catalogue(CatalogueCommand::Import { files }) => {
                let files = files.iter().map(|path| open(path)).collect::<Result<_>>()?;
                return session.report(operations.import_catalogue(files)?, true);
            }
            Self::Catalogue(CatalogueCommand::Export { quantity, pricing, output }) => {
                let (target, list) = (output.target()?, operations.priced_catalogue(quantity, &pricing.into())?);
                match target {
                    Some(target) => save(session, list, target)?,
                    None if *json => print(true, &list, render::quote)?,
                    None => operations.write_list(&list, SheetFormat::Csv, &mut BufWriter::new(io::stdout()))?,
                }
            }
            Self::Discounts { command: None } => print(*json, &operations.discounts()?[..], render::discounts)?,
            Self::Discounts { command: Some(ListCommand::Import { file, replace }) } => {
                print(*json, &with_list(&file, |file| operations.import_discounts(file, replace))?, render::imported)?;
            }
            Self::Rates { command: None } => print(*json, &operations.rates()?[..], render::rates)?,
            Self::Rates { command: Some(ListCommand::Import { file, replace }) } => {
                print(*json, &with_list(&file, |file| operations.import_rates(file, replace))?, render::imported)?;
            }
            Self::Network(command) => return command.run(session),
        }
        Ok(ExitCode::SUCCESS)
    }
}
