//! The words of `lexicon.txt` and the built-in brands, by their folded spelling.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use offerline_domain::Text;

use super::{Dimension, squash};
use crate::brands::built_in_lines;

/// Folded, so some look Latin.
const RUSSIAN_ENDINGS: [char; 11] = ['a', 'e', 'и', 'o', 'y', 'ы', 'э', 'ю', 'я', 'й', 'ь'];
const MIN_STEM_CHARS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Filler,
    Unit(Dimension, f64),
    Measure(Dimension, f64),
    /// Each of these three has a bit for each of its lines.
    Variant(u32),
    Edition(u32),
    Platform(u32),
    Breaker,
    Brand,
    Synonym,
}

/// What a word does in a name, when two names are set side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Word,
    /// A number, a letter or two, or a part of a model number.
    Mark,
    /// Says that a mark follows: `тип`, `size`.
    Label,
    /// Says what all goods of the series are, so a name may leave it out.
    Plain,
    For,
    Kit,
}

pub struct Entry {
    pub meaning: Meaning,
    /// The first spelling of its line.
    pub canonical: Text,
}

#[derive(Default)]
struct Lexicon {
    words: HashMap<Text, Entry>,
    stems: HashMap<Text, Entry>,
    /// Apart, because they are units only after a number: `a`, `w`.
    units: HashMap<Text, Entry>,
    /// Apart, because a word may have a meaning as well.
    roles: HashMap<Text, Role>,
    placeholders: HashSet<Text>,
    legal_forms: HashSet<Text>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let (mut lexicon, mut lines_of_kind) = (Lexicon::default(), HashMap::<&str, u32>::default());
    let lines = include_str!("lexicon.txt").lines().filter(|line| !line.starts_with('#'));
    for (head, spellings) in lines.filter_map(|line| line.split_once(": ")) {
        let number = lines_of_kind.entry(head).or_default();
        lexicon.add_line(head, *number, spellings);
        *number += 1;
    }
    for line in built_in_lines() {
        let single_words = line.split(", ").filter(|spelling| spelling.chars().all(char::is_alphabetic));
        if let Some(first) = line.split(", ").next().filter(|first| !first.contains(' ')) {
            let entry = || Entry { meaning: Meaning::Brand, canonical: squash(first) };
            lexicon.words.extend(single_words.map(|spelling| (squash(spelling), entry())));
        }
    }
    lexicon
});

impl Lexicon {
    fn add_roles(&mut self, role: Role, spellings: &str) {
        self.roles.extend(spellings.split(' ').map(|spelling| (squash(spelling), role)));
    }

    fn add_line(&mut self, head: &str, number: u32, spellings: &str) {
        let amount = |text: &str| text.parse().expect("the lexicon's amounts are numbers");
        let meaning = match head.split(' ').collect::<Vec<_>>()[..] {
            ["placeholder"] => return self.placeholders.extend(spellings.split(' ').map(squash)),
            ["legal"] => return self.legal_forms.extend(spellings.split(' ').map(squash)),
            ["label"] => return self.add_roles(Role::Label, spellings),
            ["plain"] => return self.add_roles(Role::Plain, spellings),
            ["for"] => return self.add_roles(Role::For, spellings),
            ["kit"] => return self.add_roles(Role::Kit, spellings),
            ["filler"] => Meaning::Filler,
            ["unit", dimension, factor] => Meaning::Unit(Dimension::named(dimension), amount(factor)),
            ["measure", dimension, value] => Meaning::Measure(Dimension::named(dimension), amount(value)),
            ["colour"] => Meaning::Measure(Dimension::Colour, number.into()),
            ["variant"] => Meaning::Variant(1 << number),
            ["edition"] => Meaning::Edition(1 << number),
            ["platform"] => Meaning::Platform(1 << number),
            ["breaker"] => Meaning::Breaker,
            ["same"] => Meaning::Synonym,
            _ => panic!("the lexicon has an unknown kind: {head}"),
        };
        let canonical = squash(spellings.split(' ').next().unwrap_or_default());
        for spelling in spellings.split(' ') {
            let table = match meaning {
                Meaning::Unit(..) => &mut self.units,
                _ if spelling.ends_with('*') => &mut self.stems,
                _ => &mut self.words,
            };
            table.insert(squash(spelling), Entry { meaning, canonical: canonical.clone() });
        }
    }
}

/// Without a Russian ending or an English plural.
pub fn stem(word: &str, is_cyrillic: bool) -> &str {
    let stem =
        if is_cyrillic { word.trim_end_matches(RUSSIAN_ENDINGS) } else { word.strip_suffix('s').unwrap_or(word) };
    if stem.chars().nth(MIN_STEM_CHARS - 1).is_some() { stem } else { word }
}

pub fn look_up(word: &str, is_cyrillic: bool) -> Option<&'static Entry> {
    LEXICON.words.get(word).or_else(|| is_cyrillic.then(|| LEXICON.stems.get(stem(word, true))).flatten())
}

pub fn unit(word: &str, is_cyrillic: bool) -> Option<(Dimension, f64)> {
    // Folding makes the Cyrillic letter for volts a `b`, which after a number in Latin is no unit.
    let word = if is_cyrillic && word == "b" { "v" } else { word };
    let entry = LEXICON.units.get(word).or_else(|| is_cyrillic.then(|| LEXICON.units.get(stem(word, true))).flatten());
    match entry?.meaning {
        Meaning::Unit(dimension, factor) => Some((dimension, factor)),
        _ => None,
    }
}

pub fn role(word: &str, is_cyrillic: bool) -> Option<Role> {
    LEXICON.roles.get(word).or_else(|| LEXICON.roles.get(stem(word, is_cyrillic))).copied()
}

/// Whether a token's text is a brand, or another word that a name may as well leave out.
pub fn is_plain(token: &str) -> bool {
    matches!(role(token, false), Some(Role::Plain | Role::Label))
        || look_up(token, true).is_some_and(|it| matches!(it.meaning, Meaning::Brand | Meaning::Breaker))
}

pub fn is_placeholder(squashed: &str) -> bool {
    LEXICON.placeholders.contains(squashed)
}

pub fn is_legal_form(squashed: &str) -> bool {
    LEXICON.legal_forms.contains(squashed)
}
