//! The part of the index that has been read, with the changes made to it so far.

use foldhash::HashMap;
use offerline_domain::{ProductId, SupplierId};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::index::in_order;
use crate::keys::Part;
use crate::scoring::indexed_wording;
use crate::{Brands, Index, Label, Link, LinkStatus, Member, Serial, Term, founded_product};

/// How many offers each supplier has in the index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    pub(super) suppliers: Vec<Tally>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tally {
    pub supplier: SupplierId,
    pub offers: u32,
    /// About how many had a match at another supplier.
    pub matched: f32,
}

impl Census {
    pub fn offers(&self) -> u32 {
        self.suppliers.iter().map(|tally| tally.offers).sum()
    }

    pub fn supplier(&self, number: u32) -> &SupplierId {
        &self.suppliers[number as usize].supplier
    }

    /// In the order of their first offers.
    pub fn suppliers(&self) -> impl Iterator<Item = &SupplierId> {
        self.suppliers.iter().map(|tally| &tally.supplier)
    }

    /// Whether this supplier's offers have any to be compared with by text.
    pub fn has_others_than(&self, supplier: &SupplierId) -> bool {
        self.suppliers.iter().any(|tally| tally.supplier != *supplier && tally.offers > 0)
    }

    pub(super) fn number_of(&mut self, supplier: &SupplierId) -> u32 {
        let known = self.suppliers.iter().position(|tally| tally.supplier == *supplier);
        known.unwrap_or_else(|| {
            self.suppliers.push(Tally { supplier: supplier.clone(), offers: 0, matched: 0.0 });
            self.suppliers.len() - 1
        }) as u32
    }
}

/// What to store. Each list is in order.
pub struct Changes {
    pub census: Census,
    pub members: Vec<(Serial, Box<Member>)>,
    /// With the offer's supplier.
    pub postings: Vec<(Term, u32, Serial)>,
    /// Offers that now wait for review, or no longer do.
    pub queue: Vec<(Serial, bool)>,
    /// From a product that is gone to the one that took its offers.
    pub redirects: Vec<(ProductId, ProductId)>,
    /// By the offer and the product that it was weighed against.
    pub labels: Vec<((Serial, ProductId), Label)>,
}

#[derive(Clone, Default)]
struct Holders {
    serials: SmallVec<[Serial; 4]>,
    is_loaded: bool,
}

#[derive(Clone, Default)]
struct Members {
    stored: HashMap<Serial, Box<Member>>,
    /// In order from `first_new`. A first load has little else, and walks through them.
    new: Vec<(Serial, Box<Member>)>,
    first_new: Serial,
}

impl Members {
    fn get(&self, serial: Serial) -> &Member {
        serial.checked_sub(self.first_new).map_or_else(|| &self.stored[&serial], |at| &self.new[at as usize].1)
    }

    /// Notes how a stored one was before its first change.
    fn get_mut(&mut self, serial: Serial, originals: &mut HashMap<Serial, Box<Member>>) -> &mut Member {
        if let Some(at) = serial.checked_sub(self.first_new) {
            return &mut self.new[at as usize].1;
        }
        let member = self.stored.get_mut(&serial).expect("an offer is loaded before it is changed");
        originals.entry(serial).or_insert_with(|| member.clone());
        member
    }
}

#[derive(Clone)]
pub struct Draft<'a, I> {
    pub(super) index: I,
    pub(super) brands: &'a Brands,
    pub(super) census: Census,
    members: Members,
    /// Each changed offer that is not new, as it is stored.
    originals: HashMap<Serial, Box<Member>>,
    /// Of keys and products only.
    holders: HashMap<Term, Holders>,
    pub(super) max_holders: usize,
    redirects: Vec<(ProductId, ProductId)>,
    pub(super) labels: Vec<((Serial, ProductId), Label)>,
}

/// Room for this many terms for each offer spares most batches a copy of all of them.
const USUAL_TERMS: usize = 24;

/// The product of an offer that is being matched.
pub(super) const NOWHERE: ProductId = ProductId(uuid::Uuid::nil());

fn key_terms(member: &Member) -> impl Iterator<Item = Term> + use<> {
    let Member { listing, link, .. } = member;
    let products = [Some(link.product), link.candidate].map(|product| product.map(Term::product));
    [listing.gtin.map(Term::gtin), Part::of(listing).map(|part| part.term())].into_iter().chain(products).flatten()
}

fn next_product(member: &mut Member, census: &Census) -> ProductId {
    member.founded += 1;
    founded_product(census.supplier(member.supplier), &member.sku, member.founded - 1)
}

impl<'a, I: Index> Draft<'a, I> {
    pub fn new(index: I, census: Census, brands: &'a Brands) -> Self {
        let members = Members { first_new: census.offers(), ..Members::default() };
        let (originals, holders, redirects, labels) = Default::default();
        Self { index, brands, census, members, originals, holders, max_holders: usize::MAX, redirects, labels }
    }

    pub fn load(&mut self, serials: impl IntoIterator<Item = Serial>) -> Result<(), I::Error> {
        let Members { stored, first_new, .. } = &mut self.members;
        let wanted =
            in_order(serials.into_iter().filter(|serial| *serial < *first_new && !stored.contains_key(serial)));
        self.index.members(&wanted, &mut |serial, member| drop(stored.insert(serial, Box::new(member))))
    }

    pub fn census(&self) -> &Census {
        &self.census
    }

    /// One that has been loaded.
    pub fn member(&self, serial: Serial) -> &Member {
        self.members.get(serial)
    }

    /// Reads the offers that are listed under these terms.
    pub(super) fn load_holders(&mut self, terms: impl IntoIterator<Item = Term>) -> Result<(), I::Error> {
        let is_new = |term: &Term| !std::mem::replace(&mut self.holders.entry(*term).or_default().is_loaded, true);
        let wanted = in_order(terms.into_iter().filter(is_new));
        let mut found = Vec::new();
        self.index.postings(&wanted, &mut |postings| {
            let known = &mut self.holders.entry(wanted[postings.position]).or_default().serials;
            let before = known.len();
            known.extend(postings.serials.take(self.max_holders.saturating_sub(before)));
            found.extend_from_slice(&known[before..]);
        })?;
        self.load(found)
    }

    pub fn load_products(&mut self, products: impl IntoIterator<Item = ProductId>) -> Result<(), I::Error> {
        self.load_holders(products.into_iter().map(Term::product))
    }

    /// Those of a loaded term that pass the test, in order.
    pub(super) fn holders(&self, term: Term, test: impl Fn(&Member) -> bool) -> Vec<Serial> {
        let listed = self.holders.get(&term).into_iter().flat_map(|holders| &holders.serials);
        in_order(listed.copied().filter(|&it| self.member(it).link.product != NOWHERE && test(self.member(it))))
    }

    /// The offers of a loaded product, the oldest first.
    pub fn members_of(&self, product: ProductId) -> Vec<Serial> {
        self.holders(Term::product(product), |member| member.link.product == product)
    }

    /// The offers that have a loaded product as their candidate.
    pub fn claimants_of(&self, product: ProductId) -> Vec<Serial> {
        self.holders(Term::product(product), |member| member.link.candidate == Some(product))
    }

    pub(super) fn add(&mut self, member: Member) -> Serial {
        self.census.suppliers[member.supplier as usize].offers += 1;
        let serial = self.members.first_new + self.members.new.len() as Serial;
        self.members.new.push((serial, Box::new(member)));
        serial
    }

    /// Which of these terms, in order, lead to an offer. Reads none.
    pub(super) fn are_held(&mut self, terms: &[Term]) -> Result<Vec<bool>, I::Error> {
        let mut are_held: Vec<bool> = terms.iter().map(|term| self.holders.contains_key(term)).collect();
        self.index.postings(terms, &mut |postings| are_held[postings.position] = true)?;
        Ok(are_held)
    }

    /// Gives an offer a product of its own, unseen by later look-ups in this draft.
    pub(super) fn set_aside(&mut self, serial: Serial) {
        let member = self.members.get_mut(serial, &mut self.originals);
        member.evidence.clear();
        member.link = Link::certain(next_product(member, &self.census), LinkStatus::New, None);
    }

    pub(super) fn edit(&mut self, serial: Serial, change: impl FnOnce(&mut Member)) {
        let member = self.members.get_mut(serial, &mut self.originals);
        change(member);
        for term in key_terms(member).filter(|_| member.link.product != NOWHERE) {
            let serials = &mut self.holders.entry(term).or_default().serials;
            if serials.len() < self.max_holders {
                serials.push(serial);
            }
        }
    }

    /// The id for one more product of this offer's. The offer is not moved there yet.
    pub(super) fn found_product(&mut self, serial: Serial) -> ProductId {
        let product = next_product(self.members.get_mut(serial, &mut self.originals), &self.census);
        self.holders.entry(Term::product(product)).or_default().is_loaded = true;
        product
    }

    /// A loaded product has lost its last offer, or is no longer what it was. What pointed to it follows to `heir`.
    pub(super) fn retire(&mut self, product: ProductId, heir: Option<ProductId>) {
        self.redirects.extend(heir.map(|heir| (product, heir)));
        for claimant in self.claimants_of(product) {
            self.edit(claimant, |member| match heir.filter(|heir| *heir != member.link.product) {
                Some(heir) => member.link.candidate = Some(heir),
                None => {
                    member.link = Link::certain(member.link.product, LinkStatus::New, None);
                    member.evidence.clear();
                }
            });
        }
    }

    /// Whether a person has separated the offer from one of the product's. Its `apart` must be loaded.
    pub(super) fn is_kept_from(&self, serial: Serial, product: ProductId) -> bool {
        self.member(serial).apart.iter().any(|&other| self.member(other).link.product == product)
    }

    pub fn finish(mut self) -> Changes {
        let Members { mut stored, new, .. } = self.members;
        let changed = self.originals.into_iter().filter_map(|(serial, original)| {
            Some((serial, stored.remove(&serial).filter(|member| *member != original)?, Some(original)))
        });
        let mut changed: Vec<_> = changed.collect();
        changed.sort_unstable_by_key(|(serial, ..)| *serial);
        let count = changed.len() + new.len();
        let (mut members, mut postings) = (Vec::with_capacity(count), Vec::with_capacity(count * USUAL_TERMS));
        let mut queue = Vec::new();
        for (serial, member, original) in changed.into_iter().chain(new.into_iter().map(|(at, it)| (at, it, None))) {
            let has_new_words = original.as_ref().is_none_or(|it| !it.listing.says_the_same(&member.listing));
            let wording = |it: &Member| if has_new_words { indexed_wording(&it.listing) } else { Default::default() };
            let listed =
                original.as_ref().map(|it| in_order(wording(it).terms().chain(key_terms(it)))).unwrap_or_default();
            let words = wording(&member);
            let terms = words.terms().chain(key_terms(&member)).filter(|term| listed.binary_search(term).is_err());
            postings.extend(terms.map(|term| (term, member.supplier, serial)));
            let waits = member.link.status == LinkStatus::Review;
            if waits != original.is_some_and(|it| it.link.status == LinkStatus::Review) {
                queue.push((serial, waits));
            }
            members.push((serial, member));
        }
        // Each term's serials are in order already.
        postings.sort_by_key(|(term, ..)| *term);
        postings.dedup();
        // Of two verdicts on one link, the later stands.
        self.labels.reverse();
        self.labels.sort_by_key(|(key, _)| *key);
        self.labels.dedup_by_key(|(key, _)| *key);
        let (census, labels) = (self.census, self.labels);
        Changes { census, members, postings, queue, redirects: in_order(self.redirects), labels }
    }
}
