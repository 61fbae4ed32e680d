mod keys;
mod names;
mod pairs;
mod review;
mod search;

use super::*;

const CATALOGUE: &str = "sku,brand,mpn,gtin,price,currency\n";

/// The offers of each product, as `supplier/sku:status`.
fn products(offerline: &Offerline) -> Vec<String> {
    let mut products = std::collections::BTreeMap::<String, Vec<String>>::new();
    for offer in offerline.export(&["offers"]) {
        let member = line(&offer, &["supplier", "sku", "match/status"]).replacen(' ', "/", 1).replace(' ', ":");
        products.entry(line(&offer, &["product"])).or_default().push(member);
    }
    let mut products: Vec<String> = products.into_values().map(|members| members.join(" ")).collect();
    products.sort();
    products
}

/// A price list of these names, with SKUs from 1.
fn named(names: &[&str]) -> String {
    let rows = names.iter().zip(1..).map(|(name, sku)| format!("{sku};{name};100.00\n"));
    format!("sku;name;price\n{}", rows.collect::<String>())
}

fn offer(offerline: &Offerline, name: &str) -> Value {
    let is_it = |offer: &Value| line(offer, &["supplier", "sku"]).replacen(' ', "/", 1) == name;
    offerline.export(&["offers"]).into_iter().find(is_it).unwrap()
}

#[test]
fn offers_are_linked_by_gtin_and_then_by_brand_and_part_number() {
    let offerline = Offerline::local();
    let acme = "1,,,4006381333931,1.00,EUR\n2,ABB,S201-C16,,2.00,EUR\n3,,,4006381333932,3.00,EUR\n4,Wago,221,96385074,4.00,EUR\n";
    let bolt = "a,,,04006381333931,1.00,EUR\nb,abb,s201 c16,,2.00,EUR\nc,,,4006381333932,3.00,EUR\nd,Wago,221,036000291452,4.00,EUR\n";
    offerline.ingest("acme", [CATALOGUE, acme].concat());
    offerline.ingest("bolt", [CATALOGUE, bolt].concat());
    offerline.ingest("cord", [CATALOGUE, "x,Wago,221,,4.00,EUR\n"].concat());
    let alone = ["acme/3:new", "acme/4:new", "bolt/c:new", "bolt/d:new", "cord/x:review"];
    assert_eq!(products(&offerline), [&["acme/1:new bolt/a:auto", "acme/2:new bolt/b:auto"], &alone[..]].concat());
}

#[test]
fn brand_aliases_and_look_alike_letters_make_one_key() {
    let offerline = Offerline::local();
    offerline.ingest("acme", [CATALOGUE, "1,IEK,MVA20-1-016-C,,1.00,EUR\n2,Nordlicht,NL-100,,2.00,EUR\n"].concat());
    offerline.apply("[tenants.default.matching.brands]\n'Нордлихт' = ['Nordlicht']");
    offerline.ingest("bolt", [CATALOGUE, "a,ООО ИЭК,МVА20 1 016 С,,1.00,EUR\nb,НОРДЛИХТ,nl100,,2.00,EUR\n"].concat());
    assert_eq!(products(&offerline), ["acme/1:new bolt/a:auto", "acme/2:new bolt/b:auto"]);
    assert_eq!(line(&offer(&offerline, "bolt/b"), &["match/reasons"]), r#"["same_brand_and_mpn"]"#);
}

#[test]
fn a_series_in_the_part_number_column_does_not_join_its_ratings() {
    let offerline = Offerline::local();
    let header = "sku;brand;mpn;name;price\n";
    offerline
        .ingest("acme", [header, "1;IEK;ВА47-29;Автомат 1P C16;1.00\n2;IEK;ВА47-29;Автомат 3P C16;3.00\n"].concat());
    offerline.ingest("bolt", [header, "a;IEK;BA47-29;Выключатель 3п 16А;3.00\n"].concat());
    assert_eq!(products(&offerline), ["acme/1:new", "acme/2:new bolt/a:auto"]);
}

#[test]
fn a_gtin_that_a_supplier_repeats_on_other_goods_does_not_join_them() {
    let offerline = Offerline::local();
    let rows = ["Lamp white", "Lamp black", "Extension cord", "Lamp, white"].iter().zip(1..);
    let rows: String = rows.map(|(name, sku)| format!("{sku};{name};4006381333931;1.00\n")).collect();
    offerline.ingest("acme", format!("sku;name;gtin;price\n{rows}"));
    assert_eq!(products(&offerline), ["acme/1:new acme/4:auto", "acme/2:new", "acme/3:new"]);
}

#[test]
fn two_suppliers_that_arrive_at_once_with_one_gtin_make_one_product() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default]");
    offerline.write("list.csv", [CATALOGUE, "1,,,4006381333931,1.00,EUR\n"].concat());
    let start = |source| offerline.command(&["ingest", "list.csv", "--source", source]).output().unwrap();
    std::thread::scope(|scope| ["acme", "bolt", "cord"].map(|source| scope.spawn(move || start(source))).map(drop));
    let products = products(&offerline);
    assert!(products.len() == 1 && products[0].matches(":auto").count() == 2, "{products:?}");
}

#[test]
fn a_new_price_matches_nothing_again() {
    let offerline = Offerline::local();
    let segments = || std::fs::read_dir(offerline.folder.path().join("data/data/default/products")).unwrap().count();
    offerline.ingest("acme", feed("A1,Fuse 10A,1.00,5"));
    offerline.ingest("acme", feed("A1,Fuse 10A,1.05,7"));
    assert_eq!(segments(), 1);
    offerline.ingest("acme", feed("A1,Fuse 16A,1.05,7"));
    assert_eq!(segments(), 2);
}

#[test]
fn a_gtin_that_a_spreadsheet_has_grouped_still_links() {
    let offerline = Offerline::local();
    for (source, gtin) in [("acme", "4006381333931"), ("bolt", "4,006,381,333,931"), ("cord", "4.006.381.333.931")] {
        offerline.ingest(source, format!("sku;gtin;price\n1;{gtin};1.00\n"));
    }
    assert_eq!(products(&offerline), ["acme/1:new bolt/1:auto cord/1:auto"]);
}

#[test]
fn a_corrected_gtin_moves_the_offer_and_leaves_no_trace() {
    let offerline = Offerline::local();
    let with_gtin = |source, gtin| offerline.ingest(source, format!("{CATALOGUE}1,,,{gtin},1.00,EUR\n"));
    with_gtin("acme", "4006381333931");
    with_gtin("bolt", "4006381333931");
    with_gtin("acme", "96385074");
    assert_eq!(products(&offerline), ["acme/1:new", "bolt/1:auto"]);
    with_gtin("bolt", "96385074");
    with_gtin("cord", "4006381333931");
    assert_eq!(products(&offerline), ["acme/1:new bolt/1:auto", "cord/1:new"]);
}

#[test]
fn a_gtin_that_one_source_clears_stands_while_another_states_it() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources]\nprices.supplier = 'bolt'\nstock.supplier = 'bolt'");
    for source in ["acme", "prices", "stock"] {
        offerline.ingest(source, "sku,gtin,stock\n1,4006381333931,5\n2,96385074,5\n");
    }
    offerline.ingest("stock", "sku,gtin,stock\n1,,5\n2,96385074,5\n");
    assert_eq!(products(&offerline), ["acme/1:new bolt/1:auto", "acme/2:new bolt/2:auto"]);
}

#[test]
fn matching_that_was_put_off_is_done_by_the_next_command() {
    let offerline = Offerline::local();
    offerline.write("acme.csv", [CATALOGUE, "1,,,4006381333931,1.00,EUR\n"].concat());
    offerline.json(&["ingest", "acme.csv", "--no-match"]);
    assert_eq!(products(&offerline), ["acme/1:-"]);
    offerline.json(&["ingest", "acme.csv", "--source", "bolt"]);
    assert_eq!(products(&offerline), ["acme/1:new bolt/1:auto"]);
    assert_eq!(offerline.list(&["jobs"]), [] as [Value; 0]);
}

#[test]
fn compare_ranks_by_the_price_of_one_and_leaves_out_stale_and_expired_prices() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.quiet]\nexpected_every = '1ms'");
    offerline.ingest("acme", "sku,gtin,price,currency\nA1,4006381333931,0.50,EUR\n");
    offerline.ingest("bolt", "sku,gtin,price per 100,currency\nB1,4006381333931,45.00,EUR\n");
    offerline.ingest("past", "sku,gtin,price,currency,valid to\nP1,4006381333931,0.20,EUR,2020-01-31\n");
    offerline.ingest("quiet", "sku,gtin,price,currency\nQ1,4006381333931,0.10,EUR\n");
    for name in ["A1", "4006381333931"] {
        let comparison = &offerline.list(&["compare", name])[0];
        let quotes = |list: &str, paths| lines(comparison[list].as_array().unwrap(), paths);
        assert_eq!(quotes("offers", &["supplier", "unit_price", "cheapest"]), ["bolt 0.45 true", "acme 0.50 false"]);
        assert_eq!(quotes("left_out", &["supplier", "why"]), ["past expired", "quiet stale"]);
    }
    assert_eq!(lines(&offerline.list(&["sources"]), &["source", "stale"])[2..], ["past false", "quiet true"]);

    offerline.ingest("yank", "sku,gtin,price,currency\nY1,4006381333931,0.30,USD\n");
    let text = offerline.text(&["compare"]);
    assert!(text.contains("different or unknown currencies") && !text.contains("cheapest"), "{text}");
}
