use std::collections::BTreeMap;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Incremental, Skus};
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::shop::{Limit, SECRET, Shop, Tokens};
use crate::support::supplier::{Answer, Call};

struct Dkc {
    /// By code: the price, and when it changed.
    materials: BTreeMap<String, (f64, i64)>,
    removed: Vec<Value>,
    /// Older cursors are refused.
    remembers_from: i64,
    sends_deltas: bool,
    tokens: Tokens,
    calls: Limit,
}

fn material((code, (price, _)): (&String, &(f64, i64))) -> Value {
    json!({
        "id": 7, "code": code, "name": "Труба", "etim_class_id": "EC001175", "unit": "м", "price": price, "price_kzt": "612.40",
        "barcode": ["4607074061017"], "attributes": {"Цвет": "серый"}, "etim_attributes": [], "additional_images": [],
    })
}

fn stock(code: &String) -> Value {
    let receipt = [json!({"date": 1_772_400_000, "amount": 900})];
    json!({"status": 1, "code": code, "warehouse": [{"code": 2765, "amount": 30, "receipt": receipt}, {"code": 1100, "amount": 12}]})
}

fn answer(dkc: &mut Dkc, call: &Call, now: Timestamp) -> Answer {
    if call.path == format!("/auth.access.token/{SECRET}") {
        return Answer::json(200, json!({"access_token": dkc.tokens.issue(now, 20)}));
    }
    if !dkc.tokens.accepts(call.header("accesstoken"), now) {
        return Answer::json(403, json!({"errorCode": 403, "errorMessage": "Token expired"}));
    }
    if !dkc.calls.admits(now) {
        return Answer::json(429, json!({"message": "Too many requests"}));
    }
    let (code, since) = (call.query("code"), call.query("last_updated").parse::<i64>().ok());
    let chosen = || dkc.materials.iter().filter(|(known, _)| code.is_empty() || *known == code);
    match call.path.as_str() {
        _ if chosen().next().is_none() => Answer::json(404, json!({"message": "Not found"})),
        _ if since.is_some_and(|since| since < dkc.remembers_from) => {
            Answer::json(400, json!({"message": "Bad revision"}))
        }
        "/revisions/materials" => {
            let since = since.filter(|_| dkc.sends_deltas);
            let updated: Value = chosen().filter(|(_, (_, at))| Some(*at) >= since).map(material).collect();
            let removed = if since.is_some() { &dkc.removed[..] } else { &[] };
            Answer::json(
                200,
                json!({"revision": {"delta": since.is_some(), "materials": {"updated": updated, "removed": removed}}}),
            )
        }
        "/catalog/material" => Answer::json(200, json!({"material": chosen().map(material).next()})),
        _ => Answer::json(200, json!({"materials": chosen().map(|(code, _)| stock(code)).collect::<Value>()})),
    }
}

fn synced(settings: &str) -> Shop<Dkc> {
    let materials = (91900..91940).map(|code| (code.to_string(), (99.9, 0))).collect();
    let dkc = Dkc {
        materials,
        removed: vec![],
        remembers_from: 0,
        sends_deltas: true,
        tokens: Tokens::default(),
        calls: Limit::new(1, 1),
    };
    let shop = Shop::open("dkc", json!({"token": SECRET}), settings, dkc, answer);
    shop.fetch(Incremental, &[]);
    shop.supplier.calls();
    shop
}

/// For each call for revisions, whether it sent a cursor.
fn cursors(shop: &Shop<Dkc>) -> Vec<bool> {
    let calls = shop.supplier.calls().into_iter().filter(|call| call.path == "/revisions/materials");
    calls.map(|call| call.query.contains_key("last_updated")).collect()
}

#[test]
fn one_observation_holds_roubles_tenge_stock_and_arrivals() {
    let shop = synced("");
    assert_eq!(shop.rig.offerline.export(&["observations"]).len(), 40);
    assert_eq!(
        shop.details(
            "91900",
            "price currency terms/prices/1/amount terms/prices/1/currency stock gtin characteristics/0/name"
        ),
        "99.9 RUB 612.40 KZT 42 4607074061017 Цвет"
    );
    assert_eq!(shop.details("91900", "terms/forecast/0/warehouse terms/forecast/0/date"), "2765 2026-03-02");
    shop.supplier.with(|dkc| dkc.materials.remove("91901"));
    shop.fetch(Skus, &["91900", "91901"]);
    assert_eq!(shop.show(&["91900", "91901"], "stock status"), ["42 active", "0 missing"]);
    assert_eq!(shop.supplier.with(|dkc| dkc.calls.refused), 0);
    shop.assert_keeps_no_secret();
}

#[test]
fn a_change_dated_just_before_the_last_sync_is_caught_by_the_overlap() {
    let shop = synced("removed_are_codes = true");
    let late = shop.rig.clock.now().as_second() - 120;
    shop.supplier.with(|dkc| {
        dkc.materials.insert("91900".into(), (104.5, late));
        dkc.materials.remove("91901");
        dkc.removed.push("91901".into());
    });
    shop.wait(30);
    shop.fetch(Incremental, &[]);
    assert_eq!(
        shop.show(&["91900", "91901", "91902"], "price status"),
        ["104.5 active", "99.9 discontinued", "99.9 active"]
    );
    assert_eq!(cursors(&shop), [true, true], "the token has expired, which costs one call");
}

#[test]
fn a_removal_that_may_name_an_id_never_retires_the_article_with_that_code() {
    let shop = synced("");
    shop.supplier.with(|dkc| (dkc.materials.remove("91901"), dkc.removed.push("91902".into())));
    shop.fetch(Incremental, &[]);
    assert_eq!(cursors(&shop), [true, false]);
    assert_eq!(shop.show(&["91901", "91902"], "status"), ["missing", "active"]);
}

#[test]
fn a_forgotten_cursor_or_an_answer_that_is_no_delta_counts_as_the_full_catalogue() {
    let shop = synced("");
    shop.supplier.with(|dkc| (dkc.remembers_from, _) = (i64::MAX, dkc.materials.remove("91901")));
    shop.fetch(Incremental, &[]);
    assert_eq!(cursors(&shop), [true, false]);
    shop.supplier.with(|dkc| (dkc.remembers_from, dkc.sends_deltas, _) = (0, false, dkc.materials.remove("91902")));
    shop.fetch(Incremental, &[]);
    assert_eq!(cursors(&shop), [true]);
    assert_eq!(shop.show(&["91900", "91901", "91902"], "status"), ["active", "missing", "missing"]);
    shop.fetch(Full, &[]);
    assert_eq!(cursors(&shop), [false]);
}
