//! Loads `vocabulary.txt` and finds its phrases in a header.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::Field;
use crate::value::folded;

const LONGEST_PHRASE_WORDS: usize = 4;

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::parse(include_str!("vocabulary.txt")));

/// A `[word ...]` section of the vocabulary.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    Filler,
    Price,
    SecondPrice,
    Own,
    Purchase,
    List,
    Sale,
    Recommended,
    Other,
    ExVat,
    WithVat,
    From,
    Per,
    Piece,
    Cents,
    Thousands,
    NotPrice,
    Stock,
    Count,
    NotStock,
    Code,
    NotCode,
    Gtin,
    Name,
    NotName,
    Total,
    Sum,
    Delete,
    Keep,
}

/// A field that a header may stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    pub field: Field,
    /// Among columns for one field, the lowest wins.
    pub rank: u32,
    /// It holds only if the column's values suit the field.
    pub is_doubtful: bool,
}

/// A word of a header, or several that the vocabulary lists together.
#[derive(Clone, Debug)]
pub struct Word {
    pub written: String,
    pub folded: String,
    tags: u32,
}

impl Word {
    pub fn is(&self, tags: &[Tag]) -> bool {
        tags.iter().any(|tag| self.tags & 1 << *tag as u32 != 0)
    }

    pub fn number(&self) -> Option<u32> {
        self.folded.parse().ok()
    }
}

#[derive(Default)]
struct Vocabulary {
    /// By the header's letters, without spaces.
    headers: HashMap<String, Vec<Meaning>>,
    phrases: HashMap<String, u32>,
    starts: Vec<(String, u32)>,
    ends: Vec<(String, u32)>,
}

impl Vocabulary {
    fn parse(text: &str) -> Self {
        fn named<'a, T: Deserialize<'a>>(name: &'a str) -> T {
            T::deserialize(StrDeserializer::<Error>::new(name)).expect("the vocabulary's sections are fields and tags")
        }
        let (mut vocabulary, mut section, mut rank) = (Self::default(), "", 0);
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') {
                section = line.trim_matches(['[', ']']);
            } else if let Some(tag) = section.strip_prefix("word ") {
                line.split(", ").for_each(|phrase| vocabulary.add_phrase(phrase, 1 << named::<Tag>(tag) as u32));
            } else {
                let (field, is_doubtful) = (named(section), line.starts_with('?'));
                for header in line.split(',') {
                    rank += 1;
                    let meanings = vocabulary.headers.entry(folded(header).replace(' ', "")).or_default();
                    meanings.push(Meaning { field, rank, is_doubtful });
                }
            }
        }
        vocabulary
    }

    fn add_phrase(&mut self, phrase: &str, tag: u32) {
        if phrase.starts_with('*') {
            self.ends.push((folded(phrase), tag));
        } else if phrase.ends_with('*') {
            self.starts.push((folded(phrase), tag));
        } else {
            let words: Vec<_> = split(phrase).into_iter().map(folded).collect();
            *self.phrases.entry(words.join(" ")).or_default() |= tag;
        }
    }

    fn tags_of(&self, word: &str) -> u32 {
        let starts = self.starts.iter().filter(|(start, _)| word.starts_with(start));
        let ends = self.ends.iter().filter(|(end, _)| word.ends_with(end));
        starts.chain(ends).fold(self.phrases.get(word).copied().unwrap_or(0), |tags, (_, tag)| tags | tag)
    }
}

/// What the vocabulary lists for a header of exactly these words.
pub fn meanings_of<'a>(words: impl IntoIterator<Item = &'a Word>) -> &'static [Meaning] {
    let letters: String = words.into_iter().flat_map(|word| word.folded.split(' ')).collect();
    VOCABULARY.headers.get(&letters).map_or(&[], Vec::as_slice)
}

/// The words of `text`, with the longest listed phrases taken as one.
pub fn words_of(text: &str) -> Vec<Word> {
    let written = split(text);
    let plain: Vec<String> = (written.iter())
        .map(|word| match *word {
            "№" | "#" | "°" | "º" => "no".to_owned(),
            "%" => "percent".to_owned(),
            word => folded(word),
        })
        .collect();
    let (mut words, mut at) = (Vec::<Word>::new(), 0);
    while at < plain.len() {
        let is_listed = |length: &usize| VOCABULARY.phrases.contains_key(&plain[at..at + length].join(" "));
        let length = (2..=LONGEST_PHRASE_WORDS.min(plain.len() - at)).rev().find(is_listed).unwrap_or(1);
        let folded = plain[at..at + length].join(" ");
        // The French N° is one word.
        if folded == "no" && words.last().is_some_and(|last| last.folded == "n") {
            words.pop();
        }
        words.push(Word { written: written[at..at + length].join(" "), tags: VOCABULARY.tags_of(&folded), folded });
        at += length;
    }
    words
}

/// Splits at punctuation, between letters and digits, and inside `camelCase`.
fn split(text: &str) -> Vec<&str> {
    let is_sign = |c| matches!(c, '№' | '#' | '°' | 'º' | '%');
    let is_part = |c: char| c.is_alphanumeric() || is_sign(c) || ('\u{300}'..='\u{36F}').contains(&c);
    let (mut words, mut start, mut last) = (Vec::new(), None, ' ');
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        // MwSt is an abbreviation, not two words.
        let is_hump = last.is_lowercase() && c.is_uppercase() && !text[..at].ends_with("Mw");
        let is_edge =
            !is_part(c) || is_hump || is_sign(c) || is_sign(last) || last.is_ascii_digit() != c.is_ascii_digit();
        if is_edge {
            words.extend(start.map(|start| &text[start..at]));
            start = is_part(c).then_some(at);
        }
        start = start.or(is_part(c).then_some(at));
        last = c;
    }
    words
}
