use std::io;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use offerline_pipeline::{NewFile, Pipeline};
use offerline_ports::{Backend, Delivery, MAX_RECEIVES, ManualClock, Queue, Queues, Result};
use serde_json::Value;

use crate::emulator::{list, text, wait_for};
use crate::stack::{SHARED, Stack};
use crate::tenant::{Tenant, price_list};

fn wait_for_parked(tenant: &Tenant, is_wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for("a parked job", || {
        list(&tenant.json("jobs")).iter().find(|job| job["status"] == "PARKED" && is_wanted(job)).cloned()
    })
}

#[test]
fn a_dead_lettered_message_parks_its_job_until_an_operator_retries_it() {
    let stack = Stack::deploy("failing");
    let tenant = Tenant::new(&stack, "default", "");
    let resume = stack.pause(Queue::Parse);
    tenant.drop_file("acme.csv", price_list(10, 0));
    // Stands in for a function that keeps dying. The receive after the last allowed one moves the message.
    let receive = || stack.backend.queues.receive(Queue::Parse, Duration::ZERO).unwrap();
    wait_for("the message", receive);
    for _ in 0..MAX_RECEIVES {
        receive();
    }

    let parked = wait_for_parked(&tenant, |job| job["task"]["step"] == "parse");
    assert!(text(&parked["failure"]).contains("dead-lettered"), "{parked}");
    resume();
    tenant.json(&format!("jobs retry {}", text(&parked["id"])));
    tenant.settle();
    assert_eq!(tenant.offers().len(), 10);
}

#[test]
fn an_unreadable_message_becomes_a_parked_job_with_its_body() {
    let tenant = Tenant::new(&SHARED, "default", "");
    // What comes by the intake queue is its own tenant's.
    let queues = || Queue::ALL.into_iter().filter(|queue| *queue != Queue::Intake);
    for queue in queues() {
        SHARED.backend.queues.send(queue, &format!("noise on {queue:?}"), Duration::ZERO).unwrap();
    }
    for queue in queues() {
        wait_for_parked(&tenant, |job| job["task"]["body"] == format!("noise on {queue:?}"));
    }
}

struct LosesMessages;

impl Queues for LosesMessages {
    fn send(&self, _: Queue, _: &str, _: Duration) -> Result<()> {
        Ok(())
    }

    fn receive(&self, _: Queue, _: Duration) -> Result<Option<Delivery>> {
        Ok(None)
    }

    fn acknowledge(&self, _: Queue, _: &Delivery) -> Result<()> {
        Ok(())
    }
}

#[test]
fn the_scheduler_makes_up_for_a_lost_message() {
    let tenant = Tenant::new(&SHARED, "lost", "");
    // Accepted a while ago, so that the job is overdue at the schedule's next tick.
    let clock = Arc::new(ManualClock::new(Timestamp::now() - Duration::from_secs(300)));
    let backend = Backend { queues: Arc::new(LosesMessages), clock, ..SHARED.backend.clone() };
    let stored = offerline_records::Tenant::find(&backend, &tenant.name.parse().unwrap()).unwrap().unwrap();
    let file = NewFile { name: "acme.csv".into(), size: 0, content: Box::new(io::Cursor::new(price_list(10, 0))) };
    Pipeline::new(backend).accept(&stored, &"acme".parse().unwrap(), vec![file]).unwrap();

    tenant.settle();
    assert_eq!(tenant.offers().len(), 10);
}
