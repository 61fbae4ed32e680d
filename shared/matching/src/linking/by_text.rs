//! Gives each offer that no key has placed a link, a candidate or only a product of its own.

use foldhash::HashMap;
use offerline_domain::ProductId;

use super::batch::Open;
use super::contest::set_rival;
use super::{Batch, Changes, Contender};
use crate::index::in_order;
use crate::scoring::conflicts;
use crate::{Feature, Index, Link, LinkStatus, Reason, Scorer, Serial};

/// As people read it, and as it is compared with thresholds.
fn rounded(probability: f32) -> f32 {
    (probability * 1000.0).floor() / 1000.0
}

impl<I: Index> Batch<'_, I> {
    pub fn settle<'m>(mut self, scorer: impl FnOnce() -> Scorer<'m>) -> Result<Changes, I::Error> {
        if self.open.is_empty() {
            return Ok(self.draft.finish());
        }
        let scorer = scorer();
        let contenders = self.contenders(scorer.model)?;
        self.reconsider_earlier_claims(&contenders, scorer);
        let mut best = HashMap::<Serial, (f32, &Contender)>::default();
        for contender in &contenders {
            let score = rounded(scorer.probability(&contender.evidence));
            if score >= scorer.thresholds.review && best.get(&contender.offer).is_none_or(|(known, _)| score > *known) {
                best.insert(contender.offer, (score, contender));
            }
        }
        // Of several that share a key, the surest is placed and the others follow it.
        let mut open = std::mem::take(&mut self.open);
        let score_of = |offer: &Open| best.get(&offer.serial).map_or(0.0, |(score, _)| *score);
        open.sort_by(|a, b| score_of(b).total_cmp(&score_of(a)));
        for offer in &open {
            match (self.link_by_keys(offer), best.get(&offer.serial)) {
                (Some(link), _) => self.place(offer, link, Vec::new()),
                (None, Some(&(score, contender))) => self.place_by_text(offer, contender, score, scorer),
                (None, None) => self.place_alone(offer),
            }
        }
        Ok(self.draft.finish())
    }

    fn place_by_text(&mut self, offer: &Open, contender: &Contender, score: f32, scorer: Scorer<'_>) {
        let Contender { product, evidence, .. } = *contender;
        if self.is_ruled_out(offer.serial, product) {
            return self.place_alone(offer);
        }
        let profile = self.profile(offer.serial);
        let mut objections = conflicts(&profile, &self.profile(contender.candidate));
        objections.extend(self.measure_conflicts(&profile, product).into_iter().chain(Scorer::doubts(&evidence)));
        // The keys have passed this product over, and the scorer would take a shared series for a model number.
        if objections.is_empty() && self.shares_a_key(offer, product) {
            objections.push(Reason::RepeatedKey);
        }
        let is_sure = score >= scorer.thresholds.auto && objections.is_empty();
        let reasons = in_order(evidence.reasons().into_iter().chain(objections));
        let link = if is_sure {
            Link { product, status: LinkStatus::Auto, candidate: None, score, reasons }
        } else {
            Link {
                product: self.own_product(offer),
                status: LinkStatus::Review,
                candidate: Some(product),
                score,
                reasons,
            }
        };
        self.place(offer, link, evidence.0.into());
    }

    /// An offer of an earlier batch is judged again when a rival turns up, as if they had come together.
    fn reconsider_earlier_claims(&mut self, contenders: &[Contender], scorer: Scorer<'_>) {
        let mut strongest = HashMap::<ProductId, f32>::default();
        for contender in contenders {
            let known = strongest.entry(contender.product).or_insert(f32::MIN);
            *known = known.max(contender.affinity());
        }
        for (product, rival) in strongest {
            for (serial, before) in self.earlier_claims(product).0 {
                let mut evidence = before;
                set_rival(&mut evidence, rival);
                if evidence[Feature::RivalLead] >= before[Feature::RivalLead] {
                    continue;
                }
                let mut link = self.draft.member(serial).link.clone();
                link.score = rounded(scorer.probability(&evidence));
                link.reasons = in_order(link.reasons.into_iter().chain(Scorer::doubts(&evidence)));
                let is_in_doubt =
                    link.score < scorer.thresholds.auto || link.reasons.contains(&Reason::SupplierHasAnotherSku);
                if link.status == LinkStatus::Auto && is_in_doubt {
                    (link.product, link.status) = (self.draft.found_product(serial), LinkStatus::Review);
                    link.candidate = Some(product);
                }
                let stands = link.score >= scorer.thresholds.review;
                self.draft.edit(serial, |member| {
                    member.evidence = if stands { evidence.0.into() } else { Vec::new() };
                    member.link = if stands { link } else { Link::certain(link.product, LinkStatus::New, None) };
                });
            }
        }
    }
}
