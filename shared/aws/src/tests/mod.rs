//! What AWS does rarely, or only at great size. The contract suite runs in `tests/emulator`.

mod server;

use std::io::{Read, Write as _};

use offerline_ports::{Condition, Created, Error, Item, Key, Write};

use self::server::{SILENCE, Server, reply, sized_reply};
use crate::{Stack, decode_key};

const UPLOAD_STARTED: &str = "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>";

fn json_error(code: &str, more: &str) -> String {
    reply(400, &format!(r#"{{"__type":"{code}","message":"the cause"{more}}}"#))
}

fn xml_error(status: u16, code: &str) -> String {
    reply(status, &format!("<Error><Code>{code}</Code><Message>the cause</Message></Error>"))
}

fn condition_failed(stored_version: Option<u64>) -> String {
    let item = stored_version.map(|version| format!(r#","Item":{{"ver":{{"N":"{version}"}}}}"#));
    json_error("ConditionalCheckFailedException", &item.unwrap_or_default())
}

fn put(sort: &str, version: u64) -> Write {
    Write::Put(Item { key: Key::new("p", sort), version, body: "{}".into(), index: None }, Condition::Absent)
}

#[test]
fn a_put_whose_reply_was_lost_recognises_its_own_item() {
    let table = Server::replying([SILENCE, condition_failed(Some(7)), condition_failed(Some(7))]).backend().table;
    table.write(&[put("a", 7)]).unwrap();
    assert!(matches!(table.write(&[put("a", 8)]), Err(Error::Conflict)));
}

#[test]
fn only_a_repeated_delete_may_find_its_item_gone() {
    let table = Server::replying([SILENCE, condition_failed(None), condition_failed(None)]).backend().table;
    let delete = [Write::Delete(Key::new("p", "a"), Condition::Version(7))];
    table.write(&delete).unwrap();
    assert!(matches!(table.write(&delete), Err(Error::Conflict)));
}

#[test]
fn a_repeated_transaction_keeps_its_token() {
    let server = Server::replying([SILENCE, reply(200, "{}")]);
    server.backend().table.write(&[put("a", 1), put("b", 2)]).unwrap();
    let token = |request: &String| request.split_once("ClientRequestToken").unwrap().1[..40].to_owned();
    let requests = server.requests();
    assert_eq!(token(&requests[0]), token(&requests[1]));
}

#[test]
fn a_collision_is_a_conflict_and_throttling_is_not() {
    let cancelled = |code| {
        let reasons = format!(r#","CancellationReasons":[{{"Code":"None"}},{{"Code":"{code}"}}]"#);
        json_error("TransactionCanceledException", &reasons)
    };
    let plain = json_error("TransactionConflictException", "");
    let table =
        Server::replying([plain, cancelled("TransactionConflict"), cancelled("ThrottlingError")]).backend().table;
    let both = [put("a", 1), put("b", 2)];
    assert!(matches!(table.write(&both[..1]), Err(Error::Conflict)));
    assert!(matches!(table.write(&both), Err(Error::Conflict)));
    assert!(matches!(table.write(&both), Err(Error::Unavailable { .. })));
}

#[test]
fn a_colliding_upload_is_sent_again() {
    let server = Server::replying([xml_error(409, "ConditionalRequestConflict"), reply(200, "")]);
    assert_eq!(server.backend().data.put("a/b", b"bytes").unwrap(), Created::New);
    assert!(server.requests()[1].contains("if-none-match: *"));
}

#[test]
fn an_upload_that_lost_a_part_is_aborted_and_cannot_commit() {
    let server = Server::answering(|request| match request {
        _ if request.starts_with("POST") => reply(200, UPLOAD_STARTED),
        _ if request.contains("partNumber=1&") => xml_error(403, "AccessDenied"),
        _ => reply(200, ""),
    });
    let mut writer = server.backend().data.create("a/b").unwrap();
    assert!(writer.write_all(&vec![b'x'; 33 * 1024 * 1024]).is_err());
    assert!(writer.commit().is_err());
    let requests = server.requests();
    assert_eq!(requests.iter().filter(|request| request.starts_with("POST")).count(), 1);
    assert!(requests.iter().any(|request| request.starts_with("DELETE") && request.contains("uploadId=u")));
}

#[test]
fn a_broken_download_resumes_in_the_same_version() {
    let server = Server::replying([sized_reply(200, 10, "0123"), reply(206, "456789")]);
    let mut text = String::new();
    server.backend().data.open("a/b", None).unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "0123456789");
    assert!(server.requests()[1].contains("if-match: \"tag\""));
    assert!(server.requests()[1].contains("range: bytes=4-9"));
}

#[test]
fn a_download_that_keeps_breaking_fails_rather_than_ends() {
    let blobs = Server::answering(|_| sized_reply(200, 10, "")).backend().data;
    assert!(blobs.open("a/b", None).unwrap().read_to_end(&mut Vec::new()).is_err());
}

#[test]
fn the_same_bytes_uploaded_later_are_another_version() {
    let server = Server::answering(|_| reply(200, ""));
    let blobs = server.backend().drop;
    let earlier = "59/tag";
    assert!(matches!(blobs.open("a/b", Some(earlier)), Err(Error::NotFound(_))));
    blobs.delete("a/b", Some(earlier)).unwrap();
    assert!(!server.requests().iter().any(|request| request.starts_with("DELETE")));
}

#[test]
fn a_copy_above_five_gigabytes_goes_in_parts() {
    let server = Server::answering(|request| match request {
        _ if request.starts_with("HEAD") && request.contains("/from ") => sized_reply(200, 5_400_000_000, ""),
        _ if request.starts_with("HEAD") => reply(404, ""),
        _ if request.starts_with("PUT") => reply(200, "<CopyPartResult><ETag>part</ETag></CopyPartResult>"),
        _ if request.contains("uploadId=u") => reply(200, "<CompleteMultipartUploadResult/>"),
        _ => reply(200, UPLOAD_STARTED),
    });
    let blobs = server.backend().drop;
    assert_eq!(blobs.copy(&blobs.stat("a/from").unwrap().unwrap(), "a/to").unwrap(), Created::New);

    let requests = server.requests();
    let parts: Vec<_> = requests.iter().filter(|request| request.contains("copy-source-if-match: \"tag\"")).collect();
    assert_eq!(parts.len(), 6);
    for range in ["bytes=0-1073741823", "bytes=1073741824-2147483647", "bytes=5368709120-5399999999"] {
        assert!(parts.iter().any(|part| part.contains(range)), "{range}");
    }
    let completion = requests.last().unwrap();
    assert!(completion.contains("if-none-match: *") && completion.contains("<PartNumber>6</PartNumber>"));
}

#[test]
fn an_error_names_the_object_and_the_cause() {
    let error = Server::replying([xml_error(403, "AccessDenied")]).backend().data.put("a/b", b"").unwrap_err();
    assert_eq!(error.to_string(), "cannot write s3://shop-data-123456789012-eu-west-1/a/b: AccessDenied: the cause");
}

#[test]
fn an_unknown_stack_is_named_with_its_region() {
    let server = Server::replying([json_error("AWS.SimpleQueueService.NonExistentQueue", "")]);
    let Err(error) = Stack::find(server.sdk(), "shpo") else { panic!("the stack was found") };
    assert!(error.to_string().starts_with(r#"there is no Offerline stack named "shpo" in eu-west-1"#), "{error}");
}

#[test]
fn keys_are_decoded_once() {
    assert_eq!(decode_key("a/%D1%8F+%2B100%2525.csv"), "a/я +100%25.csv");
}
