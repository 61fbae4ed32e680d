//! The buyer's commands.

mod network;
mod render;
mod review;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use offerline_domain::SupplierId;
use offerline_operations::buying::Wanted;

pub use review::ReviewCommand;

use crate::args::Limit;
use crate::commands::{Session, print};

#[derive(Subcommand)]
pub enum Command {
    /// Show one product's offers across suppliers
    Compare {
        /// A SKU, a GTIN or a product id. Without it, products that several suppliers offer
        product: Option<String>,
        /// Whose SKU it is
        #[arg(long, value_name = "NAME", requires = "product")]
        supplier: Option<SupplierId>,
        /// Also look the text up as this brand's part number
        #[arg(long, value_name = "NAME", requires = "product")]
        brand: Option<String>,
        #[command(flatten)]
        limit: Limit,
    },
    #[command(flatten)]
    Network(network::Command),
    #[command(flatten)]
    Review(ReviewCommand),
}

impl Command {
    /// Whether it makes sense where there is no data yet.
    pub fn creates_data(&self) -> bool {
        false
    }

    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let (product, supplier, brand, limit) = match self {
            Self::Compare { product, supplier, brand, limit } => (product, supplier, brand, limit),
            Self::Network(command) => return command.run(session),
            Self::Review(command) => return command.run(session),
        };
        let named = |text| Wanted::Named { text, supplier: supplier.as_ref(), brand: brand.as_deref() };
        let wanted = product.as_deref().map_or(Wanted::Contested(limit.limit), named);
        print(session.json, &session.operations.compare(wanted)?[..], render::comparisons)?;
        Ok(ExitCode::SUCCESS)
    }
}
