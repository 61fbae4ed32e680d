//! Judges each price that a delivery changes, and holds back those that moved too far.

use jiff::civil::Date;
use offerline_domain::guards::{Evidence, PriceMove, Share, Thresholds};
use offerline_domain::{Fields, Offer, Terms};
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::blob_names;
use offerline_records::lines::{HeldPrice, LinesWriter};
use offerline_records::slot::{Slot, decode_key, utc_day};

use super::Context;
use super::changes::Standing;
use crate::siblings::Siblings;

/// A price means nothing without these, so they are held with it.
const PRICE_FIELDS: Fields = Fields::PRICES.union(Fields::UNIT).union(Fields::PACK_SIZE);

pub struct PriceGuard<'a> {
    thresholds: Thresholds,
    today: Date,
    /// A source that has no price for an offer yet is measured against the supplier's others.
    pub siblings: Siblings,
    held: LinesWriter<'a>,
    pub held_count: u64,
    compared_with_siblings: u64,
    jumped: u64,
    other_currency: u64,
}

impl<'a> PriceGuard<'a> {
    pub fn new(Context { pipeline, source, head, run, folder }: Context<'a>) -> Result<Self> {
        let mut thresholds = source.settings.guards.clone();
        thresholds.off.extend(&run.waived);
        Ok(Self {
            thresholds,
            today: utc_day(run.received_at),
            siblings: Siblings::open(&pipeline.backend, &head.tenant, &head.supplier, &head.source)?,
            held: LinesWriter::new(&pipeline.backend, blob_names::held_prices(folder)),
            held_count: 0,
            compared_with_siblings: 0,
            jumped: 0,
            other_currency: 0,
        })
    }

    /// Returns whether it took the prices out of `new`.
    pub fn holds(&mut self, key: &[u8], place: Place, old: Option<&Slot>, new: &mut Offer) -> Result<bool> {
        if !new.stated.contains(Fields::PRICES) {
            return Ok(false);
        }
        let from_sibling;
        let before = match old.filter(|old| Standing::of(&old.offer).priced) {
            Some(old) => &old.offer.terms,
            None => {
                from_sibling = self.siblings_terms(key, new)?;
                let Some(terms) = &from_sibling else { return Ok(false) };
                self.compared_with_siblings += 1;
                terms
            }
        };
        let movement = self.thresholds.price_move(before, &new.terms, self.today);
        let is_held = self.thresholds.holds_alone(movement);
        // A price that was held before is no news about this delivery.
        if !(is_held && old.is_some_and(|old| old.header.unconfirmed_since.is_some())) {
            self.jumped += u64::from(matches!(movement, PriceMove::Jump | PriceMove::Extreme));
            self.other_currency += u64::from(movement == PriceMove::OtherCurrency);
        }
        if is_held {
            let mut held = Offer { stated: new.stated & PRICE_FIELDS, ..Offer::default() };
            held.swap(new, PRICE_FIELDS);
            new.stated -= PRICE_FIELDS;
            self.held.push(&HeldPrice { place, key: decode_key(key)?, old: before.prices.clone(), new: held })?;
            self.held_count += 1;
        }
        Ok(is_held)
    }

    /// Another source's list in another currency is no measure.
    fn siblings_terms(&mut self, key: &[u8], new: &Offer) -> Result<Option<Terms>> {
        let amounts = |terms: &'_ Terms| -> Vec<_> {
            terms.prices.iter().filter(|price| price.amount.is_some()).map(|price| price.currency.clone()).collect()
        };
        let shares_a_currency = |terms: &Terms| amounts(terms).iter().any(|it| amounts(&new.terms).contains(it));
        Ok(self.siblings.slots(key)?.into_iter().map(|slot| slot.offer.terms).find(shares_a_currency))
    }

    /// `compared` is how many of the source's own prices the delivery could have moved.
    pub fn finish(self, compared: u64, evidence: &mut Evidence) -> Result<()> {
        let of = compared + self.compared_with_siblings;
        evidence.jumped = Share { count: self.jumped, of };
        evidence.other_currency = Share { count: self.other_currency, of };
        self.held.finish()
    }
}
