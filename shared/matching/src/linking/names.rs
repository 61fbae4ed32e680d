//! What two offers' names say about a link that a key proposes.

use crate::scoring::{Profile, conflicts, measure_conflicts};
use crate::text::{Dimension, Kind, Token, Wording};

/// Two names that share fewer of the shorter one's trigrams are for different things.
const ALIKE: f32 = 0.5;
/// Names that differ in more words than this are worded differently throughout.
const MAX_SWAPPED_WORDS: usize = 2;
/// Prices of the same amount are closer than this, and closer to each other than to a piece's and a pack's.
const MAX_PRICE_RATIO: f32 = 2.0;

fn name(of: &Profile) -> &[Token] {
    &of.wording.tokens[..of.name_tokens]
}

fn has(profile: &Profile, token: &Token) -> bool {
    profile.wording.tokens.iter().any(|it| it.term == token.term)
}

fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
    a.is_some() && b.is_some() && a != b
}

pub(super) fn is_one_nameless(a: &Profile, b: &Profile) -> bool {
    a.name_tokens.min(b.name_tokens) == 0
}

/// An offer with no name is like any.
pub(super) fn are_alike(a: &Profile, b: &Profile) -> bool {
    is_one_nameless(a, b) || a.trigrams.overlap(&b.trigrams).0 >= ALIKE
}

/// The letters tell `type A` from `type C`, which are fillers, and the tokens tell `1/2` from `12`.
pub(super) fn have_same_words(a: &Profile, b: &Profile) -> bool {
    a.wording.squashed == b.wording.squashed && name(a).iter().map(|it| it.term).eq(name(b).iter().map(|it| it.term))
}

/// Whether two of one supplier's SKUs are one article listed twice. Its variants may differ in a single letter.
pub(super) fn are_twins(a: &Profile, b: &Profile) -> bool {
    have_same_words(a, b) && !differ(&a.mpn, &b.mpn) && !differ(&a.brand, &b.brand) && !clash(a, b)
}

pub(super) fn clash(a: &Profile, b: &Profile) -> bool {
    differ(&a.gtin, &b.gtin) || !measure_conflicts(a, b).is_empty()
}

/// The words of a name that do not just repeat its brand or part number.
fn own_words(of: &Profile) -> impl Iterator<Item = &Token> {
    let is_in_a_key = |it: &Token| {
        of.brand_words.contains(&it.term) || of.brand.iter().chain(&of.mpn).any(|key| key.contains(it.text.as_str()))
    };
    name(of).iter().filter(move |it| it.kind != Kind::Amount && !is_in_a_key(it))
}

/// Other than the keys, an amount or a colour, which all kinds of goods share.
pub(super) fn share_a_word(a: &Profile, b: &Profile) -> bool {
    own_words(a).any(|word| has(b, word) && Wording::of(&word.text).measures.is_empty())
}

/// `Розетка с заземлением` and `Вилка с заземлением`.
pub(super) fn swap_a_word(a: &Profile, b: &Profile) -> bool {
    let [mine, theirs] = [(a, b), (b, a)].map(|(one, other)| own_words(one).filter(|it| !has(other, it)).count());
    mine.min(theirs) > 0 && mine.max(theirs) <= MAX_SWAPPED_WORDS
}

fn shared_tokens(a: &Profile, b: &Profile) -> usize {
    name(a).iter().filter(|it| has(b, it)).count()
}

/// Whether the names would speak for the link without the key.
pub(super) fn agree(a: &Profile, b: &Profile) -> bool {
    let share_half = 4 * shared_tokens(a, b) >= a.name_tokens + b.name_tokens;
    let are_close = have_same_words(a, b) || share_half && share_a_word(a, b) && !swap_a_word(a, b);
    !is_one_nameless(a, b) && are_close && conflicts(a, b).is_empty()
}

/// Whether only one name states a pack, and neither a pack size nor the prices show that both sell the same amount.
pub(super) fn may_be_piece_and_pack(a: &Profile, b: &Profile) -> bool {
    let pieces = |of: &Profile| {
        let pack = of.wording.measures.iter().find(|it| it.dimension == Dimension::Pack);
        pack.map(|it| it.value as f32 / 1000.0)
    };
    let (pieces, pack, piece) = match (pieces(a), pieces(b)) {
        (Some(pieces), None) => (pieces, a, b),
        (None, Some(pieces)) => (pieces, b, a),
        _ => return false,
    };
    let are_priced_alike = a.price.zip(b.price).is_some_and(|((mine, currency), (theirs, other_currency))| {
        currency == other_currency && (mine / theirs).max(theirs / mine) < pieces.sqrt().min(MAX_PRICE_RATIO)
    });
    pieces > 1.0 && !are_priced_alike && pack.pack_size != Some(pieces) && piece.pack_size != Some(pieces)
}

/// How well `row` answers to `subject`, for comparing with other rows. Being shorter than they are is no merit.
pub(super) fn fit(subject: &Profile, row: &Profile) -> (bool, usize, bool) {
    (subject.mpn.is_some() && subject.mpn == row.mpn, shared_tokens(subject, row), have_same_words(subject, row))
}

/// The position of the one row that `subject` is, among rows that all have its key. Their order does not matter.
pub(super) fn single_out(
    subject: &Profile,
    rows: &[&Profile],
    are_one: impl Fn(&Profile, &Profile) -> bool,
) -> Option<usize> {
    let fits: Vec<_> = rows.iter().map(|row| (!clash(subject, row)).then(|| fit(subject, row))).collect();
    let (best_fit, best) = fits.iter().zip(0..).filter_map(|(fit, at)| Some(((*fit)?, at))).max()?;
    let others: Vec<_> = rows.iter().zip(fits).filter(|(row, _)| !are_one(row, rows[best])).collect();
    let others = || others.iter().filter(|(row, _)| !std::ptr::eq(**row, rows[best]));
    let words = |of| name(of).iter().filter(|it| it.kind == Kind::Word).map(|it| it.term);

    let is_ahead = others().all(|(_, fit)| *fit < Some(best_fit));
    let has_the_part_number = best_fit.0 && others().all(|(row, _)| row.mpn != subject.mpn);
    // The key then names a series, and the measures name the article.
    let are_other_ratings = others().all(|(row, fit)| fit.is_none() && words(row).eq(words(rows[best])));
    (is_ahead && (has_the_part_number || are_other_ratings || agree(subject, rows[best]))).then_some(best)
}
