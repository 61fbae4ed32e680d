//! Differences that keep a link by text from being automatic, however alike the rest is.

use offerline_domain::Text;
use offerline_domain::buying::Canonical;

use super::Profile;
use super::codes::Codes;
use super::contrast::{Bond, Contrast};
use crate::Reason;
use crate::text::{Dimension, Kind, Measure};

/// Calls `each` with every dimension that both state, and whether they agree in it. A name may leave out some of the
/// other's values, as `black` does of `black/red`.
pub(super) fn compare_measures(a: &Profile, b: &Profile, mut each: impl FnMut(Dimension, bool)) {
    let same_dimension = |x: &Measure, y: &Measure| x.dimension == y.dimension;
    for mine in a.wording.measures.chunk_by(same_dimension) {
        if let Some(theirs) = b.wording.measures.chunk_by(same_dimension).find(|it| same_dimension(&it[0], &mine[0])) {
            let is_within = |some: &[Measure], all: &[Measure]| some.iter().all(|it| all.contains(it));
            each(mine[0].dimension, is_within(mine, theirs) || is_within(theirs, mine));
        }
    }
}

/// Suppliers weigh and measure with or without the packaging, and each has its own discount groups.
const INEXACT_TRAITS: [&str; 5] = ["weight", "width", "height", "depth", "discount_group"];

fn trait_conflicts(a: &Profile, b: &Profile) -> impl Iterator<Item = Reason> {
    let values = a.traits.chunk_by(|x, y| x.name == y.name).filter(|it| !INEXACT_TRAITS.contains(&it[0].name.as_str()));
    let conflicts = |values: &&[Canonical]| {
        !values.iter().any(|it| b.traits.contains(it)) && b.traits.iter().any(|it| it.conflicts_with(&values[0]))
    };
    values.filter(conflicts).map(|values| match values[0].name.as_str() {
        "poles" => Reason::DifferentPoles,
        "colour" => Reason::DifferentColour,
        "volume" => Reason::DifferentCapacity,
        "length" | "cross_section" | "cores" => Reason::DifferentSize,
        _ => Reason::DifferentRating,
    })
}

/// Whether both have a part number, and neither has the other's, even in its name.
pub(super) fn mpns_differ(a: &Profile, b: &Profile) -> bool {
    let has = |one: &Profile, mpn: &Text| one.wording.codes.iter().any(|code| code.text == *mpn);
    a.mpn.as_ref().zip(b.mpn.as_ref()).is_some_and(|(mine, theirs)| !has(b, mine) && !has(a, theirs))
}

/// Whether both have a brand, and neither mentions the other's.
pub(super) fn brands_differ(a: &Profile, b: &Profile) -> bool {
    a.brand.is_some() && b.brand.is_some() && a.brand != b.brand && !mentions_brand(a, b) && !mentions_brand(b, a)
}

pub(super) fn mentions_brand(one: &Profile, of: &Profile) -> bool {
    let is_named = |brand: &str| brand.len() > 2 && one.wording.squashed.contains(brand);
    let has_word = |word| one.brand_words.first() == Some(word) || one.wording.tokens.iter().any(|it| it.term == *word);
    of.brand.as_deref().is_some_and(is_named) || of.brand_words.first().is_some_and(has_word)
}

/// In pack size, ratings, poles, colour, capacity or size.
pub fn measure_conflicts(a: &Profile, b: &Profile) -> Vec<Reason> {
    let mut found: Vec<Reason> = trait_conflicts(a, b).collect();
    compare_measures(a, b, |dimension, agrees| found.extend((!agrees).then(|| dimension.conflict())));
    found
}

/// Whether each name has a number that the other lacks, other than a measure's: `ЩРН-12` and `ЩРН 24`.
fn numbers_differ(a: &Profile, b: &Profile) -> bool {
    let has_own = |one: &Profile, other: &Profile| {
        let numbers = one.wording.tokens.iter().filter(|it| it.kind != Kind::Amount && it.is_a_number());
        numbers.into_iter().any(|it| other.wording.tokens.iter().all(|theirs| theirs.term != it.term))
    };
    has_own(a, b) && has_own(b, a)
}

fn bond(a: &Profile, b: &Profile, share_a_model: bool) -> Bond {
    match (a.claims_to_be(b), b.claims_to_be(a)) {
        (true, true) => Bond::PartNumber,
        (mine, theirs) if mine || theirs || share_a_model => Bond::Model,
        _ if a.wording.codes.is_empty() && b.wording.codes.is_empty() => Bond::None,
        _ => Bond::Series,
    }
}

fn colours(of: &Profile) -> Vec<&Measure> {
    of.wording.measures.iter().filter(|it| it.dimension == Dimension::Colour).collect()
}

/// Whether one name counts several pieces, and the other listing says nothing of a pack.
fn only_one_is_a_pack(one: &Profile, other: &Profile) -> bool {
    let single = Measure::new(Dimension::Pack, 1.0);
    let is_stated = |pack| other.pack_size.is_some_and(|size| Measure::new(Dimension::Pack, size.into()) == pack);
    let mut packs = one.wording.measures.iter().filter(|it| it.dimension == Dimension::Pack);
    !other.states(Dimension::Pack) && packs.any(|&pack| pack > single && !is_stated(pack)) && !one.claims_to_be(other)
}

pub fn conflicts(a: &Profile, b: &Profile) -> Vec<Reason> {
    let codes = Codes::compare(a, b);
    let colours = [a, b].map(colours);
    let (have_colours, have_same_colours) = (colours.iter().all(|it| !it.is_empty()), colours[0] == colours[1]);
    // Suppliers spell a colour's suffix as they like: `212BK`, `212/BLK`.
    let is_one_finish = have_colours && have_same_colours && codes.differ_only_in_suffix();
    let models_differ =
        mpns_differ(a, b) || codes.differ() && !is_one_finish || !codes.share_one() && numbers_differ(a, b);
    let (contrast, bond) = (Contrast::of(a, b), bond(a, b, codes.share_one() || is_one_finish));
    let mut found = measure_conflicts(a, b);
    let others = [
        (Reason::DifferentGtin, a.gtin.zip(b.gtin).is_some_and(|(mine, theirs)| mine != theirs)),
        (Reason::DifferentPackSize, a.pack_size.zip(b.pack_size).is_some_and(|(mine, theirs)| mine != theirs)),
        (Reason::DifferentColour, have_colours && !have_same_colours && !codes.share_any()),
        (Reason::DifferentWords, contrast.words_differ(bond)),
        (
            Reason::DifferentVariant,
            contrast.one_is_an_accessory() || contrast.one_is_a_kit() || contrast.marks_differ(bond),
        ),
        (Reason::DifferentPackSize, only_one_is_a_pack(a, b) || only_one_is_a_pack(b, a)),
        (Reason::DifferentBrand, brands_differ(a, b)),
        (Reason::DifferentModelNumber, models_differ),
        (Reason::DifferentVariant, a.wording.variants != b.wording.variants),
    ];
    found.extend(others.into_iter().filter_map(|(reason, holds)| holds.then_some(reason)));
    crate::index::in_order(found)
}
