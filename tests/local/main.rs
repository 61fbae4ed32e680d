//! The product from end to end on the local backend, in one binary to keep linking short.

mod buying;
mod catalogues;
mod changes;
mod configuration;
mod crashes;
mod exports;
mod fetching;
mod guards;
mod inbox;
mod intake;
mod matching;
mod sales;
mod simulation;
mod suppliers;
#[path = "../support/mod.rs"]
mod support;
mod transports;

use serde_json::Value;
use support::{Offerline, line, lines};

const HEADER: &str = "sku,name,price,stock\n";

/// These rows among 40 that never change, so that a small change trips no guard.
fn feed(rows: &str) -> String {
    let filler: String = (1..=40).map(|n| format!("F{n},Cable tie {n},{n}.25,{n}\n")).collect();
    format!("{HEADER}{rows}\n{filler}")
}

fn counts(report: &Value) -> String {
    line(report, &["status", "offers", "new", "price_changed", "stock_changed", "missing"])
}

/// The code of each of a run's reasons.
fn reasons(report: &Value) -> Vec<&str> {
    report["reasons"].as_array().unwrap().iter().map(|it| it.as_str().unwrap().split(':').next().unwrap()).collect()
}

impl Offerline {
    /// Every offer but the filler, as `sku price stock status`.
    fn state(&self) -> Vec<String> {
        let mut state = lines(&self.export(&["offers"]), &["sku", "price", "stock", "status"]);
        state.retain(|offer| !offer.starts_with('F'));
        state
    }

    fn decide(&self, verb: &str, run: &Value) -> Value {
        self.json(&["runs", verb, run["run"].as_str().unwrap(), "--reason", "checked with the supplier"])
    }
}
