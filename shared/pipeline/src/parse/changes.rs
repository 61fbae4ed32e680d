//! Writes a run's segment of changed slots, and counts what changed.

use offerline_domain::{Fields, Lifecycle, Offer, OfferStatus, PayloadId, Quantity, total_stock};
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::slot::{Before, Fingerprint, Origin, Slot, SlotHeader};
use offerline_records::sorted::{Segment, SegmentWriter};
use offerline_records::{Counts, Ticket, Totals, blob_names, encode};
use serde::{Deserialize, Serialize};

use super::Context;

/// What an active offer adds to its stream's totals.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Standing {
    pub priced: bool,
    pub in_stock: bool,
}

impl Standing {
    pub fn of(offer: &Offer) -> Self {
        Self {
            priced: offer.terms.prices.iter().any(|price| price.amount.is_some()),
            in_stock: total_stock(&offer.terms.stock).is_some_and(Quantity::is_available),
        }
    }

    fn count(self, totals: &mut Totals, by: i64) {
        totals.active = totals.active.saturating_add_signed(by);
        totals.priced = totals.priced.saturating_add_signed(by * i64::from(self.priced));
        totals.in_stock = totals.in_stock.saturating_add_signed(by * i64::from(self.in_stock));
    }
}

/// What a run makes of a stored slot.
pub struct Revision<'a> {
    /// The fields that it states replace the stored ones.
    pub values: Offer,
    pub lifecycle: Lifecycle,
    pub fingerprint: Fingerprint,
    pub unconfirmed_since: Option<i64>,
    pub ticket: Ticket,
    pub origin: Origin,
    /// The stored description, if it stays and was therefore not decoded.
    pub same_description: Option<&'a [u8]>,
}

impl Revision<'_> {
    /// Keeps the slot's values, lifecycle and ticket. The next record for it is parsed.
    pub fn of(slot: &Slot, origin: Origin) -> Self {
        let SlotHeader { lifecycle, unconfirmed_since, ticket, .. } = slot.header;
        Self {
            values: Offer::default(),
            lifecycle,
            fingerprint: Fingerprint::CLEARED,
            unconfirmed_since,
            ticket,
            origin,
            same_description: None,
        }
    }
}

pub struct Written {
    pub segment: Option<Segment>,
    pub counts: Counts,
    pub totals: Totals,
}

pub struct ChangeWriter<'a> {
    context: Context<'a>,
    segment: SegmentWriter,
    pub counts: Counts,
    totals: Totals,
    value: Vec<u8>,
}

impl<'a> ChangeWriter<'a> {
    pub fn new(context: Context<'a>) -> Result<Self> {
        let segment = SegmentWriter::create(&context.pipeline.backend, blob_names::changes(context.folder))?;
        Ok(Self { context, segment, counts: Counts::default(), totals: context.head.totals, value: Vec::new() })
    }

    pub fn origin(&self, payload: Option<PayloadId>, place: Place) -> Origin {
        let run = self.context.run;
        let observed_at_millis = run.received_at.as_millisecond();
        Origin { run: run.id, observed_at_millis, payload, section: place.section, row: place.row }
    }

    /// Stores an offer that the stream has not had, from its encoded values.
    pub fn add(
        &mut self,
        key: &[u8],
        offer: &[u8],
        (fingerprint, filled, standing): (Fingerprint, Fields, Standing),
        origin: Origin,
    ) -> Result<()> {
        let header = SlotHeader {
            fingerprint,
            changes: filled | Fields::STATUS,
            lifecycle: Lifecycle::ACTIVE,
            ticket: self.context.run.ticket,
            unconfirmed_since: None,
            origin,
            before: None,
        };
        self.counts.new += 1;
        self.counts.observations += 1;
        standing.count(&mut self.totals, 1);
        self.value.clear();
        encode(&header, &mut self.value);
        self.value.extend_from_slice(offer);
        self.segment.push(key, &self.value, Some(fingerprint.0))
    }

    /// Stores that the stream's credential does not find an offer which another of the source's has listed.
    pub fn mark_not_found(&mut self, key: &[u8], origin: Origin) -> Result<()> {
        let header = SlotHeader {
            fingerprint: Fingerprint::CLEARED,
            changes: Fields::STATUS,
            lifecycle: Lifecycle::ACTIVE.missed(self.context.source.settings.discontinue_after.get()),
            ticket: self.context.run.ticket,
            unconfirmed_since: Some(0),
            origin,
            before: None,
        };
        self.counts.missing += 1;
        self.counts.observations += 1;
        self.value.clear();
        Slot { header, offer: Offer::default() }.encode(None, &mut self.value);
        self.segment.push(key, &self.value, Some(Fingerprint::CLEARED.0))
    }

    /// Writes nothing if the revision leaves the slot as it is, unless `always`.
    pub fn revise(&mut self, key: &[u8], old: Slot, mut revision: Revision<'_>, always: bool) -> Result<()> {
        let Slot { header: was, mut offer } = old;
        let (old_status, status) = (was.lifecycle.status, revision.lifecycle.status);
        let (was_active, is_active) = (old_status == OfferStatus::Active, status == OfferStatus::Active);
        let fingerprint = if status == OfferStatus::Discontinued { Fingerprint::RETIRED } else { revision.fingerprint };
        let mut changes = offer.differences(&revision.values) & revision.values.stated;
        let is_same = changes.is_empty()
            && offer.stated.contains(revision.values.stated)
            && (was.lifecycle, was.fingerprint, was.unconfirmed_since)
                == (revision.lifecycle, fingerprint, revision.unconfirmed_since);
        if is_same && !always {
            return Ok(());
        }

        let counts = &mut self.counts;
        counts.price_changed += u64::from(changes.contains(Fields::PRICES) && is_active);
        counts.stock_changed += u64::from(changes.contains(Fields::STOCK) && was_active && is_active);
        counts.missing += u64::from(was_active && !is_active);
        counts.returned += u64::from(!was_active && is_active);
        counts.discontinued += u64::from(status == OfferStatus::Discontinued && status != old_status);
        Standing::of(&offer).count(&mut self.totals, -i64::from(was_active));

        let before =
            Before { status: old_status, prices: offer.terms.prices.clone(), stock: offer.terms.stock.clone() };
        offer.swap(&mut revision.values, changes);
        offer.stated |= revision.values.stated;
        Standing::of(&offer).count(&mut self.totals, i64::from(is_active));
        changes.set(Fields::STATUS, status != old_status);
        let is_observation = !changes.is_empty();
        counts.observations += u64::from(is_observation);

        let header = SlotHeader {
            fingerprint,
            changes,
            lifecycle: revision.lifecycle,
            ticket: revision.ticket,
            unconfirmed_since: revision.unconfirmed_since,
            origin: if is_observation { revision.origin } else { was.origin },
            before: if is_observation { Some(before) } else { was.before },
        };
        self.value.clear();
        Slot { header, offer }.encode(revision.same_description, &mut self.value);
        self.segment.push(key, &self.value, Some(fingerprint.0))
    }

    pub fn finish(self) -> Result<Written> {
        Ok(Written { segment: self.segment.finish()?, counts: self.counts, totals: self.totals })
    }
}
