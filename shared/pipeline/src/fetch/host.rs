//! What a connector may reach during a step.

use std::cell::{Cell, OnceCell};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use aho_corasick::AhoCorasick;
use jiff::{SignedDuration, Timestamp};
use offerline_connectors::{Fault, Host, Login, Page, Secret};
use offerline_domain::fetch::{Allowance, Budget, PageNote};
use offerline_domain::{PayloadId, RunId, Text};
use offerline_network::Network;
use offerline_ports::{Backend, Error, Result};
use offerline_records::{AccountItem, ArchivedPage, Payload, Priority, Source, blob_names};
use tempfile::NamedTempFile;

use super::known::KnownSkus;
use super::seal::Seal;
use super::session::HeldSession;
use crate::archive::Copied;
use crate::{Pipeline, runs};

/// From this size on, asking whether the archive has a page costs less than sending it again.
const WORTH_ASKING_BYTES: u64 = 1024 * 1024;
/// A step's notes must fit one table item.
const MAX_NOTE_BYTES: usize = 1024;
const RUN_POLL: (SignedDuration, SignedDuration) = (SignedDuration::from_secs(2), SignedDuration::from_secs(60));

/// Whose budgets and sessions a fetch uses.
pub struct Account<'a> {
    pub pipeline: &'a Pipeline,
    /// The stream.
    pub source: &'a Source,
    pub name: String,
    pub secret: Secret,
    pub seal: OnceCell<Seal>,
    pub priority: Priority,
    pub has_called: Cell<bool>,
}

impl Account<'_> {
    pub fn backend(&self) -> &Backend {
        &self.pipeline.backend
    }

    pub fn item(&self, name: &str) -> AccountItem {
        AccountItem { tenant: self.source.tenant.clone(), account: self.name.clone(), name: name.into() }
    }

    /// Returns whether that was still to come.
    pub fn sleep_until(&self, at: Timestamp) -> bool {
        let clock = &self.backend().clock;
        let wait = at.duration_since(clock.now());
        if wait.is_positive() {
            clock.sleep(wait.unsigned_abs());
        }
        wait.is_positive()
    }
}

pub struct FetchHost<'a> {
    pub account: Account<'a>,
    pub max_page_bytes: u64,
    /// Files are archived byte for byte, since one that is packed would not survive a change.
    pub has_files: bool,
    pub session: Option<HeldSession>,
    /// Of the step under way, each with a copy on this machine's disk.
    pub pages: Vec<(ArchivedPage, NamedTempFile)>,
    /// The fetch's last delivery, until it is known to have ended.
    pub awaited_run: Option<RunId>,
    pub known: KnownSkus,
    /// Whether the step was told to wait by the host, and not by the supplier.
    pub has_made_wait: bool,
}

impl FetchHost<'_> {
    pub fn redact(&self, text: &str) -> String {
        self.account.secret.redact(self.session.as_ref().map(|session| session.token.as_str()), text)
    }

    fn noted(&self, text: &str) -> String {
        let mut text = self.redact(text);
        text.truncate(text.floor_char_boundary(MAX_NOTE_BYTES));
        text
    }

    /// A copy for the archive, if the answer echoes a secret, as a link to the next page may.
    fn masked(&self, page: &NamedTempFile) -> io::Result<Option<(NamedTempFile, Copied)>> {
        let secrets = self.account.secret.unmistakable_spellings(self.session.as_ref().map(|it| it.token.as_str()));
        if secrets.is_empty() || self.has_files {
            return Ok(None);
        }
        let finder = AhoCorasick::new(&secrets).map_err(io::Error::other)?;
        if finder.stream_find_iter(page.reopen()?).next().transpose()?.is_none() {
            return Ok(None);
        }
        let masked = NamedTempFile::new_in(self.scratch())?;
        let mut out = BufWriter::new(masked.as_file());
        finder.try_stream_replace_all_with(page.reopen()?, &mut out, |_, _, out| out.write_all(b"***"))?;
        out.into_inner()?;
        let copied = self.account.pipeline.copy_up_to(u64::MAX, &mut masked.reopen()?, &mut io::sink())?;
        Ok(Some((masked, copied)))
    }

    fn store(&self, id: PayloadId, size: u64, copy: &mut NamedTempFile) -> Result<()> {
        let (data, blob) = (&self.account.backend().data, blob_names::raw(&self.account.source.tenant, id));
        if size >= WORTH_ASKING_BYTES && data.stat(&blob)?.is_some() {
            return Ok(());
        }
        let mut archive = data.create(&blob)?;
        copy.rewind()?;
        io::copy(copy, &mut archive)?;
        archive.commit().map(drop)
    }

    fn await_delivery(&mut self) -> Result<(), Fault> {
        let Some(run) = self.awaited_run else { return Ok(()) };
        let (pipeline, tenant) = (self.account.pipeline, &self.account.source.tenant);
        let job = pipeline.jobs().get(tenant, &runs::job_id(run))?;
        if job.is_some_and(|job| job.is_unfinished()) {
            let age = self.now().duration_since(runs::load(&pipeline.backend, tenant, run)?.received_at);
            return Err(Fault::RateLimited(self.now() + age.clamp(RUN_POLL.0, RUN_POLL.1)));
        }
        (self.awaited_run, self.known) = (None, KnownSkus::default());
        Ok(())
    }
}

impl Host for FetchHost<'_> {
    fn now(&self) -> Timestamp {
        self.account.backend().clock.now()
    }

    fn network(&self) -> &Network {
        &self.account.pipeline.network
    }

    fn secret(&self) -> &Secret {
        &self.account.secret
    }

    fn secret_mark(&self) -> u64 {
        if self.secret().fields().is_empty() { 0 } else { self.account.seal().mark }
    }

    fn scratch(&self) -> &Path {
        &self.account.backend().scratch
    }

    fn spend(&mut self, budgets: &[(&str, Budget)]) -> Result<(), Fault> {
        self.account.spend(budgets).inspect_err(|_| self.has_made_wait = true)
    }

    fn correct(&mut self, budget: (&str, Budget), allowance: Allowance) -> Result<(), Fault> {
        Ok(self.account.correct(budget, allowance)?)
    }

    fn session(&mut self, logins: (&str, Budget), login: &Login<'_>) -> Result<String, Fault> {
        let session = self.account.session(self.session.take(), logins, login, &mut self.has_made_wait)?;
        Ok(self.session.insert(session).token.clone())
    }

    /// A page is named after its bytes, so one that comes again each day or after a crash is stored once.
    fn archive(&mut self, note: PageNote, body: &mut dyn Read) -> Result<Page, Fault> {
        let mut copy = NamedTempFile::new_in(self.scratch()).map_err(Error::from)?;
        let (name, url) = (self.noted(&note.name), self.noted(&note.url));
        let copied = self.account.pipeline.copy_up_to(self.max_page_bytes, body, &mut copy)?;
        if copied.is_cut {
            return Err(Fault::Permanent(format!("{name} is above the limit of {} bytes", self.max_page_bytes)));
        }
        let mut masked = self.masked(&copy).map_err(Error::from)?;
        let (kept, copied) = match &mut masked {
            Some((masked, copied)) => (masked, &*copied),
            None => (&mut copy, &copied),
        };
        let bits = *copied.sha256.first_chunk().expect("32 bytes hold 16");
        let id = PayloadId(uuid::Builder::from_custom_bytes(bits).into_uuid());
        self.store(id, copied.size, kept)?;
        let page = Page { id, size: copied.size, sha256: hex::encode(copied.sha256) };
        let payload = Payload { id, name: name.clone(), size: page.size, sha256: page.sha256.clone() };
        self.pages.push((ArchivedPage { payload, note: PageNote { name, url, ..note } }, copy));
        Ok(page)
    }

    fn leave_out(&mut self, page: &Page) {
        if let Some(last) = self.pages.iter().rposition(|(it, _)| it.payload.id == page.id) {
            self.pages.remove(last);
        }
    }

    fn open(&self, page: &Page) -> Result<Box<dyn Read + Send>, Fault> {
        Ok(match self.pages.iter().find(|(it, _)| it.payload.id == page.id) {
            Some((_, copy)) => Box::new(copy.reopen().map_err(Error::from)?),
            None => self.account.backend().data.open(&blob_names::raw(&self.account.source.tenant, page.id), None)?,
        })
    }

    fn known_skus(&mut self, after: Option<&str>, limit: usize) -> Result<Vec<Text>, Fault> {
        self.await_delivery().inspect_err(|_| self.has_made_wait = true)?;
        if let Some(skus) = self.known.cached(after, limit) {
            return Ok(skus);
        }
        self.known = KnownSkus::read(self.account.backend(), self.account.source, after, limit)?;
        Ok(self.known.cached(after, limit).unwrap_or_default())
    }
}
