//! Files by HTTP, SFTP, FTP and IMAP.

mod folder;
mod keaz;
mod link;
mod mail;
mod settings;
mod web;

use jiff::SignedDuration;
use offerline_domain::fetch::{FetchKind, Yield};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Bundled, Fault, Spec};

const LOGIN: &[&str] = &["username", "password"];
/// In one delivery. The fetch step takes this many, and their bookmark stays within its limit.
const MAX_FILES: usize = 50;
const HOURLY: SignedDuration = SignedDuration::from_hours(1);

pub const BUNDLED: &[Bundled] = &[
    Bundled {
        name: "http-file",
        about: "Files at HTTP or HTTPS addresses",
        secret: &["username", "password", "token"],
        build: web::build,
    },
    Bundled {
        name: "sftp",
        about: "Files in a folder on an SFTP server",
        secret: &["username", "password", "private_key", "passphrase"],
        build: folder::sftp::build,
    },
    Bundled {
        name: "ftp",
        about: "Files in a folder on an FTP or FTPS server",
        secret: LOGIN,
        build: folder::ftp::build,
    },
    Bundled { name: "imap", about: "Attachments in a mailbox, routed to sources", secret: LOGIN, build: mail::build },
    Bundled { name: "keaz", about: "KEAZ's public price list or stock file", secret: &[], build: keaz::build },
];

fn spec(needs_credential: bool, every: SignedDuration) -> Spec {
    let (kinds, schedule) = (vec![FetchKind::Full], vec![(FetchKind::Full, every)]);
    Spec { yields: Yield::Files, kinds, schedule, needs_credential, ..Spec::default() }
}

/// A place or a bookmark. One of another shape was left by the connector that the source had before.
fn recall<T: DeserializeOwned + Default>(stored: Option<&Value>) -> T {
    stored.and_then(|stored| T::deserialize(stored).ok()).unwrap_or_default()
}

fn stored(state: &impl Serialize) -> Value {
    serde_json::to_value(state).expect("places and bookmarks have only text as keys")
}

/// Without a credential there is none to count a refusal against.
fn without_credential(fault: Fault) -> Fault {
    match fault {
        Fault::Unauthorised(words) => Fault::Permanent(format!("the server wants a credential: {words}")),
        other => other,
    }
}
