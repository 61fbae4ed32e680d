//! What one source says of one offer. An offer, as users see it, is the merge of its supplier's slots.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use offerline_domain::{
    Fields, Lifecycle, Number, Offer, OfferKey, OfferStatus, PayloadId, Price, Quantity, RunId, StockLevel, Text,
};
use offerline_ports::Result;
use serde::{Deserialize, Serialize};

use crate::stored_offer::{decode_offer, encode_terms};
use crate::{Ticket, decode, decode_prefix, encode, unreadable};

/// Appends `sku`, a NUL and the seller, so that keys sort by SKU and a SKU's sellers share a prefix.
pub fn encode_key(key: &OfferKey, out: &mut Vec<u8>) {
    out.extend_from_slice(key.sku.as_bytes());
    out.push(0);
    out.extend_from_slice(key.seller.as_deref().unwrap_or_default().as_bytes());
}

/// What the keys of all of a SKU's sellers start with.
pub fn sku_prefix(sku: &str) -> Vec<u8> {
    [sku.as_bytes(), &[0]].concat()
}

pub(crate) fn split_key(bytes: &[u8]) -> Result<(&str, Option<&str>)> {
    let text = str::from_utf8(bytes).map_err(unreadable)?;
    if let Some(sku) = text.strip_suffix('\0') {
        return Ok((sku, None));
    }
    text.split_once('\0').map(|(sku, seller)| (sku, Some(seller))).ok_or_else(|| unreadable("a key has no end"))
}

pub fn decode_key(bytes: &[u8]) -> Result<OfferKey> {
    split_key(bytes).map(|(sku, seller)| OfferKey { sku: sku.into(), seller: seller.map(Text::new) })
}

/// The hash of the raw record that a slot's values were read from, or one of two reserved values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "postcard::fixint::le")] pub u64);

impl Fingerprint {
    /// The offer is discontinued, so its absence from a feed is no news.
    pub const RETIRED: Self = Self(0);
    /// The values are not what any one record says, so the next record must be parsed.
    pub const CLEARED: Self = Self(1);

    pub fn of_record(hash: u64) -> Self {
        Self(hash.max(2))
    }

    pub fn is_of_a_record(self) -> bool {
        self.0 >= 2
    }
}

/// Where and when a slot's latest observation was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub run: RunId,
    pub observed_at_millis: i64,
    /// `None` for an undo, which no payload states.
    pub payload: Option<PayloadId>,
    /// The sheet or archive member.
    pub section: u16,
    /// 0 where the observation is the offer's absence from the payload.
    pub row: u32,
}

impl Origin {
    pub fn observed_at(&self) -> Timestamp {
        Timestamp::from_millisecond(self.observed_at_millis).unwrap_or_default()
    }
}

/// The calendar day that decides which prices are valid.
pub fn utc_day(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

/// What an observation replaced, so that a change can be shown without searching the history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Before {
    pub status: OfferStatus,
    pub prices: Vec<Price>,
    pub stock: Vec<StockLevel>,
}

/// All of a slot but the offer, which follows it in the stored value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotHeader {
    pub fingerprint: Fingerprint,
    /// Empty if the entry only keeps the books, and is not an observation.
    pub changes: Fields,
    pub lifecycle: Lifecycle,
    /// Of the newest run that wrote the slot. An older run leaves it alone.
    pub ticket: Ticket,
    /// Set while the offer is absent, or its row is rejected or held: when its values were last confirmed, in seconds.
    pub unconfirmed_since: Option<i64>,
    pub origin: Origin,
    /// `None` in an offer's first observation.
    pub before: Option<Before>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub header: SlotHeader,
    /// A missing offer keeps its last stated values here. [`Slot::into_observed`] zeroes its stock.
    pub offer: Offer,
}

impl Slot {
    pub fn decode(value: &[u8]) -> Result<Self> {
        let (header, offer) = decode_prefix(value)?;
        Ok(Self { header, offer: decode_offer(offer)? })
    }

    /// With `description`, those stored bytes stand for the offer's own.
    pub fn encode(&self, description: Option<&[u8]>, out: &mut Vec<u8>) {
        encode(&self.header, out);
        encode_terms(&self.offer, out);
        match description {
            Some(stored) => out.extend_from_slice(stored),
            None => encode(&self.offer.description, out),
        }
    }

    /// The slot as users see it: an offer that is not active has no stock.
    pub fn into_observed(mut self) -> Self {
        observe_stock(self.header.lifecycle.status, &mut self.offer.terms.stock);
        if let Some(before) = &mut self.header.before {
            observe_stock(before.status, &mut before.stock);
        }
        self
    }
}

pub(crate) fn observe_stock(status: OfferStatus, stock: &mut Vec<StockLevel>) {
    if status != OfferStatus::Active {
        *stock = vec![StockLevel { warehouse: None, quantity: Quantity::Exact(Number::ZERO) }];
    }
}

/// Reads only the start of a stored slot.
pub fn fingerprint_of(value: &[u8]) -> Option<u64> {
    decode::<Fingerprint>(value).ok().map(|fingerprint| fingerprint.0)
}

/// Reads only the start of a stored slot.
pub fn changes_of(value: &[u8]) -> Result<Fields> {
    decode::<(Fingerprint, Fields)>(value).map(|(_, changes)| changes)
}
