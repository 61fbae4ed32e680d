//! The few IMAP commands that reading a mailbox takes. None of them changes it.

use async_imap::error::Error;
use async_imap::imap_proto::{AttributeValue, MailboxDatum, Response, Status};
use async_imap::{Client, Session};
use base64::Engine;
use base64::alphabet::IMAP_MUTF7;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::NO_PAD;
use jiff::Timestamp;
use serde::Deserialize;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::files::link::{Link, MAX_ANSWER_BYTES, Socket};
use crate::{Fault, Host};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    #[default]
    Implicit,
    Starttls,
}

/// What the server tells of a message.
#[derive(Default)]
pub struct Fetched {
    pub uid: u32,
    pub arrived_at: Option<Timestamp>,
    pub size: u64,
    /// The part of it that was asked for.
    pub bytes: Option<Vec<u8>>,
}

pub struct Mailbox {
    session: Session<TlsStream<Socket>>,
    link: Link,
}

impl Mailbox {
    pub fn log_in(server: &str, port: u16, tls: Tls, host: &dyn Host) -> Result<Self, Fault> {
        let (username, password) = (host.secret().require("username")?, host.secret().require("password")?);
        let name = server.to_owned().try_into().map_err(|_| Fault::Permanent(format!("{server} is not a name")))?;
        let (link, mut socket) = Link::open(host.network(), server, port)?;
        if tls == Tls::Starttls {
            let mut client = Client::new(socket);
            let agreed = link.run(client.run_command_and_check_ok("STARTTLS", None))?;
            agreed.map_err(|error| fault(&link, "STARTTLS", error))?;
            socket = client.into_inner();
        }
        let stream = link.run(TlsConnector::from(host.network().tls()).connect(name, socket))?;
        let client = Client::new(stream.map_err(|error| link.fault(&error))?);
        let session = link.run(client.login(username, password))?.map_err(|(error, _)| match error {
            Error::No(words) if ["UNAVAILABLE", "INUSE", "LIMIT"].iter().any(|code| words.contains(code)) => {
                Fault::Transient(format!("{server} takes no login now: {words}"))
            }
            Error::No(_) => Fault::Unauthorised(format!("{server} refused the login")),
            other => fault(&link, "the login", other),
        })?;
        Ok(Self { session, link })
    }

    /// Opens a folder for reading only, and returns its `UIDVALIDITY`.
    pub fn examine(&mut self, folder: &str) -> Result<u32, Fault> {
        let opened = self.link.run(self.session.examine(modified_utf7(folder)))?;
        let opened = opened.map_err(|error| fault(&self.link, &format!("the folder {folder}"), error))?;
        opened.uid_validity.ok_or_else(|| Fault::Transient(format!("{} gave no UIDVALIDITY", self.link.host)))
    }

    /// The messages' UIDs, in order.
    pub fn search(&mut self, query: &str) -> Result<Vec<u32>, Fault> {
        let mut uids = Vec::new();
        self.command(&format!("UID SEARCH {query}"), 0, |response| {
            if let Response::MailboxData(MailboxDatum::Search(found)) = response {
                uids.extend(found);
            }
        })?;
        uids.sort_unstable();
        Ok(uids)
    }

    /// In the order of their UIDs. A message that was deleted meanwhile is missing.
    pub fn heads(&mut self, first: u32, last: u32) -> Result<Vec<Fetched>, Fault> {
        self.fetch(&format!("{first}:{last} (UID INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER.FIELDS (FROM DATE)])"), 0)
    }

    pub fn message(&mut self, uid: u32, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        let fetched = self.fetch(&format!("{uid} (UID BODY.PEEK[]<0.{max_bytes}>)"), max_bytes)?;
        Ok(fetched.into_iter().find(|message| message.uid == uid).and_then(|message| message.bytes).unwrap_or_default())
    }

    fn fetch(&mut self, what: &str, max_bytes: u64) -> Result<Vec<Fetched>, Fault> {
        let mut messages = Vec::new();
        self.command(&format!("UID FETCH {what}"), max_bytes, |response| {
            if let Response::Fetch(_, attributes) = response {
                messages.push(Fetched::from(&attributes[..]));
            }
        })?;
        // The others are news of flags that someone has set.
        messages.retain(|message| message.bytes.is_some());
        messages.sort_by_key(|message| message.uid);
        Ok(messages)
    }

    /// The client's own search and fetch take a refusal or a lost connection for the end of the answer, and messages
    /// would be passed over.
    fn command(&mut self, command: &str, extra_bytes: u64, mut take: impl FnMut(&Response<'_>)) -> Result<(), Fault> {
        let session = &mut self.session;
        let outcome = self.link.run_within(MAX_ANSWER_BYTES + extra_bytes, async {
            let sent = session.run_command(command).await?;
            while let Some(response) = session.read_response().await? {
                match response.parsed() {
                    Response::Done { tag, status, .. } if *tag == sent => return Ok(*status == Status::Ok),
                    other => take(other),
                }
            }
            Err(Error::ConnectionLost)
        })?;
        let is_done = outcome.map_err(|error| fault(&self.link, command, error))?;
        is_done.then_some(()).ok_or_else(|| Fault::Transient(format!("{} refused {command}", self.link.host)))
    }
}

impl From<&[AttributeValue<'_>]> for Fetched {
    fn from(attributes: &[AttributeValue<'_>]) -> Self {
        let mut message = Self::default();
        for attribute in attributes {
            match attribute {
                AttributeValue::Uid(uid) => message.uid = *uid,
                AttributeValue::Rfc822Size(size) => message.size = u64::from(*size),
                AttributeValue::InternalDate(text) => {
                    message.arrived_at = Timestamp::strptime("%e-%b-%Y %H:%M:%S %z", text.trim()).ok();
                }
                AttributeValue::BodySection { data, .. } => message.bytes = data.as_deref().map(Vec::from),
                _ => {}
            }
        }
        message
    }
}

fn fault(link: &Link, subject: &str, error: Error) -> Fault {
    let host = &link.host;
    match error {
        // Its message quotes all that was received, which may be someone's mail.
        Error::Io(cause) if cause.kind() == std::io::ErrorKind::Other => {
            Fault::Transient(format!("the answer of {host} to {subject} is not valid IMAP"))
        }
        Error::Io(cause) => link.fault(&cause),
        Error::No(_) | Error::Bad(_) => Fault::Permanent(format!("{host} refused {subject}")),
        Error::Validate(_) => Fault::Permanent(format!("{subject} holds a line break")),
        _ => Fault::Transient(format!("{host} broke off at {subject}")),
    }
}

/// How RFC 3501 spells a folder's name.
fn modified_utf7(name: &str) -> String {
    const BASE64: GeneralPurpose = GeneralPurpose::new(&IMAP_MUTF7, NO_PAD);
    let units: Vec<u16> = name.encode_utf16().collect();
    let is_plain = |unit: &u16| (0x20..0x7f).contains(unit);
    let spell = |run: &[u16]| {
        if is_plain(&run[0]) {
            return String::from_utf16_lossy(run).replace('&', "&-");
        }
        format!("&{}-", BASE64.encode(run.iter().flat_map(|unit| unit.to_be_bytes()).collect::<Vec<_>>()))
    };
    units.chunk_by(|one, next| is_plain(one) == is_plain(next)).map(spell).collect()
}
