//! Whether an offer is still for its product once its supplier has changed what it says.

use super::Batch;
use super::batch::{MAX_WITNESSES, Open};
use super::by_keys::stated_measure_conflicts;
use super::draft::NOWHERE;
use super::names::{are_alike, are_twins, clash, have_same_words, may_be_piece_and_pack};
use crate::index::in_order;
use crate::keys::Part;
use crate::scoring::{Profile, conflicts};
use crate::{Index, Listing, Reason, Serial, Term};

struct Change {
    was: Profile,
    now: Profile,
    has_same_part: bool,
    /// The first of the product's other offers.
    witnesses: Vec<Profile>,
}

fn share_gtin(a: &Profile, b: &Profile) -> bool {
    a.gtin.is_some() && a.gtin == b.gtin
}

impl Change {
    /// What `find` has against the other offers now, and had not before.
    fn brings(&self, find: impl Fn(&Profile, &Profile) -> Vec<Reason>) -> Vec<Reason> {
        let new = |other| {
            let before = find(&self.was, other);
            find(&self.now, other).into_iter().filter(move |it| !before.contains(it))
        };
        self.witnesses.iter().flat_map(new).collect()
    }

    fn reads_the_same(&self) -> bool {
        let Self { was, now, has_same_part, .. } = self;
        let has_other_part = !has_same_part && was.mpn.is_some() && now.mpn.is_some() && was.mpn != now.mpn;
        (*has_same_part || are_alike(was, now)) && !has_other_part && conflicts(was, now).is_empty()
    }

    /// What shows that the offer is no longer the part that a person decided on.
    fn departures(&self) -> Vec<Reason> {
        let Self { was, now, has_same_part, witnesses } = self;
        let backs_it = |other: &Profile| share_gtin(now, other) || now.name_tokens > 0 && have_same_words(now, other);
        if witnesses.iter().any(backs_it) && !witnesses.iter().any(|other| clash(now, other)) {
            return Vec::new();
        }
        let mut found = conflicts(was, now);
        if share_gtin(was, now) || *has_same_part {
            found.retain(|it| *it == Reason::DifferentGtin);
            found.extend(stated_measure_conflicts(was, now));
        } else if !are_alike(was, now) {
            found.push(Reason::DifferentWords);
        }
        // A rating can also go in one change and come back as another in the next.
        found.extend(self.brings(stated_measure_conflicts));
        found
    }
}

fn differences(a: &Profile, b: &Profile) -> Vec<Reason> {
    let mut found = conflicts(a, b);
    found.extend(may_be_piece_and_pack(a, b).then_some(Reason::DifferentPackSize));
    found
}

impl<I: Index> Batch<'_, I> {
    /// Stores the listing, and returns the offer if it needs a product. One that shares its product stays there unless
    /// the change speaks against that.
    pub(super) fn restate(&mut self, serial: Serial, listing: Listing, part: Option<Part>) -> Option<Open> {
        let (old, brands) = (self.draft.member(serial), self.draft.brands);
        let (product, is_pinned) = (old.link.product, old.pinned);
        let mut company = self.draft.members_of(product);
        company.retain(|&other| other != serial);
        let change = Change {
            was: Profile::new(&old.listing, brands),
            now: Profile::new(&listing, brands),
            has_same_part: part.as_ref().is_some_and(|part| part.is_stated_by(&old.listing, brands)),
            witnesses: company.iter().take(MAX_WITNESSES).map(|&it| self.profile(it).into_owned()).collect(),
        };
        let departures = if is_pinned { change.departures() } else { Vec::new() };
        let stays = match (is_pinned, company.is_empty()) {
            (true, true) => departures.is_empty(),
            (true, false) => true,
            (false, true) => old.link.reasons.contains(&Reason::ChangedSinceDecision),
            (false, false) => self.still_belongs(serial, &change, &company),
        };
        self.draft.edit(serial, |member| {
            member.listing = listing;
            if !stays {
                (member.link.product, member.pinned) = (NOWHERE, false);
            }
        });
        if stays {
            if !departures.is_empty() {
                self.send_to_review(serial, in_order(departures.into_iter().chain([Reason::ChangedSinceDecision])));
            }
            return None;
        }
        let Change { was, now, .. } = &change;
        let is_the_same =
            || share_gtin(was, now) && stated_measure_conflicts(was, now).is_empty() || change.reads_the_same();
        Some(Open { serial, part, home: company.is_empty().then(|| (product, is_the_same())) })
    }

    fn still_belongs(&self, serial: Serial, change: &Change, company: &[Serial]) -> bool {
        let Change { was, now, has_same_part, witnesses } = change;
        let was_its_twin = |(&other, profile): (&Serial, &Profile)| {
            self.is_own(other) && are_twins(was, profile) && !are_twins(now, profile)
        };
        if company.iter().zip(witnesses).any(was_its_twin) {
            return false;
        }
        let has_its_gtin = |&other: &Serial| self.draft.member(other).listing.gtin == now.gtin;
        if share_gtin(was, now) && company.iter().any(has_its_gtin) {
            return change.brings(stated_measure_conflicts).is_empty();
        }
        let product = self.draft.member(serial).link.product;
        let is_called_away = now.gtin.filter(|_| was.gtin != now.gtin).is_some_and(|gtin| {
            !self
                .draft
                .holders(Term::gtin(gtin), |it| it.listing.gtin == now.gtin && it.link.product != product)
                .is_empty()
        });
        let has_lost_its_key = was.gtin.is_some() && now.gtin.is_none() && !has_same_part && now.name_tokens == 0;
        change.reads_the_same() && !is_called_away && !has_lost_its_key && change.brings(differences).is_empty()
    }
}
