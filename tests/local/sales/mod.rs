//! Wildberries orders and sales.

mod cost;
mod marketplace;
mod polling;
mod report;
mod storage;

use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_operations::sales::SalesFilter;
use offerline_ports::Clock;
use serde_json::{Value, json};

use self::marketplace::{Marketplace, PERSONAL, token};
use crate::fetching::rig::Rig;
use crate::support::supplier::Supplier;
use crate::support::{line, lines};

/// Noon in Moscow.
const START: &str = "2026-03-10T09:00:00Z";
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// The source `wb`, whose credentials are named after their sellers.
struct Shop {
    rig: Rig,
    api: Supplier<Marketplace>,
}

impl Shop {
    /// With the one seller `shop`.
    fn new() -> Self {
        Self::of(&["shop"], PERSONAL)
    }

    fn of(sellers: &[&str], token_kind: u8) -> Self {
        let rig = Rig::starting_at(START.parse::<Timestamp>().unwrap());
        let api = Marketplace::start(rig.clock.clone());
        for seller in sellers {
            rig.secret(seller, &token(seller, token_kind, rig.clock.now() + 180 * 24 * HOUR));
        }
        let credentials: String = sellers.iter().map(|it| format!("[tenants.default.credentials.{it}]\n")).collect();
        let source = format!("connector = 'wildberries'\ncredentials = {sellers:?}\nsettings.base_url = '{}'", api.url);
        rig.configure(&format!("{credentials}[tenants.default.sources.wb]\n{source}"));
        Self { rig, api }
    }

    fn put(&self, rows: impl IntoIterator<Item = Value>) {
        self.api.with(|api| rows.into_iter().for_each(|row| api.put("shop", row)));
    }

    /// Once both methods have a call again.
    fn poll(&self) -> Value {
        self.rig.clock.sleep(2 * MINUTE);
        self.rig.fetch("wb", FetchKind::Incremental, &[])
    }

    fn answered(&self) -> Vec<String> {
        self.api.with(|api| std::mem::take(&mut api.answered))
    }

    fn rows(&self, paths: &[&str]) -> Vec<String> {
        let (filter, mut rows) =
            (SalesFilter { from: "2004-01-01".parse().ok(), ..SalesFilter::default() }, Vec::new());
        let collected = self.rig.operations().each_sales_row(&filter, |row| {
            rows.push(line(&json!(row), paths));
            Ok(())
        });
        collected.map(|()| rows).unwrap()
    }

    /// Through the binary, for the first quarter.
    fn report(&self, options: &[&str], paths: &[&str]) -> Vec<String> {
        let report = self.rig.offerline.json(&[&["sales", "--to", "2026-03-31"], options].concat());
        lines(report["lines"].as_array().unwrap_or_else(|| panic!("{report}")), paths)
    }
}

/// Of each run of a fetch.
fn runs(fetch: &Value, paths: &[&str]) -> Vec<String> {
    lines(fetch["runs"].as_array().unwrap(), paths)
}

/// `time` is in 2026, such as `03-09T10:00:00`. The row last changed then.
fn order(srid: &str, time: &str) -> Value {
    json!({
        "date": format!("2026-{time}"), "lastChangeDate": format!("2026-{time}"), "warehouseName": "Коледино",
        "regionName": "Московская область", "supplierArticle": "LAMP-1", "nmId": 100, "barcode": "2037000000015",
        "techSize": "0", "incomeID": 7, "totalPrice": 1250, "discountPercent": 20, "spp": 10, "finishedPrice": 900,
        "priceWithDisc": 1000, "isCancel": false, "cancelDate": "0001-01-01T00:00:00",
        "gNumber": "93456789012345678901", "srid": srid,
    })
}

fn sale(id: &str, srid: &str, time: &str) -> Value {
    let mut row = order(srid, time).with(json!({"saleID": id, "forPay": 810.55}));
    row.as_object_mut().unwrap().retain(|name, _| !name.to_lowercase().contains("cancel"));
    row
}

trait Row {
    fn with(self, fields: Value) -> Self;
    fn changed(self, time: &str) -> Self;
}

impl Row for Value {
    fn with(mut self, fields: Value) -> Self {
        self.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self
    }

    fn changed(self, time: &str) -> Self {
        self.with(json!({"lastChangeDate": format!("2026-{time}")}))
    }
}
