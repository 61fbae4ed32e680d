//! Cursors, paging, budgets and errors.

use jiff::ToSpan;
use jiff::civil::datetime;
use offerline_domain::fetch::FetchKind;
use offerline_ports::Clock;
use serde_json::{Value, json};

use super::marketplace::{BASE, PERSONAL, token};
use super::{HOUR, MINUTE, Row, Shop, order, runs, sale};
use crate::support::line;
use crate::support::supplier::Answer;

impl Shop {
    fn calls_of(&self, starts: [&str; 4]) -> [usize; 4] {
        let answered = self.answered();
        starts.map(|start| answered.iter().filter(|call| call.starts_with(start)).count())
    }

    fn calls_over_budget(&self) -> u32 {
        self.api.with(|api| api.calls_over_budget)
    }

    /// Those of `shop`, which changed so many milliseconds apart.
    fn load_orders(&self, count: i64, millis_apart: i64) {
        let order = |number: i64| {
            let time = datetime(2026, 3, 10, 11, 0, 0, 0) + (number * millis_apart).milliseconds();
            json!({"srid": format!("o{number}"), "date": time, "lastChangeDate": time, "nmId": 1})
        };
        self.api.with(|api| api.rows("shop", "orders").extend((0..count).map(order)));
    }
}

const KINDS: [&str; 4] = ["shop orders 0", "shop sales 0", "shop orders 1", "shop sales 1"];

#[test]
fn the_first_poll_loads_90_days_and_later_ones_overlap_their_cursor() {
    let shop = Shop::new();
    shop.put([order("a", "01-05T10:00:00"), order("b", "03-10T11:30:00.120"), sale("S1", "a", "01-09T10:00:00")]);
    assert_eq!(runs(&shop.poll(), &["status", "new"]), ["committed 2", "committed 1"]);
    let first_load = ["shop orders 0 2025-12-10", "shop sales 0 2025-12-10", "shop orders 0 2026-03-10T11:30:00.120"];
    assert_eq!(shop.answered(), first_load);

    shop.put([order("late", "03-10T11:00:00")]);
    assert_eq!(runs(&shop.poll(), &["rows/read", "new", "observations"]), ["2 1 1"]);
    assert_eq!(shop.answered(), ["shop orders 0 2026-03-10T10:30:00.12", "shop sales 0 2026-01-09T09:00:00"]);
    assert_eq!(shop.rows(&["id"]), ["a", "S1", "b", "late"]);
}

#[test]
fn polls_that_bring_nothing_new_make_no_run() {
    let shop = Shop::new();
    assert_eq!(line(&shop.poll(), &["status", "reason"]), "skipped not_modified");
    shop.put([order("a", "03-01T10:00:00"), order("b", "03-10T11:10:00"), order("c", "03-10T11:30:00")]);
    shop.put([sale("S1", "a", "03-10T08:00:00")]);
    shop.poll();
    shop.answered();
    shop.rig.run_for(25 * MINUTE);
    let [orders, sales, ..] = shop.calls_of(KINDS);
    assert!(orders >= 24 && sales >= 22, "{orders} and {sales} polls");
    assert_eq!((shop.rig.offerline.list(&["runs"]).len(), shop.calls_over_budget()), (2, 0));
}

#[test]
fn a_held_page_pauses_polling_and_is_delivered_again_once_it_is_turned_down() {
    let shop = Shop::new();
    let unreadable = |id| order(id, "03-10T10:00:00").with(json!({"priceWithDisc": {"value": 1}}));
    shop.put(["a", "b", "c"].map(unreadable).into_iter().chain([order("d", "03-10T10:00:00")]));
    let held = shop.poll();
    assert_eq!(runs(&held, &["status"]), ["held"]);
    assert_eq!((shop.poll()["reason"].as_str(), shop.rows(&["id"]).len()), (Some("run_held"), 0));

    shop.rig.offerline.decide("reject", &held["runs"][0]);
    let again = shop.poll();
    assert_eq!(runs(&again, &["status", "rows/read"]), ["held 4"]);
    assert_eq!(shop.rig.offerline.decide("approve", &again["runs"][0])["status"], "committed");
    assert_eq!((shop.poll()["reason"].as_str(), shop.rows(&["id"])), (Some("not_modified"), vec!["d".into()]));
}

#[test]
fn paging_gets_every_row_and_ends_under_either_bound() {
    for is_inclusive in [true, false] {
        let shop = Shop::new();
        shop.api.with(|api| (api.page_rows, api.is_bound_inclusive) = (10, is_inclusive));
        shop.load_orders(45, 1_500);
        assert_eq!(shop.poll()["status"], "completed");
        assert_eq!((shop.rows(&["id"]).len(), shop.calls_of(KINDS)), (45, [6, 1, 0, 0]));
    }
}

#[test]
fn an_overlap_that_fills_its_page_does_not_hide_newer_rows() {
    let shop = Shop::new();
    shop.api.with(|api| api.page_rows = 10);
    shop.load_orders(15, 1_000);
    shop.poll();
    shop.put([order("newer", "03-10T11:50:00")]);
    shop.rig.run_for(12 * MINUTE);
    assert_eq!(shop.rows(&["id"]).len(), 16);
}

#[test]
fn paging_gets_past_a_full_page_of_one_instant_and_no_overlap_goes_back_over_it() {
    let shop = Shop::new();
    shop.api.with(|api| api.page_rows = 20_000);
    shop.load_orders(20_000, 0);
    shop.put([order("after", "03-10T11:00:05")]);
    assert_eq!(runs(&shop.poll(), &["new"]), ["20000", "1"]);
    shop.answered();
    assert_eq!(shop.poll()["reason"], "not_modified");
    assert_eq!(shop.answered()[0], "shop orders 0 2026-03-10T11:00:00.001");
}

#[test]
fn rows_of_one_instant_that_a_full_page_cuts_apart_all_arrive_under_an_exclusive_bound() {
    let shop = Shop::new();
    shop.api.with(|api| (api.page_rows, api.is_bound_inclusive) = (20_000, false));
    shop.load_orders(19_999, 1);
    shop.put(["a", "b", "c"].map(|id| order(id, "03-10T11:30:00")));
    assert_eq!(runs(&shop.poll(), &["new"]), ["20000", "2"]);
}

#[test]
fn a_row_from_the_future_is_rejected_and_does_not_move_the_cursor() {
    let shop = Shop::new();
    shop.put([order("a", "03-10T11:00:00"), order("b", "03-10T11:00:00").changed("12-31T00:00:00")]);
    assert_eq!(runs(&shop.poll(), &["status", "rows/rejected"]), ["committed 1"]);
    shop.put([order("c", "03-10T12:01:00")]);
    shop.poll();
    assert_eq!(shop.rows(&["id"]), ["a", "c"]);
}

#[test]
fn the_lookback_finds_yesterdays_rows_that_came_too_late_for_the_overlap() {
    let shop = Shop::new();
    shop.put([order("a", "03-10T11:00:00"), sale("S1", "a", "03-10T11:00:00")]);
    shop.poll();
    shop.put([order("late", "03-09T15:00:00"), sale("S0", "late", "03-09T23:59:59")]);
    assert_eq!(shop.poll()["reason"], "not_modified");
    shop.answered();
    assert_eq!(runs(&shop.rig.fetch("wb", FetchKind::Lookback, &[]), &["new"]), ["1", "1"]);
    assert_eq!(shop.answered(), ["shop orders 1 2026-03-09", "shop sales 1 2026-03-09"]);
    assert_eq!((shop.poll()["reason"].as_str(), shop.calls_over_budget()), (Some("not_modified"), 0));
}

#[test]
fn a_base_token_uses_both_budgets_whole_and_the_lookback_gets_its_calls() {
    let shop = Shop::of(&["shop"], BASE);
    shop.put([order("a", "03-10T11:00:00"), sale("S1", "a", "03-10T11:00:00")]);
    shop.rig.run_for(MINUTE);
    shop.rig.ask("wb", FetchKind::Lookback, &[]);
    shop.rig.run_for(6 * HOUR + 10 * MINUTE);
    let [orders, sales, order_lookbacks, sale_lookbacks] = shop.calls_of(KINDS);
    assert_eq!((orders + order_lookbacks, sales + sale_lookbacks, shop.calls_over_budget()), (3, 4, 0));
    assert!(order_lookbacks > 0 && sale_lookbacks > 0 && orders > 0 && sales > 0);
    assert_eq!(shop.rows(&["id"]), ["a", "S1"]);
}

#[test]
fn a_429_closes_its_method_for_as_long_as_it_says_and_the_other_goes_on() {
    let shop = Shop::new();
    shop.put([order("a", "03-10T11:00:00"), sale("S1", "a", "03-10T11:00:00")]);
    shop.api.with(|api| api.drain("shop", "orders", shop.rig.clock.now() + 19 * MINUTE));
    shop.rig.run_for(9 * MINUTE);
    assert_eq!((shop.rows(&["id"]), shop.calls_over_budget()), (vec!["S1".into()], 1));
    shop.rig.run_for(4 * MINUTE);
    assert_eq!((shop.rows(&["id"]).len(), shop.calls_over_budget()), (2, 1));
}

#[test]
fn the_remaining_header_tells_what_other_tools_have_spent() {
    let shop = Shop::new();
    shop.api.with(|api| api.page_rows = 2);
    shop.load_orders(9, 1_000);
    shop.api.with(|api| api.drain("shop", "orders", shop.rig.clock.now() + 9 * MINUTE));
    shop.poll();
    assert_eq!((shop.calls_of(KINDS)[0], shop.calls_over_budget()), (3, 0));
}

#[test]
fn an_expired_token_is_said_to_be_so_and_is_not_sent() {
    let shop = Shop::new();
    shop.rig.secret("shop", &format!("Bearer {}\n", token("shop", PERSONAL, shop.rig.clock.now() + HOUR)));
    assert_eq!(shop.poll()["reason"], "not_modified");
    shop.api.calls();
    shop.rig.clock.sleep(HOUR);
    let fetch = shop.rig.ask("wb", FetchKind::Incremental, &[])[0];
    shop.rig.work();
    let reason = shop.rig.operations().fetch_report(fetch).unwrap().reason.unwrap();
    assert!(reason.contains("the token expired at 2026-03-10T10:00:00Z"), "{reason}");
    assert_eq!((shop.rig.finish(fetch)["reason"].as_str(), shop.api.calls().len()), (Some("credential_failing"), 0));
}

#[test]
fn a_refused_token_stays_out_of_the_message_and_costs_the_mended_one_no_wait() {
    let shop = Shop::of(&["shop"], BASE);
    shop.put([order("a", "03-10T11:00:00")]);
    shop.rig.secret("shop", "Bearer copied-by-halves");
    let fetch = shop.rig.ask("wb", FetchKind::Incremental, &[])[0];
    shop.rig.work();
    let reason = shop.rig.operations().fetch_report(fetch).unwrap().reason.unwrap();
    assert!(reason.contains("401") && reason.contains("*** is malformed"), "{reason}");
    shop.rig.secret("shop", &token("shop", BASE, shop.rig.clock.now() + 9 * HOUR));
    shop.rig.run_for(5 * MINUTE);
    assert!(shop.answered().iter().any(|call| call.starts_with("shop orders")));
}

#[test]
fn passing_failures_are_retried_and_lasting_ones_park_the_fetch_with_their_cause() {
    let after = |mishap: Answer| {
        let shop = Shop::new();
        shop.put([order("a", "03-10T11:00:00")]);
        shop.api.with(|api| api.mishaps.push(mishap));
        (shop.poll(), shop.rows(&["id"]).len())
    };
    for mishap in [Answer::bytes(502, "<html>"), Answer::bytes(200, r#"[{"srid": "a", "#)] {
        let (fetch, rows) = after(mishap);
        assert_eq!((&fetch["status"], rows), (&json!("completed"), 1));
    }
    let lasting = [
        (Answer::json(400, json!({"errors": ["dateFrom: field required"]})), "field required"),
        (Answer::json(402, json!({"title": "payment required", "detail": "top up"})), "top up"),
        (Answer::bytes(200, "<html>"), "not a list of rows"),
    ];
    for (mishap, cause) in lasting {
        let (fetch, rows): (Value, _) = after(mishap);
        assert_eq!((&fetch["status"], rows), (&json!("parked"), 0));
        assert!(fetch["reason"].as_str().unwrap().contains(cause), "{fetch}");
    }
}
