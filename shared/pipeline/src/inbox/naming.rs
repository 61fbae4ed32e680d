//! A source's name from a dropped file's.

use offerline_domain::SourceId;

const MAX_CHARS: usize = 80;
const WRAPPER_EXTENSIONS: [&str; 2] = ["gz", "zip"];
const COPY_WORDS: [&str; 5] = ["copy", "копия", "копія", "kopie", "copie"];
/// Dropped only before a number.
const COUNTER_WORDS: [&str; 13] = ["v", "ver", "rev", "w", "kw", "week", "q", "day", "of", "от", "від", "vom", "du"];
/// Dropped only beside a number, since a supplier may be called May or Mars.
const MONTHS: &str = "jan january feb february mar march apr april may jun june jul july aug august sep sept september \
    oct october nov november dec december januar februar märz maerz mai juni juli okt oktober dez dezember janvier \
    février fevrier mars avril juin juillet août aout septembre octobre novembre décembre decembre январь января \
    февраль февраля март марта апрель апреля май мая июнь июня июль июля август августа сентябрь сентября октябрь \
    октября ноябрь ноября декабрь декабря січень січня лютий лютого березень березня квітень квітня травень травня \
    червень червня липень липня серпень серпня вересень вересня жовтень жовтня листопад листопада грудень грудня";

pub fn from_folder(folder: &str) -> SourceId {
    let folder = folder.to_lowercase();
    folder.parse().unwrap_or_else(|_| joined(folder.split(|c: char| !c.is_alphanumeric())))
}

/// Whether two names differ only in case and punctuation.
pub fn is_same(a: &SourceId, b: &SourceId) -> bool {
    let plain = |name: &SourceId| name.as_str().to_lowercase().replace(['_', '.'], "-");
    plain(a) == plain(b)
}

/// The stem without dates and counters.
pub fn from_file(name: &str) -> SourceId {
    let name = name.to_lowercase();
    let stem = without_extensions(&name);
    let words: Vec<&str> = stem.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_number_at = |at: Option<usize>| at.and_then(|at| words.get(at)).is_some_and(|word| is_number(word));
    let kept = words.iter().enumerate().filter(|&(at, &word)| {
        let (after_number, before_number) = (is_number_at(at.checked_sub(1)), is_number_at(Some(at + 1)));
        let letters = word.trim_matches(|c: char| c.is_ascii_digit());
        let has_number = letters.len() < word.len();
        let is_month = MONTHS.split(' ').any(|month| month == letters) && (has_number || after_number || before_number);
        let is_counter =
            COUNTER_WORDS.contains(&letters) && (word.ends_with(|c: char| c.is_ascii_digit()) || before_number);
        !(is_number(word) || is_month || is_counter || (at > 0 && COPY_WORDS.contains(&word)))
    });
    joined(kept.map(|(_, word)| without_date(word)))
}

fn without_extensions(name: &str) -> &str {
    let split = name.rsplit_once('.').filter(|(_, extension)| extension.len() <= 5);
    match split {
        Some((stem, extension)) if WRAPPER_EXTENSIONS.contains(&extension) => without_extensions(stem),
        Some((stem, _)) => stem,
        None => name,
    }
}

/// Digits, perhaps with the letters of a timestamp (`20260301t0900z`) or of a Russian year (`2026г`).
fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_digit() || "tzг".contains(c))
}

/// `price20260301` is `price`, but `supplier2` is not `supplier`.
fn without_date(word: &str) -> &str {
    let letters = word.trim_matches(|c: char| c.is_ascii_digit());
    if word.len() - letters.len() >= 4 { letters } else { word }
}

fn joined<'a>(words: impl Iterator<Item = &'a str>) -> SourceId {
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name: String = name.chars().take(MAX_CHARS).collect();
    name.parse().or_else(|_| "inbox".parse()).expect("`inbox` is a valid name")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_counters_do_not_make_a_new_source() {
        let names = [
            "price.csv",
            "price_2026-03-01.xlsx",
            "Price 01.03.2026 (2).XLS",
            "2026-03-01T09-00-00Z_price.csv.gz",
            "price20260301.csv",
            "price-v3 - Copy.csv",
            "price March 2026.ods",
            "price_01mar2026.csv",
            "price KW 12.csv",
            "price от 1 марта 2026г.xls",
        ];
        for name in names {
            assert_eq!(from_file(name).as_str(), "price", "{name}");
        }
    }

    #[test]
    fn what_tells_suppliers_apart_is_kept() {
        let cases = [
            ("supplier2.csv", "supplier2"),
            ("3M_2026.csv", "3m"),
            ("mars.csv", "mars"),
            ("acme_stock_0301.csv", "acme-stock"),
            ("Прайс ЭТМ+.xlsx", "прайс-этм"),
            ("2026-03-01.csv", "inbox"),
        ];
        for (name, source) in cases {
            assert_eq!(from_file(name).as_str(), source, "{name}");
        }
        assert_eq!(from_folder("Depot 24").as_str(), "depot-24");
    }
}
