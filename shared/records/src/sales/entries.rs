use jiff::civil::{Date, DateTime};
use offerline_domain::sales::SalesRow;
use offerline_domain::{PayloadId, RunId};
use offerline_ports::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Ticket, encode, unreadable};

/// A row, and where it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredRow {
    pub values: SalesRow,
    pub run: RunId,
    pub payload: PayloadId,
    /// From 1.
    pub row: u32,
}

/// Orders and sales have ids of their own.
pub fn id_key(row: &SalesRow) -> Vec<u8> {
    [if row.kind.is_an_order() { b"o" } else { b"s" }, row.id.as_bytes()].concat()
}

/// The start of a row's key in its month. It puts rows in the order in which they are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shelf {
    pub day: Date,
    pub nm_id: u64,
}

impl Shelf {
    pub fn key(self, id_key: &[u8]) -> Vec<u8> {
        let day = [self.day.month(), self.day.day()].map(i8::cast_unsigned);
        [&self.day.year().to_be_bytes()[..], &day, &self.nm_id.to_be_bytes(), id_key].concat()
    }

    pub fn of_key(key: &[u8]) -> Result<Self> {
        let &[high, low, month, day, nm_id @ ..] = key.first_chunk::<12>().ok_or_else(|| unreadable("a short key"))?;
        let day = Date::new(i16::from_be_bytes([high, low]), month.cast_signed(), day.cast_signed());
        Ok(Self { day: day.map_err(unreadable)?, nm_id: u64::from_be_bytes(nm_id) })
    }
}

/// Of two versions of a row, the higher one stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    changed_at: DateTime,
    progress: u8,
    /// A row may change while its time of change does not. Then what was fetched later is newer.
    fetched: Ticket,
}

impl Rank {
    pub fn of(row: &SalesRow, fetched: Ticket) -> Self {
        Self { changed_at: row.changed_at, progress: row.progress(), fetched }
    }
}

/// All that an upsert must know of the stored version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Current {
    pub rank: Rank,
    pub shelf: Shelf,
    /// Of the row's values.
    #[serde(with = "postcard::fixint::le")]
    pub hash: u64,
}

impl Current {
    pub fn of(row: &SalesRow, fetched: Ticket) -> Self {
        let mut values = Vec::new();
        encode(row, &mut values);
        let shelf = Shelf { day: row.date.date(), nm_id: row.nm_id };
        Self { rank: Rank::of(row, fetched), shelf, hash: xxh3_64(&values) }
    }
}
