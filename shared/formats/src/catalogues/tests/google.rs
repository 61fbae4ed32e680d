use super::*;

pub(super) const RSS: &str = include_str!("../fixtures/google/rss.xml");
pub(super) const ATOM: &str = include_str!("../fixtures/google/atom.xml");

#[test]
fn rss_gives_the_regular_price_and_not_that_of_shipping_or_a_sale() {
    let read = read(RSS);
    let offer = read.get("007").unwrap();
    assert_eq!(identity(offer), ["Crimping pliers", "Gripp", "", "4006381333931", ""]);
    assert_eq!(prices(offer), ["1299.00 EUR", "sale 999.00 EUR since 2026-03-01 until 2026-03-08"]);
    assert_eq!(stock(offer), ["out of stock"]);
    assert_eq!(offer.terms.forecast[0].date, Some(jiff::civil::date(2026, 4, 1)));
    assert_eq!(characteristics(offer), ["color=red"]);
    let other = read.get("008").unwrap();
    assert_eq!((prices(other), stock(other)), (vec!["12.50 EUR".into()], vec!["in stock".into()]));
}

#[test]
fn atom_is_keyed_by_googles_id_and_not_the_entrys() {
    let read = read(ATOM);
    let offer = read.get("009").unwrap();
    assert_eq!((prices(offer), stock(offer)), (vec!["15 USD".into()], vec!["4".into()]));
    assert_eq!(offer.description.url.as_deref(), Some("https://shop.example/009"));
}

#[test]
fn three_digits_after_a_point_are_ambiguous_unless_the_currency_or_the_mapping_settles_it() {
    let priced = |price| ATOM.replace("USD 15", price);
    assert_eq!(
        rejected(&read(&priced("59.500 ARS"))),
        [(2, "009", r#"`price`: "59.500 ARS" can be read in two ways"#)]
    );
    assert_eq!(prices(read(&priced("59.500 KWD")).get("009").unwrap()), ["59.500 KWD"]);
    assert_eq!(prices(read_mapped(&[&priced("59.500 ARS")], "decimal_mark = ','").get("009").unwrap()), ["59500 ARS"]);
}

#[test]
fn a_news_feed_is_not_taken_for_one() {
    assert_eq!(crate::catalogues::detect(b"<feed><entry><id>1</id><title>News</title></entry></feed>"), None);
}
