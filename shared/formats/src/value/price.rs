use offerline_domain::{Basis, Currency, Number, Price};

use super::currency::is_sign;
use super::number::{Numeral, is_unit};
use super::stock::UNAVAILABLE;
use super::{DecimalMark, ValueError, currency, folded, is_among, is_dash, is_error_cell, mentions, trim};

const ON_REQUEST: &str = "on request|upon request|by request|on application|on demand|on enquiry|on inquiry|poa|p o a|por|p o r|\
    call|ask|quote|rfq|tba|tbd|tbc|contact us|enquire|inquire|negotiable|market price|\
    по запросу|запрос|под запрос|договорная|договор|дог|по договоренности|по согласованию|уточняите|уточнять|уточнить|звоните|под заказ|\
    по запиту|за запитом|на запит|запит|договірна|уточнюите|уточнювати|дзвоніть|за домовленістю|під замовлення|\
    anfrage|a a|aa|tagespreis|nach vereinbarung|nach aufwand|\
    sur demande|sur devis|nous consulter|a consulter|nous contacter|devis|nc|n c|au cours";

/// Reads `12.50`, `1 200,50 руб.`, `EUR 80,00 / kg` or `on request` into a price's amount, currency and basis.
///
/// Zero is a price on request. The currency is the text's own, else `expected`.
pub fn price(text: &str, mark: Option<DecimalMark>, expected: Option<&Currency>) -> Result<Option<Price>, ValueError> {
    let text = trim(text);
    let unreadable = || ValueError::expected("a price", text);
    let mut price = Price { currency: expected.cloned(), ..Price::default() };
    let Some((before, numeral, after)) = Numeral::within(text) else {
        // An accounting format shows zero as a dash beside the currency's sign.
        if text.is_empty() || is_dash(text) {
            return Ok(None);
        }
        let is_zero = text.contains(['-', '–']) && is_sign(trim(text.trim_matches(['-', '–'])));
        return match folded(text) {
            words if is_zero || mentions(&words, ON_REQUEST) => Ok(Some(price)),
            words if mentions(&words, UNAVAILABLE) && !is_error_cell(text) => Ok(None),
            _ => Err(unreadable()),
        };
    };
    if numeral.is_negative {
        return Err(ValueError::expected("a price that is not negative", text));
    }
    if !before.is_empty() || !after.is_empty() {
        let (after, per) = split_basis(after);
        price.per = per.map(|per| basis(per, mark).ok().flatten().ok_or_else(unreadable)).transpose()?;
        let after = without_vat(after, &mut price);
        // The sign in `$5 CAD` is settled by the code.
        let mut written = None::<Currency>;
        for sign in [after.trim_end_matches(['*', ' ']), before].into_iter().filter(|sign| !sign.is_empty()) {
            let is_code = !sign.starts_with(|c: char| c.is_ascii_digit());
            match currency(sign, written.as_ref().or(expected)).filter(|_| is_code) {
                Some(currency) if *written.get_or_insert_with(|| currency.clone()) == currency => {
                    price.currency = Some(currency)
                }
                Some(_) => return Err(unreadable()),
                None if is_sign(sign) => price.currency.clone_from(&written),
                None => return Err(unreadable()),
            }
        }
    }
    price.amount = Some(numeral.value(mark, text)?).filter(|amount| !amount.is_zero());
    Ok(Some(price))
}

/// Splits `€ / 100 m` or `руб. за кг` at the word for "per".
fn split_basis(text: &str) -> (&str, Option<&str>) {
    let found = ["/", "per ", "за ", "pro ", "je ", "par ", "le "].into_iter().find_map(|word| text.split_once(word));
    found.map_or((text, None), |(before, per)| (trim(before), Some(per)))
}

fn without_vat<'a>(text: &'a str, price: &mut Price) -> &'a str {
    for (suffix, included) in
        [("TTC", true), ("HT", false), ("netto", false), ("brutto", true), ("без НДС", false), ("с НДС", true)]
    {
        if let Some(rest) = text.strip_suffix(suffix) {
            price.vat.included = Some(included);
            return trim(rest);
        }
    }
    text
}

/// Reads what a price buys: `100`, `100 m` or `km`. One of the offer's own unit is no basis.
pub fn basis(text: &str, mark: Option<DecimalMark>) -> Result<Option<Basis>, ValueError> {
    let text = trim(text);
    let text = ["per ", "pro ", "je ", "за ", "par ", "/"]
        .into_iter()
        .find_map(|word| text.strip_prefix(word))
        .map_or(text, trim);
    let (quantity, unit) = match Numeral::within(text) {
        Some(("", numeral, unit)) if !numeral.is_negative => (numeral.value(mark, text)?, unit),
        _ if is_dash(text) => return Ok(None),
        _ => (Number::ONE, text),
    };
    if !is_unit(unit.trim_end_matches(['2', '3'])) || (unit.starts_with(['2', '3'])) {
        return Err(ValueError::expected("a quantity or a unit", text));
    }
    let unit = Some(unit.trim_end_matches('.')).filter(|unit| !unit.is_empty());
    Ok((!quantity.is_zero() && (quantity != Number::ONE || unit.is_some()))
        .then(|| Basis { quantity, unit: unit.map(Into::into) }))
}

/// Reads a rate in percent: `20`, `20 %`, `НДС 20%`, or `0.2` as a spreadsheet stores it.
pub fn percent(text: &str) -> Result<Option<Number>, ValueError> {
    let text = trim(text);
    let unreadable = || ValueError::expected("a rate in percent", text);
    let Some((_, numeral, after)) = Numeral::within(text) else {
        return match folded(text).as_str() {
            "" => Ok(None),
            words if is_among(words, "без ндс|без пдв|no vat|none|exempt|zero|exonere|steuerfrei") => {
                Ok(Some(Number::ZERO))
            }
            _ => Err(unreadable()),
        };
    };
    let mark = if text.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
    let rate = numeral.value(Some(mark), text)?;
    if rate < Number::ZERO || rate > 100.into() {
        return Err(unreadable());
    }
    let is_fraction = rate < Number::ONE && !after.starts_with('%');
    Ok(Some(if is_fraction { Number((rate.0 * rust_decimal::Decimal::ONE_HUNDRED).normalize()) } else { rate }))
}
