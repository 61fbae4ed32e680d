//! The address rule, and file feeds over HTTP, SFTP, FTP and IMAP.

mod ftp;
mod http;
mod imap;
mod keaz;
mod network;
mod server;
mod settings;
mod sftp;

use offerline_domain::fetch::FetchKind;
use serde_json::Value;

use crate::feed;
use crate::fetching::rig::Rig;
use crate::support::{line, lines};

/// With `A1` at that price.
fn prices(price: u32) -> String {
    feed(&format!("A1,Relay,{price},5"))
}

/// A fetch's status and reason, and its runs' statuses.
fn outcome(report: &Value) -> String {
    let runs = lines(report["runs"].as_array().unwrap_or_else(|| panic!("{report}")), &["status"]);
    format!("{} {}", line(report, &["status", "reason"]), runs.join(" ")).trim().replace(" - ", " ")
}

impl Rig {
    /// Configures the source `acme`. It has a credential unless `secret` is empty.
    #[track_caller]
    fn acme(&self, connector: &str, secret: &str, settings: &str) {
        let credentials =
            if secret.is_empty() { "" } else { "credentials = ['acme']\n[tenants.default.credentials.acme]" };
        self.secret("acme", secret);
        let source = "tenants.default.sources.acme";
        self.configure(&format!(
            "[{source}]\nconnector = '{connector}'\n{credentials}\n[{source}.settings]\n{settings}"
        ));
    }

    fn pull(&self) -> String {
        outcome(&self.fetch("acme", FetchKind::Full, &[]))
    }

    /// Through the binary, which can be told of the server's certificate.
    fn pull_trusting(&self, server: &server::Server) -> String {
        let mut command = self.offerline.command(&["refresh", "acme", "--json"]);
        let output = command.env("SSL_CERT_FILE", server.path("ca.pem")).output().unwrap();
        outcome(&serde_json::from_slice::<Value>(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))[0])
    }

    /// Of the offers that are not filler.
    fn prices(&self) -> String {
        self.offerline.state().iter().map(|offer| offer.split(' ').nth(1).unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// In the table, the archive or anywhere else but among the secrets.
    fn has_stored(&self, text: &str) -> bool {
        let mut paths = vec![self.offerline.folder.path().join("data")];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                let inside = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
                paths.extend(inside.filter(|path| !path.ends_with("secrets")));
            } else if String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text) {
                return true;
            }
        }
        false
    }
}

#[track_caller]
fn assert_has(text: String, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
