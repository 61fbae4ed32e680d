//! Walks a delivery's sorted records beside the stored offers that it did not confirm.

use std::collections::BTreeSet;

use offerline_domain::guards::{Evidence, Share};
use offerline_domain::{Coverage, Fields, Lifecycle, OfferStatus, Text};
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::lines::{LinesWriter, RejectedRow};
use offerline_records::slot::{Fingerprint, Origin, Slot, SlotHeader, decode_key};
use offerline_records::sorted::{Cursor, Lookup, SegmentCursor};
use offerline_records::stored_offer::{decode_offer, decode_terms, encode_offer};
use offerline_records::{Outcome, Payload, Rows, Staged, decode, decode_prefix};

use super::Context;
use super::changes::{ChangeWriter, Revision, Standing};
use super::collector::{Collector, Statement};
use super::price_guard::PriceGuard;
use super::statements::{Folded, Statements};
use crate::PROGRESS_STEP;

/// From this many offers on, a delta that asked for them by SKU is judged by their share and not by the stream's.
const MIN_COVERED_TO_JUDGE: u64 = 50;

pub struct Comparison<'a> {
    context: Context<'a>,
    coverage: Coverage,
    /// Set if the delivery speaks only of these fields, and not of which offers there are.
    pub scope: Option<Fields>,
    /// How many active offers a delta asked for by SKU.
    pub covered: u64,
    absent_sellers: BTreeSet<Text>,
    prices_left_out: u64,
    files: &'a [&'a Payload],
    changes: ChangeWriter<'a>,
    prices: PriceGuard<'a>,
    evidence: Evidence,
}

/// The rows' arithmetic, which repeats and conflicts adjust.
struct Tally<'a> {
    rows: Rows,
    rejected: LinesWriter<'a>,
}

impl Tally<'_> {
    fn note(&mut self, key: &[u8], place: Place, folded: Folded) -> Result<()> {
        match folded {
            Folded::Taken => return Ok(()),
            Folded::Repeat => self.rows.skipped += 1,
            Folded::Conflict(reason) => {
                self.rows.rejected += 1;
                let sku = Some(decode_key(key)?.sku);
                self.rejected.push(&RejectedRow { place, sku, reason, excerpt: String::new() })?;
            }
        }
        self.rows.accepted -= 1;
        Ok(())
    }
}

impl<'a> Comparison<'a> {
    pub fn new(context: Context<'a>, coverage: Coverage, files: &'a [&'a Payload]) -> Result<Self> {
        let (changes, prices) = (ChangeWriter::new(context)?, PriceGuard::new(context)?);
        Ok(Self {
            context,
            coverage,
            scope: None,
            covered: 0,
            absent_sellers: BTreeSet::new(),
            prices_left_out: 0,
            files,
            changes,
            prices,
            evidence: Evidence::default(),
        })
    }

    pub fn run(self, collector: Collector<'a>) -> Result<Outcome> {
        self.run_noting_sellers(collector).map(|(outcome, _)| outcome)
    }

    /// Also returns the sellers of the offers that were absent.
    pub fn run_noting_sellers(mut self, collector: Collector<'a>) -> Result<(Outcome, BTreeSet<Text>)> {
        let Collector { layers, mut shortcut, sorter, rejected, rows, recognised, sorted, .. } = collector;
        let progress = &self.context.pipeline.progress;
        progress.start("comparing", sorted);
        shortcut.stop_sighting();
        let mut tally = Tally { rows: Rows { accepted: rows.accepted + recognised, ..rows }, rejected };
        self.changes.counts.offers = recognised;

        let mut records = sorter.finish()?;
        let mut unseen = shortcut.unseen(if self.coverage == Coverage::Full { &layers } else { &[] })?;
        let mut stored = Lookup::new(layers.iter().map(SegmentCursor::fork).collect());
        let (mut key, mut statements) = (Vec::new(), Statements::default());
        for keys_done in 1.. {
            let next = records.entry().map(|entry| entry.key);
            while let Some(absent) = unseen.entry().filter(|entry| next.is_none_or(|next| entry.key < next)) {
                self.absent(absent.key, Slot::decode(absent.value)?, Place::default())?;
                unseen.advance()?;
            }
            let Some(next) = next else { break };
            next.clone_into(&mut key);

            let changed = unseen.entry().filter(|entry| entry.key == key).map(|entry| entry.value);
            let is_unseen = changed.is_some();
            let (old, seen_at) = match changed {
                Some(value) => (Some(value), None),
                None => stored.find(&key)?.map_or((None, None), |(at, value)| (Some(value), shortcut.seen_at(at))),
            };
            statements.clear();
            fold_records(&key, &mut records, seen_at.zip(old), &mut statements, &mut tally)?;
            let is_listed = matches!(statements.first, Some((_, Statement::Offer { .. })));
            self.changes.counts.offers += u64::from(is_listed && seen_at.is_none());
            match (statements.not_found_by(), old) {
                (Some(page), Some(old)) => self.absent(&key, Slot::decode(old)?, page)?,
                (Some(page), None) => self.changes.mark_not_found(&key, self.origin(page))?,
                (None, _) => self.apply(&key, old, &statements)?,
            }
            if is_unseen {
                unseen.advance()?;
            }
            if keys_done % PROGRESS_STEP == 0 {
                progress.advance(PROGRESS_STEP);
            }
        }
        let absent_sellers = std::mem::take(&mut self.absent_sellers);
        Ok((self.finish(tally)?, absent_sellers))
    }

    fn origin(&self, place: Place) -> Origin {
        self.changes.origin(self.files.get(usize::from(place.file)).map(|file| file.id), place)
    }

    fn absent(&mut self, key: &[u8], old: Slot, from: Place) -> Result<()> {
        self.absent_sellers.extend(decode_key(key)?.seller_id().map(Text::new));
        let (ticket, lifecycle) = (self.context.run.ticket, old.header.lifecycle);
        let is_active = lifecycle.status == OfferStatus::Active;
        // A replay shares its original's ticket, and does not count that run's miss a second time.
        if old.header.ticket > ticket || (old.header.ticket == ticket && !is_active) {
            return Ok(());
        }
        self.evidence.vanished.count += u64::from(is_active);
        let revision = Revision {
            lifecycle: lifecycle.missed(self.context.source.settings.discontinue_after.get()),
            unconfirmed_since: Some(self.context.head.confirmed_second(&old.header)),
            ticket,
            ..Revision::of(&old, self.origin(from))
        };
        self.changes.revise(key, old, revision, false)
    }

    fn apply(&mut self, key: &[u8], old: Option<&[u8]>, statements: &Statements) -> Result<()> {
        let (place, mut statement) = statements.first.unwrap_or((Place::default(), Statement::Rejected));
        // A delta stamps all that it lists, so its records must not be recognised next time.
        if let (Statement::Offer { fingerprint, .. }, Coverage::Delta) = (&mut statement, self.coverage) {
            *fingerprint = Fingerprint::CLEARED;
        }
        let (header, stored) = match (old, statement) {
            (Some(old), _) => decode_prefix(old)?,
            (None, Statement::Offer { fingerprint, filled, standing }) if self.scope.is_none() => {
                return self.add(key, place, &statements.offer, (fingerprint, filled, standing));
            }
            (None, _) => return Ok(()),
        };
        let (offer, description) = decode_terms(stored)?;
        let (mut old, ticket) = (Slot { header, offer }, self.context.run.ticket);
        if old.header.ticket > ticket {
            return Ok(());
        }
        let mut revision = Revision { same_description: Some(description), ..Revision::of(&old, self.origin(place)) };
        let unconfirmed = Some(self.context.head.confirmed_second(&old.header));
        let was_active = old.header.lifecycle.status == OfferStatus::Active;
        match statement {
            // With one of its rows unread, the others may be only some of its tiers or warehouses.
            _ if statements.has_rejected_row => revision.unconfirmed_since = unconfirmed,
            Statement::Offer { fingerprint, .. } => {
                let (mut values, new_description) = decode_terms(&statements.offer)?;
                if new_description != description {
                    (old.offer.description, values.description) = (decode(description)?, decode(new_description)?);
                    revision.same_description = None;
                }
                values.inherit_basis(&old.offer);
                values.stated &= self.scope.unwrap_or(Fields::all());
                let ran_out = Standing::of(&old.offer).in_stock && !Standing::of(&values).in_stock;
                self.evidence.zeroed.count += u64::from(was_active && ran_out && values.stated.contains(Fields::STOCK));
                // A file or a call of only stock or descriptions vouches for no price.
                if self.context.run.is_of_pages()
                    && Standing::of(&old.offer).priced
                    && !values.stated.contains(Fields::PRICES)
                {
                    self.prices_left_out += 1;
                    // Where the last catalogue had no prices either, the head says so for all of its offers.
                    if self.coverage == Coverage::Full && !self.context.head.applied.full_has_no_prices {
                        revision.unconfirmed_since = unconfirmed;
                    }
                    // Listed again, it is asked for its price once more, and that answer decides.
                    if old.header.lifecycle.status == OfferStatus::Discontinued && values.stated.contains(Fields::NAME)
                    {
                        revision.lifecycle.status = OfferStatus::Missing;
                    }
                } else if self.scope.is_none_or(|scope| scope.contains(Fields::PRICES) && was_active) {
                    revision = Revision {
                        lifecycle: Lifecycle::ACTIVE,
                        fingerprint,
                        unconfirmed_since: None,
                        ticket,
                        ..revision
                    };
                }
                if self.prices.holds(key, place, Some(&old), &mut values)? {
                    (revision.fingerprint, revision.unconfirmed_since) = (Fingerprint::CLEARED, unconfirmed);
                }
                revision.values = values;
            }
            Statement::Delete if self.scope.is_none() => {
                self.evidence.vanished.count += u64::from(was_active && self.coverage == Coverage::Full);
                (revision.lifecycle, revision.ticket) = (Lifecycle::DELETED, ticket);
            }
            Statement::Delete | Statement::Rejected | Statement::Covered => return Ok(()),
        }
        let stamps = self.coverage == Coverage::Delta && revision.ticket != old.header.ticket;
        self.changes.revise(key, old, revision, stamps)
    }

    /// A new offer is not even decoded, unless the supplier has another source to measure its price against.
    fn add(&mut self, key: &[u8], place: Place, offer: &[u8], summary: (Fingerprint, Fields, Standing)) -> Result<()> {
        let origin = self.origin(place);
        if self.prices.siblings.exist() && summary.2.priced {
            let mut values = decode_offer(offer)?;
            if self.prices.holds(key, place, None, &mut values)? {
                let mut unpriced = Vec::new();
                encode_offer(&values, &mut unpriced);
                return self.changes.add(
                    key,
                    &unpriced,
                    (Fingerprint::CLEARED, values.filled(), Standing::of(&values)),
                    origin,
                );
            }
        }
        self.changes.add(key, offer, summary, origin)
    }

    fn finish(mut self, Tally { mut rows, rejected }: Tally<'_>) -> Result<Outcome> {
        rejected.finish()?;
        self.changes.counts.held_prices = self.prices.held_count;
        let written = self.changes.finish()?;
        rows.read = rows.accepted + rows.rejected + rows.skipped;

        let (before, counts, mut evidence) = (self.context.head.totals, written.counts, self.evidence);
        self.prices.finish(before.priced.min(counts.offers - counts.new), &mut evidence)?;
        evidence.empty = self.coverage == Coverage::Full && counts.offers == 0;
        let judged = if self.covered >= MIN_COVERED_TO_JUDGE { self.covered } else { before.active };
        evidence.vanished.of = judged;
        evidence.zeroed.of = before.in_stock.min(judged);
        evidence.rejected = Share { count: rows.rejected, of: rows.accepted + rows.rejected };
        let (counts, staged) = self.context.staged(self.coverage, written, evidence);
        let staged = Staged { leaves_prices_out: self.prices_left_out * 2 > before.priced, ..staged };
        Ok(Outcome { rows, counts, staged: Some(staged), ..Outcome::default() })
    }
}

/// Takes all records of `key` from the cursor. If the key's stored slot was sighted too, that record has its turn among
/// them, with the stored values.
fn fold_records(
    key: &[u8],
    records: &mut impl Cursor,
    mut sighted: Option<(Place, &[u8])>,
    statements: &mut Statements,
    tally: &mut Tally<'_>,
) -> Result<()> {
    loop {
        let record = records.entry().filter(|entry| entry.key == key);
        let record = record.map(|entry| decode_prefix::<(Place, Statement)>(entry.value)).transpose()?;
        if let Some((place, slot)) = sighted.take_if(|(at, _)| record.is_none_or(|((place, _), _)| *at < place)) {
            let (SlotHeader { fingerprint, .. }, bytes) = decode_prefix(slot)?;
            let offer = decode_offer(bytes)?;
            let statement = Statement::Offer { fingerprint, filled: offer.filled(), standing: Standing::of(&offer) };
            tally.note(key, place, statements.fold(place, statement, bytes)?)?;
        }
        let Some(((place, statement), offer)) = record else { return Ok(()) };
        tally.note(key, place, statements.fold(place, statement, offer)?)?;
        records.advance()?;
    }
}
