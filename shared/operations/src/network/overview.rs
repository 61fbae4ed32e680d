//! The whole network, for people to read.

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{SupplierId, Text};
use offerline_pipeline::network::{REBUILD_JOB, start_rebuild};
use serde::Serialize;

use super::parties::{Evidence, Parties, SellerView, Warehouse};
use crate::{Error, Operations, Result, Work};

#[derive(Clone, Debug, Serialize)]
pub struct SupplierNode {
    pub supplier: SupplierId,
    /// False for one that is only declared, and has delivered nothing yet.
    pub known: bool,
    pub manufacturers: usize,
    pub warehouses: Vec<Warehouse>,
    pub sellers: Vec<SellerView>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Relationship {
    /// A supplier, or a seller's id.
    pub from: Text,
    /// `distributes` or `listed_on`.
    pub relation: &'static str,
    pub to: Text,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Serialize)]
pub struct NetworkView {
    pub suppliers: Vec<SupplierNode>,
    pub relationships: Vec<Relationship>,
}

impl Operations {
    pub fn network(&self, only: Option<&SupplierId>) -> Result<NetworkView> {
        let (mut network, declared) = (self.network_reader(&self.heads(None)?)?, &self.tenant.settings.network);
        let mut names = network.suppliers.clone();
        names.extend(declared.distributes.iter().map(|it| it.supplier.clone()));
        names.extend(declared.warehouses.iter().map(|it| it.supplier.clone()));
        names.extend(declared.listed_on.iter().flat_map(|it| [it.supplier.clone(), it.marketplace.clone()]));
        names.retain(|name| name.as_str() != CATALOGUE && only.is_none_or(|only| name == only));
        if let Some(only) = only.filter(|_| names.is_empty()) {
            return Err(Error::NotFound(format!("there is no supplier `{only}`")));
        }
        let (mut suppliers, mut relationships) = (Vec::new(), Vec::new());
        let mut relate = |from: &str, relation, to: &str, evidence| {
            relationships.push(Relationship { from: from.into(), relation, to: to.into(), evidence });
        };
        for supplier in names {
            let known = network.suppliers.contains(&supplier);
            let Parties { manufacturers, warehouses, sellers, .. } = network.parties(&supplier)?;
            for (manufacturer, evidence) in manufacturers.values() {
                relate(supplier.as_str(), "distributes", manufacturer, *evidence);
            }
            for listed in declared.listed_on.iter().filter(|it| it.supplier == supplier) {
                relate(supplier.as_str(), "listed_on", listed.marketplace.as_str(), Evidence::Declared);
            }
            for seller in sellers.values().filter(|it| it.active && it.supplier.is_none()) {
                relate(&seller.seller.id, "listed_on", supplier.as_str(), Evidence::Observed);
            }
            let (warehouses, sellers) = (warehouses.values().cloned().collect(), sellers.values().cloned().collect());
            suppliers.push(SupplierNode { supplier, known, manufacturers: manufacturers.len(), warehouses, sellers });
        }
        Ok(NetworkView { suppliers, relationships })
    }

    /// Does now what is otherwise done once a day.
    pub fn rebuild_network(&self, work: Work) -> Result<()> {
        self.pipeline.jobs().transact(|outbox| {
            start_rebuild(&self.tenant.id, outbox);
            Ok::<_, Error>(())
        })?;
        self.see_through(REBUILD_JOB, work)
    }
}
