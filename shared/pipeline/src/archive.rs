//! Raw payloads: written once, as they came, before anything reads them.

use std::io::{self, Read, Write};

use offerline_domain::{PayloadId, RunId, SourceId, TenantId};
use offerline_formats::Input;
use offerline_jobs::Outbox;
use offerline_ports::{Blobs, Error, Result};
use offerline_records::{Actor, Payload, Reason, Run, RunKind, RunStatus, Source, Task, Tenant, blob_names};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Pipeline, Progress, runs};

/// Small enough to stay in the processor's cache from the read to the hash to the write.
const COPY_BYTES: usize = 256 * 1024;
/// A run and its audit entries are one transaction.
pub(crate) const MAX_FILES: usize = 80;

/// A file that a caller hands in.
pub struct NewFile {
    pub name: String,
    /// 0 if it is not known, as for a pipe.
    pub size: u64,
    pub content: Box<dyn Read>,
}

pub(crate) struct Copied {
    pub size: u64,
    pub sha256: [u8; 32],
    /// There was more than the limit.
    pub is_cut: bool,
}

/// What was made of a file.
pub struct Received {
    /// If the file is too large, this describes its bytes up to the limit, and nothing is stored.
    pub payload: Payload,
    pub too_large: bool,
}

impl Received {
    pub fn refusal(&self) -> Option<Reason> {
        let Payload { name, size, .. } = &self.payload;
        self.too_large.then(|| Reason::new("file_too_large", format!("{name} is above the limit of {size} bytes")))
    }
}

impl Pipeline {
    /// Archives the files as one delivery and opens its run.
    pub fn accept(&self, tenant: &Tenant, source: &SourceId, files: Vec<NewFile>) -> Result<RunId> {
        let received = self.receive_all(tenant, files)?;
        let source = Source::load(&self.backend, &tenant.id, source)?;
        self.jobs().transact(|outbox| {
            let mut run = runs::open(&self.backend, &source, RunKind::Delivery, None, outbox)?;
            for file in &received {
                self.audit_receipt(&run.record, file, Actor::Operator, outbox);
            }
            run.record.files = received.iter().filter(|it| !it.too_large).map(|it| it.payload.clone()).collect();
            let (id, refusals) = (run.id, received.iter().filter_map(Received::refusal).collect::<Vec<_>>());
            if refusals.is_empty() {
                runs::start(&run, Task::Parse { run: id }, outbox);
            } else {
                runs::conclude(&self.backend, run, RunStatus::Rejected, refusals, outbox)?;
            }
            Ok(id)
        })
    }

    pub(crate) fn receive_all(&self, tenant: &Tenant, files: Vec<NewFile>) -> Result<Vec<Received>> {
        if !(1..=MAX_FILES).contains(&files.len()) {
            return Err(Error::Invalid(format!("a delivery has from 1 to {MAX_FILES} files; more can go in a zip")));
        }
        self.progress.start("archiving", files.iter().map(|file| file.size).sum());
        files.into_iter().map(|file| self.receive(tenant, PayloadId(self.backend.new_id()), file)).collect()
    }

    /// Streams a file into the archive. One that is known to be too large is only hashed, up to the limit.
    pub(crate) fn receive(&self, tenant: &Tenant, id: PayloadId, mut file: NewFile) -> Result<Received> {
        let limit = tenant.settings.max_file_bytes;
        let blob = blob_names::raw(&tenant.id, id);
        let mut archive = (file.size <= limit).then(|| self.backend.data.create(&blob)).transpose()?;
        let copied = match &mut archive {
            Some(archive) => self.copy_up_to(limit, &mut file.content, archive)?,
            None => Copied { is_cut: true, ..self.copy_up_to(limit, &mut file.content, &mut io::sink())? },
        };
        archive.filter(|_| !copied.is_cut).map(|archive| archive.commit()).transpose()?;
        let payload = Payload { id, name: file.name, size: copied.size, sha256: hex::encode(copied.sha256) };
        Ok(Received { payload, too_large: copied.is_cut })
    }

    pub(crate) fn copy_up_to(&self, limit: u64, from: &mut dyn Read, to: &mut dyn Write) -> io::Result<Copied> {
        let (mut hash, mut size, mut buffer) = (Sha256::new(), 0, vec![0; COPY_BYTES]);
        loop {
            let count = from.read(&mut buffer)?;
            let within_limit = &buffer[..(count as u64).min(limit - size) as usize];
            hash.update(within_limit);
            size += within_limit.len() as u64;
            if count == 0 || within_limit.len() < count {
                return Ok(Copied { size, sha256: hash.finalize().into(), is_cut: count > 0 });
            }
            to.write_all(within_limit)?;
            self.progress.advance(count as u64);
        }
    }

    pub(crate) fn audit_receipt(&self, run: &Run, file: &Received, actor: Actor, outbox: &mut Outbox<'_>) {
        let Payload { id, name, size, sha256 } = &file.payload;
        let key = run.upload.as_ref().map_or_else(|| blob_names::raw(&run.tenant, *id), |upload| upload.key.clone());
        let details = json!({
            "file_name": name, "size": size, "sha256": sha256, "key": key, "truncated": file.too_large,
            "source": run.source,
        });
        runs::audit(&self.backend, run, "ING_UPLOAD_RECEIVED", actor, details, outbox);
    }
}

/// A blob as a reader's input.
pub struct BlobInput<'a> {
    pub blobs: &'a dyn Blobs,
    pub key: String,
    pub name: &'a str,
    pub size: u64,
    pub progress: &'a dyn Progress,
}

impl Pipeline {
    pub(crate) fn input<'a>(&'a self, tenant: &TenantId, payload: &'a Payload) -> BlobInput<'a> {
        let key = blob_names::raw(tenant, payload.id);
        BlobInput {
            blobs: &*self.backend.data,
            key,
            name: &payload.name,
            size: payload.size,
            progress: &*self.progress,
        }
    }
}

impl Input for BlobInput<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn open(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(Reported { reader: self.blobs.open(&self.key, None)?, progress: self.progress }))
    }
}

struct Reported<'a> {
    reader: Box<dyn Read + Send>,
    progress: &'a dyn Progress,
}

impl Read for Reported<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}
