use std::fs;

use offerline_domain::fetch::FetchKind;
use serde_json::json;

use super::server::{LOGIN, Server, WRONG_LOGIN};
use super::{Rig, assert_has, outcome, prices};

fn start(settings: &str) -> (Rig, Server) {
    let (rig, server) = (Rig::new(), Server::start("sftp", &[]));
    rig.acme("sftp", LOGIN, &format!("{}{settings}", server.address));
    (rig, server)
}

#[test]
fn the_newest_finished_file_is_downloaded_once() {
    let (rig, server) = start("path = 'out/прайс*'");
    server.put("out/notes.txt", "", 0);
    assert_eq!(rig.pull(), "skipped no_file");
    server.put("out/прайс-b.csv", prices(10), 50);
    server.put("out/Прайс-a.CSV", prices(11), 49);
    server.put("out/прайс-c.csv.part", "sku", 1);
    server.put("out/прайсы/old.csv", "", 0);
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "11"]);
    assert_eq!(rig.pull(), "skipped not_modified");
    fs::remove_file(server.path("files/out/Прайс-a.CSV")).unwrap();
    assert_eq!([rig.pull(), rig.prices()], ["skipped no_newer_file", "11"]);
    assert_eq!(server.events("get"), ["out/Прайс-a.CSV"]);
    assert!(!rig.has_stored("hunter2"));
}

#[test]
fn a_file_that_is_still_growing_is_taken_when_it_is_whole() {
    let (rig, server) = start("path = 'prices.csv'");
    let whole = prices(10);
    server.put("prices.csv", &whole[..100], 0);
    let fetch = rig.ask("acme", FetchKind::Full, &[])[0];
    rig.work();
    server.put("prices.csv", &whole, 0);
    let report = rig.finish(fetch);
    assert_eq!(outcome(&report), "completed committed");
    assert_eq!(report["runs"][0]["offers"], 41);
    assert_eq!(server.events("get"), ["prices.csv"]);
}

#[test]
fn each_new_file_is_a_run_in_the_order_of_their_times() {
    let (rig, server) = start("path = '*.csv'\ntake = 'each'");
    server.put("b.csv", prices(10), 3);
    server.put("a.csv", prices(11), 2);
    assert_eq!([rig.pull(), rig.prices()], ["completed committed committed", "11"]);
    server.put("c.csv", prices(12), 1);
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "12"]);
    assert_eq!(server.events("get"), ["b.csv", "a.csv", "c.csv"]);
}

#[test]
fn all_files_of_a_set_are_taken_again_when_one_changes() {
    let (rig, server) = start("path = '*.csv'\ntake = 'all'");
    server.put("1.csv", prices(10), 50);
    server.put("2.csv", "sku,name,price,stock\nB1,Fuse,20,1\n", 50);
    assert_eq!([rig.pull(), rig.pull()], ["completed committed", "skipped not_modified"]);
    server.put("2.csv", "sku,name,price,stock\nB1,Fuse,21,1\n", 0);
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "10 21"]);
    assert_eq!(server.events("get"), ["1.csv", "2.csv", "1.csv", "2.csv"]);
}

#[test]
fn a_changed_host_key_gets_no_password_until_it_is_pinned() {
    let (rig, mut server) = start("path = 'prices.csv'");
    assert_eq!(rig.pull(), "skipped no_file");
    server.tell("new keys");
    server.events("");
    assert_has(rig.pull(), &format!("the host key of 127.0.0.1 is {}", server.text("host_ed25519.sha256")));
    assert!(server.events("password").is_empty());
    // The server shows its Ed25519 key unless it is asked for another.
    for pin in ["host_rsa.sha256", "host_ed25519.pub"] {
        rig.acme("sftp", LOGIN, &format!("{}path = 'prices.csv'\nhost_key = '{}'", server.address, server.text(pin)));
        assert_eq!(rig.pull(), "skipped no_file");
    }
    let other = server.text("client.sha256");
    rig.acme("sftp", LOGIN, &format!("{}path = 'prices.csv'\nhost_key = '{other}'", server.address));
    assert_has(rig.pull(), &format!("and not {other}"));
}

#[test]
fn a_key_or_a_prompted_password_logs_in_and_a_wrong_one_is_a_refusal() {
    let server = Server::start("sftp", &["prompt"]);
    let key = |name, passphrase: Option<&str>| {
        let mut secret = json!({"username": "buyer", "private_key": server.text(name)});
        passphrase.inspect(|text| secret["passphrase"] = json!(text));
        secret.to_string()
    };
    for (secret, expected) in [
        (LOGIN.into(), "skipped no_file"),
        (key("client", None), "skipped no_file"),
        (key("client.locked", Some("open sesame")), "skipped no_file"),
        (key("client.locked", Some("guess")), "its `passphrase` is wrong"),
        (key("host_ed25519", None), "skipped credential_failing"),
        (WRONG_LOGIN.into(), "skipped credential_failing"),
    ] {
        let rig = Rig::new();
        rig.acme("sftp", &secret, &format!("{}path = '*.csv'", server.address));
        assert_has(rig.pull(), expected);
    }
}

#[test]
fn a_folder_that_is_not_there_parks_the_fetch() {
    let (rig, _server) = start("path = 'nowhere/*.csv'");
    assert_has(rig.pull(), "parked nowhere/ on 127.0.0.1: No such file");
}
