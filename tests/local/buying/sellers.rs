use offerline_domain::fetch::FetchKind;
use serde_json::json;

use super::*;
use crate::fetching::rig::Rig;
use crate::support::supplier::{Answer, Supplier};

const MANIFEST: &str = r#"
settings.base_url = "URL"
calls.all = { request.url = "/all", records = "$[*]" }
calls.one = { request = { url = "/one", query.sku = "{{ ids }}" }, batch = 1, records = "$[*]", map = "all" }
fetch.full = [{ calls = ["all"] }]
fetch.skus = [{ calls = ["one"] }]

[maps.all]
each = "$.offers[*]"
covers = "$.sku"
sku = "$record.sku"
seller = { id = "$.id", legal_name = "$.company", rating = "$.rating" }
prices = [{ amount = "$.price", currency = "EUR" }]
"#;

struct Marketplace {
    rig: Rig,
    server: Supplier<Value>,
}

impl Marketplace {
    fn start(network: &str) -> Self {
        let (rig, server) = (Rig::new(), Supplier::start(json!([]), |body, _| Answer::json(200, body.clone())));
        rig.offerline.write("mart.toml", MANIFEST.replace("URL", &server.url));
        rig.configure(&format!("[tenants.default]\nnetwork = {{ {network} }}\nsources.mart.manifest = 'mart.toml'"));
        Self { rig, server }
    }

    /// Each seller is `id company rating`, and sells each SKU.
    #[track_caller]
    fn fetch(&self, kind: FetchKind, skus: &[&str], sellers: &[&str]) {
        let offer = |seller: &&str| {
            let [id, company, rating] = seller.split(' ').collect::<Vec<_>>()[..] else { panic!("{seller}") };
            json!({"id": id, "company": company, "rating": rating, "price": 10})
        };
        let offers: Vec<Value> = sellers.iter().map(offer).collect();
        self.server.with(|body| *body = skus.iter().map(|sku| json!({"sku": sku, "offers": offers})).collect());
        offerline_ports::Clock::sleep(&*self.rig.clock, std::time::Duration::from_secs(60));
        let report = self.rig.fetch("mart", kind, if kind == FetchKind::Skus { skus } else { &[] });
        assert!(matches!(report["runs"][0]["status"].as_str(), Some("committed" | "duplicate")), "{report}");
    }

    fn sellers(&self) -> Vec<String> {
        let seller =
            |it: &Value| format!("{} {}", line(it, &["id", "active"]), each(&it["ratings"], &["rating"]).join(">"));
        self.rig.offerline.list(&["network", "sellers"]).iter().map(seller).collect()
    }
}

#[test]
fn a_rating_is_recorded_once_it_has_moved_by_the_minimum() {
    let mart = Marketplace::start("min_rating_change = 0.2");
    for rating in ["4.5", "4.6", "4.7", "4.7", "4.6", "4.1"] {
        mart.fetch(FetchKind::Full, &["1"], &[&format!("a Alpha {rating}")]);
    }
    assert_eq!(mart.sellers(), ["a true 4.5>4.7>4.1"]);
}

#[test]
fn a_seller_missed_n_fetches_in_a_row_drops_out_of_compare_until_it_is_seen_again() {
    let mart = Marketplace::start("inactive_after = 2");
    let (both, one) = (["a Alpha 4", "b Beta 4"], ["a Alpha 4"]);
    let compared = || each(&mart.rig.offerline.list(&["compare", "2"])[0]["offers"], &["seller"]);
    mart.fetch(FetchKind::Full, &["1", "2"], &both);
    for sellers in [&one[..], &both, &one] {
        mart.fetch(FetchKind::Skus, &["1"], sellers);
        assert_eq!(compared(), ["a", "b"]);
    }
    mart.fetch(FetchKind::Skus, &["1"], &one);
    assert_eq!((compared(), mart.sellers()[1].as_str()), (vec!["a".into()], "b false 4"));
    mart.fetch(FetchKind::Skus, &["1"], &both);
    assert_eq!(compared(), ["a", "b"]);
}

#[test]
fn a_seller_goes_inactive_even_after_its_offers_are_discontinued() {
    let mart = Marketplace::start("inactive_after = 5");
    mart.fetch(FetchKind::Full, &["1"], &["a Alpha 4", "b Beta 4"]);
    for expected in ["b true 4", "b true 4", "b true 4", "b true 4", "b false 4"] {
        mart.fetch(FetchKind::Full, &["1"], &["a Alpha 4"]);
        assert_eq!(mart.sellers()[1], expected);
    }
}

#[test]
fn a_seller_that_seems_to_have_changed_its_id_is_proposed_and_never_merged_unasked() {
    let mart = Marketplace::start("");
    let steady = ["d Delta 4", "e Eta 4", "f Phi 4"];
    mart.fetch(FetchKind::Full, &["1"], &[&steady[..], &["a Alpha-Ltd 4.8", "b Beta 4.8"]].concat());
    mart.fetch(FetchKind::Full, &["1"], &[&steady[..], &["a2 ALPHA.LTD 4.7", "b2 Beta 2.0", "d2 Delta 4"]].concat());
    let operations = mart.rig.operations();
    let proposed = || each(&json!(operations.proposals(10).unwrap().sellers), &["old", "new"]);
    assert_eq!(proposed(), ["a a2"]);
    assert_eq!(mart.sellers()[..2], ["a true 4.8", "a2 true 4.7"]);

    let decide = |old, new, same| operations.decide_seller(&"mart".parse().unwrap(), old, new, same);
    assert!(decide("a2", "a", true).is_err());
    decide("a", "a2", true).unwrap();
    assert_eq!(mart.sellers()[..2], ["a false 4.8", "a2 true 4.8>4.7"]);
    decide("a", "a2", false).unwrap();
    assert_eq!((mart.sellers()[1].as_str(), proposed().len()), ("a2 true 4.7", 0));
}
