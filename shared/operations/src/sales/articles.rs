//! Which product a marketplace's article is. Only exact identifiers count.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{Gtin, ProductId, Text};
use offerline_records::Head;
use offerline_records::products::OfferRef;
use offerline_records::sales::ArticleLink;
use serde::Serialize;

use super::NoCost;
use crate::products::ProductIndex;
use crate::{Operations, Result};

/// What a row says of its goods. An `nmId` has a barcode for each size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub nm_id: u64,
    pub barcode: Option<Text>,
    pub supplier_article: Option<Text>,
}

impl Variant {
    /// The barcodes that Wildberries makes up are in-store numbers, which mean something else at every company.
    fn gtin(&self) -> Option<Gtin> {
        Gtin::parse(self.barcode.as_ref()?).filter(|gtin| gtin.is_global())
    }
}

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkedBy {
    Manual,
    Barcode,
    SupplierArticle,
}

impl LinkedBy {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::Barcode => "barcode",
            Self::SupplierArticle => "supplier_article",
        }
    }
}

pub(super) struct Product {
    pub linked_by: LinkedBy,
    /// Suppliers' offers, without the tenant's own article.
    pub offers: Vec<OfferRef>,
}

/// What the index says of all identifiers. Each kind is asked in the index's order, so that a block is read once.
struct Findings {
    by_gtin: HashMap<Gtin, Vec<ProductId>>,
    by_sku: HashMap<Text, Vec<ProductId>>,
    members: BTreeMap<ProductId, Vec<OfferRef>>,
}

impl Findings {
    fn gather(index: &mut ProductIndex, heads: &[Head], gtins: Vec<Gtin>, skus: BTreeSet<&Text>) -> Result<Self> {
        let texts: Vec<String> = gtins.iter().map(Gtin::to_string).collect();
        let found = index.find_all(&texts.iter().map(|text| (text.as_str(), None)).collect::<Vec<_>>())?;
        let by_gtin: HashMap<_, _> = gtins.into_iter().zip(found).collect();
        let mut by_sku: HashMap<Text, Vec<ProductId>> = HashMap::new();
        let with_offers = heads.iter().filter(|head| !head.baseline.0.is_empty());
        for head in with_offers.map(|head| (&head.supplier, head)).collect::<BTreeMap<_, _>>().into_values() {
            for &sku in &skus {
                by_sku.entry(sku.clone()).or_default().extend(index.find(
                    std::slice::from_ref(head),
                    sku,
                    None,
                    None,
                )?);
            }
        }
        let products: BTreeSet<ProductId> = by_gtin.values().chain(by_sku.values()).flatten().copied().collect();
        let members = index.members_of_all(&Vec::from_iter(products.iter().copied()))?;
        Ok(Self { by_gtin, by_sku, members: products.into_iter().zip(members).collect() })
    }

    /// The products in which an accepted offer has exactly that SKU.
    fn with_sku(&self, sku: &Text, accepts: impl Fn(&OfferRef) -> bool) -> BTreeSet<ProductId> {
        let has_it = |product: &ProductId| self.members[product].iter().any(|it| it.sku == *sku && accepts(it));
        self.by_sku.get(sku).into_iter().flatten().copied().filter(has_it).collect()
    }

    fn product(&self, variant: &Variant, link: Option<&ArticleLink>) -> Result<Product, NoCost> {
        let (linked_by, products) = match link {
            Some(link) => (LinkedBy::Manual, self.with_sku(&link.sku, |offer| offer.supplier == link.supplier)),
            None => self.by_identifiers(variant),
        };
        let product = products.first().ok_or(NoCost::NoProduct)?;
        if products.len() > 1 {
            return Err(NoCost::SeveralProducts);
        }
        let offers = self.members[product].iter().filter(|offer| !is_own(offer)).cloned().collect();
        Ok(Product { linked_by, offers })
    }

    fn by_identifiers(&self, variant: &Variant) -> (LinkedBy, BTreeSet<ProductId>) {
        let by_barcode: BTreeSet<ProductId> = variant.gtin().iter().flat_map(|it| &self.by_gtin[it]).copied().collect();
        let Some(article) = variant.supplier_article.as_ref().filter(|_| by_barcode.is_empty()) else {
            return (LinkedBy::Barcode, by_barcode);
        };
        // The seller's article is the tenant's own. A supplier's SKU that is spelt the same may be another thing.
        let own = self.with_sku(article, is_own);
        (LinkedBy::SupplierArticle, if own.is_empty() { self.with_sku(article, |_| true) } else { own })
    }
}

fn is_own(offer: &OfferRef) -> bool {
    offer.supplier.as_str() == CATALOGUE
}

impl Operations {
    /// One answer for each variant.
    pub(super) fn products_of(&self, heads: &[Head], variants: &[Variant]) -> Result<Vec<Result<Product, NoCost>>> {
        let all_links = ArticleLink::all(self.backend(), &self.tenant.id)?;
        let links: HashMap<_, _> = all_links.iter().map(|link| ((link.nm_id, link.barcode.as_ref()), link)).collect();
        let link_of = |Variant { nm_id, barcode, .. }: &Variant| {
            links.get(&(*nm_id, barcode.as_ref())).or(links.get(&(*nm_id, None))).copied()
        };
        let skus = variants.iter().filter_map(|it| link_of(it).map(|link| &link.sku).or(it.supplier_article.as_ref()));
        let gtins = variants.iter().filter_map(Variant::gtin).collect();
        let findings = Findings::gather(&mut self.product_index()?, heads, gtins, skus.collect())?;
        Ok(variants.iter().map(|variant| findings.product(variant, link_of(variant))).collect())
    }
}
