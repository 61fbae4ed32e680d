use jiff::civil::Date;
use offerline_domain::DeliveryTerm;
use serde::{Deserialize, Serialize};

use super::{ValueError, folded, is_among, is_dash, trim};

/// How to read `01/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// How each month's name starts, in the five languages.
const MONTHS: [&str; 12] = [
    "jan|янв|січ",
    "feb|fev|фев|лют",
    "mar|mrz|мар|бер",
    "apr|avr|апр|кві",
    "may|mai|мая|маи|тра",
    "jun|juin|июн|чер",
    "jul|juil|июл|лип",
    "aug|aou|авг|сер",
    "sep|сен|вер",
    "oct|okt|окт|жов",
    "nov|ноя|лис",
    "dec|dez|дек|гру",
];

/// Reads `2026-03-01`, `20260301`, `1.3.2026`, `31/03/26` or `1 March 2026`, and drops a time after it.
pub fn date(text: &str) -> Result<Option<Date>, ValueError> {
    date_with(text, None)
}

/// [`date`], where `order` settles a date that can be read in two ways.
pub fn date_with(text: &str, order: Option<DateOrder>) -> Result<Option<Date>, ValueError> {
    let text = trim(text);
    if is_dash(text) || text.chars().all(|c| "0-./: ".contains(c)) {
        return Ok(None);
    }
    match (readings(text), order) {
        ([None, None], _) => Err(ValueError::expected("a date", text)),
        ([Some(one), Some(other)], None) if one != other => {
            Err(ValueError::Ambiguous(crate::text::shortened(text, 60)))
        }
        ([_, Some(date)], Some(DateOrder::MonthFirst)) | ([Some(date), _] | [_, Some(date)], _) => Ok(Some(date)),
    }
}

/// A date that lost its format in a spreadsheet and shows as a count of days: `46082` is 2026-03-01.
pub fn serial_date(text: &str) -> Option<Date> {
    let days = text.parse::<i32>().ok().filter(|days| (30_000..80_000).contains(days))?;
    Date::constant(1899, 12, 30).checked_add(jiff::Span::new().days(days)).ok()
}

/// The order that `text` proves, as `31/01/2026` does.
pub fn date_order(text: &str) -> Option<DateOrder> {
    match readings(trim(text)) {
        [Some(_), None] => Some(DateOrder::DayFirst),
        [None, Some(_)] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

/// The date if the day comes first, and if the month does.
fn readings(text: &str) -> [Option<Date>; 2] {
    let words = folded(&text.replace('T', " t"));
    let words = if text.contains(|c: char| c.is_alphabetic() && !"TZ".contains(c)) { folded(text) } else { words };
    let parts: Vec<&str> = words.split(' ').take(3).collect();
    let make = |year: &str, month: Option<i8>, day: &str| {
        let year: i16 = year
            .strip_suffix('г')
            .unwrap_or(year)
            .parse()
            .ok()
            .filter(|_| matches!(year.trim_end_matches('г').len(), 2 | 4))?;
        let day = day.trim_end_matches(char::is_alphabetic).parse().ok()?;
        Date::new(if year < 100 { year + 2000 } else { year }, month?, day).ok()
    };
    let named = |word: &str| {
        (1..)
            .zip(MONTHS)
            .find(|(_, starts)| starts.split('|').any(|start| word.starts_with(start)))
            .map(|(month, _)| month)
    };
    let certain = match parts[..] {
        [digits, ..] if digits.len() == 8 && digits.is_ascii() => {
            make(&digits[..4], digits[4..6].parse().ok(), &digits[6..])
        }
        [year, month, day] if year.len() == 4 && named(year).is_none() => make(year, month.parse().ok(), day),
        [day, month, year] if named(month).is_some() => make(year, named(month), day),
        [month, day, year] if named(month).is_some() => make(year, named(month), day),
        [day, month, year] if text.contains('.') && !text.contains('/') => make(year, month.parse().ok(), day),
        [first, second, year] => {
            return [make(year, second.parse().ok(), first), make(year, first.parse().ok(), second)];
        }
        _ => None,
    };
    [certain; 2]
}

/// Reads `3`, `2-4 days`, `до 5 дней` or `2 Wochen` as days, and keeps anything else as the supplier's words.
pub fn delivery_term(text: &str) -> Option<DeliveryTerm> {
    let text = trim(text);
    if text.is_empty() || is_dash(text) {
        return None;
    }
    Some(days(text).unwrap_or_else(|| DeliveryTerm { text: Some(text.into()), ..DeliveryTerm::default() }))
}

fn days(text: &str) -> Option<DeliveryTerm> {
    const DAYS: &str = "d|day|days|working|business|workdays|д|дн|день|дня|днеи|дні|днів|раб|рабочих|робочих|суток|сутки|\
                        tag|tage|tagen|werktage|werktagen|arbeitstage|at|j|jour|jours|ouvres";
    const WEEKS: &str =
        "week|weeks|wk|wks|нед|неделя|недели|недель|тиж|тиждень|тижні|тижнів|woche|wochen|semaine|semaines";
    if text.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'.' | b',' | b'/', b'0'..=b'9'])) {
        return None;
    }
    let (mut counts, mut factor, mut is_upper_bound) = (Vec::new(), 1, false);
    for word in folded(text).split(' ') {
        let (digits, word) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
        if !digits.is_empty() {
            counts.push(digits.parse::<u16>().ok()?);
        }
        match word {
            _ if word.is_empty() || is_among(word, DAYS) => {}
            _ if is_among(word, WEEKS) => factor = 7,
            "up" | "to" | "within" | "до" | "bis" | "a" | "sous" => is_upper_bound = true,
            _ => return None,
        }
    }
    let (min, max) = match counts[..] {
        _ if text.contains(['>', '<', '+']) => return None,
        [max] if is_upper_bound => (None, max),
        [count] => (Some(count), count),
        [min, max] if min <= max => (Some(min), max),
        _ => return None,
    };
    let max_days = max.checked_mul(factor)?;
    Some(DeliveryTerm { min_days: min.map(|min| min * factor), max_days: Some(max_days), text: None })
}
