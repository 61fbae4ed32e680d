use offerline_domain::Number;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{ValueError, is_dash, trim};

/// Which of `.` and `,` starts the fraction. The other one groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl DecimalMark {
    fn of(byte: u8) -> Self {
        if byte == b'.' { Self::Point } else { Self::Comma }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What a number's spelling says about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `1200`, `1 200`, or no number at all.
    Silent,
    /// `12,5`, `0.125`, `1.200.000`.
    Proves(DecimalMark),
    /// `1,200` or `1.200`: a fraction if this is the decimal mark, else over a thousand.
    Ambiguous(DecimalMark),
}

/// Reads a number with either decimal mark and any usual grouping. `mark` settles only what is ambiguous.
#[inline]
pub fn number(text: &str, mark: Option<DecimalMark>) -> Result<Option<Number>, ValueError> {
    let text = trim(text);
    if text.is_empty() {
        return Ok(None);
    }
    match Numeral::within(text) {
        Some(("", numeral, "")) => numeral.value(mark, text).map(Some),
        _ => Err(ValueError::expected("a number", text)),
    }
}

/// Reads how much of something there is, such as a pack size: `10` or `10 pcs`. Zero and a dash are no value.
pub fn amount(text: &str, mark: Option<DecimalMark>) -> Result<Option<Number>, ValueError> {
    let text = trim(text);
    if text.is_empty() || is_dash(text) {
        return Ok(None);
    }
    match Numeral::within(text) {
        Some(("", numeral, unit)) if !numeral.is_negative && is_unit(unit) => {
            numeral.value(mark, text).map(|count| Some(count).filter(|count| !count.is_zero()))
        }
        _ => Err(ValueError::expected("a quantity", text)),
    }
}

/// What the first number in `text` says about the decimal mark.
pub fn spelling(text: &str) -> Spelling {
    Numeral::within(text).map_or(Spelling::Silent, |(_, numeral, _)| numeral.spelling)
}

/// Whether it can be a unit after a count: nothing, or a short word that is not a multiplier such as `k` or `тыс.`.
pub(super) fn is_unit(text: &str) -> bool {
    let word = text.trim_end_matches('.');
    word.is_empty()
        || (word.chars().count() <= 12
            && word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphabetic() || matches!(c, '.' | '²' | '³' | '(' | ')'))
            && !super::is_among(&word.to_lowercase(), "k|к|тыс|тис|млн|tsd|mio|mln|тыс.шт|тис.шт|e"))
}

/// A number as written, before its decimal mark is known.
#[derive(Clone, Copy)]
pub(super) struct Numeral {
    digits: u128,
    /// Digits after the decimal mark, less the exponent.
    scale: i32,
    pub is_negative: bool,
    spelling: Spelling,
}

impl Numeral {
    /// The first number in `text`, with the trimmed text before and after it.
    #[inline]
    pub fn within(text: &str) -> Option<(&str, Self, &str)> {
        Self::plain(text.as_bytes()).map(|numeral| ("", numeral, "")).or_else(|| Self::among_words(text))
    }

    /// The quick way for `12` and `12.50`, which most numbers are.
    #[inline]
    fn plain(bytes: &[u8]) -> Option<Self> {
        let (whole, cents, spelling) = match bytes {
            [whole @ .., mark @ (b'.' | b','), _, _] => {
                (whole, &bytes[bytes.len() - 2..], Spelling::Proves(DecimalMark::of(*mark)))
            }
            whole => (whole, &[][..], Spelling::Silent),
        };
        let push = |digits: u64, byte: &u8| byte.is_ascii_digit().then(|| digits * 10 + u64::from(byte - b'0'));
        let digits = Some(whole).filter(|whole| (1..=12).contains(&whole.len()))?.iter().try_fold(0, push)?;
        Some(Self {
            digits: cents.iter().try_fold(digits, push)?.into(),
            scale: cents.len() as i32,
            is_negative: false,
            spelling,
        })
    }

    fn among_words(text: &str) -> Option<(&str, Self, &str)> {
        let first_digit = text.bytes().position(|byte| byte.is_ascii_digit())?;
        let before = &text[..first_digit];
        // In `.5` the mark is the number's; in `Fr.5` it is the word's.
        let before =
            before.strip_suffix(['.', ',']).filter(|rest| !rest.ends_with(char::is_alphabetic)).unwrap_or(before);
        let (mut numeral, after) = Self::leading(&text[before.len()..])?;
        let unsigned = before.strip_suffix(['-', '−', '–', '+']).unwrap_or(before);
        numeral.is_negative = unsigned.len() < before.len() && !before.ends_with('+');
        Some((trim(unsigned), numeral, trim(after)))
    }

    fn leading(text: &str) -> Option<(Self, &str)> {
        let bytes = text.as_bytes();
        let (mut digits, mut at) = (0_u128, 0);
        let mut run = |at: &mut usize| {
            let start = *at;
            while let Some(digit @ b'0'..=b'9') = bytes.get(*at) {
                // Past 96 bits no decimal can hold it, so further digits do not matter.
                digits = if digits >> 100 == 0 { digits * 10 + u128::from(digit - b'0') } else { digits };
                *at += 1;
            }
            *at - start
        };
        let first_run = run(&mut at);
        let can_lead_groups = (1..=3).contains(&first_run) && bytes[0] != b'0';
        // The separators seen: the grouping one, and the last one with the length of the run after it.
        let (mut grouping, mut last) = (None, None::<(u8, usize)>);
        let mut group_length = 3;
        while let Some((separator, width)) = separator_at(&bytes[at..]) {
            if let Some((earlier, length)) = last {
                // Groups of two before the last group are the Indian way: 12,34,567.
                let is_group = length == 3 || (length == 2 && earlier == b',' && separator == b',');
                if !is_group || !can_lead_groups || grouping.is_some_and(|known| known != earlier) {
                    return None;
                }
                (grouping, group_length) = (Some(earlier), length);
            }
            at += width;
            last = Some((separator, run(&mut at)));
        }
        let (scale, mut spelling) = match (grouping, last) {
            (_, None) => (0, Spelling::Silent),
            (None | Some(b' '), Some((b' ', 3))) if can_lead_groups => (0, Spelling::Silent),
            (_, Some((b' ', _))) => return None,
            (Some(group), Some((mark, length))) if group == mark => {
                (length == 3).then_some((0, Spelling::Proves(DecimalMark::of(mark).other())))?
            }
            (None, Some((mark, 3))) if can_lead_groups => (3, Spelling::Ambiguous(DecimalMark::of(mark))),
            (_, Some((mark, length))) => {
                (group_length == 3).then_some((length, Spelling::Proves(DecimalMark::of(mark))))?
            }
        };
        let (mut scale, mut after) = (i32::try_from(scale).ok()?, &text[at..]);
        if let Some(exponent) = after.strip_prefix(['e', 'E']).and_then(|rest| rest.parse::<i8>().ok()) {
            (scale, after) = (scale.saturating_sub(exponent.into()), "");
            if let Spelling::Ambiguous(mark) = spelling {
                spelling = Spelling::Proves(mark);
            }
        } else if let Some(rest) =
            after.strip_prefix(['.', ',']).filter(|_| scale == 0 || matches!(spelling, Spelling::Ambiguous(_)))
        {
            // A whole amount: `12,-`, `1.200,–` or `12.`.
            let mark = DecimalMark::of(bytes[at]);
            if spelling == Spelling::Ambiguous(mark) {
                return None;
            }
            (scale, spelling, after) = (0, Spelling::Proves(mark), rest.trim_start_matches(['-', '–', '—']));
        }
        Some((Self { digits, scale, is_negative: false, spelling }, after))
    }

    /// `text` is what it was found in, for messages.
    #[inline]
    pub fn value(self, mark: Option<DecimalMark>, text: &str) -> Result<Number, ValueError> {
        let scale = match (self.spelling, mark) {
            (Spelling::Ambiguous(_), None) => return Err(ValueError::Ambiguous(crate::text::shortened(text, 60))),
            (Spelling::Ambiguous(written), Some(mark)) if written != mark => 0,
            _ => self.scale,
        };
        if let (Ok(digits @ ..1_000_000_000_000), Ok(scale @ ..=12)) =
            (i64::try_from(self.digits), u32::try_from(scale))
        {
            return Ok(Number(Decimal::new(if self.is_negative { -digits } else { digits }, scale)));
        }
        let too_large = || ValueError::expected("a number below a trillion, of at most 28 digits", text);
        let digits =
            10_u128.checked_pow(scale.min(0).unsigned_abs()).and_then(|factor| self.digits.checked_mul(factor));
        let digits = digits.and_then(|digits| i128::try_from(digits).ok()).ok_or_else(too_large)?;
        let mut value =
            Decimal::try_from_i128_with_scale(digits, scale.max(0).unsigned_abs()).map_err(|_| too_large())?;
        if value >= Number::LIMIT.0 {
            return Err(too_large());
        }
        // More digits than a double holds are a program's rounding noise: 19.989999999999998.
        if digits >= 1_000_000_000_000_000 {
            value = value.round_sf(15).filter(|rounded| *rounded < Number::LIMIT.0).ok_or_else(too_large)?.normalize();
        }
        value.set_sign_negative(self.is_negative && digits != 0);
        Ok(Number(value))
    }
}

/// The separator that `bytes` start with, and its width, if a digit follows. Spaces and apostrophes count as `b' '`.
fn separator_at(bytes: &[u8]) -> Option<(u8, usize)> {
    let (separator, width) = match bytes {
        [mark @ (b'.' | b','), ..] => (*mark, 1),
        [b' ' | b'\'', ..] => (b' ', 1),
        [0xC2, 0xA0, ..] => (b' ', 2),
        [0xE2, 0x80, 0xAF | 0x89 | 0x87 | 0x99, ..] => (b' ', 3),
        _ => return None,
    };
    bytes.get(width)?.is_ascii_digit().then_some((separator, width))
}
