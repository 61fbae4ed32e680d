use std::collections::BTreeMap;

use jiff::Timestamp;
use offerline_domain::{CustomerId, RunId, SourceId, SupplierId, TenantId};
use offerline_formats::Layout;
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Payload, Record, Run, RunKind, Source, Staged, Stored, SyncCursor, get_or, partition, query, sortable};
use crate::slot::SlotHeader;
use crate::sorted::Layers;

/// A run's place in time. It starts with the second at which the delivery arrived, so that a file which a sweep finds
/// late still counts as older than one whose event came through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    pub second: i64,
    /// Counts the stream's runs.
    pub number: u64,
}

/// What the guards measure a delivery against. All count active offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub active: u64,
    pub priced: u64,
    pub in_stock: u64,
}

/// The delivery whose values the stream holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latest {
    pub run: RunId,
    pub ticket: Ticket,
    pub digest: String,
    /// A hash of the settings that it was read under. `None` after an undo, when no delivery is a duplicate.
    pub settings: Option<String>,
}

/// Which deliveries a stream's values are from. Undoing one puts back what this was before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Applied {
    pub latest: Option<Latest>,
    /// The newest full delivery that committed.
    pub full: Option<(Ticket, RunId)>,
    /// Of that one, or of a later duplicate. It confirmed every active offer.
    pub full_ticket: Option<Ticket>,
    /// That one is a catalogue whose prices are fetched apart, so it vouches for none.
    pub full_has_no_prices: bool,
}

/// A stream's state. A run commits by replacing this one item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub tenant: TenantId,
    pub source: SourceId,
    pub supplier: SupplierId,
    /// Set if it is fetched through that customer's credential. Nobody else may see its prices.
    pub customer: Option<CustomerId>,
    /// Counts commits. Merging layers does not move it, since that changes no value.
    pub sequence: u64,
    /// The highest second and number given out.
    pub last_ticket: Ticket,
    /// Each offer's current slot.
    pub baseline: Layers,
    /// Every observation.
    pub history: Layers,
    pub totals: Totals,
    pub layout: Option<Layout>,
    pub applied: Applied,
    /// When a delivery last committed or was a duplicate.
    pub confirmed_at: Option<Timestamp>,
    pub cursor: Option<SyncCursor>,
    /// When the supplier last said that nothing else has changed, by an incremental sync or an unchanged file.
    pub vouched_second: i64,
    /// The newest runs that wait for a decision.
    pub held: Vec<(Ticket, RunId)>,
    /// Committed runs whose prices are held on their own, and how many are.
    pub held_prices: Vec<(RunId, u64)>,
    /// The latest file of each role, for formats whose files arrive one by one.
    pub companions: BTreeMap<String, Payload>,
}

impl Head {
    pub fn load(backend: &Backend, source: &Source) -> Result<Stored<Self>> {
        let empty = Self {
            tenant: source.tenant.clone(),
            source: source.id.clone(),
            supplier: source.supplier(),
            customer: None,
            sequence: 0,
            last_ticket: Ticket::default(),
            baseline: Layers::default(),
            history: Layers::default(),
            totals: Totals::default(),
            layout: None,
            applied: Applied::default(),
            held_prices: Vec::new(),
            confirmed_at: None,
            cursor: None,
            vouched_second: 0,
            held: Vec::new(),
            companions: BTreeMap::new(),
        };
        let mut head = get_or(backend, empty)?;
        // The first commit fixes the supplier, since offers and their links are stored under its name.
        if head.sequence == 0 {
            head.record.supplier = source.supplier();
        }
        Ok(head)
    }

    /// For a caller that has no other use for the source's settings.
    pub fn of(backend: &Backend, tenant: &TenantId, source: &SourceId) -> Result<Stored<Self>> {
        Self::load(backend, &Source::load(backend, tenant, source)?)
    }

    /// In the order of their sources' names.
    pub fn all(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        Ok(query(backend, &Query::all(partition(tenant, "heads")))?.into_iter().map(|it| it.record).collect())
    }

    /// The tenant's own streams, and that customer's.
    pub fn visible_to(backend: &Backend, tenant: &TenantId, customer: Option<&CustomerId>) -> Result<Vec<Self>> {
        let mut heads = Self::all(backend, tenant)?;
        heads.retain(|head| head.customer.is_none() || head.customer.as_ref() == customer);
        Ok(heads)
    }

    /// The second of the last delivery that vouched for a slot's values. A full feed, a duplicate and an
    /// incremental sync do so without writing the slot.
    pub fn confirmed_second(&self, slot: &SlotHeader) -> i64 {
        let is_of_the_latest =
            self.applied.latest.as_ref().is_some_and(|it| it.ticket == slot.ticket && it.settings.is_some());
        let repeated_at = self.confirmed_at.filter(|_| is_of_the_latest).map_or(0, Timestamp::as_second);
        let listed_at = self.applied.full_ticket.unwrap_or_default().second.max(self.vouched_second);
        let listed_at = if self.applied.full_has_no_prices { 0 } else { listed_at };
        slot.unconfirmed_since.unwrap_or(slot.ticket.second.max(listed_at).max(repeated_at))
    }

    /// The cursor, if it was made under that set-up.
    pub fn cursor_for(&self, setup: &str) -> Option<&serde_json::Value> {
        self.cursor.as_ref().filter(|cursor| cursor.setup == setup).map(|cursor| &cursor.value)
    }

    /// The run that has since spoken for all of this committed run's offers: a newer full feed, or a replay of it.
    pub fn outdates(&self, run: &Run) -> Option<RunId> {
        let newer_full = self.applied.full.filter(|(ticket, _)| *ticket > run.ticket);
        let latest = self.applied.latest.as_ref().map(|latest| (latest.ticket, latest.run));
        let is_a_replay = |(ticket, id): &(Ticket, RunId)| {
            *ticket == run.ticket && *id != run.id && !matches!(run.kind, RunKind::Release { .. })
        };
        newer_full.or(latest.into_iter().chain(self.applied.full).find(is_a_replay)).map(|(_, id)| id)
    }

    /// `arrived` is when the delivery came, if that was before now.
    pub fn take_ticket(&mut self, arrived: Option<Timestamp>, now: Timestamp) -> Ticket {
        // A clock that was set back must not make a delivery that is handed in now look older than earlier ones.
        let second = arrived.map_or(now.as_second().max(self.last_ticket.second), Timestamp::as_second);
        let number = self.last_ticket.number + 1;
        self.last_ticket = Ticket { second: second.max(self.last_ticket.second), number };
        Ticket { second, number }
    }
}

impl Record for Head {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "heads"), self.source.as_str())
    }
}

/// An unfinished run's place in its stream's line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub tenant: TenantId,
    pub source: SourceId,
    pub ticket: Ticket,
    pub run: RunId,
}

impl Turn {
    /// Up to `limit` turns, from the first or from the one after `after`.
    pub fn line(backend: &Backend, of: &Self, after: Option<&Self>, limit: usize) -> Result<Vec<Self>> {
        let range = Query { after: after.map(|turn| turn.key().sort), limit, ..Query::all(of.key().partition) };
        Ok(query(backend, &range)?.into_iter().map(|it| it.record).collect())
    }
}

impl Record for Turn {
    fn key(&self) -> Key {
        let place = format!("{}-{}", sortable(self.ticket.second.unsigned_abs()), sortable(self.ticket.number));
        Key::new(partition(&self.tenant, format_args!("turns#{}", self.source)), place)
    }
}

/// Remembers the bytes of a committed full delivery, or of a full file of a set, to notice when they are sent again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownDigest {
    pub tenant: TenantId,
    pub source: SourceId,
    pub digest: String,
    pub run: RunId,
}

impl KnownDigest {
    pub fn of(run: &Run, staged: &Staged) -> Self {
        Self { tenant: run.tenant.clone(), source: run.source.clone(), digest: staged.digest.clone(), run: run.id }
    }
}

impl Record for KnownDigest {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, format_args!("digests#{}", self.source)), &self.digest)
    }
}
