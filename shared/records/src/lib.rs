//! What Offerline stores: table items, blob names and blob formats.

pub mod blob_names;
pub mod buying;
pub mod flat;
pub mod intake;
mod items;
pub mod lines;
pub mod loyalty;
pub mod network;
pub mod observation;
pub mod parquet;
pub mod products;
pub mod sales;
pub mod slot;
pub mod sorted;
pub mod stored_offer;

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
    postcard::serialize_with_flavor(value, Append(out)).expect("stored types have a known length");
}

/// Postcard's own adapters either own their vector or make a call for each byte.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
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
