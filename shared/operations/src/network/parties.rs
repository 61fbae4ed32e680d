//! One supplier's part of the network: what was observed, with what the tenant has declared and decided.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use offerline_domain::{Seller, SupplierId, Text};
use offerline_records::network::{
    Kind, Mention, Network, NetworkSettings, Rating, RegisteredSeller, SellerDecision, Trust,
};
use offerline_records::sorted::Lookup;
use offerline_records::{Head, decode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Operations, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// In the tenant's configuration.
    Declared,
    /// In a supplier's payload.
    Observed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warehouse {
    pub name: Text,
    pub trust: Trust,
    /// `None` until it is registered.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SellerView {
    pub marketplace: SupplierId,
    #[serde(flatten)]
    pub seller: Seller,
    pub active: bool,
    /// How many fetches in a row have missed it.
    pub missed: u32,
    pub first_seen: Timestamp,
    /// The oldest first, with those under its former ids.
    pub ratings: Vec<Rating>,
    /// The tenant's own supplier that is listed under this id.
    pub supplier: Option<SupplierId>,
    pub formerly: Vec<Text>,
    pub continues_as: Option<Text>,
}

/// Each map is by [`Kind::identity`].
#[derive(Default)]
pub(crate) struct Parties {
    pub manufacturers: BTreeMap<Text, (Text, Evidence)>,
    pub warehouses: BTreeMap<Text, Warehouse>,
    pub sellers: BTreeMap<Text, SellerView>,
    /// Suppliers that are declared to be listed here, and have delivered nothing yet.
    pub unknown_suppliers: BTreeSet<SupplierId>,
}

/// The network as it was when it was opened.
pub(crate) struct NetworkReader<'a> {
    settings: &'a NetworkSettings,
    observed: Lookup,
    pub decisions: Vec<SellerDecision>,
    pub suppliers: BTreeSet<SupplierId>,
    read: BTreeMap<SupplierId, Parties>,
}

impl Operations {
    pub(crate) fn network_reader(&self, heads: &[Head]) -> Result<NetworkReader<'_>> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        Ok(NetworkReader {
            settings: &self.tenant.settings.network,
            observed: Lookup::new(Network::load(backend, tenant)?.index.open(backend)?),
            decisions: SellerDecision::all(backend, tenant)?,
            suppliers: heads.iter().filter(|head| head.sequence > 0).map(|head| head.supplier.clone()).collect(),
            read: BTreeMap::new(),
        })
    }
}

impl NetworkReader<'_> {
    pub fn observed<T: DeserializeOwned>(&mut self, supplier: &SupplierId, kind: Kind) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.observed.scan(&kind.key(supplier, ""), |entry| {
            all.push(decode(entry.value)?);
            Ok(true)
        })?;
        Ok(all)
    }

    pub fn parties(&mut self, supplier: &SupplierId) -> Result<&Parties> {
        if !self.read.contains_key(supplier) {
            let mut parties = self.observed_parties(supplier)?;
            self.add_decided(supplier, &mut parties);
            self.add_declared(supplier, &mut parties);
            self.read.insert(supplier.clone(), parties);
        }
        Ok(&self.read[supplier])
    }

    fn observed_parties(&mut self, supplier: &SupplierId) -> Result<Parties> {
        let mut parties = Parties::default();
        for Mention { name, .. } in self.observed(supplier, Kind::Manufacturer)? {
            parties.manufacturers.insert(Kind::Manufacturer.identity(&name), (name, Evidence::Observed));
        }
        for Mention { name, example, .. } in self.observed(supplier, Kind::Warehouse)? {
            let trust = Trust::observed(&name, example.seller.is_some());
            parties.warehouses.insert(name.clone(), Warehouse { name, trust, evidence: Some(Evidence::Observed) });
        }
        for RegisteredSeller { seller, first_seen, missed, ratings } in self.observed(supplier, Kind::Seller)? {
            let view = SellerView {
                marketplace: supplier.clone(),
                seller,
                active: missed < self.settings.inactive_after.get(),
                missed,
                first_seen,
                ratings,
                supplier: None,
                formerly: Vec::new(),
                continues_as: None,
            };
            parties.sellers.insert(view.seller.id.clone(), view);
        }
        Ok(parties)
    }

    fn add_decided(&self, supplier: &SupplierId, Parties { sellers, .. }: &mut Parties) {
        let mut renamed: Vec<_> = self.decisions.iter().filter(|it| it.same && it.supplier == *supplier).collect();
        // The earliest first, so that a seller's history passes down a chain of ids.
        renamed.sort_by_key(|it| sellers.get(&it.old).map(|old| old.first_seen));
        for SellerDecision { old, new, .. } in renamed {
            let Some(before) = sellers.get_mut(old) else { continue };
            // An id that fetches still find keeps its offers.
            before.active &= before.missed == 0;
            before.continues_as = Some(new.clone());
            let (ids, ratings) = ([&before.formerly[..], std::slice::from_ref(old)].concat(), before.ratings.clone());
            if let Entry::Occupied(mut after) = sellers.entry(new.clone()) {
                after.get_mut().formerly.extend(ids);
                after.get_mut().ratings.extend(ratings);
                after.get_mut().ratings.sort_by_key(|rating| rating.at);
            }
        }
    }

    fn add_declared(&self, supplier: &SupplierId, parties: &mut Parties) {
        let NetworkSettings { distributes, listed_on, warehouses, .. } = self.settings;
        for name in distributes.iter().filter(|it| it.supplier == *supplier).map(|it| &it.manufacturer) {
            parties.manufacturers.insert(Kind::Manufacturer.identity(name), (name.clone(), Evidence::Declared));
        }
        for it in warehouses.iter().filter(|it| it.supplier == *supplier) {
            let warehouse = Warehouse { name: it.name.clone(), trust: it.trust, evidence: Some(Evidence::Declared) };
            parties.warehouses.insert(it.name.clone(), warehouse);
        }
        for listed in listed_on.iter().filter(|it| it.marketplace == *supplier) {
            let is_it = |it: &&mut SellerView| it.seller.id == listed.seller || it.formerly.contains(&listed.seller);
            parties.sellers.values_mut().filter(is_it).for_each(|it| it.supplier = Some(listed.supplier.clone()));
            if !self.suppliers.contains(&listed.supplier) {
                parties.unknown_suppliers.insert(listed.supplier.clone());
            }
        }
    }
}
