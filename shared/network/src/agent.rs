//! One HTTP exchange, through ureq.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use http::Uri;
use ureq::config::Config;
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, NextTimeout, RustlsConnector, TcpConnector, Transport,
};
use ureq::{Agent, AsSendBody, BodyReader, Error};

use crate::{AddressRule, CONNECT_LIMIT, NetworkError, Response, SILENCE_LIMIT};

/// As many as ureq's list holds.
const MAX_ADDRESSES: usize = 16;

pub fn build(rule: &AddressRule, tls: TlsConfig) -> Agent {
    let config = Config::builder()
        // A proxy would resolve names itself, outside the rule.
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("offerline/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_LIMIT))
        .timeout_per_write(Some(SILENCE_LIMIT))
        .tls_config(tls);
    let connector = ().chain(TcpConnector::default()).chain(RustlsConnector::default()).chain(Strict(()));
    Agent::with_parts(config.build(), connector, rule.clone())
}

pub fn send(
    agent: &Agent,
    request: &http::Request<Vec<u8>>,
    timeout: Duration,
    deadline: Instant,
) -> Result<Response, NetworkError> {
    fn run(
        agent: &Agent,
        request: http::Request<impl AsSendBody>,
        timeout: Duration,
        deadline: Instant,
    ) -> Result<http::Response<ureq::Body>, Error> {
        let request = agent
            .configure_request(request)
            .timeout_recv_response(Some(timeout))
            .timeout_per_read(Some(timeout.max(SILENCE_LIMIT)))
            .timeout_global(Some(deadline.saturating_duration_since(Instant::now())));
        agent.run(request.build())
    }

    let host = request.uri().host().unwrap_or_default().to_owned();
    // An empty body is announced with a length of 0, which some servers refuse on a GET and others need on a POST.
    let response = if request.body().is_empty() && request.method().is_safe() {
        run(agent, request.clone().map(drop), timeout, deadline)
    } else {
        run(agent, request.clone(), timeout, deadline)
    };
    let response = response.map_err(|error| NetworkError::from_http(&host, &error))?;
    Ok(response.map(|body| Box::new(Body { host, reader: body.into_reader() }) as _))
}

struct Body {
    host: String,
    reader: BodyReader<'static>,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(NetworkError::from_http(&self.host, &error.into())),
        })
    }
}

impl Resolver for AddressRule {
    fn resolve(&self, uri: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let found = self.resolve(uri.host().unwrap_or_default(), port).map_err(|error| Error::Other(error.into()))?;
        let mut addresses = self.empty();
        found.into_iter().take(MAX_ADDRESSES).for_each(|address| addresses.push(address));
        Ok(addresses)
    }
}

/// ureq takes a broken connection for the end of a body that has no stated length. This makes it an error.
#[derive(Debug)]
struct Strict<T>(T);

impl<In: Transport> Connector<In> for Strict<()> {
    type Out = Strict<In>;

    fn connect(&self, _: &ConnectionDetails, chained: Option<In>) -> Result<Option<Self::Out>, Error> {
        Ok(chained.map(Strict))
    }
}

impl<T: Transport> Transport for Strict<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        self.0.await_input(timeout).map_err(|error| match error {
            Error::Io(cause) if matches!(cause.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof) => {
                Error::Io(io::Error::other("it broke off"))
            }
            other => other,
        })
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
