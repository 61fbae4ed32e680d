//! The learned scorer: the shipped weights, and what a tenant's decisions add to them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Evidence, Example, Feature, Linear, probability};
use crate::{Label, Reason};

/// How hard a tenant's weights are pulled to the shipped ones. One surprising decision moves the log-odds of
/// a pair like it by about 1.
const TENANT_STIFFNESS: f64 = 30.0;
/// The training data has no electrical goods, so it cannot teach these two. In log-odds.
const DESIGNATION_FLOOR: f32 = 3.5;
const OTHER_RATING_PENALTY: f32 = 3.0;

/// Each node's children follow at twice its position plus one and plus two.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    /// A feature's position, and the value above which the second child is taken.
    pub splits: Vec<(u8, f32)>,
    pub leaves: Vec<f32>,
}

impl Tree {
    pub fn log_odds(&self, evidence: &Evidence) -> f32 {
        let mut node = 0;
        while let Some(&(feature, limit)) = self.splits.get(node) {
            node = 2 * node + 1 + usize::from(evidence.0[usize::from(feature)] > limit);
        }
        self.leaves[node - self.splits.len()]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    /// The names of the features that it was trained on.
    pub features: Vec<String>,
    /// Judges a pair by itself.
    pub affinity: Linear,
    /// These judge it among its competitors, and add up.
    pub base: Linear,
    pub trees: Vec<Tree>,
}

impl Model {
    pub fn shipped() -> &'static Self {
        static SHIPPED: LazyLock<Model> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../model/weights.json")).expect("the trainer wrote the weights")
        });
        &SHIPPED
    }

    fn log_odds(&self, evidence: &Evidence) -> f32 {
        let learned = self.base.log_odds(evidence) + self.trees.iter().map(|it| it.log_odds(evidence)).sum::<f32>();
        let is_clear = evidence[Feature::IsBest] * evidence[Feature::IsUnrivalled] > evidence[Feature::IsTaken];
        if is_clear { with_rules(learned, evidence) } else { learned - penalty(evidence) }
    }

    pub(crate) fn affinity(&self, evidence: &Evidence) -> f32 {
        with_rules(self.affinity.log_odds(evidence), evidence)
    }

    /// What to add to this model so that it fits a tenant's decisions. Also returns how many that say "same" and
    /// "different" it could use.
    pub fn adjust_to(&self, labels: &[Label]) -> (Linear, [usize; 2]) {
        let usable: Vec<_> =
            labels.iter().filter_map(|it| Some((Evidence::from_stored(&it.evidence)?, it.is_same))).collect();
        let examples: Vec<_> = usable
            .iter()
            .map(|(evidence, is_same)| Example {
                evidence,
                offset: self.log_odds(evidence),
                is_same: *is_same,
                weight: 1.0,
            })
            .collect();
        (
            Linear::fit(&examples, TENANT_STIFFNESS),
            [true, false].map(|kind| usable.iter().filter(|it| it.1 == kind).count()),
        )
    }
}

fn with_rules(learned: f32, evidence: &Evidence) -> f32 {
    let designation = evidence[Feature::SameDesignation];
    if designation > 0.0 { learned.max(DESIGNATION_FLOOR * designation) } else { learned - penalty(evidence) }
}

fn penalty(evidence: &Evidence) -> f32 {
    OTHER_RATING_PENALTY * evidence[Feature::RatingsDiffer] * (1.0 - evidence[Feature::MpnContained])
}

/// Probabilities from which a link is automatic, and from which a person is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    pub auto: f32,
    pub review: f32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { auto: 0.85, review: 0.3 }
    }
}

#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub model: &'a Model,
    pub adjustment: &'a Linear,
    pub thresholds: Thresholds,
}

impl Scorer<'_> {
    /// How far ahead of its competitors an automatic link must be, as [`Feature::Lead`] counts.
    const CLEAR_LEAD: f32 = 0.25;

    pub fn probability(&self, evidence: &Evidence) -> f32 {
        probability(self.model.log_odds(evidence) + self.adjustment.log_odds(evidence))
    }

    /// Why the competition leaves the choice to a person.
    pub(crate) fn doubts(evidence: &Evidence) -> impl Iterator<Item = Reason> {
        let is_rivalled = evidence[Feature::RivalLead] < Self::CLEAR_LEAD || evidence[Feature::IsTaken] > 0.0;
        let several = (evidence[Feature::Lead] < Self::CLEAR_LEAD).then_some(Reason::SeveralProductsFit);
        several.into_iter().chain(is_rivalled.then_some(Reason::SupplierHasAnotherSku))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FEATURES;

    #[test]
    fn the_shipped_weights_are_for_these_features() {
        let names: Vec<String> = FEATURES.iter().map(|(feature, _)| format!("{feature:?}")).collect();
        assert_eq!(Model::shipped().features, names, "run the trainer: see docs/matching.md");
    }
}
