use offerline_domain::TenantId;

use super::*;

/// As from the queue. Returns the fetches that it started, as `source kind ids priority status`.
fn send(rig: &Rig, command: &Value) -> Vec<String> {
    let before = lines(&rig.fetches(), &["fetch"]);
    rig.pipeline.take_from_broker(&TenantId::default(), &command.to_string()).unwrap();
    rig.run_for(MINUTE);
    let mut started = rig.fetches();
    started.retain(|fetch| !before.contains(&line(fetch, &["fetch"])));
    lines(&started, &["source", "kind", "ids", "priority", "status"])
}

#[test]
fn each_system_event_asks_the_suppliers_that_it_concerns_once() {
    let (rig, acme) = start(4, "credentials = ['buyer', 'builder']");
    let items = [("acme", "A001"), ("acme", "A003"), ("files-only", "X")]
        .map(|(supplier, sku)| json!({"supplier": supplier, "sku": sku}));
    let estimate = json!({"event_id": "1", "type": "ESTIMATE_REQUESTED", "items": items, "customer_id": "north"});
    assert_eq!(send(&rig, &estimate), ["acme@builder skus 2 high completed"]);
    assert_eq!(send(&rig, &estimate), Vec::<String>::new());

    let activated = json!({"event_id": "2", "type": "CREDENTIAL_ACTIVATED", "credential": "builder"});
    assert_eq!(send(&rig, &activated), ["acme@builder full 0 normal completed"]);
    let refresh = json!({"event_id": "3", "type": "REFRESH", "source": "acme", "skus": ["A002"]});
    assert_eq!(send(&rig, &refresh), ["acme skus 1 high completed"]);

    let created =
        |id: &str, from: &str| json!({"event_id": id, "type": "PRODUCT_CREATED", "mpn": "A004", "supplier": from});
    assert_eq!(send(&rig, &created("4", "bolt")), Vec::<String>::new());
    configure(&rig, &acme, "credentials = ['buyer', 'builder']\nask_about_new_products = true");
    assert_eq!(send(&rig, &created("5", "bolt")), ["acme parts 1 normal completed"]);
    assert_eq!(send(&rig, &created("6", "acme")), Vec::<String>::new());
    assert!(rig.offerline.list(&["jobs"]).iter().all(|job| job["status"] != "PARKED"));
}

#[test]
fn a_command_that_cannot_be_run_is_parked_with_its_body() {
    let (rig, _acme) = start(4, ONE_ACCOUNT);
    send(&rig, &json!({"event_id": "1", "type": "REFRESH", "source": "acme"}));
    let faulty = [
        (json!({"event_id": "1", "type": "REFRESH", "source": "bolt"}), "came before with another body"),
        (json!({"type": "REFRESH", "source": "acme"}), "event_id"),
        (json!({"event_id": "2", "type": "REFRESH", "source": "bolt"}), "no source `bolt`"),
        (json!({"event_id": "3", "type": "DANCE"}), "DANCE"),
        (json!({"event_id": "4", "type": "REFRESH", "source": "acme", "skus": [""]}), "a SKU has"),
    ];
    for (command, why) in faulty {
        assert_eq!(send(&rig, &command), Vec::<String>::new());
        let jobs = rig.offerline.list(&["jobs"]);
        let job = jobs.iter().find(|job| job["task"]["body"].as_str() == Some(&command.to_string())).unwrap();
        assert!(job["status"] == "PARKED" && job["failure"].as_str().unwrap().contains(why), "{job}");
    }

    rig.offerline.write(
        "command.json",
        json!({"event_id": "5", "type": "REFRESH", "source": "acme", "kind": "full"}).to_string(),
    );
    let sent = rig.offerline.json(&["send", "command.json"]);
    let mut started = rig.fetches();
    started.retain(|fetch| fetch["event_id"] == "5");
    assert_eq!(sent["result"], json!({"outcome": "asked", "fetches": lines(&started, &["fetch"])}));
    assert_eq!(started.len(), 1);
}
