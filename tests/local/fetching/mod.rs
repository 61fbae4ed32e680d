//! Jobs, credentials and limits of the fetch step, through a manifest and a mock on loopback.

mod commands;
mod crashes;
mod credentials;
mod jobs;
mod limits;
pub mod rig;
mod syncs;

use std::time::Duration;

use serde_json::{Value, json};

use self::rig::Rig;
use crate::support::acme::{self, Acme};
use crate::support::supplier::Supplier;
use crate::support::{line, lines};

const MINUTE: Duration = Duration::from_secs(60);
const ONE_ACCOUNT: &str = "credentials = ['buyer']";

/// `source` holds further lines of the source's table.
fn configure(rig: &Rig, acme: &Supplier<Acme>, source: &str) {
    rig.offerline.write("acme.toml", acme::MANIFEST);
    for user in ["buyer", "spare", "robot", "builder"] {
        rig.secret(user, &acme::secret(user));
    }
    rig.configure(&format!(
        "[tenants.default.credentials]
        buyer = {{}}
        spare = {{}}
        robot = {{ use = 'system' }}
        builder = {{ customer = 'north' }}
        [tenants.default.sources.acme]
        manifest = 'acme.toml'
        settings.base_url = '{}'
        {source}",
        acme.url
    ));
}

fn start(items: usize, source: &str) -> (Rig, Supplier<Acme>) {
    let rig = Rig::new();
    let acme = Acme::start(rig.clock.clone(), items);
    configure(&rig, &acme, source);
    (rig, acme)
}

/// A fetch as `status reason kind`, and its last run as `status offers price_changed missing`.
fn outcome(report: &Value) -> String {
    let run = report["runs"]
        .as_array()
        .unwrap()
        .last()
        .map(|run| line(run, &["status", "offers", "price_changed", "missing"]));
    format!("{}: {}", line(report, &["status", "reason", "kind"]), run.as_deref().unwrap_or("no run"))
}

/// The path and query of each call since the last look, without its session.
fn calls(acme: &Supplier<Acme>) -> Vec<String> {
    let short = |call: &crate::support::supplier::Call| {
        let asked = ["user", "page", "since", "skus"].map(|name| call.query(name)).concat();
        format!("{} {asked}", &call.path[1..])
    };
    acme.calls().iter().map(short).collect()
}

impl Rig {
    /// The oldest first.
    fn fetches(&self) -> Vec<Value> {
        self.operations().fetches(None, 1_000).unwrap().iter().rev().map(|report| json!(report)).collect()
    }

    /// One SKU's `price stock status`. `options` may name a customer.
    fn offer(&self, sku: &str, options: &[&str]) -> String {
        let mut offers = self.offerline.export(&[&["offers"], options].concat());
        offers.retain(|offer| offer["sku"] == sku);
        lines(&offers, &["price", "stock", "status"]).concat()
    }
}
