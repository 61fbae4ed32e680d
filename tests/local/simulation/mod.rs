//! The commit protocol under seeded faults, on the real steps and the local backend, against a model.

pub mod faults;
mod model;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use offerline_domain::TenantId;
use offerline_jobs::LEASE;
use offerline_operations::Operations;
use offerline_pipeline::Pipeline;
use offerline_ports::{ManualClock, Queue};
use offerline_records::{JobStatus, RunStatus};

use self::faults::{Faults, KINDS};
use self::model::Supplier;
use crate::line;

const SEEDS: u64 = 12;
const DAYS: usize = 9;
const SOURCES: [&str; 2] = ["acme", "bolt"];
const NO_GUARDS: &str =
    "guards = { vanished_percent = 100, zeroed_percent = 100, rejected_percent = 100, off = ['older_file'] }";

/// One step of one worker. What fails here is what a crash of that worker would leave undone.
pub fn step(pipeline: &Pipeline, rng: &mut Rng) {
    let mut queues = Queue::ALL;
    rng.shuffle(&mut queues);
    if !pipeline.work_once(&queues).unwrap_or(true) {
        pipeline.backend.clock.sleep(Duration::from_secs(rng.u64(1..300)));
        let _ = pipeline.sweep_jobs();
    }
}

fn simulate(seed: u64) -> BTreeMap<&'static str, u32> {
    let folder = tempfile::tempdir().unwrap();
    let real = offerline_local::open_with_clock(folder.path(), Arc::new(ManualClock::new(Timestamp::now()))).unwrap();
    let settings = SOURCES.map(|source| format!("[tenants.default.sources.{source}]\n{NO_GUARDS}\n"));
    offerline_operations::apply(&real, "settings", &settings.concat(), &|_| unreachable!("no source has a manifest"))
        .unwrap();
    let faults = Faults::new(seed);
    let pipeline = Pipeline::new(faults.wrap(&real));
    let operations = Operations::new(pipeline.clone(), &TenantId::default()).unwrap();

    // A stalled worker's lease runs out, and others take its job and go on, before its write arrives.
    let others = pipeline.clone();
    *faults.meanwhile.lock().unwrap() = Some(Arc::new(move || {
        others.backend.clock.sleep(LEASE + Duration::from_secs(1));
        others.sweep_jobs().unwrap();
        let mut rng = Rng::with_seed(others.backend.entropy.next());
        (0..rng.u8(1..8)).for_each(|_| step(&others, &mut rng));
    }));
    let (mut rng, mut suppliers) = (Rng::with_seed(!seed), SOURCES.map(|_| Supplier::default()));
    for day in 0..DAYS {
        for (source, supplier) in SOURCES.iter().zip(&mut suppliers) {
            let key = format!("default/inbox/{source}/{day}.csv");
            real.drop.put(&key, supplier.next_file(&mut rng).as_bytes()).unwrap();
            while pipeline.notice_upload(&key).is_err() {}
            // A run is in line with certainty once its file is archived.
            while operations
                .runs(1_000, |run| run.files.is_empty())
                .unwrap()
                .iter()
                .any(|run| run.source.as_str() == *source)
            {
                step(&pipeline, &mut rng);
            }
            if rng.bool() {
                pipeline.sweep_inboxes().unwrap();
            }
            (0..rng.u8(..6)).for_each(|_| step(&pipeline, &mut rng));
        }
    }
    *faults.meanwhile.lock().unwrap() = None;
    for _ in 0..2_000 {
        let jobs = operations.jobs(1_000).unwrap();
        assert!(jobs.iter().all(|job| job.status != JobStatus::Parked), "seed {seed}: {jobs:?}");
        if jobs.is_empty() {
            break;
        }
        step(&pipeline, &mut rng);
    }
    check(seed, &operations, &suppliers);
    faults.fired.lock().unwrap().clone()
}

fn check(seed: u64, operations: &Operations, suppliers: &[Supplier]) {
    let figures = |object: serde_json::Value| line(&object, &["price", "stock", "status"]);
    let mut products = BTreeSet::new();
    for (source, supplier) in SOURCES.iter().zip(suppliers) {
        let (source, mut history) = (source.parse().unwrap(), BTreeMap::<String, Vec<String>>::new());
        let observations = operations.each_observation(Some(&source), |it| {
            history.entry(it.key.sku.to_string()).or_default().push(figures(serde_json::json!(it)));
            Ok(())
        });
        observations.unwrap();
        assert_eq!(history, supplier.history, "seed {seed}");
        let offers = operations.each_offer(Some(&source), |offer| {
            let expected = history.remove(offer.key.sku.as_str()).unwrap().pop();
            assert_eq!(Some(figures(serde_json::json!(offer))), expected, "seed {seed}");
            products.insert((offer.key.sku, offer.product.unwrap()));
            Ok(())
        });
        offers.unwrap();
        assert_eq!(history, BTreeMap::new(), "seed {seed}: observations of offers that are not listed");
    }
    let skus: BTreeSet<_> = suppliers.iter().flat_map(|supplier| supplier.history.keys()).collect();
    let distinct: BTreeSet<_> = products.iter().map(|(_, product)| product).collect();
    assert_eq!((products.len(), distinct.len()), (skus.len(), skus.len()), "seed {seed}: one product for each part");

    let (backend, deliveries) = (&operations.pipeline.backend, DAYS * SOURCES.len());
    let runs = operations.runs(1_000, |_| true).unwrap();
    let receipts =
        operations.audit(1_000).unwrap().iter().filter(|entry| entry.action == "ING_UPLOAD_RECEIVED").count();
    let filed = backend.drop.list("default/").unwrap();
    assert_eq!([runs.len(), receipts, filed.len()], [deliveries; 3], "seed {seed}");
    assert!(filed.iter().all(|file| !file.key.contains("/inbox/")), "seed {seed}");
    let observed = runs.iter().filter(|run| run.status == RunStatus::Committed && run.outcome.counts.observations > 0);
    assert_eq!(backend.data.list("default/history/").unwrap().len(), observed.count(), "seed {seed}");
}

/// `SEEDS=500` tries more. A failure prints its seed.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap())
}

#[test]
fn any_step_may_fail_stall_or_run_twice_and_the_outcome_is_that_of_a_clean_pass() {
    let fired: Vec<_> = seeds().map(simulate).collect();
    for kind in KINDS {
        assert!(fired.iter().any(|counts| counts[kind] > 0), "no fault of the kind {kind:?} fired");
    }
}
