use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{SignedDuration, Timestamp};

use super::server::{LOGIN, Server, WRONG_LOGIN};
use super::{Rig, assert_has, prices};
use crate::support::lines;

const ROUTES: &str = "routes = [
    { from = '*@volta.example', pattern = 'остатки*', source = 'stock' },
    { from = '*@volta.example', pattern = '*.{csv,xlsx}', source = 'volta' },
]\n";
const VOLTA: &str = "Sales <Sales@Volta.example>";

fn start(options: &[&str], settings: &str) -> (Rig, Server) {
    let (rig, server) = (Rig::new(), Server::start("imap", options));
    rig.acme("imap", LOGIN, &format!("{}{ROUTES}{settings}", server.address));
    (rig, server)
}

/// `name` is the parameter of `Content-Disposition`.
fn attached(name: &str, content: impl AsRef<[u8]>) -> String {
    let headers = "Content-Type: text/csv\r\nContent-Transfer-Encoding: base64\r\nContent-Disposition: attachment";
    format!("--part\r\n{headers}; {name}\r\n\r\n{}\r\n", BASE64_STANDARD.encode(content))
}

fn price_list(price: u32) -> String {
    attached("filename=prices.csv", prices(price))
}

/// Dated so many hours ago.
fn letter(from: &str, hours: i64, parts: &str) -> String {
    let date = (Timestamp::now() - SignedDuration::from_hours(hours)).strftime("%d %b %Y %T +0000");
    let headers = format!("From: {from}\r\nDate: {date}\r\nContent-Type: multipart/mixed; boundary=part");
    format!("{headers}\r\n\r\n--part\r\n\r\nPlease find it attached.\r\n{parts}--part--\r\n")
}

fn receive(server: &mut Server, letter: &str, hours: i64) {
    server.put("letter", letter, hours);
    server.tell("INBOX letter");
}

#[test]
fn attachments_reach_their_sources_once_and_the_mail_stays_unread() {
    let (rig, mut server) = start(&[], "");
    receive(&mut server, &letter(VOLTA, 200, &price_list(9)), 200);
    receive(&mut server, &letter(VOLTA, 5, &price_list(10)), 5);
    let logo = attached("filename=logo.png", "PNG");
    // Both the name and the content are in windows-1251, which the part does not declare.
    let stock = attached(
        "filename*=windows-1251''%CE%F1%F2%E0%F2%EA%E8.csv",
        b"sku;name;stock\nS1;\xd0\xe5\xeb\xe5 \xed\xe0\xef\xf0\xff\xe6\xe5\xed\xe8\xff;4\n",
    );
    let list = attached("filename=\"=?koi8-r?B?8NLBytMuY3N2?=\"", prices(11));
    receive(&mut server, &letter(VOLTA, 4, &[logo, stock, list].concat()), 4);
    receive(&mut server, &letter(VOLTA, 3, ""), 3);
    for stranger in ["\"sales@volta.example\" <a@b.example>", "a@volta.example.net", "a@b.example, a@volta.example"] {
        receive(&mut server, &letter(stranger, 2, &price_list(12)), 2);
    }
    assert_eq!(rig.pull_trusting(&server), "completed committed committed committed");
    let mut offers = lines(&rig.offerline.export(&["offers"]), &["sku", "supplier", "name", "price"]);
    offers.retain(|offer| !offer.starts_with('F'));
    offers.sort();
    assert_eq!(offers, ["A1 volta Relay 11", "S1 stock Реле напряжения -"]);
    assert!(rig.has_stored("Прайс.csv") && !rig.has_stored("hunter2"));
    assert_eq!(rig.pull_trusting(&server), "skipped no_new_mail");
    assert_eq!(server.tell("INBOX"), 0);
}

#[test]
fn a_renumbered_mailbox_repeats_and_loses_nothing() {
    let (rig, mut old) = start(&[], "");
    let letters = [(9, 300), (10, 100), (11, 20), (12, 10), (13, 1)]
        .map(|(price, hours)| (letter(VOLTA, hours, &price_list(price)), hours));
    letters[..4].iter().for_each(|(letter, hours)| receive(&mut old, letter, *hours));
    assert_eq!(rig.pull_trusting(&old), "completed committed committed committed");
    // A copy to a new server, which has lost the times of arrival too.
    let mut new = Server::start("imap", &[]);
    letters.iter().for_each(|(letter, _)| receive(&mut new, letter, 0));
    rig.acme("imap", LOGIN, &format!("{}{ROUTES}", new.address));
    assert_eq!([rig.pull_trusting(&new), rig.prices()], ["completed committed", "13"]);
}

#[test]
fn an_older_letter_that_is_moved_in_late_does_not_replace_a_newer_one() {
    let (rig, mut server) = start(&["starttls"], "tls = 'starttls'\nfolder = 'Прайсы'");
    for (price, hours, expected) in [(11, 1, "completed committed"), (10, 30, "completed superseded")] {
        server.put("letter", letter(VOLTA, hours, &price_list(price)), hours);
        server.tell("&BB8EQAQwBDkEQQRL- letter");
        assert_eq!([rig.pull_trusting(&server), rig.prices()], [expected, "11"]);
    }
}

#[test]
fn a_letter_that_cannot_be_taken_is_reported_and_holds_up_no_other() {
    let (rig, mut server) = start(&[], "max_message_size = '4 KiB'");
    receive(&mut server, &letter(VOLTA, 4, &attached("filename=big.csv", [b'x'; 5000])), 4);
    let whole = letter(VOLTA, 3, &price_list(9));
    receive(&mut server, &whole[..whole.len() - 200], 3);
    server.put("spam", letter("a@b.example", 2, ""), 2);
    server.tell(&format!("INBOX{}", " spam".repeat(120)));
    receive(&mut server, &letter(VOLTA, 1, &price_list(10)), 1);
    let outcome = rig.pull_trusting(&server);
    assert_has(outcome, "`max_message_size`, which is 4.0 KiB. It was passed over, and so were 1 more");
    assert_eq!([rig.pull_trusting(&server), rig.prices()], ["skipped no_new_mail", "10"]);
}

#[test]
fn an_untrusted_server_a_missing_folder_and_a_wrong_password_are_named() {
    let (rig, server) = start(&[], "folder = 'Lists'");
    assert_has(rig.pull(), "parked the certificate of 127.0.0.1 is from an unknown issuer");
    assert_eq!(rig.pull_trusting(&server), "parked 127.0.0.1 refused the folder Lists");
    rig.secret("acme", WRONG_LOGIN);
    assert_has(rig.pull_trusting(&server), "127.0.0.1 refused the login");
}
