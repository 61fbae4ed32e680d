//! Reports that are ordered, polled and downloaded.

use offerline_domain::fetch::FetchKind::Full;
use serde_json::{Value, json};

use super::desk::Desk;
use super::{FULL, PLAIN_MAP, records};
use crate::fetching::rig::Rig;
use crate::support::lines;
use crate::support::supplier::{Answer, Supplier};

fn desk(url: &str, download: &str) -> Desk {
    let manifest = format!(
        "auth = {{ type = 'api_key', query = 'key' }}\nheaders.X-Client = '$secret.token'\n{FULL}{PLAIN_MAP}
         [calls.products]\nrequest = {{ method = 'POST', url = '/reports' }}\nrecords = '$[*]'
         [calls.products.report]\nid = '$.id'\npoll.url = '/reports/{{{{ report }}}}'\ndone = '$.done'\nfailed = '$.error'
         message = '$.error'\nevery = '10m'\nmax_wait = '1h'\n{download}"
    );
    Desk::new(url, &manifest).with_secret(json!({"token": "s3cret"}))
}

/// It is still at work for the first two polls.
fn reporting(outcome: Value) -> Supplier<u32> {
    Supplier::start(0, move |polls, call| match call.path.as_str() {
        "/reports" => Answer::json(202, json!({"id": "r/1"})),
        "/reports/r%2F1" => {
            *polls += 1;
            Answer::json(200, if *polls < 3 { json!({"done": "false"}) } else { outcome.clone() })
        }
        _ => Answer::json(200, records(["A"])),
    })
}

#[test]
fn a_report_is_polled_from_its_own_budget_and_only_its_download_is_archived() {
    let supplier = reporting(json!({"done": true}));
    let mut desk = desk(&supplier.url, "download.url = '/files/{{ report }}'");
    let (start, rows) = (desk.host.now, desk.rows(Full, &[]));
    assert_eq!((rows.skus(), rows.notes.len()), (vec!["A"], 1));
    assert_eq!(desk.host.spent, ["calls", "poll", "poll", "poll", "calls"]);
    assert_eq!(desk.host.now.duration_since(start).as_mins(), 30);
    assert_eq!(supplier.calls().pop().unwrap().query("key"), "s3cret");
}

#[test]
fn a_download_elsewhere_gets_no_credential_and_its_signature_is_not_kept() {
    let storage = Supplier::start(200, |status, _| Answer::json(*status, records(["B"])));
    let supplier = reporting(json!({"done": 1, "link": format!("{}/f?signature=abc%2fdef", storage.url)}));
    let mut desk = desk(&supplier.url, "link = '$.link'");
    assert_eq!(desk.rows(Full, &[]).skus(), ["B"]);
    let download = storage.calls().remove(0);
    assert_eq!(download.query("signature"), "abc/def");
    assert!(!format!("{download:?}").contains("s3cret") && !desk.kept.contains("abc"), "{download:?}");

    storage.with(|status| *status = 403);
    assert!(desk.fault(Full, &[]).starts_with("Transient"), "the credential is not to blame");
}

#[test]
fn a_report_that_fails_or_never_ends_says_so() {
    let fault = |outcome| desk(&reporting(outcome).url, "link = '$.link'").fault(Full, &[]);
    assert!(fault(json!({"error": "no access for s3cret"})).contains("the report failed: no access for ***"));
    assert!(fault(json!({"done": false})).contains("the report is not ready after 1h"));
    assert!(fault(json!({"done": true})).contains("has no link"));
}

#[test]
fn a_report_that_is_a_price_file_is_read_like_any_other() {
    let supplier = Supplier::start((), |(), call| match call.path.as_str() {
        "/file" => Answer::bytes(200, "Artikel;Name;Preis\nA1;Kabel;1,50\nB2;Dose;2,75\n"),
        _ => Answer::json(200, json!({"id": 1, "link": "/file"})),
    });
    let rig = Rig::new();
    let manifest = format!(
        "settings.base_url = '{}'\n{FULL}[calls.products]\nrequest.url = '/reports'\nfile = 'prices.csv'
         report = {{ id = '$.id', poll.url = '/reports/{{{{ report }}}}', done = '$.link', link = '$.link', every = '1m', max_wait = '1h' }}",
        supplier.url
    );
    rig.offerline.write("acme.toml", manifest);
    rig.configure("[tenants.default.sources.acme]\nmanifest = 'acme.toml'");
    rig.fetch("acme", Full, &[]);
    assert_eq!(lines(&rig.offerline.export(&["offers"]), &["sku", "price"]), ["A1 1.50", "B2 2.75"]);
}
