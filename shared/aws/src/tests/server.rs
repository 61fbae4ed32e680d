//! An HTTP server on loopback that plays AWS from a script, for the faults that an emulator never shows.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use aws_config::Region;
use aws_sdk_s3::config::Credentials;
use offerline_ports::Backend;

use crate::Stack;
use crate::sdk::Sdk;

/// Closes the connection without a word, as when a reply is lost.
pub const SILENCE: String = String::new();

pub struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` gets the head and body of each request, and returns the whole reply.
    pub fn answering(mut answer: impl FnMut(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let Some(request) = read_request(&connection) else { continue };
                let reply = answer(&request);
                requests.lock().unwrap().push(request);
                let _ = connection.write_all(reply.as_bytes());
            }
        });
        server
    }

    pub fn replying<const N: usize>(replies: [String; N]) -> Self {
        let mut replies = replies.into_iter();
        Self::answering(move |_| replies.next().unwrap_or_else(|| reply(400, "")))
    }

    pub fn sdk(&self) -> Sdk {
        let loader = aws_config::from_env().empty_test_environment().region(Region::new("eu-west-1"));
        let credentials = Credentials::new("test", "test", None, None, "test");
        Sdk::load(loader.endpoint_url(&self.url).credentials_provider(credentials)).unwrap()
    }

    pub fn backend(&self) -> Backend {
        Stack::at(self.sdk(), &format!("{}/123456789012/shop-inbox", self.url)).unwrap().backend
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(connection: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(connection);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        reader.read_line(&mut request).ok().filter(|&read| read > 0)?;
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request).ok()?;
    Some(request)
}

pub fn reply(status: u16, body: &str) -> String {
    sized_reply(status, body.len() as u64, body)
}

/// A reply that announces `length` bytes, however many it has.
pub fn sized_reply(status: u16, length: u64, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} Status\r\nconnection: close\r\ncontent-length: {length}\r\netag: \"tag\"\r\n\
         last-modified: Thu, 01 Jan 1970 00:01:00 GMT\r\n\r\n{body}"
    )
}
