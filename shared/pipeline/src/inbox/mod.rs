//! The inbox step: claims a dropped file, archives it, and moves it away once its run has ended.

mod filing;
mod naming;

use std::time::{Duration, Instant};

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{PayloadId, RunId, SourceId, TenantId};
use offerline_formats::is_part_of_a_set;
use offerline_jobs::{Next, Outbox};
use offerline_ports::{BlobInfo, Condition, Error, Result, check_blob_key};
use offerline_records::{Actor, Claim, Head, Reason, Run, RunKind, RunStatus, Source, Stored, Task, Tenant, Upload};
use offerline_records::{blob_names, get};
use serde::Serialize;

use crate::archive::{BlobInput, NewFile};
use crate::{Pipeline, runs};

/// Where the files of a CommerceML exchange go when nothing names their source. Their own names differ by role.
const COMPANIONS_SOURCE: &str = "commerceml";

/// One tenant's part of a sweep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SweepReport {
    pub tenant: TenantId,
    pub found: usize,
    pub opened: usize,
    pub failed: usize,
}

impl Pipeline {
    /// Opens a run for a key of the drop store, unless it has one or is not in an active tenant's inbox.
    pub fn notice_upload(&self, key: &str) -> Result<Option<RunId>> {
        let tenant = key.split('/').next().and_then(|name| name.parse().ok());
        let tenant = tenant.filter(|tenant| path_in_inbox(tenant, key).is_some());
        match tenant.map(|id| Tenant::find(&self.backend, &id)).transpose()?.flatten() {
            Some(tenant) if tenant.settings.active => self.claim(&tenant.id, key, false),
            _ => {
                tracing::info!(key, "not a file in an active tenant's inbox");
                Ok(None)
            }
        }
    }

    /// Catches what events missed.
    pub fn sweep_inboxes(&self) -> Result<Vec<SweepReport>> {
        self.sweep_settled_files(Duration::ZERO)
    }

    /// Leaves alone a file that changed less than `quiet` ago: on a disk, it may still be being written.
    pub fn sweep_settled_files(&self, quiet: Duration) -> Result<Vec<SweepReport>> {
        let tenants = Tenant::all(&self.backend)?.into_iter().filter(|tenant| tenant.settings.active);
        Ok(tenants.map(|tenant| self.sweep_tenant(tenant.id, quiet)).collect())
    }

    fn sweep_tenant(&self, tenant: TenantId, quiet: Duration) -> SweepReport {
        let started = Instant::now();
        // A watched folder is swept every second, which is too often to log or to retry.
        let is_occasional = quiet.is_zero();
        let mut report = SweepReport { tenant: tenant.clone(), found: 0, opened: 0, failed: 0 };
        let mut files = self.backend.drop.list(&blob_names::inbox(&tenant)).unwrap_or_else(|error| {
            tracing::warn!(%tenant, %error, "inbox not listed");
            report.failed += 1;
            Vec::new()
        });
        let settled_by = self.backend.clock.now() - quiet;
        files.retain(|file| {
            path_in_inbox(&tenant, &file.key).is_some() && (is_occasional || file.modified <= settled_by)
        });
        files.sort_by_key(|file| file.modified);
        report.found = files.len();
        for file in files {
            match self.claim(&tenant, &file.key, is_occasional) {
                Ok(run) => report.opened += usize::from(run.is_some()),
                Err(error) => {
                    tracing::warn!(%tenant, key = file.key, %error, "file left for the next sweep");
                    report.failed += 1;
                }
            }
        }
        if is_occasional || report.opened > 0 {
            let duration_ms = started.elapsed().as_millis() as u64;
            tracing::info!(%tenant, objects_found = report.found, runs_opened = report.opened, duration_ms, "inbox swept");
        }
        report
    }

    /// With `retry_now`, the run of a file that is claimed already does not sit out its pause after a failure.
    fn claim(&self, tenant: &TenantId, key: &str, retry_now: bool) -> Result<Option<RunId>> {
        self.jobs().transact(|outbox| {
            // The claim is read before the file, so that the file seen is never older than the one claimed.
            let claim = get::<Claim>(&self.backend, &Claim::key_of(tenant, key))?;
            let Some(file) = self.backend.drop.stat(key)? else { return Ok(None) };
            if let Some(claim) = claim.as_ref().filter(|claim| claim.version == file.version && !claim.filed) {
                if retry_now {
                    outbox.wake(tenant, runs::job_id(claim.run));
                }
                return Ok(None);
            }
            let path = path_in_inbox(tenant, key).unwrap_or(key);
            let input =
                BlobInput { blobs: &*self.backend.drop, key: key.into(), name: path, size: file.size, progress: &() };
            let (source, refusal) = self.source_of(tenant, path, || Ok(is_part_of_a_set(&input)?))?;
            let source = Source::load(&self.backend, tenant, &source)?;
            let mut run = runs::open(&self.backend, &source, RunKind::Delivery, Some(file.modified), outbox)?;
            let BlobInfo { key, size, version, modified } = file;
            let claimed =
                Claim { tenant: tenant.clone(), key: key.clone(), version: version.clone(), run: run.id, filed: false };
            outbox.put(&claimed, claim.map_or(Condition::Absent, |claim| claim.unchanged));
            let payload = PayloadId(self.backend.new_id());
            run.record.upload = Some(Upload { key, version, size, modified, payload });
            run.record.reasons.extend(refusal);
            runs::start(&run, Task::PickUp { run: run.id }, outbox);
            Ok(Some(run.id))
        })
    }

    /// The source of a file with that path in the inbox, and a reason to refuse it if it could as well be another's.
    pub fn source_of(
        &self,
        tenant: &TenantId,
        path: &str,
        has_companions: impl FnOnce() -> Result<bool>,
    ) -> Result<(SourceId, Option<Reason>)> {
        let sources = Source::configured(&self.backend, tenant)?;
        let mut claimants = sources.iter().filter(|source| source.claims(path)).map(|source| &source.id);
        if let Some(first) = claimants.next() {
            let message = |other| format!("{path} matches the patterns of both `{first}` and `{other}`");
            return Ok((first.clone(), claimants.next().map(|other| Reason::new("ambiguous_source", message(other)))));
        }
        let name = match path.split_once('/') {
            Some((folder, _)) => naming::from_folder(folder),
            None if has_companions()? => naming::from_folder(COMPANIONS_SOURCE),
            None => naming::from_file(path),
        };
        let heads = Head::all(&self.backend, tenant)?.into_iter().map(|head| head.source.base());
        let mut known: Vec<SourceId> = sources.into_iter().map(|source| source.id).chain(heads).collect();
        known.retain(|known| naming::is_same(known, &name));
        let name = known.first().filter(|_| !known.contains(&name)).cloned().unwrap_or(name);
        let is_unclear = name.as_str() == CATALOGUE && !path.contains('/');
        let message = format!("{path} could be a supplier's list or your own `{CATALOGUE}`: name its source or folder");
        Ok((name, is_unclear.then(|| Reason::new("ambiguous_source", message))))
    }

    pub(crate) fn pick_up(&self, mut run: Stored<Run>, outbox: &mut Outbox<'_>) -> Result<Next> {
        let upload = upload_of(&run)?.clone();
        let tenant = Tenant::find(&self.backend, &run.tenant)?;
        let tenant = tenant.ok_or_else(|| Error::Invalid(format!("the tenant {} is gone", run.tenant)))?;
        self.progress.start("archiving", upload.size);
        let received = self.backend.drop.open(&upload.key, Some(&upload.version)).and_then(|content| {
            self.receive(&tenant, upload.payload, NewFile { name: upload.name().into(), size: upload.size, content })
        });
        let received = match received {
            Err(Error::NotFound(_)) => {
                let reason = Reason::new("file_replaced", "the file was replaced or removed before it was read");
                runs::conclude(&self.backend, run, RunStatus::Superseded, vec![reason], outbox)?;
                return Ok(Next::Done);
            }
            other => other?,
        };
        self.audit_receipt(&run, &received, Actor::System, outbox);
        let refusals: Vec<Reason> = received.refusal().into_iter().chain(run.reasons.clone()).collect();
        run.record.files.extend((!received.too_large).then_some(received.payload));
        if !refusals.is_empty() {
            runs::conclude(&self.backend, run, RunStatus::Rejected, refusals, outbox)?;
            return Ok(Next::Done);
        }
        outbox.save(&run);
        Ok(Next::Continue(Task::Parse { run: run.id }))
    }
}

fn upload_of(run: &Run) -> Result<&Upload> {
    run.upload.as_ref().ok_or_else(|| Error::Invalid(format!("run {} did not come through the inbox", run.id)))
}

/// The rest of the key, if it names a finished file in that tenant's inbox.
fn path_in_inbox<'a>(tenant: &TenantId, key: &'a str) -> Option<&'a str> {
    let path = key.strip_prefix(&blob_names::inbox(tenant))?;
    (check_blob_key(key).is_ok() && !offerline_formats::names::is_temporary(path)).then_some(path)
}
