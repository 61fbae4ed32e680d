use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Skus};
use serde_json::{Value, json};

use super::shop::{Limit, SECRET, Shop, Tokens};
use crate::support::supplier::{Answer, Call};

const ON_REQUEST: u32 = 1002;

struct Etm {
    goods: Vec<u32>,
    tokens: Tokens,
    logins: Limit,
    calls: Limit,
    export_minutes: u64,
    export_ready_at: Timestamp,
    /// The goods that the store 11 has.
    stocked: Vec<u32>,
}

fn envelope(code: u16, data: Value) -> Answer {
    Answer::json(200, json!({"status": {"code": code, "message": format!("Код {code}")}, "data": data}))
}

fn price(code: &u32) -> Value {
    match *code {
        ON_REQUEST => json!({"gdscode": code, "price": "0", "pricewnds": "0", "price_tarif": 0, "price_retail": 0}),
        _ => json!({"gdscode": code, "price": "100.50", "pricewnds": 120.6, "price_tarif": "150", "price_retail": 0}),
    }
}

fn answer(etm: &mut Etm, call: &Call, now: Timestamp) -> Answer {
    let path: Vec<_> = call.path[1..].split('/').collect();
    if path == ["user", "login"] {
        return match (call.method.as_str(), call.query("log"), call.query("pwd")) {
            _ if !etm.logins.admits(now) => envelope(429, json!({})),
            ("POST", "shop", SECRET) => envelope(200, json!({"session": etm.tokens.issue(now, 120)})),
            _ => envelope(403, json!({})),
        };
    }
    if !etm.tokens.accepts(call.query("session-id"), now) {
        return envelope(403, json!({}));
    }
    if path[0] == "goods" && !etm.calls.admits(now) {
        return envelope(429, json!({}));
    }
    let codes: Vec<u32> = path[1].split("%2C").filter_map(|code| code.parse().ok()).collect();
    match path[..] {
        ["job", "create", "40029846"] => {
            etm.export_ready_at = now + Duration::from_mins(etm.export_minutes);
            envelope(200, json!({"uuid": "job-1"}))
        }
        ["job", "job-1"] if now < etm.export_ready_at => {
            envelope(200, json!({"rows": [{"state": 3, "completed": "false"}]}))
        }
        ["job", "job-1"] => {
            envelope(200, json!({"rows": [{"state": "1", "urls": [{"type": "json", "url": "/files/1"}]}]}))
        }
        ["files", "1"] => {
            let row = |code| json!({"id": code, "name": format!("Автомат {code}"), "brand": "IEK", "article": format!("MVA{code}")});
            Answer::json(200, etm.goods.iter().map(row).collect())
        }
        ["goods", "remains"] => {
            let count = if call.query("store") == "11" { etm.stocked.len() } else { 1 };
            let rows = etm.stocked[..count].iter().map(|code| json!({"GdsCode": code, "RemInfo": "4"}));
            envelope(200, json!({"rows": rows.collect::<Value>()}))
        }
        _ if codes.len() > 50 || call.query("type") != "etm" => envelope(400, json!({})),
        _ if codes.iter().any(|code| !etm.goods.contains(code)) => envelope(404, json!({})),
        ["goods", _, "price"] if codes.len() == 1 => envelope(200, price(&codes[0])),
        ["goods", _, "price"] => envelope(200, json!({"rows": codes.iter().map(price).collect::<Value>()})),
        ["goods", code, "remains"] => {
            let store = |name, kind, count| json!({"StoreName": name, "StoreType": kind, "StoreQuantRem": count});
            let stores = [store("Москва", "rc", "7"), store("Тверь", "op", "2"), store("Всего", "all", "9")];
            let factory = [json!({"SuppStoreName": "Чехов", "SuppStoreQuantRem": 500})];
            let delivery = json!({"DeliveryTimeInPres": "2-3 дня"});
            envelope(
                200,
                json!({"gdscode": code, "InfoStores": stores, "InfoSuppStores": factory, "InforDeliveryTime": delivery}),
            )
        }
        _ => {
            let card = json!({
                "gdsChars": [{"gdsCharName": "Ток, А", "gdsCharVal": 16, "ConfigCharCode": "18"}],
                "gdsImages": [{"gdsImgSrc": "/small_a.jpg", "gdsImgRef": "/a.jpg"}],
            });
            let row =
                json!({"gdscode": path[1], "name": "Автомат", "mnf_name": "IEK", "edizm": "шт", "add_info_card": card});
            envelope(200, json!({"rows": [row]}))
        }
    }
}

fn shop(password: &str, settings: &str) -> Shop<Etm> {
    let etm = Etm {
        goods: (1001..1121).collect(),
        tokens: Tokens::default(),
        logins: Limit::new(1, 120),
        calls: Limit::new(1, 1),
        export_minutes: 130,
        export_ready_at: Timestamp::MAX,
        stocked: (1001..1101).collect(),
    };
    Shop::open("etm", json!({"login": "shop", "password": password}), settings, etm, answer)
}

/// Leaves out most of the polls.
fn fetch_with_a_pause(shop: &Shop<Etm>, minutes: u64) -> Value {
    let fetch = shop.rig.ask("etm", Full, &[])[0];
    shop.rig.work();
    shop.wait(minutes);
    shop.rig.finish(fetch)
}

#[test]
fn a_full_fetch_waits_for_the_export_and_then_prices_it_within_the_limits() {
    let shop = shop(SECRET, "stores = [11, 12]");
    assert_eq!(fetch_with_a_pause(&shop, 126)["status"], "completed");
    assert_eq!(shop.offers().len(), 120);
    assert_eq!(
        shop.show(&["1001", "1002", "1120"], "name mpn price currency on_request stock"),
        [
            "Автомат 1001 MVA1001 100.50 RUB false 8",
            "Автомат 1002 MVA1002 - RUB true 4",
            "Автомат 1120 MVA1120 100.50 RUB false -"
        ]
    );
    assert_eq!(shop.supplier.calls().iter().filter(|call| call.path.ends_with("/price")).count(), 3);
    assert_eq!(shop.supplier.with(|etm| (etm.tokens.logins, etm.logins.refused, etm.calls.refused)), (2, 0, 0));

    shop.supplier.with(|etm| (etm.export_minutes, _, _) = (1, etm.goods.pop(), etm.stocked.remove(1)));
    shop.fetch(Full, &[]);
    assert_eq!(shop.show(&["1001", "1002", "1120"], "stock status"), ["8 active", "- active", "0 missing"]);
    shop.assert_keeps_no_secret();
}

#[test]
fn three_calls_fill_one_offer_and_an_unknown_code_spoils_no_other() {
    let shop = shop(SECRET, "export = false\nskus = [1001, 1003, 1004]");
    shop.fetch(Full, &[]);
    assert_eq!(
        shop.details(
            "1001",
            "brand terms/unit terms/delivery/max_days characteristics/0/value media/0/url media/0/watermarked"
        ),
        "IEK шт 3 16 https://cdn.etm.ru/a.jpg true"
    );
    assert_eq!(
        shop.details("1001", "terms/stock/1/warehouse terms/stock/2/warehouse terms/stock/3 terms/prices/1/amount terms/prices/2/kind terms/prices/3"),
        "Тверь manufacturer:Чехов - 120.6 list -"
    );

    // The key expires early, and ETM says so with HTTP 200.
    shop.supplier.with(|etm| (etm.tokens.expires_at, _) = (Timestamp::MIN, etm.goods.remove(2)));
    shop.fetch(Skus, &["1001", "1003", "1004"]);
    assert_eq!(
        shop.show(&["1001", "1003", "1004"], "price status"),
        ["100.50 active", "100.50 missing", "100.50 active"]
    );
    assert_eq!(shop.supplier.with(|etm| (etm.tokens.logins, etm.logins.refused, etm.calls.refused)), (2, 0, 0));
}

#[test]
fn an_export_that_takes_over_three_hours_parks_the_fetch() {
    let shop = shop(SECRET, "");
    shop.supplier.with(|etm| etm.export_minutes = 200);
    let report = fetch_with_a_pause(&shop, 177).to_string();
    assert!(report.contains("parked") && report.contains("the report is not ready after 3h"), "{report}");
}

#[test]
fn a_wrong_password_is_not_tried_more_often_than_etm_allows() {
    let shop = shop("hunter2-old", "");
    assert_ne!(shop.attempt(Skus, &["1001"])["status"], "completed");
    assert!(shop.supplier.calls().len() <= 3);
    assert_eq!(shop.supplier.with(|etm| etm.logins.refused), 0);
    shop.assert_keeps_no_secret();
}
