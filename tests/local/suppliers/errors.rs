//! What each kind of answer means for a fetch.

use std::time::Duration;

use offerline_domain::fetch::Allowance;
use offerline_domain::fetch::FetchKind::{Full, Incremental, Skus};
use serde_json::json;

use super::desk::Desk;
use super::{PLAIN_MAP, products, records};
use crate::support::supplier::{Answer, Supplier};

const MANIFEST: &str = r#"
    errors = [
        { status = 404, means = "not_found" },
        { when = "{{ answer.code == 'QUOTE' }}", means = "on_request" },
        { when = "{{ answer.code == 'BUSY' }}", means = "rate_limited", wait = "1h" },
        { when = "{{ 'Maintenance' in text }}", means = "transient", message = "down for maintenance" },
    ]
    budgets = { day = { calls = 9, per = "24h", quota = true }, second = { calls = 9, per = "1s" } }
    rate_headers.day = { remaining = "X-Left", reset = "X-Reset" }
    calls.products = { request.url = "/p", records = "$.products[*]" }
    calls.chosen = { request = { url = "/p", graphql = "{ p }", variables.id = "$id" }, records = "$.products[*]", map = "products" }
    fetch = { full = [{ calls = ["products"] }], skus = [{ calls = ["chosen"] }] }
"#;

fn answering(answer: impl Fn() -> Answer + Send + 'static) -> (Desk, Supplier<()>) {
    let supplier = Supplier::start((), move |(), _| answer());
    (Desk::new(&supplier.url, &format!("{MANIFEST}{PLAIN_MAP}")), supplier)
}

#[test]
fn statuses_and_envelopes_become_the_fault_that_says_what_to_do() {
    for (status, body, expected) in [
        (401, "bad\n key", r#"Unauthorised("HTTP 401 Unauthorized: bad key")"#),
        (429, "", "RateLimited(2026-03-02T10:01:00Z)"),
        (200, r#"{"code": "BUSY"}"#, "RateLimited(2026-03-02T11:00:00Z)"),
        (503, "", r#"Transient("products: HTTP 503 Service Unavailable")"#),
        (200, "<h1>Maintenance</h1>", r#"Transient("products: down for maintenance")"#),
        (404, "", r#"Permanent("products: HTTP 404 Not Found")"#),
        (200, "<html>", r#"Permanent("products: the answer is not valid JSON: expected value at line 1 column 1")"#),
        (200, r#"{"items": []}"#, r#"Permanent("products: the answer has nothing at `$.products[*]`")"#),
        (200, r#"{"products": {"a": 1}}"#, r#"Permanent("products: the answer has nothing at `$.products[*]`")"#),
        (200, r#"{"products": null}"#, r#"Permanent("products: the answer has nothing at `$.products[*]`")"#),
    ] {
        let (mut desk, _supplier) = answering(move || Answer::bytes(status, body));
        assert_eq!(desk.fault(Full, &[]), expected);
        assert_eq!(desk.host.pages.len(), usize::from(status == 200), "a page is archived before it is parsed");
    }
}

#[test]
fn graphql_errors_fail_the_call_even_beside_data() {
    let (mut desk, _supplier) =
        answering(|| Answer::json(200, json!({"products": [], "errors": [{"message": "No field `p`"}]})));
    assert_eq!(desk.fault(Skus, &["A"]), r#"Permanent("chosen: GraphQL: No field `p`")"#);
}

#[test]
fn a_sku_is_covered_when_it_is_not_found_but_not_when_a_record_is_unreadable() {
    let rows = |answer: fn() -> Answer| {
        let (mut desk, _supplier) = answering(answer);
        let rows = desk.rows(Skus, &["A"]);
        (rows.lines(), rows.covered.len())
    };
    assert_eq!(rows(|| Answer::bytes(404, "")), (vec![], 1));
    assert_eq!(rows(|| products([])), (vec![], 1));
    assert_eq!(rows(|| Answer::json(402, json!({"code": "QUOTE"}))), (vec!["A [?] -".into()], 1));
    assert_eq!(rows(|| Answer::json(200, json!({"products": [{"article": "A"}]}))), (vec![], 0));
}

#[test]
fn retry_after_and_the_suppliers_own_headers_correct_the_budgets() {
    let limited = || {
        Answer::bytes(429, "")
            .with("retry-after", "Mon, 02 Mar 2026 10:00:30 GMT")
            .with("x-left", 0)
            .with("x-reset", 600)
    };
    let (mut desk, _supplier) = answering(limited);
    assert_eq!(desk.fault(Full, &[]), "RateLimited(2026-03-02T10:00:30Z)");
    let until =
        |remaining, seconds| Allowance { remaining, closed_until: Some(desk.host.now + Duration::from_secs(seconds)) };
    assert_eq!(desk.host.corrected, [("day".into(), until(Some(0), 600)), ("second".into(), until(None, 30))]);
}

#[test]
fn the_suppliers_cursor_is_a_full_listings_first_and_a_syncs_last_and_keeps_its_type() {
    let supplier = Supplier::start((), |(), call| match call.body.as_str() {
        "{}" => Answer::json(200, json!({"products": records(["A"]), "revision": 6, "next": "b"})),
        r#"{"page":"b"}"# => Answer::json(200, json!({"products": records(["B"]), "revision": 7})),
        r#"{"after":6}"# => Answer::json(200, json!({"products": [], "revision": 8, "next": "c"})),
        r#"{"after":6,"page":"c"}"# => {
            Answer::json(200, json!({"products": [], "gone": [{"sku": "A"}, {"sku": 5}], "revision": 9}))
        }
        _ => Answer::bytes(410, ""),
    });
    let manifest = format!(
        "cursor.value = '$.revision'\nfetch = {{ full = [{{ calls = ['products'] }}], incremental = [{{ calls = ['products'] }}] }}
         {PLAIN_MAP}[calls.products]\nrequest = {{ url = '/p', json = {{ after = '$cursor', page = '$next' }} }}
         paging = {{ by = 'cursor', next = '$.next' }}\nrecords = '$.products[*]'\ndeleted = '$.gone[*].sku'
         errors = [{{ status = 410, means = 'unknown_cursor' }}]"
    );
    let mut desk = Desk::new(&supplier.url, &manifest);
    assert_eq!(desk.rows(Full, &[]).skus(), ["A", "B"]);
    assert_eq!(desk.rows(Incremental, &[]).deleted, ["A", "5"]);
    assert_eq!(desk.cursor, Some(json!(9)));
    assert_eq!(desk.fault(Incremental, &[]), "UnknownCursor");
}
