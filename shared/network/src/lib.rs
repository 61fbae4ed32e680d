//! Every connection to a supplier goes through here, under one rule on addresses.

mod addresses;
mod agent;
mod error;
mod redirect;
mod tls;

use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use addresses::AddressRule;
pub use error::NetworkError;
use ureq::Agent;

/// How long a supplier may send nothing, once it has started to answer.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// How long one exchange may take in all. It leaves a Lambda function the time to record the failure.
pub const TRANSFER_LIMIT: Duration = Duration::from_secs(10 * 60);
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 10;

/// The body is streamed, and unpacked if it is gzip-encoded. Reading one that was cut short fails.
pub type Response = http::Response<Box<dyn Read + Send>>;

/// Cheap to clone. Clones share their connections.
#[derive(Clone, Default)]
pub struct Network {
    rule: AddressRule,
    /// Apart from `secure`, so that plain HTTP loads no certificates.
    plain: Arc<OnceLock<Agent>>,
    secure: Arc<OnceLock<Agent>>,
}

impl Network {
    /// `allowed_hosts` is a comma-separated list of hosts that may have a private, loopback or link-local address.
    pub fn new(allowed_hosts: &str) -> Self {
        Self { rule: AddressRule::new(allowed_hosts), ..Self::default() }
    }

    /// Allows the hosts in `OFFERLINE_ALLOWED_HOSTS`.
    pub fn from_environment() -> Self {
        Self::new(&std::env::var(addresses::VARIABLE).unwrap_or_default())
    }

    /// Follows redirects. Any status is an answer. `timeout` is how long the answer may take to start.
    ///
    /// Another origin gets neither the body nor any header that could hold a credential.
    pub fn http(&self, mut request: http::Request<Vec<u8>>, timeout: Duration) -> Result<Response, NetworkError> {
        let deadline = Instant::now() + TRANSFER_LIMIT;
        for _ in 0..=MAX_REDIRECTS {
            let response = agent::send(self.agent(request.uri())?, &request, timeout, deadline)?;
            match redirect::location(&response) {
                Some(location) => request = redirect::follow(request, response.status(), location)?,
                None => return Ok(response),
            }
        }
        let host = request.uri().host().unwrap_or_default();
        Err(NetworkError::Refused(format!("{host} redirects more than {MAX_REDIRECTS} times")))
    }

    /// For other protocols. Reads and writes fail after [`SILENCE_LIMIT`].
    pub fn connect(&self, host: &str, port: u16) -> Result<TcpStream, NetworkError> {
        let mut failure = io::ErrorKind::AddrNotAvailable.into();
        for address in self.rule.resolve(host, port)? {
            match open(address) {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = error,
            }
        }
        Err(NetworkError::from_io(host, &failure))
    }

    /// Connects to other ports of the address that a stream from [`Self::connect`] has reached.
    pub fn beside(stream: &TcpStream) -> io::Result<impl Fn(u16) -> io::Result<TcpStream> + use<>> {
        let peer = stream.peer_addr()?;
        Ok(move |port| {
            let mut address = peer;
            address.set_port(port);
            open(address)
        })
    }

    /// Trusts the system's root certificates. Each has a session cache of its own.
    pub fn tls(&self) -> Arc<rustls::ClientConfig> {
        tls::client_config()
    }

    fn agent(&self, uri: &http::Uri) -> Result<&Agent, NetworkError> {
        match uri.scheme_str() {
            Some("http") => Ok(self.plain.get_or_init(|| agent::build(&self.rule, Default::default()))),
            Some("https") => Ok(self.secure.get_or_init(|| agent::build(&self.rule, tls::agent_config()))),
            _ => Err(NetworkError::Refused("a URL must start with http:// or https://".into())),
        }
    }
}

fn open(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, CONNECT_LIMIT)?;
    stream.set_read_timeout(Some(SILENCE_LIMIT))?;
    stream.set_write_timeout(Some(SILENCE_LIMIT))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
