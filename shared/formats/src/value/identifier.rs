use std::borrow::Cow;

use offerline_domain::{OfferKey, Text};
use unicode_normalization::UnicodeNormalization;

use super::{ValueError, is_error_cell, trim};

/// Trimmed and [`tidy`] text, or `None` if nothing is left.
pub fn text(text: &str) -> Option<Text> {
    Some(trim(&tidy(text))).filter(|text| !text.is_empty()).map(Text::new)
}

/// Text that looks the same is the same: no-break spaces become spaces, separate accents join their letters, NULs go.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    // The usual combining accents start with 0xCC, and a no-break space is C2 A0.
    if !memchr::memchr3_iter(0, 0xC2, 0xCC, bytes).any(|at| bytes[at] != 0xC2 || bytes[at + 1] == 0xA0) {
        return Cow::Borrowed(text);
    }
    text.nfc().filter(|c| *c != '\0').map(|c| if c == '\u{A0}' { ' ' } else { c }).collect()
}

/// Reads a SKU, GTIN or MPN. It stays text, less the `="0017"` or `'0017` that keeps a spreadsheet from making it a number.
///
/// One that a spreadsheet has already cut down to `4.03225E+12` is an error, since its digits are gone.
pub fn identifier(text: &str) -> Result<Option<Text>, ValueError> {
    let bare = bare_identifier(text)?;
    // A NUL inside an identifier is damage, which `key` refuses.
    Ok(if bare.trim_end_matches('\0').contains('\0') { Some(bare.into()) } else { self::text(bare) })
}

/// [`identifier`] for text that is already [`tidy`].
#[inline]
pub(crate) fn bare_identifier(text: &str) -> Result<&str, ValueError> {
    let text = trim(text);
    let text = match text.as_bytes() {
        [b'=', b'"', .., b'"'] => trim(&text[2..text.len() - 1]),
        [b'\'', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => &text[1..],
        _ => text,
    };
    if is_error_cell(text) {
        return Err(ValueError::expected("an identifier", text));
    }
    if is_rounded(text) {
        return Err(ValueError::expected(
            "an identifier with all its digits (a spreadsheet has rounded this one)",
            text,
        ));
    }
    Ok(text)
}

fn is_rounded(text: &str) -> bool {
    match text.as_bytes() {
        [b'1'..=b'9', fraction @ .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'] => match fraction {
            [b'.' | b',', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
            _ => fraction.is_empty(),
        },
        _ => false,
    }
}

/// An offer's key, checked against what the store takes. An empty seller is none.
pub fn key(sku: &str, seller: Option<&str>) -> Result<OfferKey, ValueError> {
    let checked = |part: Text| {
        let fits = part.len() <= OfferKey::MAX_BYTES && memchr::memchr(0, part.as_bytes()).is_none();
        if fits { Ok(part) } else { Err(ValueError::expected("at most 1024 bytes and no NUL", &part)) }
    };
    let sku = checked(identifier(sku)?.ok_or_else(|| ValueError::expected("a SKU", ""))?)?;
    Ok(OfferKey { sku, seller: seller.and_then(text).map(checked).transpose()? })
}
