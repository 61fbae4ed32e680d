//! Reading a delivery as parse and observe would, without storing anything.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use offerline_domain::{Offer, OfferKey, SourceId};
use offerline_formats::{Place, Rejection, Sink};
use offerline_ports::{Backend, BlobInfo, BlobWriter, Blobs, Created, Error, Result};
use offerline_records::{Head, Run, RunKind, RunStatus, Source, Tenant};
use tempfile::NamedTempFile;

use crate::archive::Received;
use crate::observe::judge;
use crate::parse::{Context, Examined};
use crate::{NewFile, Pipeline, runs};

const SAMPLE_ROWS: usize = 5;

pub struct Preview {
    /// As it would end.
    pub run: Run,
    /// The delivery's first offers.
    pub samples: Vec<(OfferKey, Offer)>,
    /// Reads the run's changes and rejected rows for as long as the preview lives.
    pub pipeline: Pipeline,
}

impl Pipeline {
    pub fn preview(&self, tenant: &Tenant, source: &SourceId, files: Vec<NewFile>) -> Result<Preview> {
        let (stored, folder) = (self.backend.data.clone(), self.backend.scratch.clone());
        let data = Arc::new(Overlay { stored, folder, written: Arc::default() });
        let pipeline = Self { backend: Backend { data, ..self.backend.clone() }, ..self.clone() };
        let source = Source::load(&self.backend, &tenant.id, source)?;
        let mut head = Head::load(&self.backend, &source)?.record;
        let ticket = head.take_ticket(None, self.backend.clock.now());
        let mut run = runs::new(&self.backend, &source, RunKind::Delivery, ticket);

        let received = pipeline.receive_all(tenant, files)?;
        if let Some(refusal) = received.iter().find_map(Received::refusal) {
            let run = Run { status: RunStatus::Rejected, reasons: vec![refusal], ..run };
            return Ok(Preview { run, samples: Vec::new(), pipeline });
        }
        run.files = received.into_iter().map(|file| file.payload).collect();
        // A preview of the very file that is applied should still show how it is read.
        let mut examined = pipeline.examine(&source, &head, &run)?;
        let is_duplicate = matches!(examined, Examined::Duplicate(_));
        if is_duplicate {
            head.applied.latest.iter_mut().for_each(|latest| latest.settings = None);
            examined = pipeline.examine(&source, &head, &run)?;
        }
        let mut samples = Samples::default();
        match examined {
            Examined::Staged(outcome) => {
                run.outcome = *outcome;
                let verdict = judge(&source, &head, &run)?;
                (run.status, run.reasons) = (verdict.status, verdict.reasons);
                let context = Context { pipeline: &pipeline, source: &source, head: &head, run: &run, folder: "" };
                // It ends in an error once the sample is full. Any other would have shown in the reading above.
                let _ = context.read_into(&run.files_read().collect::<Vec<_>>(), &mut samples);
            }
            Examined::Ended(status, reason) => (run.status, run.reasons) = (status, vec![reason]),
            Examined::Duplicate(_) => {}
        }
        if is_duplicate {
            run.status = RunStatus::Duplicate;
        }
        Ok(Preview { run, samples: samples.0, pipeline })
    }
}

#[derive(Default)]
struct Samples(Vec<(OfferKey, Offer)>);

impl Sink for Samples {
    fn recognise(&mut self, _: &[(u64, Place)], known: &mut [bool]) {
        known.fill(false);
    }

    fn offer(&mut self, _: Place, _: Option<u64>, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.0.push((key.clone(), offer.clone()));
        if self.0.len() < SAMPLE_ROWS { Ok(()) } else { Err(io::Error::other("the sample is full")) }
    }

    fn delete(&mut self, _: Place, _: &OfferKey) -> io::Result<()> {
        Ok(())
    }

    fn reject(&mut self, _: Rejection) -> io::Result<()> {
        Ok(())
    }

    fn skip(&mut self, _: Place) {}

    fn restart(&mut self) -> io::Result<()> {
        self.0.clear();
        Ok(())
    }
}

type Written = Arc<Mutex<HashMap<String, Arc<NamedTempFile>>>>;

/// Reads through to the stored blobs, and keeps what is written in scratch files.
struct Overlay {
    stored: Arc<dyn Blobs>,
    folder: PathBuf,
    written: Written,
}

impl Overlay {
    fn own(&self, key: &str) -> Option<Arc<NamedTempFile>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }
}

fn read_only<T>() -> Result<T> {
    Err(Error::Invalid("a preview changes nothing".into()))
}

impl Blobs for Overlay {
    fn stat(&self, key: &str) -> Result<Option<BlobInfo>> {
        self.stored.stat(key)
    }

    fn open(&self, key: &str, version: Option<&str>) -> Result<Box<dyn Read + Send>> {
        let Some(file) = self.own(key) else { return self.stored.open(key, version) };
        Ok(Box::new(file.reopen()?))
    }

    fn read_range(&self, key: &str, range: Range<u64>, into: &mut Vec<u8>) -> Result<()> {
        let Some(file) = self.own(key) else { return self.stored.read_range(key, range, into) };
        into.resize((range.end - range.start) as usize, 0);
        Ok(file.as_file().read_exact_at(into, range.start)?)
    }

    fn create(&self, key: &str) -> Result<Box<dyn BlobWriter>> {
        let file = NamedTempFile::new_in(&self.folder)?;
        Ok(Box::new(OverlayWriter { key: key.into(), file, written: self.written.clone() }))
    }

    fn copy(&self, _: &BlobInfo, _: &str) -> Result<Created> {
        read_only()
    }

    fn delete(&self, _: &str, _: Option<&str>) -> Result<()> {
        read_only()
    }

    fn list(&self, prefix: &str) -> Result<Vec<BlobInfo>> {
        self.stored.list(prefix)
    }
}

struct OverlayWriter {
    key: String,
    file: NamedTempFile,
    written: Written,
}

impl Write for OverlayWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl BlobWriter for OverlayWriter {
    fn commit(self: Box<Self>) -> Result<Created> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).insert(self.key, self.file.into());
        Ok(Created::New)
    }
}
