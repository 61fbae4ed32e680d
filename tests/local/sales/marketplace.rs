//! The Statistics API as its contract describes it: tokens, budgets, paging and errors.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use offerline_ports::Clock;
use serde_json::{Value, json};

use crate::support::supplier::{Answer, Call, Supplier};

pub const BASE: u8 = 1;
pub const PERSONAL: u8 = 3;

pub fn token(seller: &str, kind: u8, expiry: Timestamp) -> String {
    let claims = json!({"sid": seller, "acc": kind, "exp": expiry.as_second()});
    [r#"{"alg":"ES256"}"#, &claims.to_string(), "signature"].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
}

pub struct Marketplace {
    clock: Arc<dyn Clock>,
    /// By seller and method.
    rows: BTreeMap<(String, String), Vec<Value>>,
    /// When each budget is full again.
    refilled_at: BTreeMap<(String, String), Timestamp>,
    pub page_rows: usize,
    pub is_bound_inclusive: bool,
    /// Given in place of the next calls' answers, the last first.
    pub mishaps: Vec<Answer>,
    pub calls_over_budget: u32,
    /// The seller, method, flag and `dateFrom` of each call that got rows.
    pub answered: Vec<String>,
}

impl Marketplace {
    pub fn start(clock: Arc<dyn Clock>) -> Supplier<Self> {
        let marketplace = Self {
            clock,
            rows: BTreeMap::new(),
            refilled_at: BTreeMap::new(),
            page_rows: 80_000,
            is_bound_inclusive: true,
            mishaps: Vec::new(),
            calls_over_budget: 0,
            answered: Vec::new(),
        };
        Supplier::start(marketplace, Self::answer)
    }

    /// Adds a row, in place of any with its id.
    pub fn put(&mut self, seller: &str, row: Value) {
        let (method, id) = if row.get("saleID").is_some() { ("sales", "saleID") } else { ("orders", "srid") };
        let rows = self.rows(seller, method);
        rows.retain(|other| other[id] != row[id]);
        rows.push(row);
    }

    pub fn rows(&mut self, seller: &str, method: &str) -> &mut Vec<Value> {
        self.rows.entry((seller.into(), method.into())).or_default()
    }

    /// As when another of the seller's tools has used the budget up.
    pub fn drain(&mut self, seller: &str, method: &str, until: Timestamp) {
        self.refilled_at.insert((seller.into(), method.into()), until);
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let (now, method) = (self.clock.now(), call.path.strip_prefix("/api/v1/supplier/").unwrap());
        let token = call.header("authorization").trim_start_matches("Bearer ");
        let claims = token.split('.').nth(1).and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
        let claims: Value = claims.and_then(|claims| serde_json::from_slice(&claims).ok()).unwrap_or_default();
        if claims["exp"].as_i64().is_none_or(|expiry| expiry <= now.as_second()) {
            let detail = format!("token problem; {token} is malformed or expired");
            return Answer::json(401, json!({"title": "unauthorized", "detail": detail, "status": 401}));
        }
        let seller = claims["sid"].as_str().unwrap();
        let (minutes, burst) = match (claims["acc"] == BASE, method) {
            (true, "orders") => (180, 1),
            (true, _) => (120, 1),
            (false, "orders") => (1, 10),
            (false, _) => (1, 1),
        };
        let interval = SignedDuration::from_mins(minutes);
        let refilled_at = self.refilled_at.entry((seller.into(), method.into())).or_insert(now);
        let debt = refilled_at.duration_since(now).max(SignedDuration::ZERO) + interval;
        let spare = interval * burst - debt;
        if spare.is_negative() {
            self.calls_over_budget += 1;
            return Answer::json(429, json!({"title": "too many requests", "status": 429}))
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-retry", spare.abs().as_secs_f64().ceil())
                .with("x-ratelimit-reset", (debt - interval).as_secs_f64().ceil());
        }
        *refilled_at = now + debt;
        let answer = self.mishaps.pop().unwrap_or_else(|| self.page(seller, method, call));
        answer.with("x-ratelimit-limit", burst).with("x-ratelimit-remaining", spare.as_secs() / interval.as_secs())
    }

    fn page(&mut self, seller: &str, method: &str, call: &Call) -> Answer {
        let (flag, date_from) = (call.query("flag"), call.query("dateFrom"));
        let Ok(from) = date_from.parse::<DateTime>() else {
            return Answer::json(400, json!({"errors": "dateFrom: Value is not a date"}));
        };
        self.answered.push(format!("{seller} {method} {flag} {date_from}"));
        let (cap, is_inclusive) = (self.page_rows, self.is_bound_inclusive);
        let time = |row: &Value, field| row[field].as_str().and_then(|it| it.parse().ok()).unwrap_or(DateTime::MAX);
        let rows = self.rows(seller, method).iter();
        let mut rows: Vec<(DateTime, &Value)> = rows.map(|row| (time(row, "lastChangeDate"), row)).collect();
        rows.sort_by_key(|(changed, _)| *changed);
        if flag == "1" {
            rows.retain(|(_, row)| time(row, "date").date() == from.date());
        } else {
            rows.retain(|(changed, _)| *changed > from || (is_inclusive && *changed == from));
            rows.truncate(cap);
        }
        Answer::bytes(200, serde_json::to_vec(&rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>()).unwrap())
    }
}
