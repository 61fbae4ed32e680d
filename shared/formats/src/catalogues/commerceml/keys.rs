//! Which SKU an offer gets.
//!
//! Every record has an `Ид`, but people know an offer by its `Артикул`, which only some files carry. A source's first
//! delivery with offers settles where SKUs come from, and its layout keeps that choice, so no key changes later.

use std::collections::HashMap;

use offerline_domain::Text;

use super::joined::Joined;
use crate::catalogues::draft::Parsed;
use crate::catalogues::shelf::{Digest, digest};
use crate::mapping::Selector;
use crate::{Field, Layout, Mapping};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Id,
    /// The offer's own `Артикул`.
    Offer,
    /// The offer's own, or else its product's.
    Product,
}

#[derive(Clone, Copy)]
pub(super) struct KeyRule {
    pub origin: Origin,
    /// Whether variants share their product's article, so that each needs its own id after it.
    marks_variants: bool,
}

impl KeyRule {
    pub const BY_ID: Self = Self { origin: Origin::Id, marks_variants: false };

    pub fn layout(self) -> Layout {
        let origin = match self.origin {
            Origin::Id => "Ид",
            Origin::Offer => "Предложение/Артикул",
            Origin::Product => "Товар/Артикул",
        };
        Layout::of_shape(&format!(
            "commerceml (SKU from {origin}{})",
            if self.marks_variants { " and variant" } else { "" }
        ))
    }

    pub fn mapped(mapping: &Mapping) -> Option<Self> {
        let is_id = |(field, selector): (Field, _)| {
            field == Field::Sku && Selector::find(selector, ["Ид"].into_iter()).is_some()
        };
        mapping.named_columns().any(is_id).then_some(Self::BY_ID)
    }

    pub fn remembered(layout: &Layout) -> Option<Self> {
        let rules = [Origin::Id, Origin::Offer, Origin::Product]
            .into_iter()
            .flat_map(|origin| [false, true].map(|marks_variants| Self { origin, marks_variants }));
        rules.into_iter().find(|rule| rule.layout() == *layout)
    }
}

pub(super) struct Keys {
    pub rule: KeyRule,
    is_settled: bool,
    /// For each article, how many live offers have it, and the product of the first.
    uses: HashMap<Digest, (u32, u64)>,
}

impl Keys {
    /// With no rule, the offers that are then counted settle it.
    pub fn new(rule: Option<KeyRule>) -> Self {
        Self { rule: rule.unwrap_or(KeyRule::BY_ID), is_settled: rule.is_some(), uses: HashMap::new() }
    }

    pub fn count(&mut self, offer: &Joined) {
        if !self.is_settled {
            self.rule.origin = match (offer.own_article(), offer.product_article(), self.rule.origin) {
                (None, Some(_), _) => Origin::Product,
                (Some(_), _, Origin::Id) => Origin::Offer,
                (.., origin) => origin,
            };
        }
        let Some(article) = self.article(offer).filter(|_| !offer.is_deleted()) else { return };
        let product = xxhash_rust::xxh3::xxh3_64(offer.product_id().as_bytes());
        let (uses, first_product) = self.uses.entry(digest(article)).or_insert((0, product));
        *uses += 1;
        self.rule.marks_variants |= !self.is_settled && *uses > 1 && *first_product == product;
    }

    /// `is_complete` says that the delivery has every record that could hold the offer's article.
    pub fn sku(&self, offer: &Joined, is_complete: bool) -> Parsed<Text> {
        let id = offer.id();
        let Some(article) = self.article(offer) else {
            let has_none = match self.rule.origin {
                Origin::Id => true,
                Origin::Offer => offer.parts.iter().any(|part| part.is_named),
                Origin::Product => offer.product.is_some(),
            };
            if has_none || is_complete || !self.is_settled {
                return Ok(id.into());
            }
            return Err(format!(
                "no record of this delivery gives the `Артикул` of {id:.80}, which is this source's SKU"
            ));
        };
        let uses = self.uses.get(&digest(article)).map_or(0, |&(uses, _)| uses);
        // A card that is marked for deletion is often the double of a live one, and must not take its key.
        let is_shared = uses > u32::from(!offer.is_deleted());
        Ok(match id.split_once('#') {
            Some((_, variant)) if self.rule.marks_variants => [article, "#", variant].into_iter().collect(),
            _ if is_shared => [article, "#", id].into_iter().collect(),
            _ => article.into(),
        })
    }

    fn article<'a>(&self, offer: &'a Joined) -> Option<&'a str> {
        match self.rule.origin {
            Origin::Id => None,
            Origin::Offer => offer.own_article(),
            Origin::Product => offer.own_article().or(offer.product_article()),
        }
    }
}
