//! Links by GTIN, and then by brand and part number.

use offerline_domain::ProductId;

use super::Batch;
use super::batch::{Open, are_alike};
use crate::index::in_order;
use crate::keys::global_gtin;
use crate::scoring::{Profile, measure_conflicts};
use crate::{Index, Link, LinkStatus, Member, Reason, Serial, Term};

impl<I: Index> Batch<'_, I> {
    fn key_terms<'s>(&'s self, offer: &'s Open) -> impl Iterator<Item = Term> {
        let parts = offer.part.iter().flat_map(|part| part.terms_to_look_up(self.draft.brands));
        parts.chain(global_gtin(&self.draft.member(offer.serial).listing).map(Term::gtin))
    }

    /// With no other supplier to compare with, a new offer whose keys nobody else has is done with. In a first load
    /// that is nearly all of them, and sorting finds them more cheaply than looking each one up.
    pub(super) fn set_aside_loners(&mut self, open: &mut Vec<Open>) -> Result<(), I::Error> {
        let mut keys = Vec::with_capacity(2 * open.len());
        for (position, offer) in open.iter().enumerate() {
            keys.extend(self.key_terms(offer).map(|term| (term, position)));
        }
        keys.sort_unstable_by_key(|(term, _)| *term);
        let groups = || keys.chunk_by(|a, b| a.0 == b.0);
        let terms: Vec<Term> = groups().map(|group| group[0].0).collect();
        let mut has_peers = vec![false; open.len()];
        for (group, is_held) in groups().zip(self.draft.are_held(&terms)?) {
            if is_held || group.len() > 1 {
                group.iter().for_each(|(_, position)| has_peers[*position] = true);
            }
        }
        let mut has_peers = has_peers.into_iter();
        for offer in open.extract_if(.., |offer| has_peers.next() == Some(false) && offer.home.is_none()) {
            self.draft.set_aside(offer.serial);
        }
        Ok(())
    }

    pub(super) fn load_key_holders(&mut self, open: &[Open]) -> Result<(), I::Error> {
        let terms: Vec<Term> = open.iter().flat_map(|offer| self.key_terms(offer)).collect();
        self.draft.load_holders(terms)?;
        let products: Vec<_> = open.iter().flat_map(|offer| self.products_of(self.same_part(offer))).collect();
        self.draft.load_products(products)
    }

    fn products_of(&self, offers: Vec<Serial>) -> Vec<ProductId> {
        in_order(offers.into_iter().map(|serial| self.draft.member(serial).link.product))
    }

    fn same_gtin(&self, offer: &Open) -> Vec<Serial> {
        let gtin = global_gtin(&self.draft.member(offer.serial).listing);
        gtin.map(|it| self.draft.holders(Term::gtin(it), |other| other.listing.gtin == gtin)).unwrap_or_default()
    }

    fn same_part(&self, offer: &Open) -> Vec<Serial> {
        let (Some(part), brands) = (&offer.part, self.draft.brands) else { return Vec::new() };
        let states_it = |other: &Member| part.is_stated_by(&other.listing, brands);
        part.terms_to_look_up(brands).flat_map(|term| self.draft.holders(term, states_it)).collect()
    }

    /// `None` leaves the offer to be matched by text.
    pub(super) fn link_by_keys(&mut self, offer: &Open) -> Result<Option<Link>, I::Error> {
        let (mut reason, mut holders) = (Reason::SameGtin, self.same_gtin(offer));
        holders.retain(|&other| !self.draft.is_kept_from(offer.serial, self.draft.member(other).link.product));
        self.keep_twins(offer, &mut holders);
        if holders.is_empty() {
            (reason, holders) = (Reason::SameBrandAndMpn, self.fitting_parts(offer)?);
        }
        // An offer that could be any of several products must not become one more candidate for its key.
        let is_undecided = |link: &Link| link.status == LinkStatus::Review && link.reasons.contains(&reason);
        if holders.iter().any(|&other| !is_undecided(&self.draft.member(other).link)) {
            holders.retain(|&other| !is_undecided(&self.draft.member(other).link));
        }
        if !self.is_counted && holders.iter().any(|&other| self.draft.member(other).supplier != self.supplier) {
            self.draft.census.suppliers[self.supplier as usize].matched += 1.0;
        }
        Ok(match self.products_of(holders)[..] {
            [] => None,
            [product] => Some(Link::certain(product, LinkStatus::Auto, Some(reason))),
            ref several => Some(Link {
                product: self.own_product(offer),
                status: LinkStatus::Review,
                candidate: Some(several[0]),
                score: 1.0 / several.len() as f32,
                reasons: vec![reason, Reason::SeveralProductsFit],
            }),
        })
    }

    /// One supplier's SKUs that share a key are one product only if their names agree. Some lists repeat one GTIN on
    /// every variant, or on every row.
    fn keep_twins(&mut self, offer: &Open, holders: &mut Vec<Serial>) {
        let is_own = |&other: &Serial| self.draft.member(other).supplier == self.supplier;
        let own: Vec<Serial> = holders.iter().copied().filter(is_own).collect();
        if own.is_empty() {
            return;
        }
        self.add_profiles(&own);
        let profile = self.profile(offer.serial);
        let is_a_twin = |other: &Profile| are_alike(&profile, other) && measure_conflicts(&profile, other).is_empty();
        holders.retain(|other| !own.contains(other) || is_a_twin(&self.profiles[other]));
    }

    /// Suppliers also put a series in the part number column, or one number on a piece and on its pack.
    fn fitting_parts(&mut self, offer: &Open) -> Result<Vec<Serial>, I::Error> {
        let mut holders = self.same_part(offer);
        self.keep_twins(offer, &mut holders);
        if holders.is_empty() {
            return Ok(holders);
        }
        let mut products = self.products_of(holders.clone());
        self.draft.load_products(products.clone())?;
        if products.len() > 1 {
            self.add_profiles(&holders);
        }
        let profile = self.profile(offer.serial);
        products.retain(|&it| !self.is_ruled_out(offer.serial, it) && self.measure_conflicts(&profile, it).is_empty());
        holders.retain(|&other| products.contains(&self.draft.member(other).link.product));
        Ok(holders)
    }
}
