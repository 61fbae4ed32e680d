//! Lets at most one of a supplier's articles into a product, when its list repeats a key on several.

use foldhash::HashMap;
use offerline_domain::ProductId;

use super::Batch;
use super::batch::Open;
use super::by_keys::Key;
use super::names::{are_twins, single_out};
use crate::index::in_order;
use crate::keys::{Part, global_gtin};
use crate::scoring::Profile;
use crate::{Index, Link, LinkStatus, Member, Reason, Serial, Term};

/// How the supplier's rows with one key stand towards a product that has it.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// They are all one article.
    Sole,
    WonBy(Serial),
    Undecided {
        rows: usize,
    },
}

#[derive(Clone, Default)]
pub(super) struct Rivals {
    /// The batch's offers, by each key that earlier offers hold.
    pub rows: HashMap<Term, Vec<Serial>>,
    /// Each is worked out once, which keeps a key that all rows share linear.
    claims: HashMap<(Term, ProductId), Claim>,
}

impl<I: Index> Batch<'_, I> {
    /// `holder` is another supplier's offer with the key. A row that got into its product before its rivals came is
    /// judged again with them.
    pub(super) fn claim(&mut self, offer: &Open, key: Key, holder: Serial) -> Claim {
        let Some(term) = self.terms(offer, key).next() else { return Claim::Sole };
        let product = self.draft.member(holder).link.product;
        if let Some(&claim) = self.rivals.claims.get(&(term, product)) {
            return claim;
        }
        let mut rows = self.holders(offer, key);
        let around = self.draft.members_of(product).into_iter().chain(self.draft.claimants_of(product));
        rows.extend(around.filter(|&it| self.states(offer, key, self.draft.member(it))));
        rows.extend(self.rivals.rows.get(&term).into_iter().flatten());
        rows.retain(|it| self.is_own(*it) && !self.draft.member(holder).apart.contains(it));
        let rows = in_order(rows);
        if rows.len() < 2 {
            return Claim::Sole;
        }
        self.add_profiles(&rows);
        let profiles: Vec<&Profile> = rows.iter().map(|it| &self.profiles[it]).collect();
        let claim = if profiles.iter().all(|it| are_twins(it, profiles[0])) {
            Claim::Sole
        } else {
            let winner = single_out(&self.profile(holder), &profiles, are_twins);
            winner.map_or(Claim::Undecided { rows: rows.len() }, |at| Claim::WonBy(rows[at]))
        };
        self.rivals.claims.insert((term, product), claim);
        for row in rows {
            let is_inside = self.draft.member(row).link.product == product;
            if is_inside && !self.admits(claim, row) && self.yields_to(row, |tie| tie <= Some(key)) {
                self.send_to_review(row, vec![key.reason(), Reason::RepeatedKey]);
            }
        }
        claim
    }

    pub(super) fn admits(&self, claim: Claim, row: Serial) -> bool {
        match claim {
            Claim::Sole => true,
            Claim::WonBy(winner) => are_twins(&self.profile(winner), &self.profile(row)),
            Claim::Undecided { .. } => false,
        }
    }

    /// Sends the supplier's other articles in the product to review if all are there on weaker grounds than this key.
    /// Returns whether the product is free of them.
    pub(super) fn make_room(&mut self, profile: &Profile, key: Key, product: ProductId) -> bool {
        let mut others = self.draft.members_of(product);
        others.retain(|&it| self.is_own(it) && !are_twins(profile, &self.profile(it)));
        let all_yield = others.iter().all(|&it| self.yields_to(it, |tie| tie < Some(key)));
        for other in others.into_iter().filter(|_| all_yield) {
            let reasons = self.draft.member(other).link.reasons.iter().copied();
            self.send_to_review(other, in_order(reasons.chain([Reason::SupplierHasAnotherSku])));
        }
        all_yield
    }

    /// `is_weak` gets the strongest key that the offer shares with another supplier's in its product.
    fn yields_to(&self, serial: Serial, is_weak: impl Fn(Option<Key>) -> bool) -> bool {
        let Member { listing, link, pinned, .. } = self.draft.member(serial);
        let (gtin, part) = (global_gtin(listing), Part::of(listing));
        let tie = |other: Serial| {
            let other = &self.draft.member(other).listing;
            let has_part = || part.as_ref().is_some_and(|it| it.is_stated_by(other, self.draft.brands));
            if gtin.is_some() && gtin == other.gtin { Some(Key::Gtin) } else { has_part().then_some(Key::Part) }
        };
        let others = self.draft.members_of(link.product).into_iter().filter(|&it| !self.is_own(it));
        !pinned && link.status != LinkStatus::Review && is_weak(others.filter_map(tie).max())
    }

    /// Takes an offer out of a product that it shares, which becomes its candidate.
    pub(super) fn send_to_review(&mut self, serial: Serial, reasons: Vec<Reason>) {
        let product = self.draft.found_product(serial);
        self.draft.edit(serial, |member| {
            member.link = Link::doubtful(product, member.link.product, 1, reasons);
            (member.pinned, member.evidence) = (false, Vec::new());
        });
    }
}
