//! Attachments in a mailbox. Each step connects, downloads at most one message, and makes at most one delivery.

mod bookmark;
mod imap;
mod message;

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use bookmark::Bookmark;
use bytesize::ByteSize;
use imap::{Fetched, Mailbox, Tls};
use jiff::{SignedDuration, Timestamp};
use mail_parser::{Message, MessageParser};
use message::Attachment;
use offerline_domain::SourceId;
use offerline_domain::fetch::PageNote;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::settings::{self, HostName, Pattern};
use super::{MAX_FILES, recall, spec, stored};
use crate::{Built, Connector, Delivery, Fault, Host, Request, Settings, Spec, Step, Then};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const HEADS_AT_ONCE: usize = 100;
/// The client's buffer ends at 512 MiB.
const LARGEST_SIZE_LIMIT: ByteSize = ByteSize::mib(256);
/// Any line may be a header or a part, and each of those costs memory.
const MAX_LINES: usize = 4_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    host: HostName,
    port: Option<NonZeroU16>,
    #[serde(default)]
    tls: Tls,
    #[serde(default = "inbox")]
    folder: String,
    routes: Vec<Route>,
    #[serde(default = "week")]
    look_back_days: u16,
    #[serde(default = "usual_size_limit")]
    max_message_size: ByteSize,
}

fn inbox() -> String {
    "INBOX".into()
}

fn week() -> u16 {
    7
}

fn usual_size_limit() -> ByteSize {
    ByteSize::mib(50)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Route {
    from: Pattern,
    pattern: Pattern,
    source: SourceId,
}

struct Mail {
    spec: Spec,
    options: Options,
}

#[derive(Default, Serialize, Deserialize)]
struct Place {
    has_delivered: bool,
    /// Why messages were passed over. It fails the job last, so that one message cannot hold up all after it.
    first_loss: Option<String>,
    losses: u32,
    is_at_end: bool,
}

/// A message from a sender that has a route.
struct Letter {
    uid: u32,
    sender: String,
    size: u64,
    arrived_at: Timestamp,
    /// The earlier of its arrival and its `Date`. Copying a mailbox to a new server may reset the first.
    time: Timestamp,
}

pub fn build(settings: &Settings) -> Built {
    let options: Options = settings::parse(settings)?;
    if options.routes.is_empty() {
        return Err("`routes` must have at least one route".into());
    }
    if options.max_message_size > LARGEST_SIZE_LIMIT {
        return Err(format!("`max_message_size` may be at most {LARGEST_SIZE_LIMIT}"));
    }
    Ok(Box::new(Mail { spec: spec(true, SignedDuration::from_mins(5)), options }))
}

impl Connector for Mail {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
        let (mut place, mut bookmark): (Place, Bookmark) = (recall(Some(place)), recall(request.bookmark));
        if let (true, Some(loss)) = (place.is_at_end, &place.first_loss) {
            let others = if place.losses > 1 { format!(", and so were {} more", place.losses - 1) } else { "".into() };
            return Err(Fault::Permanent(format!("{loss}. It was passed over{others}")));
        }
        let mut mailbox = self.open(&mut bookmark, host)?;
        let mut uids = mailbox.search(&format!("UID {}:*", bookmark.next_uid))?;
        // Such a range includes the last message even if its UID is lower.
        uids.retain(|uid| *uid >= bookmark.next_uid);
        let mut delivery = None;
        if let Some(letter) = self.next_letter(&mut mailbox, &uids, &mut bookmark, host.now())? {
            let delivered = match self.download(mailbox, &letter)? {
                Ok(raw) => self.deliver(&letter, &raw, &mut bookmark, host),
                Err(reason) => Err(Fault::Permanent(reason)),
            };
            delivery = match delivered {
                Err(Fault::Permanent(reason)) => {
                    let Letter { sender, arrived_at, .. } = &letter;
                    place.first_loss.get_or_insert(format!("the message from {sender} of {arrived_at}: {reason}"));
                    place.losses += 1;
                    None
                }
                other => other?,
            };
        }
        place.has_delivered |= delivery.is_some();
        place.is_at_end = uids.last().is_none_or(|last| *last < bookmark.next_uid);
        let then = match (place.is_at_end && place.losses == 0, place.has_delivered) {
            (false, _) => Then::Continue,
            (true, true) => Then::Done,
            (true, false) => Then::Skipped("no_new_mail"),
        };
        let bookmark = Some(stored(&bookmark)).filter(|bookmark| Some(bookmark) != request.bookmark);
        Ok(Step { place: stored(&place), then, delivery, bookmark, ..Step::default() })
    }
}

impl Mail {
    fn open(&self, bookmark: &mut Bookmark, host: &dyn Host) -> Result<Mailbox, Fault> {
        let Options { host: server, port, tls, folder, look_back_days, .. } = &self.options;
        let port = port.map_or(if *tls == Tls::Implicit { 993 } else { 143 }, NonZeroU16::get);
        let mut mailbox = Mailbox::log_in(&server.0, port, *tls, host)?;
        // Two accounts on one server may well have the same UIDVALIDITY.
        let account = xxhash_rust::xxh3::xxh3_64(host.secret().require("username")?.as_bytes());
        let numbering = format!("{account:x}@{server}/{folder};{}", mailbox.examine(folder)?);
        if numbering != bookmark.numbering {
            bookmark.renumber(numbering, host.now() - DAY * i32::from(*look_back_days));
            bookmark.first_new_uid = mailbox.search("ALL")?.last().map_or(1, |last| last.saturating_add(1));
            // The server compares days, in a time zone of its own.
            let recent = mailbox.search(&format!("SINCE {}", (bookmark.backlog_since - DAY).strftime("%d-%b-%Y")))?;
            bookmark.next_uid = recent.first().map_or(bookmark.first_new_uid, |uid| bookmark.first_new_uid.min(*uid));
        }
        Ok(mailbox)
    }

    /// Moves the bookmark past the letter, or past one batch of other mail.
    fn next_letter(
        &self,
        mailbox: &mut Mailbox,
        uids: &[u32],
        bookmark: &mut Bookmark,
        now: Timestamp,
    ) -> Result<Option<Letter>, Fault> {
        let Some(&last) = uids.iter().take(HEADS_AT_ONCE).next_back() else { return Ok(None) };
        let heads = mailbox.heads(uids[0], last)?;
        let mut letters =
            heads.iter().filter(|head| uids.contains(&head.uid)).filter_map(|head| self.letter(head, now));
        let letter = letters.find(|letter| !bookmark.is_too_old(letter.uid, letter.time));
        bookmark.next_uid = letter.as_ref().map_or(last, |letter| letter.uid).saturating_add(1);
        Ok(letter)
    }

    fn letter(&self, head: &Fetched, now: Timestamp) -> Option<Letter> {
        let headers = MessageParser::new().parse_headers(head.bytes.as_ref()?)?;
        let sender = message::sender(&headers).filter(|sender| self.routes(sender).next().is_some())?;
        let arrived_at = head.arrived_at.map_or(now, |time| time.min(now));
        let time = message::date(&headers).map_or(arrived_at, |date| date.min(arrived_at));
        Some(Letter { uid: head.uid, sender: sender.into(), size: head.size, arrived_at, time })
    }

    fn routes(&self, sender: &str) -> impl Iterator<Item = &Route> {
        self.options.routes.iter().filter(move |route| route.from.matches(sender))
    }

    /// The inner error says which limit the message is past. One that was deleted meanwhile is empty.
    fn download(&self, mut mailbox: Mailbox, letter: &Letter) -> Result<Result<Vec<u8>, String>, Fault> {
        let limit = self.options.max_message_size;
        let raw = if letter.size > limit.0 { Vec::new() } else { mailbox.message(letter.uid, limit.0 + 1)? };
        // Some servers only estimate the size.
        Ok(if letter.size.max(raw.len() as u64) > limit.0 {
            Err(format!("it is larger than `max_message_size`, which is {limit}"))
        } else if raw.iter().filter(|byte| **byte == b'\n').count() > MAX_LINES {
            Err(format!("it has more than {MAX_LINES} lines"))
        } else {
            Ok(raw)
        })
    }

    /// Delivers one source's attachments, and puts the bookmark back on the letter if it has more for another.
    fn deliver(
        &self,
        letter: &Letter,
        raw: &[u8],
        bookmark: &mut Bookmark,
        host: &mut dyn Host,
    ) -> Result<Option<Delivery>, Fault> {
        let Some(message) = MessageParser::new().parse(raw) else { return Ok(None) };
        let mut by_source = BTreeMap::<&SourceId, Vec<Attachment<'_>>>::new();
        for attachment in message::attachments(&message) {
            if let Some(route) = self.routes(&letter.sender).find(|route| route.pattern.matches(&attachment.name)) {
                by_source.entry(&route.source).or_default().push(attachment);
            }
        }
        let hashed = by_source.iter().map(|(source, files)| (hash(&message, source, files), *source, files));
        let due: Vec<_> = hashed.filter(|(hash, ..)| !bookmark.has_delivered(*hash)).collect();
        let Some(&(hash, source, files)) = due.first() else { return Ok(None) };
        let archived = self.archive(letter, files, host);
        bookmark.remember(hash, letter.time);
        if due.len() > 1 {
            bookmark.next_uid = letter.uid;
        }
        archived?;
        Ok(Some(Delivery { source: Some(source.clone()), sent_at: Some(letter.arrived_at), ..Delivery::default() }))
    }

    /// All of them, or none.
    fn archive(&self, letter: &Letter, files: &[Attachment<'_>], host: &mut dyn Host) -> Result<(), Fault> {
        if files.len() > MAX_FILES {
            return Err(Fault::Permanent(format!("it has more than {MAX_FILES} attachments for one source")));
        }
        let url = format!("imap://{}/{};UID={}", self.options.host, self.options.folder, letter.uid);
        let mut pages = Vec::new();
        let outcome = files.iter().try_for_each(|file| {
            let bytes = file.bytes().ok_or_else(|| Fault::Permanent(format!("{} is damaged", file.name)))?;
            let note = PageNote { name: file.name.clone(), url: url.clone(), ..PageNote::default() };
            host.archive(note, &mut &*bytes).map(|page| pages.push(page))
        });
        outcome.inspect_err(|_| pages.iter().for_each(|page| host.leave_out(page)))
    }
}

/// The files are part of it, since some programs give all their messages one id.
fn hash(message: &Message<'_>, source: &SourceId, files: &[Attachment<'_>]) -> u64 {
    let mut hasher = Xxh3::new();
    let date = message::date(message).map(|date| date.to_string());
    for text in [source.as_str(), message.message_id().unwrap_or_default(), &date.unwrap_or_default()] {
        hasher.update(text.as_bytes());
    }
    files.iter().filter_map(Attachment::bytes).for_each(|bytes| hasher.update(&bytes));
    hasher.digest()
}
