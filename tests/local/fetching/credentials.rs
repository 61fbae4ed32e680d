use std::fs;
use std::path::Path;

use jiff::SignedDuration;
use offerline_domain::fetch::FetchKind::{Full, Skus};
use offerline_operations::{Operations, Refresh};
use offerline_ports::Clock;

use super::*;
use crate::support::supplier::Answer;

const ALL_ACCOUNTS: &str = "credentials = ['builder', 'robot', 'buyer', 'spare']";

fn refresh_for(rig: &Rig, customer: &str, sku: &str) -> Value {
    let operations = Operations { customer: customer.parse().ok(), ..rig.operations() };
    let refresh = Refresh { target: vec![sku.into()], ..Refresh::default() };
    rig.finish(operations.refresh(&"acme".parse().unwrap(), &refresh).unwrap()[0].fetch)
}

#[test]
fn the_router_picks_the_credential_and_a_customers_prices_stay_its_own() {
    let (rig, acme) = start(4, ALL_ACCOUNTS);
    let own = refresh_for(&rig, "north", "A001");
    rig.clock.sleep(MINUTE);
    let others = [rig.fetch("acme", Full, &[]), rig.fetch("acme", Skus, &["A001"]), refresh_for(&rig, "south", "A001")];
    assert_eq!(line(&own, &["credential", "source"]), "builder acme@builder");
    assert_eq!(lines(&others, &["credential", "source"]), ["buyer acme", "robot acme@robot", "robot acme@robot"]);

    assert_eq!(rig.offer("A001", &["--customer", "north"]), "80 5 active");
    assert_eq!(rig.offer("A002", &["--customer", "north"]), "100 5 active");
    rig.offerline.write("discounts.csv", "supplier,discount\nacme,10%\n");
    rig.offerline.json(&["discounts", "import", "discounts.csv"]);
    let cost = |viewer: &[&str]| {
        line(&rig.offerline.json(&[&["compare", "A001"], viewer].concat()), &["0/offers/0/unit_price"])
    };
    assert_eq!([cost(&[]), cost(&["--customer", "north"])], ["90.00", "80.00"]);
    let (run, fetch) = (own["runs"][0]["run"].as_str().unwrap(), own["fetch"].as_str().unwrap());
    for viewer in [&[][..], &["--customer", "south"]] {
        assert_eq!(rig.offer("A001", viewer), "100 5 active");
        let observations = rig.offerline.export(&[&["observations"], viewer].concat());
        assert_eq!(lines(&observations, &["price"]), ["100"; 5]);
        assert_eq!(lines(&rig.offerline.list(&[&["history", "A001"], viewer].concat()), &["price"]), ["100"; 2]);
        for command in [&["runs", "show", run][..], &["runs", "payload", run], &["fetches", fetch, "prices-1"]] {
            assert_eq!(rig.offerline.json(&[command, viewer].concat())["code"], "refused");
        }
    }
    assert!(rig.offerline.text(&["runs", "payload", run, "--customer", "north"]).contains("80"));

    let for_south = |command: &[&str]| rig.offerline.json(&[command, &["--customer", "south"]].concat());
    assert!(!format!("{} {}", for_south(&["runs"]), for_south(&["fetches"])).contains("builder"));
    assert_eq!(for_south(&["refresh", "acme", "--credential", "builder"])["code"], "refused");
    rig.configure("[tenants.default]");
    assert_eq!(rig.offerline.json(&["fetches", fetch, "prices-1"])["code"], "refused");

    let taken_over = format!(
        "[tenants.default.credentials.builder]\n[tenants.default.sources.acme]\nmanifest = 'acme.toml'
        settings.base_url = '{}'\ncredentials = ['builder']",
        acme.url
    );
    assert!(rig.offerline.apply(&taken_over)["message"].as_str().unwrap().contains("prices of the customer `north`"));
}

#[test]
fn several_credentials_feed_one_offer() {
    let (rig, acme) = start(20, ALL_ACCOUNTS);
    rig.fetch("acme", Skus, &["A001"]);
    rig.clock.sleep(MINUTE);
    rig.fetch("acme", Full, &[]);
    let offer = rig.offerline.export(&["offers"]).remove(0);
    assert_eq!(offer["sources"], json!(["acme", "acme@robot"]));
    assert_eq!(lines(offer["media"].as_array().unwrap(), &["watermarked"]), ["false", "true"]);

    // The system's credential has never listed this one.
    acme.with(|it| it.prices.remove("A002"));
    rig.clock.sleep(MINUTE);
    rig.fetch("acme", Skus, &["A002"]);
    assert_eq!(rig.offer("A002", &[]), "100 0 missing");
    acme.with(|it| it.reprice("A002", 105));
    rig.clock.sleep(MINUTE);
    rig.fetch("acme", Full, &[]);
    assert_eq!(rig.offer("A002", &[]), "105 5 active");

    // Nor does a stream that is never synced again keep an offer alive.
    rig.fetch("acme@robot", Full, &[]);
    acme.with(|it| it.prices.remove("A003"));
    rig.clock.sleep(MINUTE);
    rig.fetch("acme", Full, &[]);
    assert_eq!(rig.offer("A003", &[]), "100 0 missing");
}

#[test]
fn a_session_is_shared_and_refreshed_before_it_ends() {
    for (life_minutes, last_use_minutes) in [(120, 114), (10, 8)] {
        let (rig, acme) = start(2, ONE_ACCOUNT);
        acme.with(|it| it.session_life = SignedDuration::from_mins(life_minutes));
        for pause in [Duration::ZERO, MINUTE * last_use_minutes + MINUTE * 9 / 10, MINUTE / 5] {
            rig.clock.sleep(pause);
            rig.fetch("acme", Full, &[]);
        }
        assert_eq!(calls(&acme), ["login buyer", "items 1", "items 1", "login buyer", "items 1"]);
    }
}

#[test]
fn an_expired_session_is_opened_again_and_never_counts_as_a_rejection() {
    let (rig, acme) = start(2, ONE_ACCOUNT);
    rig.fetch("acme", Full, &[]);
    for _ in 0..4 {
        acme.calls();
        acme.with(|it| it.sessions.clear());
        assert_eq!(rig.fetch("acme", Full, &[])["status"], "completed");
        assert_eq!(calls(&acme), ["items 1", "login buyer", "items 1"]);
    }
    assert_eq!(acme.with(|it| it.over_budget), 0, "it waited for the login budget");
    assert_eq!(line(&rig.offerline.list(&["credentials"])[1], &["credential", "last_rejection"]), "buyer -");
}

#[test]
fn three_rejections_set_a_credential_aside_until_it_is_validated() {
    let (rig, acme) = start(20, "credentials = ['buyer', 'spare']");
    rig.fetch("acme", Full, &[]);
    acme.with(|it| {
        it.reprice("A001", 110);
        it.mishap =
            Box::new(|call| (call.query("page") == "3").then(|| Answer::json(403, json!({"error": "no access"}))));
    });
    acme.calls();
    assert_eq!(outcome(&rig.fetch("acme", Full, &[])), "partial credential_failing full: committed 4 1 0");
    assert_eq!(calls(&acme).iter().filter(|call| *call == "login buyer").count(), 3);
    let failing = |rig: &Rig| rig.offerline.list(&["credentials"])[1]["failing_since"].is_string();
    assert!(failing(&rig));

    acme.with(|it| it.mishap = Box::new(|_| None));
    assert_eq!(outcome(&rig.fetch("acme@buyer", Full, &[])), "skipped credential_failing full: no run");
    assert_eq!(calls(&acme), Vec::<String>::new());
    assert_eq!(line(&rig.fetch("acme", Full, &[]), &["credential", "source", "status"]), "spare acme completed");

    let validate = || rig.finish(rig.operations().validate_credential(&"buyer".parse().unwrap(), None).unwrap());
    acme.with(|it| it.blocked.insert("buyer".into()));
    assert_eq!((validate()["status"].as_str(), failing(&rig)), (Some("failed"), true));
    acme.with(|it| it.blocked.clear());
    assert_eq!((validate()["status"].as_str(), failing(&rig)), (Some("completed"), false));
    assert_eq!(rig.fetch("acme", Full, &[])["credential"], "buyer");
    let audit = lines(&rig.offerline.list(&["audit"]), &["action"]);
    assert!(audit.contains(&"CREDENTIAL_FAILING".into()) && audit.contains(&"CREDENTIAL_VALIDATED".into()));
}

fn everything_in(folder: &Path, found: &mut Vec<u8>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true if path.ends_with("secrets") => {}
            true => everything_in(&path, found),
            false => found.extend(fs::read(path).unwrap()),
        }
    }
}

#[test]
fn no_secret_reaches_the_table_the_archive_or_the_output() {
    let rig = Rig::new();
    let acme = Acme::start(std::sync::Arc::new(offerline_ports::SystemClock), 2);
    acme.with(|it| it.spacing = SignedDuration::ZERO);
    let budgets = "budgets = { calls = { calls = 500, per = '1s' }, login = { calls = 500, per = '1s' } }";
    configure(&rig, &acme, &format!("credentials = ['buyer', 'spare']\n{budgets}"));
    let mut seen = Vec::new();
    let mut run = |arguments: &[&str]| {
        let output = rig.offerline.output(arguments);
        seen.extend([output.stdout, output.stderr].concat());
        output.status.code().unwrap()
    };
    assert_eq!(run(&["refresh", "acme"]), 0);
    // The supplier quotes the session and the password in its refusals.
    acme.with(|it| it.blocked.insert("buyer".into()));
    assert_eq!(run(&["refresh", "acme"]), 4);
    rig.secret("spare", &json!({"user": "spare", "password": "wr0ng & old"}).to_string());
    assert_eq!(run(&["sources", "test", "acme", "--credential", "spare"]), 1);
    drop(acme);
    assert_eq!(run(&["credentials", "validate", "buyer"]), 1);
    assert_eq!([run(&["credentials"]), run(&["jobs"]), run(&["fetches"]), run(&["audit", "--json"])], [0; 4]);

    everything_in(&rig.offerline.folder.path().join("data"), &mut seen);
    let seen = String::from_utf8_lossy(&seen);
    assert!(seen.contains("is not the password") && seen.contains("no session"));
    for secret in ["w0rd", "wr0ng", "-of-acme"] {
        assert!(!seen.contains(secret), "{secret}");
    }
}
