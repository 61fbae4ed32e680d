//! Splits text into runs of letters and numbers.

use offerline_domain::Text;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// From `а` to `я`. A letter whose capital looks like a Latin one becomes that one, since suppliers mix them freely.
const CYRILLIC: [char; 32] = [
    'a', 'б', 'b', 'г', 'д', 'e', 'ж', 'з', 'и', 'й', 'k', 'л', 'm', 'h', 'o', 'п', 'p', 'c', 't', 'y', 'ф', 'x', 'ц',
    'ч', 'ш', 'щ', 'ъ', 'ы', 'ь', 'э', 'ю', 'я',
];

/// What lies between an atom and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    /// Punctuation inside a word, as in `KX-TS32`.
    Mark,
    Space,
}

#[derive(Clone, Copy, Debug)]
pub struct Atom {
    pub start: usize,
    pub end: usize,
    pub gap: Gap,
    pub is_number: bool,
    pub is_cyrillic: bool,
}

/// Lower-case letters, digits, pluses and decimal points, with where each atom lies among them.
#[derive(Default)]
pub struct Atoms {
    pub squashed: String,
    pub list: Vec<Atom>,
}

impl Atoms {
    pub fn of(text: &str) -> Self {
        let mut atoms = Self { squashed: String::with_capacity(text.len()), list: Vec::with_capacity(24) };
        fold(text, |c, gap, is_cyrillic| atoms.push(c, gap, is_cyrillic));
        atoms
    }

    #[inline]
    fn push(&mut self, c: char, gap: Gap, is_cyrillic: bool) {
        let (start, is_number) = (self.squashed.len(), c.is_ascii_digit() || c == '.');
        let stands_alone = c == '+' || self.squashed.ends_with('+');
        self.squashed.push(c);
        let end = self.squashed.len();
        match self.list.last_mut() {
            Some(last) if gap == Gap::None && last.is_number == is_number && !stands_alone => {
                (last.end, last.is_cyrillic) = (end, last.is_cyrillic || is_cyrillic);
            }
            _ => self.list.push(Atom { start, end, gap, is_number, is_cyrillic }),
        }
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &str {
        self.list.get(at).map_or("", |atom| &self.squashed[atom.start..atom.end])
    }

    pub fn number(&self, at: usize) -> Option<f64> {
        self.list.get(at).filter(|atom| atom.is_number).and_then(|_| self.text(at).parse().ok())
    }

    /// The end of the text counts as a space.
    pub fn gap(&self, at: usize) -> Gap {
        self.list.get(at).map_or(Gap::Space, |atom| atom.gap)
    }
}

/// Keeps what tells parts apart: letters, digits, a plus, and a decimal mark (`1.5` is not `15`).
pub fn squash(text: &str) -> Text {
    // A string takes characters one by one several times faster than a `Text` does.
    let mut squashed = String::with_capacity(text.len());
    fold(text, |c, _, _| squashed.push(c));
    Text::new(squashed)
}

/// Calls `each` with every character that is kept, the gap before it, and whether it was Cyrillic.
fn fold(text: &str, mut each: impl FnMut(char, Gap, bool)) {
    let (bytes, mut gap) = (text.as_bytes(), Gap::Space);
    let is_between_digits =
        |at: usize| at > 0 && bytes[at - 1].is_ascii_digit() && bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
    for (at, c) in text.char_indices() {
        let mut keep = |c, is_cyrillic| each(c, std::mem::replace(&mut gap, Gap::None), is_cyrillic);
        match c {
            'a'..='z' | '0'..='9' | '+' => keep(c, false),
            'A'..='Z' => keep(c.to_ascii_lowercase(), false),
            'А'..='я' => keep(CYRILLIC[(c as usize - 'А' as usize) % CYRILLIC.len()], true),
            'ё' | 'Ё' => keep('e', true),
            'і' | 'І' => keep('i', true),
            'ß' => "ss".chars().for_each(|c| keep(c, false)),
            '.' | ',' if is_between_digits(at) => keep('.', false),
            '*' if is_between_digits(at) => keep('x', false),
            '×' => keep('x', false),
            '-' | '/' | '.' | '_' | '\'' | '&' | '\u{2010}'..='\u{2013}' => gap = gap.max(Gap::Mark),
            _ if c.is_alphanumeric() => decompose_compatible(c, |part| {
                if part.is_alphanumeric() && !is_combining_mark(part) {
                    part.to_lowercase().for_each(|c| keep(c, false));
                }
            }),
            _ if is_combining_mark(c) => {}
            _ => gap = Gap::Space,
        }
    }
}
