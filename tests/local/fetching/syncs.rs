use offerline_domain::fetch::FetchKind::{Full, Incremental, Skus};
use offerline_ports::{Clock, Queue};

use super::*;
use crate::support::supplier::Answer;

#[test]
fn a_sync_asks_from_its_cursor_and_an_unknown_one_falls_back_to_the_catalogue() {
    // So slow that each call is another invocation's.
    let (rig, acme) = start(20, "credentials = ['buyer']\nbudgets.calls = { calls = 1, per = '20s' }");
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "completed - full: committed 20 0 0");
    acme.calls();
    acme.with(|it| it.reprice("A003", 110));
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "completed - incremental: committed 1 1 0");
    rig.clock.sleep(60 * MINUTE);
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "completed - incremental: committed 0 0 0");
    assert_eq!(calls(&acme), ["changes 1", "changes 2"]);
    let confirmed: jiff::Timestamp =
        rig.offerline.export(&["offers"])[0]["price_confirmed_at"].as_str().unwrap().parse().unwrap();
    assert!(confirmed > rig.clock.now() - MINUTE, "a sync vouches for the prices that it does not bring");

    acme.with(|it| {
        it.prices.remove("A020");
        it.reprice("A004", 120);
        it.oldest_revision = 3;
    });
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "completed - full: committed 19 1 1");
    acme.calls();
    rig.fetch("acme", Incremental, &[]);
    assert_eq!(calls(&acme), ["changes 3"]);
}

#[test]
fn the_cursor_moves_only_with_its_observations_and_a_held_run_pauses_polling() {
    let (rig, acme) = start(20, ONE_ACCOUNT);
    rig.fetch("acme", Full, &[]);
    acme.calls();
    acme.with(|it| (1..=10).for_each(|number| it.reprice(&acme::sku(number), 200)));
    let held = rig.fetch("acme", Incremental, &[]);
    assert_eq!(outcome(&held), "completed - incremental: held 10 10 0");
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "skipped run_held incremental: no run");
    assert_eq!((calls(&acme), rig.offer("A001", &[])), (vec!["changes 1".into()], "100 5 active".into()));

    rig.offerline.decide("reject", &held["runs"][0]);
    let held = rig.fetch("acme", Incremental, &[]);
    assert_eq!(rig.offerline.decide("approve", &held["runs"][0])["status"], "committed");
    rig.fetch("acme", Incremental, &[]);
    assert_eq!(
        (calls(&acme), rig.offer("A001", &[])),
        (vec!["changes 1".into(), "changes 11".into()], "200 5 active".into())
    );

    rig.offerline.decide("undo", &held["runs"][0]);
    assert_eq!(rig.offer("A001", &[]), "100 5 active");
    assert_eq!(line(&rig.offerline.decide("replay", &held["runs"][0]), &["status", "price_changed"]), "held 10");
    assert_eq!(rig.fetch("acme", Full, &[])["runs"][0]["price_changed"], 10);
}

#[test]
fn after_an_undo_the_next_sync_is_a_full_one() {
    let (rig, acme) = start(20, ONE_ACCOUNT);
    rig.fetch("acme", Full, &[]);
    acme.with(|it| it.reprice("A001", 110));
    rig.offerline.decide("undo", &rig.fetch("acme", Incremental, &[])["runs"][0]);
    rig.clock.sleep(2 * MINUTE);
    assert_eq!(outcome(&rig.fetch("acme", Incremental, &[])), "completed - full: committed 20 1 0");
}

/// The catalogue lists names only, and each known SKU is then asked for its price.
fn fetch_prices_apart(rig: &Rig, acme: &Supplier<Acme>, source: &str, price_calls: &str) {
    configure(rig, acme, source);
    let names = "[maps.names]\nsku = '$.sku'\nname = '$.name'\n[maps.reset]\nsku = '$.sku'\nprices = []\n";
    let reset = "[calls.reset]\nrequest = { url = '/prices', query = { skus = '{{ ids }}' } }\nbatch = 2\nseparator = ','\nrecords = '$.items[*]'\n";
    let manifest = acme::MANIFEST.replacen(r#"map = "item""#, "map = 'names'", 1).replace(
        r#"full = [{ calls = ["items"] }]"#,
        &format!("full = [{{ calls = ['items'] }}, {{ calls = {price_calls}, skus = 'known' }}]"),
    );
    rig.offerline.write(
        "acme.toml",
        manifest.replace("parts = [{ calls = [\"prices", "parts = [{ calls = [\"reset") + names + reset,
    );
    assert!(rig.offerline.json(&["apply"]).is_array());
}

#[test]
fn a_catalogue_with_no_prices_neither_confirms_nor_revives_one() {
    let (rig, acme) = start(20, ONE_ACCOUNT);
    fetch_prices_apart(&rig, &acme, "credentials = ['buyer', 'robot']", "['prices']");
    rig.fetch("acme", Full, &[]);
    acme.with(|it| it.reprice("A001", 120));
    rig.clock.sleep(MINUTE);
    rig.fetch("acme", Skus, &["A001"]);
    acme.with(|it| it.mishap = Box::new(|call| (call.path == "/prices").then(|| Answer::bytes(400, "closed"))));
    rig.clock.sleep(MINUTE);
    assert_eq!(line(&rig.fetch("acme", Full, &[]), &["status", "runs/0/status"]), "parked committed");
    assert_eq!(rig.offer("A001", &[]), "120 5 active");

    let only_the_other = json!({"items": [{"sku": "A004", "name": "Gland A004", "price": 100, "stock": 5}]});
    acme.with(|it| {
        it.mishap =
            Box::new(move |call| (call.query("skus") == "A003,A004").then(|| Answer::json(200, only_the_other.clone())))
    });
    for expected in ["missing", "missing", "discontinued", "discontinued"] {
        rig.fetch("acme", Full, &[]);
        assert_eq!(rig.offer("A003", &[]), format!("100 0 {expected}"));
    }
    acme.with(|it| it.mishap = Box::new(|_| None));
    rig.fetch("acme", Full, &[]);
    assert_eq!(rig.offer("A003", &[]), "100 5 active");
}

#[test]
fn a_fetch_that_is_cut_short_delivers_no_half_of_an_offer() {
    let (rig, acme) = start(4, ONE_ACCOUNT);
    fetch_prices_apart(&rig, &acme, ONE_ACCOUNT, "['reset', 'prices']");
    rig.fetch("acme", Full, &[]);
    let mut price_calls = 0;
    acme.with(|it| {
        it.mishap = Box::new(move |call| {
            price_calls += usize::from(call.path == "/prices");
            (call.path == "/prices" && price_calls > 1).then(|| Answer::bytes(403, "no"))
        })
    });
    assert_eq!(line(&rig.fetch("acme", Full, &[]), &["status", "reason"]), "partial credential_failing");
    assert_eq!(rig.offer("A001", &[]), "100 5 active");
}

#[test]
fn what_has_gathered_is_delivered_before_a_long_wait() {
    let (rig, acme) = start(60, "credentials = ['buyer']\nbudgets.calls = { calls = 25, per = '24h', quota = true }");
    acme.with(|it| it.spacing = jiff::SignedDuration::ZERO);
    let skus: Vec<String> = (1..=60).map(acme::sku).collect();
    let fetch = rig.ask("acme", Skus, &skus.iter().map(String::as_str).collect::<Vec<_>>())[0];
    rig.work();
    assert_eq!(rig.offerline.export(&["offers"]).len(), 40);
    assert_eq!(lines(rig.finish(fetch)["runs"].as_array().unwrap(), &["rows/read"]), ["40", "20"]);
}

#[test]
fn a_sku_that_is_not_found_has_no_stock_and_is_discontinued_after_three_in_a_row() {
    let (rig, acme) = start(20, ONE_ACCOUNT);
    rig.fetch("acme", Full, &[]);
    let after_asking = || {
        assert_eq!(rig.fetch("acme", Skus, &["A001", "A002", "TYPO"])["runs"][0]["status"], "committed");
        rig.offer("A001", &[])
    };
    acme.with(|it| it.prices.remove("A001"));
    assert_eq!([after_asking(), after_asking()], ["100 0 missing"; 2]);
    acme.with(|it| it.reprice("A001", 100));
    assert_eq!(after_asking(), "100 5 active");
    acme.with(|it| it.prices.remove("A001"));
    assert_eq!(
        [after_asking(), after_asking(), after_asking()],
        ["100 0 missing", "100 0 missing", "100 0 discontinued"]
    );
    assert_eq!(
        [rig.offer("A002", &[]), rig.offer("A003", &[]), rig.offer("TYPO", &[])],
        ["100 5 active", "100 5 active", ""]
    );
}

#[test]
fn a_supplier_that_suddenly_finds_nothing_is_held() {
    let (rig, acme) = start(300, "credentials = ['buyer']\nbudgets.calls = { calls = 1000, per = '1s' }");
    acme.with(|it| it.spacing = jiff::SignedDuration::ZERO);
    rig.fetch("acme", Full, &[]);
    acme.with(|it| it.prices.clear());
    let skus: Vec<String> = (1..=50).map(acme::sku).collect();
    let report = rig.fetch("acme", Skus, &skus.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(crate::reasons(&report["runs"][0]), ["offers_vanished"]);
    assert_eq!(rig.offer("A001", &[]), "100 5 active");
}

#[test]
fn a_long_sync_does_not_undo_a_refresh_that_overtook_it() {
    let (rig, acme) = start(8, "credentials = ['buyer']\nbudgets.calls = { calls = 1, per = '1m' }");
    let sync = rig.ask("acme", Full, &[])[0];
    rig.pipeline.work_once(&[Queue::Fetch]).unwrap();
    acme.with(|it| it.reprice("A001", 120));
    rig.clock.sleep(MINUTE / 2);
    assert_eq!(outcome(&rig.fetch("acme", Skus, &["A001"])), "completed - skus: committed 1 0 0");
    assert_eq!(outcome(&rig.finish(sync)), "completed - full: committed 8 0 0");
    assert_eq!(calls(&acme), ["login buyer", "items 1", "prices A001", "items 2", "items 3", "items 4"]);
    assert_eq!(rig.offer("A001", &[]), "120 5 active");
}

#[test]
fn a_page_that_comes_again_is_stored_once() {
    let (rig, _acme) = start(6, ONE_ACCOUNT);
    let archived = || {
        rig.fetch("acme", Full, &[]);
        rig.pipeline.backend.data.list("default/raw/").unwrap().len()
    };
    assert_eq!([archived(), archived()], [3, 3]);
}
