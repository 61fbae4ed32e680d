//! The one value parser: every reader turns text into numbers, prices, stock, dates and keys here.
//!
//! A function that returns `Ok(None)` found an empty value.

mod currency;
mod date;
mod identifier;
mod number;
mod price;
mod stock;
#[cfg(test)]
mod tests;

pub use currency::{currency, currency_in};
pub use date::{DateOrder, date, date_order, date_with, delivery_term, serial_date};
pub(crate) use identifier::bare_identifier;
pub use identifier::{identifier, key, text, tidy};
pub use number::{DecimalMark, Spelling, amount, number, spelling};
pub use price::{basis, percent, price};
pub use stock::{flag, stock};

/// Why a value is unreadable. The caller adds where it stands.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("expected {expected}, found {found:?}")]
    Unexpected { expected: &'static str, found: String },
    #[error("{0:?} can be read in two ways")]
    Ambiguous(String),
}

impl ValueError {
    pub fn expected(expected: &'static str, found: &str) -> Self {
        Self::Unexpected { expected, found: crate::text::shortened(found, 60) }
    }
}

/// Drops white space at both ends, and the invisible marks that come with pasted text.
#[inline]
pub fn trim(text: &str) -> &str {
    match text.as_bytes() {
        // Printable ASCII or a Cyrillic letter at both ends.
        [b'!'..=b'~' | 0xD0 | 0xD1, .., b'!'..=b'~'] | [b'!'..=b'~'] | [] => text,
        [b'!'..=b'~' | 0xD0 | 0xD1, .., 0xD0 | 0xD1, _] => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}'..='\u{200F}' | '\u{2060}')
        }),
    }
}

/// Whether it is what a spreadsheet shows for a failed formula, such as `#REF!`, `#N/A`, `#ЗНАЧ!` or `####`.
pub fn is_error_cell(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('#') else { return false };
    matches!(rest, "N/A" | "NV" | "Н/Д" | "BEZUG" | "GETTING_DATA")
        || (rest.len() >= 2 && rest.bytes().all(|byte| byte == b'#'))
        || rest.strip_suffix(['!', '?']).is_some_and(|word| {
            word.starts_with(char::is_uppercase) && word.chars().all(|c| c.is_uppercase() || "/0".contains(c))
        })
}

/// Lower-case words with one space between them and no accents, for look-up in a word list.
pub(crate) fn folded(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    for c in text.chars().flat_map(char::to_lowercase) {
        match c {
            'ä' | 'à' | 'â' | 'á' => words.push('a'),
            'é' | 'è' | 'ê' | 'ë' => words.push('e'),
            'î' | 'ï' | 'í' => words.push('i'),
            'ö' | 'ô' | 'ó' => words.push('o'),
            'ü' | 'û' | 'ù' | 'ú' => words.push('u'),
            'ç' => words.push('c'),
            'ß' => words.push_str("ss"),
            'ё' => words.push('е'),
            'й' => words.push('и'),
            'ї' => words.push('і'),
            '\u{300}'..='\u{36F}' | '\u{AD}' => {}
            c if c.is_alphanumeric() => words.push(c),
            _ if words.is_empty() || words.ends_with(' ') => {}
            _ => words.push(' '),
        }
    }
    words.truncate(words.trim_end().len());
    words
}

/// Whether `words`, which are [`folded`], are one of the phrases in `list`, which has `|` between them.
fn is_among(words: &str, list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b'|').any(|phrase| phrase == words.as_bytes())
}

/// Whether `words`, which are [`folded`], hold one of the phrases in `list` as whole words.
fn mentions(words: &str, list: &str) -> bool {
    let words = words.as_bytes();
    let starts = || (0..words.len()).filter(|&at| at == 0 || words[at - 1] == b' ');
    list.as_bytes().split(|&byte| byte == b'|').any(|phrase| {
        starts().any(|at| words[at..].strip_prefix(phrase).is_some_and(|rest| matches!(rest, [] | [b' ', ..])))
    })
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether it is only a dash, as people fill a cell that has no value.
pub(crate) fn is_dash(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| matches!(c, '-' | '–' | '—' | '−'))
}
