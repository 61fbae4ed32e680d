use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Parts, Skus};
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::shop::{SECRET, Shop, Tokens};
use crate::support::supplier::{Answer, Call};

struct Nexar {
    tokens: Tokens,
    has_broker: bool,
    quota_returns_at: Timestamp,
}

/// Two manufacturers make each part number.
fn part(nexar: &Nexar, id: usize) -> Value {
    let offer = |id, stock, prices: Value| json!({"id": id, "inventoryLevel": stock, "moq": null, "onOrderQuantity": null, "prices": prices});
    let price = |from, price| json!({"quantity": from, "price": price, "currency": "EUR"});
    let offers =
        [offer("tape", 900, json!([price(10, 0.25), price(1, 0.31)])), offer("reel", 0, json!([price(3000, 0.1)]))];
    let mut sellers = vec![json!({"company": {"id": "459", "name": "Mouser"}, "isAuthorized": true, "offers": offers})];
    let broker = json!({"company": {"id": "77", "name": "Broker"}, "isAuthorized": false, "offers": [offer("x", -2, json!([]))]});
    sellers.extend((nexar.has_broker || id > 0).then_some(broker));
    json!({"id": id.to_string(), "mpn": format!("NE{}", id / 2), "name": null, "manufacturer": {"name": format!("Maker {}", id % 2)}, "specs": [], "sellers": sellers})
}

fn answer(nexar: &mut Nexar, call: &Call, now: Timestamp) -> Answer {
    if call.path == "/connect/token" {
        if call.body
            != format!("scope=supply.domain&grant_type=client_credentials&client_id=shop&client_secret={SECRET}")
        {
            return Answer::json(400, json!({"error": "invalid_client"}));
        }
        return Answer::json(200, json!({"access_token": nexar.tokens.issue(now, 60), "expires_in": 86_400}));
    }
    let failure = |message, code| {
        Answer::json(200, json!({"errors": [{"message": message, "extensions": {"code": code}}], "data": null}))
    };
    if !nexar.tokens.accepts(call.header("authorization"), now) {
        return failure("Token validation failed", "AuthInvalidToken");
    }
    if now < nexar.quota_returns_at {
        return failure("You have exceeded your part limit of 1000.", "");
    }
    let body: Value = serde_json::from_str(&call.body).unwrap();
    let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
    assert!(query.contains("fragment Part on SupPart") && variables["authorizedOnly"] == false);
    let (all, list) = (|| (0..12).map(|id| part(nexar, id)), |name: &str| variables[name].as_array().unwrap().iter());
    let data = if query.contains("supParts(") {
        json!({"supParts": list("ids").map(|id| json!(all().find(|part| part["id"] == *id))).collect::<Value>()})
    } else if query.contains("supMultiMatch(") {
        let matches =
            |query: &Value| json!({"parts": all().filter(|part| part["mpn"] == query["mpn"]).collect::<Value>()});
        json!({"supMultiMatch": list("queries").map(matches).collect::<Value>()})
    } else if variables["q"] == "NE" {
        let [start, limit] = ["start", "limit"].map(|name| variables[name].as_u64().unwrap() as usize);
        json!({"supSearchMpn": {"hits": 12, "results": all().skip(start).take(limit).map(|part| json!({"part": part})).collect::<Value>()}})
    } else {
        json!({"supSearchMpn": {"hits": 0, "results": null}})
    };
    Answer::json(200, json!({"data": data}))
}

fn shop(settings: &str) -> Shop<Nexar> {
    let nexar = Nexar { tokens: Tokens::default(), has_broker: true, quota_returns_at: Timestamp::MIN };
    let settings = format!("token_url = '{{url}}/connect/token'\n{settings}");
    Shop::open("nexar", json!({"client_id": "shop", "client_secret": SECRET}), &settings, nexar, answer)
}

#[test]
fn a_part_fans_out_to_its_sellers_offers_and_one_that_leaves_is_not_found() {
    let shop = shop("");
    shop.fetch(Parts, &["NE0", "NONE"]);
    assert_eq!(
        shop.show(&["0"], "seller brand price on_request stock"),
        ["459#reel Maker 0 0.1 false 0", "459#tape Maker 0 0.31 false 900", "77#x Maker 0 - true -"]
    );
    assert_eq!(shop.show(&["1"], "mpn brand"), ["NE0 Maker 1"; 3]);
    let observations = shop.rig.offerline.export(&["observations"]);
    assert!(
        observations.len() == 6 && observations.iter().all(|it| it["observed_at"] == observations[0]["observed_at"])
    );

    // The token lasts an hour, though its answer said a day.
    shop.wait(90);
    shop.supplier.with(|nexar| nexar.has_broker = false);
    shop.fetch(Skus, &["0", "999"]);
    assert_eq!(shop.show(&["0"], "status"), ["active", "active", "missing"]);
    shop.assert_keeps_no_secret();
}

#[test]
fn a_used_up_quota_makes_the_fetch_wait_and_a_search_takes_no_more_parts_than_it_may() {
    let shop = shop("keywords = ['NE', 'nothing']\nresults_per_keyword = 5");
    let returns_at = shop.rig.clock.now() + Duration::from_hours(10);
    shop.supplier.with(|nexar| nexar.quota_returns_at = returns_at);
    shop.fetch(Full, &[]);
    assert_eq!(shop.offers().len(), 5 * 3);
    assert!(shop.rig.clock.now() >= returns_at && shop.supplier.calls().len() < 12);
}
