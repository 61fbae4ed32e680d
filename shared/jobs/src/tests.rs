use std::cell::Cell;
use std::sync::Arc;

use offerline_ports::{ManualClock, Queue};
use offerline_records::LogHead;

use super::*;

struct Bench {
    folder: tempfile::TempDir,
    backend: Backend,
}

impl Bench {
    /// With the job `one` enqueued.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clock = Arc::new(ManualClock::new("2027-01-01T00:00:00Z".parse().unwrap()));
        let bench = Self { backend: offerline_local::open_with_clock(folder.path(), clock).unwrap(), folder };
        let enqueue = |outbox: &mut Outbox<'_>| {
            outbox.enqueue(&TenantId::default(), "one".into(), Task::Match { entry: 0 });
            Ok::<_, Error>(())
        };
        bench.jobs().transact(enqueue).unwrap();
        bench
    }

    fn jobs(&self) -> Jobs<'_> {
        Jobs::new(&self.backend)
    }

    fn job(&self) -> Stored<Job> {
        self.jobs().get(&TenantId::default(), "one").unwrap().unwrap()
    }

    fn take_message(&self) -> Option<String> {
        let delivery = self.backend.queues.receive(Queue::Match, LEASE).unwrap()?;
        self.backend.queues.acknowledge(Queue::Match, &delivery).unwrap();
        Some(delivery.body)
    }

    fn drain(&self, handler: &Handler<'_>) {
        while let Some(body) = self.take_message() {
            self.jobs().handle_message(Queue::Match, &body, handler).unwrap();
        }
    }

    fn pass_minutes(&self, minutes: u64) {
        self.backend.clock.sleep(Duration::from_secs(minutes * 60 + 1));
    }

    /// A handler whose effect can be counted.
    fn count(&self, outbox: &mut Outbox<'_>) -> Result<Next> {
        let mut counter = LogHead::load(&self.backend, &TenantId::default())?;
        counter.record.entries += 1;
        outbox.save(&counter);
        Ok(Next::Done)
    }

    fn counted(&self) -> u64 {
        LogHead::load(&self.backend, &TenantId::default()).unwrap().entries
    }
}

#[test]
fn a_lost_message_costs_a_minute_and_a_repeated_one_nothing() {
    let bench = Bench::new();
    let lost = bench.take_message().unwrap();
    assert_eq!(bench.jobs().sweep().unwrap(), 0);
    bench.pass_minutes(1);
    assert_eq!((bench.jobs().sweep().unwrap(), bench.jobs().sweep().unwrap()), (1, 0));
    bench.drain(&|_, outbox| bench.count(outbox));
    bench.jobs().handle_message(Queue::Match, &lost, &|_, outbox| bench.count(outbox)).unwrap();
    assert_eq!((bench.job().status, bench.counted()), (JobStatus::Done, 1));
}

#[test]
fn a_worker_that_outlives_its_lease_commits_nothing() {
    let bench = Bench::new();
    bench.drain(&|_, outbox| {
        bench.pass_minutes(16);
        bench.jobs().sweep()?;
        bench.drain(&|_, outbox| bench.count(outbox));
        bench.count(outbox)
    });
    assert_eq!((bench.job().status, bench.counted()), (JobStatus::Done, 1));
}

#[test]
fn a_dead_workers_job_is_taken_over_at_once_and_a_living_ones_is_not() {
    let bench = Bench::new();
    bench.take_message();
    let other = offerline_local::open_with_clock(bench.folder.path(), bench.backend.clock.clone()).unwrap();
    let (job, worker) = (bench.job(), Some(other.workers.own_name().to_owned()));
    let running = Job { status: JobStatus::Running, due_at: job.due_at + LEASE, worker, ..job.record.clone() };
    bench.jobs().replace(&job, running).unwrap();
    assert_eq!(bench.jobs().resend_startable(&Queue::ALL).unwrap(), 0);
    drop(other);
    assert_eq!(bench.jobs().resend_startable(&Queue::ALL).unwrap(), 1);
    bench.drain(&|_, outbox| bench.count(outbox));
    assert_eq!(bench.counted(), 1);
}

#[test]
fn failures_are_retried_and_then_parked_until_an_operator_retries() {
    let bench = Bench::new();
    let calls = Cell::new(0);
    for _ in 0..12 {
        bench.drain(&|_, _| {
            calls.set(calls.get() + 1);
            Err(Error::unavailable("reading", "the disk is on fire"))
        });
        bench.pass_minutes(15);
    }
    let parked = bench.jobs().parked_jobs(&TenantId::default(), 10).unwrap();
    assert_eq!((calls.get(), parked[0].failure.as_deref()), (MAX_ATTEMPTS, Some("reading: the disk is on fire")));

    let retry = |outbox: &mut Outbox<'_>| {
        outbox.retry(&parked[0]);
        Ok::<_, Error>(())
    };
    bench.jobs().transact(retry).unwrap();
    bench.drain(&|_, outbox| bench.count(outbox));
    assert_eq!(bench.counted(), 1);
}

#[test]
fn a_wait_may_outlast_the_queues_longest_delay_and_costs_no_attempt() {
    let bench = Bench::new();
    bench.drain(&|_, _| Ok(Next::Wait(Duration::from_secs(3600))));
    bench.pass_minutes(59);
    assert_eq!((bench.jobs().sweep().unwrap(), bench.take_message(), bench.job().attempts), (0, None, 0));
    bench.pass_minutes(1);
    assert_eq!(bench.jobs().sweep().unwrap(), 1);
}

#[test]
fn a_chain_stops_short_of_lambdas_loop_detection_and_the_sweep_goes_on() {
    let bench = Bench::new();
    let count_up = |job: &Job, _: &mut Outbox<'_>| match job.task {
        Task::Match { entry } if entry < 20 => Ok(Next::Continue(Task::Match { entry: entry + 1 })),
        _ => Ok(Next::Done),
    };
    bench.drain(&count_up);
    assert_eq!(bench.job().task, Task::Match { entry: MAX_HOPS.into() });
    bench.pass_minutes(0);
    bench.jobs().sweep().unwrap();
    bench.drain(&count_up);
    assert_eq!(bench.job().status, JobStatus::Done);
}

#[test]
fn dead_letters_crashes_and_unreadable_messages_end_parked() {
    let never = |_: &Job, _: &mut Outbox<'_>| -> Result<Next> { panic!("a bug") };
    let bench = Bench::new();
    bench.jobs().handle_message(Queue::DeadLetter, &bench.take_message().unwrap(), &never).unwrap();
    bench.jobs().handle_message(Queue::Parse, "<html>", &never).unwrap();
    let parked = bench.jobs().parked_jobs(&TenantId::default(), 10).unwrap();
    assert!(parked.iter().any(|job| job.id == "one"));
    assert!(parked.iter().any(|job| job.task == Task::Unreadable { body: "<html>".into() }));

    let bench = Bench::new();
    bench.drain(&never);
    assert_eq!(bench.job().failure.as_deref(), Some("the step crashed: a bug"));
}
