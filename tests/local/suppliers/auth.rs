//! Signing in, and where secrets may and may not go.

use offerline_domain::fetch::FetchKind::{Full, Skus};
use serde_json::{Value, json};

use super::desk::Desk;
use super::{FULL, PLAIN_MAP, products};
use crate::support::supplier::{Answer, Call, Supplier};

const KEY: &str = "s3cr/t+k ey=";

fn listing(rest: &str) -> String {
    format!("{rest}\n{FULL}{PLAIN_MAP}")
}

fn calls_with(auth: &str, url: &str, secret: Value) -> Vec<Call> {
    let supplier = Supplier::start((), |(), call| match call.path.as_str() {
        "/token" => Answer::json(200, json!({"access_token": "opened", "expires_in": "600"}))
            .with("set-cookie", "sid=opened; Path=/"),
        _ => products(["A"]),
    });
    let manifest =
        listing(&format!("auth = {auth}\ncalls.products = {{ request.url = '{url}', records = '$.products[*]' }}"));
    let mut desk = Desk::new(&supplier.url, &manifest).with_secret(secret);
    assert!(desk.connector.spec().needs_credential);
    assert_eq!(desk.rows(Full, &[]).skus(), ["A"]);
    assert!(!["s3cr", "opened", "abc"].iter().any(|secret| desk.kept.contains(secret)), "{}", desk.kept);
    supplier.calls()
}

#[test]
fn a_key_goes_in_a_header_a_query_or_a_path_and_into_no_note() {
    let call = |auth, url, key| calls_with(auth, url, json!({"token": key})).remove(0);
    assert_eq!(call("{ type = 'api_key', header = 'X-Key' }", "/p", KEY).header("x-key"), KEY);
    assert_eq!(call("{ type = 'api_key', query = 'key' }", "/p?a=1", KEY).query("key"), KEY);
    assert_eq!(call("{ type = 'api_key', query = 'key' }", "/p", "abc").query("key"), "abc");
    assert_eq!(call("{ type = 'api_key' }", "/{{ secret.token }}/p", KEY).path, "/s3cr%2Ft%2Bk%20ey%3D/p");
    assert_eq!(call("{ type = 'bearer' }", "/p", KEY).header("authorization"), format!("Bearer {KEY}"));
    let calls = calls_with("{ type = 'basic' }", "/p", json!({"username": "Aladdin", "password": "open sesame"}));
    assert_eq!(calls[0].header("authorization"), "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
}

#[test]
fn a_login_gets_the_token_that_calls_then_send() {
    let client = || json!({"client_id": "shop", "client_secret": KEY});
    let calls = calls_with("{ type = 'oauth2', url = '/token', form.scope = 'a b' }", "/p", client());
    assert_eq!(calls[0].body, "scope=a%20b&grant_type=client_credentials");
    assert_eq!(calls[0].header("authorization"), "Basic c2hvcDpzM2NyL3QrayBleT0=");
    assert_eq!(calls[1].header("authorization"), "Bearer opened");

    let calls = calls_with("{ type = 'oauth2', url = '/token', client_auth = 'form' }", "/p", client());
    assert_eq!(calls[0].body, "grant_type=client_credentials&client_id=shop&client_secret=s3cr%2Ft%2Bk%20ey%3D");

    let cookie = r#"{ type = "session", login = { url = "/token", json.password = "$secret.password" }, header = "Cookie", token = "{{ headers['set-cookie'] | split(';') | first }}" }"#;
    let calls = calls_with(cookie, "/p", json!({"password": "a\"s3cr"}));
    assert_eq!((calls[0].body.as_str(), calls[1].header("cookie")), (r#"{"password":"a\"s3cr"}"#, "sid=opened"));
}

#[test]
fn a_secret_that_lacks_a_field_makes_no_call() {
    let supplier = Supplier::start((), |(), _| products([]));
    let manifest = listing("auth.type = 'basic'\ncalls.products = { request.url = '/p', records = '$.products[*]' }");
    let fault = Desk::new(&supplier.url, &manifest).with_secret(json!({"username": "shop"})).fault(Full, &[]);
    assert!(fault.contains("no field `password`") && supplier.calls().is_empty(), "{fault}");
}

#[test]
fn a_next_link_that_echoes_the_session_is_stored_without_it_and_outlives_it() {
    let supplier = Supplier::start(0, |logins, call| {
        let session = |number: i32| format!("t/k+n{number}");
        if call.path == "/login" {
            *logins += 1;
            return Answer::json(200, json!({"token": session(*logins)}));
        }
        match call.query("page") {
            "" => products(["A"]).with("link", "</p?page=2&sid=t%2fk%2bn1&echo=t%2Fk%2bn1>; rel=next"),
            _ if *logins == 1 => Answer::bytes(401, format!("{} has expired", call.query("sid"))),
            _ => products(["B"]),
        }
    });
    let manifest = listing(
        "auth = { type = 'session', login.url = '/login', token = '$.token', query = 'sid' }
         calls.products = { request.url = '/p', records = '$.products[*]', paging.by = 'link' }",
    );
    let mut desk = Desk::new(&supplier.url, &manifest);
    assert_eq!(desk.rows(Full, &[]).skus(), ["A", "B"]);
    let last = supplier.calls().pop().unwrap();
    assert_eq!([last.query("sid"), last.query("echo")], ["t/k+n2"; 2]);
    assert!(!desk.kept.contains("n1") && !desk.kept.contains("n2"), "{}", desk.kept);
}

#[test]
fn neither_a_next_link_nor_a_redirect_takes_the_key_to_another_origin() {
    let other = Supplier::start((), |(), _| products(["B"]));
    let target = other.url.clone();
    let supplier = Supplier::start((), move |(), call| match call.path.as_str() {
        "/linked" => products(["A"]).with("link", format!("<{target}/p>; rel=\"next\"")),
        _ => Answer::bytes(302, "").with("location", format!("{target}/p")),
    });
    let desk = |url: &str| {
        let call =
            format!("calls.products = {{ request.url = '{url}', records = '$.products[*]', paging.by = 'link' }}");
        let manifest = listing(&format!("auth = {{ type = 'api_key', header = 'Accept-Key' }}\n{call}"));
        Desk::new(&supplier.url, &manifest).with_secret(json!({"token": KEY}))
    };
    assert!(desk("/linked").fault(Full, &[]).contains("the next link leads to another origin"));
    assert!(other.calls().is_empty());
    assert_eq!(desk("/moved").rows(Full, &[]).skus(), ["B"]);
    assert_eq!(other.calls()[0].header("accept-key"), "");
}

#[test]
fn an_error_page_that_quotes_the_key_is_kept_and_reported_without_it() {
    let supplier = Supplier::start((), |(), call| {
        let status = if call.path == "/gone" { 404 } else { 400 };
        Answer::bytes(status, format!("{} cannot GET ?key={}", "x".repeat(275), call.query("key")))
    });
    let manifest = format!(
        "auth = {{ type = 'api_key', query = 'key' }}
         errors = [{{ status = 404, means = 'not_found' }}]
         calls.products = {{ request.url = '/{{{{ id }}}}', records = '$' }}
         fetch.skus = [{{ calls = ['products'] }}]\n{PLAIN_MAP}"
    );
    let mut desk = Desk::new(&supplier.url, &manifest).with_secret(json!({"token": KEY}));
    assert!(desk.fault(Skus, &["gone", "odd"]).ends_with("cannot GET ?key=***\")"));
    assert!(desk.host.pages[0].1.ends_with(b"?key=***"));
}
