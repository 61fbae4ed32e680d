//! Walks a delivery's sorted records beside the stored offers that it did not confirm.

use jiff::civil::Date;
use offerline_domain::guards::{Evidence, PriceMove, Share, Thresholds};
use offerline_domain::{Coverage, Fields, Lifecycle, Offer, OfferStatus};
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::lines::{HeldPrice, LinesWriter, RejectedRow};
use offerline_records::slot::{Fingerprint, Origin, Slot, SlotHeader, decode_key, utc_day};
use offerline_records::sorted::{Cursor, Lookup, SegmentCursor};
use offerline_records::{Outcome, Payload, Rows, blob_names, decode, decode_prefix};

use super::Context;
use super::changes::{ChangeWriter, Revision, Standing};
use super::collector::{Collector, Statement};
use super::statements::{Folded, Statements};

/// A price means nothing without these, so they are held with it.
const PRICE_FIELDS: Fields = Fields::PRICES.union(Fields::UNIT).union(Fields::PACK_SIZE);
const PROGRESS_STEP: u64 = 4096;

pub struct Comparison<'a> {
    context: Context<'a>,
    coverage: Coverage,
    files: &'a [&'a Payload],
    thresholds: Thresholds,
    today: Date,
    changes: ChangeWriter<'a>,
    held_prices: LinesWriter<'a>,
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
        let mut thresholds = context.source.settings.guards.clone();
        thresholds.off.extend(&context.run.waived);
        Ok(Self {
            context,
            coverage,
            files,
            thresholds,
            today: utc_day(context.run.received_at),
            changes: ChangeWriter::new(context)?,
            held_prices: LinesWriter::new(&context.pipeline.backend, blob_names::held_prices(context.folder)),
            evidence: Evidence::default(),
        })
    }

    pub fn run(mut self, collector: Collector<'a>) -> Result<Outcome> {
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
                self.absent(absent.key, Slot::decode(absent.value)?)?;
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
            self.apply(&key, old, &statements)?;
            if is_unseen {
                unseen.advance()?;
            }
            if keys_done % PROGRESS_STEP == 0 {
                progress.advance(PROGRESS_STEP);
            }
        }
        self.finish(tally)
    }

    fn origin(&self, place: Place) -> Origin {
        self.changes.origin(self.files.get(usize::from(place.file)).map(|file| file.id), place)
    }

    fn absent(&mut self, key: &[u8], old: Slot) -> Result<()> {
        let (ticket, lifecycle) = (self.context.run.ticket, old.header.lifecycle);
        let is_active = lifecycle.status == OfferStatus::Active;
        // A replay shares its original's ticket, and does not count that run's miss a second time.
        if old.header.ticket > ticket || (old.header.ticket == ticket && !is_active) {
            return Ok(());
        }
        self.evidence.vanished.count += u64::from(is_active);
        let revision = Revision {
            lifecycle: lifecycle.missed(self.context.source.settings.discontinue_after.get()),
            unconfirmed_since: Some(self.last_confirmed(&old.header)),
            ticket,
            ..Revision::of(&old, self.origin(Place::default()))
        };
        self.changes.revise(key, old, revision, false)
    }

    fn last_confirmed(&self, header: &SlotHeader) -> i64 {
        header.confirmed_at(self.context.head.full_ticket)
    }

    fn apply(&mut self, key: &[u8], old: Option<&[u8]>, statements: &Statements) -> Result<()> {
        let (place, statement) = statements.first.unwrap_or((Place::default(), Statement::Rejected));
        let (origin, ticket) = (self.origin(place), self.context.run.ticket);
        // A delta stamps all that it lists, so its records must not be recognised next time.
        let usable = |fingerprint| if self.coverage == Coverage::Full { fingerprint } else { Fingerprint::CLEARED };
        let old = match (old, statement) {
            (Some(old), _) => Slot::decode(old)?,
            (None, Statement::Offer { fingerprint, filled, standing }) => {
                return self.changes.add(key, &statements.offer, (usable(fingerprint), filled, standing), origin);
            }
            (None, _) => return Ok(()),
        };
        if old.header.ticket > ticket {
            return Ok(());
        }
        let kept = Revision::of(&old, origin);
        let revision = match statement {
            // With one of its rows unread, the others may be only some of its tiers or warehouses.
            _ if statements.has_rejected_row => {
                let revision = Revision { unconfirmed_since: Some(self.last_confirmed(&old.header)), ..kept };
                return self.changes.revise(key, old, revision, false);
            }
            Statement::Offer { fingerprint, .. } => {
                let (values, fingerprint) = (decode(&statements.offer)?, usable(fingerprint));
                let lifecycle = Lifecycle::ACTIVE;
                let revision = Revision { values, lifecycle, fingerprint, unconfirmed_since: None, ticket, origin };
                self.guard(key, place, &old, revision)?
            }
            Statement::Delete | Statement::Rejected => Revision { lifecycle: Lifecycle::DELETED, ticket, ..kept },
        };
        self.changes.revise(key, old, revision, self.coverage == Coverage::Delta)
    }

    /// Gathers the evidence that one offer gives, and holds back its price if that moved too far.
    fn guard(&mut self, key: &[u8], place: Place, old: &Slot, mut revision: Revision) -> Result<Revision> {
        let new = &mut revision.values;
        if new.stated.contains(Fields::STOCK) && old.header.lifecycle.status == OfferStatus::Active {
            self.evidence.zeroed.count += u64::from(Standing::of(&old.offer).in_stock && !Standing::of(new).in_stock);
        }
        if !new.stated.contains(Fields::PRICES) || new.terms.prices == old.offer.terms.prices {
            return Ok(revision);
        }
        let movement = self.thresholds.price_move(&old.offer.terms.prices, &new.terms.prices, self.today);
        // A price that was held before is no news about this delivery.
        let is_news = old.header.unconfirmed_since.is_none() || !self.thresholds.holds_alone(movement);
        self.evidence.jumped.count += u64::from(is_news && matches!(movement, PriceMove::Jump | PriceMove::Extreme));
        self.evidence.other_currency.count += u64::from(is_news && movement == PriceMove::OtherCurrency);
        if self.thresholds.holds_alone(movement) {
            let mut held = Offer { stated: new.stated & PRICE_FIELDS, ..Offer::default() };
            held.swap(new, PRICE_FIELDS);
            new.stated -= PRICE_FIELDS;
            let (key, old_prices) = (decode_key(key)?, old.offer.terms.prices.clone());
            self.held_prices.push(&HeldPrice { place, key, old: old_prices, new: held })?;
            self.changes.counts.held_prices += 1;
            revision.fingerprint = Fingerprint::CLEARED;
            revision.unconfirmed_since = Some(self.last_confirmed(&old.header));
        }
        Ok(revision)
    }

    fn finish(self, Tally { mut rows, rejected }: Tally<'_>) -> Result<Outcome> {
        rejected.finish()?;
        self.held_prices.finish()?;
        let written = self.changes.finish()?;
        rows.read = rows.accepted + rows.rejected + rows.skipped;

        let (before, counts) = (self.context.head.totals, written.counts);
        let prices_compared = before.priced.min(counts.offers - counts.new);
        let mut evidence = self.evidence;
        evidence.empty = self.coverage == Coverage::Full && counts.offers == 0;
        evidence.vanished.of = before.active;
        evidence.zeroed.of = before.in_stock;
        (evidence.jumped.of, evidence.other_currency.of) = (prices_compared, prices_compared);
        evidence.rejected = Share { count: rows.rejected, of: rows.accepted + rows.rejected };
        let (counts, staged) = self.context.staged(self.coverage, written, evidence);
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
            let offer: Offer = decode(bytes)?;
            let statement = Statement::Offer { fingerprint, filled: offer.filled(), standing: Standing::of(&offer) };
            tally.note(key, place, statements.fold(place, statement, bytes)?)?;
        }
        let Some(((place, statement), offer)) = record else { return Ok(()) };
        tally.note(key, place, statements.fold(place, statement, offer)?)?;
        records.advance()?;
    }
}
