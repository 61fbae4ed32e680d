//! Finding products.

use super::*;

fn shop() -> Offerline {
    let offerline = Offerline::local();
    let header = "sku;name;brand;mpn;gtin;etim class;price\n";
    let acme = "1;Выключатель автоматический ВА47-29 1P C16;IEK;MVA20-1-016-C;4006381333931;;100.00\n\
                2;Выключатель автоматический ВА47-29 3P C16;IEK;MVA20-3-016-C;;;300.00\n\
                3;Кабель ВВГнг(А)-LS 3х2,5;;;;;80.00\n\
                4;Contactor LC1D09M7;Schneider Electric;;;;900.00\n";
    offerline.ingest("acme", [header, acme].concat());
    offerline.ingest("bolt", [header, "a/1;Автомат 16А;ИЭК;mva20 1 016 c;;EC000042;95.00\n"].concat());
    offerline
}

#[test]
fn products_are_found_by_words_gtin_and_part_number() {
    let offerline = shop();
    let cases = [
        ("04006381333931", "1"),
        ("mva20-3-016c", "2"),
        ("автоматические выключатели иэк", "1 2"),
        ("BA 47-29 3п", "2"),
        ("ва47-29 C16", "1 2"),
        ("кабели 3*2.5", "3"),
        ("schneider electric lc1-d09", "4"),
        ("кабель 3х1,5", ""),
        ("?!", ""),
    ];
    for (words, skus) in cases {
        let mut found = lines(&offerline.list(&["products", "search", words]), &["offers/0/sku"]);
        found.sort();
        assert_eq!(found.join(" "), skus, "{words}");
    }
}

#[test]
fn a_product_has_the_identities_of_all_its_offers() {
    let offerline = shop();
    let product = offerline.json(&["products", "show", "bolt/a/1"]);
    let identities = r#"["04006381333931"] [{"brand":"IEK","mpn":"MVA20-1-016-C"}] ["EC000042"]"#;
    assert_eq!(line(&product, &["gtins", "mpns", "etim_classes"]), identities);
    let text = offerline.text(&["products", "show", "4006381333931"]);
    assert!(text.contains("ETIM class: EC000042") && text.contains("same brand and mpn"), "{text}");
    assert_eq!(offerline.json(&["products", "show", "nothing"])["code"], "not_found");
}
