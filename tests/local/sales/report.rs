//! `offerline sales`.

use serde_json::json;

use super::marketplace::PERSONAL;
use super::{Row, Shop, order, sale};

#[test]
fn rows_add_up_by_moscow_day_and_article() {
    let shop = Shop::new();
    shop.put([
        order("a", "03-01T00:00:00").with(json!({"priceWithDisc": 0.1})),
        order("b", "03-01T23:59:59")
            .with(json!({"priceWithDisc": 0.2, "isCancel": true, "cancelDate": "2026-03-04T10:00:00"})),
        order("c", "03-02T00:00:00").with(json!({"nmId": 99})),
        sale("S1", "a", "03-02T10:00:00"),
        sale("S2", "c", "03-02T11:00:00").with(json!({"priceWithDisc": 0, "forPay": 0})),
        sale("R1", "a", "03-03T10:00:00").with(json!({"priceWithDisc": -1000, "forPay": -810.55})),
        sale("R2", "c", "03-03T11:00:00"),
        sale("D1", "c", "03-03T12:00:00"),
    ]);
    shop.poll();
    let tallies =
        ["orders", "cancellations", "sales", "returns"].map(|it| [format!("{it}/count"), format!("{it}/amount")]);
    let tallies = tallies.iter().flatten().map(String::as_str);
    let paths: Vec<&str> =
        ["day", "nm_id"].into_iter().chain(tallies).chain(["for_pay", "unpriced", "other"]).collect();
    let expected = [
        "2026-03-01 100 2 0.3 1 0.2 0 0 0 0 0 0 0",
        "2026-03-02 99 1 1000 0 0 0 0 0 0 0 0 0",
        "2026-03-02 100 0 0 0 0 2 1000 0 0 810.55 1 0",
        "2026-03-03 100 0 0 0 0 0 0 2 2000 -1621.10 0 1",
    ];
    assert_eq!(shop.report(&[], &paths), expected);

    let table = shop.rig.offerline.text(&["sales", "--to", "2026-03-31"]);
    let total = table.lines().find(|line| line.starts_with("total")).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(total.join(" "), "total 3 for 1000.30 1 for 0.20 2 for 1000.00 2 for 2000.00 -810.55");
}

#[test]
fn accounts_stay_apart_and_the_report_is_filtered_by_days_account_and_article() {
    let shop = Shop::of(&["shop", "other"], PERSONAL);
    shop.put(["02-28", "03-01", "03-02"].map(|day| order(day, &format!("{day}T10:00:00"))));
    let same_srid =
        order("03-01", "03-01T10:00:00").with(json!({"nmId": 200, "supplierArticle": "=A1", "barcode": "77"}));
    shop.api.with(|api| api.put("other", same_srid));
    shop.poll();
    let report = |options: &[&str]| shop.report(options, &["day", "account"]);
    assert_eq!(report(&["--from", "2026-03-01"]), ["2026-03-01 wb@shop", "2026-03-01 wb@other", "2026-03-02 wb@shop"]);
    for options in [["--account", "other"], ["--account", "wb@other"], ["--article", "200"], ["--article", "77"]] {
        assert_eq!(report(&options), ["2026-03-01 wb@other"], "{options:?}");
    }
    assert_eq!(report(&["--account", "wb", "--article", "LAMP-1"]).len(), 3);

    let offerline = &shop.rig.offerline;
    let csv = offerline.text(&["sales", "--from", "2026-03-01", "--to", "2026-03-01", "--format", "csv"]);
    let csv: Vec<&str> = csv.lines().collect();
    assert!(csv[0].starts_with("day,nm_id,barcode,account,supplier_article,orders,orders_amount,"), "{csv:?}");
    assert_eq!(csv[2..], ["2026-03-01,200,,wb@other,'=A1,1,1000,0,0,0,0,0,0,0,0,0,,,,,,,,no_product"]);
    assert_eq!(offerline.json(&["sales", "--account", "shpo"])["code"], "not_found");
    assert_eq!(offerline.json(&["sales", "--from", "2026-03-02", "--to", "2026-03-01"])["code"], "refused");
}

#[test]
fn a_row_that_two_credentials_of_one_seller_fetch_counts_once() {
    let shop = Shop::of(&["shop", "other"], PERSONAL);
    shop.put([order("both", "03-01T10:00:00")]);
    shop.api.with(|api| api.put("other", order("both", "03-01T10:00:00")));
    shop.poll();
    assert_eq!(shop.report(&[], &["day", "orders/count"]), ["2026-03-01 1"]);
    assert_eq!(shop.report(&["--account", "shop"], &["day", "orders/count"]), ["2026-03-01 1"]);
}
