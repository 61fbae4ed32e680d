use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Parts, Skus};
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::shop::{Limit, SECRET, Shop, Tokens};
use crate::support::supplier::{Answer, Call};

struct DigiKey {
    products: Vec<usize>,
    tokens: Tokens,
    minute: Limit,
    day: Limit,
}

fn product(number: &usize) -> Value {
    let tier = |from, price| json!({"BreakQuantity": from, "UnitPrice": price});
    json!({
        "ManufacturerProductNumber": format!("LM{number}/NOPB"), "Manufacturer": {"Id": 296, "Name": "Texas Instruments"},
        "Description": {"ProductDescription": "IC OPAMP"}, "QuantityAvailable": 4100, "ManufacturerLeadWeeks": "6",
        "DatasheetUrl": "//mm.example/lm.pdf", "Parameters": [{"ParameterId": 69, "ParameterText": "Mounting", "ValueText": "SMD"}],
        "ProductVariations": [
            {"DigiKeyProductNumber": format!("{number}/CT-ND"), "StandardPricing": [tier(1, 0.42), tier(100, 0.1853)], "MyPricing": [],
                "QuantityAvailableforPackageType": 4100, "MinimumOrderQuantity": 1},
            {"DigiKeyProductNumber": format!("{number}/TR-ND"), "StandardPricing": [tier(2500, 0.09)], "MyPricing": [tier(2500, 0.08125)],
                "QuantityAvailable": 0, "MinimumOrderQuantity": 2500},
        ],
    })
}

fn problem(status: u16) -> Answer {
    Answer::json(status, json!({"title": "Problem", "status": status, "detail": "See the title", "errors": {}}))
}

fn answer(digikey: &mut DigiKey, call: &Call, now: Timestamp) -> Answer {
    if call.path == "/v1/oauth2/token" {
        return match (call.header("authorization"), call.body.as_str()) {
            ("Basic c2hvcDpodW50ZXIy", "grant_type=client_credentials") => {
                Answer::json(200, json!({"access_token": digikey.tokens.issue(now, 10), "expires_in": 599}))
            }
            _ => problem(401),
        };
    }
    if !digikey.tokens.accepts(call.header("authorization"), now) || call.header("x-digikey-client-id") != "shop" {
        return problem(401);
    }
    let too_many =
        |seconds| Answer::json(429, json!({"StatusCode": 429, "ErrorMessage": "Limit"})).with("retry-after", seconds);
    if !digikey.minute.admits(now) {
        return too_many(60).with("x-burstlimit-remaining", 0).with("x-burstlimit-reset", 60);
    }
    if !digikey.day.admits(now) {
        return too_many(86_400).with("x-ratelimit-remaining", 0);
    }
    // The site decides the currency, whatever is asked for.
    let locale = json!({"Site": call.header("x-digikey-locale-site"), "Currency": "CAD"});
    let answer = match call.path.strip_prefix("/products/v4/search/").unwrap().split('/').collect::<Vec<_>>()[..] {
        ["keyword"] => {
            let body: Value = serde_json::from_str(&call.body).unwrap();
            let [offset, limit] = ["Offset", "Limit"].map(|name| body[name].as_u64().unwrap() as usize);
            assert!((1..=50).contains(&limit));
            let all = || digikey.products.iter().map(product);
            let exact: Value =
                all().filter(|product| product["ManufacturerProductNumber"] == body["Keywords"]).collect();
            let page: Value = all().skip(offset).take(limit).collect();
            Answer::json(
                200,
                json!({"Products": page, "ProductsCount": all().len(), "ExactMatches": exact, "SearchLocaleUsed": locale}),
            )
        }
        [sku, "productdetails"] => {
            match digikey.products.iter().find(|number| sku.starts_with(&format!("{number}%2F"))) {
                Some(number) => Answer::json(200, json!({"Product": product(number), "SearchLocaleUsed": locale})),
                None => problem(404),
            }
        }
        _ => Answer::bytes(404, "no such route"),
    };
    answer.with("x-ratelimit-remaining", digikey.day.left(now))
}

fn shop(settings: &str) -> Shop<DigiKey> {
    let (minute, day) = (Limit::new(120, 60), Limit::new(1000, 86_400));
    let digikey = DigiKey { products: (100..180).collect(), tokens: Tokens::default(), minute, day };
    Shop::open("digikey", json!({"client_id": "shop", "client_secret": SECRET}), settings, digikey, answer)
}

#[test]
fn keywords_find_skus_whose_live_prices_follow_within_the_limit_of_a_minute() {
    let shop = shop("keywords = ['opamp']\nresults_per_keyword = 65\nsite = 'CA'");
    shop.fetch(Full, &[]);
    assert_eq!((shop.offers().len(), shop.supplier.calls().len()), (130, 1 + 2 + 130));
    assert_eq!(shop.supplier.with(|digikey| digikey.minute.refused), 0);
    let paths =
        "mpn price currency stock terms/prices/1/kind terms/prices/1/amount terms/delivery/max_days media/0/url";
    assert_eq!(
        shop.details("100/CT-ND", paths),
        "LM100/NOPB 0.42 CAD 4100 purchase 0.1853 - https://mm.example/lm.pdf"
    );
    assert_eq!(shop.details("100/TR-ND", paths), "LM100/NOPB 0.08125 CAD 0 list 0.09 42 https://mm.example/lm.pdf");
    shop.assert_keeps_no_secret();
}

#[test]
fn a_part_number_gives_its_exact_matches_and_a_withdrawn_sku_is_not_found() {
    let shop = shop("");
    shop.fetch(Parts, &["LM170/NOPB", "LM171/NOPB", "LM1"]);
    assert_eq!(shop.offers().len(), 4);
    shop.supplier.with(|digikey| digikey.products.retain(|number| *number != 170));
    shop.wait(11);
    shop.fetch(Skus, &["170/CT-ND", "171/CT-ND"]);
    assert_eq!(shop.show(&["170/CT-ND", "171/CT-ND"], "stock status"), ["0 missing", "4100 active"]);
}

#[test]
fn the_suppliers_headers_override_the_budgets() {
    let shop = shop("");
    let start = shop.rig.clock.now();
    shop.supplier.with(|digikey| (digikey.minute.use_up(0, start), digikey.day.use_up(2, start)));
    shop.fetch(Skus, &["100/CT-ND", "101/CT-ND", "102/CT-ND"]);
    assert_eq!(shop.offers().len(), 6);
    assert!(shop.rig.clock.now() >= start + Duration::from_hours(24));
    assert_eq!(shop.supplier.with(|digikey| (digikey.minute.refused, digikey.day.refused)), (1, 0));
}
