use offerline_domain::{Gtin, ProductId, SupplierId, Text};
use offerline_matching::Identity;
use offerline_records::products::{
    Holder, Link, LinkStatus, Matcher, OfferRef, holders_prefix, members_prefix, split_member_key,
};
use offerline_records::sorted::Lookup;
use offerline_records::{Head, decode};
use serde::Serialize;

use crate::{Operations, Result};

#[derive(Clone, Debug, Serialize)]
pub struct MatchView {
    pub status: LinkStatus,
    pub candidate: Option<ProductId>,
    pub score: f32,
    pub reasons: Vec<Text>,
}

/// The tenant's products as they were when it was opened.
pub(crate) struct ProductIndex(Lookup);

impl Operations {
    pub(crate) fn product_index(&self) -> Result<ProductIndex> {
        Ok(ProductIndex(Lookup::new(Matcher::load(self.backend(), &self.tenant.id)?.index.open(self.backend())?)))
    }
}

impl ProductIndex {
    /// `None` until the offer is matched.
    pub fn link(&mut self, offer: &OfferRef) -> Result<Option<(ProductId, MatchView)>> {
        let Some((_, link)) = self.0.find(&offer.link_key())? else { return Ok(None) };
        let Link { product, status, candidate, score, reasons, .. } = decode(link)?;
        Ok(Some((product, MatchView { status, candidate, score, reasons })))
    }

    /// By a product's id, a SKU or a GTIN. With a brand, also by part number.
    pub fn find(
        &mut self,
        heads: &[Head],
        text: &str,
        supplier: Option<&SupplierId>,
        brand: Option<&str>,
    ) -> Result<Vec<ProductId>> {
        let mut products: Vec<ProductId> = text.parse().into_iter().collect();
        for head in heads.iter().filter(|head| supplier.is_none_or(|wanted| head.supplier == *wanted)) {
            if let Some((_, link)) =
                self.0.find(&OfferRef { supplier: head.supplier.clone(), sku: text.into() }.link_key())?
            {
                products.push(decode::<Link>(link)?.product);
            }
        }
        let by_gtin = Gtin::parse(text).map(|gtin| holders_prefix(&gtin.to_be_bytes()));
        let by_part = Identity::new(None, brand, Some(text)).part.map(|part| holders_prefix(part.as_bytes()));
        for prefix in by_gtin.into_iter().chain(by_part) {
            self.0.scan(&prefix, |entry| {
                products.push(decode::<Holder>(entry.value)?.product);
                Ok(true)
            })?;
        }
        products.sort_unstable();
        products.dedup();
        Ok(products)
    }

    pub fn members(&mut self, product: ProductId) -> Result<Vec<OfferRef>> {
        let mut members = Vec::new();
        self.0.scan(&members_prefix(product), |entry| {
            members.push(split_member_key(entry.key)?.1);
            Ok(true)
        })?;
        Ok(members)
    }

    pub fn contested(&mut self, limit: usize) -> Result<Vec<ProductId>> {
        let (mut products, mut previous) = (Vec::new(), None::<(ProductId, OfferRef)>);
        self.0.scan(&members_prefix(ProductId::default())[..1], |entry| {
            let (product, offer) = split_member_key(entry.key)?;
            let has_rival =
                previous.as_ref().is_some_and(|(same, rival)| *same == product && rival.supplier != offer.supplier);
            if has_rival && products.last() != Some(&product) {
                products.push(product);
            }
            previous = Some((product, offer));
            Ok(products.len() < limit)
        })?;
        Ok(products)
    }
}
