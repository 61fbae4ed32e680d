//! Links by GTIN, and then by brand and part number.

use offerline_domain::ProductId;

use super::Batch;
use super::batch::{MAX_WITNESSES, Open};
use super::names::{
    agree, are_twins, clash, fit, is_one_nameless, may_be_piece_and_pack, share_a_word, single_out, swap_a_word,
};
use super::rivals::Claim;
use crate::index::in_order;
use crate::keys::global_gtin;
use crate::scoring::{Profile, measure_conflicts};
use crate::{Index, Link, LinkStatus, Member, Reason, Serial, Term};

/// A key that up to this many articles have may be right for one of them, whatever the names' languages. On more it is
/// a filler, and worth a person's time only where the names share a word.
const FEW_ARTICLES: usize = 4;
/// A shorter part number fits too many of a brand's goods.
const MIN_TELLING_CHARS: usize = 4;

/// From the weaker to the stronger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Part,
    Gtin,
}

const KEYS: [Key; 2] = [Key::Gtin, Key::Part];

impl Key {
    pub fn reason(self) -> Reason {
        match self {
            Self::Part => Reason::SameBrandAndMpn,
            Self::Gtin => Reason::SameGtin,
        }
    }
}

impl Link {
    /// For review, with a candidate that is one of so many that fit.
    pub(super) fn doubtful(product: ProductId, candidate: ProductId, fitting: usize, reasons: Vec<Reason>) -> Self {
        let score = 1.0 / fitting.max(2) as f32;
        Self { product, status: LinkStatus::Review, candidate: Some(candidate), score, reasons }
    }
}

/// A series or a short number.
fn is_weak(mpn: &str) -> bool {
    mpn.chars().count() < MIN_TELLING_CHARS || !mpn.contains(|c: char| c.is_ascii_digit())
}

/// Those that a name can state. Other characteristics are worded too freely to outweigh a GTIN or a person.
pub(super) fn stated_measure_conflicts(a: &Profile, b: &Profile) -> Vec<Reason> {
    let found = measure_conflicts(a, b);
    if found.is_empty() { found } else { measure_conflicts(&Profile { traits: Vec::new(), ..a.clone() }, b) }
}

fn is_worth_a_look(a: &Profile, b: &Profile, articles: usize) -> bool {
    !clash(a, b) && (articles <= FEW_ARTICLES || is_one_nameless(a, b) || share_a_word(a, b))
}

impl<I: Index> Batch<'_, I> {
    /// The first is the same for all offers that have the key.
    pub(super) fn terms<'s>(&'s self, offer: &'s Open, key: Key) -> impl Iterator<Item = Term> {
        let part = offer.part.iter().filter(move |_| key == Key::Part);
        let gtin = (key == Key::Gtin).then(|| global_gtin(&self.draft.member(offer.serial).listing)).flatten();
        part.flat_map(|part| part.terms_to_look_up(self.draft.brands)).chain(gtin.map(Term::gtin))
    }

    fn key_terms<'s>(&'s self, offer: &'s Open) -> impl Iterator<Item = Term> {
        self.terms(offer, Key::Part).chain(self.terms(offer, Key::Gtin))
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
        let mut products = Vec::new();
        for (offer, key) in open.iter().flat_map(|offer| KEYS.map(|key| (offer, key))) {
            let Some(term) = self.terms(offer, key).next() else { continue };
            if let Some(rows) = self.rivals.rows.get_mut(&term) {
                rows.push(offer.serial);
            } else if let holders @ [_, ..] = &self.holders(offer, key)[..] {
                products.extend(holders.iter().map(|&it| self.product_of(it)));
                self.rivals.rows.insert(term, vec![offer.serial]);
            }
        }
        self.draft.load_products(products)
    }

    fn product_of(&self, serial: Serial) -> ProductId {
        self.draft.member(serial).link.product
    }

    pub(super) fn states(&self, offer: &Open, key: Key, other: &Member) -> bool {
        match key {
            Key::Gtin => other.listing.gtin == self.draft.member(offer.serial).listing.gtin,
            Key::Part => offer.part.as_ref().is_some_and(|it| it.is_stated_by(&other.listing, self.draft.brands)),
        }
    }

    pub(super) fn holders(&self, offer: &Open, key: Key) -> Vec<Serial> {
        self.terms(offer, key).flat_map(|term| self.draft.holders(term, |it| self.states(offer, key, it))).collect()
    }

    /// Whether one of a loaded product's offers has a key of this one's.
    pub(super) fn shares_a_key(&self, offer: &Open, product: ProductId) -> bool {
        let members = self.draft.members_of(product);
        let mut keys = KEYS.into_iter().filter(|&key| self.terms(offer, key).next().is_some());
        keys.any(|key| members.iter().any(|&it| self.states(offer, key, self.draft.member(it))))
    }

    /// `None` leaves the offer to be matched by text.
    pub(super) fn link_by_keys(&mut self, offer: &Open) -> Option<Link> {
        KEYS.into_iter().find_map(|key| self.link_by(offer, key))
    }

    fn link_by(&mut self, offer: &Open, key: Key) -> Option<Link> {
        let mut holders = self.holders(offer, key);
        holders.retain(|&other| !self.draft.is_kept_from(offer.serial, self.product_of(other)));
        if holders.is_empty() {
            return None;
        }
        self.add_profiles(&holders);
        let profile = self.profile(offer.serial).into_owned();
        let (own, others): (Vec<_>, Vec<_>) = holders.into_iter().partition(|&it| self.is_own(it));
        let is_held_by_others = !others.is_empty();
        let link =
            self.join_twin(offer, key, &profile, own).or_else(|| self.join_others(offer, key, &profile, others))?;
        if !self.is_counted && is_held_by_others {
            self.draft.census.suppliers[self.supplier as usize].matched += 1.0;
        }
        Some(link)
    }

    fn propose(&mut self, offer: &Open, key: Key, candidate: ProductId, fitting: usize, doubts: &[Reason]) -> Link {
        let reasons = in_order(doubts.iter().copied().chain([key.reason()]));
        Link::doubtful(self.own_product(offer), candidate, fitting, reasons)
    }

    fn join_twin(&mut self, offer: &Open, key: Key, profile: &Profile, own: Vec<Serial>) -> Option<Link> {
        let twins = own.into_iter().filter(|it| are_twins(profile, &self.profiles[it]));
        let mut products = in_order(twins.map(|it| self.product_of(it)));
        products.retain(|&it| key == Key::Gtin || !self.is_ruled_out(offer.serial, it));
        match products[..] {
            [] => None,
            [product] => Some(Link::certain(product, LinkStatus::Auto, Some(key.reason()))),
            [first, ..] => Some(self.propose(offer, key, first, products.len(), &[Reason::SeveralProductsFit])),
        }
    }

    fn join_others(&mut self, offer: &Open, key: Key, profile: &Profile, mut holders: Vec<Serial>) -> Option<Link> {
        // An offer that waits for a person must not become one more candidate for its key.
        let is_undecided = |&other: &Serial| {
            let link = &self.draft.member(other).link;
            link.status == LinkStatus::Review && link.reasons.contains(&key.reason())
        };
        if !holders.iter().all(is_undecided) {
            holders.retain(|it| !is_undecided(it));
        }
        // The oldest with a name speaks for its product.
        holders.sort_by_key(|&it| (self.product_of(it), self.profiles[&it].name_tokens == 0, it));
        holders.dedup_by_key(|it| self.product_of(*it));
        let profiles: Vec<&Profile> = holders.iter().map(|it| &self.profiles[it]).collect();
        let chosen = if holders.len() == 1 { Some(0) } else { single_out(profile, &profiles, |_, _| false) };
        if let Some(at) = chosen {
            return self.join(offer, key, profile, holders[at]);
        }
        let products = holders.len();
        holders.retain(|it| is_worth_a_look(profile, &self.profiles[it], products));
        holders.retain(|&it| !self.is_ruled_out(offer.serial, self.product_of(it)));
        let best = holders.iter().rev().max_by_key(|it| fit(profile, &self.profiles[it]))?;
        let doubt = if holders.len() > 1 { Reason::SeveralProductsFit } else { Reason::RepeatedKey };
        Some(self.propose(offer, key, self.product_of(*best), holders.len(), &[doubt]))
    }

    fn join(&mut self, offer: &Open, key: Key, profile: &Profile, holder: Serial) -> Option<Link> {
        let (product, claim) = (self.product_of(holder), self.claim(offer, key, holder));
        // Suppliers also put a series in the part number column.
        let is_another_article =
            || self.is_ruled_out(offer.serial, product) || !self.measure_conflicts(profile, product).is_empty();
        if key == Key::Part && is_another_article() {
            return None;
        }
        if !self.admits(claim, offer.serial) {
            let other = &self.profiles[&holder];
            let is_plausible = match claim {
                Claim::Undecided { rows } => is_worth_a_look(profile, other, rows),
                _ => agree(profile, other),
            };
            return is_plausible.then(|| self.propose(offer, key, product, 1, &[Reason::RepeatedKey]));
        }
        let mut doubts = self.doubts(key, profile, product);
        if doubts.is_empty() && !self.make_room(profile, key, product) {
            doubts.push(Reason::SupplierHasAnotherSku);
        }
        Some(match doubts[..] {
            [] => Link::certain(product, LinkStatus::Auto, Some(key.reason())),
            _ => self.propose(offer, key, product, 1, &doubts),
        })
    }

    /// What the names of other suppliers' offers in the product have against the key.
    fn doubts(&self, key: Key, profile: &Profile, product: ProductId) -> Vec<Reason> {
        let others = self.draft.members_of(product).into_iter().filter(|&it| !self.is_own(it));
        let others: Vec<_> = others.take(MAX_WITNESSES).map(|it| self.profile(it)).collect();
        if key == Key::Gtin {
            return others.iter().flat_map(|other| stated_measure_conflicts(profile, other)).collect();
        }
        let is_backed =
            || others.iter().any(|it| agree(profile, it) || share_a_word(profile, it) && !swap_a_word(profile, it));
        let doubts = [
            (Reason::WeakKey, profile.mpn.as_deref().is_some_and(is_weak) && !is_backed()),
            (Reason::DifferentPackSize, others.iter().all(|it| may_be_piece_and_pack(profile, it))),
        ];
        doubts.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)).collect()
    }
}
