use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Incremental, Parts};
use serde_json::{Value, json};

use super::shop::{Limit, SECRET, Shop};
use crate::support::supplier::{Answer, Call};

struct Systeme {
    calls: Limit,
    page_parameter: &'static str,
    without_stock: &'static str,
}

fn record(method: &str, article: &str) -> Value {
    let feature = |name, value| json!({"description": name, "value": value, "valueDescriptionRu": "", "unit": {"description_ru": "А"}});
    let etim = json!({"class": {"descriptionRu": "Розетка"}, "features": [feature("Ток", "16"), feature("Цвет", "NA"), feature("Вес", "")]});
    match method {
        "/getdata" => {
            json!({"commercialRef": article, "etim": {"etim6": etim}, "images": [{"url": "https://img.example/1.jpg"}]})
        }
        "/getprice" => json!({"commercialRef": article, "price": 210.25}),
        "/getekaterinburgprice" => json!({"commercialRef": article, "price": "215"}),
        _ => json!({"commercialRef": article, "stocks": [{"warehouse": "Лобня", "count": "5"}, {"id": 2, "count": 1}]}),
    }
}

fn answer(systeme: &mut Systeme, call: &Call, now: Timestamp) -> Answer {
    if call.query("accessCode") != SECRET {
        return Answer::bytes(403, "");
    }
    if !systeme.calls.admits(now) {
        return Answer::bytes(429, "");
    }
    let mut articles: Vec<_> =
        (0..if call.query("since").is_empty() { 45 } else { 1 }).map(|n| format!("ATN{n:03}")).collect();
    match call.query("commercialRef") {
        "" => {
            let (page, size) = (call.query(systeme.page_parameter).parse().unwrap_or(1), 20);
            articles = articles.into_iter().skip((page - 1) * size).take(size).collect();
        }
        asked => articles.retain(|article| asked.split(',').any(|it| it == article)),
    }
    articles.retain(|article| call.path != "/getstock" || article != systeme.without_stock);
    Answer::json(200, json!({"data": articles.iter().map(|article| record(&call.path, article)).collect::<Value>()}))
}

fn shop(settings: &str) -> Shop<Systeme> {
    let systeme = Systeme { calls: Limit::new(1, 1), page_parameter: "page", without_stock: "" };
    Shop::open("systeme", json!({"token": SECRET}), settings, systeme, answer)
}

#[test]
fn the_catalogue_is_paged_and_then_priced_and_counted_in_batches() {
    let shop = shop("changed_since_parameter = 'since'");
    shop.fetch(Full, &[]);
    assert_eq!((shop.offers().len(), shop.supplier.calls().len()), (45, 6));
    assert_eq!(
        shop.details(
            "ATN044",
            "name brand price terms/prices/0/vat/included stock characteristics/0/unit characteristics/1"
        ),
        "Розетка Systeme Electric 210.25 false 6 А -"
    );

    shop.supplier.with(|systeme| systeme.without_stock = "ATN044");
    shop.fetch(Incremental, &[]);
    assert_eq!(shop.supplier.calls()[0].query("since").len(), "2026-03-02".len());
    assert_eq!(shop.show(&["ATN043", "ATN044"], "price stock status"), ["210.25 6 active", "210.25 - active"]);
    assert_eq!(shop.supplier.with(|systeme| systeme.calls.refused), 0);
    shop.assert_keeps_no_secret();
}

#[test]
fn a_paging_parameter_that_the_service_ignores_parks_the_fetch_and_stores_nothing() {
    let shop = shop("price_method = 'getekaterinburgprice'");
    shop.supplier.with(|systeme| systeme.page_parameter = "p");
    let report = shop.attempt(Full, &[]).to_string();
    assert!(report.contains("the second page repeats the first") && shop.offers().is_empty(), "{report}");
    shop.fetch(Parts, &["ATN001", "NONE"]);
    assert_eq!(shop.show(&["ATN001", "NONE"], "price"), ["215"]);
}
