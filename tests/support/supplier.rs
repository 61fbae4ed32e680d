//! A supplier's server on loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// Still percent-encoded.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// By names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Call {
    pub fn query(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub struct Answer(tiny_http::Response<std::io::Cursor<Vec<u8>>>);

impl Answer {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self(tiny_http::Response::from_data(body).with_status_code(status))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::bytes(status, body.to_string()).with("content-type", "application/json")
    }

    pub fn with(self, header: &str, value: impl ToString) -> Self {
        Self(self.0.with_header(tiny_http::Header::from_bytes(header, value.to_string()).unwrap()))
    }
}

/// Answers one call at a time from its state, which the test can read and change.
pub struct Supplier<S> {
    /// With no `/` at the end.
    pub url: String,
    state: Arc<Mutex<(S, Vec<Call>)>>,
    server: Arc<tiny_http::Server>,
    thread: Option<JoinHandle<()>>,
}

impl<S: Send + 'static> Supplier<S> {
    pub fn start(state: S, answer: impl Fn(&mut S, &Call) -> Answer + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (url, state) = (format!("http://{}", server.server_addr()), Arc::new(Mutex::new((state, Vec::new()))));
        let (requests, shared) = (server.clone(), state.clone());
        let thread = thread::spawn(move || {
            for mut request in requests.incoming_requests() {
                let call = read(&mut request);
                let (state, calls) = &mut *shared.lock().unwrap();
                let Answer(response) = answer(state, &call);
                calls.push(call);
                // The caller may have been killed.
                request.respond(response).ok();
            }
        });
        Self { url, state, server, thread: Some(thread) }
    }

    pub fn with<T>(&self, look: impl FnOnce(&mut S) -> T) -> T {
        look(&mut self.state.lock().unwrap().0)
    }

    /// Those since this was last called.
    pub fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state.lock().unwrap().1)
    }
}

impl<S> Drop for Supplier<S> {
    fn drop(&mut self) {
        self.server.unblock();
        let ended = self.thread.take().map(JoinHandle::join);
        assert!(thread::panicking() || ended.is_some_and(|ended| ended.is_ok()), "the supplier's mock panicked");
    }
}

fn read(request: &mut tiny_http::Request) -> Call {
    let mut body = String::new();
    request.as_reader().read_to_string(&mut body).ok();
    let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
    let header = |header: &tiny_http::Header| (header.field.to_string().to_lowercase(), header.value.to_string());
    Call {
        method: request.method().to_string(),
        path: path.into(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: request.headers().iter().map(header).collect(),
        body,
    }
}
