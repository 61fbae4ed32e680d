use offerline_domain::{Fields, Vat};

use super::*;

pub(super) const SHOP: &str = include_str!("../fixtures/yml/shop.xml");

pub(super) fn shop_of(offers: &str) -> String {
    format!("<yml_catalog><shop><offers>\n{offers}\n</offers></shop></yml_catalog>")
}

#[test]
fn an_offer_is_read_at_full_depth() {
    let read = read(SHOP);
    let offer = read.get("0017").unwrap();
    let name = "Автомат C16 <1P> & крышка IP20";
    assert_eq!(identity(offer), [name, "Volta", "VA-116", "4006381333931", "Электрика > Автоматы"]);
    assert_eq!(prices(offer), ["250.50 RUB", "list 300 RUB", "other 180 RUB"]);
    assert_eq!(offer.terms.prices[0].vat, Vat { included: Some(true), rate: Some(20.into()) });
    assert_eq!(stock(offer), ["north: 7", "south: 0"]);
    assert_eq!((offer.terms.min_order, offer.terms.order_multiple), (Some(12.into()), Some(6.into())));
    assert_eq!(offer.terms.delivery.as_ref().unwrap().max_days, Some(1));
    assert_eq!(offer.description.media[0].url, "https://shop.example/1.jpg?w=1&h=2");
    assert_eq!(characteristics(offer), ["Ток=16А"]);
    assert_eq!(read.offers[0].place.row, 12);
    assert_eq!(deleted(&read), ["20"]);
    assert_eq!((read.reading.format.as_str(), &read.reading.truncated), ("yml", &None));
}

#[test]
fn other_offer_types_get_a_name_and_the_shops_defaults() {
    let read = read(SHOP);
    let (relay, record) = (read.get("18").unwrap(), read.get("19").unwrap());
    assert_eq!([identity(relay)[0], identity(record)[0]], ["Реле Volta RX-2", "Квартет - Этюды"]);
    assert_eq!(prices(relay), ["on request RUB"]);
    assert_eq!(stock(relay), ["out of stock"]);
    assert_eq!(relay.terms.delivery.as_ref().unwrap().min_days, Some(3));
}

#[test]
fn absent_empty_and_zero_are_three_things() {
    let read = read(&shop_of(
        r#"<offer id="a"/><offer id="b"><price/><count/></offer><offer id="c"><count>0</count></offer>"#,
    ));
    assert_eq!(read.get("a").unwrap().stated, Fields::empty());
    let empty = read.get("b").unwrap();
    assert_eq!((empty.stated, empty.filled()), (Fields::PRICES | Fields::STOCK, Fields::empty()));
    assert_eq!(stock(read.get("c").unwrap()), ["0"]);
}

#[test]
fn a_bad_offer_is_rejected_with_its_line_and_key_and_the_rest_goes_on() {
    let read = read(&shop_of(
        "<offer id='a'><price>1,250</price></offer>\n<offer><price>1</price></offer>\n\
         <offer id='b'><price>1</price><currencyId>ZZZ</currencyId></offer>\n<offer id='c'><price>1.250</price></offer>",
    ));
    let expected = [
        (2, "a", r#"`price`: "1,250" can be read in two ways"#),
        (3, "", r#"`id`: expected a SKU, found """#),
        (4, "b", r#"`currencyId`: expected a currency, found "ZZZ""#),
    ];
    assert_eq!(rejected(&read), expected);
    assert_eq!(prices(read.get("c").unwrap()), ["1.250"]);
}

#[test]
fn the_mappings_decimal_mark_settles_an_ambiguous_price() {
    let read = read_mapped(&[&shop_of("<offer id='a'><price>1,250</price></offer>")], "decimal_mark = '.'");
    assert_eq!(prices(read.get("a").unwrap()), ["1250"]);
}

#[test]
fn categories_may_follow_the_offers_and_may_loop() {
    let feed = "<yml_catalog><shop><offers><offer id='a'><categoryId>2</categoryId></offer></offers><categories>\
        <category id='1' parentId='1'>Top</category><category id='2' parentId='1'>Sub</category></categories></shop></yml_catalog>";
    assert_eq!(identity(read(feed).get("a").unwrap())[4], "Top > Sub");
}

#[test]
fn only_changed_offers_are_parsed_the_next_day() {
    let first = read(SHOP);
    let next = |text: &str| first.next_day(&[("feed", text.as_bytes())]).unwrap();
    let repriced = next(&SHOP.replace("<offers>", "<offers>\n").replace("<price>0<", "<price>7<"));
    assert_eq!((repriced.skus(), repriced.recognised.len()), (vec!["18"], 2));
    assert_eq!(repriced.offers[0].place.row, first.offers[1].place.row + 1);
    for (old, new) in [("Автоматы", "Выключатели"), ("3-5", "4-6"), (r#"id="RUR""#, r#"id="KZT""#)] {
        assert!(next(&SHOP.replace(old, new)).recognised.is_empty(), "{old}");
    }
}

#[test]
fn a_mapping_names_the_sku_and_the_stock_and_may_leave_prices_out() {
    let shop = shop_of(
        r#"<offer id="1" available="true"><vendorCode>007</vendorCode><price>9</price>
        <param name="quantity">12</param><param name="Poles">3</param></offer><offer id="2"/>"#,
    );
    let read = read_mapped(&[&shop], "columns = { sku = 'vendorCode', stock = 'quantity' }\nignore = 'price'");
    let offer = read.get("007").unwrap();
    assert_eq!([stock(offer), characteristics(offer)], [["12"], ["Poles=3"]]);
    assert!(prices(offer).is_empty() && !offer.stated.contains(Fields::PRICES));
    assert_eq!((read.offers.len(), rejected(&read).len()), (1, 1));
}
