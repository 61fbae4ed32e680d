//! Decisions on characteristic codes and sellers' ids.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use offerline_domain::{SupplierId, Text};
use offerline_operations::network::{CodeProposal, Proposals, SellerProposal};
use offerline_records::buying::CodeDecision;

use crate::args::Limit;
use crate::commands::{Session, print};
use crate::render::{or_blank, printable, table};

#[derive(Subcommand)]
pub enum ReviewCommand {
    /// List unknown characteristic codes, and sellers that seem to have changed their id
    Proposals(Limit),
    /// Say which characteristic a supplier's codes stand for
    Map {
        #[command(flatten)]
        codes: Codes,
        /// A built-in characteristic such as `rated_current`, or a name of your own
        #[arg(long, value_name = "NAME")]
        to: String,
        /// The unit of values that state none
        #[arg(long)]
        unit: Option<String>,
    },
    /// Leave a supplier's codes unmapped, and stop proposing them
    Ignore(Codes),
    /// Confirm that a seller goes on under a new id
    SameSeller(SellerIds),
    /// Say that two ids are different sellers
    OtherSeller(SellerIds),
}

#[derive(Args)]
pub struct Codes {
    supplier: SupplierId,
    /// A characteristic that has no code goes by its name
    #[arg(required = true, value_name = "CODE")]
    codes: Vec<Text>,
}

#[derive(Args)]
pub struct SellerIds {
    /// The marketplace
    supplier: SupplierId,
    old: String,
    new: String,
}

impl ReviewCommand {
    pub fn run(self, Session { operations, json, .. }: &Session) -> Result<ExitCode> {
        let map = |Codes { supplier, codes }, to: Option<&str>, unit: Option<&str>| {
            print(*json, &operations.map_codes(&supplier, &codes, to, unit)?[..], mapped)
        };
        let decide = |SellerIds { supplier, old, new }, same| {
            let words = if same { "goes on as" } else { "is not" };
            let decision = operations.decide_seller(&supplier, &old, &new, same)?;
            print(*json, &decision, |_| printable(&format!("On {supplier}, the seller {old} {words} {new}.")))
        };
        match self {
            Self::Proposals(limit) => print(*json, &operations.proposals(limit.limit)?, proposals)?,
            Self::Map { codes, to, unit } => map(codes, Some(&to), unit.as_deref())?,
            Self::Ignore(codes) => map(codes, None, None)?,
            Self::SameSeller(ids) => decide(ids, true)?,
            Self::OtherSeller(ids) => decide(ids, false)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn mapped(decisions: &[CodeDecision]) -> String {
    let row = |it: &CodeDecision| {
        let name = it.meaning.as_ref().map_or("ignored", |meaning| &meaning.name);
        let unit = it.meaning.as_ref().and_then(|meaning| meaning.unit.as_ref());
        [it.supplier.to_string(), it.code.to_string(), name.into(), or_blank(unit)]
    };
    table(["supplier", "code", "characteristic", "unit"], decisions.iter().map(row), "")
}

pub fn proposals(Proposals { codes, sellers, more }: &Proposals) -> String {
    let code = |it: &CodeProposal| {
        let example = format!("{} {}", or_blank(it.example_value.as_ref()), or_blank(it.example_unit.as_ref()));
        let (name, sku) = (or_blank(it.name.as_ref()), or_blank(it.example_sku.as_ref()));
        [it.supplier.to_string(), it.code.to_string(), name, example.trim().chars().take(60).collect(), sku]
    };
    let seller = |it: &SellerProposal| {
        let (old, new, name) = (it.old.to_string(), it.new.to_string(), or_blank(it.legal_name.as_ref()));
        [it.supplier.to_string(), old, new, name, or_blank(it.old_rating), or_blank(it.new_rating)]
    };
    let seller_headings = ["supplier", "old id", "new id", "legal name", ">last rating", ">first rating"];
    [
        table(["supplier", "code", "name", "example", "sku"], codes.iter().map(code), "No code is unknown.\n"),
        table(seller_headings, sellers.iter().map(seller), "No seller seems to have changed its id.\n"),
        or_blank((*more > 0).then(|| format!("{more} more: raise --limit."))),
    ]
    .join("\n")
}
