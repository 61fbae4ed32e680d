//! Loyalty points: an append-only ledger of members and their sub-accounts.
//!
//! A change goes into the caller's transaction, on condition that its account is as it was read. So no two writers
//! spend the same points, and a command's entry commits with the command's end. After a conflict, ask again.

mod accounts;
mod amount;
mod book;
mod error;
mod holds;
mod posting;

use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_ports::Backend;

pub use amount::Amount;
pub use error::{Error, Refusal, Result};
pub use posting::{Capture, NewHold, Origin, Posting, Purchase, Release};

/// One tenant's ledger.
#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    backend: &'a Backend,
    tenant: &'a TenantId,
}

impl<'a> Ledger<'a> {
    pub fn new(backend: &'a Backend, tenant: &'a TenantId) -> Self {
        Self { backend, tenant }
    }

    fn now(&self) -> Timestamp {
        self.backend.clock.now()
    }
}
