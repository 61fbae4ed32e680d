//! Files in a folder on a server. Each step connects, and makes at most one delivery.

mod choice;
pub mod ftp;
mod path;
pub mod sftp;
mod ssh;

use std::collections::BTreeSet;
use std::io::Read;
use std::num::NonZeroU16;

use choice::{Entry, Take};
use jiff::{SignedDuration, Timestamp};
use offerline_domain::fetch::PageNote;
use path::RemotePath;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings::HostName;
use super::{HOURLY, MAX_FILES, recall, spec, stored};
use crate::{Built, Connector, Delivery, Fault, Host, Page, Request, Spec, Step, Then};

const DEFAULT_SETTLE: SignedDuration = SignedDuration::from_secs(30);
/// No upload is still going on after this, even by the clock of a server that gives local time for UTC.
const SURELY_SETTLED: SignedDuration = SignedDuration::from_hours(24);
/// After so many looks at a file that keeps changing, it is left to the next fetch.
const MAX_LOOKS: u32 = 20;

/// The settings that SFTP and FTP share.
#[derive(Deserialize)]
struct Location {
    host: HostName,
    port: Option<NonZeroU16>,
    path: RemotePath,
    #[serde(default)]
    take: Take,
    settle: Option<SignedDuration>,
}

trait Protocol: Send + Sync + 'static {
    fn scheme(&self) -> &'static str;

    fn default_port(&self) -> u16;

    /// `host_key` is the server's as it was last seen, and is updated.
    fn connect(
        &self,
        server: &Server,
        host_key: &mut Option<String>,
        host: &dyn Host,
    ) -> Result<Box<dyn Remote>, Fault>;
}

struct Server {
    name: String,
    port: u16,
    /// Empty for the one that a login starts in, and otherwise ends in `/`.
    folder: String,
}

type Archive<'a> = dyn FnMut(&mut dyn Read) -> Result<Page, Fault> + 'a;

/// An open connection to the folder.
trait Remote {
    fn list(&mut self, path: &RemotePath) -> Result<BTreeSet<Entry>, Fault>;

    /// `None` if there is no file of that name.
    fn stat(&mut self, name: &str) -> Result<Option<Entry>, Fault>;

    fn download(&mut self, name: &str, archive: &mut Archive<'_>) -> Result<Page, Fault>;
}

struct Folder<P> {
    spec: Spec,
    protocol: P,
    server: Server,
    path: RemotePath,
    take: Take,
    settle: SignedDuration,
}

#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    server: String,
    host_key: Option<String>,
    folder: String,
    taken: BTreeSet<Entry>,
}

#[derive(Default, Serialize, Deserialize)]
struct Place {
    /// The files that are due, as they were at the last look.
    due: Vec<Entry>,
    looked_at: Timestamp,
    looks: u32,
    has_delivered: bool,
}

fn build(location: Location, protocol: impl Protocol, needs_credential: bool) -> Built {
    let Location { host, port, path, take, settle } = location;
    let settle = settle.unwrap_or(DEFAULT_SETTLE);
    if settle.is_negative() || settle > HOURLY {
        return Err("`settle` must be from 0s to 1h".into());
    }
    let port = port.map_or(protocol.default_port(), NonZeroU16::get);
    let server = Server { name: host.0, port, folder: path.folder.clone() };
    Ok(Box::new(Folder { spec: spec(needs_credential, HOURLY), protocol, server, path, take, settle }))
}

impl<P: Protocol> Connector for Folder<P> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
        let (mut place, mut bookmark) = (recall(Some(place)), self.bookmark(request));
        let mut remote = self.protocol.connect(&self.server, &mut bookmark.host_key, host)?;
        let step = self.advance(&mut *remote, &mut place, &mut bookmark.taken, host)?;
        let bookmark = Some(stored(&bookmark)).filter(|bookmark| Some(bookmark) != request.bookmark);
        Ok(Step { place: stored(&place), bookmark, ..step })
    }
}

impl<P: Protocol> Folder<P> {
    /// Forgets what belongs to another server or folder than the settings now name.
    fn bookmark(&self, request: &Request<'_>) -> Bookmark {
        let (old, folder): (Bookmark, _) = (recall(request.bookmark), self.server.folder.clone());
        let server = format!("{}:{}", self.server.name, self.server.port);
        let is_same_server = old.server == server;
        let taken = if is_same_server && old.folder == folder { old.taken } else { BTreeSet::new() };
        let taken = taken.into_iter().filter(|file| self.take == Take::Each || self.path.covers(&file.name)).collect();
        Bookmark { host_key: old.host_key.filter(|_| is_same_server), server, folder, taken }
    }

    fn advance(
        &self,
        remote: &mut dyn Remote,
        place: &mut Place,
        taken: &mut BTreeSet<Entry>,
        host: &mut dyn Host,
    ) -> Result<Step, Fault> {
        let then = |then| Ok(Step { then, ..Step::default() });
        // A set may have gained a file since the last look, which only a listing shows.
        if place.due.is_empty() || self.take == Take::All {
            let listed = self.list(remote)?;
            let due = self.take.due(&listed, taken);
            if due.is_empty() {
                return then(match listed.last() {
                    _ if place.has_delivered => Then::Done,
                    None => Then::Skipped("no_file"),
                    Some(newest) if taken.contains(newest) => Then::NotModified,
                    Some(_) => Then::Skipped("no_newer_file"),
                });
            }
            if due != place.due {
                (place.due, place.looked_at, place.looks) = (due, host.now(), place.looks + 1);
            }
        }
        if place.looks > MAX_LOOKS {
            return then(if place.has_delivered { Then::Done } else { Then::Skipped("still_uploading") });
        }
        let count = if self.take == Take::Each { 1 } else { place.due.len() };
        let (files, now) = (&place.due[..count], host.now());
        let pause = (place.looked_at + self.settle).duration_since(now);
        if pause.is_positive() && files.iter().any(|file| now.duration_since(file.modified) < SURELY_SETTLED) {
            return then(Then::Wait(pause.unsigned_abs()));
        }
        if !self.download_unchanged(remote, files, host)? {
            place.due.clear();
            return then(Then::Continue);
        }
        self.take.remember(taken, place.due.drain(..count).collect());
        (place.looks, place.has_delivered) = (0, true);
        let then = if self.take == Take::Each { Then::Continue } else { Then::Done };
        Ok(Step { then, delivery: Some(Delivery::default()), ..Step::default() })
    }

    fn list(&self, remote: &mut dyn Remote) -> Result<BTreeSet<Entry>, Fault> {
        // Some accounts may read a file but not list its folder.
        let listed = match self.path.only_name() {
            Some(name) => remote.stat(name)?.into_iter().collect(),
            None => remote.list(&self.path)?,
        };
        if self.take == Take::All && listed.len() > MAX_FILES {
            return Err(Fault::Permanent(format!("`path` matches more than {MAX_FILES} files for one delivery")));
        }
        Ok(listed)
    }

    /// Adds nothing to the delivery unless each file is as it was listed, both before and after its download.
    fn download_unchanged(&self, remote: &mut dyn Remote, files: &[Entry], host: &mut dyn Host) -> Result<bool, Fault> {
        let are_unchanged = |remote: &mut dyn Remote| {
            files.iter().try_fold(true, |so_far, file| {
                Ok::<_, Fault>(so_far && remote.stat(&file.name)?.as_ref() == Some(file))
            })
        };
        if !are_unchanged(remote)? {
            return Ok(false);
        }
        let mut pages = Vec::new();
        for file in files {
            let note = self.note(file);
            pages.push(remote.download(&file.name, &mut |body| host.archive(note.clone(), body))?);
        }
        if !are_unchanged(remote)? {
            pages.iter().for_each(|page| host.leave_out(page));
            return Ok(false);
        }
        match files.iter().zip(&pages).find(|(file, page)| file.size != page.size) {
            Some((Entry { name, size, .. }, page)) => {
                Err(Fault::Transient(format!("{name} has {size} bytes, but {} arrived", page.size)))
            }
            None => Ok(true),
        }
    }

    fn note(&self, file: &Entry) -> PageNote {
        let Server { name, port, folder } = &self.server;
        let url = format!("{}://{name}:{port}/{}{}", self.protocol.scheme(), folder.trim_start_matches('/'), file.name);
        PageNote { name: file.name.clone(), url, ..PageNote::default() }
    }
}
