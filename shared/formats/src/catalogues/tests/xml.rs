use super::yml::{SHOP, shop_of};
use super::*;
use crate::limits;

fn name_of(markup: &str) -> String {
    identity(read(&shop_of(&format!("<offer id='a'><name>{markup}</name></offer>"))).get("a").unwrap())[0].into()
}

#[test]
fn text_is_unescaped_and_what_is_no_reference_stays() {
    assert_eq!(
        name_of("Nuts & bolts &amp; R&D; &laquo;M&#56;&#x21;&raquo; &#0; &"),
        "Nuts & bolts & R&D; «M8!» &#0; &"
    );
    assert_eq!(name_of("a<!-- b --><![CDATA[&amp;]]>\r\nc"), "a&amp;\nc");
    assert_eq!(read(&shop_of("<offer id='A&B&amp;C&#33;'/>")).skus(), ["A&B&C!"]);
}

#[test]
fn pasted_html_is_read_as_text() {
    assert_eq!(name_of(&format!("<p>H<sub>2</sub>O{}wet</p>", "<br>".repeat(100))).replace('\n', ""), "H2Owet");
}

#[test]
fn plain_elements_read_as_the_parser_reads_them() {
    for text in [SHOP, super::bmecat::CATALOGUE, super::commerceml::PRICES, super::google::RSS] {
        let spaced: String = text
            .split_inclusive('>')
            .map(|piece| match piece.contains("</") {
                true => piece.replace('>', " >"),
                false => piece.into(),
            })
            .collect();
        assert_eq!(values(&read(&spaced)), values(&read(text)));
    }
}

#[test]
fn a_dtds_entities_are_not_expanded() {
    let dtd = r#"<!DOCTYPE yml_catalog [<!ENTITY a "aaaa"><!ENTITY file SYSTEM "secret.txt">]>"#;
    let read = read(&format!("{dtd}{}", shop_of("<offer id='a'><name>&a;&file;</name></offer>")));
    assert_eq!(identity(read.get("a").unwrap())[0], "&a;&file;");
}

#[test]
fn any_encoding_gives_the_same_offers_whatever_is_declared() {
    let clean = read(SHOP);
    for declared in ["UTF-8", "windows-1251", "UTF-16"] {
        let text = SHOP.replace("UTF-8", declared);
        let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let with_mark = format!("\u{FEFF}\r\n{}", text.replace('\n', "\r\n"));
        for bytes in [text.as_bytes(), &encoding_rs::WINDOWS_1251.encode(&text).0, &utf16, with_mark.as_bytes()] {
            assert_eq!(values(&read_bytes(bytes)), values(&clean), "{declared}");
        }
    }
}

#[test]
fn broken_markup_costs_one_record() {
    let read = read(&shop_of(
        "<offer id='a'><name>Fuse<price>1</price></offer>\n<offer id='b'><name>below < 5 mm</name></offer>\n<offer id='c'/>",
    ));
    assert_eq!(rejected(&read)[0], (2, "a", "`<name>` is not closed"));
    assert_eq!((rejected(&read)[1].1, read.skus()), ("b", vec!["c"]));
}

#[test]
fn markup_that_hides_records_refuses_the_document() {
    assert_eq!(refusal(&shop_of("<offer id='a'><offer id='b'/>")), "feed, line 2: `<offer>` is not closed");
    let swallowing = r#"<offer id='a'><name>a <b "</name></offer><offer id='b'><name>1"</name></offer>"#;
    assert!(refusal(&shop_of(swallowing)).contains("an unescaped `<`"));
}

#[test]
fn an_end_tag_in_cdata_does_not_cut_a_fingerprint_short() {
    let day =
        |price| shop_of(&format!("<offer id='a'><name><![CDATA[</offer>]]></name><price>{price}</price></offer>"));
    let next = read(&day(1)).next_day(&[("feed", day(2).as_bytes())]).unwrap();
    assert_eq!(prices(next.get("a").unwrap()), ["2"]);
}

#[test]
fn lines_and_fingerprints_hold_across_a_long_document() {
    let offers: String =
        (0..3000).map(|n| format!("<offer id='{n}'><name>{}</name></offer>\n", "я".repeat(n % 300))).collect();
    let first = read(&shop_of(&offers));
    let next = first.next_day(&[("feed", shop_of(&offers).as_bytes())]).unwrap();
    assert!(next.recognised.iter().map(|place| place.row).eq(2..3002));
}

#[test]
fn input_past_a_limit_is_turned_away() {
    assert!(refusal(&shop_of(&"<a>".repeat(limits::DEPTH))).contains("nested more than 64 deep"));
    assert!(refusal(&shop_of(&format!("<offer id='a'>{}", "<a>".repeat(limits::DEPTH)))).contains("nested"));
    let named = |bytes| shop_of(&format!("<offer id='a'><name>{}</name></offer>", "x".repeat(bytes)));
    assert!(refusal(&named(limits::RECORD_BYTES)).contains("larger than 8 MiB"));
    assert_eq!(rejected(&read(&named(limits::CELL_BYTES + 1))), [(2, "a", "`name` is longer than 1 MiB")]);
}
