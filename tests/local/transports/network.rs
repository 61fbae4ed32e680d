use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use offerline_network::{Network, NetworkError, Response};

use crate::support::supplier::{Answer, Supplier};

fn get(allowed: &str, url: &str) -> Result<Response, NetworkError> {
    let request = http::Request::get(url).header("x-api-key", "hunter2").body(Vec::new()).unwrap();
    Network::new(allowed).http(request, Duration::from_secs(30))
}

fn refusal(outcome: Result<Response, NetworkError>) -> String {
    match outcome.map(|response| response.status()) {
        Err(NetworkError::Refused(message)) => message,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

fn prices() -> Supplier<()> {
    Supplier::start((), |_, _| Answer::bytes(200, "prices"))
}

fn redirect_to(url: String) -> Supplier<()> {
    Supplier::start((), move |_, _| Answer::bytes(302, "").with("location", &url))
}

#[test]
fn a_loopback_server_is_never_called_unless_it_is_allowed() {
    let supplier = prices();
    let url = format!("{}/hunter2?key=hunter2", supplier.url);
    assert_eq!(refusal(get("", &url)), "127.0.0.1 has no public address, and is not in OFFERLINE_ALLOWED_HOSTS");
    refusal(get("127.0.0.1", &url.replace("127.0.0.1", "localhost")));
    let port = supplier.url.rsplit(':').next().unwrap().parse().unwrap();
    assert!(matches!(Network::new("").connect("127.0.0.1", port), Err(NetworkError::Refused(_))));
    assert!(supplier.calls().is_empty());
    assert_eq!(get("127.0.0.1", &url).unwrap().status(), 200);
}

#[test]
fn a_redirect_is_under_the_same_rule() {
    let target = prices();
    let supplier = redirect_to(target.url.replace("127.0.0.1", "localhost"));
    assert!(refusal(get("127.0.0.1", &supplier.url)).starts_with("localhost has no public address"));
    assert!(target.calls().is_empty());
}

#[test]
fn a_redirect_to_another_server_takes_no_key_along() {
    let target = prices();
    let supplier = redirect_to(target.url.clone());
    assert_eq!(std::io::read_to_string(get("127.0.0.1", &supplier.url).unwrap().into_body()).unwrap(), "prices");
    assert_eq!(supplier.calls()[0].header("x-api-key"), "hunter2");
    assert_eq!(target.calls()[0].header("x-api-key"), "");
}

#[test]
fn a_circle_of_redirects_ends() {
    assert_eq!(refusal(get("127.0.0.1", &redirect_to("/again".into()).url)), "127.0.0.1 redirects more than 10 times");
}

#[test]
fn a_server_that_never_answers_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let request = http::Request::get(format!("http://{}/", listener.local_addr().unwrap())).body(Vec::new()).unwrap();
    let outcome = Network::new("127.0.0.1").http(request, Duration::from_millis(50));
    assert!(matches!(outcome, Err(NetworkError::TimedOut(_))));
}

#[test]
fn a_body_that_is_cut_short_is_an_error() {
    for (rest, resets) in [
        ("content-length: 100\r\n\r\nsku;price\n", false),
        ("transfer-encoding: chunked\r\n\r\na\r\nsku;price\n\r\n", false),
        ("content-encoding: gzip\r\n\r\n\x1f", false),
        ("\r\nsku;price\n", true),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            // Closing a socket with unread input resets the connection.
            stream.read_exact(&mut [0]).unwrap();
            if !resets {
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            }
            stream.write_all(format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes()).unwrap();
            resets.then_some(stream)
        });
        let mut body = get("127.0.0.1", &url).unwrap().into_body();
        drop(server.join().unwrap());
        assert!(body.read_to_end(&mut Vec::new()).is_err(), "{rest}");
    }
}
