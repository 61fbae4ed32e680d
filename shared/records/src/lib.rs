//! What Offerline stores: table items, blob names and blob formats.

pub mod blob_names;
mod items;
pub mod lines;
pub mod observation;
pub mod parquet;
pub mod products;
pub mod slot;
pub mod sorted;

use offerline_ports::{Error, Result};
use serde::{Deserialize, Serialize};

pub use items::*;

/// Of every table item and segment.
pub const FORMAT_VERSION: u32 = 1;

fn check_format_version(version: u32) -> Result<()> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    Err(Error::Invalid(format!("this data is in format {version}, from a newer Offerline: upgrade to read it")))
}

/// Appends a value in the binary form that segments hold.
pub fn encode<T: Serialize>(value: &T, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("stored types have a known length, and memory takes any write");
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    decode_prefix(bytes).map(|(value, _)| value)
}

/// Also returns the bytes that follow the value.
pub fn decode_prefix<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("stored data is unreadable: {cause}"))
}
