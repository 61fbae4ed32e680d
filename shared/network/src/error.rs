use std::io;

/// No message holds a URL's path, query or user, since suppliers put secrets there.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NetworkError {
    /// The address rule, a certificate or the request itself forbids it, and trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0} did not answer in time")]
    TimedOut(String),
    #[error("{0}")]
    Failed(String),
}

impl NetworkError {
    /// From a socket, or from TLS on top of one.
    pub fn from_io(host: &str, error: &io::Error) -> Self {
        match (error.get_ref().and_then(|cause| cause.downcast_ref()), error.kind()) {
            (Some(tls), _) => Self::from_tls(host, tls),
            (_, io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) => Self::TimedOut(host.into()),
            (_, io::ErrorKind::UnexpectedEof) => Self::Failed(format!("{host} closed the connection too early")),
            _ => Self::Failed(format!("the connection to {host} failed: {error}")),
        }
    }

    fn from_tls(host: &str, error: &rustls::Error) -> Self {
        use rustls::Error::{InvalidCertificate, InvalidMessage, PeerIncompatible};
        match error {
            InvalidCertificate(rustls::CertificateError::UnknownIssuer) => Self::Refused(format!(
                "the certificate of {host} is from an unknown issuer; SSL_CERT_FILE can name a private one"
            )),
            InvalidCertificate(_) | InvalidMessage(_) | PeerIncompatible(_) => {
                Self::Refused(format!("no secure connection to {host} is possible: {error}"))
            }
            _ => Self::Failed(format!("the secure connection to {host} failed: {error}")),
        }
    }

    /// Only known variants are quoted, since some of ureq's hold the URL.
    pub(crate) fn from_http(host: &str, error: &ureq::Error) -> Self {
        use ureq::Error::{BadUri, Decompress, Http, Io, Other, Rustls, Timeout};
        match error {
            Other(cause) if let Some(own) = cause.downcast_ref::<Self>() => own.clone(),
            Io(cause) => Self::from_io(host, cause),
            Rustls(cause) => Self::from_tls(host, cause),
            Timeout(_) => Self::TimedOut(host.into()),
            BadUri(_) | Http(_) => Self::Refused(format!("the request to {host} is not valid HTTP")),
            Decompress(..) => Self::Failed(format!("{host} sent a compressed answer that is damaged or cut short")),
            ureq::Error::ConnectionFailed => Self::Failed(format!("the connection to {host} failed")),
            _ => Self::Failed(format!("the exchange with {host} is not valid HTTP")),
        }
    }
}
