//! The evidence that two listings give by themselves.

use memchr::memmem;

use super::codes::Codes;
use super::conflicts::{brands_differ, compare_measures, mentions_brand, mpns_differ};
use super::{Evidence, Feature as F, Profile};
use crate::Reason;
use crate::text::{Dimension, Kind, Token, is_plain};

/// For a word that the other name has shortened, lengthened or joined to another.
const PARTIAL_CREDIT: f32 = 0.8;
const MIN_PARTIAL_BYTES: usize = 3;
/// A name starts with what the thing is, and ends with the seller's additions.
const START_TOKENS: usize = 4;
/// An added word may describe the goods or make them others, so the designation is only enough to ask a person.
const DESIGNATION_WITH_MORE_WORDS: f32 = 0.25;

/// How one listing's tokens fare in the other.
#[derive(Default)]
struct Coverage {
    weight: f32,
    found: f32,
    word_weight: f32,
    words_found: f32,
    start_weight: f32,
    start_found: f32,
    squares: f32,
    shared_squares: f32,
    rarest_shared: f32,
    rarest_missing: f32,
    unexplained: f32,
    numbers_shared: f32,
    numbers_missing: f32,
    /// Also those inside model numbers.
    digits_missing: f32,
    /// Letters and digits that are neither a word nor an amount: `ВА`, `47`.
    marks_shared: f32,
    marks_missing: f32,
}

fn contains(text: &str, part: &str) -> bool {
    // Setting up a vectorised search costs more than it saves on a name.
    if text.len() < 64 { text.contains(part) } else { memmem::find(text.as_bytes(), part.as_bytes()).is_some() }
}

fn credit(token: &Token, other: &Profile) -> f32 {
    let (text, theirs) = (token.text.as_str(), &other.wording);
    if theirs.tokens.iter().any(|it| it.term == token.term) {
        return 1.0;
    }
    if text.len() < MIN_PARTIAL_BYTES {
        let is_in_a_code = token.kind == Kind::Fragment && theirs.codes.iter().any(|it| it.text.contains(text));
        return if is_in_a_code { PARTIAL_CREDIT } else { 0.0 };
    }
    let is_short_for =
        |it: &Token| it.kind == Kind::Word && it.text.len() >= MIN_PARTIAL_BYTES && text.starts_with(it.text.as_str());
    let is_partly_there = contains(&theirs.squashed, text)
        || other.mpn.as_ref().is_some_and(|mpn| mpn.contains(text))
        || token.kind == Kind::Word && theirs.tokens.iter().any(is_short_for);
    if is_partly_there { PARTIAL_CREDIT } else { 0.0 }
}

impl Coverage {
    fn of(one: &Profile, other: &Profile) -> Self {
        let mut sum = Self::default();
        for (position, token) in one.wording.tokens.iter().enumerate() {
            let (weight, credit) = (token.weight, credit(token, other));
            sum.squares += weight * weight;
            if credit == 1.0 {
                sum.shared_squares += weight * weight;
                sum.rarest_shared = sum.rarest_shared.max(weight);
            }
            // The brand has features of its own.
            if position >= one.name_tokens {
                continue;
            }
            sum.add(token, position, credit);
            if credit == 0.0 && (token.text.len() < MIN_PARTIAL_BYTES || !contains(&other.text, &token.text)) {
                sum.unexplained += weight;
            }
        }
        sum
    }

    fn add(&mut self, token: &Token, position: usize, credit: f32) {
        let (weight, found) = (token.weight, token.weight * credit);
        (self.weight, self.found) = (self.weight + weight, self.found + found);
        if position < START_TOKENS {
            (self.start_weight, self.start_found) = (self.start_weight + weight, self.start_found + found);
        }
        let (shared, missing) = (f32::from(credit == 1.0), f32::from(credit < 1.0));
        match token.kind {
            Kind::Word => {
                (self.word_weight, self.words_found) = (self.word_weight + weight, self.words_found + found);
                self.rarest_missing = self.rarest_missing.max(if credit == 0.0 { weight } else { 0.0 });
            }
            Kind::Number | Kind::Amount => {
                (self.numbers_shared, self.numbers_missing) =
                    (self.numbers_shared + shared, self.numbers_missing + missing);
            }
            Kind::Fragment | Kind::Code => {}
        }
        if token.is_a_number() {
            self.digits_missing += f32::from(credit == 0.0);
        }
        if matches!(token.kind, Kind::Number | Kind::Fragment)
            || token.kind == Kind::Word && token.text.chars().count() <= 2
        {
            (self.marks_shared, self.marks_missing) = (self.marks_shared + shared, self.marks_missing + missing);
        }
    }
}

fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub fn weigh(a: &Profile, b: &Profile) -> Evidence {
    let mut evidence = Evidence::default();
    let sides = [Coverage::of(a, b), Coverage::of(b, a)];
    weigh_words(&mut evidence, &sides);
    weigh_spelling(&mut evidence, a, b);
    weigh_codes(&mut evidence, a, b);
    weigh_variants(&mut evidence, a, b);
    weigh_brands_and_prices(&mut evidence, a, b);
    if has_same_designation(&evidence, &sides, a, b) {
        evidence[F::SameDesignation] = match adds_a_word(a, b) || adds_a_word(b, a) {
            false => 1.0,
            true if a.is_priced_apart(b) => 0.0,
            true => DESIGNATION_WITH_MORE_WORDS,
        };
    }
    evidence
}

fn weigh_words(evidence: &mut Evidence, sides: &[Coverage; 2]) {
    let mut both = |less, more, value: fn(&Coverage) -> f32| {
        let [mine, theirs] = sides.each_ref().map(value);
        (evidence[less], evidence[more]) = (mine.min(theirs), mine.max(theirs));
    };
    both(F::CoveredLess, F::CoveredMore, |it| share(it.found, it.weight));
    both(F::WordsCoveredLess, F::WordsCoveredMore, |it| share(it.words_found, it.word_weight));
    both(F::StartCoveredLess, F::StartCoveredMore, |it| share(it.start_found, it.start_weight));
    both(F::RarestMissingLess, F::RarestMissingMore, |it| it.rarest_missing);
    both(F::MissingWeightLess, F::MissingWeightMore, |it| (it.weight - it.found).ln_1p());
    both(F::UnexplainedLess, F::UnexplainedMore, |it| it.unexplained.ln_1p());
    both(F::NumbersMissingLess, F::NumbersMissingMore, |it| it.numbers_missing.min(3.0) / 2.0);
    let [mine, theirs] = sides;
    evidence[F::DigitsMissingLess] = mine.digits_missing.min(theirs.digits_missing).min(1.0);
    evidence[F::NumbersShared] = mine.numbers_shared.max(theirs.numbers_shared).min(4.0) / 2.0;
    evidence[F::Cosine] = share(mine.shared_squares, (mine.squares * theirs.squares).sqrt());
    evidence[F::SharedWeight] = mine.found.min(theirs.found).ln_1p();
    evidence[F::RarestShared] = mine.rarest_shared;
}

fn weigh_spelling(evidence: &mut Evidence, a: &Profile, b: &Profile) {
    (evidence[F::TrigramsOfShorter], evidence[F::TrigramsOfLonger]) = a.trigrams.overlap(&b.trigrams);
    evidence[F::WordPairs] = a.word_pairs.overlap(&b.word_pairs).0;
}

fn weigh_codes(evidence: &mut Evidence, a: &Profile, b: &Profile) {
    let codes = Codes::compare(a, b);
    evidence[F::CodeEqual] = codes.larger(|side| side.equal);
    evidence[F::CodeContained] = codes.larger(|side| side.contained);
    evidence[F::CodeInText] = codes.larger(|side| side.in_text);
    evidence[F::CodeMissingLess] = codes.smaller(|side| side.missing);
    evidence[F::CodeMissingMore] = codes.larger(|side| side.missing);
    evidence[F::CodeNear] = codes.smaller(|side| side.near);
    evidence[F::CodeNearInOtherDigits] = codes.smaller(|side| side.near_in_other_digits.into());
    evidence[F::CodeExtended] = codes.larger(|side| side.extended.into());

    let is_in = |one: &Profile, other: &Profile| {
        let mpn = one.mpn.as_deref()?;
        Some(other.wording.squashed.contains(mpn) || other.mpn.as_ref().is_some_and(|theirs| theirs.contains(mpn)))
    };
    let found = [is_in(a, b), is_in(b, a)];
    let is_contained = found.contains(&Some(true));
    let [mine, theirs] = [a, b].map(|it| it.mpn.as_ref().or(it.closing_part_number.as_ref()));
    evidence[F::MpnEqual] = (mine.is_some() && mine == theirs).into();
    evidence[F::MpnContained] = (is_contained || a.claims_to_be(b) || b.claims_to_be(a)).into();
    evidence[F::MpnExtended] = (is_contained && mpns_differ(a, b)).into();
    evidence[F::MpnsDiffer] = (found == [Some(false); 2]).into();
    evidence[F::MpnMissing] = (!is_contained && found.contains(&Some(false))).into();
}

fn weigh_variants(evidence: &mut Evidence, a: &Profile, b: &Profile) {
    compare_measures(a, b, |dimension, agrees| match dimension.conflict() {
        _ if agrees => evidence[F::MeasuresAgree] += 0.5,
        Reason::DifferentPackSize => evidence[F::PacksDiffer] = 1.0,
        Reason::DifferentColour => evidence[F::ColoursDiffer] = 1.0,
        // The section of a cable is as good as a rating. Lengths are often rounded, or of different parts.
        Reason::DifferentSize if !matches!(dimension, Dimension::Format | Dimension::Section) => {
            evidence[F::SizesDiffer] = 1.0
        }
        _ => evidence[F::RatingsDiffer] = 1.0,
    });
    evidence[F::MeasuresAgree] = evidence[F::MeasuresAgree].min(1.5);
    evidence[F::PackOnOneSide] = (a.states(Dimension::Pack) != b.states(Dimension::Pack)).into();
    evidence[F::ColourOnOneSide] = (a.states(Dimension::Colour) != b.states(Dimension::Colour)).into();
    let (a, b) = (&a.wording, &b.wording);
    evidence[F::VariantsDiffer] = (a.variants != b.variants).into();
    let [mine, theirs] =
        [a.editions & !b.editions, b.editions & !a.editions].map(|bits| bits.count_ones().min(2) as f32);
    (evidence[F::EditionsMissingLess], evidence[F::EditionsMissingMore]) = (mine.min(theirs), mine.max(theirs));
    evidence[F::PlatformsDiffer] = (a.platforms != 0 && b.platforms != 0 && a.platforms & b.platforms == 0).into();
}

fn weigh_brands_and_prices(evidence: &mut Evidence, a: &Profile, b: &Profile) {
    let is_same = a.brand.is_some() && a.brand == b.brand || mentions_brand(a, b) || mentions_brand(b, a);
    evidence[F::BrandSame] = is_same.into();
    evidence[F::BrandsDiffer] = (!is_same && brands_differ(a, b)).into();
    evidence[F::BrandMissing] = (!is_same && a.brand.is_some() != b.brand.is_some()).into();
    if let Some(gap) = a.price_gap(b) {
        (evidence[F::PricesKnown], evidence[F::PriceGap]) = (1.0, gap.min(2.5));
        evidence[F::PricesClose] = (-4.0 * gap).exp();
    }
}

fn adds_a_word(one: &Profile, other: &Profile) -> bool {
    let mut words = one.wording.tokens[..one.name_tokens].iter().filter(|it| it.kind == Kind::Word);
    words.any(|it| credit(it, other) == 0.0 && !is_plain(&it.text))
}

/// Technical goods are named by a series and its ratings.
fn has_same_designation(evidence: &Evidence, [mine, theirs]: &[Coverage; 2], a: &Profile, b: &Profile) -> bool {
    let (x, y) = (&a.wording.measures, &b.wording.measures);
    let (fewer, more) = if x.len() <= y.len() { (x, y) } else { (y, x) };
    let is_optional = |dimension| {
        matches!(dimension, Dimension::Breaking | Dimension::Voltage | Dimension::Protection | Dimension::Flux)
    };
    let objections = [F::VariantsDiffer, F::BrandsDiffer, F::EditionsMissingMore, F::MpnsDiffer, F::PacksDiffer];
    fewer.len() >= 2
        && fewer.iter().all(|it| more.contains(it))
        && more.iter().all(|it| fewer.contains(it) || is_optional(it.dimension))
        && mine.marks_shared.max(theirs.marks_shared) > 0.0
        && mine.marks_missing + theirs.marks_missing == 0.0
        && evidence[F::RarestMissingLess] == 0.0
        && objections.iter().all(|&feature| evidence[feature] == 0.0)
}
