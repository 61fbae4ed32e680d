use std::fs::{self, File};
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};

use super::*;

/// Those columns of each row, as the Parquet library prints them.
fn parquet_rows(path: &Path, columns: &[&str]) -> Vec<String> {
    let file = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    let text = |row: parquet::record::Row| {
        let cells = row.get_column_iter().filter(|(name, _)| columns.contains(&name.as_str()));
        cells.map(|(_, value)| value.to_string()).collect::<Vec<_>>().join(" ")
    };
    file.get_row_iter(None).unwrap().map(|row| text(row.unwrap())).collect()
}

#[test]
fn offers_and_history_are_plain_parquet_and_history_holds_only_committed_runs() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("0017,Fuse,1.10,40"));
    assert_eq!(offerline.ingest("acme", format!("{HEADER}0017,Fuse,1.15,40\n"))["status"], "held");
    let run = offerline.ingest("acme", feed("0017,Fuse,1.20,40"));

    offerline.text(&["export", "offers", "--output", "offers.parquet"]);
    let offers = parquet_rows(&offerline.folder.path().join("offers.parquet"), &["sku", "price", "stock"]);
    assert_eq!((offers.len(), offers[0].as_str()), (41, r#""0017" 1.200000 40.000000"#));

    let days = fs::read_dir(offerline.folder.path().join("data/data/default/history/acme")).unwrap();
    let mut files: Vec<_> =
        days.flat_map(|day| fs::read_dir(day.unwrap().path()).unwrap()).map(|it| it.unwrap().path()).collect();
    files.sort();
    assert_eq!((files.len(), files[1].file_stem().unwrap().to_str()), (2, run["run"].as_str()));
    let observed = parquet_rows(&files[1], &["sku", "row", "changes", "price", "previous_price"]);
    assert_eq!(observed, [r#""0017" 2 "prices" 1.200000 1.100000"#]);
}

#[test]
fn suppliers_text_stays_text_in_a_spreadsheet_and_in_the_terminal() {
    let offerline = Offerline::local();
    offerline.ingest("acme", "sku,name,price\nA1,=HYPERLINK(1),1.10\nA2,Lamp;@SUM(1),2.20\nA3,\u{1b}[2JRelay,3.30\n");
    let csv = offerline.text(&["export", "offers", "--format", "csv"]);
    assert!(csv.contains("acme,A1,,'=HYPERLINK(1),") && csv.contains(",Lamp;'@SUM(1),"), "{csv}");
    assert_eq!(offerline.export(&["offers"])[0]["name"], "=HYPERLINK(1)");
    let table = offerline.text(&["runs", "show", "last"]);
    assert!(table.contains("Relay") && !table.contains('\u{1b}'), "{table}");
}

#[test]
fn an_offer_and_its_latest_observation_have_the_same_flat_figures() {
    let offerline = Offerline::local();
    let rows = "A1,1.10,EUR,4,,m\nA2,0,EUR,0,,\nA3,,,,,\nA4,38.00,EUR,>10,100,\n";
    offerline.ingest("acme", format!("sku,price incl. VAT,currency,stock,price unit,unit\n{rows}"));
    let figures = |what| {
        offerline.text(&["export", what, "-o", "out.parquet"]);
        let columns =
            ["price", "currency", "price_per", "vat_included", "on_request", "stock", "in_stock", "unit", "terms"];
        parquet_rows(&offerline.folder.path().join("out.parquet"), &columns)
    };
    assert_eq!(figures("observations"), figures("offers"));
    assert_eq!(figures("offers")[0], r#"1.100000 "EUR" null true false 4.000000 true "m" null"#);
}

#[test]
fn a_failed_export_leaves_the_file_as_it_was() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    let path = offerline.write("out.csv", "yesterday's");
    assert_eq!(offerline.json(&["export", "offers", "--source", "acne", "-o", "out.csv"])["code"], "not_found");
    assert_eq!(fs::read_to_string(path).unwrap(), "yesterday's");
}
