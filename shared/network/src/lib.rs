//! Every connection to a supplier goes through here, under one rule on addresses.

use std::io::Read;
use std::time::Duration;

/// No message holds a URL's path, query or user, since suppliers put secrets there.
#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    /// The address rule, a certificate or the request itself forbids it, and trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0} did not answer in time")]
    TimedOut(String),
    #[error("{0}")]
    Failed(String),
}

/// The body is streamed, and unpacked if it is gzip-encoded.
pub type Response = http::Response<Box<dyn Read + Send>>;

/// Cheap to clone. Clones share their connections.
#[derive(Clone, Default)]
pub struct Network {}

impl Network {
    /// `allowed_hosts` is a comma-separated list of hosts that may have a private, loopback or link-local address.
    pub fn new(allowed_hosts: &str) -> Self {
        let _ = allowed_hosts;
        Self {}
    }

    /// Allows the hosts in `OFFERLINE_ALLOWED_HOSTS`.
    pub fn from_environment() -> Self {
        Self::new(&std::env::var("OFFERLINE_ALLOWED_HOSTS").unwrap_or_default())
    }

    /// Follows redirects. Any status is an answer. `timeout` is how long the answer may take to start.
    pub fn http(&self, request: http::Request<Vec<u8>>, timeout: Duration) -> Result<Response, NetworkError> {
        let _ = (request, timeout);
        Err(NetworkError::Refused("no client".into()))
    }
}
