use offerline_domain::ProductId;
use offerline_matching::{Brands, Census, Draft, Index, Label, Link, LinkStatus, Member, Postings, Serial, Term};
use offerline_ports::{Backend, Error, Result};

use super::{
    LABELS, LINKS, Listed, MEMBERS, Matcher, OfferRef, QUEUE, bucket_prefix, link_key, redirect_key, serial_key,
    swap_own_product,
};
use crate::sorted::{Lookup, SegmentCursor};
use crate::{decode, decode_prefix, unreadable};

/// The product index as it was when it was opened.
pub struct StoredIndex {
    pub census: Census,
    // Each part has cursors of its own, so that reading one does not lose the place in another.
    links: Lookup,
    members: Lookup,
    terms: Lookup,
    rest: Lookup,
}

impl StoredIndex {
    pub fn open(backend: &Backend, matcher: &Matcher) -> Result<Self> {
        let layers = matcher.index.open(backend)?;
        let [links, members, terms, rest] =
            [(); 4].map(|()| Lookup::new(layers.iter().map(SegmentCursor::fork).collect()));
        Ok(Self { census: matcher.census.clone(), links, members, terms, rest })
    }

    pub fn draft<'a>(&'a mut self, brands: &'a Brands) -> Draft<'a, &'a mut Self> {
        let census = self.census.clone();
        Draft::new(self, census, brands)
    }

    /// `None` until the offer is matched. Quickest when offers are asked for in order.
    pub fn link(&mut self, OfferRef { supplier, sku }: &OfferRef) -> Result<Option<(Serial, Link)>> {
        let Some((_, value)) = self.links.find(&link_key(supplier, sku))? else { return Ok(None) };
        let (serial, mut link): (Serial, Link) = decode(value)?;
        swap_own_product(&mut link.product, supplier, sku);
        Ok(Some((serial, link)))
    }

    /// Calls `each` with the product of every offer that is not in the one that it founded first.
    pub fn each_joined(&mut self, mut each: impl FnMut(ProductId)) -> Result<()> {
        self.links.scan(&[LINKS], |entry| {
            let (_, product): (Serial, ProductId) = decode(entry.value)?;
            if product != ProductId::default() {
                each(product);
            }
            Ok(true)
        })
    }

    /// Up to `limit` of a supplier's offers that are linked to no other, from that one on. Also returns the next.
    pub fn unlinked(&mut self, from: &OfferRef, limit: usize) -> Result<(Vec<Serial>, Option<OfferRef>)> {
        let (prefix, mut serials, mut next) = (link_key(&from.supplier, ""), Vec::new(), None);
        self.links.scan_from(&prefix, &link_key(&from.supplier, &from.sku), |entry| {
            if serials.len() == limit {
                let sku = str::from_utf8(&entry.key[prefix.len()..]).map_err(unreadable)?.into();
                next = Some(OfferRef { supplier: from.supplier.clone(), sku });
                return Ok(false);
            }
            let (serial, link): (Serial, Link) = decode(entry.value)?;
            serials.extend(matches!(link.status, LinkStatus::New | LinkStatus::Review).then_some(serial));
            Ok(true)
        })?;
        Ok((serials, next))
    }

    /// The product itself, or the one that has its offers after a merge.
    pub fn follow(&mut self, mut product: ProductId) -> Result<ProductId> {
        // A redirect leads to a product that had offers then, and no id is used twice, so there is no circle.
        while let Some((_, heir)) = self.rest.find(&redirect_key(product))? {
            product = decode(heir)?;
        }
        Ok(product)
    }

    /// The offers that wait for review.
    pub fn queue(&mut self) -> Result<Vec<Serial>> {
        let mut serials = Vec::new();
        self.rest.scan(&[QUEUE], |entry| {
            serials.push(Serial::from_be_bytes(entry.key[1..].try_into().map_err(unreadable)?));
            Ok(true)
        })?;
        Ok(serials)
    }

    pub fn labels(&mut self) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        self.rest.scan(&[LABELS], |entry| {
            labels.push(decode(entry.value)?);
            Ok(true)
        })?;
        Ok(labels)
    }
}

impl Index for &mut StoredIndex {
    type Error = Error;

    fn postings(&mut self, terms: &[Term], each: &mut dyn FnMut(Postings<'_>)) -> Result<()> {
        let mut first = 0;
        for wanted in terms.chunk_by(|a, b| a.bucket_and_place().0 == b.bucket_and_place().0) {
            let prefix = bucket_prefix(wanted[0].bucket_and_place().0);
            self.terms.scan(&prefix, |entry| {
                let supplier =
                    entry.key[prefix.len()..].first_chunk().ok_or_else(|| unreadable("a key is too short"))?;
                each_wanted(entry.value, wanted, |at, Listed { count, steps, .. }| {
                    let supplier = u32::from_be_bytes(*supplier);
                    each(Postings { position: first + at, supplier, count, serials: &mut serials(steps) });
                })?;
                Ok(true)
            })?;
            first += wanted.len();
        }
        Ok(())
    }

    fn members(&mut self, serials: &[Serial], each: &mut dyn FnMut(Serial, Member)) -> Result<()> {
        let (keys, mut found) = (serials.iter().map(|&serial| serial_key(MEMBERS, serial)).collect::<Vec<_>>(), 0);
        self.members.find_each(&keys, |at, value| {
            let mut member: Member = decode(value)?;
            swap_own_product(&mut member.link.product, self.census.supplier(member.supplier), &member.sku);
            each(serials[at], member);
            found += 1;
            Ok(())
        })?;
        if found == serials.len() { Ok(()) } else { Err(unreadable("the product index lacks an offer")) }
    }
}

/// Walks a bucket's entry beside the wanted terms. Both are in order.
fn each_wanted(mut bucket: &[u8], wanted: &[Term], mut each: impl FnMut(usize, Listed<'_>)) -> Result<()> {
    let (mut at, place) = (0, |term: &Term| term.bucket_and_place().1);
    while !bucket.is_empty() && at < wanted.len() {
        let listed: Listed<'_>;
        (listed, bucket) = decode_prefix(bucket)?;
        at += wanted[at..].iter().take_while(|term| place(term) < listed.place).count();
        if wanted.get(at).map(place) == Some(listed.place) {
            each(at, listed);
        }
    }
    Ok(())
}

fn serials(mut steps: &[u8]) -> impl Iterator<Item = Serial> {
    let mut serial: Serial = 0;
    std::iter::from_fn(move || {
        let step: Serial;
        (step, steps) = postcard::take_from_bytes(steps).ok()?;
        serial += step;
        Some(serial)
    })
}
