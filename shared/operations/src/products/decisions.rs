//! A person's decisions on links. Each is audited in the transaction that makes it.

use std::collections::BTreeMap;

use offerline_domain::ProductId;
use offerline_matching::{Draft, Link, LinkStatus, Listing, Member, Model, Refusal, Serial};
use offerline_pipeline::matcher::REMATCH;
use offerline_ports::Condition;
use offerline_records::Task;
use offerline_records::products::{Matcher, OfferRef, StoredIndex};
use serde::Serialize;
use serde_json::json;

use super::{ProductIndex, QueueFilter};
use crate::decisions::checked_reason;
use crate::{Error, Operations, Result};

/// Each has an audit entry, and a transaction takes 100 writes.
const DECISIONS_AT_ONCE: usize = 90;

type Edit<'a> = Draft<'a, &'a mut StoredIndex>;

/// Which offers a decision is on.
#[derive(Clone, Debug)]
pub enum Selection {
    Named(Vec<OfferRef>),
    /// Those in the queue that pass the filter. Confirming leaves out any with a conflict or a rival.
    Waiting(QueueFilter),
}

#[derive(Clone, Debug, Serialize)]
pub struct Decided {
    /// `None` for a merge, which is of products.
    pub offer: Option<OfferRef>,
    /// The product that it was in, or that was proposed for it and turned down.
    pub from: ProductId,
    /// Where it is now.
    pub product: ProductId,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Retrained {
    pub same: usize,
    pub different: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Confirm,
    Reject,
}

/// An offer as it stood when the verdict on it was given.
struct Case {
    offer: OfferRef,
    serial: Serial,
    listing: Listing,
    link: Link,
}

impl Case {
    fn decide(&self, verdict: Verdict, edit: &mut Edit<'_>) -> Result<Decided> {
        let Self { offer, serial, .. } = self;
        let Member { listing, link, .. } = edit.member(*serial);
        let verb = if verdict == Verdict::Confirm { "confirm" } else { "reject" };
        if *listing != self.listing || (link.product, link.candidate) != (self.link.product, self.link.candidate) {
            let why = "the offer or its link has just changed; look at it again";
            return Err(Error::Refused(format!("cannot {verb} {offer}: {why}")));
        }
        let from = link.candidate.filter(|_| verdict == Verdict::Reject).unwrap_or(link.product);
        let product = if verdict == Verdict::Confirm { edit.confirm(*serial)? } else { edit.reject(*serial)? };
        Ok(Decided { offer: Some(offer.clone()), from, product: product.map_err(|why| refused(verb, offer, why))? })
    }
}

fn refused(verb: &str, subject: impl std::fmt::Display, refusal: Refusal) -> Error {
    let why = match refusal {
        Refusal::NothingProposed => "it has no candidate, and shares its product with no other offer",
        Refusal::KeptApart => "an earlier decision separated the two products; `review merge` overrules it",
        Refusal::NotOneProduct => "the offers are not all of one product",
        Refusal::NothingWouldRemain => "no other offer would remain in the product",
        Refusal::SameProduct => "they are one product already",
        Refusal::NoSuchProduct(product) => return Error::NotFound(format!("there is no product {product}")),
    };
    Error::Refused(format!("cannot {verb} {subject}: {why}"))
}

impl ProductIndex {
    fn serials(&mut self, offers: &[OfferRef]) -> Result<Vec<Serial>> {
        let serial = |offer: &OfferRef| {
            let link = self.stored.link(offer)?;
            link.map(|(serial, _)| serial).ok_or_else(|| Error::NotFound(format!("there is no matched offer {offer}")))
        };
        offers.iter().map(serial).collect()
    }
}

impl Operations {
    /// Accepts each offer's candidate, or vouches for its automatic link.
    pub fn confirm_links(&self, selection: Selection, reason: Option<&str>) -> Result<Vec<Decided>> {
        self.judge(Verdict::Confirm, selection, reason)
    }

    /// Turns down each offer's candidate, or takes it out of the product that it shares.
    pub fn reject_links(&self, selection: Selection, reason: Option<&str>) -> Result<Vec<Decided>> {
        self.judge(Verdict::Reject, selection, reason)
    }

    fn judge(&self, verdict: Verdict, selection: Selection, reason: Option<&str>) -> Result<Vec<Decided>> {
        let action = match verdict {
            Verdict::Confirm => "PRODUCT_LINK_CONFIRMED",
            Verdict::Reject => "PRODUCT_LINK_REJECTED",
        };
        let is_named = matches!(selection, Selection::Named(_));
        let mut decided = Vec::new();
        for cases in self.rehearse(verdict, selection)?.chunks(DECISIONS_AT_ONCE) {
            decided.extend(self.edit_products(action, reason, |edit| {
                edit.load_around(&cases.iter().map(|case| case.serial).collect::<Vec<_>>())?;
                let mut decided = Vec::new();
                for case in cases {
                    match case.decide(verdict, edit) {
                        Err(Error::Refused(_)) if !is_named => {}
                        outcome => decided.push(outcome?),
                    }
                }
                Ok(decided)
            })?);
        }
        Ok(decided)
    }

    /// Decides on a copy, so that a refusal comes before the first part is stored, and so that what one verdict does to
    /// the next offer can be told from what others do meanwhile.
    fn rehearse(&self, verdict: Verdict, selection: Selection) -> Result<Vec<Case>> {
        let is_named = matches!(selection, Selection::Named(_));
        // Opened first: whatever changes while the queue is read then counts as a change.
        let mut index = self.product_index()?;
        let mut offers = self.selected(verdict, selection)?;
        if !is_named {
            let known = offers.into_iter().map(|it| Ok(index.stored.link(&it)?.map(|_| it)));
            offers = known.filter_map(Result::transpose).collect::<Result<_>>()?;
        }
        let serials = index.serials(&offers)?;
        let mut edit = index.stored.draft(&index.brands);
        edit.load_around(&serials)?;
        let waits = |edit: &Edit<'_>, serial| edit.member(serial).link.status == LinkStatus::Review;
        let waited: Vec<bool> = serials.iter().map(|&serial| waits(&edit, serial)).collect();
        let mut cases = Vec::new();
        for ((offer, serial), waited) in offers.into_iter().zip(serials).zip(waited) {
            // An earlier verdict of this call may have settled it.
            if (waited || !is_named) && !waits(&edit, serial) {
                continue;
            }
            let Member { listing, link, .. } = edit.member(serial).clone();
            let case = Case { offer, serial, listing, link };
            match case.decide(verdict, &mut edit) {
                Err(Error::Refused(_)) if !is_named => {}
                outcome => cases.push(outcome.map(|_| case)?),
            }
        }
        Ok(cases)
    }

    /// In order, each once.
    fn selected(&self, verdict: Verdict, selection: Selection) -> Result<Vec<OfferRef>> {
        let mut offers = Vec::new();
        match selection {
            Selection::Named(named) => offers = named,
            Selection::Waiting(filter) => {
                Self { customer: None, ..self.clone() }.each_waiting(&filter, |mut items| {
                    items.retain(|it| {
                        verdict == Verdict::Reject || !it.offer.link.reasons.iter().any(|it| it.is_an_objection())
                    });
                    offers.extend(items.into_iter().map(|item| item.offer.offer));
                })?
            }
        }
        offers.sort();
        offers.dedup();
        Ok(offers)
    }

    /// Moves these offers of one product to a new one, for good.
    pub fn split_product(&self, offers: &[OfferRef], reason: Option<&str>) -> Result<Vec<Decided>> {
        if !(1..=DECISIONS_AT_ONCE).contains(&offers.len()) {
            return Err(Error::Refused(format!("split off 1 to {DECISIONS_AT_ONCE} offers at a time")));
        }
        let serials = self.product_index()?.serials(offers)?;
        self.edit_products("PRODUCT_SPLIT", reason, |edit| {
            edit.load_around(&serials)?;
            let from = edit.member(serials[0]).link.product;
            let product = edit.split(&serials)?.map_err(|refusal| refused("split off", &offers[0], refusal))?;
            Ok(offers.iter().map(|offer| Decided { offer: Some(offer.clone()), from, product }).collect())
        })
    }

    /// Moves all offers of the `others` to `into`. Their ids lead there from now on.
    pub fn merge_products(&self, into: &str, others: &[String], reason: Option<&str>) -> Result<Vec<Decided>> {
        if !(1..=DECISIONS_AT_ONCE).contains(&others.len()) {
            return Err(Error::Refused(format!("merge 1 to {DECISIONS_AT_ONCE} products into another at a time")));
        }
        let (mut index, reader) = (self.product_index()?, self.offer_reader()?);
        let product = Self::product_named(into, &mut index, &reader)?;
        let named = others.iter().map(|name| Ok((Self::product_named(name, &mut index, &reader)?, name)));
        let others: BTreeMap<_, _> = named.collect::<Result<_>>()?;
        self.edit_products("PRODUCT_MERGED", reason, |edit| {
            let merge = |(&from, name)| {
                edit.merge(from, product)?
                    .map_err(|refusal| refused("merge", format_args!("{name} and {into}"), refusal))?;
                Ok(Decided { offer: None, from, product })
            };
            others.iter().map(merge).collect()
        })
    }

    /// Fits the tenant's scorer to all of its decisions so far. Offers that are matched from now on are scored by it.
    pub fn retrain(&self) -> Result<Retrained> {
        let labels = self.product_index()?.stored.labels()?;
        let (adjustment, [same, different]) = Model::shipped().adjust_to(&labels);
        if same + different == 0 {
            return Err(Error::Refused("there is nothing to learn from: confirm or reject links by text first".into()));
        }
        let retrained = Retrained { same, different };
        self.pipeline.jobs().transact(|outbox| {
            let mut matcher = Matcher::load(self.backend(), &self.tenant.id)?;
            matcher.record.adjustment = adjustment.clone();
            outbox.save(&matcher);
            let subject = ("tenant", self.tenant.id.to_string());
            outbox.put(&self.operator_did("MATCHER_RETRAINED", subject, json!(retrained)), Condition::Absent);
            Ok(retrained)
        })
    }

    /// Matches again the offers that are linked to no other, under today's aliases, thresholds and scorer. Returns the
    /// job to wait for.
    pub fn rematch(&self) -> Result<String> {
        let job = format!("rematch-{}", self.backend().new_id());
        self.pipeline.jobs().transact(|outbox| {
            let mut matcher = Matcher::load(self.backend(), &self.tenant.id)?;
            matcher.record.rematch_supplier_after(None);
            outbox.save(&matcher);
            outbox.enqueue(&self.tenant.id, job.clone(), Task::Match { entry: REMATCH });
            outbox.put(&self.operator_did("PRODUCTS_REMATCHED", ("job", job.clone()), json!({})), Condition::Absent);
            Ok(job.clone())
        })
    }

    /// `decide` runs again on the newer index if the matcher or another person commits first.
    fn edit_products(
        &self,
        action: &str,
        reason: Option<&str>,
        decide: impl Fn(&mut Edit<'_>) -> Result<Vec<Decided>>,
    ) -> Result<Vec<Decided>> {
        let reason = reason.map(checked_reason).transpose()?;
        self.pipeline.jobs().transact(|outbox| {
            let mut matcher = Matcher::load(self.backend(), &self.tenant.id)?;
            let mut index = self.product_index_of(&matcher)?;
            let mut edit = index.stored.draft(&index.brands);
            let decided = decide(&mut edit)?;
            matcher.record.add(self.backend(), edit.finish())?;
            self.pipeline.save_products(matcher, outbox)?;
            for Decided { offer, from, product } in &decided {
                let subject =
                    offer.as_ref().map_or(("product", from.to_string()), |offer| ("offer", offer.to_string()));
                let details = json!({"from": from, "product": product, "reason": reason});
                outbox.put(&self.operator_did(action, subject, details), Condition::Absent);
            }
            Ok(decided)
        })
    }
}
