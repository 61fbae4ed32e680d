use std::io::Read;

use offerline_ports::Queue;
use serde_json::{Value, json};

use crate::emulator::{text, wait_for};
use crate::stack::{SHARED, Stack, sample_event};
use crate::tenant::{Tenant, price_list};

fn statuses(tenant: &Tenant) -> Vec<Value> {
    tenant.runs().iter().map(|run| run["status"].clone()).collect()
}

#[test]
fn a_drop_for_one_tenant_leaves_nothing_for_another() {
    let (north, south) = (Tenant::new(&SHARED, "north", ""), Tenant::new(&SHARED, "south", ""));
    north.drop_file("acme_2027-01-04.csv", price_list(30, 0));
    north.settle();

    assert_eq!(north.runs()[0]["source"], "acme");
    assert_eq!(north.offers().len(), 30);
    assert_eq!((north.stored("raw/").len(), north.stored("history/").len()), (1, 1));
    assert_eq!((south.runs(), south.offers(), south.upload_audit()), (vec![], vec![], vec![]));
    assert_eq!((south.stored(""), south.dropped()), (vec![], vec![]));
}

#[test]
fn a_key_outside_a_tenants_inbox_is_refused() {
    let (tenant, neighbour) = (Tenant::new(&SHARED, "fenced", ""), Tenant::new(&SHARED, "neighbour", ""));
    let outside = ["fenced/a.csv", "fenced/inbox-old/a.csv", "fenced/neighbour/inbox/a.csv", "nobody/inbox/a.csv"];
    for key in outside {
        SHARED.backend.drop.put(key, price_list(5, 0).as_bytes()).unwrap();
    }
    for key in outside.into_iter().chain(["fenced/inbox/../a.csv", "neighbour/inbox/../../fenced/a.csv"]) {
        SHARED.invoke("inbox", &SHARED.upload_event(key));
    }
    SHARED.invoke("inbox", &sample_event("schedule-inboxes"));

    for tenant in [tenant, neighbour] {
        assert_eq!((tenant.runs(), tenant.upload_audit(), tenant.stored("")), (vec![], vec![], vec![]));
    }
    assert_eq!(SHARED.backend.data.list("nobody/").unwrap(), []);
    assert!(outside.iter().all(|key| SHARED.backend.drop.stat(key).unwrap().is_some()));
}

#[test]
fn names_with_spaces_plus_signs_and_cyrillic_come_through() {
    let tenant = Tenant::new(&SHARED, "names", "");
    let name = "прайс A+B 100%25.csv";
    tenant.drop_file(&format!("этм/{name}"), price_list(10, 0));
    tenant.settle();

    let run = &tenant.runs()[0];
    assert_eq!(
        (text(&run["status"]), text(&run["source"]), text(&run["files"][0]["name"])),
        ("committed", "этм", name)
    );
    assert_eq!(tenant.dropped(), [format!("processed/{}__{name}", &text(&run["received_at"])[..10])]);
}

#[test]
fn an_event_and_a_sweep_make_one_run_with_one_audit_entry() {
    let stack = Stack::deploy("twice");
    let tenant = Tenant::new(&stack, "default", "");
    // The file stays in the inbox until its queue is read.
    let resume = stack.pause(Queue::Inbox);
    let content = price_list(10, 0);
    tenant.drop_file("acme.csv", &content);
    std::thread::scope(|scope| {
        scope.spawn(|| stack.invoke("inbox", &sample_event("schedule-inboxes")));
        scope.spawn(|| stack.invoke("inbox", &stack.upload_event("default/inbox/acme.csv")));
    });
    resume();
    tenant.settle();

    assert_eq!(statuses(&tenant), ["committed"]);
    let [entry] = &tenant.upload_audit()[..] else { panic!("{:#?}", tenant.upload_audit()) };
    assert_eq!((text(&entry["actor"]), text(&entry["subject_type"])), ("SYSTEM", "INGESTION_IMPORT"));
    assert_eq!(entry["details"]["key"], "default/inbox/acme.csv");
    assert_eq!(entry["details"]["size"], content.len());
}

#[test]
fn the_same_file_sent_again_is_a_duplicate() {
    let tenant = Tenant::new(&SHARED, "again", "");
    for _ in 0..2 {
        tenant.drop_file("acme.csv", price_list(10, 0));
        tenant.settle();
    }
    assert_eq!(statuses(&tenant), ["duplicate", "committed"]);
    assert!(tenant.dropped()[0].starts_with("duplicate/"));
}

#[test]
fn the_scheduled_sweep_picks_up_a_file_whose_event_did_nothing() {
    let tenant = Tenant::new(&SHARED, "asleep", "active = false");
    // Its key in the log also shows that a notification is decoded rightly, where no sweep can cover for it.
    tenant.drop_file("я A+B %20.csv", price_list(10, 0));
    let logged = |is_wanted: fn(&Value) -> bool| SHARED.logs("inbox").into_iter().find(is_wanted);
    wait_for("the upload's event", || logged(|line| line["key"] == "asleep/inbox/я A+B %20.csv"));
    assert_eq!((tenant.runs(), tenant.dropped()), (vec![], vec!["inbox/я A+B %20.csv".into()]));

    tenant.configure("active = true");
    tenant.settle();

    assert_eq!(statuses(&tenant), ["committed"]);
    let sweep = wait_for("the sweep's log", || logged(|line| line["tenant"] == "asleep" && line["runs_opened"] == 1));
    assert!(sweep["objects_found"] == 1 && sweep["duration_ms"].is_u64(), "{sweep}");
}

#[test]
fn a_six_megabyte_file_under_a_five_megabyte_limit_is_rejected() {
    let tenant = Tenant::new(&SHARED, "limited", r#"max_file_size = "5 MB""#);
    tenant.drop_file("acme.csv", &price_list(130_000, 0)[..6_000_000]);
    tenant.settle();

    assert_eq!((statuses(&tenant), tenant.stored("")), (vec![json!("rejected")], vec![]));
    let details = &tenant.upload_audit()[0]["details"];
    assert_eq!((&details["truncated"], &details["size"]), (&json!(true), &json!(5_000_000)));
    let [file, sidecar] = &tenant.dropped()[..] else { panic!("{:?}", tenant.dropped()) };
    assert!(file.starts_with("rejected/") && file.ends_with("__acme.csv"), "{file}");
    let mut reason = String::new();
    SHARED.backend.drop.open(&format!("limited/{sidecar}"), None).unwrap().read_to_string(&mut reason).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&reason).unwrap()["reason"], "file_too_large");
}
