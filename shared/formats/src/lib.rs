//! Turns the bytes of a delivery into offers. No storage and no network.
//!
//! [`read`] picks a reader by content and hands each record to a [`Sink`].

mod delivery;
mod layout;
mod mapping;
mod sink;

pub use delivery::{Input, ReadError, ReadOptions, Reading, companion_role, read};
pub use layout::Layout;
pub use mapping::Mapping;
pub use sink::{Place, Rejection, Sink};
