//! Many commands, each sent twice, under faults and crashes. `COMMANDS=10000` sends more.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;
use jiff::Timestamp;
use offerline_domain::Number;
use offerline_jobs::{LEASE, MAX_ATTEMPTS};
use offerline_records::loyalty::EntryKind;

use super::*;
use crate::simulation::faults::{Faults, KINDS};

const AT_A_TIME: u64 = 16;
const CRASH_ONE_IN: u32 = 30;
/// Each takes 16 minutes, and all of them less time than the holds last.
const MAX_LONG_STALLS: usize = 2_000;
/// These have enough for all that they spend.
const RICH: [&str; 6] = ["r0", "r1", "r2", "r3", "r4", "r5"];
/// These have 100, and try to spend 7 again and again.
const POOR: [&str; 2] = ["p0", "p1"];
const RICH_CENTS: i64 = 1_000_000_000;

pub fn count() -> usize {
    std::env::var("COMMANDS").map_or(400, |count| count.parse().unwrap())
}

fn points(cents: i64) -> Number {
    format!("{}.{:02}", cents / 100, cents % 100).parse().unwrap()
}

/// The bodies, and each rich member's balance and held points in cents once all have run.
fn plan(count: usize, expires_at: Timestamp) -> (Vec<String>, BTreeMap<&'static str, (i64, i64)>) {
    let (mut rng, mut bodies) = (Rng::with_seed(1), Vec::new());
    let mut expected = BTreeMap::from(RICH.map(|customer| (customer, (RICH_CENTS, 0))));
    while bodies.len() < count {
        let (reference, customer, cents) =
            (format!("order {}", bodies.len()), rng.choice(RICH).unwrap(), rng.i64(2..10_000));
        let (balance, held) = expected.get_mut(customer).unwrap();
        let mut add = |kind, customer, cents: Option<i64>| {
            let changes = json!({
                "customer_id": customer, "reference": reference, "amount": cents.map(points),
                "expires_at": (kind == "HOLD").then_some(expires_at),
            });
            bodies.push(command(&bodies.len().to_string(), kind, "", changes));
        };
        match rng.u8(..10) {
            0..3 => {
                add("ACCRUE", customer, Some(cents));
                *balance += cents;
            }
            // The second is a sender's own repeat, under a new id.
            kind @ 3..5 => {
                (2..kind).for_each(|_| add("REDEEM", customer, Some(cents)));
                *balance -= cents;
            }
            kind @ 5..8 => {
                add("HOLD", customer, Some(cents));
                match kind {
                    5 => *held += cents,
                    6 => add("RELEASE", customer, None),
                    _ => {
                        add("CAPTURE", customer, Some(cents / 2));
                        *balance -= cents / 2;
                    }
                }
            }
            kind => add(if kind == 8 { "REDEEM" } else { "HOLD" }, rng.choice(POOR).unwrap(), Some(700)),
        }
    }
    (bodies, expected)
}

/// A worker whose writes fail, stall and lose their replies, and which may die just before or after any of them.
fn unreliable(rig: &Rig, seed: u64, crashes: &Arc<AtomicUsize>, stalls: &Arc<AtomicUsize>) -> (Pipeline, Arc<Faults>) {
    let (faults, others, stalls) = (Faults::new(seed), rig.pipeline.clone(), stalls.clone());
    *faults.meanwhile.lock().unwrap() = Some(Arc::new(move || {
        if stalls.fetch_add(1, Relaxed) < MAX_LONG_STALLS {
            others.backend.clock.sleep(LEASE + MINUTE);
        }
        others.sweep_jobs().unwrap();
        for _ in 0..3 {
            others.work_once(&[Queue::Fetch]).unwrap();
        }
    }));
    let (rng, crashes) = (Mutex::new(Rng::with_seed(!seed)), crashes.clone());
    let may_crash = move || {
        if rng.lock().unwrap().u32(..CRASH_ONE_IN * 2) == 0 {
            crashes.fetch_add(1, Relaxed);
            resume_unwind(Box::new("crash"));
        }
    };
    let write_or_crash = move |write: &dyn Fn() -> Result<()>| {
        may_crash();
        write().inspect(|()| may_crash())
    };
    (intercept(&faults.wrap(&rig.pipeline.backend), Box::new(write_or_crash)), faults)
}

/// Nothing if it failed or crashed.
fn survive<T>(step: impl FnOnce() -> Result<T>) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(outcome) => outcome.ok(),
        Err(panic) if panic.downcast_ref() == Some(&"crash") => None,
        Err(panic) => resume_unwind(panic),
    }
}

/// Replays the statement, which must never be overdrawn. Returns its funds and the commands that made its entries.
fn audit(rig: &Rig, customer: &str) -> ((Number, Number), Vec<String>) {
    let (operations, mut entries) = (rig.operations(), Vec::<offerline_records::loyalty::Entry>::new());
    while entries.last().is_none_or(|entry| entry.number > 1) {
        entries
            .extend(operations.statement(&label(customer), None, entries.last().map(|it| it.number), 1_000).unwrap());
    }
    let (mut balance, mut held, mut holds) = (Number::ZERO.0, Number::ZERO.0, BTreeMap::new());
    for (number, entry) in (1..).zip(entries.iter().rev()) {
        match entry.kind {
            EntryKind::Accrue => balance += entry.amount.0,
            EntryKind::Redeem | EntryKind::Capture => balance -= entry.amount.0,
            EntryKind::Hold => held += *holds.entry(&entry.reference).or_insert(entry.amount.0),
            EntryKind::Release | EntryKind::Expire => {}
        }
        if matches!(entry.kind, EntryKind::Capture | EntryKind::Release | EntryKind::Expire) {
            held -= holds.remove(&entry.reference).unwrap();
        }
        assert_eq!((entry.number, entry.after.balance.0, entry.after.held.0), (number, balance, held));
        assert!(balance >= held && !held.is_sign_negative(), "{entry:?}");
    }
    let funds = operations.member(&label(customer)).unwrap().sub_accounts[0].funds;
    assert_eq!((funds.balance.0, funds.held.0, funds.available.0), (balance, held, balance - held));
    ((funds.balance, funds.held), entries.into_iter().filter_map(|entry| entry.event_id).collect())
}

fn with_members() -> Rig {
    let rig = Rig::new();
    for (customer, cents) in RICH.map(|it| (it, RICH_CENTS)).into_iter().chain(POOR.map(|it| (it, 10_000))) {
        rig.operations().create_member(&label(customer), None).unwrap();
        let opening = json!({"customer_id": customer, "reference": "opening", "accrue": points(cents)});
        let opening = offerline_operations::loyalty::Posting::Purchase(serde_json::from_value(opening).unwrap());
        rig.operations().post_to_ledger(Channel::Http, &opening).unwrap();
    }
    rig
}

/// Runs what is left. Only a poor member's command may stay parked, so a person retries any other.
fn settle_and_check(rig: &Rig, count: usize, expected: &BTreeMap<&str, (i64, i64)>) {
    let (operations, mut retried) = (rig.operations(), 0);
    for round in 0.. {
        assert!(round < 100, "the commands do not end");
        rig.clock.sleep(LEASE + MINUTE);
        rig.pipeline.work_until_idle(&[Queue::DeadLetter, Queue::Fetch]).unwrap();
        for job in rig.pipeline.jobs().parked_jobs(&TenantId::default(), usize::MAX).unwrap() {
            let (header, failure) = (&job.task.command().unwrap().header, job.failure.as_ref().unwrap());
            if !failure.starts_with("loyalty_insufficient_funds") {
                let causes = ["loyalty_hold_not_found", "its message was dead-lettered"];
                let is_bad_luck = job.attempts >= MAX_ATTEMPTS || causes.iter().any(|it| failure.starts_with(it));
                assert!(is_bad_luck, "{job:?}");
                operations.retry_command(&header.event_id).unwrap();
                retried += 1;
            }
        }
        if rig.pipeline.jobs().unfinished(Timestamp::MAX, 1).unwrap().is_empty() {
            break;
        }
    }

    let mut entered = Vec::new();
    for customer in RICH.into_iter().chain(POOR) {
        let ((balance, held), event_ids) = audit(rig, customer);
        match expected.get(customer) {
            Some(cents) => assert_eq!((balance, held), (points(cents.0), points(cents.1)), "{customer}"),
            None => assert_eq!((Number(balance.0 - held.0), event_ids.len()), (points(200), 14), "{customer}"),
        }
        entered.extend(event_ids);
    }
    let (mut posted, mut parked) = (Vec::new(), 0);
    for id in (0..count).map(|number| number.to_string()) {
        let shown = rig.shown(&id);
        match line(&shown, &["status", "result/repeated"]).as_str() {
            "DONE false" => posted.push(id),
            "DONE true" => {}
            "PARKED -" if POOR.iter().any(|it| shown["customer_id"] == *it) => parked += 1,
            _ => panic!("{shown}"),
        }
    }
    entered.sort();
    posted.sort();
    assert_eq!(entered, posted);
    let totals = JobStatus::ALL.map(|status| operations.commands(Some(status), 10_000, 1).unwrap().total);
    assert_eq!(totals, [0, 0, count - parked, parked].map(|total| total.min(10_000)));
    println!(
        "{count} commands: {} posted, {parked} parked without funds, {retried} retried by an operator",
        posted.len()
    );
}

#[test]
fn commands_sent_twice_under_faults_and_crashes_leave_exact_balances() {
    let (rig, tenant) = (with_members(), TenantId::default());
    let (bodies, expected) = plan(count(), rig.clock.now() + 89 * DAY);
    let count = bodies.len();
    let bodies: Vec<_> = bodies.iter().flat_map(|body| [body, body]).collect();
    let (next, crashes, stalls) = (AtomicUsize::new(0), Arc::default(), Arc::default());
    let workers: Vec<_> = (0..AT_A_TIME).map(|seed| unreliable(&rig, seed, &crashes, &stalls)).collect();
    thread::scope(|scope| {
        for (worker, _) in &workers {
            scope.spawn(|| {
                while let Some(body) = bodies.get(next.fetch_add(1, Relaxed)) {
                    // A broker delivers a message until it is acknowledged.
                    while survive(|| worker.take_from_broker(&tenant, body)).is_none() {}
                    while survive(|| worker.work_once(&[Queue::DeadLetter, Queue::Fetch])) != Some(false) {}
                }
            });
        }
    });

    settle_and_check(&rig, count, &expected);
    let fired = |kind| workers.iter().map(|(_, faults)| faults.fired.lock().unwrap()[kind]).sum::<u32>();
    let fired = KINDS.map(|kind| (kind, fired(kind)));
    println!("{crashes:?} crashes, {fired:?}");
    assert!(crashes.load(Relaxed) > 0 && fired.iter().all(|(_, count)| *count > 0));
}

#[test]
fn a_server_that_is_killed_again_and_again_posts_each_command_once() {
    let rig = with_members();
    let (bodies, expected) = plan(400, rig.clock.now() + 89 * DAY);
    bodies.iter().for_each(|body| drop(rig.by_http(body)));
    let done = || rig.operations().commands(Some(JobStatus::Done), 1, 1).unwrap().total;
    for enough in [10, 60, 110, 160] {
        let mut server = rig.offerline.command(&["serve"]).stderr(Stdio::null()).spawn().unwrap();
        while done() < enough && server.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(5));
        }
        server.kill().and_then(|()| server.wait()).unwrap();
        assert!(done() >= enough);
    }
    settle_and_check(&rig, bodies.len(), &expected);
}
