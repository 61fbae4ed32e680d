//! Keeps the supplier network in step with the tenant log.

mod update;

use std::time::Duration;

use offerline_domain::{SupplierId, TenantId};
use offerline_jobs::{Next, Outbox};
use offerline_ports::Result;
use offerline_records::network::{Network, NetworkTask, NextRebuild};
use offerline_records::sorted::Keep;
use offerline_records::{Head, Job, LogEntry, Run, Task, Tenant, get_or};

use self::update::Update;
use crate::Pipeline;
use crate::publish::swap_in;

pub const REBUILD_JOB: &str = "network-rebuild";
const REBUILD_EVERY: Duration = Duration::from_secs(24 * 3600);
const BATCH_LOG_ENTRIES: u64 = 100;
const BUSY_POLL: Duration = Duration::from_secs(2);

fn follow_job_id(entry: u64) -> String {
    format!("network-{entry}")
}

/// In place of one that is under way.
pub fn start_rebuild(tenant: &TenantId, outbox: &mut Outbox<'_>) {
    outbox.enqueue(tenant, REBUILD_JOB.into(), Task::Network(NetworkTask::Rebuild { after: None }));
}

impl Pipeline {
    /// Part of the transaction that commits a run.
    pub(crate) fn follow_with_network(&self, run: &Run, entry: &LogEntry, outbox: &mut Outbox<'_>) -> Result<()> {
        if entry.changes.is_some() || run.outcome.staged.as_ref().is_some_and(|staged| staged.sellers > 0) {
            let task = Task::Network(NetworkTask::Follow { entry: entry.number });
            outbox.enqueue(&run.tenant, follow_job_id(entry.number), task);
        }
        Ok(())
    }

    /// Called each minute for each active tenant. Unless the daily rebuild is due, it costs one read.
    pub fn tick_network(&self, tenant: &Tenant) -> Result<()> {
        let now = self.backend.clock.now();
        let due = || -> Result<_> {
            let next = get_or(&self.backend, NextRebuild { tenant: tenant.id.clone(), at: None })?;
            Ok(next.at.is_none_or(|at| at <= now).then_some(next))
        };
        if due()?.is_none() {
            return Ok(());
        }
        self.jobs().transact(|outbox| {
            if let Some(mut next) = due()? {
                // The first tick only sets the time.
                if next.record.at.replace(now + REBUILD_EVERY).is_some() {
                    start_rebuild(&tenant.id, outbox);
                }
                outbox.save(&next);
            }
            Ok(())
        })
    }

    pub(crate) fn work_on_network(&self, job: &Job, task: &NetworkTask, outbox: &mut Outbox<'_>) -> Result<Next> {
        let mut network = Network::load(&self.backend, &job.tenant)?;
        let done = network.entries_done;
        let last = match task {
            NetworkTask::Follow { entry } if done >= *entry => return Ok(Next::Done),
            NetworkTask::Follow { entry } => (done + BATCH_LOG_ENTRIES).min(*entry),
            NetworkTask::Rebuild { .. } => done + BATCH_LOG_ENTRIES,
        };
        let entries = LogEntry::after(&self.backend, &job.tenant, done, (last - done) as usize)?;
        // The condition on the network's item keeps it right. This only keeps two jobs from doing the same work.
        for id in entries.iter().map(|entry| follow_job_id(entry.number)).filter(|id| *id != job.id) {
            if outbox.jobs().get(&job.tenant, &id)?.is_some_and(|other| outbox.jobs().is_being_worked_on(&other)) {
                return Ok(Next::Wait(BUSY_POLL));
            }
        }
        let mut update = Update::open(&self.backend, &network)?;
        for entry in &entries {
            update.follow(entry)?;
            network.record.entries_done = entry.number;
        }
        let next = match task {
            NetworkTask::Follow { entry } => (last < *entry).then(|| task.clone()),
            NetworkTask::Rebuild { after } => self
                .rebuild_next(&job.tenant, after.as_ref(), &mut update)?
                .map(|supplier| NetworkTask::Rebuild { after: Some(supplier) }),
        };
        let segment = update.write(network.new_blob(&self.backend))?;
        network.record.index.0.extend(segment);
        if let Some(due) = network.index.due_for_merge() {
            let merged = due.merge_into(&self.backend, network.new_blob(&self.backend), Keep::Newest(|_| None))?;
            self.discard_later(&job.tenant, swap_in(&mut network.record.index, &due, merged.as_ref()), outbox);
        }
        outbox.save(&network);
        Ok(next.map_or(Next::Done, |task| Next::Continue(Task::Network(task))))
    }

    /// Returns the supplier that it rebuilt, if one was left.
    fn rebuild_next(
        &self,
        tenant: &TenantId,
        after: Option<&SupplierId>,
        update: &mut Update<'_>,
    ) -> Result<Option<SupplierId>> {
        let mut heads = Head::all(&self.backend, tenant)?;
        let next = heads.iter().map(|head| &head.supplier).filter(|supplier| Some(*supplier) > after).min().cloned();
        if let Some(supplier) = &next {
            heads.retain(|head| head.supplier == *supplier);
            update.rebuild(supplier, &heads)?;
        }
        Ok(next)
    }
}
