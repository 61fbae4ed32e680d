use std::collections::BTreeSet;

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{ProductId, SupplierId};
use offerline_matching::{Brands, Link, LinkStatus, Member, Reason};
use offerline_records::Head;
use offerline_records::products::{Matcher, OfferRef, StoredIndex};
use serde::Serialize;

use crate::{Operations, Result};

/// How many shared products are read at a time, to find those with rival suppliers.
const CONTESTED_AT_ONCE: usize = 10_000;

#[derive(Clone, Debug, Serialize)]
pub struct MatchView {
    pub status: LinkStatus,
    pub candidate: Option<ProductId>,
    pub score: f32,
    pub reasons: Vec<Reason>,
}

impl From<Link> for MatchView {
    fn from(Link { status, candidate, score, reasons, .. }: Link) -> Self {
        Self { status, candidate, score, reasons }
    }
}

/// The tenant's products as they were when it was opened.
pub(crate) struct ProductIndex {
    pub(super) stored: StoredIndex,
    pub(super) brands: Brands,
}

impl Operations {
    pub(crate) fn product_index(&self) -> Result<ProductIndex> {
        self.product_index_of(&Matcher::load(self.backend(), &self.tenant.id)?.record)
    }

    pub(super) fn product_index_of(&self, matcher: &Matcher) -> Result<ProductIndex> {
        let brands = self.tenant.settings.matching.brands();
        Ok(ProductIndex { stored: StoredIndex::open(self.backend(), matcher)?, brands })
    }
}

impl ProductIndex {
    /// `None` until the offer is matched.
    pub fn link(&mut self, offer: &OfferRef) -> Result<Option<(ProductId, MatchView)>> {
        Ok(self.stored.link(offer)?.map(|(_, link)| (link.product, link.into())))
    }

    /// By a product's id, a SKU or a GTIN. With a brand, also by part number.
    pub fn find(
        &mut self,
        heads: &[Head],
        text: &str,
        supplier: Option<&SupplierId>,
        brand: Option<&str>,
    ) -> Result<Vec<ProductId>> {
        let mut products: BTreeSet<ProductId> = self.find_all(&[(text, brand)])?.into_iter().flatten().collect();
        products.extend(text.parse().ok().map(|id| self.stored.follow(id)).transpose()?);
        for head in heads.iter().filter(|head| supplier.is_none_or(|wanted| head.supplier == *wanted)) {
            let offer = OfferRef { supplier: head.supplier.clone(), sku: text.into() };
            products.extend(self.link(&offer)?.map(|(product, _)| product));
        }
        Ok(products.into_iter().collect())
    }

    /// For each text, the products that have it as their GTIN or, with a brand, as their part number.
    pub fn find_all(&mut self, wanted: &[(&str, Option<&str>)]) -> Result<Vec<Vec<ProductId>>> {
        Ok(self.stored.draft(&self.brands).find_by_keys(wanted)?)
    }

    pub fn members(&mut self, product: ProductId) -> Result<Vec<OfferRef>> {
        Ok(self.members_of_all(&[product])?.concat())
    }

    /// Each product's offers, in order.
    pub fn members_of_all(&mut self, products: &[ProductId]) -> Result<Vec<Vec<OfferRef>>> {
        self.read_members(products, |offer, _| offer)
    }

    pub(super) fn read_members<T>(
        &mut self,
        products: &[ProductId],
        view: impl Fn(OfferRef, &Member) -> T,
    ) -> Result<Vec<Vec<T>>> {
        let mut draft = self.stored.draft(&self.brands);
        draft.load_products(products.iter().copied())?;
        let members = |&product: &ProductId| {
            let members = draft.members_of(product).into_iter().map(|serial| draft.member(serial));
            let mut members: Vec<_> = members.map(|it| (OfferRef::of(it, draft.census()), it)).collect();
            members.sort_by(|a, b| a.0.cmp(&b.0));
            members.into_iter().map(|(offer, member)| view(offer, member)).collect()
        };
        Ok(products.iter().map(members).collect())
    }

    /// Products that several suppliers offer. The tenant's own catalogue is not one of them.
    pub fn contested(&mut self, limit: usize) -> Result<Vec<ProductId>> {
        let mut shared = BTreeSet::new();
        self.stored.each_joined(|product| {
            shared.insert(product);
        })?;
        let (shared, mut contested) = (Vec::from_iter(shared), Vec::new());
        for products in shared.chunks(CONTESTED_AT_ONCE) {
            for (product, mut offers) in products.iter().zip(self.members_of_all(products)?) {
                offers.retain(|offer| offer.supplier.as_str() != CATALOGUE);
                contested.extend(offers.iter().any(|it| it.supplier != offers[0].supplier).then_some(*product));
            }
            if contested.len() >= limit {
                break;
            }
        }
        contested.truncate(limit);
        Ok(contested)
    }
}
