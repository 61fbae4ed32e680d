//! Searching products and reviewing links.

mod render;
mod review;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::args::Limit;
use crate::commands::{Session, print};

#[derive(Subcommand)]
pub enum Command {
    /// Search products, and show one with its offers
    #[command(subcommand)]
    Products(ProductsCommand),
    /// List and decide doubtful links, unknown characteristics and sellers that changed their id
    Review(review::Review),
}

#[derive(Subcommand)]
pub enum ProductsCommand {
    /// Find products by words, a GTIN, a part number or a SKU
    Search {
        #[arg(required = true, value_name = "WORDS")]
        words: Vec<String>,
        #[command(flatten)]
        limit: Limit,
    },
    /// Show a product's identities and offers, and why each is linked
    Show {
        /// A product id, a GTIN, a SKU or SUPPLIER/SKU
        product: String,
    },
}

impl Command {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let Session { operations, json, .. } = session;
        match self {
            Self::Review(review) => return review.run(session),
            Self::Products(ProductsCommand::Search { words, limit }) => {
                print(*json, &operations.search_products(&words.join(" "), limit.limit)?[..], render::found)?;
            }
            Self::Products(ProductsCommand::Show { product }) => {
                print(*json, &operations.product(&product)?, render::product)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
