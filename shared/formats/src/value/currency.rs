use offerline_domain::{Currency, Text};

use super::trim;

/// Codes that ISO 4217 has withdrawn. They stay as they are, since the new currency has another value.
const WITHDRAWN: &str =
    "BYR|BYB|DEM|FRF|ITL|ESP|NLG|ATS|BEF|FIM|IEP|PTE|GRD|LTL|LVL|EEK|SKK|SIT|CYP|MTL|TRL|ROL|AZM|TMM|UAK";

/// Signs and names, and the currencies that each can mean. The first applies unless another is expected; an empty first
/// one means that none is likely enough.
const SIGNS: &[(&str, &str)] = &[
    ("€|euro|euros|евро|євро", "EUR"),
    ("$|dollar|dollars|долл|доллар|долларов|доллары|дол|долар|доларів", "USD|CAD|AUD|NZD|SGD|HKD|MXN|ARS|CLP|COP|TWD"),
    ("us$|$us|us dollar|us dollars|долл сша|доллар сша", "USD"),
    ("c$|ca$|can$", "CAD"),
    ("a$|au$", "AUD"),
    ("nz$", "NZD"),
    ("r$", "BRL"),
    ("£|pound sterling|sterling", "GBP|EGP"),
    ("₽|rur|рос руб|российский рубль", "RUB"),
    ("руб|р|рубль|рубля|рублей|рубли|рублях", "RUB|BYN|BYR"),
    ("бел руб|белруб", "BYN|BYR"),
    ("₴|грн|гривна|гривня|гривен|гривень|гривнах|гривнях", "UAH"),
    ("₸|тг|тенге|тнг", "KZT"),
    ("zł|zl", "PLN"),
    ("kč", "CZK"),
    ("sfr|fr|franken", "CHF"),
    ("₹", "INR"),
    ("₺", "TRY"),
    ("₪", "ILS"),
    ("₩", "KRW"),
    ("rmb|юань|юаней|元", "CNY"),
    ("¥|￥", "|JPY|CNY"),
    ("kr", "|SEK|NOK|DKK|ISK"),
];

/// The currency that a code, sign or name stands for. `expected` settles a shared sign: `$` is CAD where CAD is expected.
pub fn currency(text: &str, expected: Option<&Currency>) -> Option<Currency> {
    let text = trim(text);
    if let Some(code) = from_code(text) {
        return Some(code);
    }
    if let Ok(numeric) = text.parse() {
        // 810 is the rouble's number from before 1998, which Russian accounting still uses.
        let numeric = if numeric == 810 { 643 } else { numeric };
        return iso_currency::Currency::from_numeric(numeric).filter(|_| text.len() == 3)?.code().parse().ok();
    }
    match meanings(text) {
        Some(codes) => expected
            .filter(|code| super::is_among(code.as_str(), codes))
            .cloned()
            .or_else(|| codes.split('|').next()?.parse().ok()),
        None => from_code(&text.trim_end_matches('.').to_ascii_uppercase()),
    }
}

/// The currency that a header or a title names: `Цена, руб.`, `Preis (EUR)`, `price_usd`.
pub fn currency_in(text: &str, expected: Option<&Currency>) -> Option<Currency> {
    // Many codes are also words or abbreviations (`all`, `TOP`, `VAT`), so within text only the usual ones count.
    const USUAL: &str = "EUR|USD|GBP|CHF|RUB|RUR|UAH|BYN|BYR|KZT|PLN|CZK|HUF|RON|BGN|SEK|NOK|DKK|CAD|AUD|NZD|CNY|JPY|INR|\
                         AED|SGD|HKD|MXN|BRL|ZAR|ILS|KRW|MDL|UZS|KGS|AZN|TND|DZD|XOF|XAF";
    let is_sign = |c| "€$£₽₴₸₹₺₪₩¥".contains(c);
    let words = || text.split(|c: char| !c.is_alphabetic());
    let code = words().find(|word| super::is_among(&word.to_ascii_uppercase(), USUAL));
    let sign = || {
        text.split(|c: char| !c.is_ascii_alphabetic() && !is_sign(c))
            .find(|word| word.contains(is_sign) && meanings(word).is_some())
    };
    let belarusian = || super::mentions(&super::folded(text), "бел руб").then_some("бел руб");
    let name = || words().find(|word| !word.eq_ignore_ascii_case("fr") && meanings(word).is_some());
    currency(code.or_else(sign).or_else(|| text.matches(is_sign).next()).or_else(belarusian).or_else(name)?, expected)
}

/// Whether it is a currency's sign, even one that several share.
pub(super) fn is_sign(text: &str) -> bool {
    meanings(text).is_some()
}

fn meanings(sign: &str) -> Option<&'static str> {
    let sign = sign.to_lowercase().replace(". ", " ").replace('.', " ");
    SIGNS.iter().find(|(signs, _)| super::is_among(sign.trim_end(), signs)).map(|(_, codes)| *codes)
}

fn from_code(code: &str) -> Option<Currency> {
    if code.len() != 3 {
        return None;
    }
    let code = if code == "RUR" { "RUB" } else { code };
    let is_known = iso_currency::Currency::from_code(code).is_some() || super::is_among(code, WITHDRAWN);
    is_known.then(|| Text::new(code).try_into().ok()).flatten()
}
