use offerline_domain::{Number, OfferKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Checks `text => result` pairs. An error is `!`, and no value is `-`.
#[track_caller]
fn check<T: ToString>(cases: &str, read: impl Fn(&str) -> Result<Option<T>, ValueError>) {
    let cases = cases.split('|').map(|case| case.rsplit_once(" => ").unwrap());
    let result =
        |text| read(text).map_or("!".to_owned(), |value| value.map_or("-".to_owned(), |value| value.to_string()));
    let wrong: Vec<_> =
        cases.map(|(text, wanted)| (text, wanted, result(text))).filter(|(_, wanted, found)| wanted != found).collect();
    assert_eq!(wrong, []);
}

#[test]
fn numbers_are_read_in_any_usual_spelling() {
    check(
        "12.50 => 12.50|12,5 => 12.5|1 200,50 => 1200.50|1\u{202F}200 => 1200|1'200.5 => 1200.5|1.234.567 => 1234567|0,125 => 0.125|\
         1234.500 => 1234.500|12,34,567.8 => 1234567.8|.5 => 0.5|−3 => -3|+3 => 3|1.200,- => 1200|12. => 12|1.5e3 => 1500|1.999E+01 => 19.99|\
         19.989999999999998 => 19.99|  => -|1,200 => !|1.2.3 => !|12 34 => !|1,23,4 => !|1.234,567.8 => !|10-12 => !|NaN => !|\
         999999999999.99 => 999999999999.99|1000000000000 => !|1e99 => !",
        |text| number(text, None),
    );
}

#[test]
fn prices_carry_their_currency_and_basis() {
    let describe = |price: offerline_domain::Price| {
        let amount = price.amount.map_or("on request".to_owned(), |amount| amount.to_string());
        let per = price.per.map(|per| format!("/{}{}", per.quantity, per.unit.unwrap_or_default()));
        format!(
            "{amount}{}{}",
            price.currency.map(|code| code.to_string()).unwrap_or_default(),
            per.unwrap_or_default()
        )
    };
    check(
        "3 445,00р. => 3445.00RUB|12 руб => 12RUB|5 RUR => 5RUB|628200 BYR => 628200BYR|€1.234,50 => 1234.50EUR|$ 5 => 5USD|9 грн. => 9UAH|\
         Fr. 12.– => 12CHF|12 kr => 12|80,00 € / kg => 80.00EUR/1kg|7 EUR per 100 m => 7EUR/100m|4,50 € HT => 4.50EUR|0,00 => on request|\
         Price on request => on request|по запросу => on request|Договірна => on request|auf Anfrage => on request|sur devis => on request|\
         уточняйте => on request|— => -|n/a => !|#REF! => !|-5 => !|от 500 => !|10-12 => !|5 kg => !|12% => !|(5.00) => !|1.5k => !|€5 USD => !",
        |text| price(text, None, None).map(|price| price.map(describe)),
    );
    assert_eq!(price("$5", None, Some(&"CAD".parse().unwrap())).unwrap().unwrap().currency, "CAD".parse().ok());
}

#[test]
fn a_header_names_a_currency_only_in_so_many_words() {
    check(
        "Цена, руб. => RUB|Цена (бел. руб.) => BYN|price_usd => USD|Preis in € => EUR|Price CA$ => CAD|All prices => -|Prix FR => -",
        |text| Ok(currency_in(text, None)),
    );
    check("eur => EUR|RUR => RUB|643 => RUB|810 => RUB|руб. => RUB|XYZ => -|12 => -", |text| {
        Ok(currency(text, None))
    });
}

#[test]
fn stock_is_only_as_exact_as_the_supplier_says() {
    check(
        "0 => 0|12 шт. => 12|2,5 => 2.5|-2 => -2|>10 => >10|более 100 шт => >100|10+ => >=10|10-50 => >=10|< 5 => <5|до 5 => <6|\
         in_stock => in stock|Есть => in stock|+++ => in stock|auf Lager => in stock|нет в наличии => out of stock|под заказ => out of stock|\
         nicht lieferbar => out of stock|épuisé => out of stock|немає => out of stock|уточняйте => -|#VALUE! => !|#N/A => !|n/a => !|\
         3 days => !|2k => !|15.03.2027 => !|not currently available => !",
        |text| stock(text, None),
    );
}

#[test]
fn dates_are_read_unless_they_can_be_read_in_two_ways() {
    check(
        "2027-03-04 => 2027-03-04|2027-03-04T10:00:00+01:00 => 2027-03-04|20270304 => 2027-03-04|4.3.27 => 2027-03-04|31/03/2027 => 2027-03-31|\
         3/31/2027 9:00 AM => 2027-03-31|4 März 2027 => 2027-03-04|4 мая 2027 г. => 2027-05-04|Oct 4, 2027 => 2027-10-04|0000-00-00 => -|\
         03/04/2027 => !|31.02.2027 => !|soon => !",
        date,
    );
}

#[test]
fn delivery_terms_are_days_or_the_suppliers_words() {
    let describe = |term: offerline_domain::DeliveryTerm| {
        term.text.map_or(format!("{:?}..{:?}", term.min_days, term.max_days), Into::into)
    };
    check(
        "3 => Some(3)..Some(3)|1-3дня => Some(1)..Some(3)|до 5 дней => None..Some(5)|2 Wochen => Some(14)..Some(14)|24h => 24h|>30 => >30|15.03 => 15.03",
        |text| Ok(delivery_term(text).map(describe)),
    );
}

#[test]
fn a_key_must_fit_the_store() {
    assert_eq!(key(" 0017 ", Some("")), Ok(OfferKey::new("0017")));
    assert_eq!(key("12E+34X", None), Ok(OfferKey::new("12E+34X")));
    for sku in ["", "a\0b", "#REF!", "4,03225E+12", &"x".repeat(OfferKey::MAX_BYTES + 1)] {
        assert!(key(sku, None).is_err(), "{sku:?}");
    }
}

fn spelled(whole: u64, fraction: &str, group: &str, mark: DecimalMark) -> String {
    let digits = whole.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let (point, other) = if mark == DecimalMark::Point { (".", ",") } else { (",", ".") };
    let whole = groups.join(if group == "other" { other } else { group });
    if fraction.is_empty() { whole } else { format!("{whole}{point}{fraction}") }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn a_number_in_any_spelling_is_read_right_or_called_ambiguous(
        whole in prop_oneof![0..2000_u64, 0..99_999_999_999_u64],
        fraction in "[0-9]{0,4}",
        group in prop::sample::select(vec!["", "other", " ", "\u{A0}", "'"]),
        mark in prop::sample::select(vec![DecimalMark::Point, DecimalMark::Comma]),
    ) {
        let text = spelled(whole, &fraction, group, mark);
        let wanted: Number = spelled(whole, &fraction, "", DecimalMark::Point).parse().unwrap();
        prop_assert_eq!(number(&text, Some(mark)).unwrap().unwrap().to_string(), wanted.to_string());
        prop_assert_eq!(price(&format!("{text} €"), Some(mark), None).unwrap().unwrap().amount.unwrap_or_default(), wanted);
        match spelling(&text) {
            Spelling::Ambiguous(_) => prop_assert_eq!(number(&text, None), Err(ValueError::Ambiguous(text))),
            Spelling::Proves(proven) => prop_assert_eq!((proven, number(&text, None)), (mark, Ok(Some(wanted)))),
            Spelling::Silent => prop_assert_eq!(number(&text, None), Ok(Some(wanted))),
        }
    }

    #[test]
    fn no_text_gives_a_value_past_the_limit(text in prop_oneof!["[-0-9.,eE+ '/%<>€рT\u{A0}]{0,40}", "[0-9]{9,30}[.,]?[0-9]{0,30}", "\\PC{0,12}"]) {
        let mark = Some(DecimalMark::Comma);
        let count = stock(&text, mark).ok().flatten().and_then(offerline_domain::Quantity::exact);
        let cost = price(&text, mark, None).ok().flatten().and_then(|price| price.amount);
        prop_assert!(cost.is_none_or(|cost| cost > Number::ZERO));
        for value in [number(&text, mark).ok().flatten(), amount(&text, mark).ok().flatten(), percent(&text).ok().flatten(), count, cost].into_iter().flatten() {
            prop_assert!(value.0.abs() < Number::LIMIT.0);
        }
        prop_assert!(date(&text).ok().flatten().is_none_or(|date| date.year() >= 100));
        prop_assert!(delivery_term(&text).is_none_or(|term| term.min_days <= term.max_days));
        prop_assert!(key(&text, None).ok().is_none_or(|key| !key.sku.is_empty()));
    }
}
