use std::collections::BTreeMap;

use jiff::SignedDuration;
use offerline_ports::Clock;

use super::{Rig, assert_has, prices};
use crate::support::supplier::{Answer, Supplier};

type Files = BTreeMap<String, String>;

/// Sends the header `validator`, if any, and answers 304 when it comes back in `condition`.
fn serve(validator: &'static str, condition: &'static str) -> Supplier<Files> {
    Supplier::start(Files::new(), move |files, call| {
        let Some(file) = files.get(&call.path) else { return Answer::bytes(404, "") };
        let version = format!("\"{}\"", file.bytes().map(u32::from).sum::<u32>());
        match validator {
            "" => Answer::bytes(200, file.clone()),
            _ if call.header(condition) == version => Answer::bytes(304, ""),
            _ => Answer::bytes(200, file.clone()).with(validator, version),
        }
    })
}

fn put(supplier: &Supplier<Files>, path: &str, content: impl Into<String>) {
    supplier.with(|files| files.insert(path.into(), content.into()));
}

#[test]
fn an_unchanged_file_is_skipped_whatever_the_server_says_of_it() {
    for (validator, condition) in [("etag", "if-none-match"), ("last-modified", "if-modified-since"), ("", "")] {
        let (rig, supplier) = (Rig::new(), serve(validator, condition));
        rig.acme("http-file", "", &format!("url = '{}/prices.csv?{{{{ now | unix }}}}'", supplier.url));
        put(&supplier, "/prices.csv", prices(10));
        assert_eq!(rig.pull(), "completed committed");
        rig.clock.sleep(std::time::Duration::from_secs(60));
        assert_eq!(rig.pull(), "skipped not_modified");
        let calls = supplier.calls();
        assert_eq!(calls[1].header(condition).is_empty(), validator.is_empty());
        assert_ne!(calls[0].query, calls[1].query);
        put(&supplier, "/prices.csv", prices(11));
        assert_eq!([rig.pull(), rig.prices()], ["completed committed", "11"]);
    }
}

#[test]
fn several_urls_are_one_whole_delivery_whichever_of_them_changes() {
    for (validator, condition) in [("etag", "if-none-match"), ("", "")] {
        let (rig, supplier) = (Rig::new(), serve(validator, condition));
        rig.acme("http-file", "", &format!("urls = ['{0}/1.csv', '{0}/2.csv']", supplier.url));
        for (first, second) in [(10, 20), (10, 21), (11, 21)] {
            put(&supplier, "/1.csv", prices(first));
            put(&supplier, "/2.csv", format!("sku,name,price,stock\nB1,Fuse,{second},1\n"));
            assert_eq!([rig.pull(), rig.pull()], ["completed committed", "skipped not_modified"]);
            assert_eq!(rig.offerline.state(), [format!("A1 {first} 5 active"), format!("B1 {second} 1 active")]);
        }
    }
}

#[test]
fn a_dated_url_waits_for_the_file_of_the_suppliers_day() {
    let (rig, supplier) = (Rig::starting_at("2026-03-01T22:00:00Z".parse().unwrap()), serve("etag", "if-none-match"));
    let url = format!("{}/{{{{ now | date('%d.%m.%Y', 'Europe/Moscow') }}}}.csv", supplier.url);
    rig.acme("http-file", "", &format!("url = \"{url}\""));
    put(&supplier, "/02.03.2026.csv", prices(12));
    assert_eq!(rig.pull(), "completed committed");
    rig.clock.sleep(SignedDuration::from_hours(24).unsigned_abs());
    assert_eq!(rig.pull(), "skipped no_file");
    // It has the same tag as yesterday's.
    put(&supplier, "/03.03.2026.csv", prices(21));
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "21"]);
}

#[test]
fn a_new_secret_link_is_not_judged_by_the_old_ones_tag() {
    let (rig, supplier) = (Rig::new(), serve("etag", "if-none-match"));
    for price in [12, 21] {
        put(&supplier, &format!("/{price}"), prices(price));
        rig.acme("http-file", &format!("{}/{price}", supplier.url), "url = '{{ secret.token }}'");
        assert_eq!([rig.pull(), rig.prices()], ["completed committed".into(), price.to_string()]);
    }
}

#[test]
fn a_secret_reaches_the_supplier_and_is_stored_nowhere() {
    let supplier = Supplier::start(true, |is_working, call| match is_working {
        true => Answer::bytes(200, prices(10)),
        false => Answer::bytes(400, format!("bad request: {call:?}")),
    });
    let url = &supplier.url;
    let secret = format!(r#"{{"username": "me", "password": "hunter2", "token": "hunter2&", "url": "{url}/hunter2"}}"#);
    for (settings, sent) in [
        (format!("url = '{url}'\nauth = 'basic'"), "Basic bWU6aHVudGVyMg=="),
        (format!("url = '{url}'\nauth = 'bearer'"), "Bearer hunter2&"),
        (format!("url = '{url}'\nheaders.X-Key = '{{{{ secret.token }}}}'"), r#""x-key": "hunter2&""#),
        (format!("url = '{url}/{{{{secret.password}}}}?key={{{{secret.token}}}}'"), r#"{"key": "hunter2&"}"#),
        ("url = '{{ secret.url }}'".into(), "/hunter2"),
    ] {
        let rig = Rig::new();
        rig.acme("http-file", &secret, &settings);
        supplier.with(|is_working| *is_working = true);
        assert_eq!(rig.pull(), "completed committed");
        assert_has(format!("{:?}", supplier.calls()), sent);
        supplier.with(|is_working| *is_working = false);
        assert_has(rig.pull(), "parked HTTP 400");
        assert!(!rig.has_stored("hunter2") && !rig.has_stored("bWU6aHVudGVyMg"), "{settings}");
    }
}

#[test]
fn a_file_that_is_not_ready_is_asked_for_again() {
    let supplier = Supplier::start(vec![200, 202, 503], |statuses, _| {
        statuses
            .pop()
            .map(|status| Answer::bytes(status, if status == 200 { prices(10) } else { "wait".into() }))
            .unwrap()
    });
    let rig = Rig::new();
    rig.acme("http-file", "", &format!("url = '{}'", supplier.url));
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "10"]);
}
