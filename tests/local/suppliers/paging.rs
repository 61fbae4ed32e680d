//! Each way of paging, and listings that loop or end early.

use offerline_domain::Coverage;
use offerline_domain::fetch::FetchKind::Full;
use serde_json::{Value, json};

use super::desk::Desk;
use super::{FULL, PLAIN_MAP, records};
use crate::support::supplier::{Answer, Call, Supplier};

const WAYS: [&str; 8] = [
    "request.url = '/p?page={{ page }}'\npaging.by = 'page'",
    "request.url = '/p?page={{ page }}'\npaging = { by = 'page', total = '$.total' }",
    "request.url = '/p?page={{ page }}'\npaging = { by = 'page', more = '$.more' }",
    "request.url = '/p?from={{ offset }}&n={{ limit }}'\npaging = { by = 'offset', size = 1000 }",
    "request = { url = '/p', query.from = '$next' }\npaging = { by = 'cursor', next = '$.cursor', total = '$headers[\"x-total\"]' }",
    "request.url = '/p'\npaging = { by = 'link', next = '$.next' }",
    "request.url = '/p'\npaging.by = 'link'",
    "request.url = '/p?page={{ page }}&clamps=1'\npaging.by = 'page'",
];

fn desk(url: &str, way: &str) -> Desk {
    Desk::new(url, &format!("{FULL}{PLAIN_MAP}[calls.products]\nrecords = '$.products[*]'\n{way}"))
}

fn number(call: &Call, name: &str) -> usize {
    call.query(name).parse().unwrap_or(0)
}

/// It sends `size` records a page, however many are asked for, and its total may be too high.
fn catalogue(count: usize, size: usize, total: usize) -> Supplier<()> {
    Supplier::start((), move |(), call| {
        let last_page = if call.query("clamps").is_empty() { usize::MAX } else { count.div_ceil(size) };
        let from = number(call, "from") + number(call, "page").min(last_page).saturating_sub(1) * size;
        let to = count.min(from + size);
        let next = (to < count).then(|| format!("p?from={to}&note=a,b;c"));
        let products = records((from..to).map(|n| format!("S{n}")));
        let cursor = next.as_ref().map(|_| to);
        let body = json!({"products": products, "total": total, "more": to < count, "next": next, "cursor": cursor});
        let link = next.map_or(String::new(), |next| format!(", <{next}>; title=\"more\"; rel=\"next last\""));
        Answer::json(200, body).with("x-total", total).with("link", format!("<p?from=0>; rel=first{link}"))
    })
}

#[test]
fn every_way_of_paging_gets_each_record_once() {
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.usize(1..6);
        let count = random.usize(size + 1..20);
        let supplier = catalogue(count, size, count);
        for way in WAYS {
            let mut desk = desk(&supplier.url, way);
            let expected: Vec<_> = (0..count).map(|n| format!("S{n}")).collect();
            assert_eq!(desk.rows(Full, &[]).skus(), expected, "seed {seed}: {way}");
            assert_eq!(desk.runs[0].0.coverage, Coverage::Full);
        }
    }
}

#[test]
fn a_listing_that_is_short_of_its_total_or_cut_is_no_full_catalogue() {
    let supplier = catalogue(7, 3, 9);
    let cut = "request.url = '/p?from={{ offset }}'\npaging = { by = 'offset', at_most = 6 }";
    for (way, count) in [(WAYS[1], 7), (WAYS[4], 7), (cut, 6)] {
        let mut desk = desk(&supplier.url, &format!("{way}\n[cursor]"));
        desk.fetch(Full, &[]).unwrap();
        let [(delivery, rows)] = &desk.runs[..] else { panic!("{way}") };
        assert_eq!((delivery.coverage, &delivery.cursor, rows.offers.len()), (Coverage::Delta, &None, count));
    }
}

#[test]
fn a_record_that_vanishes_between_pages_makes_the_listing_a_delta() {
    let supplier = Supplier::start(vec!["A", "B", "C", "D", "E"], |skus, call| {
        let page = skus.iter().skip(number(call, "page") * 2 - 2).take(2);
        let answer = Answer::json(200, json!({"products": records(page), "total": skus.len()}));
        skus.retain(|sku| *sku != "A");
        answer
    });
    let mut desk = desk(&supplier.url, WAYS[1]);
    desk.fetch(Full, &[]).unwrap();
    assert_eq!((desk.runs[0].0.coverage, desk.runs[0].1.skus()), (Coverage::Delta, vec!["A", "B", "D", "E"]));
}

#[test]
fn pages_that_never_end_fail_the_fetch_soon() {
    let fault = |way: &str, page: fn(usize) -> Value| {
        let supplier =
            Supplier::start(0, move |calls, _| Answer::json(200, page(std::mem::replace(calls, *calls + 1))));
        let fault = desk(&supplier.url, way).fault(Full, &[]);
        assert!(supplier.calls().len() <= 20, "{fault}");
        fault
    };
    assert!(fault(WAYS[0], |call| json!({"products": records(["A"]), "time": call})).contains("repeats the first"));
    assert!(fault(WAYS[0], |call| json!({"products": records([call % 3])})).contains("loop"));
    assert!(
        fault(WAYS[5], |call| json!({"products": records([call % 5]), "next": format!("?{}", call % 5)}))
            .contains("loop")
    );
    let endless = |call| json!({"products": [], "next": format!("?{call}")});
    assert!(fault(&WAYS[5].replace(" }", ", max_pages = 9 }"), endless).contains("has not ended after 9 pages"));
    assert!(fault(WAYS[1], |_| json!({"products": records(["A"])})).contains("`paging.total`"));
    assert!(fault(WAYS[2], |_| json!({"products": [], "more": true})).contains("there is more"));
    assert!(fault(WAYS[5], |_| json!({"products": [], "next": "file:///p"})).contains("not an http or https URL"));
}

#[test]
fn a_page_that_is_not_found_ends_a_listing_only_if_none_was_announced() {
    let supplier = Supplier::start((), |(), call| match number(call, "page") {
        0 | 1 => Answer::json(200, json!({"products": records(["A"]), "more": true, "next": "?page=2"})),
        _ => Answer::bytes(404, ""),
    });
    let desk = |way| desk(&supplier.url, &format!("{way}\nerrors = [{{ status = 404, means = 'not_found' }}]"));
    assert_eq!(desk(WAYS[0]).rows(Full, &[]).skus(), ["A"]);
    for way in [WAYS[2], WAYS[5]] {
        assert!(desk(way).fault(Full, &[]).contains("page 2 was announced, but is not found"));
    }
    assert_eq!(supplier.calls()[0].header("accept"), "application/json");
}
