use super::*;

#[test]
fn only_changes_are_stored_and_each_names_its_payload_and_row() {
    let offerline = Offerline::local();
    let first = offerline.ingest("acme", feed("0017,Fuse,1.10,40\n17,Lamp,2.20,5\nA3,Relay,3.00,1"));
    assert_eq!(counts(&first), "committed 43 43 0 0 0");
    let day_two = feed("A4,Socket,4.00,2\n17,Lamp,2.200,6\n0017,Fuse,1.20,40");
    let second = offerline.ingest("acme", &day_two);
    assert_eq!(counts(&second), "committed 43 1 1 1 1");
    assert_eq!(counts(&offerline.ingest("acme", &day_two)), "duplicate 43 0 0 0 0");

    assert_eq!(offerline.state(), ["0017 1.20 40 active", "17 2.20 6 active", "A3 3.00 0 missing", "A4 4.00 2 active"]);
    assert_eq!(offerline.export(&["observations"]).len(), 43 + 4);
    let history = offerline.list(&["history", "0017"]);
    assert_eq!(lines(&history, &["price", "before/price", "row"]), ["1.10 - 2", "1.20 1.10 4"]);
    assert_eq!((&history[1]["run"], &history[1]["payload"]), (&second["run"], &second["files"][0]["id"]));
    assert_eq!(offerline.text(&["runs", "payload", second["run"].as_str().unwrap()]), day_two);
}

#[test]
fn an_absent_offer_goes_missing_is_discontinued_and_can_come_back() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.acme]\ndiscontinue_after = 2");
    offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    for (day, status) in ["missing", "discontinued", "discontinued"].iter().enumerate() {
        offerline.ingest("acme", feed(&format!("F0,Clip,1.00,{day}")));
        assert_eq!(offerline.state(), [format!("A1 1.10 0 {status}")]);
    }
    assert_eq!(offerline.ingest("acme", feed("A1,Fuse,1.10,40\nF0,Clip,1.00,2"))["returned"], 1);
    let history = lines(&offerline.list(&["history", "A1"]), &["status", "stock"]);
    assert_eq!(history, ["active 40", "missing 0", "discontinued 0", "active 40"]);
}

#[test]
fn a_delta_feed_retires_only_what_it_deletes() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.acme]\nfeed = 'delta'");
    offerline.ingest("acme", "sku,price,stock,action\nA1,1.10,4,\nA2,2.20,5,\nA3,3.30,6,\n");
    let report = offerline.ingest("acme", "sku,price,stock,action\nA1,1.15,4,\nA2,,,delete\n");
    assert_eq!(counts(&report), "committed 1 0 1 0 1");
    assert_eq!(offerline.state(), ["A1 1.15 4 active", "A2 2.20 0 discontinued", "A3 3.30 6 active"]);
}

#[test]
fn a_price_file_and_a_stock_file_fill_one_offer() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources]\nprices.supplier = 'acme'\nstock.supplier = 'acme'");
    offerline.ingest("prices", "sku,name,price\nA1,Fuse,1.10\nA2,Lamp,2.20\n");
    offerline.ingest("stock", "sku,stock\nA1,40\nA2,7\n");
    assert_eq!(offerline.state(), ["A1 1.10 40 active", "A2 2.20 7 active"]);
    offerline.ingest("stock", "sku,stock\nA1,41\n");
    assert_eq!(offerline.state(), ["A1 1.10 41 active", "A2 2.20 - active"]);
}

#[test]
fn what_a_delta_source_said_lapses_when_the_full_list_drops_the_offer() {
    let offerline = Offerline::local();
    offerline
        .apply("[tenants.default.sources]\nprices.supplier = 'acme'\nstock = { supplier = 'acme', feed = 'delta' }");
    offerline.ingest("prices", "sku,price\nA1,1.10\nA2,2.20\n");
    offerline.ingest("stock", "sku,stock\nA2,7\n");
    offerline.ingest("prices", "sku,price\nA1,1.10\n");
    assert_eq!(offerline.state()[1], "A2 2.20 0 missing");
    offerline.ingest("stock", "sku,stock\nA2,8\n");
    assert_eq!(offerline.state()[1], "A2 - 8 active");
}

#[test]
fn a_recommended_price_never_passes_for_an_empty_purchase_price() {
    let offerline = Offerline::local();
    offerline.ingest("acme", "sku,price,rrp\nA1,1.10,1.99\nA2,,2.99\nA3,,\n");
    assert_eq!(lines(&offerline.export(&["offers"]), &["price", "on_request"]), ["1.10 false", "- true", "- false"]);
}

#[test]
fn a_description_survives_a_change_of_price_and_can_itself_change() {
    let offerline = Offerline::local();
    for row in
        ["A1,Fuse,1.10,40", "A1,Fuse,1.20,40", "A1,Fuse 10 A,1.20,40", "A1,Fuse 10 A,1.20,#REF!", "A2,Lamp,2.20,1"]
    {
        offerline.ingest("acme", feed(row));
    }
    let history = lines(&offerline.list(&["history", "A1"]), &["name", "price", "changes/0"]);
    assert_eq!(history[1..], ["Fuse 1.20 prices", "Fuse 10 A 1.20 name", "Fuse 10 A 1.20 status"]);
}

#[test]
fn columns_that_differ_only_in_case_keep_their_meanings_when_they_swap_places() {
    let offerline = Offerline::local();
    offerline.ingest("acme", "ID,id,price\nA1,,1.10\nA2,7,2.20\n");
    assert_eq!(counts(&offerline.ingest("acme", "id,ID,price\n,A1,1.20\n7,A2,2.20\n")), "committed 2 0 1 0 0");
}

#[test]
fn several_files_are_one_delivery() {
    let offerline = Offerline::local();
    offerline.write("a.csv", "sku,name,price\nA1,Fuse,1.10\n");
    offerline.write("b.csv", "sku,stock\nA1,40\nA2,7\n");
    assert_eq!(counts(&offerline.json(&["ingest", "a.csv", "b.csv", "--source", "acme"])), "committed 2 2 0 0 0");
    assert_eq!(offerline.state(), ["A1 1.10 40 active", "A2 - 7 active"]);
    assert_eq!(offerline.json(&["ingest", "b.csv", "a.csv", "--source", "acme"])["status"], "duplicate");
}

#[test]
fn a_repeat_is_skipped_and_of_two_conflicting_rows_the_first_stands() {
    let offerline = Offerline::local();
    let rows = |report: Value| line(&report, &["rows/accepted", "rows/rejected", "rows/skipped", "offers"]);
    assert_eq!(rows(offerline.ingest("acme", feed("A1,Fuse,1.10,4\nA1,Fuse,1.10,4\nA1,Fuse,1.30,4"))), "41 1 1 41");
    assert_eq!(offerline.state(), ["A1 1.10 4 active"]);
    // The unchanged row takes the shortcut, and must still lose to the row before it and win over the one after it.
    assert_eq!(rows(offerline.ingest("acme", feed("A1,Fuse,1.10,4\nA1,Fuse,1.40,4"))), "41 1 0 41");
    assert_eq!(offerline.state(), ["A1 1.10 4 active"]);
    assert_eq!(rows(offerline.ingest("acme", feed("A1,Fuse,1.20,4\nA1,Fuse,1.10,4"))), "41 1 0 41");
    assert_eq!(offerline.state(), ["A1 1.20 4 active"]);
}

#[test]
fn a_bad_row_is_quarantined_and_its_offer_keeps_its_values() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    assert_eq!(counts(&offerline.ingest("acme", feed("A1,Fuse,1.20,#VALUE!"))), "committed 40 0 0 0 0");
    assert_eq!(offerline.state(), ["A1 1.10 40 active"]);
    let rejected: Value = serde_json::from_str(&offerline.text(&["runs", "rejected", "last"])).unwrap();
    assert_eq!(line(&rejected, &["file", "row", "sku"]), "prices.csv 2 A1");
    assert!(rejected["reason"].as_str().unwrap().contains("#VALUE!"), "{rejected}");
}

#[test]
fn headers_too_long_to_remember_are_refused_and_park_no_job() {
    let offerline = Offerline::local();
    let headers: String = (0..300).map(|n| format!(",{}{n}", "x".repeat(1_000))).collect();
    let report = offerline.ingest("acme", format!("sku,name,price{headers}\nA1,Fuse,1.10{}\n", ",y".repeat(300)));
    assert!(report["reasons"][0].as_str().unwrap().contains("headers take more than"), "{report}");
}

#[test]
fn a_preview_shows_what_would_change_and_stores_nothing() {
    let offerline = Offerline::local();
    offerline.write("acme_2027-01-01.csv", feed("A1,Fuse,1.20,40"));
    let preview = offerline.json(&["preview", "acme_2027-01-01.csv"]);
    assert_eq!(
        line(&preview, &["source", "new", "samples/0/sku", "samples/0/terms/prices/0/amount"]),
        "acme 41 A1 1.20"
    );
    assert!(!offerline.folder.path().join("data").exists());

    offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    let preview = offerline.json(&["preview", "acme_2027-01-01.csv"]);
    assert_eq!(line(&preview, &["status", "changes/0/before/price", "changes/0/price"]), "committed 1.10 1.20");
    assert_eq!((offerline.state(), offerline.list(&["runs"]).len()), (vec!["A1 1.10 40 active".to_owned()], 1));
    assert_eq!(std::fs::read_dir(offerline.folder.path().join("data/data/default/raw")).unwrap().count(), 1);
}

#[test]
fn the_demo_shows_what_changed_and_who_is_cheapest() {
    let scratch = tempfile::tempdir().unwrap();
    let output = std::process::Command::new("sh")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/demo.sh"))
        .env("OFFERLINE", env!("CARGO_BIN_EXE_offerline"))
        .env("DEMO_DATA", scratch.path().join("demo"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("6.45 EUR → 6.90 EUR") && text.contains("cheapest"), "{output:?}");
}
