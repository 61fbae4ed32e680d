//! An offer's way from its manufacturer. It is worked out when it is read, so it follows the offer and the network.

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{OfferKey, SupplierId, Text};
use offerline_records::network::{Kind, Trust, warehouses_of};
use offerline_records::products::OfferRef;
use serde::Serialize;

use super::parties::{Evidence, Parties, Warehouse};
use crate::{Error, OfferView, Operations, Result};

#[derive(Clone, Debug, Serialize)]
pub struct TracedSeller {
    pub id: Text,
    pub name: Option<Text>,
    pub active: bool,
    /// The tenant's own supplier that is listed under this id.
    pub supplier: Option<SupplierId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    /// The offer's brand.
    pub manufacturer: Option<Text>,
    /// How it is known that the supplier distributes it.
    pub distributes: Option<Evidence>,
    pub supplier: SupplierId,
    pub seller: Option<TracedSeller>,
    /// From the manufacturer's to the seller's.
    pub warehouses: Vec<Warehouse>,
    pub best_effort: bool,
    /// The parties that it names and the network does not know yet, such as `seller 17`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
}

impl Trace {
    /// Such as `ABB → etm → 17`.
    pub fn chain(&self) -> String {
        let seller = self.seller.as_ref().map(|seller| seller.name.as_ref().unwrap_or(&seller.id).as_str());
        let parties = [self.manufacturer.as_deref(), Some(self.supplier.as_str()), seller];
        parties.into_iter().flatten().collect::<Vec<_>>().join(" → ")
    }

    /// Such as `Plant 1 (origin) → Tver (distributor)`.
    pub fn warehouse_chain(&self) -> String {
        let levels = self.warehouses.chunk_by(|a, b| a.trust == b.trust).map(|level| {
            let names: Vec<&str> = level.iter().map(|warehouse| warehouse.name.as_str()).collect();
            format!("{} ({})", names.join(", "), level[0].trust)
        });
        levels.collect::<Vec<_>>().join(" → ")
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TracedOffer {
    #[serde(flatten)]
    pub key: OfferKey,
    pub name: Option<Text>,
    pub trace: Trace,
}

impl Parties {
    pub fn trace(&self, offer: &OfferView) -> Trace {
        let mut unknown = Vec::new();
        let brand = offer.description.brand.as_ref().map(|brand| (brand, Kind::Manufacturer.identity(brand)));
        let brand = brand.filter(|(_, identity)| !identity.is_empty());
        let manufacturer = brand.map(|(brand, identity)| match self.manufacturers.get(&identity) {
            Some((name, evidence)) => (name.clone(), Some(*evidence)),
            None => {
                unknown.push(format!("manufacturer {brand}"));
                (brand.clone(), None)
            }
        });
        let seller = offer.key.seller_id().map(|id| {
            let known = self.sellers.get(id);
            let supplier = known.and_then(|it| it.supplier.clone());
            unknown.extend(known.is_none().then(|| format!("seller {id}")));
            let unknown_supplier = supplier.iter().filter(|it| self.unknown_suppliers.contains(it));
            unknown.extend(unknown_supplier.map(|supplier| format!("supplier {supplier}")));
            let name = known.and_then(|it| it.seller.name.clone());
            TracedSeller { id: id.into(), name, active: known.is_none_or(|it| it.active), supplier }
        });
        let unregistered = |name: &Text| Warehouse {
            name: name.clone(),
            trust: Trust::observed(name, seller.is_some()),
            evidence: None,
        };
        let warehouse = |name| self.warehouses.get(name).cloned().unwrap_or_else(|| unregistered(name));
        let mut warehouses: Vec<Warehouse> = warehouses_of(&offer.terms).map(warehouse).collect();
        warehouses.sort_by(|a, b| (a.trust, &a.name).cmp(&(b.trust, &b.name)));
        warehouses.dedup();
        unknown.extend(warehouses.iter().filter(|it| it.evidence.is_none()).map(|it| format!("warehouse {}", it.name)));
        let (manufacturer, distributes) = manufacturer.unzip();
        Trace {
            manufacturer,
            distributes: distributes.flatten(),
            supplier: offer.supplier.clone(),
            seller,
            warehouses,
            best_effort: !unknown.is_empty(),
            unknown,
        }
    }
}

impl Operations {
    /// Of each offer with this SKU.
    pub fn trace(&self, sku: &str, supplier: Option<&SupplierId>) -> Result<Vec<TracedOffer>> {
        let mut reader = self.offer_reader()?;
        let (mut network, mut traced) = (self.network_reader(reader.heads())?, Vec::new());
        let is_wanted = |it: &SupplierId| it.as_str() != CATALOGUE && supplier.is_none_or(|wanted| it == wanted);
        for supplier in network.suppliers.clone().into_iter().filter(is_wanted) {
            for offer in reader.offers(&OfferRef { supplier, sku: sku.into() })? {
                let trace = network.parties(&offer.supplier)?.trace(&offer);
                traced.push(TracedOffer { key: offer.key, name: offer.description.name, trace });
            }
        }
        if traced.is_empty() { Err(Error::NotFound(format!("no offer has the SKU {sku:?}"))) } else { Ok(traced) }
    }
}
