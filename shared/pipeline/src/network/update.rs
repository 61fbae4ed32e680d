//! One invocation's changes to the network.

use std::collections::BTreeMap;

use offerline_domain::{Coverage, Seller, SupplierId};
use offerline_ports::{Backend, Result};
use offerline_records::network::{Kind, Mention, Mentions, Network, RegisteredSeller, SellerSighting};
use offerline_records::sorted::{Layers, Lookup, Segment, SegmentWriter};
use offerline_records::{Head, LogEntry, RunKind, Staged, Tenant, blob_names, decode, encode, lines};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runs;

pub struct Update<'a> {
    backend: &'a Backend,
    stored: Lookup,
    changed: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl<'a> Update<'a> {
    pub fn open(backend: &'a Backend, network: &Network) -> Result<Self> {
        Ok(Self { backend, stored: Lookup::new(network.index.open(backend)?), changed: BTreeMap::new() })
    }

    fn get<T: DeserializeOwned>(&mut self, key: &[u8]) -> Result<Option<T>> {
        let value = match self.changed.get(key) {
            Some(value) => Some(&value[..]),
            None => self.stored.find(key)?.map(|(_, value)| value),
        };
        value.filter(|value| !value.is_empty()).map(decode).transpose()
    }

    fn put(&mut self, key: Vec<u8>, value: &impl Serialize) {
        let mut bytes = Vec::new();
        encode(value, &mut bytes);
        self.changed.insert(key, bytes);
    }

    pub fn follow(&mut self, entry: &LogEntry) -> Result<()> {
        let mut mentions = Mentions::default();
        mentions.add_changes(&mut Layers(entry.changes.iter().cloned().collect()).every(self.backend, b"")?)?;
        for (key, (kind, mention)) in mentions.into_entries(&entry.supplier) {
            self.register(key, kind, &mention)?;
        }
        self.take_sightings(entry)
    }

    fn register(&mut self, key: Vec<u8>, kind: Kind, mention: &Mention) -> Result<()> {
        match kind {
            _ if self.get::<()>(&key)?.is_some() => {}
            Kind::Seller => self.put(key, &RegisteredSeller::new(&mention.name, mention.first_seen)),
            _ => self.put(key, mention),
        }
        Ok(())
    }

    fn take_sightings(&mut self, entry: &LogEntry) -> Result<()> {
        let run = runs::load(self.backend, &entry.tenant, entry.run)?;
        // A replay reads old pages again, and is no further fetch.
        let is_a_fetch = |staged: &&Staged| staged.sellers > 0 && run.kind == RunKind::Delivery;
        let Some(staged) = run.outcome.staged.as_ref().filter(is_a_fetch) else { return Ok(()) };
        let settings = Tenant::find(self.backend, &entry.tenant)?.unwrap_or_default().settings.network;
        let mut sightings: Vec<SellerSighting> =
            lines::read(self.backend, &blob_names::sellers(&staged.folder))?.collect::<Result<_>>()?;
        if staged.coverage == Coverage::Full {
            sightings.extend(self.fading(&entry.supplier, settings.inactive_after.get())?);
        }
        sightings.sort_by(|a, b| a.seller.id.cmp(&b.seller.id));
        sightings.dedup_by(|later, first| later.seller.id == first.seller.id);
        for sighting in sightings {
            let key = Kind::Seller.key(&entry.supplier, &sighting.seller.id);
            let before: Option<RegisteredSeller> = self.get(&key)?;
            let mut after = before.clone().unwrap_or_else(|| RegisteredSeller::new(&sighting.seller.id, entry.at));
            after.take(sighting, entry.at, settings.min_rating_change);
            if before.as_ref() != Some(&after) {
                self.put(key, &after);
            }
        }
        Ok(())
    }

    /// A miss for each seller that is on its way to being inactive. Once its offers are discontinued, runs stop
    /// listing it.
    fn fading(&mut self, supplier: &SupplierId, inactive_after: u32) -> Result<Vec<SellerSighting>> {
        let (prefix, mut all) = (Kind::Seller.key(supplier, ""), BTreeMap::new());
        let mut note = |value: &[u8]| {
            let RegisteredSeller { seller, missed, .. } = decode(value)?;
            all.insert(seller.id, missed);
            Ok(true)
        };
        self.stored.scan(&prefix, |entry| note(entry.value))?;
        let mut changed = self.changed.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        changed.try_for_each(|(_, value)| note(value).map(drop))?;
        all.retain(|_, missed| (1..inactive_after).contains(missed));
        Ok(all
            .into_keys()
            .map(|id| SellerSighting { seller: Seller { id, ..Seller::default() }, seen: false })
            .collect())
    }

    /// Adds what the supplier's offers name, and removes what they no longer do. Sellers keep their history.
    pub fn rebuild(&mut self, supplier: &SupplierId, heads: &[Head]) -> Result<()> {
        let mut mentions = Mentions::default();
        heads.iter().try_for_each(|head| mentions.add_all(&mut head.baseline.newest(self.backend, b"")?))?;
        let named = mentions.into_entries(supplier);
        for kind in [Kind::Manufacturer, Kind::Warehouse, Kind::Code] {
            self.stored.scan(&kind.key(supplier, ""), |entry| {
                if !named.contains_key(entry.key) {
                    self.changed.insert(entry.key.into(), Vec::new());
                }
                Ok(true)
            })?;
        }
        named.into_iter().try_for_each(|(key, (kind, mention))| self.register(key, kind, &mention))
    }

    pub fn write(self, blob: String) -> Result<Option<Segment>> {
        if self.changed.is_empty() {
            return Ok(None);
        }
        let mut writer = SegmentWriter::create(self.backend, blob)?;
        self.changed.iter().try_for_each(|(key, value)| writer.push(key, value, None))?;
        writer.finish()
    }
}
