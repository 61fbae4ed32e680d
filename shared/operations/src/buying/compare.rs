//! One product's offers, across suppliers.

use offerline_domain::{Number, ProductId, SupplierId, Text};
use offerline_records::products::OfferRef;
use serde::Serialize;

use super::pricing::{PricingOptions, Ranking, Want, checked_quantity};
use crate::{Error, OfferView, Operations, Result};

/// Which products to compare.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// A product's id, a SKU or a GTIN. With a brand, also a part number.
    Named { text: &'a str, supplier: Option<&'a SupplierId>, brand: Option<&'a str> },
    /// Up to this many of those that several suppliers offer.
    Contested(usize),
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub product: ProductId,
    pub quantity: Option<Number>,
    #[serde(flatten)]
    pub ranking: Ranking<OfferView>,
}

impl Operations {
    pub fn compare(
        &self,
        wanted: Wanted<'_>,
        quantity: Option<Number>,
        unit: Option<&str>,
        options: &PricingOptions,
    ) -> Result<Vec<Comparison>> {
        let (quantity, mut pricer) = (checked_quantity(quantity)?, self.pricer(options)?);
        let products = match wanted {
            Wanted::Named { text, supplier, brand } => {
                pricer.index.find(pricer.reader.heads(), text, supplier, brand)?
            }
            Wanted::Contested(limit) => pricer.index.contested(limit)?,
        };
        let wants: Vec<Want> = products
            .iter()
            .map(|&product| Want { product, quantity, unit: unit.map(Text::new), content: None })
            .collect();
        let rankings = pricer.rank_all(&wants, OfferView::clone)?.zip(products);
        let mut comparisons: Vec<_> =
            rankings.map(|(ranking, product)| Comparison { product, quantity, ranking }).collect();
        comparisons.retain(|it| !it.ranking.offers.is_empty() || !it.ranking.left_out.is_empty());
        let rankings = comparisons.iter_mut().map(|it| &mut it.ranking);
        let mut offers: Vec<_> = rankings.flat_map(|it| it.offers.iter_mut().chain(&mut it.left_out)).collect();
        offers.sort_by(|a, b| (&a.offer.supplier, &a.offer.key).cmp(&(&b.offer.supplier, &b.offer.key)));
        for offer in offers.into_iter().map(|priced| &mut priced.offer) {
            let offer_ref = OfferRef { supplier: offer.supplier.clone(), sku: offer.key.sku.clone() };
            (offer.product, offer.link) = pricer.index.link(&offer_ref)?.unzip();
        }
        match wanted {
            Wanted::Named { text, .. } if comparisons.is_empty() => {
                Err(Error::NotFound(format!("no matched offer has the SKU, GTIN or product id {text:?}")))
            }
            _ => Ok(comparisons),
        }
    }
}
