//! The supplier's cost beside a day's sales.

use std::io::Cursor;

use jiff::Timestamp;
use offerline_pipeline::NewFile;
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::{Row, Shop, order};
use crate::support::lines;

const GTIN: &str = "4006381333931";
const OTHER_GTIN: &str = "4601234567893";
const COST: [&str; 6] = ["nm_id", "cost/amount", "cost/currency", "cost/supplier", "cost/linked_by", "no_cost"];

impl Shop {
    /// `time` is Moscow's, in March.
    fn go_to(&self, time: &str) {
        let time: Timestamp = format!("2026-03-{time}+03:00").parse().unwrap();
        self.rig.clock.sleep(time.duration_since(self.rig.clock.now()).try_into().unwrap());
    }

    /// The rows are `sku,gtin,price,currency`.
    fn price_list(&self, source: &str, rows: &str) {
        let filler: String = (1..=30).map(|n| format!("{source}-{n},,{n},RUB\n")).collect();
        self.take_in(source, format!("sku,gtin,price,currency\n{rows}\n{filler}"));
    }

    fn take_in(&self, source: &str, file: String) {
        let file = NewFile { name: "prices.csv".into(), size: 0, content: Box::new(Cursor::new(file)) };
        let run = self.rig.operations().ingest(&source.parse().unwrap(), vec![file]).unwrap();
        self.rig.work();
        let run = self.rig.operations().run(run).unwrap();
        assert_eq!(run.status.to_string(), "committed", "{:?}", run.reasons);
    }

    /// One order of each today, as `(nmId, barcode, supplierArticle)`.
    fn sell(&self, articles: &[(u64, &str, &str)]) {
        self.put(articles.iter().map(|(nm_id, barcode, article)| {
            let fields = json!({"nmId": nm_id, "barcode": barcode, "supplierArticle": article});
            order(&format!("{nm_id}.{barcode}"), "03-10T11:00:00").with(fields)
        }));
        self.poll();
    }
}

#[test]
fn the_cost_is_the_lowest_price_as_it_stood_at_the_end_of_that_moscow_day() {
    let shop = Shop::new();
    shop.price_list("north", &format!("N1,{GTIN},100,RUB"));
    shop.price_list("south", &format!("S1,{GTIN},110,RUB"));
    shop.go_to("11T23:59:00");
    shop.price_list("north", &format!("N1,{GTIN},105,RUB"));
    shop.go_to("12T00:01:00");
    shop.price_list("north", &format!("N1,{GTIN},120,RUB"));
    shop.go_to("14T10:00:00");
    shop.price_list("south", "");
    shop.go_to("15T10:00:00");
    shop.put(
        (9..=14).map(|day| order(&day.to_string(), &format!("03-{day:02}T09:00:00")).with(json!({"barcode": GTIN}))),
    );
    shop.poll();
    let costs = |options| shop.report(options, &["cost/amount", "cost/supplier", "cost/sku", "no_cost"]);
    let expected = [
        "- - - no_price",
        "100.00 north N1 -",
        "105.00 north N1 -",
        "110.00 south S1 -",
        "110.00 south S1 -",
        "120.00 north N1 -",
    ];
    assert_eq!(costs(&[]), expected);
    assert_eq!(costs(&["--from", "2026-03-13"]), expected[4..]);
}

#[test]
fn the_cost_is_net_for_one_unit_and_never_compares_currencies_without_a_rate() {
    let shop = Shop::new();
    shop.take_in("gross", format!("sku,gtin,price incl vat,vat rate,price per,currency\nG1,{GTIN},1200,20,10,RUB\n"));
    shop.price_list("euro", &format!("E1,{GTIN},1,EUR\nE2,{OTHER_GTIN},1,EUR\nE3,,2,EUR"));
    shop.price_list("dollar", &format!("D2,{OTHER_GTIN},1,USD"));
    shop.sell(&[(1, GTIN, ""), (2, OTHER_GTIN, ""), (3, "", "E3")]);
    let expected = ["1 100.00 RUB gross barcode -", "2 - - - - not_comparable", "3 2.00 EUR euro supplier_article -"];
    assert_eq!(shop.report(&[], &COST), expected);
}

#[test]
fn the_cost_follows_the_discount_and_the_exchange_rate_of_its_day() {
    let shop = Shop::new();
    shop.price_list("north", &format!("N1,{GTIN},100,RUB"));
    shop.price_list("euro", &format!("E1,{GTIN},1,EUR"));
    let offerline = &shop.rig.offerline;
    offerline.write("rates.csv", "date,from,to,rate\n2026-03-11,EUR,RUB,95\n");
    offerline.write("discounts.csv", "supplier,percent,valid from\nnorth,10,2026-03-12\n");
    offerline.text(&["rates", "import", "rates.csv"]);
    offerline.text(&["discounts", "import", "discounts.csv"]);
    shop.go_to("13T10:00:00");
    shop.put(["10", "11", "12"].map(|day| order(day, &format!("03-{day}T09:00:00")).with(json!({"barcode": GTIN}))));
    shop.poll();
    assert_eq!(shop.report(&[], &COST[1..4]), ["100.00 RUB north", "95.00 RUB euro", "90.00 RUB north"]);
}

#[test]
fn only_an_exact_and_unambiguous_identifier_gives_a_product() {
    let shop = Shop::new();
    shop.price_list("north", &format!("N1,{GTIN},100,RUB\n1001,,7,RUB\nOURS,,8,RUB\nN2,2037000000015,9,RUB"));
    shop.price_list("south", "1001,,70,RUB");
    shop.price_list("catalogue", &format!("OURS,{GTIN},1,RUB\nUNSOURCED,,1,RUB"));
    shop.sell(&[
        (1, GTIN, "1001"),
        (2, "", "1001"),
        (3, "", "OURS"),
        (4, "", "UNSOURCED"),
        (5, "2037000000015", "n1"),
        (6, "", "0197c3a2-5b1e-7c00-8000-000000000001"),
    ]);
    let expected = [
        "1 100.00 RUB north barcode -",
        "2 - - - - several_products",
        "3 100.00 RUB north supplier_article -",
        "4 - - - - no_price",
        "5 - - - - no_product",
        "6 - - - - no_product",
    ];
    assert_eq!(shop.report(&[], &COST), expected);
}

#[test]
fn sizes_share_a_cost_only_if_it_is_the_same() {
    let shop = Shop::new();
    shop.price_list("north", &format!("M,{GTIN},100,RUB\nL,{OTHER_GTIN},100,RUB\nXL,96385074,130,RUB"));
    shop.sell(&[(1, GTIN, ""), (1, OTHER_GTIN, ""), (2, GTIN, ""), (2, "96385074", ""), (3, GTIN, ""), (3, "5", "")]);
    let paths = ["nm_id", "orders/count", "cost/amount", "cost/sku", "no_cost"];
    assert_eq!(shop.report(&[], &paths), ["1 2 100.00 - -", "2 2 - - sizes_differ", "3 2 - - sizes_differ"]);
    assert_eq!(shop.report(&["--by-barcode", "--article", "2"], &paths), ["2 1 100.00 M -", "2 1 130.00 XL -"]);
}

#[test]
fn a_manual_link_goes_first_is_audited_and_can_be_removed() {
    let shop = Shop::new();
    shop.price_list("north", &format!("N1,{GTIN},100,RUB\n1001,{OTHER_GTIN},50,RUB"));
    shop.price_list("south", &format!("1001,,70,RUB\nS2,{OTHER_GTIN},45,RUB"));
    shop.sell(&[(1, GTIN, "")]);
    let sales = |arguments: &[&str]| -> Value { shop.rig.offerline.json(&[&["sales"], arguments].concat()) };
    assert_eq!(sales(&["link", "1", "1001"])["code"], "refused");
    assert_eq!(sales(&["link", "1", "nothing"])["code"], "not_found");
    sales(&["link", "1", "1001", "--supplier", "north"]);
    assert_eq!(shop.report(&[], &COST), ["1 45.00 RUB south manual -"]);
    sales(&["link", "1", "1001", "--supplier", "south", "--barcode", GTIN]);
    assert_eq!(shop.report(&[], &COST), ["1 70.00 RUB south manual -"]);
    assert_eq!(sales(&["links"]).as_array().unwrap().len(), 2);

    sales(&["unlink", "1"]);
    sales(&["unlink", "1", "--barcode", GTIN]);
    assert_eq!(sales(&["unlink", "1"])["code"], "not_found");
    assert_eq!(shop.report(&[], &COST), ["1 100.00 RUB north barcode -"]);
    let audit =
        lines(&shop.rig.offerline.list(&["audit", "--limit", "3"]), &["action", "subject_id", "details/supplier"]);
    assert_eq!(
        audit,
        ["SALES_ARTICLE_UNLINKED 1 south", "SALES_ARTICLE_UNLINKED 1 north", "SALES_ARTICLE_LINKED 1 south"]
    );
}
