//! The loyalty ledger's items. Entries and references never change, and an account is the sum of its entries.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use offerline_domain::{Number, TenantId};
use offerline_ports::{Key, Query};
use serde::{Deserialize, Serialize};

use crate::intake::Channel;
use crate::{Record, partition, sortable, sortable_time};

/// Another system's id for something: a card number, an email address, a receipt. It is compared exactly.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Label(String);

impl Label {
    /// Two of them and a tenant's name fit a partition key, at four bytes a character.
    const MAX_CHARS: usize = 200;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Label {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_valid = (1..=Self::MAX_CHARS).contains(&text.chars().count())
            && text.trim() == text
            && !text.contains(char::is_control);
        is_valid.then_some(Self(text)).ok_or_else(|| {
            format!("an id has 1 to {} characters, no control character and no space at either end", Self::MAX_CHARS)
        })
    }
}

impl FromStr for Label {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub tenant: TenantId,
    pub customer_id: Label,
    pub name: Option<Label>,
    pub created_at: Timestamp,
}

impl Member {
    pub fn key_of(tenant: &TenantId, customer: &Label) -> Key {
        Key::new(partition(tenant, "members"), customer.as_str())
    }

    pub fn by_id(tenant: &TenantId, after: Option<&Label>, limit: usize) -> Query {
        Query { after: after.map(Label::to_string), limit, ..Query::all(partition(tenant, "members")) }
    }
}

impl Record for Member {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, &self.customer_id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountId {
    pub tenant: TenantId,
    pub customer_id: Label,
    pub sub_account: Label,
}

impl AccountId {
    /// With no sub-account, the one that every member has.
    pub fn new(tenant: &TenantId, customer: &Label, sub_account: Option<&Label>) -> Self {
        let sub_account = sub_account.cloned().unwrap_or_else(|| Label("main".into()));
        Self { tenant: tenant.clone(), customer_id: customer.clone(), sub_account }
    }

    pub fn key(&self) -> Key {
        Key::new(Account::of_member(&self.tenant, &self.customer_id).partition, self.sub_account.as_str())
    }

    /// A label may hold `#`, and never a tab.
    fn partition(&self, kind: &str) -> String {
        partition(&self.tenant, format_args!("{kind}#{}\t{}", self.customer_id, self.sub_account))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Funds {
    pub balance: Number,
    /// The part of the balance that open holds reserve.
    pub held: Number,
    pub available: Number,
}

/// Each entry is written on condition that its account is unchanged, which puts them in one order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    #[serde(flatten)]
    pub id: AccountId,
    #[serde(flatten)]
    pub funds: Funds,
    pub entries: u64,
}

impl Account {
    pub fn of_member(tenant: &TenantId, customer: &Label) -> Query {
        Query::all(partition(tenant, format_args!("sub-accounts#{customer}")))
    }
}

impl Record for Account {
    fn key(&self) -> Key {
        self.id.key()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EntryKind {
    Accrue,
    Redeem,
    Hold,
    Capture,
    Release,
    Expire,
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub account: AccountId,
    /// From 1 in its account, with no gaps.
    pub number: u64,
    #[serde(rename = "type")]
    pub kind: EntryKind,
    pub amount: Number,
    pub reference: Label,
    #[serde(flatten)]
    pub after: Funds,
    pub occurred_at: Timestamp,
    pub recorded_at: Timestamp,
    /// An expiry has none.
    pub source: Option<Channel>,
    /// Of the command that made it.
    pub event_id: Option<String>,
}

impl Entry {
    pub fn key_of(account: &AccountId, number: u64) -> Key {
        Key::new(account.partition("entries"), sortable(number))
    }

    pub fn newest_first(account: &AccountId, before: Option<u64>, limit: usize) -> Query {
        Query { partition: account.partition("entries"), after: before.map(sortable), descending: true, limit }
    }
}

impl Record for Entry {
    fn key(&self) -> Key {
        Self::key_of(&self.account, self.number)
    }
}

/// A member earns once and spends once under each business reference, in whichever sub-account.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UsedReference {
    pub account: AccountId,
    pub reference: Label,
    pub kind: EntryKind,
    pub entry: u64,
}

impl UsedReference {
    pub fn key_of(account: &AccountId, kind: EntryKind, reference: &Label) -> Key {
        let side = if kind == EntryKind::Accrue { "earned" } else { "spent" };
        Key::new(partition(&account.tenant, format_args!("{side}#{}", account.customer_id)), reference.as_str())
    }
}

impl Record for UsedReference {
    fn key(&self) -> Key {
        Self::key_of(&self.account, self.kind, &self.reference)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldStatus {
    Open,
    Captured,
    Released,
    Expired,
}

impl fmt::Display for HoldStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    #[serde(flatten)]
    pub account: AccountId,
    pub reference: Label,
    pub amount: Number,
    pub status: HoldStatus,
    pub expires_at: Timestamp,
    /// The number of the entry that ended it.
    pub closed_by: Option<u64>,
}

impl Hold {
    pub fn key_of(tenant: &TenantId, customer: &Label, reference: &Label) -> Key {
        Key::new(partition(tenant, format_args!("holds#{customer}")), reference.as_str())
    }

    /// Of the index. The first to expire comes first.
    pub fn open_partition(account: &AccountId) -> String {
        account.partition("open-holds")
    }
}

impl Record for Hold {
    fn key(&self) -> Key {
        Self::key_of(&self.account.tenant, &self.account.customer_id, &self.reference)
    }

    fn index(&self) -> Option<Key> {
        let is_open = self.status == HoldStatus::Open;
        is_open.then(|| Key::new(Hold::open_partition(&self.account), sortable_time(self.expires_at)))
    }
}

/// What the ledger answers to a posting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub entries: Vec<Entry>,
    /// The entries were there already, and nothing has changed.
    pub repeated: bool,
    /// As it stands at the time of the answer.
    pub hold: Option<Hold>,
}
