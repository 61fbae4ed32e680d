//! A supplier with sessions, pages, revisions and limits, and the manifest for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::supplier::{Answer, Call, Supplier};

pub const MANIFEST: &str = include_str!("acme.toml");
pub const PASSWORD: &str = "p@ss w0rd/1";
const PAGE: usize = 2;

pub fn secret(user: &str) -> String {
    json!({"user": user, "password": PASSWORD}).to_string()
}

pub fn sku(number: usize) -> String {
    format!("A{number:03}")
}

/// Stands in for the answer to a call, if it returns one.
type Mishap = Box<dyn FnMut(&Call) -> Option<Answer> + Send>;

pub struct Acme {
    clock: Arc<dyn Clock>,
    /// Each SKU's price, and the revision that set it.
    pub prices: BTreeMap<String, (u32, u32)>,
    revision: u32,
    pub oldest_revision: u32,
    /// The least time between one user's calls.
    pub spacing: SignedDuration,
    pub session_life: SignedDuration,
    pub sessions: BTreeMap<String, (String, Timestamp)>,
    pub logins: Vec<(String, Timestamp)>,
    /// The calls that were within the limit.
    pub served: Vec<(String, Timestamp)>,
    pub over_budget: u32,
    /// These log in, and are then refused.
    pub blocked: BTreeSet<String>,
    pub mishap: Mishap,
}

impl Acme {
    pub fn start(clock: Arc<dyn Clock>, items: usize) -> Supplier<Self> {
        let acme = Self {
            clock,
            prices: (1..=items).map(|number| (sku(number), (100, 1))).collect(),
            revision: 1,
            oldest_revision: 0,
            spacing: SignedDuration::from_secs(1),
            session_life: SignedDuration::from_hours(2),
            sessions: BTreeMap::new(),
            logins: Vec::new(),
            served: Vec::new(),
            over_budget: 0,
            blocked: BTreeSet::new(),
            mishap: Box::new(|_| None),
        };
        Supplier::start(acme, Self::answer)
    }

    pub fn reprice(&mut self, sku: &str, price: u32) {
        self.revision += 1;
        self.prices.insert(sku.into(), (price, self.revision));
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let now = self.clock.now();
        if let Some(answer) = (self.mishap)(call) {
            return answer;
        }
        if call.path == "/login" {
            return self.log_in(call, now);
        }
        let session = self
            .sessions
            .get(call.query("session"))
            .filter(|(user, until)| now < *until && !self.blocked.contains(user));
        let Some((user, _)) = session.cloned() else {
            return Answer::json(401, json!({"error": format!("no session {}", call.query("session"))}));
        };
        if self.served.iter().any(|(by, at)| *by == user && now < *at + self.spacing) {
            self.over_budget += 1;
            return Answer::json(429, json!({})).with("retry-after", 1);
        }
        self.served.push((user.clone(), now));
        let items = self.prices.iter();
        let items: Vec<_> = match (call.path.as_str(), call.query("since").parse::<u32>()) {
            ("/items", _) => items.skip((call.query("page").parse::<usize>().unwrap() - 1) * PAGE).take(PAGE).collect(),
            ("/prices", _) => items.filter(|(sku, _)| call.query("skus").split(',').any(|it| it == *sku)).collect(),
            (_, Ok(since)) if since >= self.oldest_revision => items.filter(|(_, (_, set))| *set > since).collect(),
            _ => return Answer::json(410, json!({})),
        };
        let items: Vec<Value> = items.into_iter().map(|(sku, (price, _))| item(sku, *price, &user)).collect();
        let own_link = format!("{}?session={}", call.path, call.query("session"));
        Answer::json(
            200,
            json!({"self": own_link, "items": items, "total": self.prices.len(), "revision": self.revision}),
        )
    }

    fn log_in(&mut self, call: &Call, now: Timestamp) -> Answer {
        let user = call.query("user");
        if self.logins.iter().any(|(by, at)| by == user && now < *at + 120 * self.spacing) {
            self.over_budget += 1;
            return Answer::json(429, json!({}));
        }
        self.logins.push((user.into(), now));
        if call.query("password") != PASSWORD {
            return Answer::json(401, json!({"error": format!("{} is not the password", call.query("password"))}));
        }
        let session = format!("token-{}-of-acme", self.logins.len());
        self.sessions.insert(session.clone(), (user.into(), now + self.session_life));
        Answer::json(200, json!({"session": session, "seconds": self.session_life.as_secs()}))
    }
}

/// A builder has a fifth off, and only the robot's pictures have no watermark.
fn item(sku: &str, price: u32, user: &str) -> Value {
    let (price, watermark) = (if user == "builder" { price * 4 / 5 } else { price }, user != "robot");
    let picture = format!("https://acme.example/{}/{sku}.jpg", if watermark { "marked" } else { "clean" });
    json!({"sku": sku, "name": format!("Gland {sku}"), "price": price, "stock": 5, "picture": picture, "watermark": watermark})
}
