//! A tenant with one bundled connector, on the real steps, and what the suppliers' mocks have in common.

use std::fs;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_operations::OfferView;
use offerline_ports::Clock;
use serde_json::{Value, json};

use crate::fetching::rig::Rig;
use crate::support::supplier::{Answer, Call, Supplier};
use crate::support::{line, lines};

/// In every secret and every token of these tests.
pub const SECRET: &str = "hunter2";

pub struct Shop<S> {
    pub rig: Rig,
    pub supplier: Supplier<S>,
    connector: &'static str,
}

impl<S: Send + 'static> Shop<S> {
    /// `{url}` in the settings stands for the mock.
    pub fn open(
        connector: &'static str,
        secret: Value,
        settings: &str,
        state: S,
        answer: fn(&mut S, &Call, Timestamp) -> Answer,
    ) -> Self {
        let rig = Rig::new();
        let clock = rig.clock.clone();
        let supplier = Supplier::start(state, move |state, call| answer(state, call, clock.now()));
        rig.secret("main", &secret.to_string());
        let settings = format!("base_url = '{{url}}'\n{settings}").replace("{url}", &supplier.url);
        rig.configure(&format!(
            "[tenants.default.credentials.main]
             [tenants.default.sources.{connector}]\nconnector = '{connector}'\ncredentials = ['main']
             [tenants.default.sources.{connector}.settings]\n{settings}"
        ));
        Self { rig, supplier, connector }
    }

    pub fn attempt(&self, kind: FetchKind, ids: &[&str]) -> Value {
        self.rig.fetch(self.connector, kind, ids)
    }

    #[track_caller]
    pub fn fetch(&self, kind: FetchKind, ids: &[&str]) {
        let report = self.attempt(kind, ids);
        assert_eq!(report["status"], "completed", "{report}");
        let is_applied = |run: &Value| run["status"] == "committed" || run["status"] == "duplicate";
        assert!(report["runs"].as_array().unwrap().iter().all(is_applied), "{report}");
    }

    pub fn wait(&self, minutes: u64) {
        self.rig.clock.sleep(Duration::from_mins(minutes));
    }

    pub fn offers(&self) -> Vec<Value> {
        self.rig.offerline.export(&["offers"])
    }

    /// Each offer whose SKU is one of these, as its values at those paths.
    pub fn show(&self, skus: &[&str], paths: &str) -> Vec<String> {
        let mut offers = self.offers();
        offers.retain(|offer| skus.iter().any(|sku| offer["sku"] == *sku));
        lines(&offers, &paths.split(' ').collect::<Vec<_>>())
    }

    /// All that is stored of one offer, at those paths.
    pub fn details(&self, sku: &str, paths: &str) -> String {
        let mut found = Vec::new();
        let note = |offer: OfferView| {
            found.extend((offer.key.sku == sku).then(|| json!(offer)));
            Ok(())
        };
        self.rig.operations().each_offer(None, note).unwrap();
        line(&found[0], &paths.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn assert_keeps_no_secret(&self) {
        fn search(path: &Path) {
            if path.is_file() {
                assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains(SECRET), "{}", path.display());
            } else if !path.ends_with("secrets") {
                path.read_dir().unwrap().for_each(|entry| search(&entry.unwrap().path()));
            }
        }
        search(&self.rig.offerline.folder.path().join("data"));
    }
}

/// So many calls in any window of time.
pub struct Limit {
    calls: usize,
    per: Duration,
    times: Vec<Timestamp>,
    pub refused: usize,
}

impl Limit {
    pub fn new(calls: usize, seconds: u64) -> Self {
        Self { calls, per: Duration::from_secs(seconds), times: Vec::new(), refused: 0 }
    }

    pub fn left(&self, now: Timestamp) -> usize {
        self.calls - self.times.iter().filter(|time| **time + self.per > now).count()
    }

    pub fn admits(&mut self, now: Timestamp) -> bool {
        let is_free = self.left(now) > 0;
        self.times.extend(is_free.then_some(now));
        self.refused += usize::from(!is_free);
        is_free
    }

    /// As another program with the same account does.
    pub fn use_up(&mut self, but: usize, now: Timestamp) {
        self.times.extend(vec![now; self.left(now) - but]);
    }
}

/// A login cancels the token before it.
#[derive(Default)]
pub struct Tokens {
    pub logins: usize,
    pub expires_at: Timestamp,
}

impl Tokens {
    pub fn issue(&mut self, now: Timestamp, minutes: u64) -> String {
        (self.logins, self.expires_at) = (self.logins + 1, now + Duration::from_mins(minutes));
        self.current()
    }

    fn current(&self) -> String {
        format!("{SECRET}-token-{}", self.logins)
    }

    pub fn accepts(&self, token: &str, now: Timestamp) -> bool {
        token.trim_start_matches("Bearer ") == self.current() && now < self.expires_at
    }
}
