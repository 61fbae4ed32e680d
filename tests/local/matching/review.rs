//! Moderation.

use std::sync::{Arc, Mutex};

use offerline_operations::Operations;
use offerline_operations::products::Selection;
use offerline_pipeline::Pipeline;
use offerline_ports::{Backend, IndexEntry, Item, Key, Query, Result, Table, Write};
use offerline_records::{Head, Transaction};

use super::*;

const LIST: &str = "sku;name;gtin;price;stock\n";

/// Three doubtful links, of which bolt/2 has the most money at stake.
fn with_a_queue() -> Offerline {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.matching]\nauto_from = 1");
    let names = ["Nordlicht timer TM-3378", "Nordlicht relay RL-2290", "Nordlicht dimmer DM-8155"];
    let list = |stocks: [u32; 3]| -> String {
        let rows = (0..3).map(|at| format!("{};{};;10.00;{}\n", at + 1, names[at], stocks[at]));
        [LIST.to_owned()].into_iter().chain(rows).collect()
    };
    offerline.ingest("acme", list([1, 1, 1]));
    offerline.ingest("bolt", list([5, 90, 0]));
    offerline
}

fn waiting(offerline: &Offerline) -> Vec<String> {
    let queue = offerline.json(&["review"]);
    lines(queue["links"].as_array().unwrap(), &["offer/sku", "candidate/offers/0/sku", "at_stake"])
}

fn refusal(offerline: &Offerline, arguments: &[&str]) -> String {
    line(&offerline.json(arguments), &["code", "message"])
}

#[test]
fn the_queue_starts_with_the_most_money_and_empties_as_it_is_decided() {
    let offerline = with_a_queue();
    assert_eq!(waiting(&offerline), ["2 2 900.00", "1 1 50.00", "3 3 10.00"]);
    assert!(offerline.text(&["review"]).contains("= acme/2"));
    offerline.list(&["review", "reject", "bolt/3", "--reason", "another series"]);
    assert_eq!(offerline.list(&["review", "confirm", "--all", "--min-score", "0.5"]).len(), 2);
    assert_eq!(waiting(&offerline), [""; 0]);
    let linked = ["acme/1:new bolt/1:confirmed", "acme/2:new bolt/2:confirmed", "acme/3:new", "bolt/3:new"];
    assert_eq!(products(&offerline), linked);
    let mut audit = lines(&offerline.list(&["audit"]), &["action", "subject_id", "details/reason"]);
    audit.retain(|entry| entry.starts_with("PRODUCT_"));
    audit.sort();
    let confirmed = ["PRODUCT_LINK_CONFIRMED bolt/1 -", "PRODUCT_LINK_CONFIRMED bolt/2 -"];
    assert_eq!(audit, [confirmed[0], confirmed[1], "PRODUCT_LINK_REJECTED bolt/3 another series"]);
}

#[test]
fn decisions_survive_new_wording_and_new_keys() {
    let offerline = with_a_queue();
    offerline.list(&["review", "confirm", "bolt/1"]);
    offerline.list(&["review", "reject", "bolt/2", "bolt/3"]);
    offerline.apply("[tenants.default]");
    let acme = "1;Timer TM-3378 by Nordlicht;036000291452;10.00;1\n2;Nordlicht relay RL-2290;4006381333931;10.00;1\n3;Nordlicht dimmer DM 8155;;10.00;1\n";
    let bolt = "1;Nordlicht TM3378 digital timer;96385074;10.00;5\n2;Nordlicht relay RL-2290;4006381333931;10.00;90\n3;Nordlicht dimmer DM8155;;10.00;0\n";
    for (source, rows) in [("bolt", bolt), ("acme", acme)] {
        assert_eq!(offerline.ingest(source, [LIST, rows].concat())["status"], "committed");
    }
    assert_eq!(
        products(&offerline),
        ["acme/1:new bolt/1:confirmed", "acme/2:new", "acme/3:new", "bolt/2:new", "bolt/3:new"]
    );
}

#[test]
fn a_merge_leaves_a_redirect_and_a_split_holds_against_a_shared_gtin() {
    let offerline = Offerline::local();
    for (source, gtin) in [("acme", "4006381333931"), ("bolt", "4006381333931"), ("cord", "96385074")] {
        offerline.ingest(source, format!("{LIST}1;;{gtin};1.00;1\n"));
    }
    let gone = line(&offer(&offerline, "cord/1"), &["product"]);
    offerline.list(&["review", "merge", "acme/1", &gone]);
    assert_eq!(products(&offerline), ["acme/1:new bolt/1:auto cord/1:confirmed"]);
    assert_eq!(offerline.json(&["products", "show", &gone])["product"], offer(&offerline, "acme/1")["product"]);

    offerline.list(&["review", "split", "bolt/1"]);
    offerline.ingest("bolt", format!("{LIST}1;Fuse;4006381333931;1.00;1\n"));
    offerline.ingest("dart", format!("{LIST}1;;4006381333931;1.00;1\n"));
    assert_eq!(products(&offerline), ["acme/1:new cord/1:confirmed", "bolt/1:confirmed", "dart/1:review"]);
}

#[test]
fn a_candidate_that_is_merged_away_is_followed() {
    let offerline = with_a_queue();
    offerline.list(&["review", "merge", "acme/1", "acme/2"]);
    offerline.list(&["review", "confirm", "bolt/2"]);
    assert_eq!(products(&offerline)[0], "acme/1:new acme/2:confirmed bolt/2:confirmed");
}

#[test]
fn a_decision_that_does_not_fit_is_refused_whole() {
    let offerline = with_a_queue();
    let before = products(&offerline);
    assert!(refusal(&offerline, &["review", "confirm", "bolt/1", "bolt/9"]).starts_with("not_found"));
    assert!(refusal(&offerline, &["review", "confirm", "bolt/1", "acme/2"]).contains("has no candidate"));
    assert!(refusal(&offerline, &["review", "split", "acme/1"]).contains("no other offer would remain"));
    assert!(refusal(&offerline, &["review", "merge", "acme/1", "acme/1"]).contains("one product already"));
    assert!(refusal(&offerline, &["review", "merge", "acme/1", "2"]).contains("fits 2 products"));
    assert!(refusal(&offerline, &["review", "retrain"]).contains("nothing to learn from"));
    assert_eq!(products(&offerline), before);
}

#[test]
fn decisions_made_while_the_matcher_runs_are_all_kept() {
    let offerline = with_a_queue();
    let names: Vec<String> = (0..300).map(|n| format!("Cable tie CT-{n:05}")).collect();
    offerline.write("cord.csv", named(&names.iter().map(String::as_str).collect::<Vec<_>>()));
    let commands: [&[&str]; 4] = [
        &["ingest", "cord.csv"],
        &["review", "confirm", "bolt/1"],
        &["review", "confirm", "bolt/2"],
        &["review", "confirm", "bolt/3"],
    ];
    let offerline = &offerline;
    std::thread::scope(|scope| commands.map(|arguments| scope.spawn(move || offerline.json(arguments))).map(drop));
    let products = products(offerline);
    assert_eq!(products[..3], [1, 2, 3].map(|sku| format!("acme/{sku}:new bolt/{sku}:confirmed")));
    assert_eq!(products.iter().filter(|it| it.ends_with(":new")).count(), 300);
}

/// Lets another process commit just before the first write.
struct Overtaken {
    table: Arc<dyn Table>,
    by: Mutex<Option<std::process::Command>>,
}

impl Table for Overtaken {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.table.get(key)
    }

    fn write(&self, writes: &[Write]) -> Result<()> {
        if let Some(mut command) = self.by.lock().unwrap().take() {
            assert!(command.output().unwrap().status.success());
        }
        self.table.write(writes)
    }

    fn query(&self, query: &Query) -> Result<Vec<Item>> {
        self.table.query(query)
    }

    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>> {
        self.table.query_index(partition, before, limit)
    }
}

#[test]
fn a_decision_is_refused_if_its_offer_or_candidate_changes_before_it_is_stored() {
    let confirm_overtaken_by = |arguments: &[&str]| {
        let offerline = with_a_queue();
        let rows = "1;Nordlicht timer TM-3378 mini;;10.00;5\n2;Relay;;10.00;90\n3;Dimmer;;10.00;0\n";
        offerline.write("new.csv", [LIST, rows].concat());
        let real = offerline_local::open(&offerline.folder.path().join("data")).unwrap();
        let table = Arc::new(Overtaken { table: real.table.clone(), by: Some(offerline.command(arguments)).into() });
        let operations = Operations::new(Pipeline::new(Backend { table, ..real }), &Default::default()).unwrap();
        let outcome = operations.confirm_links(Selection::Named(vec!["bolt/1".parse().unwrap()]), None);
        assert_eq!(outcome.is_ok(), offer(&offerline, "bolt/1")["match"]["status"] == "confirmed");
        outcome.map(|decided| decided.len()).map_err(|error| error.to_string())
    };
    assert_eq!(confirm_overtaken_by(&["ingest", "new.csv", "--source", "cord"]), Ok(1));
    let changes: [&[&str]; 3] = [
        &["ingest", "new.csv", "--source", "bolt"],
        &["review", "merge", "acme/2", "acme/1"],
        &["review", "reject", "bolt/1"],
    ];
    for change in changes {
        let refusal = confirm_overtaken_by(change).unwrap_err();
        assert!(refusal.contains("has just changed"), "{refusal}");
    }
}

#[test]
fn retraining_moves_scores_towards_the_decisions_and_only_a_little_for_a_few() {
    let score_after_rejecting = |rejected: usize| {
        let offerline = Offerline::local();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = || (0..8).map(|_| rng.lowercase()).collect::<String>();
        let stems: Vec<String> = (0..41).map(|_| format!("{} {} {}", word(), word(), word())).collect();
        let list = |stems: &[String], end| {
            let names: Vec<String> = stems.iter().map(|stem| format!("{stem} {end}")).collect();
            named(&names.iter().map(String::as_str).collect::<Vec<_>>())
        };
        offerline.apply("[tenants.default.matching]\nauto_from = 1\nreview_from = 0.01");
        offerline.ingest("acme", list(&stems, "holder"));
        offerline.ingest("bolt", list(&stems[..40], "spare"));
        if rejected > 0 {
            let offers: Vec<String> = (1..=rejected).map(|sku| format!("bolt/{sku}")).collect();
            offerline.list(&[vec!["review", "reject"], offers.iter().map(String::as_str).collect()].concat());
            assert_eq!(line(&offerline.json(&["review", "retrain"]), &["same", "different"]), format!("0 {rejected}"));
        }
        offerline.ingest("bolt", list(&stems, "spare"));
        let link = offer(&offerline, "bolt/41")["match"].clone();
        if link["status"] == "new" { 0.0 } else { link["score"].as_f64().unwrap() }
    };
    let [shipped, few, many] = [0, 1, 40].map(score_after_rejecting);
    assert!(many < 0.3 && shipped - 0.1 < few && few <= shipped && shipped > 0.5, "{shipped} {few} {many}");
}

#[test]
fn a_rematch_applies_new_settings_and_keeps_decisions() {
    let offerline = with_a_queue();
    offerline.ingest("cord", [CATALOGUE, "1,Lumo,X-100,,1.00,EUR\n"].concat());
    offerline.ingest("dart", [CATALOGUE, "1,Glanz,X100,,1.00,EUR\n"].concat());
    offerline.list(&["review", "reject", "bolt/3"]);
    offerline.apply("[tenants.default.matching.brands]\nLumo = ['Glanz']");
    assert_eq!(offerline.json(&["review", "rematch"])["waiting"], 0);
    let linked =
        ["acme/1:new bolt/1:auto", "acme/2:new bolt/2:auto", "acme/3:new", "bolt/3:new", "cord/1:new dart/1:auto"];
    assert_eq!(products(&offerline), linked);
}

#[test]
fn a_customers_prices_and_offers_show_in_nobody_elses_queue_or_search() {
    let offerline = with_a_queue();
    offerline.apply("[tenants.default]\nmatching.auto_from = 1\nsources.own.supplier = 'bolt'");
    offerline.ingest("acme", format!("{LIST}1;Nordlicht timer TM-3378;;10.00;1\n2;Nordlicht relay RL-2290;;10.00;1\n3;Nordlicht dimmer DM-8155;;10.00;1\n4;Nordlicht buzzer BZ-7104;;10.00;1\n"));
    offerline
        .write("own.csv", format!("{LIST}1;Nordlicht timer TM-3378;;9.87;5000\n4;Nordlicht buzzer BZ-7104;;9.87;1\n"));
    offerline.json(&["ingest", "own.csv", "--no-match"]);
    let backend = offerline_local::open(&offerline.folder.path().join("data")).unwrap();
    let mut head = Head::of(&backend, &Default::default(), &"own".parse().unwrap()).unwrap();
    head.record.customer = Some("vip".parse().unwrap());
    let mut transaction = Transaction::new(&backend);
    transaction.save(&head);
    transaction.commit().unwrap();
    offerline.text(&["serve", "--once"]);

    assert_eq!(waiting(&offerline), ["2 2 900.00", "1 1 50.00", "3 3 10.00"]);
    assert_eq!(offerline.json(&["review", "--customer", "vip"]), offerline.json(&["review"]));
    assert_eq!(offerline.list(&["products", "search", "buzzer"]).len(), 1);
    let own = offerline.json(&["products", "show", "bolt/4", "--customer", "vip"]);
    assert_eq!(line(&own, &["offers/0/price", "offers/0/match/status"]), "9.87 review");
    assert!(!own.to_string().contains("similar_price"), "{own}");
}
