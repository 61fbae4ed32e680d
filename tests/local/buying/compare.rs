use rust_xlsxwriter::{Format, Workbook};

use super::*;

fn ranked(offerline: &Offerline, arguments: &[&str]) -> Vec<String> {
    let comparison = &offerline.list(&[&["compare"], arguments].concat())[0];
    each(&comparison["offers"], &["supplier", "cost/unit_cost", "cheapest", "best"])
}

#[test]
fn the_ranking_follows_the_quantity_and_the_stock() {
    let offerline = market();
    assert_eq!(ranked(&offerline, &["A1"]), ["acme 5.00 true true", "bolt 5.50 false false"]);
    assert_eq!(ranked(&offerline, &["A1", "--quantity", "100"]), ["bolt 4.00 true true", "acme 5.00 false false"]);
    assert_eq!(ranked(&offerline, &["A1", "--quantity", "400"]), ["acme 5.00 false true", "bolt 4.00 true false"]);
    assert_eq!(ranked(&offerline, &[CABLE, "--quantity", "500"]), ["bolt 0.90 true true", "acme 0.95 false false"]);
    assert_refused(&offerline.json(&["compare", "A1", "--quantity", "0"]), "above zero");
}

#[test]
fn discounts_hold_for_their_brand_group_and_days_and_are_audited() {
    let offerline = market();
    offerline.ingest("cord", format!("sku;gtin;Preis EUR;Rabattgruppe\nC1;{BREAKER};8,00;R-07\n"));
    let discounts = "Lieferant;Marke;Rabattgruppe;Rabatt;gültig ab;gültig bis\n\
                     Acme;VOLTRA;;12,5;01.03.2020;31.03.2020\ncord;;r-07;50 %;;\nzeta;;;3;;\n";
    let imported = offerline.import("discounts", discounts);
    assert!(imported["added"] == 3 && line(&imported, &["notes"]).contains("no supplier `zeta`"), "{imported}");
    assert_eq!(ranked(&offerline, &["A1"])[..2], ["cord 4.00 true true", "acme 5.00 false false"]);
    assert_eq!(ranked(&offerline, &["A1", "--on", "2020-03-31"])[1], "acme 4.375 false false");

    assert_eq!(line(&offerline.import("discounts", discounts), &["added", "unchanged"]), "0 3");
    offerline.write("few.csv", "supplier,discount\nbolt,50\n");
    assert_eq!(line(&offerline.json(&["discounts", "import", "few.csv", "--replace"]), &["added", "removed"]), "1 3");
    assert_eq!(ranked(&offerline, &["A1"])[0], "bolt 2.75 true true");
    assert_eq!(
        lines(&offerline.list(&["audit"]), &["action"]).iter().filter(|it| *it == "DISCOUNTS_IMPORTED").count(),
        2
    );
}

#[test]
fn a_spreadsheets_percent_cell_is_read_as_it_shows() {
    let (offerline, mut workbook) = (Offerline::local(), Workbook::new());
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["Supplier", "Discount"]).unwrap().write(1, 0, "acme").unwrap();
    sheet.write_with_format(1, 1, 0.07, &Format::new().set_num_format("0%")).unwrap();
    offerline.import("discounts", workbook.save_to_buffer().unwrap());
    assert_eq!(lines(&offerline.list(&["discounts"]), &["supplier", "percent"]), ["acme 7"]);
}

#[test]
fn a_list_with_any_doubt_changes_nothing_and_names_the_cause() {
    let offerline = Offerline::local();
    for (what, list, cause) in [
        ("discounts", "supplier,series,discount\nacme,S200,10\n", "the column `series`"),
        ("discounts", "supplier,discount\nacme,0.15\n", "write it with a % sign"),
        ("discounts", "supplier,brand,discount\nacme,ABB,10\n,Wago,5\n", "row 3: column `supplier`"),
        ("discounts", "supplier,discount\nacme,10\nACME,12\n", "row 3: it contradicts list.csv, row 2"),
        ("discounts", "supplier,discount\nacme,120\n", "below 100"),
        ("discounts", "supplier,discount\nacme,2,5\n", "more cells"),
        ("discounts", "supplier,discount,from\nacme,5,01/02/2026\n", "two ways"),
        ("rates", "date;from;to;rate\n2026-01-05;EUR;USD;1.085\n", "two ways"),
        ("rates", "date,from,to,rate\n2026-01-05,EUR,USD,0\n", "above zero"),
        ("rates", "currency,rate\nUSD,1.1\n", "date, from, to, rate"),
    ] {
        assert_refused(&offerline.import(what, list), cause);
        assert!(offerline.list(&[what]).is_empty());
    }
}

#[test]
fn currencies_compare_only_at_imported_rates() {
    let offerline = market();
    offerline.ingest("steppe", format!("sku,gtin,price,currency\nS1,{BREAKER},2400,KZT\n"));
    assert!(ranked(&offerline, &["A1"]).iter().all(|offer| offer.ends_with("false false")));
    let in_euros = &offerline.list(&["compare", "A1", "--currency", "eur"])[0];
    assert_eq!(each(&in_euros["left_out"], &["supplier", "why"]), ["steppe in a currency with no rate"]);

    offerline.import("rates", "date,from,to,rate,per\n2020-01-10,KZT,EUR,0.2,100\n2020-02-10,KZT,EUR,0.25,100\n");
    assert_eq!(ranked(&offerline, &["A1", "--on", "2020-02-09"])[0], "steppe 4.80 true true");
    let today = &offerline.list(&["compare", "A1"])[0]["offers"][2]["cost"];
    assert_eq!(
        line(today, &["unit_cost", "rate/date", "flags"]),
        r#"6.00 2020-02-10 ["unknown_vat","unknown_unit","old_rate"]"#
    );
}

#[test]
fn the_tenant_can_say_whose_prices_include_vat() {
    let offerline = market();
    offerline.ingest("shop", format!("sku,gtin,price,currency\nS1,{BREAKER},5.70,EUR\n"));
    offerline.apply("[tenants.default.buying]\nvat_included.shop = true");
    assert!(line(&offerline.list(&["compare", "A1"])[0], &["not_comparable"]).contains("VAT"));
    offerline.apply("[tenants.default.buying]\nvat_included.shop = true\nvat_rate = 20");
    assert_eq!(ranked(&offerline, &["A1"])[0], "shop 4.75 true true");
}
