//! Asking suppliers, and seeing how that went.

use std::io::Read;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_domain::{CredentialId, FetchId, PayloadId, SourceId, Text};
use offerline_pipeline::fetch::{Asked, Purpose, Wish, job_id};
use offerline_pipeline::runs;
use offerline_ports::Condition;
use offerline_records::{
    ArchivedPage, Credential, Ending, Fetch, FetchStep, JobStatus, Priority, Source, Stored, Transaction, Trigger,
    blob_names, get, query,
};
use serde::Serialize;
use serde_json::json;

use crate::{Error, Operations, Result, RunReport};

const FETCHES_PAGE: usize = 200;

/// What to ask a source for. By default what has changed, or else everything.
#[derive(Clone, Debug, Default)]
pub struct Refresh {
    pub kind: Option<FetchKind>,
    /// SKUs, or part numbers for the kind `Parts`.
    pub target: Vec<Text>,
    /// In place of the one that the router would pick.
    pub credential: Option<CredentialId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FetchStatus {
    Pending,
    Running,
    /// For a budget, a report or a retry.
    Waiting,
    Parked,
    Completed,
    Partial,
    Skipped,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
pub struct FetchReport {
    pub fetch: FetchId,
    pub status: FetchStatus,
    /// Why it was skipped or is partial, or its last failure.
    pub reason: Option<String>,
    pub source: SourceId,
    pub credential: Option<CredentialId>,
    /// What it came to be: an incremental sync with no cursor is a full one.
    pub kind: FetchKind,
    /// How many SKUs or part numbers it asks for.
    pub ids: usize,
    pub priority: Priority,
    #[serde(flatten)]
    pub trigger: Trigger,
    pub joined: u32,
    pub requested_at: Timestamp,
    pub resumes_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub pages: u64,
    /// The last 20.
    pub runs: Vec<RunReport>,
}

impl Operations {
    /// Starts a fetch, or joins one that asks the same, and returns without waiting for it.
    pub fn refresh(&self, source: &SourceId, refresh: &Refresh) -> Result<Vec<Asked>> {
        let asked = self.ask(source, refresh, Trigger::Operator)?;
        let details = json!({"kind": refresh.kind, "ids": refresh.target.len(), "first_fetch": asked.first()});
        let mut transaction = Transaction::new(self.backend());
        transaction
            .put(&self.operator_did("SOURCE_REFRESHED", ("SOURCE", source.to_string()), details), Condition::Absent);
        transaction.commit()?;
        Ok(asked)
    }

    pub(crate) fn ask(&self, id: &SourceId, refresh: &Refresh, trigger: Trigger) -> Result<Vec<Asked>> {
        self.check_is_active()?;
        self.heads(Some(&id.base()))?;
        let purpose = match (refresh.credential.clone().or_else(|| id.credential()), &self.customer) {
            (Some(credential), _) => {
                let owner =
                    Credential::find(self.backend(), &self.tenant.id, &credential)?.and_then(|it| it.settings.customer);
                self.check_may_know_of(owner.as_ref())?;
                Purpose::Through(credential)
            }
            (None, Some(customer)) => Purpose::Customer(customer.clone()),
            (None, None) => Purpose::Tenant,
        };
        // Someone who names SKUs, or tries a source out, is waiting for the answer.
        let priority = if refresh.target.is_empty() && !trigger.is_trial() { Priority::Normal } else { Priority::High };
        let (kind, target, at) = (refresh.kind, refresh.target.clone(), self.backend().clock.now());
        let source = Source::load(self.backend(), &self.tenant.id, &id.base())?;
        self.pipeline
            .request_fetch(&source, &Wish { kind, target, purpose, priority, trigger, at })
            .map_err(Error::of_request)
    }

    pub(crate) fn stored_fetch(&self, id: FetchId) -> Result<Fetch> {
        let fetch = get::<Fetch>(self.backend(), &Fetch::key_of(&self.tenant.id, id))?;
        Ok(fetch.ok_or_else(|| Error::NotFound(format!("there is no fetch {id}")))?.record)
    }

    pub fn fetch_report(&self, id: FetchId) -> Result<FetchReport> {
        let fetch = self.stored_fetch(id)?;
        self.check_may_know_of(fetch.customer.as_ref())?;
        self.report_of(fetch)
    }

    /// The newest first.
    pub fn fetches(&self, source: Option<&SourceId>, limit: usize) -> Result<Vec<FetchReport>> {
        self.heads(source.map(SourceId::base).as_ref())?;
        let (mut fetches, mut before) = (Vec::new(), None);
        while fetches.len() < limit {
            let page: Vec<Stored<Fetch>> =
                query(self.backend(), &Fetch::newest_first(&self.tenant.id, before, FETCHES_PAGE))?;
            let Some(oldest) = page.last() else { break };
            before = Some(oldest.id);
            let page = page.into_iter().filter(|it| self.check_may_know_of(it.customer.as_ref()).is_ok());
            fetches.extend(page.filter(|it| source.is_none_or(|wanted| it.source.is_part_of(wanted))));
        }
        fetches.into_iter().take(limit).map(|fetch| self.report_of(fetch.record)).collect()
    }

    fn report_of(&self, fetch: Fetch) -> Result<FetchReport> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        let job =
            fetch.ended.is_none().then(|| self.pipeline.jobs().get(tenant, &job_id(fetch.id))).transpose()?.flatten();
        let resumes_at = job.as_ref().filter(|job| job.status == JobStatus::Pending).map(|job| job.due_at);
        let resumes_at = resumes_at.filter(|at| *at > backend.clock.now());
        let (ended_at, ending) = fetch.ended.unzip();
        let (status, reason) = match (ending, job.map(|job| job.record)) {
            (Some(Ending::Completed), _) => (FetchStatus::Completed, None),
            (Some(Ending::Partial(why)), _) => (FetchStatus::Partial, Some(why)),
            (Some(Ending::Skipped(why)), _) => (FetchStatus::Skipped, Some(why)),
            (Some(Ending::Failed(why)), _) => (FetchStatus::Failed, Some(why)),
            (None, Some(job)) if job.status == JobStatus::Parked => (FetchStatus::Parked, job.failure),
            (None, Some(job)) if resumes_at.is_some() => (FetchStatus::Waiting, job.failure),
            (None, Some(job)) if job.status == JobStatus::Pending => (FetchStatus::Pending, job.failure),
            (None, _) => (FetchStatus::Running, None),
        };
        let progress = FetchStep::last(backend, tenant, fetch.id)?.map(|step| step.progress);
        let runs = progress.iter().flat_map(|progress| &progress.runs);
        Ok(FetchReport {
            fetch: fetch.id,
            status,
            reason,
            source: fetch.source,
            credential: fetch.credential,
            kind: progress.as_ref().map_or(fetch.kind, |progress| progress.kind),
            ids: fetch.target.len(),
            priority: fetch.priority,
            trigger: fetch.trigger,
            joined: fetch.joined,
            requested_at: fetch.requested_at,
            resumes_at,
            ended_at,
            pages: progress.as_ref().map_or(0, |progress| progress.pages),
            runs: runs
                .map(|run| Ok(RunReport::from(&runs::load(backend, tenant, *run)?.record)))
                .collect::<Result<_>>()?,
        })
    }

    /// Its first pages, with what each was asked for.
    pub fn fetch_pages(&self, id: FetchId, limit: usize) -> Result<Vec<ArchivedPage>> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        self.check_may_see(self.stored_fetch(id)?.customer.as_ref())?;
        let steps = FetchStep::last(backend, tenant, id)?.map_or(0, |step| step.number);
        let mut pages = FetchStep::pages(backend, tenant, id, 1..steps + 1)?;
        pages.truncate(limit);
        Ok(pages)
    }

    /// A page of that fetch as it came, by its name or id. The one that parked the fetch is named in its failure.
    pub fn fetch_payload(&self, id: FetchId, name: &str) -> Result<Box<dyn Read + Send>> {
        let pages = self.fetch_pages(id, usize::MAX)?.into_iter().map(|page| page.payload);
        let mut pages = pages.filter(|page| page.name == name || page.id.to_string() == name).map(|page| page.id);
        let failure = self.fetch_report(id)?.reason.filter(|reason| reason.ends_with(&format!("payload {name})")));
        let payload = pages.next().or(failure.and_then(|_| name.parse::<PayloadId>().ok()));
        let payload = payload.ok_or_else(|| Error::NotFound(format!("the fetch {id} has no page {name:?}")))?;
        Ok(self.backend().data.open(&blob_names::raw(&self.tenant.id, payload), None)?)
    }
}
