use offerline_jobs::MAX_ATTEMPTS;
use offerline_operations::intake::MAX_BODY_BYTES;
use offerline_ports::Error;

use super::*;

const STATE: [&str; 4] = ["status", "attempts", "actions", "result/outcome"];

#[test]
fn a_command_runs_once_and_keeps_its_body_byte_for_byte() {
    let rig = start();
    let body =
        "\u{feff}{ \"type\": \"ACCRUE\", \"event_id\": \"\\u0065/1\",\r\n \"customer_id\": \"ann\", \"amount\": 10.50,
        \"reference\": \"чек #7\", \"occurred_at\": \"2026-05-01T10:00:00+03:00\" }\n";
    assert_eq!(rig.by_http(body), json!({"event_id": "e/1", "status": "PENDING", "duplicate": false}));
    assert_eq!(rig.funds("ann"), "main 0 0 0");
    rig.by_queue(body);

    let respaced = serde_json::from_str::<Value>(&body[3..]).unwrap().to_string();
    assert_eq!(rig.by_http(&respaced), json!({"event_id": "e/1", "status": "DONE", "duplicate": true}));
    assert_eq!(rig.by_http(&body.replace("10.50", "10.51")), "intake_event_id_conflict");
    assert_eq!(rig.funds("ann"), "main 10.5 0 10.5");
    assert_eq!(rig.offerline.text(&["commands", "show", "e/1", "--body"]), body);
    let fields = ["type", "source", "reference", "occurred_at", "attempts", "result/entries/0/event_id", "actions"];
    assert_eq!(
        line(&rig.offerline.json(&["commands", "show", "e/1"]), &fields),
        "ACCRUE http чек #7 2026-05-01T07:00:00Z 1 e/1 []"
    );
}

#[test]
fn amounts_that_are_one_float_are_still_two_bodies() {
    let rig = start();
    let with = |amount| command("1", "ACCRUE", "AMOUNT", json!({})).replace("\"AMOUNT\"", amount);
    let (one, other) = ("999999999999.0003", "999999999999.0002");
    assert_eq!(one.parse::<f64>(), other.parse::<f64>());
    rig.by_http(&with(one));
    assert_eq!(rig.by_http(&with(other)), "intake_event_id_conflict");
}

#[test]
fn what_a_caller_is_refused_is_parked_when_it_comes_by_a_queue() {
    let rig = start();
    rig.by_queue(&command("1", "ACCRUE", "5", json!({})));
    let (invalid, too_late) = ("intake_payload_invalid", rig.clock.now() + 91 * DAY);
    for (body, code, why) in [
        ("<html>".into(), invalid, "not a JSON object"),
        ("\"".repeat(MAX_BODY_BYTES), invalid, "not a JSON object"),
        (command("2", "ACCRUE", "5", json!({"event_id": null})), invalid, "no `event_id`"),
        (command("3", "ACCRUE", "-5", json!({})), invalid, "an amount is"),
        (command("4", "ACCRUE", "5", json!({"sub_acount": "bonus"})), invalid, "unknown field `sub_acount`"),
        (command("5", "ACCRUE", "5", json!({"execute_at": "tomorrow"})), invalid, "`execute_at` is invalid"),
        (command("6", "ACCRUE", "5", json!({"execute_at": too_late})), "intake_schedule_too_far", "90 days"),
        (command("1", "ACCRUE", "6", json!({})), "intake_event_id_conflict", "another body"),
    ] {
        let before = rig.listed(JobStatus::Parked).len();
        assert_eq!(rig.by_http(&body), code);
        assert_eq!(rig.listed(JobStatus::Parked).len(), before);
        rig.clock.sleep(MINUTE);
        rig.by_queue(&body);
        rig.pipeline.take_from_broker(&TenantId::default(), &body).unwrap();

        let parked = rig.listed(JobStatus::Parked);
        let shown = rig.shown(&parked[0]);
        assert_eq!((parked.len(), &shown["body"], &shown["source"]), (before + 1, &json!(body), &json!("sqs")));
        assert!(line(&shown, &["last_failure"]).contains(why), "{}", shown["last_failure"]);
    }
    assert_eq!(rig.funds("ann"), "main 5 0 5");
}

#[test]
fn only_the_start_of_a_body_that_fits_no_item_is_kept() {
    for body in ["я".repeat(MAX_BODY_BYTES), "\u{1}".repeat(MAX_BODY_BYTES)] {
        let rig = start();
        assert_eq!(rig.by_http(&body), "intake_payload_invalid");
        rig.by_queue(&body);
        let shown = rig.shown(&rig.listed(JobStatus::Parked)[0]);
        assert!(shown["body_is_cut"] == true && body.starts_with(shown["body"].as_str().unwrap()));
    }
}

#[test]
fn a_parked_command_is_retried_or_discarded_once() {
    let (rig, too_long) = (start(), "x".repeat(501));
    for (body, why) in [
        (command("type", "DANCE", "5", json!({})), "`DANCE` is unknown"),
        (command("customer", "ACCRUE", "5", json!({"customer_id": "bob"})), "loyalty_member_not_found"),
        (command("sub", "ACCRUE", "5", json!({"sub_account": "bonus"})), "loyalty_sub_account_not_found"),
    ] {
        let id = line(&rig.by_http(&body), &["event_id"]);
        rig.work();
        assert_eq!(line(&rig.shown(&id), &["status", "actions"]), r#"PARKED ["retry","discard"]"#);
        assert!(line(&rig.shown(&id), &["last_failure"]).contains(why));
    }
    let operations = rig.operations();
    operations.create_member(&label("bob"), None).unwrap();
    let retried = answer(operations.retry_command("customer"));
    assert_eq!(line(&retried, &["status", "attempts", "last_failure", "actions"]), "PENDING 0 - []");
    assert_eq!(answer(operations.retry_command("customer")), "intake_command_not_parked");
    assert_eq!(answer(operations.cancel_command("customer", "no")), "intake_command_not_scheduled");

    for reason in [" ", &too_long] {
        assert_eq!(answer(operations.discard_command("sub", reason)), "intake_reason_required");
    }
    let discarded = rig.offerline.json(&["commands", "discard", "sub", "--reason", "a test card"]);
    assert_eq!(line(&discarded, &["status", "result/outcome", "result/reason"]), "DONE discarded a test card");
    assert_eq!(answer(operations.discard_command("sub", "again")), "intake_command_not_parked");
    assert_eq!(rig.offerline.json(&["commands", "retry", "nothing"])["code"], "intake_command_not_found");
    assert_eq!(rig.offerline.output(&["commands", "retry", "type"]).status.code(), Some(1));

    operations.create_sub_account(&label("ann"), &label("bonus")).unwrap();
    rig.by_queue(&command("sub", "ACCRUE", "5", json!({"sub_account": "bonus"})));
    assert_eq!([rig.funds("ann"), rig.funds("bob")], ["bonus 0 0 0, main 0 0 0", "main 5 0 5"]);
    let audit = lines(&rig.offerline.list(&["audit"]), &["action", "subject_id", "details/reason"]);
    for entry in ["COMMAND_RETRIED customer -", "COMMAND_DISCARDED sub a test card"] {
        assert_eq!(audit.iter().filter(|it| *it == entry).count(), 1, "{audit:?}");
    }
}

#[test]
fn a_scheduled_command_waits_for_its_time_and_can_be_cancelled_until_then() {
    let rig = start();
    let at = rig.clock.now() + 90 * DAY;
    for id in ["kept", "cancelled"] {
        rig.by_queue(&command(id, "ACCRUE", "5", json!({"execute_at": at})));
    }
    rig.clock.sleep(90 * DAY - Duration::from_millis(500));
    let job = rig.pipeline.jobs().get(&TenantId::default(), &line(&rig.shown("kept"), &["job"])).unwrap().unwrap();
    assert!(rig.pipeline.work_on(&job).unwrap());
    assert_eq!(line(&rig.shown("kept"), &STATE), r#"PENDING 0 ["cancel"] -"#);
    assert_eq!(rig.shown("kept")["next_attempt_at"], json!(at));
    let cancelled = answer(rig.operations().cancel_command("cancelled", "the order was withdrawn"));
    assert_eq!(line(&cancelled, &STATE), "DONE 0 [] cancelled");

    rig.clock.sleep(Duration::from_millis(500));
    assert_eq!(answer(rig.operations().cancel_command("kept", "too late")), "intake_command_not_scheduled");
    rig.work();
    assert_eq!([line(&rig.shown("kept"), &STATE), rig.funds("ann")], ["DONE 1 [] posted", "main 5 0 5"]);
}

#[test]
fn a_command_follows_its_job_through_dead_letters_and_decisions_on_jobs() {
    let (rig, tenant) = (start(), TenantId::default());
    let soon = rig.clock.now() + 10 * MINUTE;
    for (id, changes) in [("a", json!({})), ("b", json!({})), ("later", json!({"execute_at": soon}))] {
        // As if the intake function had kept dying, and then the worker.
        rig.pipeline.take_dead_letter(&tenant, &command(id, "ACCRUE", "5", changes)).unwrap();
        let message = json!({"tenant": tenant, "job": rig.shown(id)["job"], "hops": 1});
        rig.pipeline.take_dead_letter(&tenant, &message.to_string()).unwrap();
        rig.clock.sleep(Duration::from_millis(1));
    }
    assert_eq!(rig.listed(JobStatus::Parked), ["later", "b", "a"]);

    let job = |id| line(&rig.shown(id), &["job"]);
    rig.offerline.json(&["jobs", "retry", &job("a")]);
    rig.offerline.json(&["jobs", "discard", &job("b"), "--reason", "sent by mistake"]);
    rig.offerline.json(&["jobs", "retry", &job("later")]);
    assert_eq!(line(&rig.shown("b"), &["status", "result/reason"]), "DONE sent by mistake");
    assert_eq!(rig.shown("later")["next_attempt_at"], json!(soon));
    assert_eq!(JobStatus::ALL.map(|status| rig.listed(status).join(" ")), ["later", "", "b a", ""]);
    assert_eq!(rig.funds("ann"), "main 5 0 5");
}

#[test]
fn failures_are_retried_with_growing_pauses_and_then_parked() {
    let rig = start();
    rig.by_http(&command("1", "ACCRUE", "5", json!({})));
    let mut pauses = Vec::new();
    while let Some(at) = rig.operations().command("1").unwrap().command.next_attempt_at {
        pauses.push(at.duration_since(rig.clock.now()).unsigned_abs());
        rig.clock.sleep(*pauses.last().unwrap());
        let job = rig.pipeline.jobs().get(&TenantId::default(), &line(&rig.shown("1"), &["job"])).unwrap().unwrap();
        let fail = |_: &_, _: &mut offerline_jobs::Outbox<'_>| {
            assert_eq!(rig.listed(JobStatus::Running), ["1"]);
            Err(Error::unavailable("reading", "throttled"))
        };
        rig.pipeline.jobs().work_on(&job, &fail).unwrap();
    }
    assert!(pauses.len() == MAX_ATTEMPTS as usize && pauses.is_sorted_by(|a, b| a < b), "{pauses:?}");
    assert_eq!(line(&rig.shown("1"), &["attempts", "last_failure"]), "8 reading: throttled");
    assert_eq!(rig.listed(JobStatus::Parked), ["1"]);
}

#[test]
fn lists_have_the_latest_change_first_a_capped_total_and_one_tenant() {
    let rig = start();
    rig.configure("[tenants.other]");
    rig.pipeline.take_from_broker(&"other".parse().unwrap(), &command("theirs", "DANCE", "1", json!({}))).unwrap();
    for number in 0..1_003 {
        rig.clock.sleep(Duration::from_millis(1));
        rig.by_http(&command(&number.to_string(), "ACCRUE", "1", json!({"execute_at": rig.clock.now() + DAY})));
    }
    rig.clock.sleep(Duration::from_millis(1));
    rig.operations().cancel_command("7", "withdrawn").unwrap();

    let page = |arguments: &[&str]| {
        let page = rig.offerline.json(&[&["commands"], arguments].concat());
        let ids = lines(page["items"].as_array().unwrap(), &["event_id"]).join(" ");
        format!("{}: {ids}", line(&page, &["page", "size", "total", "total_is_capped"]))
    };
    assert_eq!(page(&["--size", "3"]), "1 3 1000 true: 7 1002 1001");
    assert_eq!(page(&["--status", "pending", "--size", "3", "--page", "2"]), "2 3 1000 true: 999 998 997");
    assert_eq!(page(&["--size", "200", "--page", "6"]), "6 200 1003 false: 2 1 0");
    assert_eq!(page(&["--status", "PARKED"]), "1 50 0 false: ");
    assert_eq!(rig.shown("theirs"), "intake_command_not_found");
    for (page, size) in [(0, 10), (1, 0), (1, 201), (51, 200), (usize::MAX, 2)] {
        assert_eq!(answer(rig.operations().commands(None, page, size)), "intake_page_invalid");
    }
}

#[test]
fn send_says_by_its_exit_code_how_the_command_went() {
    let rig = start();
    let tomorrow = rig.clock.now() + DAY;
    for (body, exit, said) in [
        (command("1", "ACCRUE", "5", json!({})).into_bytes(), 0, "ACCRUE 5, leaving 5 available"),
        (command("2", "REDEEM", "5", json!({"execute_at": tomorrow})).into_bytes(), 0, "cancel"),
        (command("3", "REDEEM", "6", json!({})).into_bytes(), 4, "only 5 is available"),
        (command("4", "DANCE", "5", json!({})).into_bytes(), 1, "PARKED"),
        (b"{\"event_id\": \"caf\xe9\"}".into(), 2, "not UTF-8"),
        ("я".repeat(MAX_BODY_BYTES).into_bytes(), 2, "at most 131072 bytes"),
    ] {
        rig.offerline.write("command.json", body);
        let output = rig.offerline.output(&["send", "command.json"]);
        let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(exit) && text.contains(said), "{output:?}");
    }
}
