//! Offers as users see them: the merge of a supplier's slots, with the product that each is linked to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use jiff::Timestamp;
use offerline_domain::{
    Description, Fields, Media, Offer, OfferKey, OfferStatus, ProductId, SourceId, StockLevel, SupplierId, Terms,
};
use offerline_ports::Backend;
use offerline_records::Head;
use offerline_records::observation::Figures;
use offerline_records::products::OfferRef;
use offerline_records::slot::{Slot, decode_key, sku_prefix, utc_day};
use offerline_records::sorted::{Cursor, Lookup, Merge, SegmentCursor};
use serde::Serialize;

use crate::network::Trace;
use crate::products::{MatchView, ProductIndex};
use crate::{Operations, Result};

/// What a source that no longer lists an offer has no say in, while another still lists it.
const LISTED_ONLY: Fields = Fields::PRICES.union(Fields::STOCK).union(Fields::FORECAST).union(Fields::DELIVERY);

#[derive(Clone, Debug, Serialize)]
pub struct OfferView {
    pub supplier: SupplierId,
    #[serde(flatten)]
    pub key: OfferKey,
    pub status: OfferStatus,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(flatten)]
    pub description: Description,
    /// `None`, like `match`, until the offer is matched.
    pub product: Option<ProductId>,
    #[serde(rename = "match")]
    pub link: Option<MatchView>,
    pub terms: Terms,
    pub sources: Vec<SourceId>,
    pub changed_at: Timestamp,
    /// The source of the prices, and its last delivery that stated them.
    pub price_source: Option<SourceId>,
    pub price_confirmed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// Reads offers by SKU, without links or traces. Asking in sorted order reads each block at most once.
pub(crate) struct OfferReader<'a> {
    backend: &'a Backend,
    heads: Vec<Head>,
    /// By head. They hold only their segments' indexes.
    opened: HashMap<usize, Vec<SegmentCursor>>,
    /// The heads of the supplier that was last asked for. Only these hold blocks, which bounds memory.
    reading: Vec<(usize, Lookup)>,
}

impl OfferReader<'_> {
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// One for each seller.
    pub fn offers(&mut self, OfferRef { supplier, sku }: &OfferRef) -> Result<Vec<OfferView>> {
        if self.reading.first().is_none_or(|(head, _)| self.heads[*head].supplier != *supplier) {
            self.turn_to(supplier)?;
        }
        let (prefix, mut found) = (sku_prefix(sku), Vec::new());
        for (head, slots) in &mut self.reading {
            slots.scan(&prefix, |entry| {
                found.push((decode_key(entry.key)?, (&self.heads[*head], Slot::decode(entry.value)?.into_observed())));
                Ok(true)
            })?;
        }
        found.sort_by(|(a, _), (b, _)| a.cmp(b));
        let (now, mut offers, mut slots) = (self.backend.clock.now(), Vec::new(), Vec::new());
        let mut found = found.into_iter().peekable();
        while let Some((key, slot)) = found.next() {
            slots.push(slot);
            if found.peek().is_none_or(|(next, _)| *next != key) {
                offers.push(merge(key, &mut slots, now));
            }
        }
        Ok(offers)
    }

    fn turn_to(&mut self, supplier: &SupplierId) -> Result<()> {
        self.reading.clear();
        for (number, head) in self.heads.iter().enumerate().filter(|(_, head)| head.supplier == *supplier) {
            let layers = match self.opened.entry(number) {
                Entry::Occupied(layers) => layers.into_mut(),
                Entry::Vacant(place) => place.insert(head.baseline.open(self.backend)?),
            };
            self.reading.push((number, Lookup::new(layers.iter().map(SegmentCursor::fork).collect())));
        }
        Ok(())
    }
}

impl Operations {
    pub(crate) fn offer_reader(&self) -> Result<OfferReader<'_>> {
        Ok(OfferReader {
            backend: self.backend(),
            heads: self.heads(None)?,
            opened: HashMap::new(),
            reading: Vec::new(),
        })
    }

    /// Every offer, by supplier and SKU. With a source, only those that it has listed.
    pub fn each_offer(&self, source: Option<&SourceId>, mut each: impl FnMut(OfferView) -> Result<()>) -> Result<()> {
        let mut heads = self.heads(source)?;
        heads.sort_by(|a, b| a.supplier.cmp(&b.supplier));
        let (mut links, mut network) = (self.product_index()?, self.network_reader(&heads)?);
        let is_wanted = |id: &SourceId| source.is_none_or(|wanted| id.is_part_of(wanted));
        for heads in heads.chunk_by(|a, b| a.supplier == b.supplier) {
            if heads.iter().any(|head| is_wanted(&head.source)) {
                let heads: Vec<&Head> = heads.iter().collect();
                let parties = network.parties(&heads[0].supplier)?;
                self.read_offers(&heads, b"", &mut links, &mut |mut offer| {
                    offer.trace = Some(parties.trace(&offer));
                    if offer.sources.iter().any(is_wanted) { each(offer) } else { Ok(()) }
                })?;
            }
        }
        Ok(())
    }

    /// The offers whose keys start with `prefix`, from the heads of one supplier.
    pub(crate) fn read_offers(
        &self,
        heads: &[&Head],
        prefix: &[u8],
        links: &mut ProductIndex,
        each: &mut dyn FnMut(OfferView) -> Result<()>,
    ) -> Result<()> {
        let streams = heads.iter().map(|head| head.baseline.newest(self.backend(), prefix));
        let mut entries = Merge::new(streams.collect::<Result<_, _>>()?);
        let (now, mut key, mut slots) = (self.backend().clock.now(), Vec::new(), Vec::new());
        while let Some(first) = entries.entry().filter(|entry| entry.key.starts_with(prefix)) {
            first.key.clone_into(&mut key);
            while let Some((entry, stream)) = entries.entry().filter(|entry| entry.key == key).zip(entries.source()) {
                slots.push((heads[stream], Slot::decode(entry.value)?.into_observed()));
                entries.advance()?;
            }
            let mut offer = merge(decode_key(&key)?, &mut slots, now);
            let offer_ref = OfferRef { supplier: offer.supplier.clone(), sku: offer.key.sku.clone() };
            (offer.product, offer.link) = links.link(&offer_ref)?.unzip();
            each(offer)?;
        }
        Ok(())
    }
}

/// Each field comes from the most recently confirmed slot that has a value for it. Empties `slots`.
fn merge(key: OfferKey, slots: &mut Vec<(&Head, Slot)>, now: Timestamp) -> OfferView {
    lapse_older_deltas(slots);
    slots.sort_by_key(|(head, Slot { header, .. })| {
        let is_active = header.lifecycle.status == OfferStatus::Active;
        (is_active, head.confirmed_second(header), head.confirmed_at)
    });
    let supplier = slots[0].0.supplier.clone();
    let status = slots.iter().map(|(_, slot)| slot.header.lifecycle.status).min().unwrap_or_default();
    let changed_at = slots.iter().map(|(_, slot)| slot.header.origin.observed_at()).max().unwrap_or(now);
    let mut sources: Vec<SourceId> = slots.iter().map(|(head, _)| head.source.clone()).collect();
    sources.sort();

    let (mut merged, mut price_source, mut price_confirmed_at) = (Offer::default(), None, None);
    let mut has_customer_price = false;
    for (head, Slot { header, mut offer }) in slots.drain(..) {
        let mut fields = offer.filled();
        if status == OfferStatus::Active && header.lifecycle.status != status {
            fields -= LISTED_ONLY;
        }
        // What a customer pays is what its own account says, however lately the catalogue has spoken.
        if has_customer_price && head.customer.is_none() {
            fields -= Fields::PRICES;
        }
        if fields.contains(Fields::PRICES) {
            has_customer_price = head.customer.is_some() && header.lifecycle.status == OfferStatus::Active;
            price_source = Some(head.source.clone());
            price_confirmed_at = Timestamp::from_second(head.confirmed_second(&header)).ok();
        }
        merged.swap(&mut offer, fields);
        if fields.contains(Fields::MEDIA) {
            keep_both_kinds(&mut merged.description.media, offer.description.media);
        }
        if fields.contains(Fields::STOCK) {
            keep_other_warehouses(&mut merged.terms.stock, offer.terms.stock);
        }
    }
    let Offer { terms, description, .. } = merged;
    OfferView {
        supplier,
        key,
        status,
        figures: Figures::new(&terms.prices, &terms.stock, utc_day(now)),
        description,
        product: None,
        link: None,
        terms,
        sources,
        changed_at,
        price_source,
        price_confirmed_at,
        trace: None,
    }
}

/// A source that sends only deltas never says that an offer is gone. So what it said counts only until another source
/// drops the offer. And what one stream of a source no longer finds is gone for the source's other streams too.
fn lapse_older_deltas(slots: &mut [(&Head, Slot)]) {
    let dropped = slots.iter().filter(|(_, slot)| slot.header.lifecycle.status != OfferStatus::Active);
    let Some((by, dropped)) = dropped.max_by_key(|(_, slot)| slot.header.origin.observed_at()) else { return };
    let (by, at, second, lifecycle) =
        (*by, dropped.header.origin.observed_at(), dropped.header.ticket.second, dropped.header.lifecycle);
    for (head, slot) in slots {
        let (is_older, confirmed) = (slot.header.origin.observed_at() < at, head.confirmed_second(&slot.header));
        let is_lapsed_delta = head.applied.full.is_none() && confirmed <= at.as_second();
        let is_sibling = head.source.base() == by.source.base();
        if is_older && (is_lapsed_delta || (is_sibling && confirmed <= second)) {
            slot.header.lifecycle = lifecycle;
            *slot = slot.clone().into_observed();
        }
    }
}

/// Sources that name their warehouses add up. A count with no warehouse may be a total, so it stands alone.
fn keep_other_warehouses(newer: &mut Vec<StockLevel>, mut older: Vec<StockLevel>) {
    if newer.iter().chain(&older).all(|level| level.warehouse.is_some()) {
        older.retain(|old| newer.iter().all(|new| new.warehouse != old.warehouse));
        newer.append(&mut older);
    }
}

/// One account may see pictures with a watermark and another without. Both are kept, the clean ones first.
fn keep_both_kinds(newer: &mut Vec<Media>, mut older: Vec<Media>) {
    older.retain(|old| newer.iter().all(|new| (new.kind, new.watermarked) != (old.kind, old.watermarked)));
    older.retain(|old| newer.iter().any(|new| new.kind == old.kind && new.url != old.url));
    newer.append(&mut older);
    newer.sort_by_key(|media| media.watermarked);
}
