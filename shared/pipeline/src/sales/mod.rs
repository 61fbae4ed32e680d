//! Orders and sales on their way through parse and observe.

use offerline_jobs::{Next, Outbox};
use offerline_ports::Result;
use offerline_records::Job;
use offerline_records::sales::SalesTask;

use crate::Pipeline;

impl Pipeline {
    pub(crate) fn work_on_sales(&self, _: &Job, _: &SalesTask, _: &mut Outbox<'_>) -> Result<Next> {
        Ok(Next::Done)
    }
}
