//! Turns the bytes of a delivery into offers. No storage and no network.
//!
//! [`read`] picks a reader by content and hands each record to a [`Sink`].

mod catalogues;
pub mod collect;
mod delivery;
pub mod document;
mod error;
mod field;
mod layout;
pub mod limits;
mod mapping;
pub mod names;
pub mod roles;
mod sink;
mod tables;
pub mod text;
pub mod value;

pub use delivery::{Input, ReadOptions, Reading, companion_role, is_part_of_a_set, read};
pub use error::ReadError;
pub use field::Field;
pub use layout::Layout;
pub use mapping::{EncodingName, Mapping, Selection, Selector, Separator};
pub use sink::{Place, Rejection, Sink};
pub use tables::grid;
