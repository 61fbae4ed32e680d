//! Showing the supplier network and offers' traces.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use offerline_domain::SupplierId;
use offerline_operations::network::{Evidence, NetworkView, Relationship, SellerView, SupplierNode, TracedOffer};

use crate::commands::{Session, print};
use crate::render::{or_blank, table, time};

/// How many of a seller's latest ratings a table shows.
const RATINGS_SHOWN: usize = 5;

#[derive(Subcommand)]
pub enum Command {
    /// Show suppliers, their sellers and warehouses, and how they are related
    Network {
        #[arg(value_enum, default_value_t = Part::Suppliers)]
        part: Part,
        #[arg(long, value_name = "NAME")]
        supplier: Option<SupplierId>,
        /// First work it out again from all offers, as is done once a day
        #[arg(long)]
        rebuild: bool,
    },
    /// Show an offer's way from the manufacturer, with its warehouses
    Trace {
        sku: String,
        #[arg(long, value_name = "NAME")]
        supplier: Option<SupplierId>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    Suppliers,
    Sellers,
    Warehouses,
    Relationships,
}

impl Command {
    pub fn run(self, Session { operations, json, work, .. }: &Session) -> Result<ExitCode> {
        match self {
            Self::Trace { sku, supplier } => print(*json, &operations.trace(&sku, supplier.as_ref())?[..], traces)?,
            Self::Network { part, supplier, rebuild } => {
                if rebuild {
                    operations.rebuild_network(*work)?;
                }
                let NetworkView { suppliers: nodes, relationships: related } = operations.network(supplier.as_ref())?;
                match part {
                    Part::Suppliers => print(*json, &nodes[..], suppliers)?,
                    Part::Warehouses => print(*json, &nodes[..], warehouses)?,
                    Part::Relationships => print(*json, &related[..], relationships)?,
                    Part::Sellers => {
                        print(*json, &nodes.into_iter().flat_map(|node| node.sellers).collect::<Vec<_>>()[..], sellers)?
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn evidence(evidence: Evidence) -> String {
    if evidence == Evidence::Declared { "declared" } else { "observed" }.into()
}

fn suppliers(nodes: &[SupplierNode]) -> String {
    let row = |it: &SupplierNode| {
        let active = it.sellers.iter().filter(|seller| seller.active).count();
        let [brands, warehouses, active, inactive] =
            [it.manufacturers, it.warehouses.len(), active, it.sellers.len() - active]
                .map(|count| or_blank((count > 0).then_some(count)));
        let note = or_blank((!it.known).then_some("declared, and has delivered nothing"));
        [it.supplier.to_string(), brands, warehouses, active, inactive, note]
    };
    let headings = ["supplier", ">manufacturers", ">warehouses", ">sellers", ">inactive", ""];
    table(headings, nodes.iter().map(row), "There are no suppliers yet.")
}

fn warehouses(nodes: &[SupplierNode]) -> String {
    let rows = nodes.iter().flat_map(|node| {
        node.warehouses.iter().map(|it| {
            [node.supplier.to_string(), it.name.to_string(), it.trust.to_string(), or_blank(it.evidence.map(evidence))]
        })
    });
    table(["supplier", "warehouse", "trust", "evidence"], rows, "No offer names a warehouse.")
}

fn relationships(all: &[Relationship]) -> String {
    let row = |it: &Relationship| {
        [it.from.to_string(), it.relation.replace('_', " "), it.to.to_string(), evidence(it.evidence)]
    };
    table(["from", "relation", "to", "evidence"], all.iter().map(row), "No relationship is declared or observed.")
}

fn sellers(all: &[SellerView]) -> String {
    let row = |it: &SellerView| {
        let latest = &it.ratings[it.ratings.len().saturating_sub(RATINGS_SHOWN)..];
        let ratings: Vec<String> = latest.iter().map(|it| it.rating.to_string()).collect();
        [
            it.marketplace.to_string(),
            it.seller.id.to_string(),
            or_blank(it.seller.name.as_ref().or(it.seller.legal_name.as_ref())),
            ratings.join(" → "),
            if it.active { "active" } else { "inactive" }.into(),
            or_blank((it.missed > 0).then_some(it.missed)),
            time(it.first_seen),
            or_blank(it.continues_as.as_ref()),
        ]
    };
    let headings = ["marketplace", "seller", "name", "rating", "status", ">missed", "first seen", "goes on as"];
    table(headings, all.iter().map(row), "No offer names a seller.")
}

fn traces(offers: &[TracedOffer]) -> String {
    let row = |TracedOffer { key, trace, .. }: &TracedOffer| {
        [key.sku.to_string(), trace.chain(), trace.warehouse_chain(), trace.unknown.join(", ")]
    };
    table(["sku", "chain", "warehouses", "not yet known"], offers.iter().map(row), "")
}
