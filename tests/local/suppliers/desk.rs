//! Steps a connector with no jobs or storage around it, to look at each place, note, fault and mapped row.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read};
use std::path::Path;

use jiff::Timestamp;
use offerline_connectors::{Connector, Delivery, Fault, Host, Login, OfferSink, Page, Request, Secret, Then, manifest};
use offerline_domain::fetch::{Allowance, Budget, FetchKind, PageNote};
use offerline_domain::{Offer, OfferKey, PayloadId, Seller, Text, total_stock};
use offerline_formats::ReadError;
use offerline_network::Network;
use serde_json::{Value, json};

pub struct Desk {
    pub connector: Box<dyn Connector>,
    pub host: Memory,
    pub cursor: Option<Value>,
    pub bookmark: Option<Value>,
    pub is_delivery_due: bool,
    /// Of the last fetch.
    pub runs: Vec<(Delivery, Rows)>,
    /// Every place, note, cursor, bookmark and fault.
    pub kept: String,
}

impl Desk {
    /// The manifest needs no `[settings]`.
    pub fn new(url: &str, manifest: &str) -> Self {
        let manifest = format!("{manifest}\n[settings]\nbase_url = \"{url}\"\nwords = [\"lamp\"]");
        let host = Memory {
            now: "2026-03-02T10:00:00Z".parse().unwrap(),
            network: Network::new("127.0.0.1"),
            secret: Secret::default(),
            session: None,
            pages: Vec::new(),
            known: BTreeSet::new(),
            spent: Vec::new(),
            corrected: Vec::new(),
        };
        let connector = manifest::build(&manifest, &Default::default()).unwrap_or_else(|error| panic!("{error}"));
        Self { connector, host, cursor: None, bookmark: None, is_delivery_due: false, runs: vec![], kept: "".into() }
    }

    pub fn with_secret(mut self, secret: Value) -> Self {
        self.host.secret = Secret::parse(&secret.to_string()).unwrap();
        self
    }

    /// As in the fetch step, an expired session gets one more try.
    pub fn fetch(&mut self, kind: FetchKind, target: &[&str]) -> Result<Then, Fault> {
        let target: Vec<Text> = BTreeSet::from_iter(target).into_iter().map(Text::new).collect();
        let (mut place, started_at, cursor) = (Value::Null, self.host.now, self.cursor.clone());
        self.runs.clear();
        self.host.pages.clear();
        loop {
            let (bookmark, is_delivery_due) = (self.bookmark.as_ref(), self.is_delivery_due);
            let request =
                Request { kind, target: &target, cursor: cursor.as_ref(), started_at, bookmark, is_delivery_due };
            let (pages, had_session) = (self.host.pages.len(), self.host.session.is_some());
            let step = match self.connector.step(&request, &place, &mut self.host) {
                Err(Fault::Unauthorised(_)) if had_session => {
                    self.host.pages.truncate(pages);
                    self.host.session = None;
                    continue;
                }
                step => step.inspect_err(|fault| self.kept += &fault.to_string())?,
            };
            self.kept += &json!([step.place, step.bookmark, step.delivery.as_ref().map(|it| &it.cursor)]).to_string();
            (place, self.bookmark) = (step.place, step.bookmark.or(self.bookmark.take()));
            step.delivery.into_iter().for_each(|delivery| self.deliver(delivery));
            match step.then {
                Then::Continue => {}
                Then::Wait(pause) => self.host.now += pause,
                end => {
                    assert!(self.host.pages.is_empty(), "a page is left undelivered");
                    return Ok(end);
                }
            }
        }
    }

    fn deliver(&mut self, delivery: Delivery) {
        let mut rows = Rows::default();
        for (note, body) in std::mem::take(&mut self.host.pages) {
            self.kept += &json!(note).to_string();
            self.connector.read(&note, &mut &body[..], &mut rows).unwrap();
            rows.notes.push(note);
        }
        self.cursor = delivery.cursor.clone().or(self.cursor.take());
        self.runs.push((delivery, rows));
    }

    /// The rows of a fetch that must end well with one run.
    pub fn rows(&mut self, kind: FetchKind, target: &[&str]) -> Rows {
        assert_eq!(self.fetch(kind, target).unwrap(), Then::Done);
        assert_eq!(self.runs.len(), 1);
        self.runs[0].1.clone()
    }

    /// Of a fetch that must fail and deliver nothing.
    pub fn fault(&mut self, kind: FetchKind, target: &[&str]) -> String {
        let fault = format!("{:?}", self.fetch(kind, target).unwrap_err());
        assert!(self.runs.is_empty(), "{fault}");
        fault
    }

    /// Maps a page of the call `products`.
    pub fn read(&self, body: &[u8]) -> Result<Rows, ReadError> {
        let (note, mut rows) =
            (PageNote { name: "products".into(), status: Some(200), ..PageNote::default() }, Rows::default());
        self.connector.read(&note, &mut &body[..], &mut rows).map(|()| rows)
    }
}

pub struct Memory {
    pub now: Timestamp,
    network: Network,
    secret: Secret,
    session: Option<String>,
    pub pages: Vec<(PageNote, Vec<u8>)>,
    pub known: BTreeSet<Text>,
    pub spent: Vec<String>,
    pub corrected: Vec<(String, Allowance)>,
}

impl Host for Memory {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn network(&self) -> &Network {
        &self.network
    }

    fn secret(&self) -> &Secret {
        &self.secret
    }

    fn secret_mark(&self) -> u64 {
        0
    }

    fn scratch(&self) -> &Path {
        Path::new(env!("CARGO_TARGET_TMPDIR"))
    }

    fn spend(&mut self, budgets: &[(&str, Budget)]) -> Result<(), Fault> {
        self.spent.extend(budgets.iter().map(|(name, _)| name.to_string()));
        Ok(())
    }

    fn correct(&mut self, (name, _): (&str, Budget), allowance: Allowance) -> Result<(), Fault> {
        self.corrected.push((name.into(), allowance));
        Ok(())
    }

    fn session(&mut self, _: (&str, Budget), login: &Login<'_>) -> Result<String, Fault> {
        let token = self.session.take().map_or_else(|| login(&self.network, &self.secret).map(|it| it.token), Ok)?;
        Ok(self.session.insert(token).clone())
    }

    fn archive(&mut self, note: PageNote, body: &mut dyn Read) -> Result<Page, Fault> {
        let mut bytes = Vec::new();
        let size = body.read_to_end(&mut bytes)? as u64;
        self.pages.push((note, bytes));
        Ok(Page { id: PayloadId::default(), size, sha256: String::new() })
    }

    // The engine archives one page at a step, so that page is the last.
    fn leave_out(&mut self, _: &Page) {
        self.pages.pop();
    }

    fn open(&self, _: &Page) -> Result<Box<dyn Read + Send>, Fault> {
        Ok(Box::new(Cursor::new(self.pages.last().unwrap().1.clone())))
    }

    fn known_skus(&mut self, after: Option<&str>, limit: usize) -> Result<Vec<Text>, Fault> {
        Ok(self.known.iter().filter(|sku| Some(sku.as_str()) > after).take(limit).cloned().collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub offers: Vec<(OfferKey, Offer)>,
    pub deleted: Vec<Text>,
    /// As `row sku: reason`.
    pub rejected: Vec<String>,
    pub skipped: usize,
    pub covered: Vec<String>,
    pub sellers: Vec<Seller>,
    pub notes: Vec<PageNote>,
}

impl Rows {
    pub fn skus(&self) -> Vec<&str> {
        self.offers.iter().map(|(key, _)| key.sku.as_str()).collect()
    }

    /// Each offer as `sku/seller prices stock`.
    pub fn lines(&self) -> Vec<String> {
        let line = |(key, offer): &(OfferKey, Offer)| {
            let seller = key.seller.as_ref().map_or(String::new(), |seller| format!("/{seller}"));
            let amounts = offer.terms.prices.iter().map(|price| price.amount.map_or("?".into(), |it| it.to_string()));
            let stock = total_stock(&offer.terms.stock).map_or("-".into(), |stock| stock.to_string());
            format!("{}{seller} [{}] {stock}", key.sku, amounts.collect::<Vec<_>>().join(" "))
        };
        self.offers.iter().map(line).collect()
    }
}

impl OfferSink for Rows {
    fn offer(&mut self, _: u32, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.offers.push((key.clone(), offer.clone()));
        Ok(())
    }

    fn delete(&mut self, _: u32, key: &OfferKey) -> io::Result<()> {
        self.deleted.push(key.sku.clone());
        Ok(())
    }

    fn reject(&mut self, row: u32, key: Option<OfferKey>, reason: String, _: String) -> io::Result<()> {
        self.rejected.push(format!("{row} {}: {reason}", key.map_or("-".into(), |key| key.sku)));
        Ok(())
    }

    fn skip(&mut self) {
        self.skipped += 1;
    }

    fn covers(&mut self, sku: &str) -> io::Result<()> {
        self.covered.push(sku.into());
        Ok(())
    }

    fn seller(&mut self, seller: Seller) {
        self.sellers.push(seller);
    }
}
