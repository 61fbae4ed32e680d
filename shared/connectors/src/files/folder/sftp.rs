use std::collections::BTreeSet;
use std::io::{self, Read};

use jiff::Timestamp;
use offerline_network::TRANSFER_LIMIT;
use russh_sftp::client::error::Error;
use russh_sftp::client::fs::{File, Metadata};
use russh_sftp::client::{Config, SftpSession};
use russh_sftp::protocol::StatusCode;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use super::ssh::{self, HostKey, Ssh};
use super::{Archive, Entry, Location, Protocol, Remote, RemotePath, Server};
use crate::files::link::Link;
use crate::files::settings;
use crate::{Built, Fault, Host, Page, Settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    #[serde(flatten)]
    location: Location,
    host_key: Option<HostKey>,
}

struct Sftp {
    pinned: Option<HostKey>,
}

pub fn build(settings: &Settings) -> Built {
    let Options { location, host_key } = settings::parse(settings)?;
    super::build(location, Sftp { pinned: host_key }, true)
}

impl Protocol for Sftp {
    fn scheme(&self) -> &'static str {
        "sftp"
    }

    fn default_port(&self) -> u16 {
        22
    }

    fn connect(
        &self,
        server: &Server,
        host_key: &mut Option<String>,
        host: &dyn Host,
    ) -> Result<Box<dyn Remote>, Fault> {
        let expected = self.pinned.as_ref().map(|key| key.0.as_str()).or(host_key.as_deref());
        let mut ssh = Ssh::open(host.network(), server, expected)?;
        *host_key = Some(ssh.host_key.clone());
        ssh.log_in(host.secret())?;
        let sftp = ssh.link.run(async {
            let failed = |error| ssh::fault(&ssh.link, error);
            let channel = ssh.handle.channel_open_session().await.map_err(failed)?;
            channel.request_subsystem(true, "sftp").await.map_err(failed)?;
            // The link has the limits on time. This one would count the wait behind other reads on a slow line.
            let config = Config { request_timeout_secs: TRANSFER_LIMIT.as_secs(), ..Config::default() };
            let sftp = SftpSession::new_with_config(channel.into_stream(), config).await;
            sftp.map_err(|error| fault(&ssh.link, "SFTP", error))
        })??;
        Ok(Box::new(Session { sftp, ssh, folder: server.folder.clone() }))
    }
}

struct Session {
    sftp: SftpSession,
    ssh: Ssh,
    folder: String,
}

impl Session {
    fn call<T>(&self, path: &str, request: impl Future<Output = Result<T, Error>>) -> Result<T, Fault> {
        self.ssh.link.run(request)?.map_err(|error| fault(&self.ssh.link, path, error))
    }
}

impl Remote for Session {
    fn list(&mut self, path: &RemotePath) -> Result<BTreeSet<Entry>, Fault> {
        let folder = if self.folder.is_empty() { "." } else { &self.folder };
        let mut entries = BTreeSet::new();
        for listed in self.call(folder, self.sftp.read_dir(folder))? {
            let (name, metadata) = (listed.file_name(), listed.metadata());
            if path.wants(&name)? {
                entries.extend(if metadata.is_symlink() { self.stat(&name)? } else { entry(&name, &metadata)? });
            }
        }
        Ok(entries)
    }

    fn stat(&mut self, name: &str) -> Result<Option<Entry>, Fault> {
        let path = format!("{}{name}", self.folder);
        match self.ssh.link.run(self.sftp.metadata(&path))? {
            Err(Error::Status(status)) if status.status_code == StatusCode::NoSuchFile => Ok(None),
            outcome => entry(name, &outcome.map_err(|error| fault(&self.ssh.link, &path, error))?),
        }
    }

    fn download(&mut self, name: &str, archive: &mut Archive<'_>) -> Result<Page, Fault> {
        let path = format!("{}{name}", self.folder);
        archive(&mut Download { file: self.call(&path, self.sftp.open(&path))?, link: &self.ssh.link })
    }
}

struct Download<'a> {
    file: File,
    link: &'a Link,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.link.run(self.file.read(buffer)).map_err(io::Error::other)?
    }
}

fn entry(name: &str, metadata: &Metadata) -> Result<Option<Entry>, Fault> {
    if metadata.file_type().is_dir() {
        return Ok(None);
    }
    let modified = metadata.mtime.and_then(|seconds| Timestamp::from_second(seconds.into()).ok());
    let entry = modified.zip(metadata.size).map(|(modified, size)| Entry { modified, name: name.into(), size });
    entry.map(Some).ok_or_else(|| Fault::Permanent(format!("the server gives no size or time for {name}")))
}

fn fault(link: &Link, subject: &str, error: Error) -> Fault {
    use StatusCode::{NoSuchFile, OpUnsupported, PermissionDenied};
    let words = format!("{subject} on {}: {error}", link.host);
    match error {
        Error::Status(status) if matches!(status.status_code, NoSuchFile | PermissionDenied | OpUnsupported) => {
            Fault::Permanent(words)
        }
        _ => Fault::Transient(words),
    }
}
