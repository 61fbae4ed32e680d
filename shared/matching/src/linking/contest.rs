//! Sets each pair beside its competitors: the offer's other candidates, and the supplier's other offers for the product.

use foldhash::HashMap;
use offerline_domain::ProductId;

use super::Batch;
use crate::keys::global_gtin;
use crate::{Evidence, Feature, Index, LinkStatus, Member, Model, Serial, probability};

/// In log-odds. A pair below it is no contender, and a missing competitor counts as this.
const HOPELESS: f32 = -6.0;
const CONTENDERS: usize = 3;
/// Scales log-odds to the size of the other features.
const SCALE: f32 = 4.0;
/// The share of matchable offers starts at a half, and counts as if that had been seen on this many.
const PRIOR_OFFERS: f32 = 40.0;

#[derive(Clone)]
pub struct Contender {
    pub offer: Serial,
    /// The product's offer that is most like it.
    pub candidate: Serial,
    pub product: ProductId,
    pub evidence: Evidence,
}

impl Contender {
    pub(super) fn affinity(&self) -> f32 {
        affinity(&self.evidence)
    }
}

fn affinity(evidence: &Evidence) -> f32 {
    evidence[Feature::Affinity] * SCALE
}

fn lead(own: f32, other: f32) -> f32 {
    ((own - other) / SCALE).clamp(-2.0, 2.0)
}

pub(super) fn set_rival(evidence: &mut Evidence, rival: f32) {
    evidence[Feature::RivalLead] = lead(affinity(evidence), rival);
    evidence[Feature::IsUnrivalled] = (affinity(evidence) > rival).into();
}

impl<I: Index> Batch<'_, I> {
    /// Each open offer's likeliest products, by offer.
    pub fn contenders(&mut self, model: &Model) -> Result<Vec<Contender>, I::Error> {
        let mut contenders = Vec::new();
        for pair in &self.pairs {
            let (affinity, product) = (model.affinity(&pair.evidence), self.draft.member(pair.candidate).link.product);
            if affinity > HOPELESS {
                let mut evidence = pair.evidence;
                evidence[Feature::Affinity] = affinity / SCALE;
                contenders.push(Contender { offer: pair.offer, candidate: pair.candidate, product, evidence });
            }
        }
        self.draft.load_products(contenders.iter().map(|it| it.product))?;
        contenders.retain(|it| !self.is_ruled_out(it.offer, it.product));
        let mut contenders: Vec<_> =
            contenders.chunk_by_mut(|a, b| a.offer == b.offer).flat_map(best_products).collect();

        let mut claims = HashMap::<ProductId, Vec<usize>>::default();
        contenders.iter().enumerate().for_each(|(at, it)| claims.entry(it.product).or_default().push(at));
        let mut likeliest = Vec::new();
        for (product, claims) in claims {
            let (earlier, is_taken) = self.earlier_claims(product);
            let earlier = earlier.iter().map(|(_, evidence)| affinity(evidence));
            let mut affinities: Vec<f32> = claims.iter().map(|&at| contenders[at].affinity()).chain(earlier).collect();
            affinities.push(HOPELESS);
            affinities.sort_unstable_by(|a, b| b.total_cmp(a));
            for at in claims {
                let evidence = &mut contenders[at].evidence;
                let is_first = affinity(evidence) == affinities[0];
                set_rival(evidence, affinities[usize::from(is_first)]);
                evidence[Feature::IsTaken] = is_taken.into();
                if is_first && evidence[Feature::IsBest] > 0.0 && !is_taken {
                    likeliest.push(probability(affinities[0]));
                }
            }
        }
        let overlap = self.count_matched(likeliest.iter().filter(|likely| **likely >= 0.5).count());
        contenders.iter_mut().for_each(|it| it.evidence[Feature::Overlap] = overlap);
        Ok(contenders)
    }

    /// The supplier's offers that earlier batches matched to the product by text, and whether it has one that is
    /// beyond dispute there.
    pub(super) fn earlier_claims(&self, product: ProductId) -> (Vec<(Serial, Evidence)>, bool) {
        let (members, mut claims, mut is_taken) = (self.draft.members_of(product), Vec::new(), false);
        let gtin_of = |serial: &Serial| global_gtin(&self.draft.member(*serial).listing);
        let shares_gtin =
            |it| gtin_of(it).is_some() && members.iter().any(|other| other != it && gtin_of(other) == gtin_of(it));
        let claimants = self.draft.claimants_of(product);
        for serial in members.iter().chain(&claimants).filter(|&&it| self.draft.member(it).supplier == self.supplier) {
            let Member { link, evidence, pinned, .. } = self.draft.member(*serial);
            let is_inside = link.product == product;
            let is_open = !is_inside || link.status == LinkStatus::Auto && !pinned && !shares_gtin(serial);
            match Evidence::from_stored(evidence).filter(|_| is_open) {
                Some(evidence) => claims.push((*serial, evidence)),
                None => is_taken |= is_inside,
            }
        }
        (claims, is_taken)
    }

    /// Returns the log-odds that an offer has a match, of this supplier or of the others if they have fewer.
    fn count_matched(&mut self, more: usize) -> f32 {
        let all = self.draft.census.offers();
        let tally = &mut self.draft.census.suppliers[self.supplier as usize];
        tally.matched += if self.is_counted { 0.0 } else { more as f32 };
        let possible = tally.offers.min(all - tally.offers) as f32;
        let share = ((tally.matched + PRIOR_OFFERS / 2.0) / (possible + PRIOR_OFFERS)).clamp(0.1, 0.9);
        (share / (1.0 - share)).ln() / 2.0
    }
}

/// Of one offer's pairs.
fn best_products(pairs: &mut [Contender]) -> Vec<Contender> {
    pairs.sort_by(|a, b| b.affinity().total_cmp(&a.affinity()));
    let mut best = Vec::<Contender>::new();
    for pair in pairs.iter() {
        if best.len() < CONTENDERS && best.iter().all(|known| known.product != pair.product) {
            best.push(pair.clone());
        }
    }
    let [first, second] = [0, 1].map(|rank| best.get(rank).map_or(HOPELESS, Contender::affinity));
    for (rank, contender) in best.iter_mut().enumerate() {
        let (own, other) = (contender.affinity(), if rank == 0 { second } else { first });
        (contender.evidence[Feature::Lead], contender.evidence[Feature::IsBest]) =
            (lead(own, other), (own > other).into());
    }
    best
}
