//! Many workers on one credential, on a clock that moves only when all of them sleep.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind::{Full, Skus};
use offerline_pipeline::Pipeline;
use offerline_pipeline::fetch::{Purpose, Wish};
use offerline_ports::{Clock, Queue};
use offerline_records::{Priority, Source, Trigger};

use super::*;
use crate::support::supplier::{Answer, Call};

const WORKERS: usize = 16;

struct Lockstep {
    time: Mutex<Time>,
    moved: Condvar,
}

struct Time {
    now: Timestamp,
    threads: usize,
    alarms: Vec<Timestamp>,
}

impl Lockstep {
    fn move_on_if_all_sleep(&self, time: &mut Time) {
        if let Some(next) = time.alarms.iter().min().filter(|_| time.alarms.len() >= time.threads) {
            time.now = *next;
            time.alarms.retain(|alarm| *alarm > time.now);
            self.moved.notify_all();
        }
    }
}

impl Clock for Lockstep {
    fn now(&self) -> Timestamp {
        self.time.lock().unwrap().now
    }

    fn sleep(&self, duration: Duration) {
        let mut time = self.time.lock().unwrap();
        let alarm = time.now + duration.max(Duration::from_millis(1));
        time.alarms.push(alarm);
        self.move_on_if_all_sleep(&mut time);
        drop(self.moved.wait_while(time, |time| time.now < alarm));
    }
}

/// Takes a thread out of the lockstep and ends the others, even if it panics.
struct Leaving<'a>(&'a Lockstep, &'a AtomicBool);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.1.store(true, Ordering::SeqCst);
        let mut time = self.0.time.lock().unwrap();
        time.threads -= 1;
        self.0.move_on_if_all_sleep(&mut time);
    }
}

/// Works the fetch queue as Lambda would, until every fetch has ended. `each_second` gets the seconds that have passed.
fn work_together(items: usize, mut each_second: impl FnMut(u64, &Rig)) -> (Rig, Supplier<Acme>) {
    let mut rig = Rig::new();
    let time = Time { now: rig.clock.now(), threads: WORKERS + 1, alarms: Vec::new() };
    let clock = Arc::new(Lockstep { time: Mutex::new(time), moved: Condvar::new() });
    let acme = Acme::start(clock.clone(), items);
    configure(&rig, &acme, ONE_ACCOUNT);
    let backend = offerline_local::open_with_clock(&rig.offerline.folder.path().join("data"), clock.clone()).unwrap();
    rig.pipeline = Pipeline { backend, ..rig.pipeline };
    each_second(0, &rig);

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                let _leaving = Leaving(&clock, &is_over);
                while !is_over.load(Ordering::SeqCst) {
                    if !rig.pipeline.work_once(&[Queue::Fetch]).unwrap() {
                        clock.sleep(Duration::from_secs(1));
                    }
                }
            });
        }
        let _leaving = Leaving(&clock, &is_over);
        for second in 1..1_000 {
            clock.sleep(Duration::from_secs(1));
            each_second(second, &rig);
            if second % 60 == 0 {
                rig.pipeline.sweep_jobs().unwrap();
            }
            if second % 20 == 0 && rig.fetches().iter().all(|fetch| fetch["ended_at"].is_string()) {
                break;
            }
        }
    });
    (rig, acme)
}

#[test]
fn sixteen_workers_share_one_login_and_use_the_budget_without_passing_it() {
    const CALLS_EACH: usize = 8;
    let skus: Vec<_> = (1..=WORKERS * CALLS_EACH * 2).map(|number| acme::sku(number).into()).collect();
    let (rig, acme) = work_together(skus.len(), |second, rig| {
        let (backend, tenant) = (&rig.pipeline.backend, Default::default());
        for target in skus.chunks(CALLS_EACH * 2).filter(|_| second == 0) {
            let (purpose, priority, trigger) = (Purpose::Tenant, Priority::Normal, Trigger::Operator);
            let wish = Wish { kind: None, target: target.into(), purpose, priority, trigger, at: backend.clock.now() };
            rig.pipeline
                .request_fetch(&Source::load(backend, &tenant, &"acme".parse().unwrap()).unwrap(), &wish)
                .unwrap();
        }
    });

    assert_eq!(lines(&rig.fetches(), &["status"]), ["completed"; WORKERS]);
    let (over_budget, logins, served) = acme.with(|it| (it.over_budget, it.logins.clone(), it.served.clone()));
    assert_eq!((over_budget, logins.len(), served.len()), (0, 1, WORKERS * CALLS_EACH));
    let allowed = served[served.len() - 1].1.duration_since(logins[0].1).as_secs_f64() + 1.0;
    let used = served.len() as f64 / allowed;
    println!("{:.1}% of the budget was used", used * 100.0);
    assert!(used >= 0.9);
}

#[test]
fn high_priority_work_overtakes_a_running_sync() {
    let urgent: Vec<String> = (1..=20).map(acme::sku).collect();
    let (rig, acme) = work_together(60, |second, rig| match second {
        0 => drop(rig.ask("acme", Full, &[])),
        10 => drop(rig.ask("acme", Skus, &urgent.iter().map(String::as_str).collect::<Vec<_>>())),
        _ => {}
    });

    assert_eq!(lines(&rig.fetches(), &["status"]), ["completed"; 2]);
    let mut paths: Vec<String> = acme.calls().into_iter().map(|call| call.path).collect();
    assert_eq!((paths.len(), acme.with(|it| it.over_budget)), (1 + 30 + 10, 0));
    paths.dedup();
    assert_eq!(paths, ["/login", "/items", "/prices", "/items"]);
}

#[test]
fn retry_after_holds_back_every_job_of_the_credential_and_costs_no_attempt() {
    let (rig, acme) = start(4, ONE_ACCOUNT);
    rig.fetch("acme", Full, &[]);
    let (clock, mut closed_until, mut refusals) = (rig.clock.clone(), rig.clock.now(), 0);
    acme.with(|it| {
        it.mishap = Box::new(move |_| {
            assert!(clock.now() >= closed_until, "a call came too soon");
            refusals += 1;
            closed_until = if refusals <= 12 { clock.now() + 30 * MINUTE } else { closed_until };
            (refusals <= 12).then(|| Answer::json(429, json!({})).with("retry-after", 1_800))
        });
    });
    let asked = [rig.ask("acme", Skus, &["A001"]), rig.ask("acme", Skus, &["A002"])].concat();
    assert_eq!(asked.into_iter().map(|id| line(&rig.finish(id), &["status"])).collect::<Vec<_>>(), ["completed"; 2]);
}

#[test]
fn a_supplier_that_never_allows_a_call_is_asked_less_and_less_and_then_parked() {
    let (rig, acme) = start(4, ONE_ACCOUNT);
    let refusal = |seconds: u32| {
        move |call: &Call| (call.path != "/login").then(|| Answer::json(429, json!({})).with("retry-after", seconds))
    };
    acme.with(|it| it.mishap = Box::new(refusal(1)));
    let trial = rig.finish(rig.operations().start_trial(&"acme".parse().unwrap(), &Default::default()).unwrap());
    assert!(trial["status"] == "failed" && trial["reason"].as_str().unwrap().contains("no more calls"), "{trial}");

    let fetch = rig.ask("acme", Full, &[])[0];
    rig.run_for(30 * MINUTE);
    assert!(acme.calls().len() < 40);
    acme.with(|it| it.mishap = Box::new(refusal(6 * 3600)));
    let parked = rig.finish(fetch);
    assert!(
        parked["status"] == "parked" && parked["reason"].as_str().unwrap().contains("no call for 72 hours"),
        "{parked}"
    );
}
