//! Batches of ids, and that an id stays data wherever it is put.

use offerline_connectors::Then;
use offerline_domain::Coverage;
use offerline_domain::fetch::FetchKind::{Full, Parts, Skus};
use serde_json::{Value, json};

use super::desk::Desk;
use super::{PLAIN_MAP, products};
use crate::support::supplier::{Answer, Supplier};

const ODD: [&str; 7] = ["../admin", "a b+c", "a\"}{", "a%2Fb", "a&b=c#d?", "{{ secret }}", "кабель"];

fn by_ids(call: &str) -> String {
    let stages = "fetch = { skus = [{ calls = ['products'] }], parts = [{ calls = ['products'] }] }";
    format!("{stages}\n{PLAIN_MAP}[calls.products]\nrecords = '$.products[*]'\n{call}")
}

#[test]
fn an_id_changes_nothing_of_a_request_but_its_own_value() {
    let supplier = Supplier::start((), |(), _| products([]));
    let call = r#"request = { url = "/p/{{ id }}/x", query.id = "{{ id }}", headers.x-id = "{{ id | urlencode }}", graphql = "query($id: ID) {{ p }}", variables = { id = "{{ id }}", text = "<{{ id }}>" } }"#;
    Desk::new(&supplier.url, &by_ids(call)).rows(Skus, &ODD);
    let calls = supplier.calls();
    assert_eq!(calls.len(), ODD.len());
    for (call, id) in calls.iter().zip(ODD) {
        let ["", "p", segment, "x"] = call.path.split('/').collect::<Vec<_>>()[..] else { panic!("{}", call.path) };
        assert_eq!(url::form_urlencoded::parse(segment.as_bytes()).next().unwrap().0, id);
        assert_eq!((call.query.len(), call.query("id")), (1, id));
        let expected = json!({"query": "query($id: ID) {{ p }}", "variables": {"id": id, "text": format!("<{id}>")}});
        assert_eq!(serde_json::from_str::<Value>(&call.body).unwrap(), expected);
    }
}

#[test]
fn an_id_that_no_request_can_name_is_rejected_and_not_taken_for_gone() {
    let supplier = Supplier::start((), |(), call| products(call.path[1..].split("%2C")));
    let call = "request.url = '/{{ ids }}'\nbatch = 10\nseparator = ','";
    let rows = Desk::new(&supplier.url, &by_ids(call)).rows(Skus, &["..", "A", "B", "B,1", "C"]);
    assert_eq!((rows.skus(), &rows.covered), (vec!["A", "B", "C"], &["A", "B", "C"].map(String::from).to_vec()));
    assert_eq!(
        rows.rejected,
        [
            "1 ..: `..` cannot be asked for in a URL's path",
            "1 B,1: an id that holds `,` cannot be asked for, since that separates ids"
        ]
    );
}

#[test]
fn a_batch_is_a_json_list_or_an_element_for_each_id() {
    let supplier = Supplier::start((), |(), _| products([]));
    let call =
        "batch = 2\nrequest = { url = '/p', json = { all = '{{ ids }}', each.for_each_id = { mpn = '$id', n = 1 } } }";
    let rows = Desk::new(&supplier.url, &by_ids(call)).rows(Parts, &["1,5", "B", "C"]);
    let bodies: Vec<_> = supplier.calls().into_iter().map(|call| call.body).collect();
    assert_eq!(bodies[0], r#"{"all":["1,5","B"],"each":[{"mpn":"1,5","n":1},{"mpn":"B","n":1}]}"#);
    assert_eq!(bodies[1], r#"{"all":["C"],"each":[{"mpn":"C","n":1}]}"#);
    assert_eq!(rows.notes[0].asked, ["1,5", "B"]);
    assert!(rows.covered.is_empty(), "a part number is no SKU");
}

#[test]
fn an_unknown_id_does_not_take_the_rest_of_its_batch_with_it() {
    let call = "request = { url = '/p', query.ids = '$ids' }\nbatch = 50\nseparator = ','\nerrors = [{ status = 404, means = 'not_found' }]";
    let supplier = Supplier::start(Vec::<String>::new(), |unknown, call| {
        let ids = call.query("ids").split(',');
        if ids.clone().any(|id| unknown.iter().any(|it| it == id)) { Answer::bytes(404, "") } else { products(ids) }
    });
    let mut desk = Desk::new(&supplier.url, &by_ids(call));
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let ids: Vec<_> = (0..random.usize(1..120)).map(|n| format!("S{n:03}")).collect();
        let (unknown, known): (Vec<_>, Vec<_>) = ids.iter().cloned().partition(|_| random.u64(0..40) < seed * seed / 3);
        let most_calls = 3 + 12 * unknown.len();
        supplier.with(|state| *state = unknown);
        let rows = desk.rows(Skus, &ids.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!((rows.skus(), &rows.covered), (known.iter().map(String::as_str).collect(), &ids), "seed {seed}");
        assert!(supplier.calls().len() <= most_calls, "seed {seed}");
    }
}

#[test]
fn a_full_fetch_lists_and_then_asks_for_known_skus_in_deltas() {
    let supplier = Supplier::start((), |(), call| match call.query("ids") {
        "" => products(["A"]),
        ids => products(ids.split(',')),
    });
    let manifest = format!(
        "calls.products = {{ request.url = '/p', records = '$.products[*]' }}
         calls.prices = {{ request.url = '/p?ids={{{{ ids }}}}', batch = 25, separator = ',', records = '$.products[*]', map = 'products' }}
         fetch.full = [{{ calls = ['products'] }}, {{ calls = ['prices'], skus = ['known', '$settings.words'] }}]\n{PLAIN_MAP}"
    );
    let mut desk = Desk::new(&supplier.url, &manifest);
    desk.host.known = (0..59).map(|n| format!("S{n:02}").into()).chain(["lamp".into()]).collect();
    desk.is_delivery_due = true;
    assert_eq!(desk.fetch(Full, &[]).unwrap(), Then::Done);
    let runs: Vec<_> = desk.runs.iter().map(|(delivery, rows)| (delivery.coverage, rows.offers.len())).collect();
    assert_eq!(runs, [(Coverage::Full, 1), (Coverage::Delta, 25), (Coverage::Delta, 25), (Coverage::Delta, 10)]);
}
