use offerline_domain::{Coverage, Fields, MediaKind, Vat};

use super::*;

pub(super) const CATALOGUE: &str = include_str!("../fixtures/bmecat/etim-2005.xml");
pub(super) const UPDATE: &str = include_str!("../fixtures/bmecat/update-1.2.xml");

#[test]
fn a_product_has_its_features_in_the_catalogues_language() {
    let read = read(CATALOGUE);
    let offer = read.get("K-315").unwrap();
    assert_eq!(identity(offer), ["Leitung 3x1,5 grün", "Drahtwerk", "315-G", "4006381333931", "Kabel > Mantelleitung"]);
    assert_eq!(offer.description.etim_class.as_deref(), Some("EC003248"));
    assert_eq!(characteristics(offer), ["EF000007=EV000101", "ECLASS-12.0=27061801", "Höhe=8; 9MMT"]);
    assert_eq!(offer.description.characteristics[0].code.as_deref(), Some("EF000007"));
    let media = &offer.description.media[0];
    assert_eq!((media.kind, media.url.as_str()), (MediaKind::Document, "https://media.example/315.pdf"));
    assert_eq!(read.reading.coverage, None);
}

#[test]
fn prices_keep_their_tier_basis_validity_and_factor() {
    let read = read(CATALOGUE);
    let offer = read.get("K-315").unwrap();
    let expected = ["list 80.00 EUR per 100 from 1", "60.00 EUR per 100 from 1", "55.125 CHF per 100 from 500"];
    assert_eq!(prices(offer), expected.map(|price| format!("{price} since 2026-01-01 until 2026-12-31")));
    assert_eq!(headline_amount(offer), "60.00");
    assert_eq!(offer.terms.prices[0].vat, Vat { included: Some(false), rate: Some(19.into()) });
    assert_eq!((offer.terms.min_order, offer.terms.order_multiple), (Some(50.into()), Some(25.into())));
    assert_eq!(offer.terms.delivery.as_ref().unwrap().max_days, Some(2));
    assert!(!offer.stated.contains(Fields::STOCK));
}

#[test]
fn an_unset_price_does_not_hide_a_real_one() {
    let with = |line: &str| read(&UPDATE.replace("</DATETIME>", &format!("</DATETIME><ARTICLE_PRICE {line}/>")));
    assert_eq!(prices(with("price_type='net_customer'").get("0100").unwrap()), ["19.90 EUR since 2026-02-01"]);
    assert_eq!(prices(with("price_type='on_request'").get("0100").unwrap())[0], "on request EUR since 2026-02-01");
}

#[test]
fn an_update_is_a_delta_that_deletes_explicitly() {
    let read = read(UPDATE);
    assert_eq!(prices(read.get("0100").unwrap()), ["19.90 EUR since 2026-02-01"]);
    assert_eq!((deleted(&read), read.reading.coverage), (vec!["0200"], Some(Coverage::Delta)));
}

#[test]
fn an_update_of_prices_states_nothing_else() {
    let lines = UPDATE.lines().filter(|line| !line.contains("<ARTICLE_DETAILS") && !line.contains("_ORDER_"));
    let read = read(&lines.collect::<String>().replace("T_UPDATE_PRODUCTS", "T_UPDATE_PRICES"));
    assert_eq!(read.get("0100").unwrap().stated, Fields::PRICES | Fields::SAME_BASIS);
    assert_eq!(read.reading.coverage, Some(Coverage::Delta));
}

#[test]
fn a_changed_header_or_group_is_not_taken_for_a_known_record() {
    let first = read(CATALOGUE);
    let recognised = |text: &str| first.next_day(&[("feed", text.as_bytes())]).unwrap().recognised.len();
    assert_eq!(recognised(CATALOGUE), 1);
    assert_eq!(recognised(&CATALOGUE.replace(">EUR<", ">USD<")), 0);
    assert_eq!(recognised(&CATALOGUE.replace("<CATALOG_GROUP_ID>3", "<CATALOG_GROUP_ID>2")), 0);
}
