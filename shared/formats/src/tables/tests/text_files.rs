use encoding_rs::{WINDOWS_1251, WINDOWS_1252};

use super::*;

#[test]
fn a_columns_other_values_settle_its_decimal_mark() {
    let german = read("Art.-Nr.;Bezeichnung;Preis EUR\nB1;Relais;3.100\nB2;Dose;0,40\nB3;Kabel;2.050,75\n");
    assert_eq!(german.lines(), ["B1|Relais|3100 EUR|", "B2|Dose|0.40 EUR|", "B3|Kabel|2050.75 EUR|"]);
    let english = read("SKU,Name,Price,Stock\nB1,Pump,\"2,600\",\"1,500\"\nB2,Seal,7.25,3\n");
    assert_eq!(english.lines(), ["B1|Pump|2600|1500", "B2|Seal|7.25|3"]);
}

#[test]
fn a_number_or_date_that_nothing_settles_is_refused_with_the_setting() {
    let file = "sku;price\nB1;1.250\nB2;40\n";
    let cause = refusal(file);
    assert!(cause.starts_with("list: row 2, column `price`: \"1.250\" can be read in two ways"), "{cause}");
    assert_eq!(read_as_advised(file).lines()[0], "B1||1.250|");
    assert_eq!(try_read(file, "decimal_mark = ','").unwrap().lines()[0], "B1||1250|");
    assert!(refusal("sku;price;valid to\nB1;5;03/04/2027\n").contains("date_order"));
    let settled = read("sku;price;valid to\nB1;5;03/04/2027\nB2;5;12/31/2027\n");
    assert_eq!(settled.first().terms.prices[0].valid_to, Some(jiff::civil::date(2027, 3, 4)));
}

#[test]
fn in_a_column_with_both_marks_only_the_ambiguous_row_is_rejected() {
    let mixed = read("sku;price\nB1;1.5\nB2;2,5\nB3;3,500\n");
    assert_eq!(mixed.lines(), ["B1||1.5|", "B2||2.5|"]);
    assert_eq!(mixed.reasons(), ["4 B3: column `price`: \"3,500\" can be read in two ways"]);
}

#[test]
fn evidence_in_the_last_row_counts_like_evidence_in_the_first() {
    let late = read(format!("sku,name,price,stock\nB1,Pump,2.600,1\n{}B2,Seal,\"7,25\",1\n", filler(1500, "3")));
    assert_eq!((late.lines()[0].as_str(), late.offers.len(), late.restarts), ("B1|Pump|2600|1", 1502, 1));
    assert_eq!(read(format!("sku,name,price,stock\n{}B1,Pump,2.600,1\n", filler(1500, "3.50"))).restarts, 0);
}

#[test]
fn any_encoding_separator_and_line_end_gives_the_same_offers() {
    let text = "Артикул;Наименование;Цена, руб.\nB1;Коробка монтажная белая;41.5\nB2;Дюбель;по запросу\n";
    let clean = read(text);
    assert_eq!(clean.lines(), ["B1|Коробка монтажная белая|41.5 RUB|", "B2|Дюбель|on request RUB|"]);
    let utf16: Vec<u8> =
        format!("\u{FEFF}{}", text.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        WINDOWS_1251.encode(text).0.into_owned(),
        utf16,
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").replace(';', "|").into_bytes(),
        format!("sep=^\n{}", text.replace(';', "^").trim_end()).into_bytes(),
        text.replace(';', "; ").replace(' ', "\u{A0}").replace("ой", "ои\u{306}").into_bytes(),
    ];
    for file in saved {
        let offers = read(file);
        assert_eq!((offers.values(), offers.reading.truncated.as_deref()), (clean.values(), None));
    }
}

#[test]
fn a_legacy_encoding_is_found_after_a_long_ascii_start() {
    let text = format!("sku,name,price,stock\n{}B1,Zubehör für Schütze,2,1\n", filler(1500, "3"));
    assert_eq!(read(WINDOWS_1252.encode(&text).0).lines()[1500], "B1|Zubehör für Schütze|2|1");
}

#[test]
fn identifiers_stay_as_written() {
    let list =
        read("sku,price,ean\n0042,1,36000291452\n42,2,4006381333931.0\n=\"007\",3,4.00638E+12\n1.23457E+14,4,\n");
    assert_eq!(list.skus(), ["0042", "42", "007"]);
    let gtins: Vec<_> = list.values().iter().map(|offer| offer.description.gtin.as_deref()).collect();
    assert_eq!(gtins, [Some("036000291452"), Some("4006381333931"), None]);
    assert!(!list.values()[2].stated.contains(offerline_domain::Fields::GTIN));
    assert!(list.reasons()[0].contains("a spreadsheet has rounded"));
}

#[test]
fn a_file_that_ends_in_mid_row_is_truncated() {
    let whole = "sku,name,price,stock\nB1,Pump,2.60,1\nB20,\"Seal, red\",7.25,3";
    for end in ["B2", "B20,\"Sea", "B20,\"Seal, red\",7.2"] {
        let cut = read(&whole[..whole.find(end).unwrap() + end.len()]);
        assert_eq!(
            (cut.skus(), cut.reading.truncated.as_deref()),
            (vec!["B1"], Some("list ends in the middle of row 3"))
        );
    }
    assert_eq!(read(whole).reading.truncated, None);
    assert_eq!(read(format!("{whole}\nAll goods are sold ex works")).reading.truncated, None);
}

#[test]
fn what_is_no_price_list_is_refused_with_the_cause() {
    assert_eq!(refusal(""), "list: is empty");
    assert_eq!(refusal(" \r\n"), "list: is empty");
    assert!(refusal("<!DOCTYPE html><html><body>503</body></html>").contains("web page"));
    assert!(refusal("// export\n{\"sku\": 1, \"price\": 2}\n").contains("comment"));
    assert!(refusal("%PDF-1.7\n").contains("PDF"));
    assert!(refusal([0, 1, 2, 3].repeat(99)).contains("is not text"));
    assert!(refusal("Service unavailable, try again later\n").contains("no row is a header"));
    assert!(refusal(r#"{"error": "expired token", "code": 401}"#).contains("no element has a SKU"));
}

#[test]
fn text_past_a_limit_is_refused() {
    assert!(refusal(format!("sku,price\nB1,{}", "9".repeat(9 << 20))).contains("past the limit of 8 MiB"));
    assert!(refusal(format!("sku,price{}\nB1,2\n", ",x".repeat(5000))).contains("past the limit of 4096 columns"));
    let long_cell = read(format!("sku,price,name\nB0,1,Pump\nB1,2,{}\n", "x".repeat((1 << 20) + 1)));
    assert_eq!(long_cell.reasons(), ["3 B1: a cell is past the limit of 1 MiB"]);
}
