//! What a text is made of, once spelling is set aside.

use offerline_domain::Text;

use super::atoms::{Atom, Atoms, Gap};
use super::lexicon::{self, Meaning};
use super::measures::Measured;
use super::{Dimension, Measure};
use crate::Term;

const MIN_CODE_BYTES: usize = 4;
/// Shorter runs of digits are mostly years and amounts.
const MIN_CODE_DIGITS: usize = 5;
/// Bounds the terms of one word.
const MAX_CODE_ATOMS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// A number that stands alone, such as a version.
    Number,
    /// The amount of a measure.
    Amount,
    /// Letters or digits inside a model number.
    Fragment,
    /// A model number, without its punctuation.
    Code,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub term: Term,
    pub text: Text,
    pub kind: Kind,
    /// How rare it is, from 0 to 1. Set once the index has been asked.
    pub weight: f32,
}

impl Token {
    pub fn new(text: &str, kind: Kind) -> Self {
        Self { term: Term::word(text), text: text.into(), kind, weight: 1.0 }
    }

    pub fn is_a_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Wording {
    pub squashed: String,
    /// In the text's order, each once.
    pub tokens: Vec<Token>,
    pub codes: Vec<Token>,
    /// The starts of model numbers, by which `DMC-FS3` finds `DMCFS3S`.
    pub code_starts: Vec<Term>,
    /// In order, each once.
    pub measures: Vec<Measure>,
    /// A built-in brand that the text names.
    pub brand: Option<Text>,
    pub variants: u32,
    pub editions: u32,
    pub platforms: u32,
}

/// A text's atoms, with the measures among them and what the lexicon says of the others.
pub(super) struct Reading {
    pub atoms: Atoms,
    pub measured: Measured,
    pub entries: Vec<Option<&'static lexicon::Entry>>,
}

impl Reading {
    pub fn of(text: &str) -> Self {
        let atoms = Atoms::of(text);
        let mut measured = Measured::of(&atoms);
        let entry = |(at, atom): (usize, &Atom)| {
            (!atom.is_number && !measured.is_used[at]).then(|| lexicon::look_up(atoms.text(at), atom.is_cyrillic))?
        };
        let mut entries: Vec<_> = atoms.list.iter().enumerate().map(entry).collect();
        // `LS` marks a cable, but `LS-Schalter` is one word.
        for (at, pair) in atoms.list.windows(2).enumerate() {
            if entries[at..at + 2].iter().flatten().any(|it| matches!(it.meaning, Meaning::Variant(_)))
                && let Some(whole) = lexicon::look_up(&atoms.squashed[pair[0].start..pair[1].end], false)
            {
                entries[at..at + 2].fill(Some(whole));
            }
        }
        let is_a_breaker =
            measured.measures.iter().any(|it| matches!(it.dimension, Dimension::Poles | Dimension::Breaking))
                || entries
                    .iter()
                    .flatten()
                    .any(|it| matches!(it.meaning, Meaning::Breaker | Meaning::Measure(Dimension::Poles, _)));
        if is_a_breaker {
            measured.read_curve(&atoms);
        }
        Self { atoms, measured, entries }
    }
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let Reading { atoms, measured, entries } = Reading::of(text);
        let mut wording =
            Self { tokens: Vec::with_capacity(atoms.list.len()), measures: measured.measures, ..Self::default() };
        let mut start = 0;
        for word in atoms.list.chunk_by(|_, next| next.gap != Gap::Space) {
            let is_used = &measured.is_used[start..start + word.len()];
            let is_code = is_used.contains(&false) && wording.add_code(&atoms.squashed, word);
            for (at, atom) in (start..).zip(word) {
                let text = atoms.text(at);
                match (atom.is_number, measured.is_used[at], entries[at]) {
                    (true, true, _) => wording.add(plain_number(text), Kind::Amount),
                    (false, true, _) => {}
                    (true, false, _) => {
                        wording.add(plain_number(text), if is_code { Kind::Fragment } else { Kind::Number })
                    }
                    (false, false, Some(entry))
                        if atom.gap != Gap::None && atoms.gap(at + 1) != Gap::None || text == "+" =>
                    {
                        wording.add_known(entry);
                    }
                    _ if is_code => wording.add(text, Kind::Fragment),
                    _ => wording.add(lexicon::stem(text, atom.is_cyrillic), Kind::Word),
                }
            }
            start += word.len();
        }
        wording.squashed = atoms.squashed;
        wording.measures.sort_unstable();
        wording.measures.dedup();
        wording
    }

    pub fn add(&mut self, text: &str, kind: Kind) {
        let term = Term::word(text);
        if self.tokens.iter().all(|known| known.term != term) {
            self.tokens.push(Token { term, text: text.into(), kind, weight: 1.0 });
        }
    }

    fn add_known(&mut self, entry: &lexicon::Entry) {
        match entry.meaning {
            Meaning::Filler => return,
            Meaning::Measure(dimension, value) => {
                self.measures.push(Measure::new(dimension, value));
                if dimension != Dimension::Colour {
                    return self.add(&value.to_string(), Kind::Amount);
                }
            }
            Meaning::Variant(bit) => self.variants |= bit,
            Meaning::Edition(bit) => self.editions |= bit,
            Meaning::Platform(bit) => self.platforms |= bit,
            Meaning::Brand if self.brand.is_none() => self.brand = Some(entry.canonical.clone()),
            _ => {}
        }
        self.add(&entry.canonical, Kind::Word);
    }

    /// Returns whether the word is a model number.
    fn add_code(&mut self, squashed: &str, word: &[Atom]) -> bool {
        let through = |atom: &Atom| &squashed[word[0].start..atom.end];
        let is_code = |atoms: &[Atom]| {
            let has_letters = atoms.iter().any(|atom| !atom.is_number);
            let text = atoms.last().map_or("", through);
            atoms.iter().any(|atom| atom.is_number)
                && if has_letters {
                    text.len() >= MIN_CODE_BYTES
                } else {
                    text.len() >= MIN_CODE_DIGITS && !text.contains('.')
                }
        };
        let Some(last) = word.last().filter(|_| is_code(word)) else { return false };
        let starts = (2..word.len().min(MAX_CODE_ATOMS)).filter(|&atoms| is_code(&word[..atoms]));
        self.code_starts.extend(starts.map(|atoms| Term::word(through(&word[atoms - 1]))));
        // In `9UEA.017.00` the dots only group the digits.
        let code = through(last);
        let has_groups = code.split('.').skip(1).any(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() >= 3);
        if has_groups {
            self.add_whole_code(&code.replace('.', ""))
        } else {
            self.add_whole_code(code)
        }
        true
    }

    pub fn add_whole_code(&mut self, code: &str) {
        if self.codes.iter().all(|known| known.text != code) {
            self.codes.push(Token::new(code, Kind::Code));
        }
    }

    /// What it is listed under in the index, and searched by. Some may repeat.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let measures = self.measures.iter().filter(|it| it.dimension != Dimension::Colour).map(|it| it.term());
        self.tokens.iter().chain(&self.codes).map(|it| it.term).chain(self.code_starts.iter().copied()).chain(measures)
    }
}

/// `07` is `7`, and so is `7.0`.
pub(super) fn plain_number(text: &str) -> &str {
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    Some(text.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measures(text: &str) -> String {
        let show = |it: &Measure| format!("{:?} {}", it.dimension, it.value as f64 / 1000.0);
        Wording::of(text).measures.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_breaker_reads_the_same_however_it_is_written() {
        for name in [
            "ВА47-29 1P C16",
            "BA 47-29 1п 16А хар-ка С",
            "Выключатель автоматический однополюсный 16 A (C)",
            "Автомат 1-полюсный С 16А",
            "Авт. выкл. 1Р С16А с пломбой",
            "MCB 1 pole 16A curve C",
        ] {
            assert_eq!(measures(name), "Poles 1, Current 16, Curve 1", "{name}");
        }
    }

    #[test]
    fn units_are_converted_and_model_numbers_are_not_measures() {
        let cases = [
            ("Лампа 0,01кВт 220В Е27 4000К IP20", "Protection 20, Cap 27, Voltage 230, Power 10, Temperature 4000"),
            ("Клемма 2,5 мм² (50 шт)", "Pack 50, Section 2.5"),
            ("АВДТ 1P+N 30мА", "Poles 1.5, Leakage 30"),
            ("Disk 1TB, pack of 2", "Pack 2, Bytes 1000000"),
            ("Schokolade 100g 4er Pack", "Pack 4, Mass 100"),
            ("Вода 1,5 л х 6", "Pack 6, Volume 1500"),
            ("Wasser 6x1,5l", "Pack 6, Volume 1500"),
            ("LS-Schalter B16", "Current 16, Curve 0"),
            ("LN52A550 1080p 7693M Nokia C6 4G 802.11g DGS-108G", ""),
        ];
        for (name, expected) in cases {
            assert_eq!(measures(name), expected);
        }
        assert_eq!(measures("ВВГ 3х2,5"), measures("ВВГ 3*2.5 мм2"));
        assert_ne!(measures("ВВГ 3х2,5"), measures("ВВГ 3х25"));
    }
}
