//! The supplier network, and what in it waits for a person.

mod overview;
mod parties;
mod proposals;
mod trace;

pub use overview::{NetworkView, Relationship, SupplierNode};
pub(crate) use parties::NetworkReader;
pub use parties::{Evidence, SellerView, Warehouse};
pub use proposals::{CodeProposal, Proposals, SellerProposal};
pub use trace::{Trace, TracedOffer, TracedSeller};
