//! A person's links from marketplace articles to products.

use offerline_domain::{SupplierId, Text};
use offerline_ports::Condition;
use offerline_records::products::OfferRef;
use offerline_records::sales::ArticleLink;
use offerline_records::{AuditEntry, Record, get};
use serde_json::json;

use crate::{Error, Operations, Result};

/// The contract allows 30 characters.
const MAX_BARCODE_BYTES: usize = 128;

/// An `nmId`, or one of its sizes.
#[derive(Clone, Copy, Debug)]
pub struct Article<'a> {
    pub nm_id: u64,
    pub barcode: Option<&'a str>,
}

impl<'a> Article<'a> {
    fn checked_barcode(self) -> Result<Option<&'a str>> {
        match self.barcode.map(str::trim) {
            Some(barcode) if !(1..=MAX_BARCODE_BYTES).contains(&barcode.len()) => {
                Err(Error::Refused(format!("a barcode takes 1 to {MAX_BARCODE_BYTES} bytes")))
            }
            barcode => Ok(barcode),
        }
    }
}

impl Operations {
    pub fn article_links(&self) -> Result<Vec<ArticleLink>> {
        Ok(ArticleLink::all(self.backend(), &self.tenant.id)?)
    }

    /// `product` is a SKU, a GTIN or a product's id. The link replaces the article's earlier one.
    pub fn link_article(
        &self,
        article: Article<'_>,
        product: &str,
        supplier: Option<&SupplierId>,
    ) -> Result<ArticleLink> {
        let barcode = article.checked_barcode()?.map(Text::new);
        let OfferRef { supplier, sku } = self.offer_of_product(product, supplier)?;
        let (tenant, linked_at) = (self.tenant.id.clone(), self.backend().clock.now());
        let link = ArticleLink { tenant, nm_id: article.nm_id, barcode, supplier, sku, linked_at };
        self.pipeline.jobs().transact(|outbox| {
            outbox.put(&link, Condition::Always);
            outbox.put(&self.audit_link("SALES_ARTICLE_LINKED", &link), Condition::Absent);
            Ok(link.clone())
        })
    }

    /// Returns the link that it removed.
    pub fn unlink_article(&self, article: Article<'_>) -> Result<ArticleLink> {
        let (nm_id, barcode) = (article.nm_id, article.checked_barcode()?);
        let which = barcode.map_or("all its sizes".into(), |barcode| format!("the barcode {barcode}"));
        let link = get::<ArticleLink>(self.backend(), &ArticleLink::key_of(&self.tenant.id, nm_id, barcode))?
            .ok_or_else(|| Error::NotFound(format!("nmId {nm_id} has no link for {which}")))?;
        self.pipeline.jobs().transact(|outbox| {
            outbox.delete(link.key());
            outbox.put(&self.audit_link("SALES_ARTICLE_UNLINKED", &link), Condition::Absent);
            Ok(link.record.clone())
        })
    }

    fn audit_link(&self, action: &str, link: &ArticleLink) -> AuditEntry {
        let details = json!({"barcode": link.barcode, "supplier": link.supplier, "sku": link.sku});
        self.operator_did(action, ("MARKETPLACE_ARTICLE", link.nm_id.to_string()), details)
    }

    /// The offer that the text names, or else the first of the one product that it names.
    fn offer_of_product(&self, text: &str, supplier: Option<&SupplierId>) -> Result<OfferRef> {
        let (mut index, mut offers) = (self.product_index()?, Vec::new());
        for product in index.find(&self.heads(None)?, text, supplier, None)? {
            let members = index.members(product)?.into_iter();
            let members = members.filter(|offer| supplier.is_none_or(|wanted| offer.supplier == *wanted));
            offers.extend(members.min_by_key(|offer| offer.sku != text));
        }
        if offers.len() > 1 {
            let named: Vec<String> = offers.iter().map(|it| format!("{} at {}", it.sku, it.supplier)).collect();
            let named = named.join(", ");
            return Err(Error::Refused(format!(
                "{text:?} names several products ({named}): give a SKU and its supplier"
            )));
        }
        offers
            .pop()
            .ok_or_else(|| Error::NotFound(format!("no matched offer has the SKU, GTIN or product id {text:?}")))
    }
}
