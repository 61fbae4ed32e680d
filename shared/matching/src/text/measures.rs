//! Finds ratings, sizes, pack sizes and colours in a name.

use super::atoms::{Atoms, Gap};
use super::lexicon::{self, Meaning};
use crate::{Reason, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dimension {
    Pack,
    Poles,
    Current,
    Curve,
    Leakage,
    Breaking,
    Protection,
    /// A lamp's cap: E27, GU10.
    Cap,
    /// Cores and their section, or sides: `3x2.5`.
    Format,
    Section,
    Voltage,
    Power,
    Temperature,
    Flux,
    Bytes,
    Charge,
    Volume,
    Mass,
    Ways,
    Length,
    Feet,
    Inches,
    Colour,
}

impl Dimension {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "pack" => Self::Pack,
            "poles" => Self::Poles,
            "current" => Self::Current,
            "leakage" => Self::Leakage,
            "breaking" => Self::Breaking,
            "voltage" => Self::Voltage,
            "power" => Self::Power,
            "temperature" => Self::Temperature,
            "flux" => Self::Flux,
            "bytes" => Self::Bytes,
            "charge" => Self::Charge,
            "volume" => Self::Volume,
            "mass" => Self::Mass,
            "ways" => Self::Ways,
            "length" => Self::Length,
            "feet" => Self::Feet,
            "inches" => Self::Inches,
            _ => panic!("the lexicon has an unknown dimension: {name}"),
        }
    }

    /// What it is called when two offers disagree in it.
    pub fn conflict(self) -> Reason {
        match self {
            Self::Pack => Reason::DifferentPackSize,
            Self::Poles => Reason::DifferentPoles,
            Self::Colour => Reason::DifferentColour,
            Self::Bytes | Self::Charge | Self::Volume | Self::Mass | Self::Ways => Reason::DifferentCapacity,
            Self::Format | Self::Section | Self::Length | Self::Feet | Self::Inches => Reason::DifferentSize,
            _ => Reason::DifferentRating,
        }
    }

    /// Keeps `1080p` from being poles, and the part number `7693M` from being a length.
    fn admits(self, number: f64) -> bool {
        match self {
            Self::Poles => number <= 4.0,
            Self::Temperature => (1_800.0..=10_000.0).contains(&number) && number % 50.0 == 0.0,
            _ => number < 1_000.0 || number % 10.0 == 0.0 || self == Self::Bytes,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub dimension: Dimension,
    /// In thousandths of the dimension's base unit.
    pub value: u64,
}

impl Measure {
    pub fn new(dimension: Dimension, value: f64) -> Self {
        // Mains voltage has two names for each of its levels.
        let value = match (dimension, value) {
            (Dimension::Voltage, 220.0 | 240.0) => 230.0,
            (Dimension::Voltage, 380.0) => 400.0,
            _ => value,
        };
        Self { dimension, value: (value * 1_000.0).round() as u64 }
    }

    pub fn term(self) -> Term {
        Term::measure(self.dimension as u8, self.value)
    }
}

/// Whether the atom is a unit of what a bottle or a bag holds, so that a factor beside it counts those: `6 x 1,5 л`.
fn holds_contents(atoms: &Atoms, at: usize) -> bool {
    matches!(lexicon::unit(atoms.text(at), false), Some((Dimension::Volume | Dimension::Mass, _)))
}

/// A text's measures, and for each atom whether it is part of one.
pub struct Measured {
    pub measures: Vec<Measure>,
    pub is_used: Vec<bool>,
}

impl Measured {
    pub fn of(atoms: &Atoms) -> Self {
        let mut found = Self { measures: Vec::new(), is_used: vec![false; atoms.list.len()] };
        let mut at = 0;
        while at < atoms.list.len() {
            at += found.read(atoms, at).unwrap_or(1);
        }
        found
    }

    fn take(&mut self, measure: Measure, at: usize, atoms: usize) -> Option<usize> {
        self.measures.push(measure);
        self.is_used[at..at + atoms].fill(true);
        Some(atoms)
    }

    /// Returns how many atoms to pass over.
    fn read(&mut self, atoms: &Atoms, at: usize) -> Option<usize> {
        let follows_a_measure = at > 0 && self.is_used[at - 1];
        if atoms.gap(at) == Gap::None && !follows_a_measure {
            return None;
        }
        if !atoms.list[at].is_number {
            return self.read_after_word(atoms, at);
        }
        let number = atoms.number(at)?;
        if let Some(second) = atoms.number(at + 2).filter(|_| atoms.text(at + 1) == "x") {
            if holds_contents(atoms, at + 3) {
                return self.take(Measure::new(Dimension::Pack, number), at, 2);
            }
            return self.read_format(atoms, at, number * 100_000.0 + second);
        }
        let unit = atoms.list.get(at + 1).filter(|atom| !atom.is_number)?;
        let after = atoms.text(at + 2);
        match atoms.text(at + 1) {
            "mm" if after == "2" && atoms.gap(at + 2) == Gap::None => {
                return self.take(Measure::new(Dimension::Section, number), at, 3);
            }
            "kb" | "sq" if after == "mm" => return self.take(Measure::new(Dimension::Section, number), at, 3),
            "per" if matches!(after, "pack" | "box") => return self.take(Measure::new(Dimension::Pack, number), at, 3),
            "er" if atoms.gap(at + 1) == Gap::None && matches!(after, "pack" | "set" | "packung" | "karton") => {
                return self.take(Measure::new(Dimension::Pack, number), at, 3);
            }
            "erpack" => return self.take(Measure::new(Dimension::Pack, number), at, 2),
            // `CLI-8PC` is no pack.
            "pc" if unit.gap == Gap::None && atoms.gap(at) == Gap::Mark => return None,
            // `4G`, `802.11g` and `DGS-108G` weigh nothing.
            "g" if unit.gap == Gap::None && (number < 10.0 || number.fract() > 0.0 || atoms.gap(at) == Gap::Mark) => {
                return None;
            }
            _ => {}
        }
        let (dimension, factor) = lexicon::unit(atoms.text(at + 1), unit.is_cyrillic)?;
        // In `47-29 В 16` the letter belongs to what follows, and in `5A300` to a model number.
        let is_inside_a_word = atoms.gap(at) == Gap::Mark && at > 0 && !follows_a_measure && unit.gap == Gap::Space;
        if !dimension.admits(number) || is_inside_a_word && unit.end - unit.start == 1 {
            return None;
        }
        if dimension == Dimension::Poles && after == "+" && matches!(atoms.text(at + 3), "n" | "h") {
            return self.take(Measure::new(dimension, number + 0.5), at, 4);
        }
        (atoms.gap(at + 2) != Gap::None).then(|| self.take(Measure::new(dimension, number * factor), at, 2))?
    }

    fn read_format(&mut self, atoms: &Atoms, at: usize, mut sides: f64) -> Option<usize> {
        let mut length = 3;
        if let Some(third) = atoms.number(at + 4).filter(|_| atoms.text(at + 3) == "x") {
            (sides, length) = (sides * 10_000.0 + third, 5);
        }
        match lexicon::unit(atoms.text(at + length), true) {
            Some((Dimension::Length | Dimension::Inches, _)) => {
                length +=
                    1 + usize::from(atoms.text(at + length + 1) == "2" && atoms.gap(at + length + 1) == Gap::None);
            }
            // In `2x36W` the last number is a rating of its own.
            Some(_) if atoms.gap(at + length) == Gap::None => length -= 1,
            _ => {}
        }
        self.take(Measure::new(Dimension::Format, sides), at, length)
    }

    fn read_after_word(&mut self, atoms: &Atoms, at: usize) -> Option<usize> {
        let (word, ends_word) = (atoms.text(at), |after| atoms.gap(at + after) != Gap::None);
        match (word, atoms.number(at + 1)) {
            ("ip", Some(code @ 10.0..70.0)) if ends_word(2) => {
                self.take(Measure::new(Dimension::Protection, code), at, 2)
            }
            ("e", Some(size @ (14.0 | 27.0 | 40.0))) | ("gu" | "gx", Some(size)) if !ends_word(1) && ends_word(2) => {
                self.take(Measure::new(Dimension::Cap, size), at, 2)
            }
            ("x", Some(count)) if at > 0 && self.is_used[at - 1] && holds_contents(atoms, at - 1) => {
                let has_unit = lexicon::unit(atoms.text(at + 2), true).is_some_and(|it| it.0 == Dimension::Pack);
                self.take(Measure::new(Dimension::Pack, count), at, 2 + usize::from(has_unit))
            }
            ("pack" | "box" | "set" | "case", None) if atoms.text(at + 1) == "of" => {
                self.take(Measure::new(Dimension::Pack, atoms.number(at + 2)?), at, 3)
            }
            _ => None,
        }
    }

    /// `C16`, `16А хар-ка С`, `(B)`. Elsewhere than on a circuit breaker such letters mean other things.
    pub fn read_curve(&mut self, atoms: &Atoms) {
        for at in 0..atoms.list.len() {
            let curve = ["b", "c", "d"].iter().position(|letter| *letter == atoms.text(at));
            let Some(curve) = curve.filter(|_| !self.is_used[at] && atoms.gap(at) != Gap::None) else { continue };
            let is_free = |at: usize| self.is_used.get(at) == Some(&false);
            let ends_word = atoms.gap(at + 2) != Gap::None;
            let has_unit = atoms.text(at + 2) == "a" && atoms.gap(at + 3) != Gap::None;
            let current = atoms.number(at + 1).filter(|amperes| *amperes <= 125.0 && is_free(at + 1));
            // Russian has prepositions that fold to `b` and `c`, and a word follows them.
            let next = atoms.list.get(at + 1).filter(|next| next.is_cyrillic && !next.is_number);
            let is_named =
                at > 0 && lexicon::look_up(atoms.text(at - 1), true).is_some_and(|it| it.meaning == Meaning::Filler);
            let is_before_a_brand =
                lexicon::look_up(atoms.text(at + 1), true).is_some_and(|it| it.meaning == Meaning::Brand);
            let is_preposition = atoms.list[at].is_cyrillic && next.is_some() && !is_named && !is_before_a_brand;
            if let Some(amperes) = current.filter(|_| ends_word || has_unit) {
                self.take(Measure::new(Dimension::Current, amperes), at + 1, 1 + usize::from(has_unit));
            } else if is_preposition || atoms.gap(at + 1) == Gap::None {
                continue;
            }
            self.take(Measure::new(Dimension::Curve, curve as f64), at, 1);
        }
    }
}
