//! Makes one offer of its records in several files.

use std::io;

use offerline_domain::{Fields, Offer};

use super::records::Part;
use crate::catalogues::draft::Verdict;
use crate::{Rejection, Sink, text};

/// All that a delivery says of one offer.
pub(super) struct Joined {
    /// Never empty. From the oldest file to the newest.
    pub parts: Vec<Part>,
    pub product: Option<Part>,
}

impl Joined {
    pub fn id(&self) -> &str {
        &self.parts[0].id
    }

    /// A variant's id is its product's, a `#` and its own.
    pub fn product_id(&self) -> &str {
        self.id().split('#').next().unwrap_or_default()
    }

    pub fn own_article(&self) -> Option<&str> {
        self.parts.iter().rev().find_map(|part| part.article.as_deref())
    }

    pub fn product_article(&self) -> Option<&str> {
        self.product.as_ref()?.article.as_deref()
    }

    pub fn is_deleted(&self) -> bool {
        let mut offers = self.parts.iter().filter(|part| !part.is_deleted_product()).peekable();
        offers.peek().is_none() || offers.any(|part| part.verdict == Ok(Verdict::Delete))
    }

    /// The offer as one record, at the place of its first record or of the one that is unreadable. The sink is told of
    /// the other records here.
    pub fn merged(mut self, sink: &mut dyn Sink) -> io::Result<Part> {
        let is_deleted = self.is_deleted();
        if !is_deleted {
            self.parts.extract_if(.., |part| part.is_deleted_product()).for_each(|part| sink.skip(part.place));
        }
        let mut merged = self.parts.remove(self.parts.iter().position(|part| part.verdict.is_err()).unwrap_or(0));
        for part in self.parts {
            let place = part.place;
            match merge(&mut merged, part) {
                Ok(()) => sink.skip(place),
                Err(fields) => {
                    let reason =
                        format!("contradicts an earlier record of this `Ид` in: {}", fields.names().join(", "));
                    sink.reject(Rejection { place, key: None, reason, excerpt: text::excerpt(&merged.id) })?;
                }
            }
        }
        if let Some(product) = self.product {
            inherit(&mut merged.offer, product.offer, product.id != merged.id);
        }
        if is_deleted && merged.verdict.is_ok() {
            merged.verdict = Ok(Verdict::Delete);
        }
        Ok(merged)
    }
}

/// Records of one file add up, unless they contradict. A newer file replaces what it states.
fn merge(merged: &mut Part, mut part: Part) -> Result<(), Fields> {
    if std::mem::replace(&mut merged.document, part.document) == part.document {
        return merged.offer.combine(part.offer).map(drop);
    }
    let stated = part.offer.stated;
    merged.offer.stated |= stated;
    merged.offer.swap(&mut part.offer, stated);
    Ok(())
}

/// Fills in from the product what the offer does not say. A variant has a barcode of its own or none.
fn inherit(offer: &mut Offer, mut product: Offer, is_variant: bool) {
    let mut inherited = product.stated - offer.filled() - Fields::PRICES - Fields::STOCK;
    inherited.set(Fields::GTIN, inherited.contains(Fields::GTIN) && !is_variant);
    let own = &mut offer.description.characteristics;
    if !own.is_empty() && *own != product.description.characteristics {
        own.append(&mut product.description.characteristics);
    }
    offer.stated |= inherited;
    offer.swap(&mut product, inherited);
}
