use std::{fmt, io};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The delivery is unreadable, ambiguous or past a limit. The message names the file and the cause.
    #[error("{0}")]
    Refused(String),
    /// An input or the sink failed, which says nothing about the delivery. The error is passed on as it came.
    #[error(transparent)]
    Io(io::Error),
}

impl ReadError {
    pub(crate) fn refused(file: &str, cause: impl fmt::Display) -> Self {
        Self::Refused(format!("{file}: {cause}"))
    }
}

/// Takes out a refusal that travelled through a `Read`. Any other error is a failure of the input or the sink.
impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(Self::Io)
    }
}

/// Lets a `Read` refuse a delivery, and marks an input's failure as such on its way through a decoder.
impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> Self {
        Self::other(error)
    }
}
