//! The steps. Each is written once against the ports, and runs as a Lambda function or inside the CLI.
//!
//! ```text
//!                     inbox ─┐
//! schedule, intake ─> fetch ─┴─> raw payload ─> parse ─> observe ─> tenant log ─> match
//!                                                           └─> publish, merge layers
//! ```

mod archive;
pub mod fetch;
mod inbox;
pub mod intake;
pub mod matcher;
pub mod network;
mod observe;
mod parse;
mod preview;
mod publish;
pub mod runs;
mod sales;
mod siblings;

use std::sync::Arc;

use offerline_jobs::{Jobs, LEASE, Next, Outbox};
use offerline_network::Network;
use offerline_ports::{Backend, Delivery, Error, Queue, Result};
use offerline_records::{Job, Stored, Task, Tenant};

pub use archive::NewFile;
pub use inbox::SweepReport;
pub use parse::cannot_correct;
pub use preview::Preview;

/// How many entries pass between two reports of progress.
const PROGRESS_STEP: u64 = 4096;

/// Hears how long work is getting on.
pub trait Progress: Send + Sync {
    fn start(&self, activity: &'static str, total: u64);
    fn advance(&self, amount: u64);
}

impl Progress for () {
    fn start(&self, _: &'static str, _: u64) {}
    fn advance(&self, _: u64) {}
}

#[derive(Clone)]
pub struct Pipeline {
    pub backend: Backend,
    pub network: Network,
    pub progress: Arc<dyn Progress>,
}

impl Pipeline {
    pub fn new(backend: Backend) -> Self {
        Self { backend, network: Network::from_environment(), progress: Arc::new(()) }
    }

    pub fn jobs(&self) -> Jobs<'_> {
        Jobs::new(&self.backend)
    }

    /// `Ok` means that the message can be acknowledged.
    pub fn handle_message(&self, queue: Queue, body: &str) -> Result<()> {
        self.jobs().handle_message(queue, body, &|job, outbox| self.handle(job, outbox))
    }

    /// Returns false if the job cannot start now.
    pub fn work_on(&self, job: &Stored<Job>) -> Result<bool> {
        self.jobs().work_on(job, &|job, outbox| self.handle(job, outbox))
    }

    /// Starts what is due this minute. One tenant's failure does not keep the others waiting.
    pub fn tick(&self) -> Result<()> {
        for tenant in Tenant::all(&self.backend)?.iter().filter(|tenant| tenant.settings.active) {
            for error in
                [self.tick_schedules(&tenant.id), self.tick_network(tenant)].into_iter().filter_map(Result::err)
            {
                tracing::error!(tenant = %tenant.id, %error, "the tick failed");
            }
        }
        Ok(())
    }

    /// Sends again the messages of overdue jobs, and returns how many.
    pub fn sweep_jobs(&self) -> Result<usize> {
        let resent = self.jobs().sweep()?;
        tracing::info!(resent, "jobs swept");
        Ok(resent)
    }

    /// Does what Lambda's event sources do: handles the first message that is ready. Returns whether there was one.
    pub fn work_once(&self, queues: &[Queue]) -> Result<bool> {
        for &queue in queues {
            if let Some(delivery) = self.receive_message(queue)? {
                return self.handle_delivery(queue, &delivery).map(|()| true);
            }
        }
        Ok(false)
    }

    pub fn receive_message(&self, queue: Queue) -> Result<Option<Delivery>> {
        self.backend.queues.receive(queue, LEASE)
    }

    pub fn handle_delivery(&self, queue: Queue, delivery: &Delivery) -> Result<()> {
        self.handle_message(queue, &delivery.body)?;
        self.backend.queues.acknowledge(queue, delivery)
    }

    /// Handles a message or, if there is none, makes up for lost ones. Returns whether there is more to do right now.
    pub fn work_or_recover(&self, queues: &[Queue]) -> Result<bool> {
        Ok(self.work_once(queues)? || self.jobs().resend_startable(queues)? > 0)
    }

    pub fn work_until_idle(&self, queues: &[Queue]) -> Result<()> {
        while self.work_or_recover(queues)? {}
        Ok(())
    }

    fn handle(&self, job: &Job, outbox: &mut Outbox<'_>) -> Result<Next> {
        let run = |id| runs::load(&self.backend, &job.tenant, id);
        match &job.task {
            Task::Command(command) => self.run_command(job, command, outbox),
            Task::Fetch { fetch } => self.fetch(&job.tenant, *fetch, outbox.jobs()),
            Task::PickUp { run: id } => self.pick_up(run(*id)?, outbox),
            Task::Parse { run: id } => self.parse(run(*id)?, outbox),
            Task::Observe { run: id } => self.observe(run(*id)?, outbox),
            Task::FileAway { run: id } => self.file_away(&run(*id)?.record, outbox),
            Task::Publish { run: id, pass, keep } => self.publish(&run(*id)?.record, *pass, keep.as_deref()),
            Task::MergeLayers { source } => self.merge_layers(&job.tenant, source, outbox.jobs()),
            Task::Match { entry } => self.match_offers(job, *entry, outbox),
            Task::Network(task) => self.work_on_network(job, task, outbox),
            Task::Sales(task) => self.work_on_sales(job, task, outbox),
            Task::Discard { blobs } => self.discard(blobs),
            Task::Unreadable { .. } => Err(Error::Invalid("an unreadable message cannot be run".into())),
        }
    }
}
