//! Keeps the supplier network in step with the tenant log.

use offerline_jobs::{Next, Outbox};
use offerline_ports::Result;
use offerline_records::network::NetworkTask;
use offerline_records::{Job, LogEntry, Run, Tenant};

use crate::Pipeline;

impl Pipeline {
    /// Part of the transaction that commits a run.
    pub(crate) fn follow_with_network(&self, _: &Run, _: &LogEntry, _: &mut Outbox<'_>) -> Result<()> {
        Ok(())
    }

    /// Called each minute for each active tenant.
    pub fn tick_network(&self, _: &Tenant) -> Result<()> {
        Ok(())
    }

    pub(crate) fn work_on_network(&self, _: &Job, _: &NetworkTask, _: &mut Outbox<'_>) -> Result<Next> {
        Ok(Next::Done)
    }
}
