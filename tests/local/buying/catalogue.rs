use calamine::{Data, Reader, Xlsx, open_workbook};

use super::*;

#[test]
fn a_catalogue_needs_no_prices_and_is_never_an_offer() {
    let offerline = market();
    let catalogue = format!("Article;Name;EAN;Shelf life\n;Breakers;;\n001;Breaker;{BREAKER};12,50\n002;Mop;;3,25\n");
    assert_eq!(line(&offerline.import("catalogue", catalogue), &["status", "offers", "rows/skipped"]), "committed 2 1");
    let paths = ["article", "status", "best/supplier", "best/unit_cost", "best/next_supplier"];
    assert_eq!(
        each(&offerline.json(&["catalogue", "export"])["lines"], &paths),
        ["001 priced acme 5.00 bolt", "002 no_offer - - -"]
    );

    let with_prices = format!("Article;Name;EAN;Shelf life;Price EUR\n001;Breaker;{BREAKER};1;0,01\n002;Mop;;1;0,01\n");
    assert_eq!(offerline.import("catalogue", with_prices)["status"], "committed");
    assert_eq!(each(&offerline.list(&["compare", "001"])[0]["offers"], &["supplier"]), ["acme", "bolt"]);
    assert_eq!(lines(&offerline.list(&["network"]), &["supplier"]), ["acme", "bolt"]);
}

#[test]
fn in_an_export_text_stays_text_and_numbers_are_numbers() {
    let offerline = market();
    offerline.import("catalogue", format!("sku,name,gtin,unit\n0017,=1+1,{CABLE},km\n"));
    offerline.text(&["catalogue", "export", "--quantity", "1.5", "-o", "best.xlsx"]);
    let mut workbook: Xlsx<_> = open_workbook(offerline.folder.path().join("best.xlsx")).unwrap();
    let sheet = workbook.worksheet_range_at(0).unwrap().unwrap();
    let [header, row] = sheet.rows().collect::<Vec<_>>()[..] else { panic!("{sheet:?}") };
    let cell = |name: &str| row[header.iter().position(|cell| cell == name).unwrap()].clone();
    assert_eq!(
        ["article", "name", "supplier"].map(cell),
        ["0017", "=1+1", "bolt"].map(|text| Data::String(text.into()))
    );
    assert_eq!(["unit_cost", "order_quantity", "total"].map(cell), [900.0, 1.5, 1350.0].map(Data::Float));
    let csv = offerline.text(&["catalogue", "export"]);
    assert!(csv.contains("\n0017,'=1+1,,km,priced,bolt,B2,"), "{csv}");
}
