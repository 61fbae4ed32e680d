//! What waits for a person: unknown characteristic codes, and sellers that seem to have changed their id.

use std::collections::BTreeMap;

use offerline_domain::buying::{Meaning, plain_name};
use offerline_domain::{Characteristic, Number, SupplierId, Text};
use offerline_ports::Condition;
use offerline_records::buying::{CharacteristicMap, CodeDecision};
use offerline_records::network::{Kind, Mention, SellerDecision};
use offerline_records::products::OfferRef;
use offerline_records::{Record, Transaction};
use serde::Serialize;
use serde_json::json;

use super::parties::SellerView;
use crate::offers::OfferReader;
use crate::{Error, Operations, Result};

/// Two ratings are similar if they differ by at most one part in this many, on whatever scale.
const SIMILAR_WITHIN_ONE_IN: i64 = 10;
/// How many later namesakes a seller is paired with. Thousands may share a placeholder for a name.
const MAX_SUCCESSORS: usize = 10;
/// A decision and its audit entry are two of a transaction's 100 writes.
const DECISIONS_AT_ONCE: usize = 50;
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct CodeProposal {
    pub supplier: SupplierId,
    pub code: Text,
    /// What the supplier calls it, where that is not the code itself.
    pub name: Option<Text>,
    pub example_sku: Option<Text>,
    pub example_value: Option<Text>,
    pub example_unit: Option<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SellerProposal {
    pub supplier: SupplierId,
    pub old: Text,
    pub new: Text,
    pub legal_name: Option<Text>,
    /// The last under the old id, and the first under the new one.
    pub old_rating: Option<Number>,
    pub new_rating: Option<Number>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Proposals {
    pub codes: Vec<CodeProposal>,
    pub sellers: Vec<SellerProposal>,
    /// How many more wait, past the limit.
    pub more: usize,
}

impl Operations {
    /// Up to `limit` of each kind.
    pub fn proposals(&self, limit: usize) -> Result<Proposals> {
        let mut reader = self.offer_reader()?;
        let mut network = self.network_reader(reader.heads())?;
        let map = CharacteristicMap::load(self.backend(), &self.tenant.id)?;
        let (mut codes, mut sellers) = (Vec::new(), Vec::new());
        for supplier in network.suppliers.clone() {
            let mut unknown: Vec<Mention> = network.observed(&supplier, Kind::Code)?;
            unknown.retain(|it| {
                let (code, name) = it.label.as_ref().map_or((None, &it.name), |label| (Some(it.name.as_str()), label));
                map.meaning(&supplier, code, name).is_none()
            });
            codes.extend(unknown.into_iter().map(|mention| (supplier.clone(), mention)));
            sellers.extend(changed_ids(network.parties(&supplier)?.sellers.values()));
        }
        let is_decided = |it: &SellerProposal| {
            let is_of_it = |id: &Text| *id == it.old || *id == it.new;
            network.decisions.iter().any(|on| on.supplier == it.supplier && is_of_it(&on.old) && is_of_it(&on.new))
        };
        sellers.retain(|it| !is_decided(it));
        let more = codes.len().saturating_sub(limit) + sellers.len().saturating_sub(limit);
        sellers.truncate(limit);
        let codes = codes.into_iter().take(limit).map(|(supplier, code)| with_example(supplier, code, &mut reader));
        Ok(Proposals { codes: codes.collect::<Result<_>>()?, sellers, more })
    }

    /// Says which characteristic these codes of a supplier stand for or, with none, that they are to be ignored.
    /// `unit` is that of values which state none.
    pub fn map_codes(
        &self,
        supplier: &SupplierId,
        codes: &[Text],
        characteristic: Option<&str>,
        unit: Option<&str>,
    ) -> Result<Vec<CodeDecision>> {
        if characteristic.into_iter().chain(unit).any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Error::Refused(format!("a characteristic's name or unit has at most {MAX_NAME_BYTES} bytes")));
        }
        let meaning = characteristic.map(|name| Meaning::new(name, unit)).transpose().map_err(Error::Refused)?;
        let stated: Vec<Mention> = self.network_reader(&[])?.observed(supplier, Kind::Code)?;
        let stated: BTreeMap<Text, Text> = stated.into_iter().map(|it| (plain_name(&it.name), it.name)).collect();
        let mut decisions = BTreeMap::new();
        for code in codes {
            let not_found = || Error::NotFound(format!("no offer of `{supplier}` has the characteristic {code:?}"));
            let code = stated.get(&plain_name(code)).ok_or_else(not_found)?.clone();
            let (tenant, supplier) = (self.tenant.id.clone(), supplier.clone());
            decisions.insert(code.clone(), CodeDecision { tenant, supplier, code, meaning: meaning.clone() });
        }
        let decisions: Vec<CodeDecision> = decisions.into_values().collect();
        self.record("CHARACTERISTIC_MAPPED", supplier, &decisions)?;
        Ok(decisions)
    }

    /// Says whether the seller `old` goes on as `new`.
    pub fn decide_seller(&self, supplier: &SupplierId, old: &str, new: &str, same: bool) -> Result<SellerDecision> {
        let mut network = self.network_reader(&[])?;
        let sellers = &network.parties(supplier)?.sellers;
        let seller = |id| sellers.get(id).ok_or_else(|| Error::NotFound(format!("`{supplier}` has no seller {id:?}")));
        let (before, after) = (seller(old)?, seller(new)?);
        if old == new {
            return Err(Error::Refused("name two different sellers".into()));
        }
        if same && (after.first_seen < before.first_seen || before.formerly.iter().any(|id| id == new)) {
            return Err(Error::Refused(format!("{new:?} is the older id: name it first")));
        }
        if let Some(other) = before.continues_as.as_ref().filter(|other| same && *other != new) {
            return Err(Error::Refused(format!("{old:?} already goes on as {other:?}: take that back first")));
        }
        let (tenant, old, new) = (self.tenant.id.clone(), old.into(), new.into());
        let decision = SellerDecision { tenant, supplier: supplier.clone(), old, new, same };
        self.record("SELLER_ID_DECIDED", supplier, std::slice::from_ref(&decision))?;
        Ok(decision)
    }

    fn record(&self, action: &str, supplier: &SupplierId, decisions: &[impl Record]) -> Result<()> {
        for decisions in decisions.chunks(DECISIONS_AT_ONCE) {
            let mut transaction = Transaction::new(self.backend());
            for decision in decisions {
                transaction.put(decision, Condition::Always);
                let entry = self.operator_did(action, ("SUPPLIER", supplier.to_string()), json!(decision));
                transaction.put(&entry, Condition::Absent);
            }
            transaction.commit()?;
        }
        Ok(())
    }
}

/// The value is read through the caller's own view, since a characteristic can hold a customer's price.
fn with_example(supplier: SupplierId, mention: Mention, reader: &mut OfferReader<'_>) -> Result<CodeProposal> {
    let Mention { name: code, label, example, .. } = mention;
    let offers = reader.offers(&OfferRef { supplier: supplier.clone(), sku: example.sku.clone() })?;
    let mut stated = offers.into_iter().flat_map(|offer| offer.description.characteristics);
    let stated: Option<Characteristic> = stated.find(|it| *it.code.as_ref().unwrap_or(&it.name) == code);
    let (example_value, unit) = stated.map(|it| (it.value, it.unit)).unzip();
    Ok(CodeProposal {
        supplier,
        name: label.filter(|label| *label != code),
        code,
        example_sku: example_value.is_some().then_some(example.sku),
        example_value,
        example_unit: unit.flatten(),
    })
}

/// Pairs each seller that fetches have stopped finding with the later ones of its legal name and a similar rating.
fn changed_ids<'a>(sellers: impl Iterator<Item = &'a SellerView>) -> Vec<SellerProposal> {
    let mut namesakes = BTreeMap::<Text, Vec<&SellerView>>::new();
    for it in sellers {
        let name = it.seller.legal_name.as_deref().map(plain_name).filter(|name| !name.is_empty());
        name.into_iter().for_each(|name| namesakes.entry(name).or_default().push(it));
    }
    let mut proposals = Vec::new();
    for sellers in namesakes.into_values() {
        let (gone, mut present): (Vec<_>, Vec<_>) = sellers.into_iter().partition(|it| it.missed > 0);
        present.sort_by_key(|it| it.first_seen);
        for old in gone.into_iter().filter(|it| it.continues_as.is_none()) {
            let later = &present[present.partition_point(|it| it.first_seen <= old.first_seen)..];
            for new in later.iter().take(MAX_SUCCESSORS) {
                let (old_rating, new_rating) = (old.seller.rating, new.ratings.first().map(|it| it.rating));
                if old_rating.zip(new_rating).is_none_or(|(a, b)| are_similar(a, b)) {
                    let (supplier, legal_name) = (old.marketplace.clone(), new.seller.legal_name.clone());
                    let (old, new) = (old.seller.id.clone(), new.seller.id.clone());
                    proposals.push(SellerProposal { supplier, old, new, legal_name, old_rating, new_rating });
                }
            }
        }
    }
    proposals
}

fn are_similar(Number(a): Number, Number(b): Number) -> bool {
    a.saturating_sub(b).abs().saturating_mul(SIMILAR_WITHIN_ONE_IN.into()) <= a.max(b)
}
