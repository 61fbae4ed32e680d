//! What the matcher asks of storage.

use std::convert::Infallible;

use foldhash::HashMap;
use offerline_domain::{Gtin, ProductId};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Changes, Member, Serial};

/// The hash of something that offers are looked up by.
///
/// An offer stays listed under a term that it no longer has, and two terms may share a hash. So the offers that a term
/// leads to are only candidates, and each is checked against its [`Member`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64);

impl Term {
    const HASH_BITS: u32 = 44;

    /// Each kind has a range of its own, so that looking up keys reads no words.
    fn of(kind: u64, hash: u64) -> Self {
        Self(kind << Self::HASH_BITS | hash >> (u64::BITS - Self::HASH_BITS))
    }

    pub(crate) fn word(word: &str) -> Self {
        Self::of(0, xxh3_64(word.as_bytes()))
    }

    pub(crate) fn measure(dimension: u8, value: u64) -> Self {
        Self::of(0, xxh3_64_with_seed(&value.to_le_bytes(), dimension.into()))
    }

    pub(crate) fn gtin(gtin: Gtin) -> Self {
        Self::of(1, xxh3_64(&gtin.to_be_bytes()))
    }

    pub(crate) fn part(brand: &str, mpn: &str) -> Self {
        Self::of(1, xxh3_64_with_seed(mpn.as_bytes(), xxh3_64(brand.as_bytes())))
    }

    /// Leads to a product's offers, and to those that have it as their candidate. It sorts as the id does, which is a
    /// hash already.
    pub(crate) fn product(product: ProductId) -> Self {
        Self::of(2, product.0.as_u64_pair().0)
    }

    /// Terms are stored in buckets. They sort by their bucket, and then by their place in it.
    pub fn bucket_and_place(self) -> (u16, u32) {
        ((self.0 >> u32::BITS) as u16, self.0 as u32)
    }
}

/// Some of one supplier's offers that have a term.
pub struct Postings<'a> {
    /// The term's position among those asked for.
    pub position: usize,
    pub supplier: u32,
    pub count: u32,
    pub serials: &'a mut dyn Iterator<Item = Serial>,
}

/// Questions come in batches and in order, without repeats, so that storage reads each block once.
pub trait Index {
    type Error;

    fn postings(&mut self, terms: &[Term], each: &mut dyn FnMut(Postings<'_>)) -> Result<(), Self::Error>;

    /// Answers in any order.
    fn members(&mut self, serials: &[Serial], each: &mut dyn FnMut(Serial, Member)) -> Result<(), Self::Error>;
}

/// An index for training and tests.
#[derive(Default)]
pub struct MemoryIndex {
    postings: HashMap<Term, Vec<(u32, Serial)>>,
    pub members: HashMap<Serial, Member>,
}

impl MemoryIndex {
    pub fn apply(&mut self, changes: Changes) {
        for (term, supplier, serial) in changes.postings {
            self.postings.entry(term).or_default().push((supplier, serial));
        }
        self.members.extend(changes.members.into_iter().map(|(serial, member)| (serial, *member)));
    }
}

impl Index for &MemoryIndex {
    type Error = Infallible;

    fn postings(&mut self, terms: &[Term], each: &mut dyn FnMut(Postings<'_>)) -> Result<(), Infallible> {
        for (position, term) in terms.iter().enumerate() {
            for run in self.postings.get(term).into_iter().flat_map(|all| all.chunk_by(|a, b| a.0 == b.0)) {
                let serials = &mut run.iter().map(|&(_, serial)| serial);
                each(Postings { position, supplier: run[0].0, count: run.len() as u32, serials });
            }
        }
        Ok(())
    }

    fn members(&mut self, serials: &[Serial], each: &mut dyn FnMut(Serial, Member)) -> Result<(), Infallible> {
        serials.iter().for_each(|serial| each(*serial, self.members[serial].clone()));
        Ok(())
    }
}

pub(crate) fn in_order<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}
