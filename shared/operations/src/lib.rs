//! All that a person or a caller can ask for. Interfaces are thin over this and hold no rules of their own.

pub mod buying;
mod config;
mod credentials;
mod decisions;
mod export;
mod fetches;
mod history;
pub mod intake;
mod jobs;
pub mod loyalty;
pub mod network;
mod offers;
pub mod products;
mod runs;
pub mod sales;
mod sources;
mod trial;
mod waiting;

use offerline_domain::{CustomerId, TenantId};
use offerline_pipeline::Pipeline;
use offerline_ports::Backend;
use offerline_records::{Actor, AuditEntry, Tenant, query};

pub use config::{Applied, apply};
pub use credentials::CredentialView;
pub use export::{Exported, Format};
pub use fetches::{FetchReport, FetchStatus, Refresh};
pub use offers::OfferView;
pub use runs::{LocatedRow, RunReport};
pub use sources::SourceView;
pub use trial::{Rows as TrialRows, Trial};
pub use waiting::Work;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    /// The request is wrong, or does not fit the state of what it names.
    #[error("{0}")]
    Refused(String),
    /// The work is accepted and kept, but is not getting on.
    #[error("{0}")]
    Stuck(String),
    #[error(transparent)]
    Intake(#[from] intake::IntakeError),
    #[error(transparent)]
    Loyalty(#[from] loyalty::Refusal),
    #[error(transparent)]
    Storage(#[from] offerline_ports::Error),
    /// Writing the answer failed.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl Error {
    /// For a call below that says `Invalid` of the request, and not of what is stored.
    fn of_request(error: offerline_ports::Error) -> Self {
        match error {
            offerline_ports::Error::Invalid(why) => Self::Refused(why),
            other => other.into(),
        }
    }

    /// Stable, for programs.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound(_) => "not_found",
            Self::Refused(_) => "refused",
            Self::Stuck(_) => "stuck",
            Self::Intake(error) => error.code(),
            Self::Loyalty(refusal) => refusal.code(),
            Self::Storage(_) => "storage_failed",
            Self::Output(_) => "output_failed",
        }
    }
}

/// One tenant's operations. Nothing here can reach another tenant.
#[derive(Clone)]
pub struct Operations {
    pub pipeline: Pipeline,
    pub tenant: Tenant,
    /// Whose own prices the caller sees, in place of the catalogue's.
    pub customer: Option<CustomerId>,
}

impl Operations {
    pub fn new(pipeline: Pipeline, tenant: &TenantId) -> Result<Self> {
        let unknown =
            || Error::NotFound(format!("there is no tenant `{tenant}`: add it to offerline.toml and apply that"));
        Ok(Self { tenant: Tenant::find(&pipeline.backend, tenant)?.ok_or_else(unknown)?, pipeline, customer: None })
    }

    fn backend(&self) -> &Backend {
        &self.pipeline.backend
    }

    fn check_is_active(&self) -> Result<()> {
        let inactive = || Error::Refused(format!("the tenant `{}` is not active", self.tenant.id));
        self.tenant.settings.active.then_some(()).ok_or_else(inactive)
    }

    /// What came through a customer's credential is shown only to a caller who acts for that customer.
    fn check_may_see(&self, customer: Option<&CustomerId>) -> Result<()> {
        match customer.filter(|_| customer != self.customer.as_ref()) {
            Some(customer) => {
                Err(Error::Refused(format!("that is the customer `{customer}`'s: see it as that customer")))
            }
            None => Ok(()),
        }
    }

    /// The tenant's operator also sees that every customer's fetches and runs exist, and how they went.
    fn check_may_know_of(&self, customer: Option<&CustomerId>) -> Result<()> {
        self.check_may_see(customer.filter(|_| self.customer.is_some()))
    }

    /// The newest first.
    pub fn audit(&self, limit: usize) -> Result<Vec<AuditEntry>> {
        let entries = query(self.backend(), &AuditEntry::newest_first(&self.tenant.id, limit))?;
        Ok(entries.into_iter().map(|entry| entry.record).collect())
    }

    fn operator_did(&self, action: &str, subject: (&str, String), details: serde_json::Value) -> AuditEntry {
        AuditEntry::new(self.backend(), &self.tenant.id, action, Actor::Operator, subject, details)
    }
}
