//! Products as users see them.

use std::collections::{BTreeMap, BTreeSet};

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{Gtin, Number, OfferStatus, Price, ProductId, Text, headline};
use offerline_matching::part_number;
use offerline_records::observation::Figures;
use offerline_records::products::OfferRef;
use offerline_records::slot::utc_day;
use serde::Serialize;

use super::{MatchView, ProductIndex};
use crate::offers::OfferReader;
use crate::{Error, Operations, Result};

/// How many products that a search has found are read at a time, until enough are visible to the caller.
const FOUND_AT_ONCE: usize = 500;

/// One of a product's offers. Of several sellers, it shows the cheapest that is active.
#[derive(Clone, Debug, Serialize)]
pub struct MemberView {
    #[serde(flatten)]
    pub offer: OfferRef,
    pub name: Option<Text>,
    pub brand: Option<Text>,
    pub mpn: Option<Text>,
    pub gtin: Option<Text>,
    pub etim_class: Option<Text>,
    pub status: OfferStatus,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(skip)]
    pub(super) unit_price: Option<Number>,
    #[serde(rename = "match")]
    pub link: MatchView,
}

#[derive(Clone, Debug, Serialize)]
pub struct PartNumber {
    pub brand: Option<Text>,
    pub mpn: Text,
}

/// What a product is called outside Offerline: all that its offers state, each once.
#[derive(Clone, Debug, Serialize)]
pub struct Identities {
    /// Valid ones, in 14 digits.
    pub gtins: Vec<String>,
    pub mpns: Vec<PartNumber>,
    pub etim_classes: Vec<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProductView {
    pub product: ProductId,
    /// The tenant's own name for it, if its catalogue has one.
    pub name: Option<Text>,
    #[serde(flatten)]
    pub identities: Identities,
    pub offers: Vec<MemberView>,
}

impl Operations {
    /// By words, a GTIN, a part number or a SKU, the best first.
    pub fn search_products(&self, text: &str, limit: usize) -> Result<Vec<ProductView>> {
        let (mut index, mut reader) = (self.product_index()?, self.offer_reader()?);
        let mut found = index.find(reader.heads(), text.trim(), None, None)?;
        let by_words = index.stored.draft(&index.brands).search(text)?;
        found.extend(by_words.into_iter().filter(|product| !found.contains(product)).collect::<Vec<_>>());
        let mut views = Vec::new();
        for products in found.chunks(limit.clamp(1, FOUND_AT_ONCE)) {
            views.extend(self.product_views(products, &mut index, &mut reader)?.into_iter().flatten());
            if views.len() >= limit {
                break;
            }
        }
        views.truncate(limit);
        Ok(views)
    }

    /// By its id, or as [`Self::product_named`] finds it. An id that was merged away leads to its successor.
    pub fn product(&self, name: &str) -> Result<ProductView> {
        let (mut index, mut reader) = (self.product_index()?, self.offer_reader()?);
        let product = Self::product_named(name, &mut index, &reader)?;
        self.product_views(&[product], &mut index, &mut reader)?.pop().flatten().ok_or_else(|| no_product(name))
    }

    /// By its id, a GTIN, `supplier/SKU`, or a SKU that only one product has.
    pub(super) fn product_named(name: &str, index: &mut ProductIndex, reader: &OfferReader<'_>) -> Result<ProductId> {
        if let Some((product, _)) = name.parse().ok().map(|offer| index.link(&offer)).transpose()?.flatten() {
            return Ok(product);
        }
        match index.find(reader.heads(), name, None, None)?[..] {
            [] => Err(no_product(name)),
            [product] => Ok(product),
            ref several => {
                Err(Error::Refused(format!("{name:?} fits {} products: name one as SUPPLIER/SKU", several.len())))
            }
        }
    }

    /// `None` for a product of which the caller may see no offer.
    pub(super) fn product_views(
        &self,
        products: &[ProductId],
        index: &mut ProductIndex,
        reader: &mut OfferReader<'_>,
    ) -> Result<Vec<Option<ProductView>>> {
        let members = index.read_members(products, |offer, member| (offer, member.link.clone().into()))?;
        let in_order: BTreeMap<&OfferRef, &MatchView> = members.iter().flatten().map(|(it, link)| (it, link)).collect();
        let mut views = BTreeMap::new();
        for (offer, link) in in_order {
            views.insert(offer, self.member_view(offer, link.clone(), reader)?);
        }
        let view = |(&product, members): (&ProductId, &Vec<(OfferRef, MatchView)>)| {
            let offers: Vec<MemberView> = members.iter().filter_map(|(offer, _)| views[offer].clone()).collect();
            let named = offers.iter().filter(|it| it.name.is_some());
            let name = named.min_by_key(|it| it.offer.supplier.as_str() != CATALOGUE).and_then(|it| it.name.clone());
            let identities = identities(&offers, index);
            (!offers.is_empty()).then_some(ProductView { product, name, identities, offers })
        };
        Ok(products.iter().zip(&members).map(view).collect())
    }

    /// `None` if no stream that the caller may see lists it.
    pub(super) fn member_view(
        &self,
        offer: &OfferRef,
        link: MatchView,
        reader: &mut OfferReader<'_>,
    ) -> Result<Option<MemberView>> {
        let today = utc_day(self.backend().clock.now());
        let sellers = reader.offers(offer)?.into_iter();
        let priced = sellers.map(|it| (headline(&it.terms.prices, today).and_then(Price::net_unit_amount), it));
        Ok(priced.min_by_key(|(price, it)| (it.status, price.is_none(), *price)).map(|(unit_price, seller)| {
            MemberView {
                offer: offer.clone(),
                name: seller.description.name,
                brand: seller.description.brand,
                mpn: seller.description.mpn,
                gtin: seller.description.gtin,
                etim_class: seller.description.etim_class,
                status: seller.status,
                figures: seller.figures,
                unit_price,
                link,
            }
        }))
    }
}

fn no_product(name: &str) -> Error {
    Error::NotFound(format!("no product has the id, GTIN or SKU {name:?}"))
}

fn identities(offers: &[MemberView], index: &ProductIndex) -> Identities {
    let gtins: BTreeSet<Gtin> = offers.iter().filter_map(|it| Gtin::parse(it.gtin.as_ref()?)).collect();
    let classes: BTreeSet<Text> = offers.iter().filter_map(|it| it.etim_class.clone()).collect();
    let mut mpns = BTreeMap::new();
    for MemberView { brand, mpn, .. } in offers {
        let Some((mpn, key)) =
            mpn.as_ref().and_then(|mpn| Some((mpn, part_number(brand.as_deref().unwrap_or_default(), mpn)?)))
        else {
            continue;
        };
        let brand_key = brand.as_ref().and_then(|brand| index.brands.key(brand));
        mpns.entry((key, brand_key)).or_insert_with(|| PartNumber { brand: brand.clone(), mpn: mpn.clone() });
    }
    Identities {
        gtins: gtins.iter().map(Gtin::to_string).collect(),
        mpns: mpns.into_values().collect(),
        etim_classes: classes.into_iter().collect(),
    }
}
