//! The real steps in this process, on SQLite and files and a clock that moves only when nothing is left to do.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_domain::{FetchId, TenantId};
use offerline_network::Network;
use offerline_operations::{FetchStatus, Operations, Refresh};
use offerline_pipeline::Pipeline;
use offerline_ports::{Clock, ManualClock, Queue};
use offerline_records::Task;
use serde_json::{Value, json};

use crate::support::Offerline;

/// Later steps first, as a stack's are seldom behind its fetches.
pub const QUEUES: [Queue; 5] = [Queue::Observe, Queue::Parse, Queue::Inbox, Queue::Match, Queue::Fetch];
const MINUTE: Duration = Duration::from_secs(60);
/// Only bounds a test that is failing.
const MAX_WAITS: usize = 20_000;

pub struct Rig {
    /// The binary, on the same data and the real clock.
    pub offerline: Offerline,
    pub clock: Arc<ManualClock>,
    pub pipeline: Pipeline,
}

impl Rig {
    /// Starts on the current minute, so that the binary finds what it stores neither stale nor from the future.
    pub fn new() -> Self {
        Self::starting_at(Timestamp::from_second(Timestamp::now().as_second() / 60 * 60).unwrap())
    }

    pub fn starting_at(start: Timestamp) -> Self {
        let (offerline, clock) = (Offerline::local(), Arc::new(ManualClock::new(start)));
        let backend = offerline_local::open_with_clock(&offerline.folder.path().join("data"), clock.clone()).unwrap();
        Self { offerline, clock, pipeline: Pipeline { network: Network::new("127.0.0.1"), ..Pipeline::new(backend) } }
    }

    pub fn operations(&self) -> Operations {
        Operations::new(self.pipeline.clone(), &TenantId::default()).unwrap()
    }

    /// Of one of the default tenant's credentials.
    pub fn secret(&self, credential: &str, text: &str) {
        let path = self.offerline.write(format!("data/secrets/default/{credential}"), text);
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
    }

    /// Manifests go beside it, through `offerline.write`.
    #[track_caller]
    pub fn configure(&self, configuration: &str) {
        let applied = self.offerline.apply(configuration);
        assert!(applied.is_array(), "{applied}");
    }

    /// Starts fetches without working on them.
    #[track_caller]
    pub fn ask(&self, source: &str, kind: FetchKind, ids: &[&str]) -> Vec<FetchId> {
        let refresh =
            Refresh { kind: Some(kind), target: ids.iter().copied().map(Into::into).collect(), credential: None };
        let asked = self.operations().refresh(&source.parse().unwrap(), &refresh).unwrap();
        asked.into_iter().map(|asked| asked.fetch).collect()
    }

    /// The first fetch's report, once all that this starts have ended or are parked. `source` may name a stream.
    #[track_caller]
    pub fn fetch(&self, source: &str, kind: FetchKind, ids: &[&str]) -> Value {
        self.ask(source, kind, ids).into_iter().map(|id| self.finish(id)).collect::<Vec<_>>().remove(0)
    }

    /// Goes through every wait and retry. Schedules do not tick meanwhile.
    pub fn finish(&self, id: FetchId) -> Value {
        for _ in 0..MAX_WAITS {
            self.work();
            let report = self.operations().fetch_report(id).unwrap();
            if report.ended_at.is_some() || report.status == FetchStatus::Parked {
                return json!(report);
            }
            self.skip_to_next_job(self.clock.now() + 60 * MINUTE);
        }
        panic!("the fetch does not end: {}", json!(self.operations().fetch_report(id).unwrap()));
    }

    /// Does all that needs no wait.
    pub fn work(&self) {
        self.pipeline.work_until_idle(&QUEUES).unwrap();
        let parked = self.pipeline.jobs().parked_jobs(&TenantId::default(), 100).unwrap();
        let is_for_a_person =
            |task: &Task| matches!(task, Task::Fetch { .. } | Task::Command { .. } | Task::Unreadable { .. });
        assert!(parked.iter().all(|job| is_for_a_person(&job.task)), "{parked:?}");
    }

    /// With a tick now and at each full minute.
    pub fn run_for(&self, duration: Duration) {
        let (end, mut next_tick) = (self.clock.now() + duration, self.clock.now());
        while self.clock.now() < end {
            if self.clock.now() >= next_tick {
                self.pipeline.tick().unwrap();
                next_tick = Timestamp::from_second(self.clock.now().as_second() / 60 * 60).unwrap() + MINUTE;
            }
            self.work();
            self.skip_to_next_job(next_tick.min(end));
        }
    }

    fn skip_to_next_job(&self, at_most: Timestamp) {
        let jobs = self.pipeline.jobs().unfinished(Timestamp::MAX, 1_000).unwrap();
        let next = jobs.iter().map(|job| job.due_at).fold(at_most, Ord::min);
        self.clock.sleep(next.duration_since(self.clock.now()).try_into().unwrap_or_default());
    }
}
