//! The numbers that the scorer sees. Changing them needs a new training run.

use std::ops::{Index, IndexMut};

use crate::Reason;

/// Which way more of a feature may move the score. Holding trees to it keeps them sane on unfamiliar goods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Up,
    Down,
    Either,
    /// It has one value for each training set, so a tree would only learn to tell the sets apart.
    NotForTrees,
}

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident $trend:ident,)*) => {
        /// "Less" and "more" are the lower and the higher of the two listings' values, so their order does not matter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $name,)* }

        pub const FEATURES: &[(Feature, Trend)] = &[$((Feature::$name, Trend::$trend),)*];
    };
}

features! {
    /// The share of a name's weight that the other listing has.
    CoveredLess Up,
    CoveredMore Up,
    WordsCoveredLess Up,
    WordsCoveredMore Up,
    Cosine Up,
    SharedWeight Up,
    RarestShared Up,
    RarestMissingLess Down,
    RarestMissingMore Down,
    MissingWeightLess Down,
    MissingWeightMore Down,
    /// As above, without what the other's description has.
    UnexplainedLess Down,
    UnexplainedMore Down,
    StartCoveredLess Up,
    StartCoveredMore Up,
    TrigramsOfShorter Up,
    TrigramsOfLonger Up,
    WordPairs Up,
    CodeEqual Up,
    CodeContained Up,
    CodeInText Up,
    CodeMissingLess Down,
    CodeMissingMore Either,
    CodeNear Either,
    CodeNearInOtherDigits Down,
    CodeExtended Either,
    MpnEqual Up,
    MpnContained Up,
    /// Both have one, and one is the other with more to it: a kit, a colour or a region.
    MpnExtended Down,
    MpnsDiffer Down,
    MpnMissing Down,
    NumbersShared Up,
    NumbersMissingLess Down,
    NumbersMissingMore Down,
    DigitsMissingLess Down,
    MeasuresAgree Up,
    RatingsDiffer Down,
    SizesDiffer Down,
    ColoursDiffer Down,
    PacksDiffer Down,
    PackOnOneSide Down,
    ColourOnOneSide Either,
    VariantsDiffer Down,
    EditionsMissingLess Down,
    EditionsMissingMore Down,
    PlatformsDiffer Down,
    BrandSame Up,
    BrandsDiffer Down,
    BrandMissing Down,
    PricesKnown Either,
    PriceGap Down,
    PricesClose Up,
    /// Everything that could tell two articles apart is stated by both, and alike.
    SameDesignation Up,
    /// From here on: the pair among its competitors. The first is the log-odds from the features above.
    Affinity Up,
    /// Over the offer's next best product.
    Lead Up,
    IsBest Up,
    /// Over the supplier's next best offer for this product.
    RivalLead Up,
    IsUnrivalled Up,
    /// An exact key or a person has linked another of the supplier's offers to the product.
    IsTaken Down,
    /// The log-odds that an offer of the smaller side has a match at all.
    Overlap NotForTrees,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence(pub [f32; FEATURES.len()]);

impl Default for Evidence {
    fn default() -> Self {
        Self([0.0; FEATURES.len()])
    }
}

impl Evidence {
    /// `None` if it was stored by a version with other features.
    pub fn from_stored(values: &[f32]) -> Option<Self> {
        values.try_into().ok().map(Self)
    }

    /// What speaks for the pair, in a person's terms.
    pub(crate) fn reasons(&self) -> Vec<Reason> {
        let has_mpn = self[Feature::MpnEqual].max(self[Feature::MpnContained]) > 0.0;
        let reasons = [
            (Reason::SameMpn, has_mpn),
            (Reason::SameModelNumber, !has_mpn && self[Feature::CodeContained] > 0.3),
            (Reason::SameDesignation, self[Feature::SameDesignation] > 0.0),
            (Reason::SameBrand, self[Feature::BrandSame] > 0.0),
            (Reason::SameRatings, self[Feature::MeasuresAgree] > 0.0 && self[Feature::RatingsDiffer] == 0.0),
            (Reason::SimilarName, self[Feature::CoveredMore] >= 0.5),
            (Reason::SimilarPrice, self[Feature::PricesClose] >= 0.5),
        ];
        reasons.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)).collect()
    }
}

impl Index<Feature> for Evidence {
    type Output = f32;

    fn index(&self, feature: Feature) -> &f32 {
        &self.0[feature as usize]
    }
}

impl IndexMut<Feature> for Evidence {
    fn index_mut(&mut self, feature: Feature) -> &mut f32 {
        &mut self.0[feature as usize]
    }
}
