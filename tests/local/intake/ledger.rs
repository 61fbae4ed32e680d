use offerline_operations::loyalty::Posting;

use super::*;
use crate::support::Offerline;

/// A receipt as `repeated` and each entry's `type amount balance held`, or the error's code.
fn post(offerline: &Offerline, arguments: &str) -> String {
    let answer = offerline.json(&[vec!["loyalty"], arguments.split(' ').collect()].concat());
    let Some(entries) = answer["entries"].as_array() else { return line(&answer, &["code"]) };
    format!("{} {}", answer["repeated"], lines(entries, &["type", "amount", "balance", "held"]).join(", "))
}

fn statement(rig: &Rig) -> Vec<Value> {
    let entries = rig.operations().statement(&label("ann"), None, None, 1_000).unwrap();
    entries.iter().rev().map(|entry| json!(entry)).collect()
}

#[test]
fn a_till_may_repeat_a_purchase_and_cannot_overdraw() {
    let offerline = Offerline::local();
    for (arguments, repeated) in [
        ("add-member +7900 --name Ann", false),
        ("add-member +7900", true),
        ("add-sub-account +7900 fuel", false),
        ("add-sub-account +7900 fuel", true),
    ] {
        let created = offerline.json(&[vec!["loyalty"], arguments.split(' ').collect()].concat());
        assert_eq!(created["repeated"], repeated);
    }
    for (arguments, expected) in [
        ("add-member +7900 --name Bob", "loyalty_member_exists"),
        ("add-sub-account nobody fuel", "loyalty_member_not_found"),
        ("purchase +7900 --reference r1 --accrue 0.1", "false ACCRUE 0.1 0.1 0"),
        ("purchase +7900 --reference r2 --accrue 0.2", "false ACCRUE 0.2 0.3 0"),
        ("purchase +7900 --reference r3 --redeem 0.3001 --accrue 9", "loyalty_insufficient_funds"),
        ("purchase +7900 --reference r3 --redeem 0.3 --accrue 0.05", "false REDEEM 0.3 0 0, ACCRUE 0.05 0.05 0"),
        ("purchase +7900 --reference r3 --redeem 0.30 --accrue 0.05", "true REDEEM 0.3 0 0, ACCRUE 0.05 0.05 0"),
        ("purchase +7900 --reference r3 --redeem 0.01", "loyalty_reference_conflict"),
        ("hold +7900 --reference r3 --amount 0.3", "loyalty_reference_conflict"),
        ("purchase +7900 --reference r1 --accrue 0.1 --sub-account fuel", "loyalty_reference_conflict"),
        ("purchase +7900 --reference r1 --redeem 0.01 --sub-account fuel", "loyalty_insufficient_funds"),
        ("purchase +7900 --reference r1 --redeem 0.01 --sub-account food", "loyalty_sub_account_not_found"),
        ("purchase +7900 --reference r2 --redeem 0.01 --accrue 7", "loyalty_reference_conflict"),
    ] {
        assert_eq!(post(&offerline, arguments), expected, "{arguments}");
    }
    let page = offerline.list(&["loyalty", "statement", "+7900", "--before", "4", "--limit", "2"]);
    assert_eq!(lines(&page, &["number", "reference", "source"]), ["3 r3 cli", "2 r2 cli"]);
    assert!(offerline.text(&["loyalty", "balance", "+7900"]).contains("0.05"));
    assert_eq!(lines(&offerline.list(&["loyalty", "members"]), &["customer_id", "name"]), ["+7900 Ann"]);
    let audit = lines(&offerline.list(&["audit"]), &["action"]);
    assert_eq!(audit, ["LEDGER_POSTED", "LEDGER_POSTED", "LEDGER_POSTED", "SUB_ACCOUNT_CREATED", "MEMBER_CREATED"]);

    offerline.apply("[tenants.other]");
    assert_eq!(post(&offerline, "balance +7900 --tenant other"), "loyalty_member_not_found");
}

#[test]
fn a_hold_reserves_points_until_it_is_captured_or_released_once() {
    let rig = start();
    for (arguments, expected) in [
        ("purchase ann --reference r --accrue 100", "false ACCRUE 100 100 0"),
        ("hold ann --reference a --amount 60", "false HOLD 60 100 60"),
        ("hold ann --reference a --amount 60", "true HOLD 60 100 60"),
        ("hold ann --reference b --amount 41", "loyalty_insufficient_funds"),
        ("purchase ann --reference b --redeem 41", "loyalty_insufficient_funds"),
        ("hold ann --reference b --amount 40 --expires-at 2020-01-01T00:00:00Z", "loyalty_request_invalid"),
        ("hold ann --reference b --amount 40 --expires-at 9999-01-01T00:00:00Z", "loyalty_request_invalid"),
        ("hold ann --reference b --amount 40", "false HOLD 40 100 100"),
        ("capture ann --reference a --amount 61", "loyalty_request_invalid"),
        ("capture ann --reference a --amount 45", "false CAPTURE 45 55 40"),
        ("capture ann --reference a --amount 45", "true CAPTURE 45 55 40"),
        ("capture ann --reference a", "loyalty_reference_conflict"),
        ("release ann --reference a", "loyalty_hold_closed"),
        ("release ann --reference b", "false RELEASE 40 55 0"),
        ("release ann --reference b", "true RELEASE 40 55 0"),
        ("capture ann --reference b", "loyalty_hold_closed"),
        ("capture ann --reference c", "loyalty_hold_not_found"),
        ("hold ann --reference c --amount 5", "false HOLD 5 55 5"),
    ] {
        assert_eq!(post(&rig.offerline, arguments), expected, "{arguments}");
    }
    let repeated = rig.offerline.json(&["loyalty", "hold", "ann", "--reference", "b", "--amount", "40"]);
    assert_eq!(line(&repeated, &["repeated", "hold/status"]), "true released");
    assert_eq!(lines(&rig.offerline.list(&["loyalty", "holds", "ann"]), &["reference"]), ["c"]);
}

#[test]
fn expired_holds_free_their_points_however_many_there_are() {
    let rig = start();
    let expiry = rig.clock.now() + MINUTE;
    rig.by_queue(&command("r", "ACCRUE", "100", json!({})));
    rig.by_queue(&command("long", "HOLD", "10", json!({})));
    for number in 0..90 {
        let hold = json!({"customer_id": "ann", "reference": format!("h{number}"), "amount": 1, "expires_at": expiry});
        rig.operations().post_to_ledger(Channel::Http, &Posting::Hold(serde_json::from_value(hold).unwrap())).unwrap();
    }
    assert_eq!(rig.funds("ann"), "main 100 100 0");
    rig.clock.sleep(MINUTE);
    rig.by_queue(&command("late", "CAPTURE", "1", json!({"reference": "h0"})));
    assert!(line(&rig.shown("late"), &["last_failure"]).contains("already expired"));

    rig.clock.sleep(MINUTE);
    rig.by_queue(&command("spend", "REDEEM", "90", json!({})));
    rig.by_queue(&command("free", "RELEASE", "", json!({"reference": "h1", "amount": null})));
    assert_eq!(line(&rig.shown("free"), &["status", "result/hold/status"]), "DONE expired");
    assert_eq!(rig.funds("ann"), "main 10 10 0");
    let expired = format!("EXPIRE {expiry}");
    assert_eq!(lines(&statement(&rig), &["type", "occurred_at"]).iter().filter(|it| **it == expired).count(), 90);
    rig.clock.sleep(7 * DAY);
    assert_eq!(rig.funds("ann"), "main 10 0 10");
}

#[test]
fn the_business_reference_stops_a_command_that_comes_again_under_another_id() {
    let rig = start();
    post(&rig.offerline, "purchase ann --reference receipt --accrue 5");
    rig.by_queue(&command("same", "ACCRUE", "5.00", json!({"reference": "receipt"})));
    rig.by_queue(&command("other", "ACCRUE", "6", json!({"reference": "receipt"})));
    assert_eq!(line(&rig.shown("same"), &["status", "result/repeated", "result/entries/0/source"]), "DONE true cli");
    assert!(line(&rig.shown("other"), &["status", "last_failure"]).starts_with("PARKED loyalty_reference_conflict"));
    assert_eq!(rig.funds("ann"), "main 5 0 5");
}

#[test]
fn a_command_that_overtook_what_it_builds_on_gets_through_and_one_without_funds_is_parked() {
    let rig = start();
    rig.by_queue(&command("capture", "CAPTURE", "3", json!({"reference": "hold"})));
    rig.by_queue(&command("redeem", "REDEEM", "5", json!({})));
    rig.by_queue(&command("too much", "REDEEM", "11", json!({})));
    rig.by_queue(&command("accrue", "ACCRUE", "10", json!({})));
    rig.by_queue(&command("hold", "HOLD", "4", json!({})));
    rig.run_for(MINUTE);
    assert_eq!(rig.funds("ann"), "main 2 0 2");
    assert_eq!(rig.listed(JobStatus::Parked), ["too much"]);
    assert!(line(&rig.shown("too much"), &["attempts", "last_failure"]).starts_with("3 loyalty_insufficient_funds"));
}

#[test]
fn an_inactive_tenants_points_do_not_move() {
    let rig = start();
    rig.configure("[tenants.default]\nactive = false");
    rig.by_queue(&command("1", "ACCRUE", "5", json!({})));
    assert_eq!(rig.listed(JobStatus::Parked), ["1"]);
    assert_eq!(post(&rig.offerline, "purchase ann --reference r --accrue 5"), "refused");
    assert_eq!(rig.funds("ann"), "main 0 0 0");
}
