//! What a person decides. It is kept with the offers, so that no later matching undoes it.

use offerline_domain::ProductId;

use super::Draft;
use crate::index::in_order;
use crate::{Index, Label, Link, LinkStatus, Reason, Serial};

/// How many of the other side's offers a separation names. One that stays there is enough.
const MAX_APART: usize = 32;

/// Why a decision does not fit the state of what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NothingProposed,
    /// An earlier decision separated the two products.
    KeptApart,
    NotOneProduct,
    NothingWouldRemain,
    SameProduct,
    NoSuchProduct(ProductId),
}

type Decided<T, I> = Result<Result<T, Refusal>, <I as Index>::Error>;

impl<I: Index> Draft<'_, I> {
    /// Reads all that deciding on these offers needs, in a few passes.
    pub fn load_around(&mut self, serials: &[Serial]) -> Result<(), I::Error> {
        self.load(serials.iter().copied())?;
        let links = serials.iter().map(|&serial| &self.member(serial).link);
        self.load_products(in_order(links.flat_map(|link| link.candidate.into_iter().chain([link.product]))))
    }

    /// Accepts an offer's candidate, or its automatic link. Returns its product.
    pub fn confirm(&mut self, serial: Serial) -> Decided<ProductId, I> {
        self.load_around(&[serial])?;
        let Link { product, status, candidate, .. } = self.member(serial).link;
        if status == LinkStatus::New && self.members_of(product).len() < 2 {
            return Ok(Err(Refusal::NothingProposed));
        }
        let target = candidate.unwrap_or(product);
        if target != product {
            let own = self.members_of(product);
            self.load(in_order(own.iter().flat_map(|&it| self.member(it).apart.clone())))?;
            if own.iter().any(|&it| self.is_kept_from(it, target)) {
                return Ok(Err(Refusal::KeptApart));
            }
        }
        self.label(serial, target, true);
        self.anchor(target, serial);
        if target != product {
            // Offers that had joined it come along, and are as sure as they were.
            self.members_of(product).into_iter().for_each(|it| self.move_along(it, target));
            self.retire(product, Some(target));
        }
        self.settle(serial, target, Reason::Confirmed);
        Ok(Ok(target))
    }

    /// Turns down an offer's candidate, or takes it out of a product that it shares. Returns its product.
    pub fn reject(&mut self, serial: Serial) -> Decided<ProductId, I> {
        self.load_around(&[serial])?;
        let Link { product, candidate, .. } = self.member(serial).link;
        let Some(candidate) = candidate else {
            return Ok(self.split(&[serial])?.map_err(|_| Refusal::NothingProposed));
        };
        self.label(serial, candidate, false);
        self.separate(&[serial], &self.members_of(candidate));
        self.edit(serial, |member| member.link = Link::certain(product, LinkStatus::New, Some(Reason::Rejected)));
        Ok(Ok(product))
    }

    /// Moves these offers of one product to a new one, and returns that.
    pub fn split(&mut self, serials: &[Serial]) -> Decided<ProductId, I> {
        let serials = &in_order(serials.iter().copied());
        self.load_around(serials)?;
        let [product] = in_order(serials.iter().map(|&it| self.member(it).link.product))[..] else {
            return Ok(Err(Refusal::NotOneProduct));
        };
        let mut rest = self.members_of(product);
        rest.retain(|it| serials.binary_search(it).is_err());
        if rest.is_empty() {
            return Ok(Err(Refusal::NothingWouldRemain));
        }
        self.separate(serials, &rest);
        let new = self.found_product(serials[0]);
        for &serial in serials {
            if self.member(serial).link.status != LinkStatus::Review {
                self.label(serial, product, false);
            }
            self.settle(serial, new, Reason::Split);
        }
        Ok(Ok(new))
    }

    /// Moves all offers of `from` to `into`, whatever was decided before, and leaves a redirect.
    pub fn merge(&mut self, from: ProductId, into: ProductId) -> Decided<(), I> {
        self.load_products([from, into])?;
        if let Some(empty) = [from, into].into_iter().find(|&product| self.members_of(product).is_empty()) {
            return Ok(Err(Refusal::NoSuchProduct(empty)));
        }
        if from == into {
            return Ok(Err(Refusal::SameProduct));
        }
        let moved = self.members_of(from);
        let all = in_order(moved.iter().copied().chain(self.members_of(into)));
        for &serial in &all {
            let is_within = |other: &Serial| all.binary_search(other).is_ok();
            if self.member(serial).apart.iter().any(is_within) {
                self.edit(serial, |member| member.apart.retain(|other| !is_within(other)));
            }
        }
        self.anchor(into, moved[0]);
        for serial in moved {
            if self.member(serial).link.candidate.is_none_or(|candidate| candidate == into) {
                self.label(serial, into, true);
            }
            self.settle(serial, into, Reason::Merged);
        }
        self.retire(from, Some(into));
        Ok(Ok(()))
    }

    fn label(&mut self, serial: Serial, product: ProductId, is_same: bool) {
        let evidence = self.member(serial).evidence.clone();
        self.labels.extend((!evidence.is_empty()).then_some(((serial, product), Label { evidence, is_same })));
    }

    fn settle(&mut self, serial: Serial, product: ProductId, reason: Reason) {
        self.edit(serial, |member| {
            // Kept while it is about this product, so that taking the decision back corrects its label.
            if reason == Reason::Split || member.link.candidate.is_some_and(|candidate| candidate != product) {
                member.evidence.clear();
            }
            (member.link, member.pinned) = (Link::certain(product, LinkStatus::Confirmed, Some(reason)), true);
        });
    }

    fn move_along(&mut self, serial: Serial, product: ProductId) {
        self.edit(serial, |member| match member.link.candidate {
            Some(candidate) if candidate == product => {
                member.link = Link::certain(product, LinkStatus::Auto, Some(Reason::Merged));
            }
            _ => member.link.product = product,
        });
    }

    /// A decision is about two sides, so one of the product's other offers must stay there too.
    fn anchor(&mut self, product: ProductId, beside: Serial) {
        let mut others = self.members_of(product);
        others.retain(|&other| other != beside);
        if let Some(&oldest) = others.first().filter(|_| others.iter().all(|&it| !self.member(it).pinned)) {
            self.edit(oldest, |member| member.pinned = true);
        }
    }

    fn separate(&mut self, these: &[Serial], those: &[Serial]) {
        for (side, other) in [(these, those), (those, these)] {
            for &serial in side {
                let named = other.iter().take(MAX_APART);
                self.edit(serial, |member| member.apart = in_order(member.apart.iter().chain(named).copied()));
            }
        }
    }
}
