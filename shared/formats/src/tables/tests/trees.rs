use offerline_domain::Fields;

use super::*;

#[test]
fn json_json_lines_and_xml_give_the_same_offers_as_a_table() {
    let table = read("sku,name,price,currency,stock\n007,Tap,19.99,EUR,3\n12,Lid,0.125,EUR,0\n");
    let records = [
        r#"{"sku": "007", "name": "Tap", "price": 19.99, "currency": "EUR", "stock": 3}"#,
        r#"{"stock": 0, "sku": 12, "name": "Lid", "price": 0.125, "currency": "EUR"}"#,
    ];
    let xml = r#"<shop name="Taps"><list><tap sku="007"><name>Tap</name><price currency="EUR">19.99</price><stock>3</stock></tap>
                 <tap sku="12"><name><![CDATA[Lid]]></name><price currency="EUR">0.125</price><stock>0</stock></tap></list></shop>"#;
    let wrapped = format!(r#"{{"name": "Taps", "id": 4, "data": {{"items": [{}]}}}}"#, records.join(",\n"));
    for (format, file) in [
        ("json", format!("[{}]", records.join(","))),
        ("json", wrapped),
        ("jsonl", records.join("\n")),
        ("xml", xml.to_owned()),
    ] {
        let list = read(&file);
        assert_eq!((list.reading.format.as_str(), list.skus(), list.values()), (format, table.skus(), table.values()));
        assert_eq!(list.next_day(&[("list", file.as_bytes())]).unwrap().recognised.len(), 2);
    }
}

#[test]
fn nested_prices_warehouses_and_properties_are_read() {
    let json = read(
        r#"[{"id": "B1", "name": "Tap", "brand": {"id": 3, "name": "Volta"}, "images": ["a.jpg", "b.jpg"],
             "prices": [{"amount": 9, "currency": "EUR", "min_qty": 1}, {"amount": 8, "currency": "EUR", "min_qty": 10},
                        {"type": "rrp", "amount": 14, "currency": "USD"}],
             "stocks": [{"warehouse": "Lyon", "qty": 2, "lead": 9}, {"warehouse": "Metz", "qty": 3}],
             "attributes": [{"name": "Thread", "value": "G1/2"}], "accessory": {"sku": "X", "price": 1}}]"#,
    );
    let xml = read(
        r#"<catalog><product id="B1"><name>Tap</name><brand id="3">Volta</brand><images><image>a.jpg</image><image>b.jpg</image></images>
             <prices><price currency="EUR" min_qty="1">9</price><price currency="EUR" min_qty="10">8</price>
                     <price type="rrp" currency="USD">14</price></prices>
             <stocks><stock warehouse="Lyon">2</stock><stock warehouse="Metz">3</stock></stocks>
             <param name="Thread">G1/2</param></product></catalog>"#,
    );
    for list in [json, xml] {
        assert_eq!(list.lines(), ["B1|Tap|9 EUR from 1; 8 EUR from 10; Recommended 14 USD|5"]);
        assert_eq!(warehouses(list.first()), ["Lyon: 2", "Metz: 3"]);
        assert_eq!(
            (list.first().description.brand.as_deref(), list.first().description.media.len()),
            (Some("Volta"), 2)
        );
        assert!(characteristics(list.first()).contains(&"Thread: G1/2".to_owned()));
    }
}

#[test]
fn each_variant_is_an_offer_with_its_products_values() {
    let product = r#"{"variants": [{"sku": "M-S", "title": "Small", "price": "8.00"}, {"sku": "M-L", "title": "Large", "price": "9.00"}], "title": "Mug"}"#;
    for file in [
        format!(r#"{{"products": [{product}]}}"#),
        format!("{product}\n{}", r#"{"sku": "J", "title": "Jar", "price": 5}"#),
    ] {
        assert_eq!(read(file).lines()[..2], ["M-S|Mug|8.00|", "M-L|Mug|9.00|"]);
    }
}

#[test]
fn a_missing_key_is_absent_and_null_is_empty() {
    let list = read(r#"[{"sku": "B1", "price": 2, "stock": null}, {"sku": "B2", "stock": 1}]"#);
    assert_eq!((list.values()[0].stated, list.values()[1].stated), (Fields::PRICES | Fields::STOCK, Fields::STOCK));
}

#[test]
fn what_turns_up_late_is_not_lost() {
    let records = r#"{"sku": "B1", "price": 2},"#.repeat(8000);
    let list = read(format!(r#"{{"items": [{records} {{"sku": "B2", "price": 3, "stock": 4}}], "currency": "CHF"}}"#));
    assert_eq!([&list.lines()[0], &list.lines()[8000]], ["B1||2 CHF|", "B2||3 CHF|4"]);
    let nested =
        read("<c><group name='A'><p sku='B1' price='2'/><group name='B'><p sku='B2' price='3'/></group></group></c>");
    assert_eq!(nested.skus(), ["B1", "B2"]);
}

#[test]
fn two_lists_of_offers_are_refused_until_the_mapping_picks_one() {
    let file = r#"{"current": [{"sku": "B1", "price": 2}], "archive": [{"sku": "B0", "price": 1}]}"#;
    assert!(refusal(file).contains("look like offers"));
    assert_eq!(try_read(file, "records = 'current'").unwrap().skus(), ["B1"]);
    let mapping = "records = 'db/r'\ncolumns = { sku = 'k', price = 'v/a' }";
    assert_eq!(try_read("<db><r k='B1'><v><a>2</a></v></r></db>", mapping).unwrap().lines(), ["B1||2|"]);
}

#[test]
fn a_cut_document_is_truncated_and_a_bad_line_costs_only_itself() {
    let record = r#"{"sku": "B1", "price": 2}"#;
    for file in [
        format!("[{record}, {{\"sku\": \"B"),
        format!("{record}\n{{\"sku\": \"B"),
        "<l><p sku='B1' price='2'/><p sku='B".to_owned(),
    ] {
        let list = read(file);
        assert_eq!((list.skus(), list.reading.truncated.is_some()), (vec!["B1"], true));
    }
    let lines = read(format!("{record}\n{{oops}}\n{record}\n"));
    assert_eq!((lines.offers.len(), lines.rejected[0].place.row), (2, 2));
    assert!(refusal(format!("[{record},]")).contains("is not valid JSON"));
}

#[test]
fn a_document_past_a_limit_is_refused() {
    assert!(refusal(r#"{"a":"#.repeat(100)).contains("64 levels"));
    assert!(refusal(format!(r#"[{{"sku": "B1", "price": 2, "name": "{}"}}]"#, "x".repeat(9 << 20))).contains("8 MiB"));
    let wide: String = (0..5000).map(|n| format!(r#", "k{n}": 1"#)).collect();
    assert!(
        refusal(format!("{}\n{{\"sku\": \"B2\"{wide}}}", r#"{"sku": "B1", "price": 2}"#))
            .contains("4096 different paths")
    );
}
