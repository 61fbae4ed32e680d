//! Matches some of one supplier's new and changed offers.

use std::borrow::Cow;

use foldhash::HashMap;
use offerline_domain::{ProductId, SupplierId, Text};

use super::draft::NOWHERE;
use super::rivals::Rivals;
use super::{Draft, Pair};
use crate::index::in_order;
use crate::keys::{Part, global_gtin};
use crate::scoring::{Profile, measure_conflicts};
use crate::{Index, Link, LinkStatus, Listing, Member, Reason, Serial, Term};

/// Enough to see every supplier of a product, and a bound on the work for a key that thousands of offers share.
const MAX_HOLDERS: usize = 100;
/// How many of a product's offers a newcomer is checked against for conflicts.
pub(super) const MAX_WITNESSES: usize = 8;

/// An offer as it is now stated.
pub struct Restated {
    /// `None` if it is new. Otherwise it must be loaded.
    pub serial: Option<Serial>,
    pub sku: Text,
    pub listing: Listing,
}

/// An offer that has no product yet.
#[derive(Clone)]
pub(super) struct Open {
    pub serial: Serial,
    pub part: Option<Part>,
    /// The product that it had to itself, and whether the offer is still for the same thing.
    pub home: Option<(ProductId, bool)>,
}

/// A batch whose exact keys are applied, and whose other offers are weighed against their candidates.
#[derive(Clone)]
pub struct Batch<'a, I> {
    pub draft: Draft<'a, I>,
    pub(super) supplier: u32,
    /// Whether the census has already counted these offers' matches.
    pub(super) is_counted: bool,
    pub(super) open: Vec<Open>,
    pub(super) profiles: HashMap<Serial, Profile>,
    pub(super) rivals: Rivals,
    /// By offer, as `open` is.
    pub pairs: Vec<Pair>,
}

impl<'a, I: Index> Batch<'a, I> {
    pub fn open(draft: Draft<'a, I>, supplier: &SupplierId, offers: Vec<Restated>) -> Result<Self, I::Error> {
        let mut batch = Self::empty(draft, supplier);
        let open = batch.take_in(offers)?;
        batch.start(open)
    }

    /// Takes up again those of the offers that have a product to themselves, which no other offer is proposed for.
    pub fn reopen(draft: Draft<'a, I>, supplier: &SupplierId, offers: &[Serial]) -> Result<Self, I::Error> {
        let mut batch = Self { is_counted: true, ..Self::empty(draft, supplier) };
        let (draft, mut open) = (&mut batch.draft, Vec::new());
        draft.load_around(offers)?;
        draft.load(in_order(offers.iter().flat_map(|&serial| draft.member(serial).apart.clone())))?;
        for &serial in offers {
            let Member { listing, link: Link { product, reasons, .. }, pinned, .. } = draft.member(serial);
            let is_up_to_a_person = *pinned || reasons.contains(&Reason::ChangedSinceDecision);
            if !is_up_to_a_person && draft.members_of(*product) == [serial] && draft.claimants_of(*product).is_empty() {
                open.push(Open { serial, part: Part::of(listing), home: Some((*product, true)) });
                draft.edit(serial, |member| member.link.product = NOWHERE);
            }
        }
        batch.start(open)
    }

    fn empty(mut draft: Draft<'a, I>, supplier: &SupplierId) -> Self {
        draft.max_holders = MAX_HOLDERS;
        let supplier = draft.census.number_of(supplier);
        Self {
            draft,
            supplier,
            is_counted: false,
            open: Vec::new(),
            profiles: HashMap::default(),
            rivals: Rivals::default(),
            pairs: Vec::new(),
        }
    }

    fn start(mut self, mut open: Vec<Open>) -> Result<Self, I::Error> {
        let has_others = self.draft.census.has_others_than(self.draft.census.supplier(self.supplier));
        if !has_others {
            self.set_aside_loners(&mut open)?;
        }
        self.load_key_holders(&open)?;
        for offer in open {
            match self.link_by_keys(&offer) {
                Some(link) => self.place(&offer, link, Vec::new()),
                // One supplier's SKUs are different products unless a key says otherwise.
                None if !has_others => self.place_alone(&offer),
                None => self.open.push(offer),
            }
        }
        if !self.open.is_empty() {
            self.weigh_candidates()?;
        }
        Ok(self)
    }

    /// Stores the listings, and returns the offers that need a product.
    fn take_in(&mut self, mut offers: Vec<Restated>) -> Result<Vec<Open>, I::Error> {
        let draft = &mut self.draft;
        offers.retain(|it| it.serial.is_none_or(|serial| !draft.member(serial).listing.says_the_same(&it.listing)));
        let (mut terms, mut apart) = (Vec::new(), Vec::new());
        for (old, new) in offers.iter().filter_map(|it| Some((draft.member(it.serial?), &it.listing))) {
            terms.extend(new.gtin.map(Term::gtin).into_iter().chain([Term::product(old.link.product)]));
            apart.extend_from_slice(&old.apart);
        }
        draft.load_holders(terms)?;
        draft.load(apart)?;

        let mut open = Vec::with_capacity(offers.len());
        for Restated { serial, sku, listing } in offers {
            let part = Part::of(&listing);
            if let Some(serial) = serial {
                open.extend(self.restate(serial, listing, part));
            } else {
                let serial = self.draft.add(Member { supplier: self.supplier, sku, listing, ..Member::default() });
                open.push(Open { serial, part, home: None });
            }
        }
        Ok(open)
    }

    pub(super) fn is_own(&self, serial: Serial) -> bool {
        self.draft.member(serial).supplier == self.supplier
    }

    pub(super) fn place(&mut self, offer: &Open, link: Link, evidence: Vec<f32>) {
        let product = link.product;
        self.draft.edit(offer.serial, |member| (member.link, member.evidence) = (link, evidence));
        if let Some((home, is_the_same)) = offer.home.filter(|&(home, is_the_same)| home != product || !is_the_same) {
            self.draft.retire(home, is_the_same.then_some(product));
        }
    }

    pub(super) fn own_product(&mut self, offer: &Open) -> ProductId {
        offer.home.map_or_else(|| self.draft.found_product(offer.serial), |(home, _)| home)
    }

    pub(super) fn place_alone(&mut self, offer: &Open) {
        let product = self.own_product(offer);
        self.place(offer, Link::certain(product, LinkStatus::New, None), Vec::new());
    }

    /// Whether a person or a GTIN rules out that the offer is for this loaded product.
    pub(super) fn is_ruled_out(&self, serial: Serial, product: ProductId) -> bool {
        let gtin_of = |serial| global_gtin(&self.draft.member(serial).listing);
        let has_only_others = |gtin| {
            let stated: Vec<_> = self.draft.members_of(product).into_iter().filter_map(gtin_of).collect();
            !stated.is_empty() && !stated.contains(&gtin)
        };
        self.draft.is_kept_from(serial, product) || gtin_of(serial).is_some_and(has_only_others)
    }

    /// With the first offers of a loaded product.
    pub(super) fn measure_conflicts(&self, profile: &Profile, product: ProductId) -> Vec<Reason> {
        let witnesses = self.draft.members_of(product).into_iter().take(MAX_WITNESSES);
        witnesses.flat_map(|other| measure_conflicts(profile, &self.profile(other))).collect()
    }

    /// Keeps them for later comparisons.
    pub(super) fn add_profiles(&mut self, serials: &[Serial]) {
        for &serial in serials {
            let afresh = || Profile::new(&self.draft.member(serial).listing, self.draft.brands);
            self.profiles.entry(serial).or_insert_with(afresh);
        }
    }

    pub(super) fn profile(&self, serial: Serial) -> Cow<'_, Profile> {
        let afresh = || Cow::Owned(Profile::new(&self.draft.member(serial).listing, self.draft.brands));
        self.profiles.get(&serial).map_or_else(afresh, Cow::Borrowed)
    }
}
