//! A fetch that is cut off anywhere loses and doubles nothing.

use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use jiff::SignedDuration;
use offerline_domain::fetch::FetchKind::Incremental;
use offerline_jobs::LEASE;
use offerline_pipeline::Pipeline;
use offerline_ports::SystemClock;

use super::*;
use crate::simulation::faults::{Faults, KINDS};
use crate::simulation::{seeds, step};

const PAGES: usize = 6;

#[test]
fn a_process_that_is_killed_at_any_page_goes_on_from_that_page() {
    let rig = Rig::new();
    let acme = Acme::start(Arc::new(SystemClock), PAGES * 2);
    configure(&rig, &acme, &format!("{ONE_ACCOUNT}\nbudgets.calls = {{ calls = 500, per = '1s' }}"));
    let running = Arc::new(Mutex::new(None::<Child>));
    for page in 1..=PAGES {
        let (victim, (sender, killed)) = (running.clone(), std::sync::mpsc::channel());
        acme.with(|it| {
            it.spacing = SignedDuration::ZERO;
            it.mishap = Box::new(move |call| {
                if let Some(mut child) = victim.lock().unwrap().take_if(|_| call.query("page") == page.to_string()) {
                    sender.send(child.kill().and_then(|()| child.wait())).unwrap();
                }
                None
            });
        });
        let mut slot = running.lock().unwrap();
        *slot = Some(rig.offerline.command(&["refresh", "acme"]).stdout(Stdio::null()).spawn().unwrap());
        drop(slot);
        assert!(!killed.recv_timeout(MINUTE).unwrap().unwrap().success());
    }

    let report = rig.offerline.list(&["refresh", "acme"]).remove(0);
    assert_eq!(outcome(&report), "completed - full: committed 12 0 0");
    assert_eq!(line(&report, &["pages", "joined", "runs/0/rows/read"]), "6 6 12");
    let each_page_twice = (1..=PAGES).flat_map(|page| [format!("items {page}"), format!("items {page}")]);
    assert_eq!(calls(&acme)[1..], each_page_twice.collect::<Vec<_>>());
    assert_eq!(rig.offerline.export(&["observations"]).len(), 12);
}

fn simulate(seed: u64) -> Vec<&'static str> {
    let (rig, acme) = start(PAGES * 2, ONE_ACCOUNT);
    let faults = Faults::new(seed);
    let faulty = Pipeline { backend: faults.wrap(&rig.pipeline.backend), ..rig.pipeline.clone() };
    let others = faulty.clone();
    *faults.meanwhile.lock().unwrap() = Some(Arc::new(move || {
        others.backend.clock.sleep(LEASE + Duration::from_secs(1));
        others.sweep_jobs().unwrap();
        let mut rng = Rng::with_seed(others.backend.entropy.next());
        (0..rng.u8(1..8)).for_each(|_| step(&others, &mut rng));
    }));

    let (mut rng, mut expected) = (Rng::with_seed(!seed), Vec::new());
    expected.extend((1..=PAGES * 2).map(|number| format!("{} 100", acme::sku(number))));
    for day in 0..4 {
        let id = rig.ask("acme", Incremental, &[])[0];
        let has_ended = |report: &offerline_operations::FetchReport| {
            report.ended_at.is_some() && report.runs.iter().all(|run| run.finished_at.is_some())
        };
        while let Some(report) = Some(rig.operations().fetch_report(id).unwrap()).filter(|it| !has_ended(it)) {
            // Many faults in a row may park a job, and a person then retries it.
            for job in rig.pipeline.jobs().parked_jobs(&Default::default(), 10).unwrap() {
                assert!(job.attempts >= offerline_jobs::MAX_ATTEMPTS, "seed {seed}: {job:?} {report:?}");
                rig.operations().retry_job(&job.id).unwrap();
            }
            step(&faulty, &mut rng);
        }
        let report = json!(rig.operations().fetch_report(id).unwrap());
        let read = if day == 0 { format!("{PAGES} {}", PAGES * 2) } else { "1 1".into() };
        assert_eq!(line(&report, &["pages", "runs/0/rows/read"]), read, "seed {seed}");
        let sku = acme::sku(rng.usize(1..=PAGES * 2));
        acme.with(|it| it.reprice(&sku, 101 + day));
        expected.extend((day < 3).then(|| format!("{sku} {}", 101 + day)));
    }
    *faults.meanwhile.lock().unwrap() = None;

    expected.sort();
    assert_eq!(lines(&rig.offerline.export(&["observations"]), &["sku", "price"]), expected, "seed {seed}");
    assert_eq!(rig.offerline.list(&["runs"]).len(), 4, "seed {seed}");
    let fired = faults.fired.lock().unwrap();
    fired.iter().filter(|(_, count)| **count > 0).map(|(kind, _)| *kind).collect()
}

#[test]
fn any_write_of_a_fetch_may_fail_stall_or_lose_its_reply() {
    let fired: Vec<_> = seeds().flat_map(simulate).collect();
    assert!(KINDS.iter().all(|kind| fired.contains(kind)), "{fired:?}");
}
