use super::server::{LOGIN, Server, WRONG_LOGIN};
use super::{Rig, assert_has, prices};

fn start(options: &[&str], secret: &str, settings: &str) -> (Rig, Server) {
    let (rig, server) = (Rig::new(), Server::start("ftp", options));
    rig.acme("ftp", secret, &format!("{}{settings}", server.address));
    (rig, server)
}

/// The server takes only data connections that resume the TLS session.
#[test]
fn both_kinds_of_tls_download_a_file_once_from_a_trusted_server_only() {
    for (options, tls) in [(["explicit", "no-mlsd"].as_slice(), ""), (&["implicit"], "tls = 'implicit'")] {
        let (rig, server) = start(options, LOGIN, &format!("path = '/out/*.csv'\n{tls}"));
        server.put("out/z.csv", prices(10), 50);
        server.put("out/new prices; март.csv", prices(11), 49);
        server.put("out/folder.csv/inner.csv", "", 0);
        assert_has(rig.pull(), "parked the certificate of 127.0.0.1 is from an unknown issuer");
        assert!(server.events("password").is_empty());
        assert_eq!([rig.pull_trusting(&server), rig.prices()], ["completed committed", "11"]);
        assert_eq!(rig.pull_trusting(&server), "skipped not_modified");
        assert_eq!(server.events("get"), ["/out/new prices; март.csv"]);
    }
}

#[test]
fn a_password_goes_in_clear_only_if_the_settings_say_so() {
    let (rig, server) = start(&[], LOGIN, "path = 'prices.csv'");
    server.put("prices.csv", prices(10), 0);
    assert_has(rig.pull(), "parked 127.0.0.1 offers no TLS");
    assert!(server.events("password").is_empty());
    let in_clear = format!("{}path = 'prices.csv'\ntls = 'none'", server.address);
    rig.acme("ftp", LOGIN, &in_clear);
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "10"]);
    rig.acme("ftp", "", &in_clear);
    assert_has(rig.pull(), "parked the server wants a credential");
    let rig = Rig::new();
    rig.acme("ftp", WRONG_LOGIN, &in_clear);
    assert_eq!(rig.pull(), "skipped credential_failing");
}

#[test]
fn names_in_another_encoding_are_never_passed_over() {
    let (rig, server) = start(&["anonymous", "cp1251"], "", "path = '*.csv'\ntls = 'none'");
    server.put("old.csv", prices(10), 50);
    server.put("прайс.csv", prices(11), 49);
    assert_has(rig.pull(), "is not text in the expected encoding");
    rig.acme("ftp", "", &format!("{}path = '*.csv'\ntls = 'none'\nname_encoding = 'cp1251'", server.address));
    assert_eq!([rig.pull(), rig.prices()], ["completed committed", "11"]);
}

#[test]
fn a_download_that_ends_early_is_never_delivered() {
    let (rig, server) = start(&["cut"], LOGIN, "path = 'prices.csv'\ntls = 'none'");
    server.put("prices.csv", prices(10), 50);
    assert_has(rig.pull(), &format!("prices.csv has {} bytes, but 15 arrived", prices(10).len()));
}
