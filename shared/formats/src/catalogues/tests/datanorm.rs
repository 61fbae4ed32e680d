use offerline_domain::{Coverage, Fields};

use super::*;

pub(super) const FOUR: &str = include_str!("../fixtures/datanorm/v4.001");
pub(super) const DATPREIS: &str = include_str!("../fixtures/datanorm/v4-datpreis.001");
pub(super) const FIVE: &str = include_str!("../fixtures/datanorm/v5.001");

#[test]
fn an_article_gathers_its_records_from_the_whole_file() {
    let read = read(FOUR);
    let offer = read.get("0815").unwrap();
    assert_eq!(identity(offer), ["Mantelleitung grün 3x1,5 mm²", "", "", "4006381333931", "Kabel > Leitungen"]);
    assert_eq!(offer.description.text.as_deref(), Some("Feste Verlegung\nauf Putz,\nfür Innenräume."));
    assert_eq!(prices(offer), ["list 89.50 EUR per 100", "other 53.70 EUR per 100"]);
    assert_eq!((headline_amount(offer), offer.terms.pack_size), ("89.50".into(), Some(50.into())));
    assert_eq!(prices(read.get("0816").unwrap()), ["on request EUR"]);
    assert_eq!((read.offers.len() + read.skipped.len(), read.reading.coverage), (8, None));
}

#[test]
fn dos_and_windows_encodings_read_alike() {
    let dos = yore::code_pages::CP850.encode(&format!("{}\u{1A}", FOUR.replace('\n', "\r\n"))).unwrap().into_owned();
    for bytes in [&dos, &*encoding_rs::WINDOWS_1252.encode(FOUR).0, format!("\u{FEFF}{}", FOUR.trim_end()).as_bytes()] {
        let saved = read_bytes(bytes);
        assert_eq!((values(&saved), &saved.reading.truncated), (values(&read(FOUR)), &None));
    }
}

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    for text in [FOUR, FIVE] {
        assert_eq!(values(&read(&text.replace('\n', "\r"))), values(&read(text)));
    }
}

#[test]
fn a_file_that_stops_before_its_first_article_is_an_empty_feed_and_no_delta() {
    assert_eq!(read(&FIVE[..FIVE.find("A;N").unwrap()]).reading.coverage, None);
}

#[test]
fn price_records_replace_an_articles_price_and_keep_its_unit() {
    let read =
        Collected::from_files(&[("DATPREIS.001", DATPREIS.as_bytes()), ("DATANORM.001", FOUR.as_bytes())]).unwrap();
    assert_eq!(prices(read.get("0815").unwrap()), ["list 90.00 EUR per 100", "other 45.00 EUR per 100"]);
    assert_eq!(prices(read.get("0816").unwrap()), ["1250.00 EUR"]);
    assert_eq!(prices(read.get("0999").unwrap()), ["0.75 EUR"]);
}

#[test]
fn a_price_file_alone_is_a_delta_of_prices() {
    let read = read(DATPREIS);
    assert_eq!((read.skus(), read.reading.coverage), (vec!["0815", "0816", "0999"], Some(Coverage::Delta)));
    assert!(read.offers.iter().all(|record| !record.offer.stated.intersects(Fields::IDENTITY | Fields::STOCK)));
    let five = super::read("V;050;P;20260301;EUR;\nP;S 4/40;2;25;295;;\n");
    assert_eq!(prices(five.get("S 4/40").unwrap()), ["2.95 EUR per 25"]);
}

#[test]
fn version_5_has_its_own_columns_changes_and_deletions() {
    let read = read(FIVE);
    let offer = read.get("S 4/40").unwrap();
    assert_eq!(identity(offer), ["Schraube 4x40", "", "440-Z", "96385074", "20"]);
    assert_eq!((prices(offer), offer.terms.min_order), (vec!["3.10 CHF per 25".into()], Some(200.into())));
    assert_eq!(offer.description.text.as_deref(), Some("Verzinkt."));
    assert_eq!(read.get("S 5/50").unwrap().stated, Fields::PRICES);
    assert_eq!(
        (deleted(&read), read.reading.coverage, &read.reading.truncated),
        (vec!["S 6/60"], Some(Coverage::Delta), &None)
    );
}

#[test]
fn a_semicolon_in_a_text_does_not_shift_a_price_into_place() {
    assert_eq!(rejected(&read(&FOUR.replace("3x1,5 mm²", "3x1,5; mm²")))[0].1, "0815");
}

#[test]
fn a_cut_line_or_a_short_count_is_reported() {
    let cut = read(&FOUR[..FOUR.find("8950").unwrap() + 2]);
    assert_eq!((cut.skus(), cut.reading.truncated.as_deref()), (vec![], Some("feed ends in the middle of line 2")));
    assert!(read(&FIVE.replace("B;L;S 6/60;;;\n", "")).reading.truncated.unwrap().contains("counts 6 records"));
}

#[test]
fn version_3_is_refused() {
    assert!(refusal(&FOUR.replace("04EUR", "03EUR")).contains("neither version 4 nor 5"));
}
