//! Taking a fetch up: whether it is still wanted, and where it stands.

use std::cell::{Cell, OnceCell};

use jiff::Timestamp;
use offerline_connectors::{Connector, Secret};
use offerline_domain::fetch::{FetchKind, Yield};
use offerline_domain::{FetchId, TenantId};
use offerline_jobs::{Jobs, Next};
use offerline_ports::{Error, Result};
use offerline_records::{
    Batch, Bookmark, Credential, CredentialHealth, Ending, Fetch, FetchProgress, FetchStep, Head, Source, Tenant,
    require,
};
use serde_json::Value;

use super::host::{Account, FetchHost};
use super::known::KnownSkus;
use super::worker::{CREDENTIAL_FAILING, Worker, go_without_cursor};
use super::{connector_of, digest, has_connector};
use crate::{Pipeline, runs};

impl Pipeline {
    pub(crate) fn fetch(&self, tenant: &TenantId, id: FetchId, jobs: Jobs<'_>) -> Result<Next> {
        let fetch = require::<Fetch>(&self.backend, &Fetch::key_of(tenant, id))?.record;
        let ending = match self.go_on_with(&fetch, jobs) {
            Ok(Ok(next)) => return Ok(next),
            Ok(Err(skipped_for)) => Ending::Skipped(skipped_for.into()),
            // Someone is waiting to hear why.
            Err(error @ (Error::Invalid(_) | Error::Unavailable { .. })) if fetch.trigger.is_trial() => {
                Ending::Failed(error.to_string())
            }
            Err(error) => return Err(error),
        };
        jobs.transact(|outbox| self.end_fetch(&fetch, &ending, outbox))?;
        Ok(Next::Done)
    }

    /// The inner error is a reason to skip the fetch.
    fn go_on_with(&self, fetch: &Fetch, jobs: Jobs<'_>) -> Result<Result<Next, &'static str>> {
        let (backend, tenant) = (&self.backend, &fetch.tenant);
        if fetch.ended.is_some() {
            return Ok(Ok(Next::Done));
        }
        let source = Source::load(backend, tenant, &fetch.source)?;
        let Some(owner) = Tenant::find(backend, tenant)?.filter(|it| it.settings.active) else {
            return Ok(Err("tenant_inactive"));
        };
        let credential = fetch.credential.as_ref().filter(|id| source.settings.credentials.contains(id));
        let credential = credential.map(|id| Credential::find(backend, tenant, id)).transpose()?.flatten();
        let credential = credential.filter(|it| it.settings.customer == fetch.customer);
        if !has_connector(&source) || credential.is_some() != fetch.credential.is_some() {
            return Ok(Err("no_longer_configured"));
        }
        let head = Head::load(backend, &source)?.record;
        let last = FetchStep::last(backend, tenant, fetch.id)?;
        let is_failing = match &credential {
            Some(it) if !fetch.trigger.is_trial() => {
                CredentialHealth::load(backend, tenant, &it.id)?.failing_since.is_some()
            }
            _ => false,
        };
        if last.is_none() && is_failing {
            return Ok(Err(CREDENTIAL_FAILING));
        }
        if last.is_none() && self.is_paused_by_a_hold(fetch, &head)? {
            return Ok(Err("run_held"));
        }

        let connector = connector_of(&source).map_err(Error::Invalid)?;
        let settings = &source.settings;
        let setup = digest(&(&settings.connector, &source.manifest_text, &settings.settings, &fetch.credential));
        let steps_done = last.as_ref().map_or(0, |step| step.number);
        let fresh = starting(fetch, &*connector, &head, format!("{setup:032x}"), steps_done, backend.clock.now());
        // A place means nothing under other settings, so a fetch that was parked and then mended starts again.
        let progress = last.map(|step| step.progress).filter(|it| it.setup == fresh.setup).unwrap_or(fresh);
        let account = Account {
            pipeline: self,
            source: &source,
            name: fetch.credential.as_ref().map_or_else(|| format!("@{}", source.id), ToString::to_string),
            secret: credential.as_ref().map(|it| self.secret_of(it)).transpose()?.unwrap_or_default(),
            seal: OnceCell::new(),
            priority: fetch.priority,
            has_called: Cell::new(false),
        };
        let host = FetchHost {
            account,
            max_page_bytes: owner.settings.max_file_bytes,
            has_files: connector.spec().yields == Yield::Files,
            session: None,
            pages: Vec::new(),
            awaited_run: progress.runs.last().copied(),
            known: KnownSkus::default(),
            has_made_wait: false,
        };
        let mut worker = Worker {
            pipeline: self,
            fetch: fetch.clone(),
            connector: &*connector,

            host,
            bookmark: Bookmark::load(backend, tenant, &fetch.source)?,
            progress,
            steps_done,
        };
        if is_failing { worker.keep_what_it_got(jobs) } else { worker.work(jobs) }.map(Ok)
    }

    /// Polling on would only bring the held changes again, since their cursor has not moved.
    fn is_paused_by_a_hold(&self, fetch: &Fetch, head: &Head) -> Result<bool> {
        if fetch.kind == FetchKind::Incremental && !fetch.trigger.is_trial() {
            for (_, held) in &head.held {
                if runs::load(&self.backend, &fetch.tenant, *held)?.record.fetched.is_some_and(|it| it.cursor.is_some())
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn secret_of(&self, credential: &Credential) -> Result<Secret> {
        let name = credential.secret_name();
        let text = self.backend.secrets.get(&name)?.ok_or_else(|| {
            Error::Invalid(format!("there is no secret `{name}` in the data folder's `secrets/` or the stack"))
        })?;
        Secret::parse(&text).map_err(|fault| Error::Invalid(format!("`{name}`: {fault}")))
    }
}

fn starting(
    fetch: &Fetch,
    connector: &dyn Connector,
    head: &Head,
    setup: String,
    steps_done: u64,
    now: Timestamp,
) -> FetchProgress {
    let cursor = head.cursor_for(&setup).cloned();
    let mut progress = FetchProgress {
        kind: fetch.kind,
        setup,
        started_at: now,
        from_cursor: cursor.clone(),
        delivered_cursor: cursor,
        place: Value::Null,
        not_before: None,
        trial_bookmark: None,
        saved_at: None,
        batch: Batch::after(steps_done, now),
        pages: 0,
        runs: Vec::new(),
    };
    // A trial should show rows even when nothing has changed.
    if progress.from_cursor.is_none() || fetch.trigger.is_trial() {
        go_without_cursor(&mut progress, connector);
    }
    progress
}
