//! Finds, for each open offer, other suppliers' offers that share its rarer words.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Batch;
use crate::index::in_order;
use crate::keys::global_gtin;
use crate::scoring::{Profile, weigh};
use crate::{Evidence, Index, Serial, Term};

const CANDIDATES: usize = 10;
/// A candidate needs this share of the best one's weight.
const NEAR_BEST: f32 = 0.45;
/// Past the first few, it also needs this share of the offer's own weight. A large index has many that share one word.
const NEAR_OFFER: f32 = 0.4;
const FIRST_FEW: usize = 3;
/// How many postings are walked for one offer, the rarest terms first. Commoner terms only rank the leaders.
const WALK_BUDGET: usize = 2_500;
const LEADERS: usize = 100;
/// A term that more offers have tells too little to be worth its memory.
const MAX_POSTINGS: usize = 100_000;
/// Rarity is judged as if there were this many more offers, since a few say little about it.
const UNSEEN_OFFERS: f32 = 200.0;

#[derive(Clone)]
pub struct Pair {
    pub offer: Serial,
    pub candidate: Serial,
    pub evidence: Evidence,
}

#[derive(Default)]
struct Usage {
    offers: u32,
    /// Other suppliers' offers, in order.
    postings: Vec<Serial>,
    /// The same as a bit for each serial, if they are dense.
    bits: Vec<u64>,
}

impl Usage {
    fn has(&self, serial: Serial) -> bool {
        match self.bits.get(serial as usize / 64) {
            Some(word) => word >> (serial % 64) & 1 == 1,
            None => self.bits.is_empty() && self.postings.binary_search(&serial).is_ok(),
        }
    }

    fn put_in_order(&mut self) {
        self.postings = in_order(std::mem::take(&mut self.postings));
        let words = self.postings.last().map_or(0, |&last| last as usize / 64 + 1);
        if self.postings.len() > LEADERS && words <= 2 * self.postings.len() {
            self.bits = vec![0; words];
            self.postings.iter().for_each(|&serial| self.bits[serial as usize / 64] |= 1 << (serial % 64));
        }
    }
}

struct Vocabulary {
    usage: HashMap<Term, Usage>,
    offers: f32,
}

impl Vocabulary {
    /// 1 for a term of two offers, which is the rarest that a match can share, and near 0 for one that all have.
    fn weight(&self, usage: &Usage) -> f32 {
        let offers = self.offers + UNSEEN_OFFERS;
        ((offers / usage.offers.max(2) as f32).ln() / (offers / 2.0).ln()).max(0.02)
    }

    fn weigh_tokens(&self, profile: &mut Profile) {
        for token in profile.wording.tokens.iter_mut().chain(&mut profile.wording.codes) {
            token.weight = self.weight(&self.usage[&token.term]);
        }
    }

    /// `scores` has a zero for each serial, before and after.
    fn search(&self, profile: &Profile, scores: &mut [f32]) -> Vec<Serial> {
        let usages = in_order(profile.wording.terms()).into_iter().map(|term| &self.usage[&term]);
        let usages: Vec<&Usage> = usages.collect();
        let own: f32 = usages.iter().map(|usage| self.weight(usage).powi(2)).sum();
        let mut usages: Vec<&Usage> = usages.into_iter().filter(|usage| !usage.postings.is_empty()).collect();
        usages.sort_by_key(|usage| usage.postings.len());
        let (mut touched, mut budget, mut walked) = (Vec::new(), WALK_BUDGET, 0);
        let (mut best, mut ahead) = (0.0_f32, usages.iter().map(|usage| self.weight(usage).powi(2)).sum::<f32>());
        // The rarest term is walked however common it is, or a name of common words would find nothing. The walk ends
        // early once an offer that it has not met could no longer come near the best.
        while let Some(usage) = usages.get(walked).filter(|usage| walked == 0 || usage.postings.len() <= budget)
            && ahead >= best * NEAR_BEST
        {
            let weight = self.weight(usage).powi(2);
            for &serial in usage.postings.iter().take(4 * WALK_BUDGET) {
                let score = &mut scores[serial as usize];
                if *score == 0.0 {
                    touched.push(serial);
                }
                *score += weight;
                best = best.max(*score);
            }
            (budget, walked, ahead) = (budget.saturating_sub(usage.postings.len()), walked + 1, ahead - weight);
        }
        let mut found: Vec<_> = touched.into_iter().map(|it| (std::mem::take(&mut scores[it as usize]), it)).collect();
        for usage in &usages[walked..] {
            keep_best(&mut found, LEADERS);
            let weight = self.weight(usage).powi(2);
            found.iter_mut().for_each(|(score, serial)| *score += weight * f32::from(usage.has(*serial)));
        }
        keep_best(&mut found, LEADERS);
        found.sort_unstable_by_key(|(score, serial)| (Reverse(score.to_bits()), *serial));
        let floor = found.first().map_or(0.0, |(best, _)| best * NEAR_BEST);
        let is_near = |(rank, (score, _)): &(usize, (f32, Serial))| {
            *score >= floor && (*rank < FIRST_FEW || *score >= own * NEAR_OFFER)
        };
        found.into_iter().take(CANDIDATES).enumerate().filter(is_near).map(|(_, (_, serial))| serial).collect()
    }
}

/// Keeps ties with the last, since a later term may part them. Scores are positive, so they sort as their bits do.
fn keep_best(found: &mut Vec<(f32, Serial)>, count: usize) {
    if found.len() > count {
        let floor = found.select_nth_unstable_by_key(count - 1, |(score, _)| Reverse(score.to_bits())).1.0;
        found.retain(|(score, _)| *score >= floor);
    }
}

impl<I: Index> Batch<'_, I> {
    pub(super) fn weigh_candidates(&mut self) -> Result<(), I::Error> {
        let offers = self.draft.census.offers();
        let mut vocabulary = Vocabulary { usage: HashMap::default(), offers: offers as f32 };
        let serials: Vec<Serial> = self.open.iter().map(|offer| offer.serial).collect();
        self.add_profiles(&serials);
        for term in serials.iter().flat_map(|serial| in_order(self.profiles[serial].wording.terms())) {
            vocabulary.usage.entry(term).or_default().offers += 1;
        }
        let terms = in_order(vocabulary.usage.keys().copied());
        self.count(&terms, &mut vocabulary, MAX_POSTINGS)?;

        let mut scores = vec![0.0; offers as usize];
        let mut found: Vec<_> =
            serials.iter().map(|serial| vocabulary.search(&self.profiles[serial], &mut scores)).collect();
        self.draft.load(found.iter().flatten().copied())?;
        // Another GTIN rules a link out, so such a candidate is not worth reading closely.
        for (offer, candidates) in serials.iter().zip(&mut found) {
            let Some(gtin) = self.profiles[offer].gtin else { continue };
            candidates.retain(|&it| global_gtin(&self.draft.member(it).listing).is_none_or(|other| other == gtin));
        }
        let candidates = in_order(found.iter().flatten().copied());
        self.add_profiles(&candidates);
        let tokens = candidates.iter().flat_map(|serial| self.profiles[serial].wording.terms());
        let unknown = in_order(tokens.filter(|term| !vocabulary.usage.contains_key(term)));
        self.count(&unknown, &mut vocabulary, 0)?;
        for serial in serials.iter().chain(&candidates) {
            self.profiles.entry(*serial).and_modify(|profile| vocabulary.weigh_tokens(profile));
        }

        for (offer, candidates) in serials.into_iter().zip(found) {
            let evidence = |candidate| weigh(&self.profiles[&offer], &self.profiles[&candidate]);
            self.pairs.extend(candidates.into_iter().map(|candidate| Pair {
                offer,
                candidate,
                evidence: evidence(candidate),
            }));
        }
        Ok(())
    }

    fn count(&mut self, terms: &[Term], vocabulary: &mut Vocabulary, max_postings: usize) -> Result<(), I::Error> {
        let mut usages: Vec<Usage> =
            terms.iter().map(|term| vocabulary.usage.remove(term).unwrap_or_default()).collect();
        self.draft.index.postings(terms, &mut |postings| {
            let usage = &mut usages[postings.position];
            usage.offers += postings.count;
            if postings.supplier != self.supplier && usage.postings.len() <= max_postings {
                usage.postings.extend(postings.serials.take(max_postings + 1));
            }
        })?;
        for (term, mut usage) in terms.iter().zip(usages) {
            if usage.postings.len() > max_postings {
                usage.postings = Vec::new();
            }
            usage.put_in_order();
            vocabulary.usage.insert(*term, usage);
        }
        Ok(())
    }
}
