use super::*;

/// Twenty offers, with each price, currency and stock as `row` gives them.
fn twenty(row: impl Fn(u32) -> String) -> String {
    let rows: String = (1..=20).map(|n| format!("A{n},Part {n},{}\n", row(n))).collect();
    format!("sku,name,price,currency,stock\n{rows}")
}

fn usual() -> String {
    twenty(|n| format!("{n}.50,EUR,{n}"))
}

#[test]
fn a_broken_feed_changes_nothing() {
    let usual = usual();
    let cut_at = |text: &str| usual[..usual.find(text).unwrap()].to_owned();
    let broken = [
        ("offers_vanished", cut_at("A5,")),
        ("truncated", cut_at(" 20,20.50")),
        ("empty", cut_at("A1,")),
        ("prices_jumped", twenty(|n| format!("{n}50,EUR,{n}"))),
        ("prices_jumped", twenty(|n| format!("0,EUR,{n}"))),
        ("stock_zeroed", twenty(|n| format!("{n}.50,EUR,0"))),
        ("currency_changed", twenty(|n| format!("{n}.50,USD,{n}"))),
        ("shape_changed", twenty(|n| format!("EUR,{n}")).replace("price,", "")),
        ("rows_rejected", twenty(|n| format!("{},EUR,{n}", if n > 10 { "#REF!" } else { "1.50" }))),
    ];
    let offerline = Offerline::local();
    offerline.ingest("acme", &usual);
    let before = offerline.state();
    for (guard, content) in broken {
        let report = offerline.ingest("acme", content);
        assert!(report["status"] == "held" && reasons(&report).contains(&guard), "{guard}: {report}");
        assert_eq!(offerline.state(), before, "{guard}");
    }
    assert_eq!(offerline.ingest("acme", "<html><body>502 Bad Gateway</body></html>")["status"], "rejected");
    assert_eq!(offerline.export(&["observations"]).len(), 20);

    assert_eq!(counts(&offerline.ingest("acme", twenty(|n| format!("{n}.57,EUR,{n}")))), "committed 20 0 20 0 0");
    assert_eq!(offerline.list(&["runs", "--held"]), [] as [Value; 0], "a good feed supersedes the holds");
    assert_eq!(reasons(&offerline.ingest("acme", &usual)), ["older_file"]);
}

#[test]
fn a_source_can_change_its_thresholds() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.acme.guards]\nzeroed_percent = 100\noff = ['older_file']");
    offerline.ingest("acme", usual());
    assert_eq!(counts(&offerline.ingest("acme", twenty(|n| format!("{n}.50,EUR,0")))), "committed 20 0 0 20 0");
    assert_eq!(counts(&offerline.ingest("acme", usual())), "committed 20 0 0 20 0");
}

#[test]
fn a_hold_is_approved_or_rejected_once_and_the_reason_is_audited() {
    let offerline = Offerline::local();
    offerline.ingest("acme", usual());
    let sold_out = offerline.ingest("acme", twenty(|n| format!("{n}.50,EUR,0")));
    let dearer = offerline.ingest("acme", twenty(|n| format!("{n}50,EUR,{n}")));
    assert_eq!(offerline.decide("reject", &sold_out)["status"], "rejected");
    assert_eq!(offerline.decide("approve", &sold_out)["code"], "refused");
    assert_eq!(counts(&offerline.decide("approve", &dearer)), "committed 20 0 20 0 0");
    assert_eq!(offerline.decide("approve", &dearer)["code"], "refused");
    assert_eq!(offerline.state()[0], "A1 150 1 active");
    let audit = lines(&offerline.list(&["audit", "--limit", "2"]), &["action", "details/reason"]);
    assert_eq!(audit, ["ING_RUN_APPROVED checked with the supplier", "ING_RUN_REJECTED checked with the supplier"]);
}

#[test]
fn a_lone_tenfold_price_is_held_and_approved_on_its_own() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("A1,Fuse,1.10,4\nA2,Lamp,2.20,5\nA3,Relay,3.30,6"));
    let day_two = feed("A1,Fuse,110,3\nA2,Lamp,0.02,5\nA3,Relay,3.40,6");
    let report = offerline.ingest("acme", &day_two);
    assert_eq!((counts(&report).as_str(), &report["held_prices"]), ("committed 43 0 1 1 0", &2.into()));
    assert_eq!(offerline.state(), ["A1 1.10 3 active", "A2 2.20 5 active", "A3 3.40 6 active"]);

    assert_eq!(offerline.ingest("acme", &day_two)["status"], "duplicate");
    let approve =
        |sku| offerline.json(&["runs", "approve", report["run"].as_str().unwrap(), "--sku", sku, "--reason", "ok"]);
    assert_eq!((&approve("A3")["code"], &approve("A1")["price_changed"]), (&"not_found".into(), &1.into()));
    assert_eq!(offerline.state(), ["A1 110 3 active", "A2 2.20 5 active", "A3 3.40 6 active"]);
    assert_eq!(offerline.list(&["sources"])[0]["held_prices"][report["run"].as_str().unwrap()], 1);
    assert_eq!(offerline.list(&["runs", "--held"])[0]["run"], report["run"]);
    // The row's bytes have not changed, and it must still not pass for applied.
    assert_eq!(offerline.ingest("acme", day_two.replace("3.40", "3.50"))["held_prices"], 1);
    assert_eq!(approve("A2")["code"], "refused", "the newer feed holds it now");
}

#[test]
fn an_approval_cannot_overwrite_newer_data() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.acme]\nfeed = 'delta'");
    offerline.ingest("acme", usual());
    let held = offerline.ingest("acme", twenty(|n| format!("{n}50,EUR,{n}")));
    // This confirms A1 as it was, without changing it.
    offerline.ingest("acme", "sku,name,price,currency,stock\nA1,Part 1,1.50,EUR,1\n");
    assert_eq!(offerline.decide("approve", &held)["price_changed"], 19);
    assert_eq!(offerline.state()[..2], ["A1 1.50 1 active", "A10 1050 10 active"]);
}

#[test]
fn undo_appends_observations_and_goes_back_run_by_run() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("A1,Fuse,1.10,4\nA2,Lamp,2.20,5\nA3,Relay,3.30,6"));
    let day_one = offerline.state();
    let second = offerline.ingest("acme", feed("A1,Fuse,1.20,3\nA2,Lamp,2.30,5\nA4,Socket,4.40,7"));
    let (day_two, third_file) = (offerline.state(), feed("A1,Fuse,1.30,2\nA2,Lamp,2.30,5\nA4,Socket,4.40,7"));
    let third = offerline.ingest("acme", &third_file);
    let (day_three, history_before) = (offerline.state(), offerline.export(&["observations"]));

    let too_late = offerline.decide("undo", &second);
    assert!(too_late["message"].as_str().unwrap().contains(third["run"].as_str().unwrap()), "{too_late}");
    let undo = offerline.decide("undo", &third);
    assert_eq!(offerline.state(), day_two);
    assert_eq!(lines(&[offerline.decide("undo", &third), offerline.decide("undo", &undo)], &["code"]), ["refused"; 2]);
    assert_eq!(offerline.decide("undo", &second)["observations"], 4);
    assert_eq!(offerline.state(), [&day_one[..], &["A4 - 0 discontinued".into()]].concat());
    let history = offerline.export(&["observations"]);
    assert!(history_before.iter().all(|observation| history.contains(observation)));

    assert_eq!(offerline.ingest("acme", &third_file)["status"], "committed", "after an undo nothing is a duplicate");
    assert_eq!(offerline.state(), day_three);
}

#[test]
fn undo_leaves_alone_what_a_newer_delta_has_listed() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources.acme]\nfeed = 'delta'");
    offerline.ingest("acme", "sku,price\nA1,1.10\nA2,2.20\n");
    let wrong = offerline.ingest("acme", "sku,price\nA1,1.20\nA2,2.30\n");
    offerline.ingest("acme", "sku,price\nA1,1.20\n");
    assert_eq!(offerline.decide("undo", &wrong)["notes"].as_array().unwrap().len(), 1);
    assert_eq!(offerline.state(), ["A1 1.20 - active", "A2 2.20 - active"]);
}

#[test]
fn a_second_source_is_measured_against_the_first() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources]\nlist.supplier = 'acme'\nnews = { supplier = 'acme', feed = 'delta' }");
    offerline.ingest("list", usual());
    assert_eq!(reasons(&offerline.ingest("news", twenty(|n| format!("{n}50,EUR,{n}")))), ["prices_jumped"]);
    for stock in [7, 8] {
        let report = offerline.ingest("news", format!("sku,price,currency,stock\nA1,150,EUR,{stock}\n"));
        assert_eq!((&report["held_prices"], &offerline.state()[0]), (&1.into(), &format!("A1 1.50 {stock} active")));
    }
}

#[test]
fn a_full_feed_that_deletes_most_offers_is_held() {
    let offerline = Offerline::local();
    let with_action = |action: &str| twenty(|n| format!("{n}.50,EUR,{n},{}", if n > 1 { action } else { "" }));
    offerline.ingest("acme", with_action("").replace("stock", "stock,action"));
    assert_eq!(
        reasons(&offerline.ingest("acme", with_action("delete").replace("stock", "stock,action"))),
        ["offers_vanished"]
    );
}

#[test]
fn the_mapping_in_a_refusal_can_be_pasted() {
    let offerline = Offerline::local();
    let refused = offerline.ingest("acme", "Codice;Descrizione;Prezzo;Giacenza\nX1;Tubo;3,50;10\nX2;Curva;1,20;0\n");
    let (_, mapping) = refused["reasons"][0].as_str().unwrap().split_once("\n\n").unwrap();
    offerline.apply(&format!("[tenants.default.sources.acme]\n{mapping}"));
    offerline.decide("replay", &refused);
    assert_eq!(lines(&offerline.export(&["offers"]), &["sku", "name", "price"]), ["X1 Tubo 3.50", "X2 Curva 1.20"]);
}

#[test]
fn replay_reads_the_archived_file_under_a_corrected_mapping() {
    let offerline = Offerline::local();
    let refused = offerline.ingest("acme", "q1,q2,q3\nA1,1.10,0.90\nA2,2.20,1.80\n");
    assert_eq!(refused["status"], "rejected");
    let mapping = |price| format!("[tenants.default.sources.acme.mapping.columns]\nsku = 'q1'\nprice = '{price}'");
    offerline.apply(&mapping("q2"));
    let replayed = offerline.decide("replay", &refused);
    assert_eq!(offerline.state(), ["A1 1.10 - active", "A2 2.20 - active"], "{replayed}");
    offerline.apply(&mapping("q3"));
    assert_eq!(counts(&offerline.decide("replay", &replayed)), "committed 2 0 2 0 0");

    let newer = offerline.ingest("acme", "q1,q2,q3\nA1,1.10,0.95\nA2,2.20,1.80\n");
    assert_eq!(offerline.decide("replay", &refused)["status"], "superseded");
    assert_eq!(offerline.state(), ["A1 0.95 - active", "A2 1.80 - active"]);

    offerline.decide("undo", &newer);
    offerline.apply(&mapping("q2"));
    assert_eq!(counts(&offerline.decide("replay", &refused)), "committed 2 0 2 0 0");
}
