use offerline_domain::{Coverage, Fields};

use super::*;

pub(super) const PRICAT: &str = include_str!("../fixtures/edifact/pricat.edi");
pub(super) const CATALOG: &str = include_str!("../fixtures/x12/832.edi");
pub(super) const INVENTORY: &str = include_str!("../fixtures/x12/846.edi");

#[test]
fn a_pricat_item_has_its_prices_and_the_defaults_of_its_group() {
    let read = read(PRICAT);
    let offer = read.get("0042").unwrap();
    assert_eq!(identity(offer), ["Dübel 6 mm + Schraube: galvanised", "Halt", "D-6", "4006381333931", ""]);
    let expected = [
        "recommended 9.90 EUR per 100 since 2026-03-01",
        "4.50 EUR per 100 since 2026-03-01",
        "4.125 EUR per 100 from 1000 since 2026-03-01 until 2026-12-31",
    ];
    assert_eq!((prices(offer), headline_amount(offer)), (expected.map(Into::into).into(), "4.50".into()));
    assert_eq!(offer.terms.prices[1].vat.rate, Some(19.into()));
    assert_eq!((offer.terms.min_order, offer.terms.pack_size), (Some(200.into()), Some(100.into())));
    assert_eq!(characteristics(offer), ["colour=grey"]);
    assert_eq!(prices(read.get("96385074").unwrap()), ["list 7 CHF per 1 KGM since 2026-03-01"]);
    assert_eq!((read.offers[0].place.row, read.skipped.len()), (10, 1));
    assert_eq!((&read.reading.truncated, read.reading.coverage), (&None, None));
}

#[test]
fn separators_wrapping_and_encoding_change_nothing() {
    let one_line: Vec<char> = PRICAT.replace('\n', "").chars().collect();
    let wrapped: String = one_line.chunks(40).flat_map(|line| line.iter().chain(&['\r', '\n'])).collect();
    let latin = encoding_rs::WINDOWS_1252.encode(PRICAT).0;
    let other_signs = PRICAT.replace('\'', "~");
    for bytes in [wrapped.as_bytes(), &latin, other_signs.as_bytes(), PRICAT.split_once('\n').unwrap().1.as_bytes()] {
        assert_eq!(values(&read_bytes(bytes)), values(&read(PRICAT)));
    }
    for line_end in ["\r\n", "\r", "  \n", "~"] {
        assert_eq!(values(&read(&INVENTORY.replace('\n', line_end))), values(&read(INVENTORY)));
    }
}

#[test]
fn changes_and_deletions_make_a_delta() {
    let deleting = read(&PRICAT.replace("LIN+3+1", "LIN+3+2"));
    assert_eq!((deleted(&deleting), deleting.reading.coverage), (vec!["96385074"], Some(Coverage::Delta)));
    assert_eq!(read(&PRICAT.replace("LIN+3+1", "LIN+3+2").replace("LIN+1+1", "LIN+1+4")).reading.coverage, None);
    assert_eq!(read(&PRICAT.replace("+77+9", "+77+4")).reading.coverage, Some(Coverage::Delta));
    let deleting = read(&CATALOG.replace("G53*003", "G53*002"));
    assert_eq!((deleted(&deleting), deleting.reading.coverage), (vec!["W 12"], Some(Coverage::Delta)));
    assert_eq!(read(&CATALOG.replace("**00~", "**04~")).reading.coverage, Some(Coverage::Delta));
}

#[test]
fn sizes_that_share_an_article_number_stay_apart() {
    let read = read(&PRICAT.replace("PRI+AAB", "PIA+5+0042:SA'PRI+AAB"));
    assert_eq!(read.skus(), ["0042#4006381333931", "0042#96385074"]);
}

#[test]
fn a_lost_segment_shows_in_the_trailer() {
    let cause = read(&PRICAT.replace("QTY+53:200'", "")).reading.truncated;
    assert_eq!(cause.as_deref(), Some("feed is incomplete: `UNT` counts 28, but 27 came"));
    assert!(read(&CATALOG.replace("CTT*2", "CTT*3")).reading.truncated.unwrap().contains("`CTT`"));
    assert!(read(&CATALOG.replace("GE*1", "GE*2")).reading.truncated.unwrap().contains("`GE`"));
}

#[test]
fn other_messages_are_refused_by_name() {
    assert!(refusal(&PRICAT.replace("PRICAT", "ORDERS")).contains(r#"type "ORDERS""#));
    assert!(refusal(&CATALOG.replace("ST*832", "ST*850")).contains(r#"type "850""#));
    assert!(refusal(&PRICAT.replace("+77+9", "+77+1")).contains("cancels"));
}

#[test]
fn a_renumbered_item_is_recognised_and_one_in_another_currency_is_not() {
    let first = read(PRICAT);
    let next = |text: String| first.next_day(&[("feed", text.as_bytes())]).unwrap();
    assert_eq!(next(PRICAT.replace("LIN+1+", "LIN+9+")).recognised.len(), 2);
    assert_eq!(next(PRICAT.replace("CHF", "GBP")).skus(), ["96385074"]);
}

#[test]
fn an_832_item_has_its_tiers_and_basis() {
    let read = read(CATALOG);
    let offer = read.get("W 12").unwrap();
    assert_eq!(identity(offer), ["Wire 12 AWG > 600 V", "Copperline", "THHN-12", "036000291452", ""]);
    assert_eq!(offer.description.text.as_deref(), Some("Solid copper, nylon jacket."));
    let expected = ["recommended 310 USD", "240.5 USD per 1000 FT since 2026-03-01", "225 USD per 1000 FT from 5000"];
    assert_eq!(prices(offer), expected);
    assert_eq!((offer.terms.pack_size, offer.terms.delivery.as_ref().unwrap().max_days), (Some(500.into()), Some(14)));
    assert_eq!(prices(read.get("B-1").unwrap()), ["0.75 USD"]);
    assert!(!offer.stated.contains(Fields::STOCK) && read.reading.truncated.is_none());
}

#[test]
fn an_846_states_stock_and_no_prices() {
    let read = read(INVENTORY);
    let levels: Vec<_> = read.offers.iter().map(|record| stock(&record.offer).join(", ")).collect();
    assert_eq!(levels, ["EAST: 4, WEST: 5", "0", "EAST: 1, WEST: 2"]);
    let forecast = &read.get("B-1").unwrap().terms.forecast[0];
    assert_eq!((forecast.quantity, forecast.date), (Some(40.into()), Some(jiff::civil::date(2026, 3, 15))));
    assert!(read.offers.iter().all(|record| !record.offer.stated.contains(Fields::PRICES)));
    assert_eq!(read.reading.truncated, None);
}

#[test]
fn counts_that_may_or_may_not_add_up_are_rejected() {
    let read = read(&INVENTORY.replace("N1|WH", "N1|DS"));
    assert_eq!((rejected(&read)[0].1, read.offers.len()), ("B-2", 2));
}
