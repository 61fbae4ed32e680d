//! One party reads, another acts, and only then the first one writes.

use std::sync::{Barrier, Mutex};
use std::thread;

use offerline_operations::loyalty::Posting;
use offerline_ports::{Error, ManualClock};

use super::*;

/// `other` runs just before that backend's first write.
fn overtaken(backend: &Backend, other: impl FnOnce() + Send + 'static) -> Pipeline {
    let other = Mutex::new(Some(other));
    intercept(
        backend,
        Box::new(move |write| {
            other.lock().unwrap().take().into_iter().for_each(|other| other());
            write()
        }),
    )
}

/// Returns a backend by whose clock the commands' time has not come, while by the rig's it has.
fn schedule(rig: &Rig, count: usize) -> Backend {
    let early = Backend { clock: Arc::new(ManualClock::new(rig.clock.now())), ..rig.pipeline.backend.clone() };
    for number in 0..count {
        rig.by_http(&command(&number.to_string(), "ACCRUE", "1", json!({"execute_at": rig.clock.now() + 10 * MINUTE})));
    }
    rig.clock.sleep(10 * MINUTE);
    early
}

#[test]
fn a_cancel_loses_to_a_worker_that_writes_first() {
    let rig = start();
    let (early, worker) = (schedule(&rig, 1), rig.pipeline.clone());
    let operator = overtaken(&early, move || worker.work_until_idle(&[Queue::Fetch]).unwrap());
    assert_eq!(answer(operations(&operator).cancel_command("0", "withdrawn")), "intake_command_not_scheduled");
    assert_eq!([line(&rig.shown("0"), &["result/outcome"]), rig.funds("ann")], ["posted", "main 1 0 1"]);
    assert!(rig.operations().audit(10).unwrap().iter().all(|entry| entry.action != "COMMAND_CANCELLED"));
}

#[test]
fn a_worker_loses_to_a_cancel_that_writes_first() {
    let rig = start();
    let operator = operations(&Pipeline::new(schedule(&rig, 1)));
    let worker = overtaken(&rig.pipeline.backend, move || drop(operator.cancel_command("0", "withdrawn").unwrap()));
    worker.work_until_idle(&[Queue::Fetch]).unwrap();
    assert_eq!([line(&rig.shown("0"), &["result/outcome"]), rig.funds("ann")], ["cancelled", "main 0 0 0"]);
}

#[test]
fn a_cancel_that_races_the_worker_has_one_winner() {
    let (rig, count) = (start(), stress::count() / 10);
    let (operator, together) = (operations(&Pipeline::new(schedule(&rig, count))), Barrier::new(2));
    let mut posted = 0;
    for id in (0..count).map(|number| number.to_string()) {
        let (cancel, job) = (|| answer(operator.cancel_command(&id, "withdrawn")), line(&rig.shown(&id), &["job"]));
        let message = json!({"tenant": "default", "job": job, "hops": 1}).to_string();
        let answer = thread::scope(|scope| {
            scope.spawn(|| {
                together.wait();
                rig.pipeline.handle_message(Queue::Fetch, &message).unwrap();
            });
            together.wait();
            cancel()
        });
        let has_lost = answer == "intake_command_not_scheduled";
        assert_eq!(rig.shown(&id)["result"]["outcome"], if has_lost { "posted" } else { "cancelled" }, "{answer}");
        posted += usize::from(has_lost);
    }
    rig.work();
    assert_eq!(rig.funds("ann"), format!("main {posted} 0 {posted}"));
    println!("of {count} races the worker won {posted}");
}

fn redeem(reference: &str) -> Posting {
    let purchase = json!({"customer_id": "ann", "reference": reference, "redeem": "10"});
    Posting::Purchase(serde_json::from_value(purchase).unwrap())
}

#[test]
fn two_tills_cannot_spend_the_same_points_and_twins_spend_them_once() {
    for (reference, expected) in [("theirs", "loyalty_insufficient_funds"), ("ours", "true")] {
        let rig = start();
        rig.by_queue(&command("1", "ACCRUE", "10", json!({})));
        let other = rig.operations();
        let till = overtaken(&rig.pipeline.backend, move || {
            drop(other.post_to_ledger(Channel::Http, &redeem(reference)).unwrap())
        });
        let receipt = operations(&till).post_to_ledger(Channel::Http, &redeem("ours"));
        assert_eq!(receipt.map_or_else(|error| error.code().into(), |it| it.repeated.to_string()), expected);
        assert_eq!(rig.funds("ann"), "main 0 0 0");
    }
}

#[test]
fn a_till_whose_reply_is_lost_gets_the_first_answer_when_it_asks_again() {
    let rig = start();
    rig.by_queue(&command("1", "ACCRUE", "10", json!({})));
    let deaf =
        intercept(&rig.pipeline.backend, Box::new(|write| write().and(Err(Error::unavailable("writing", "no reply")))));
    assert_eq!(answer(operations(&deaf).post_to_ledger(Channel::Http, &redeem("r"))), "storage_failed");
    let again = answer(rig.operations().post_to_ledger(Channel::Http, &redeem("r")));
    assert_eq!(line(&again, &["repeated", "entries/0/number", "entries/0/balance"]), "true 2 0");
}
