//! What each of two names says that the other listing does not.

use super::Profile;
use crate::text::{Piece, Role, outline};

/// A shorter word turns up inside others by chance.
const MIN_INNER_CHARS: usize = 3;
const MIN_ABBREVIATION_CHARS: usize = 4;
const MAX_ENDING_CHARS: usize = 2;
/// How far after "for" the goods that an accessory fits are named.
const TARGET_PIECES: usize = 4;
/// Names that differ in more words than this are worded differently throughout, which the scorer weighs.
const MAX_SWAPPED_WORDS: usize = 2;

/// What ties two listings together apart from their words. The stronger it is, the more the words may differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bond {
    /// Neither has a model number.
    None,
    /// Model numbers that are short, common or not shared.
    Series,
    /// A long and rare model number, or one's part number in the other's name.
    Model,
    /// Each gives the same as its own.
    PartNumber,
}

struct Side<'a> {
    profile: &'a Profile,
    pieces: Vec<Piece>,
    /// The positions of those that the other listing lacks.
    own: Vec<usize>,
}

pub struct Contrast<'a>([Side<'a>; 2]);

/// One word with another ending, or cut short as Russian lists do: `оцинк.`
fn are_forms(a: &Piece, b: &Piece) -> bool {
    let (short, long) = if a.text.len() <= b.text.len() { (a, b) } else { (b, a) };
    long.text.strip_prefix(short.text.as_str()).is_some_and(|rest| {
        let is_ending = rest.chars().count() <= MAX_ENDING_CHARS;
        let is_long = short.role != Role::Mark && short.text.chars().count() >= MIN_ABBREVIATION_CHARS;
        rest.is_empty() || is_long && (is_ending || short.is_cyrillic)
    })
}

impl Side<'_> {
    /// `ВВГ нг` has all of `ВВГнг`, but `АВВГ` does not have `ВВГ`.
    fn has(&self, piece: &Piece, of: &Self) -> bool {
        let (written, Profile { wording, text, brand, mpn, .. }) = (piece.written.as_str(), self.profile);
        let hides_it =
            |it: &Piece| it.written.contains(written) && !of.profile.wording.squashed.contains(it.written.as_str());
        let is_in_a_field =
            || [Some(text), brand.as_ref(), mpn.as_ref()].iter().flatten().any(|it| it.contains(written));
        let chars = written.chars().count();
        self.pieces.iter().any(|it| are_forms(it, piece))
            || chars > 1 && wording.squashed.contains(written) && !self.pieces.iter().any(hides_it)
            || chars >= MIN_INNER_CHARS && is_in_a_field()
    }

    fn is_brand(&self, piece: &Piece) -> bool {
        // A Cyrillic mark only looks like a short brand: `НР` is a thread.
        let is_it = |brand: &str| match piece.role {
            Role::Mark => brand == piece.text && !piece.is_cyrillic,
            _ => brand.contains(piece.text.as_str()),
        };
        self.profile.brand.as_deref().is_some_and(is_it)
    }

    fn own(&self, role: Role) -> impl Iterator<Item = (usize, &Piece)> {
        self.own.iter().map(|&at| (at, &self.pieces[at])).filter(move |(_, it)| it.role == role)
    }

    /// Leaves out the brand, and a lone letter or number, which one supplier writes and the next does not.
    fn own_words(&self) -> impl Iterator<Item = &Piece> {
        let is_a_word = |it: &Piece| match it.role {
            Role::Word | Role::Plain => true,
            Role::Mark => !it.is_a_number() && !it.is_in_a_code && it.text.chars().count() > 1,
            Role::Label | Role::For | Role::Kit => false,
        };
        self.own.iter().map(|&at| &self.pieces[at]).filter(move |it| is_a_word(it) && !self.is_brand(it))
    }

    fn before(&self, at: usize) -> Option<&str> {
        self.pieces[..at].last().map(|it| it.text.as_str())
    }

    /// What comes before "for".
    fn subject(&self) -> &[Piece] {
        self.pieces.split(|it| it.role == Role::For).next().unwrap_or_default()
    }

    /// Whether it names something else, and then what the other is as the thing that this is for.
    fn is_for(&self, other: &Self) -> bool {
        let (subject, theirs) = (self.subject(), other.subject());
        let is_among = |piece: &Piece, pieces: &[Piece]| pieces.iter().any(|it| are_forms(it, piece));
        let names_the_other = |it: &Piece| {
            let is_telling = it.is_in_a_code || it.is_a_number() || other.is_brand(it);
            is_among(it, theirs) && !is_among(it, subject) && (is_telling || are_forms(it, &theirs[0]))
        };
        self.own.first().is_some_and(|&at| at < subject.len())
            && self.pieces[subject.len()..].iter().skip(1).take(TARGET_PIECES).any(names_the_other)
    }

    /// A Russian name starts with what the thing is: `Катушка контактора` is no `контактор`.
    fn has_another_noun_than(&self, other: &Self) -> bool {
        let is_a_noun = |it: &Piece| it.is_cyrillic && it.role == Role::Word && !it.is_in_a_code;
        self.own.first() == Some(&0) && is_a_noun(&self.pieces[0]) && other.pieces.iter().any(is_a_noun)
    }

    fn shared(&self) -> impl Iterator<Item = &Piece> {
        let pieces = self.pieces.iter().enumerate();
        pieces.filter(|(at, it)| !self.own.contains(at) && it.role != Role::Label).map(|(_, it)| it)
    }
}

impl<'a> Contrast<'a> {
    pub fn of(a: &'a Profile, b: &'a Profile) -> Self {
        // Equal names are common, and need no reading.
        let read = |one: &Profile| if a.name == b.name { Vec::new() } else { outline(&one.name) };
        let [mut a, mut b] = [a, b].map(|profile| Side { profile, pieces: read(profile), own: Vec::new() });
        let own = |one: &Side<'_>, other: &Side<'_>| {
            (0..one.pieces.len()).filter(|&at| !other.has(&one.pieces[at], one)).collect()
        };
        (a.own, b.own) = (own(&a, &b), own(&b, &a));
        Self([a, b])
    }

    /// Whether it holds of a listing that does not give the other's part number as its own.
    fn either(&self, holds: impl Fn(&Side<'_>, &Side<'_>) -> bool) -> bool {
        let [a, b] = &self.0;
        [(a, b), (b, a)].into_iter().any(|(one, other)| holds(one, other) && !one.profile.claims_to_be(other.profile))
    }

    /// `Кейс для дрели DF333` and `Дрель DF333`.
    pub fn one_is_an_accessory(&self) -> bool {
        self.either(|one, other| one.is_for(other))
    }

    pub fn one_is_a_kit(&self) -> bool {
        let says_kit = |side: &Side<'_>| side.pieces.iter().any(|it| it.role == Role::Kit);
        self.either(|one, other| one.own(Role::Kit).next().is_some() && !says_kit(other))
    }

    /// A word in the place of another (`ПВХ` and `ПНД`), or added to all that the other name says (`Zero`).
    pub fn words_differ(&self, bond: Bond) -> bool {
        let [a, b] = &self.0;
        let [mine, theirs] = [a, b].map(|side| side.own_words().count());
        let words = || a.own_words().chain(b.own_words());
        let (is_a_swap, are_few) = (mine.min(theirs) > 0, mine.max(theirs) <= MAX_SWAPPED_WORDS);
        let adds = |one: &Side<'_>| one.own_words().any(|it| it.role != Role::Plain);
        let is_an_addition = !is_a_swap && self.either(|one, _| adds(one));
        match bond {
            // Two makers may well use one number.
            _ if is_a_swap && !self.share_a_word_or_brand() => true,
            Bond::None => is_an_addition || is_a_swap,
            Bond::Series => is_an_addition || is_a_swap && are_few,
            // English shop titles describe one model in ever other words. Russian lists name goods by fixed terms.
            Bond::Model if is_a_swap && words().all(|it| it.is_cyrillic) => true,
            Bond::Model if self.either(|one, other| one.has_another_noun_than(other)) => true,
            Bond::Model => {
                let is_one_for_one = (mine, theirs) == (1, 1);
                let stands_out = !self.are_worded_freely() && (is_one_for_one || self.is_in_one_order());
                (is_an_addition || is_a_swap && are_few) && (stands_out || a.profile.is_priced_apart(b.profile))
            }
            Bond::PartNumber => false,
        }
    }

    fn share_a_word_or_brand(&self) -> bool {
        let [mine, theirs] = self.0.each_ref().map(|side| &side.profile.brand);
        mine.is_some() && mine == theirs
            || self.0.iter().flat_map(Side::shared).any(|it| matches!(it.role, Role::Word | Role::Plain))
    }

    /// As shops' titles are: one ends in its part number, or each has a number of the shop's own.
    fn are_worded_freely(&self) -> bool {
        self.0.iter().any(|side| side.profile.closing_part_number.is_some())
            || self.0.iter().all(|side| side.own(Role::Mark).any(|(_, it)| it.is_in_a_code))
    }

    /// Whether what they share comes in the same order, as when one name was made from the other.
    fn is_in_one_order(&self) -> bool {
        self.0[0].shared().zip(self.0[1].shared()).all(|(mine, theirs)| are_forms(mine, theirs))
    }

    /// A mark in the place of another, or marks as the only difference: `тип A` and `тип AC`, `A2` and `A4`.
    pub fn marks_differ(&self, bond: Bond) -> bool {
        let [a, b] = &self.0;
        let is_all = bond < Bond::Model && a.own(Role::Word).chain(b.own(Role::Word)).next().is_none();
        // Suppliers cut a model number's suffix short: `1031WH`, `1031W`.
        let is_cut = |long: &Piece, short: &Piece| {
            bond >= Bond::Model
                && long.is_in_a_code
                && !long.is_a_number()
                && long.text.starts_with(short.text.as_str())
        };
        let clash = |(here, mine): (usize, &Piece), (there, theirs): (usize, &Piece)| {
            mine.is_a_number() == theirs.is_a_number()
                && (is_all || a.before(here) == b.before(there) && mine.is_in_a_code == theirs.is_in_a_code)
                && !is_cut(mine, theirs)
                && !is_cut(theirs, mine)
        };
        bond < Bond::PartNumber && a.own(Role::Mark).any(|mine| b.own(Role::Mark).any(|theirs| clash(mine, theirs)))
    }
}
