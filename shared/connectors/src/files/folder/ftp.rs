//! FTP, with TLS unless the settings turn it off.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::time::{Instant, SystemTime};

use encoding_rs::{Encoding, UTF_8};
use jiff::tz::Offset;
use offerline_network::{Network, NetworkError, TRANSFER_LIMIT};
use serde::Deserialize;
use suppaftp::list::ListParser;
use suppaftp::types::FileType;
use suppaftp::{FtpError, FtpResult, Mode, RustlsConnector, RustlsFtpStream, Status};

use super::{Archive, Entry, Location, Protocol, Remote, RemotePath, Server};
use crate::files::link::MAX_ANSWER_BYTES;
use crate::files::{settings, without_credential};
use crate::{Built, Fault, Host, Page, Secret, Settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    #[serde(flatten)]
    location: Location,
    #[serde(default)]
    tls: Tls,
    name_encoding: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tls {
    #[default]
    Explicit,
    Implicit,
    None,
}

struct Ftp {
    tls: Tls,
    names: Names,
}

pub fn build(settings: &Settings) -> Built {
    let Options { location, tls, name_encoding } = settings::parse(settings)?;
    let encoding = name_encoding.map_or(Some(UTF_8), |name| Encoding::for_label(name.as_bytes()));
    let encoding = encoding.filter(|encoding| encoding.is_ascii_compatible());
    let names = Names(encoding.ok_or("`name_encoding` must be an encoding such as windows-1251")?);
    super::build(location, Ftp { tls, names }, false)
}

impl Protocol for Ftp {
    fn scheme(&self) -> &'static str {
        if self.tls == Tls::None { "ftp" } else { "ftps" }
    }

    fn default_port(&self) -> u16 {
        if self.tls == Tls::Implicit { 990 } else { 21 }
    }

    fn connect(&self, server: &Server, _: &mut Option<String>, host: &dyn Host) -> Result<Box<dyn Remote>, Fault> {
        let deadline = Instant::now() + TRANSFER_LIMIT;
        let stream = self.open(server, host.network())?;
        let mut session = Session { stream, host: server.name.clone(), names: self.names, has_facts: false, deadline };
        session.log_in(host.secret())?;
        if self.tls == Tls::Implicit {
            for command in ["PBSZ 0", "PROT P"] {
                session.call(|stream| stream.custom_command(command, &[Status::CommandOk]))?;
            }
        }
        if self.names.0 == UTF_8 {
            session.attempt(|stream| stream.opts("UTF8", Some("ON")))?;
        }
        // Asked directly, since suppaftp waits for more lines after a FEAT reply of one.
        let facts = session.attempt(|stream| stream.custom_command("MLST", &[Status::RequestedFileActionOk]))?;
        session.has_facts = facts.is_some();
        session.call(|stream| stream.transfer_type(FileType::Binary))?;
        if !server.folder.is_empty() {
            session.call(|stream| stream.cwd(&server.folder))?;
        }
        Ok(Box::new(session))
    }
}

impl Ftp {
    fn open(&self, Server { name, port, .. }: &Server, network: &Network) -> Result<RustlsFtpStream, Fault> {
        let socket = network.connect(name, *port)?;
        let (beside, is_ipv6) = (Network::beside(&socket)?, socket.peer_addr()?.is_ipv6());
        // Data connections resume the control connection's TLS session from this one cache, as many servers demand.
        let tls = || RustlsConnector::from(network.tls());
        let greeted = match self.tls {
            Tls::Implicit => RustlsFtpStream::connect_secure_implicit_with_stream(socket, tls(), name),
            Tls::Explicit | Tls::None => RustlsFtpStream::connect_with_stream(socket),
        };
        let mut stream = greeted.map_err(|error| fault(name, error))?;
        if self.tls == Tls::Explicit {
            stream = stream.into_secure(tls(), name).map_err(|error| match reply_code(&error) {
                Some(500..) => Fault::Permanent(format!(
                    r#"{name} offers no TLS; tls = "none" would send the password and the files in clear"#
                )),
                _ => fault(name, error),
            })?;
        }
        stream.set_encoding(self.names);
        stream.set_mode(if is_ipv6 { Mode::ExtendedPassive } else { Mode::Passive });
        // The address in a PASV reply could be any, so only its port counts.
        Ok(stream.passive_stream_builder(move |offered| beside(offered.port()).map_err(FtpError::ConnectionError)))
    }
}

struct Session {
    stream: RustlsFtpStream,
    host: String,
    names: Names,
    /// Whether the server has `MLSD` and `MLST`. If not, each file costs a `SIZE` and an `MDTM`.
    has_facts: bool,
    deadline: Instant,
}

impl Session {
    fn exchange<T>(&mut self, command: impl FnOnce(&mut RustlsFtpStream) -> FtpResult<T>) -> FtpResult<T> {
        check(self.deadline).map_err(FtpError::ConnectionError)?;
        command(&mut self.stream)
    }

    fn call<T>(&mut self, command: impl FnOnce(&mut RustlsFtpStream) -> FtpResult<T>) -> Result<T, Fault> {
        self.exchange(command).map_err(|error| fault(&self.host, error))
    }

    /// `None` for any reply but the expected one, unless the server is closing the connection.
    fn attempt<T>(&mut self, command: impl FnOnce(&mut RustlsFtpStream) -> FtpResult<T>) -> Result<Option<T>, Fault> {
        self.call(|stream| unless(command(stream), |code| code != 421))
    }

    /// `None` if the server has no such file.
    fn find<T>(&mut self, command: impl FnOnce(&mut RustlsFtpStream) -> FtpResult<T>) -> Result<Option<T>, Fault> {
        self.call(|stream| unless(command(stream), |code| code == 550))
    }

    fn log_in(&mut self, secret: &Secret) -> Result<(), Fault> {
        if secret.fields().is_empty() {
            return self.call(|stream| stream.login("anonymous", "offerline@")).map_err(without_credential);
        }
        let (username, password) = (secret.require("username")?, secret.require("password")?);
        self.call(|stream| stream.login(username, password))
    }

    fn listing(&mut self) -> Result<String, Fault> {
        let opening = [Status::AboutToSend, Status::AlreadyOpen];
        let opened = if self.has_facts {
            Some(self.call(|stream| stream.custom_data_command("MLSD", &opening))?)
        } else {
            // Some servers refuse it for a folder that is empty.
            self.find(|stream| stream.custom_data_command("NLST", &opening))?
        };
        let Some((_, mut data)) = opened else { return Ok(String::new()) };
        let mut bytes = Vec::new();
        Transfer { data: &mut data, deadline: self.deadline }.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == MAX_ANSWER_BYTES {
            return Err(Fault::Permanent(format!("the folder on {} has too many files to list", self.host)));
        }
        self.call(|_| data.finish())?;
        Ok(suppaftp::Encoding::decode(&self.names, &bytes))
    }

    /// Follows a symbolic link, which facts describe as the link itself.
    fn entry(&mut self, name: &str, facts: Option<suppaftp::list::File>) -> Result<Option<Entry>, Fault> {
        let (size, modified) = match facts {
            Some(facts) if facts.is_directory() => return Ok(None),
            Some(facts) if facts.is_file() && facts.modified() != SystemTime::UNIX_EPOCH => {
                (facts.size(), facts.modified().try_into())
            }
            _ => {
                let Some(size) = self.find(|stream| stream.size(name))? else { return Ok(None) };
                let Some(time) = self.find(|stream| stream.mdtm(name))? else { return Ok(None) };
                (size, Offset::UTC.to_timestamp(time))
            }
        };
        let modified = modified.map_err(|error| Fault::Permanent(format!("{name} has an impossible time: {error}")))?;
        Ok(Some(Entry { modified, name: name.into(), size: size as u64 }))
    }
}

impl Remote for Session {
    fn list(&mut self, path: &RemotePath) -> Result<BTreeSet<Entry>, Fault> {
        let mut entries = BTreeSet::new();
        for line in self.listing()?.lines() {
            let name = if self.has_facts { line.split_once(' ').map_or("", |(_, name)| name) } else { line };
            let name = name.trim_start_matches("./");
            if !name.is_empty() && path.wants(name)? {
                entries.extend(self.entry(name, ListParser::parse_mlsd(line).ok().filter(|_| self.has_facts))?);
            }
        }
        Ok(entries)
    }

    fn stat(&mut self, name: &str) -> Result<Option<Entry>, Fault> {
        let line = if self.has_facts { self.attempt(|stream| stream.mlst(Some(name)))? } else { None };
        self.entry(name, line.and_then(|line| ListParser::parse_mlst(&line).ok()))
    }

    fn download(&mut self, name: &str, archive: &mut Archive<'_>) -> Result<Page, Fault> {
        let mut data = self.call(|stream| stream.retr_as_stream(name))?;
        let page = archive(&mut Transfer { data: &mut data, deadline: self.deadline })?;
        self.call(|_| data.finish())?;
        Ok(page)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Servers limit each user's connections, and some count one that was not ended as open.
        if self.stream.get_ref().set_nonblocking(true).is_ok() {
            self.stream.quit().ok();
        }
    }
}

struct Transfer<'a> {
    data: &'a mut dyn Read,
    deadline: Instant,
}

impl Read for Transfer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check(self.deadline)?;
        match self.data.read(buffer) {
            // Many servers close a data connection without ending TLS. Their reply says whether all was sent.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(io::ErrorKind::TimedOut.into()),
            other => other,
        }
    }
}

fn check(deadline: Instant) -> io::Result<()> {
    if Instant::now() < deadline { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
}

/// From the text, since suppaftp gives 0 for a code that it does not know.
fn reply_code(error: &FtpError) -> Option<u16> {
    let FtpError::UnexpectedResponse(reply) = error else { return None };
    str::from_utf8(reply.body.get(..3)?).ok()?.parse().ok()
}

fn unless<T>(outcome: FtpResult<T>, is_absence: fn(u16) -> bool) -> FtpResult<Option<T>> {
    outcome.map(Some).or_else(|error| if reply_code(&error).is_some_and(is_absence) { Ok(None) } else { Err(error) })
}

fn fault(host: &str, error: FtpError) -> Fault {
    let words = match &error {
        FtpError::ConnectionError(cause) => return NetworkError::from_io(host, cause).into(),
        FtpError::UnexpectedResponse(reply) => {
            format!("{host} answered {}", String::from_utf8_lossy(&reply.body).trim())
        }
        other => format!("the exchange with {host} failed: {other}"),
    };
    match reply_code(&error) {
        Some(530) => Fault::Unauthorised(words),
        Some(500..) => Fault::Permanent(words),
        _ => Fault::Transient(words),
    }
}

#[derive(Clone, Copy, Debug)]
struct Names(&'static Encoding);

impl suppaftp::Encoding for Names {
    fn decode(&self, bytes: &[u8]) -> String {
        self.0.decode_without_bom_handling(bytes).0.into()
    }

    fn encode(&self, text: &str) -> io::Result<Vec<u8>> {
        match self.0.encode(text) {
            (bytes, _, false) => Ok(bytes.into()),
            _ => Err(io::Error::other(format!("a name cannot be written in {}", self.0.name()))),
        }
    }
}
