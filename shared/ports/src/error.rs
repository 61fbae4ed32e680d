use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind tells the caller what to do next.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A condition did not hold, or another write got there first. Read again and decide again.
    #[error("another writer got there first")]
    Conflict,
    /// The blob does not exist, or not in the version asked for.
    #[error("{0} does not exist")]
    NotFound(String),
    /// The request or the stored data is wrong, and trying again will not help.
    #[error("{0}")]
    Invalid(String),
    /// The backend failed, and a write may or may not have happened. Try again later.
    #[error("{action}: {cause}")]
    Unavailable { action: String, cause: Box<dyn std::error::Error + Send + Sync> },
}

impl Error {
    pub fn unavailable(action: impl Into<String>, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Unavailable { action: action.into(), cause: cause.into() }
    }
}

/// Lets an error keep its kind on the way through `Read` and `Write`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|cause| Self::unavailable("input or output failed", cause))
    }
}
