//! Offers as they stood at the end of each Moscow day.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::Date;
use offerline_domain::sales::moscow_time;
use offerline_domain::{Description, Offer, OfferStatus, Terms, Text};
use offerline_records::Head;
use offerline_records::buying::CharacteristicMap;
use offerline_records::products::OfferRef;
use offerline_records::slot::{Slot, decode_key, sku_prefix};
use offerline_records::sorted::{Cursor, Merge};

use crate::{Operations, Result};

/// Only what decides a cost, so that a change of stock makes no new version.
#[derive(PartialEq)]
pub(super) struct Stated {
    is_active: bool,
    pub terms: Terms,
    /// What a discount may name.
    pub description: Description,
    pub discount_group: Option<Text>,
}

impl Stated {
    fn of(head: &Head, Slot { header, offer }: Slot, characteristics: &CharacteristicMap) -> Self {
        let Offer { terms, description: Description { brand, etim_class, category, characteristics: all, .. }, .. } =
            offer;
        Self {
            is_active: header.lifecycle.status == OfferStatus::Active,
            terms: Terms { stock: Vec::new(), forecast: Vec::new(), delivery: None, ..terms },
            description: Description { brand, etim_class, category, ..Description::default() },
            discount_group: characteristics.stated(&head.supplier, &all, "discount_group").map(Text::new),
        }
    }
}

struct Version {
    /// The first day at whose end it stands.
    day: Date,
    at: Timestamp,
    stated: Stated,
}

/// One stream's versions of one offer, the oldest first.
struct Timeline<'a> {
    head: &'a Head,
    versions: Vec<Version>,
}

impl Timeline<'_> {
    fn add(&mut self, at: Timestamp, stated: Stated, days: &RangeInclusive<Date>) {
        let day = moscow_time(at).date().max(*days.start());
        if day <= *days.end() && self.versions.last().is_none_or(|last| last.stated != stated) {
            self.versions.truncate(self.versions.partition_point(|version| version.day < day));
            self.versions.reserve_exact(usize::from(self.versions.is_empty()));
            self.versions.push(Version { day, at, stated });
        }
    }

    fn on(&self, day: Date) -> Option<(&Head, &Version)> {
        Some((self.head, self.versions[..self.versions.partition_point(|version| version.day <= day)].last()?))
    }
}

/// Each SKU's sellers, each with a timeline for every stream that has listed it.
pub(super) struct OfferHistory<'a>(HashMap<&'a OfferRef, Vec<Vec<Timeline<'a>>>>);

impl OfferHistory<'_> {
    /// For each of the SKU's sellers that had a price, the statement that holds it.
    pub fn on(&self, offer: &OfferRef, day: Date) -> impl Iterator<Item = &Stated> {
        self.0.get(offer).into_iter().flatten().filter_map(move |streams| priced_on(streams, day))
    }
}

/// Among a supplier's streams, a customer's own price counts first, and then the one stated last.
fn priced_on<'a>(streams: &'a [Timeline<'_>], day: Date) -> Option<&'a Stated> {
    let versions = || streams.iter().filter_map(|timeline| timeline.on(day));
    // A stream of deltas never says that an offer is gone, so its word ends when another stream drops the offer.
    let dropped_at = versions().filter(|(_, it)| !it.stated.is_active).map(|(_, it)| it.at).max();
    let stands =
        |head: &Head, it: &Version| it.stated.is_active && (head.applied.full.is_some() || Some(it.at) > dropped_at);
    let priced = versions().filter(|(head, it)| stands(head, it) && !it.stated.terms.prices.is_empty());
    priced.max_by_key(|(head, it)| (head.customer.is_some(), it.at)).map(|(_, version)| &version.stated)
}

impl Operations {
    /// Walks each stream's history once, in the order of its keys.
    pub(super) fn offer_history<'a>(
        &self,
        heads: &'a [Head],
        offers: BTreeSet<&'a OfferRef>,
        days: RangeInclusive<Date>,
    ) -> Result<OfferHistory<'a>> {
        let characteristics = CharacteristicMap::load(self.backend(), &self.tenant.id)?;
        let (offers, mut history) = (Vec::from_iter(offers), HashMap::new());
        for offers in offers.chunk_by(|a, b| a.supplier == b.supplier) {
            let heads = heads.iter().filter(|head| head.supplier == offers[0].supplier);
            let mut streams: Vec<_> =
                heads.map(|head| Ok((head, head.history.open(self.backend())?))).collect::<Result<_>>()?;
            for &offer in offers {
                let prefix = sku_prefix(&offer.sku);
                let mut sellers: BTreeMap<Option<Text>, Vec<Timeline<'_>>> = BTreeMap::new();
                for (head, layers) in &mut streams {
                    layers.iter_mut().try_for_each(|layer| layer.seek(&prefix))?;
                    let mut entries = Merge::new(layers.iter_mut().collect());
                    let mut timelines = BTreeMap::new();
                    while let Some(entry) = entries.entry().filter(|entry| entry.key.starts_with(&prefix)) {
                        let (seller, slot) = (decode_key(entry.key)?.seller, Slot::decode(entry.value)?);
                        if !slot.header.changes.is_empty() {
                            let timeline = timelines.entry(seller).or_insert(Timeline { head, versions: Vec::new() });
                            timeline.add(
                                slot.header.origin.observed_at(),
                                Stated::of(head, slot, &characteristics),
                                &days,
                            );
                        }
                        entries.advance()?;
                    }
                    timelines.into_iter().for_each(|(seller, it)| sellers.entry(seller).or_default().push(it));
                }
                history.insert(offer, sellers.into_values().collect());
            }
        }
        Ok(OfferHistory(history))
    }
}
