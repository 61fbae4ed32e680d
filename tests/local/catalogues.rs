use super::*;

macro_rules! fixture {
    ($path:literal) => {
        include_str!(concat!("../../shared/formats/src/catalogues/fixtures/", $path))
    };
}

const IMPORT: &str = fixture!("commerceml/import.xml");
const OFFERS: &str = fixture!("commerceml/offers.xml");
const PRICES: &str = fixture!("commerceml/prices.xml");

fn ingest_each(offerline: &Offerline, files: &[&str]) {
    for file in files {
        assert_eq!(offerline.ingest("acme", file)["status"], "committed");
    }
}

fn as_changes(file: &str) -> String {
    file.replace(r#"="false""#, r#"="true""#)
}

#[test]
fn a_new_catalogue_does_not_take_back_the_changes_before_it() {
    let offerline = Offerline::local();
    let change = as_changes(PRICES).replace(">450<", ">460<");
    ingest_each(&offerline, &[OFFERS, PRICES, &change, IMPORT]);
    assert!(lines(&offerline.export(&["offers"]), &["sku", "price"]).contains(&"p2 460".into()));
}

#[test]
fn commerceml_changes_in_the_inbox_go_to_one_source() {
    let offerline = Offerline::local();
    offerline.write("data/drop/default/inbox/offers___a.xml", as_changes(OFFERS));
    offerline.write("data/drop/default/inbox/prices___b.xml", as_changes(PRICES));
    offerline.list(&["serve", "--once", "--settle", "0"]);
    assert_eq!(lines(&offerline.list(&["runs"]), &["source", "status"]), ["commerceml committed"; 2]);
}

#[test]
fn a_price_file_without_price_units_keeps_the_articles_basis() {
    let offerline = Offerline::local();
    ingest_each(&offerline, &[fixture!("datanorm/v4.001"), fixture!("datanorm/v4-datpreis.001")]);
    let cable = &offerline.export(&["offers"])[0];
    assert_eq!(line(cable, &["sku", "price"]), "0815 90.00");
    assert!(cable["price_per"].to_string().contains("100"), "{cable}");
}
