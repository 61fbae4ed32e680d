use std::io;

use jiff::Timestamp;
use offerline_network::NetworkError;

/// Every supplier's errors, by what the fetch step does about them. A message may quote the supplier, but not a URL.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// If the step used a session from before, it has expired: log in and retry once. Otherwise it is a rejection.
    #[error("the supplier refused the credential: {0}")]
    Unauthorised(String),
    /// The job goes on then, and this costs no attempt.
    #[error("the rate budget is used up until {0}")]
    RateLimited(Timestamp),
    /// The fetch starts again as a full catalogue.
    #[error("the supplier does not know the cursor")]
    UnknownCursor,
    /// Retried with growing pauses.
    #[error("{0}")]
    Transient(String),
    /// Parks the job. An answer that cannot be parsed is one of these.
    #[error("{0}")]
    Permanent(String),
    /// A web page no longer looks as it did. Parks the job.
    #[error("the markup has drifted: {0}")]
    Drift(String),
    /// Offerline's own storage failed, which says nothing about the supplier.
    #[error(transparent)]
    Storage(#[from] offerline_ports::Error),
}

impl From<NetworkError> for Fault {
    fn from(error: NetworkError) -> Self {
        match error {
            NetworkError::Refused(_) => Self::Permanent(error.to_string()),
            NetworkError::TimedOut(_) | NetworkError::Failed(_) => Self::Transient(error.to_string()),
        }
    }
}

/// From reading an answer or an archived page.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(|cause| Self::Transient(format!("the transfer failed: {cause}")), Self::Storage)
    }
}
