//! Links one batch of offers, and writes what that changes in the product index.

use std::collections::{HashMap, HashSet};

use offerline_domain::{Fields, ProductId, Text};
use offerline_matching::{Decision, Identity, Peer, decide};
use offerline_ports::Result;
use offerline_records::products::Matcher;
use offerline_records::products::{Holder, Link, LinkStatus, MEMBER, OfferRef, holders_prefix, members_prefix};
use offerline_records::sorted::{Cursor, Lookup, Segment, SegmentWriter, Sorter};
use offerline_records::{blob_names, decode, encode};
use xxhash_rust::xxh3::xxh3_128;

use crate::Pipeline;

/// Enough to see every product behind a key, and a bound on the work for a key that thousands of offers share.
const MAX_HOLDERS: usize = 64;

type Prefix = [u8; 17];

/// What an offer says of its keys.
#[derive(Clone, Default, PartialEq)]
pub struct Claimed {
    pub gtin: Option<Text>,
    pub brand: Option<Text>,
    pub mpn: Option<Text>,
}

impl Claimed {
    fn of(link: &Link) -> Self {
        Self { gtin: link.gtin.clone(), brand: link.brand.clone(), mpn: link.mpn.clone() }
    }

    /// Takes only those fields, so that a stock file with no GTIN column leaves the price file's GTIN alone.
    pub fn take(&mut self, other: Self, fields: Fields) {
        let pairs = [
            (Fields::GTIN, &mut self.gtin, other.gtin),
            (Fields::BRAND, &mut self.brand, other.brand),
            (Fields::MPN, &mut self.mpn, other.mpn),
        ];
        pairs.into_iter().filter(|(field, ..)| fields.contains(*field)).for_each(|(_, own, new)| *own = new);
    }

    fn identity(&self) -> Identity {
        Identity::new(self.gtin.as_deref(), self.brand.as_deref(), self.mpn.as_deref())
    }
}

pub struct Restated {
    pub offer: OfferRef,
    pub changed: Fields,
    pub claimed: Claimed,
}

/// Where the holders of the GTIN and of the part number are.
fn prefixes(identity: &Identity) -> [Option<Prefix>; 2] {
    let by_gtin = identity.gtin.map(|gtin| holders_prefix(&gtin.to_be_bytes()));
    [by_gtin, identity.part.as_ref().map(|part| holders_prefix(part.as_bytes()))]
}

struct Pending {
    offer: OfferRef,
    claimed: Claimed,
    identity: Identity,
    old: Option<Box<Link>>,
}

struct Linker {
    index: Lookup,
    /// For each key that the batch states: the offers that hold it, by the hash of their link key.
    holders: HashMap<Prefix, Vec<(u128, Peer)>>,
    /// Products that an offer of this batch has joined.
    joined: HashSet<ProductId>,
    writes: Sorter,
    value: Vec<u8>,
}

pub fn link(pipeline: &Pipeline, matcher: &Matcher, batch: Vec<Restated>) -> Result<Option<Segment>> {
    if batch.is_empty() {
        return Ok(None);
    }
    let backend = &pipeline.backend;
    let mut linker = Linker {
        index: Lookup::new(matcher.index.open(backend)?),
        holders: HashMap::new(),
        joined: HashSet::new(),
        writes: Sorter::new(&backend.scratch),
        value: Vec::new(),
    };
    let pending = batch.into_iter().map(|restated| linker.with_old_link(restated)).collect::<Result<Vec<_>>>()?;
    linker.load_holders(&pending)?;
    pending.into_iter().try_for_each(|offer| linker.link(offer))?;

    let mut segment = SegmentWriter::create(backend, blob_names::product_index(&matcher.tenant, backend.new_id()))?;
    let mut writes = linker.writes.finish()?;
    while let Some(entry) = writes.entry() {
        segment.push(entry.key, entry.value, None)?;
        writes.advance()?;
    }
    segment.finish()
}

impl Linker {
    fn with_old_link(&mut self, Restated { offer, changed, claimed: new }: Restated) -> Result<Pending> {
        let old: Option<Box<Link>> = self.index.find(&offer.link_key())?.map(|(_, link)| decode(link)).transpose()?;
        let mut claimed = old.as_deref().map(Claimed::of).unwrap_or_default();
        claimed.take(new, changed);
        Ok(Pending { offer, identity: claimed.identity(), claimed, old })
    }

    /// In key order, so that each block of the index is read once.
    fn load_holders(&mut self, pending: &[Pending]) -> Result<()> {
        let mut wanted: Vec<Prefix> = pending.iter().flat_map(|it| prefixes(&it.identity)).flatten().collect();
        wanted.sort_unstable();
        wanted.dedup();
        for prefix in wanted {
            let mut holders = Vec::new();
            self.index.scan(&prefix, |entry| {
                let Holder { product, gtin } = decode(entry.value)?;
                let offer = OfferRef::from_key_end(&entry.key[prefix.len()..])?;
                holders.push((xxh3_128(&offer.link_key()), Peer { product, gtin }));
                Ok(holders.len() < MAX_HOLDERS)
            })?;
            if !holders.is_empty() {
                self.holders.insert(prefix, holders);
            }
        }
        Ok(())
    }

    fn link(&mut self, Pending { offer, claimed, identity, old }: Pending) -> Result<()> {
        let link_key = offer.link_key();
        let own = xxh3_128(&link_key);
        let old = old.map(|link| (Claimed::of(&link).identity(), *link));
        let old_prefixes = old.as_ref().map_or([None; 2], |(identity, _)| prefixes(identity));
        for prefix in old_prefixes.iter().flatten() {
            self.holders.get_mut(prefix).into_iter().for_each(|holders| holders.retain(|(it, _)| *it != own));
        }

        let new_prefixes = prefixes(&identity);
        let link = self.choose(&link_key, &identity, new_prefixes, old.as_ref())?;
        let link = Link { gtin: claimed.gtin, brand: claimed.brand, mpn: claimed.mpn, ..link };
        let (product, old_product) = (link.product, old.map(|(_, link)| link.product));
        if link.status == LinkStatus::Auto {
            self.joined.insert(product);
        }

        self.put(&link_key, &link)?;
        for prefix in old_prefixes.into_iter().flatten().filter(|&prefix| !new_prefixes.contains(&Some(prefix))) {
            self.writes.push(&offer.key_after(&prefix), &[])?;
        }
        // An offer that could be any of several products must not become one more candidate for its key.
        for prefix in new_prefixes.into_iter().flatten() {
            if link.status == LinkStatus::Review && Some(prefix) == new_prefixes[1] {
                self.writes.push(&offer.key_after(&prefix), &[])?;
                continue;
            }
            self.put(&offer.key_after(&prefix), &Holder { product, gtin: identity.gtin })?;
            let holders = self.holders.entry(prefix).or_insert_with(|| Vec::with_capacity(1));
            holders.extend((holders.len() < MAX_HOLDERS).then_some((own, Peer { product, gtin: identity.gtin })));
        }
        if old_product != Some(product) {
            old_product.map(|left| self.writes.push(&offer.key_after(&members_prefix(left)), &[])).transpose()?;
            self.writes.push(&offer.key_after(&members_prefix(product)), MEMBER)?;
        }
        Ok(())
    }

    fn put(&mut self, key: &[u8], value: &impl serde::Serialize) -> Result<()> {
        self.value.clear();
        encode(value, &mut self.value);
        self.writes.push(key, &self.value)
    }

    fn choose(
        &mut self,
        link_key: &[u8],
        identity: &Identity,
        prefixes: [Option<Prefix>; 2],
        old: Option<&(Identity, Link)>,
    ) -> Result<Link> {
        let is_same_product = |was: &Identity| was == identity || (was.gtin.is_some() && was.gtin == identity.gtin);
        if let Some((_, link)) = old.filter(|(was, _)| is_same_product(was)) {
            return Ok(link.clone());
        }
        let [same_gtin, same_part] = prefixes.map(|prefix| {
            let holders = prefix.and_then(|prefix| self.holders.get(&prefix));
            holders.into_iter().flatten().map(|(_, peer)| *peer).collect::<Vec<_>>()
        });
        let link = |product, status, reasons: &[&str]| {
            let reasons = reasons.iter().map(Text::new).collect();
            Link { product, status, candidate: None, score: 1.0, reasons, gtin: None, brand: None, mpn: None }
        };
        Ok(match (decide(identity, &same_gtin, &same_part), old) {
            (Decision::SameGtin(product) | Decision::SamePart(product), Some((_, old))) if old.product == product => {
                old.clone()
            }
            (Decision::SameGtin(product), _) => link(product, LinkStatus::Auto, &["same_gtin"]),
            (Decision::SamePart(product), _) => link(product, LinkStatus::Auto, &["same_brand_and_mpn"]),
            (Decision::NoMatch, _) => link(self.own_product(link_key, identity, old)?, LinkStatus::New, &[]),
            (Decision::OneOf { first, products }, _) => {
                let own = link(self.own_product(link_key, identity, old)?, LinkStatus::Review, &["same_brand_and_mpn"]);
                Link { candidate: Some(first), score: 1.0 / products as f32, ..own }
            }
        })
    }

    /// The product of an offer that matches no other. It keeps the one that it founded, unless others share it.
    fn own_product(
        &mut self,
        link_key: &[u8],
        identity: &Identity,
        old: Option<&(Identity, Link)>,
    ) -> Result<ProductId> {
        let derived =
            |seed: &[u8]| ProductId(uuid::Builder::from_custom_bytes(xxh3_128(seed).to_be_bytes()).into_uuid());
        let Some((was, old)) = old else { return Ok(derived(link_key)) };
        // Had it no keys, nothing can have joined it.
        let mut members = 0;
        if *was != Identity::default() {
            self.index.scan(&members_prefix(old.product), |_| {
                members += 1;
                Ok(members < 2)
            })?;
        }
        if members < 2 && !self.joined.contains(&old.product) {
            return Ok(old.product);
        }
        let [by_gtin, by_part] = prefixes(identity).map(Option::unwrap_or_default);
        Ok(derived(&[link_key, old.product.0.as_bytes(), &by_gtin, &by_part].concat()))
    }
}
