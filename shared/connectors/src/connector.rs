use std::collections::BTreeMap;
use std::io::{self, Read};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use offerline_domain::fetch::{Budget, FetchKind, PageNote, Yield};
use offerline_domain::{Coverage, Currency, Offer, OfferKey, Seller, SourceId, Text};
use offerline_formats::{Mapping, ReadError};
use serde_json::Value;

use crate::{Fault, Host};

/// What the fetch step must know of a connector.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub yields: Yield,
    pub kinds: Vec<FetchKind>,
    /// A source's `budgets` may replace these.
    pub budgets: BTreeMap<String, Budget>,
    pub needs_credential: bool,
    /// Each credential has data of its own, so a schedule fetches through all of them and not through one.
    pub per_account: bool,
    /// For a source that names no schedule.
    pub schedule: Vec<(FetchKind, SignedDuration)>,
    /// For a source of files that has no mapping of its own.
    pub mapping: Option<Mapping>,
    /// For a source that names none.
    pub currency: Option<Currency>,
}

/// What one fetch is to get. It is the same in all steps, but for the last two fields.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// One of the spec's. Where the spec has `Full`, an `Incremental` always has a cursor.
    pub kind: FetchKind,
    /// For `Skus` and `Parts`: sorted, and with no repeats.
    pub target: &'a [Text],
    /// Of the stream's last committed delivery that had one.
    pub cursor: Option<&'a Value>,
    pub started_at: Timestamp,
    /// The last that any step of this stream set.
    pub bookmark: Option<&'a Value>,
    /// So many pages have gathered that they should be delivered at the next chance, if they can stand as a delta.
    pub is_delivery_due: bool,
}

/// What a step did. It is saved with the step's pages, in one transaction. None of it may hold a secret, and each
/// value must stay under 64 KiB.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// What the next step gets.
    pub place: Value,
    pub then: Then,
    /// Makes one run of all pages since the last delivery. The last step must leave no page undelivered.
    pub delivery: Option<Delivery>,
    /// What has been fetched, whatever becomes of it: an `ETag`, a message's number.
    pub bookmark: Option<Value>,
    pub so_far: SoFar,
}

/// What the pages since the last delivery are worth without those to come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SoFar {
    /// Nothing: they may hold only a part of an offer.
    #[default]
    Unfinished,
    /// A delta, should the fetch be cut short. Otherwise the delivery needs them.
    Usable,
    /// A delta that may be delivered apart, as before a long wait.
    Separable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Then {
    Continue,
    /// Takes no worker's time.
    Wait(Duration),
    #[default]
    Done,
    /// Done, with less than was asked for, for that reason.
    Partial(String),
    /// Done, and the supplier still offers what it last delivered.
    NotModified,
    /// Done, with nothing to fetch for that reason, such as `no_new_mail`.
    Skipped(&'static str),
}

impl Then {
    /// The supplier was not called.
    pub const NOTHING_TO_ASK: Self = Self::Skipped("nothing_to_fetch");
}

#[derive(Clone, Debug, Default)]
pub struct Delivery {
    /// For offers. Files say for themselves, or follow their source's `feed`.
    pub coverage: Coverage,
    /// Commits with the run's observations, and not if the run is held or rejected.
    pub cursor: Option<Value>,
    /// For files that belong to another of the tenant's sources, as a mailbox's do.
    pub source: Option<SourceId>,
    /// When the supplier sent the files, if that decides which of them is the newest.
    pub sent_at: Option<Timestamp>,
}

/// Takes the records of one page. `row` counts them from 1. Records with one key are combined, across pages too.
pub trait OfferSink {
    fn offer(&mut self, row: u32, key: &OfferKey, offer: &Offer) -> io::Result<()>;

    /// The supplier explicitly withdraws the offer.
    fn delete(&mut self, row: u32, key: &OfferKey) -> io::Result<()>;

    fn reject(&mut self, row: u32, key: Option<OfferKey>, reason: String, excerpt: String) -> io::Result<()>;

    /// A record that is not an offer.
    fn skip(&mut self);

    /// The page speaks for all offers of this SKU. Each stored one that no page of the run lists is not found: it has
    /// no stock, and is discontinued after some such runs in a row.
    fn covers(&mut self, sku: &str) -> io::Result<()>;

    /// May be called again for the same seller.
    fn seller(&mut self, seller: Seller);
}

pub trait Connector: Send + Sync {
    fn spec(&self) -> &Spec;

    /// Does the next piece of a fetch, which is usually one call. `place` is null at the start.
    ///
    /// After a fault or a crash its pages are dropped and it is called again with the same place. So it spends a
    /// budget only before its first call, unless it can afford to repeat that call.
    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault>;

    /// Maps an archived page, for a connector that yields offers. It has no secret and makes no call.
    fn read(&self, note: &PageNote, _body: &mut dyn Read, _sink: &mut dyn OfferSink) -> Result<(), ReadError> {
        Err(ReadError::Refused(format!("{}: this connector maps no offers", note.name)))
    }
}
