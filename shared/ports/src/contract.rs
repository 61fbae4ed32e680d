//! What every backend must do. Each function panics at the first broken promise, and keeps to keys of its own.

use std::io::{Read, Write as _};
use std::time::Duration;

use crate::{Backend, Blobs, Condition, Created, Delivery, Error, Item, Key, MAX_RECEIVES, Query, Queue, Table, Write};

/// The secret that [`secrets`] expects the backend to hold, as name and value.
pub const SECRET: (&str, &str) = ("contract/acme-token", "pässword with spaces");

/// Runs the whole suite. Nothing else may be reading the backend's queues.
pub fn run(backend: &Backend) {
    conditions(&*backend.table);
    one_of_many_writers_wins(&*backend.table);
    transactions(&*backend.table);
    queries(&*backend.table);
    index(&*backend.table);
    for blobs in [&backend.data, &backend.drop] {
        blobs_are_created_once(&**blobs);
        versions(&**blobs);
        listing(&**blobs);
    }
    large_blobs(&*backend.data);
    queues(backend);
    secrets(backend);
}

fn item(partition: &str, sort: &str, version: u64) -> Item {
    Item { key: Key::new(partition, sort), version, body: format!(r#"{{"цена":{version}}}"#), index: None }
}

fn put(table: &dyn Table, item: &Item, condition: Condition) -> Result<(), Error> {
    table.write(&[Write::Put(item.clone(), condition)])
}

fn conditions(table: &dyn Table) {
    let (first, second) = (item("conditions", "a", u64::MAX), item("conditions", "a", 2));
    assert_eq!(table.get(&first.key).unwrap(), None);
    assert!(matches!(put(table, &first, Condition::Version(1)), Err(Error::Conflict)));
    put(table, &first, Condition::Absent).unwrap();
    assert!(matches!(put(table, &second, Condition::Absent), Err(Error::Conflict)));
    assert!(matches!(put(table, &second, Condition::Version(1)), Err(Error::Conflict)));
    assert_eq!(table.get(&first.key).unwrap().as_ref(), Some(&first));
    put(table, &second, Condition::Version(first.version)).unwrap();

    let delete = |condition| table.write(&[Write::Delete(first.key.clone(), condition)]);
    assert!(matches!(delete(Condition::Version(first.version)), Err(Error::Conflict)));
    delete(Condition::Version(second.version)).unwrap();
    delete(Condition::Always).unwrap();
    assert_eq!(table.get(&first.key).unwrap(), None);
}

fn one_of_many_writers_wins(table: &dyn Table) {
    let won = std::thread::scope(|scope| {
        let race = |n| scope.spawn(move || put(table, &item("race", "a", n), Condition::Absent).is_ok());
        let writers: Vec<_> = (0..8).map(race).collect();
        writers.into_iter().map(|writer| usize::from(writer.join().unwrap())).sum::<usize>()
    });
    assert_eq!(won, 1);
}

fn transactions(table: &dyn Table) {
    let create = |n: u64| Write::Put(item("transactions", &n.to_string(), n), Condition::Absent);
    table.write(&[]).unwrap();
    table.write(&[create(0), create(1)]).unwrap();
    assert!(matches!(table.write(&[create(2), create(1)]), Err(Error::Conflict)));
    table.write(&[Write::Delete(Key::new("transactions", "0"), Condition::Version(0)), create(3)]).unwrap();

    let huge = Item { body: "x".repeat(400 * 1024), ..item("transactions", "huge", 1) };
    let too_many: Vec<_> = (10..111).map(create).collect();
    for refused in [&too_many[..], &[create(4), create(4)], &[Write::Put(huge, Condition::Always)]] {
        assert!(matches!(table.write(refused), Err(Error::Invalid(_))));
    }
    assert_eq!(sort_keys(table, &Query::all("transactions")), ["1", "3"]);
}

fn sort_keys(table: &dyn Table, query: &Query) -> Vec<String> {
    table.query(query).unwrap().into_iter().map(|item| item.key.sort).collect()
}

fn queries(table: &dyn Table) {
    // Together the items are more than one page of DynamoDB's.
    for sort in ["я", "a", "B", "a#1", "z"] {
        put(table, &Item { body: "1".repeat(300_000), ..item("queries", sort, 1) }, Condition::Always).unwrap();
    }
    put(table, &item("queries2", "a", 1), Condition::Always).unwrap();
    let all = Query::all("queries");
    assert_eq!(sort_keys(table, &all), ["B", "a", "a#1", "z", "я"]);
    assert_eq!(sort_keys(table, &Query { after: Some("a".into()), limit: 2, ..all.clone() }), ["a#1", "z"]);
    assert_eq!(sort_keys(table, &Query { after: Some("b".into()), descending: true, ..all }), ["a#1", "a", "B"]);
}

fn index(table: &dyn Table) {
    let place = |sort: &str, at: Option<&str>| {
        let indexed = Item { index: at.map(|at| Key::new("contract", at)), ..item("index", sort, 1) };
        put(table, &indexed, Condition::Always).unwrap();
        assert_eq!(table.get(&indexed.key).unwrap(), Some(indexed));
    };
    let found = |before, limit| -> Vec<String> {
        table.query_index("contract", before, limit).unwrap().into_iter().map(|entry| entry.key.sort).collect()
    };
    for (sort, at) in [("a", Some("3")), ("b", Some("1")), ("c", Some("2")), ("d", None)] {
        place(sort, at);
    }
    assert_eq!(found(None, 10), ["b", "c", "a"]);
    assert_eq!(found(Some("3"), 10), ["b", "c"]);
    place("b", None);
    assert_eq!(found(None, 1), ["c"]);
}

fn read(blobs: &dyn Blobs, key: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    blobs.open(key, None).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

fn blobs_are_created_once(blobs: &dyn Blobs) {
    let key = "contract/once/прайс +100%.csv";
    let mut abandoned = blobs.create(key).unwrap();
    abandoned.write_all(b"never").unwrap();
    drop(abandoned);
    assert_eq!(blobs.stat(key).unwrap(), None);
    assert!(matches!(blobs.open(key, None), Err(Error::NotFound(_))));
    assert!(matches!(blobs.read_range(key, 0..1, &mut Vec::new()), Err(Error::NotFound(_))));

    assert_eq!(blobs.put(key, b"first").unwrap(), Created::New);
    assert_eq!(blobs.put(key, b"second").unwrap(), Created::AlreadyThere);
    assert_eq!(read(blobs, key), b"first");
    let mut part = b"what was here before".to_vec();
    blobs.read_range(key, 1..4, &mut part).unwrap();
    assert_eq!(part, b"irs");

    blobs.put("contract/once/empty", b"").unwrap();
    assert_eq!(read(blobs, "contract/once/empty"), b"");
    assert!(matches!(blobs.put("contract/../elsewhere", b""), Err(Error::Invalid(_))));
}

fn versions(blobs: &dyn Blobs) {
    let (key, copy) = ("contract/versions/a b+в%20.csv", "contract/versions/copy");
    blobs.put(key, b"old").unwrap();
    let old = blobs.stat(key).unwrap().unwrap();
    assert_eq!(blobs.copy(&old, copy).unwrap(), Created::New);
    blobs.delete(key, Some(&old.version)).unwrap();
    blobs.delete(key, Some(&old.version)).unwrap();
    blobs.put(key, b"newer").unwrap();
    let newer = blobs.stat(key).unwrap().unwrap();

    assert!(matches!(blobs.open(key, Some(&old.version)), Err(Error::NotFound(_))));
    assert!(matches!(blobs.copy(&old, "contract/versions/stale"), Err(Error::NotFound(_))));
    assert_eq!(blobs.copy(&newer, copy).unwrap(), Created::AlreadyThere);
    blobs.delete(key, Some(&old.version)).unwrap();
    assert_eq!((read(blobs, key), read(blobs, copy)), (b"newer".to_vec(), b"old".to_vec()));
    assert!(blobs.open(key, Some(&newer.version)).is_ok());
    blobs.delete(key, None).unwrap();
    assert_eq!(blobs.stat(key).unwrap(), None);
}

fn listing(blobs: &dyn Blobs) {
    let keys = ["contract/list/a+b я", "contract/list/a/b", "contract/list/b"];
    for key in keys.into_iter().rev().chain(["contract/listed"]) {
        blobs.put(key, key.as_bytes()).unwrap();
    }
    assert_eq!(blobs.list("contract/list/").unwrap(), keys.map(|key| blobs.stat(key).unwrap().unwrap()));
    assert_eq!(blobs.list("contract/nothing/").unwrap(), []);
}

/// Large enough to need several parts on S3.
fn large_blobs(blobs: &dyn Blobs) {
    let pattern: Vec<u8> = (0..=250).collect();
    let bytes = pattern.repeat(80_000);
    assert_eq!(blobs.put("contract/large", &bytes).unwrap(), Created::New);
    assert_eq!(blobs.put("contract/large", &bytes[1..]).unwrap(), Created::AlreadyThere);
    assert!(read(blobs, "contract/large") == bytes);
}

fn queues(backend: &Backend) {
    let queues = &backend.queues;
    let hidden = Duration::from_secs(600);
    let wait_for = |queue| -> Delivery {
        for _ in 0..100 {
            if let Some(delivery) = queues.receive(queue, hidden).unwrap() {
                return delivery;
            }
            backend.clock.sleep(Duration::from_millis(100));
        }
        panic!("no message reached {queue:?}");
    };
    queues.send(Queue::Parse, "much later", Duration::from_secs(900)).unwrap();
    queues.send(Queue::Parse, "скоро", Duration::from_millis(500)).unwrap();
    let delivery = wait_for(Queue::Parse);
    assert_eq!(delivery.body, "скоро");
    assert_eq!(queues.receive(Queue::Parse, hidden).unwrap(), None);
    queues.acknowledge(Queue::Parse, &delivery).unwrap();
    assert!(matches!(queues.send(Queue::Parse, "x", Duration::from_secs(901)), Err(Error::Invalid(_))));

    queues.send(Queue::Match, "acknowledged", Duration::ZERO).unwrap();
    queues.acknowledge(Queue::Match, &queues.receive(Queue::Match, Duration::ZERO).unwrap().unwrap()).unwrap();
    queues.send(Queue::Match, "ignored", Duration::ZERO).unwrap();
    for _ in 0..MAX_RECEIVES {
        assert_eq!(queues.receive(Queue::Match, Duration::ZERO).unwrap().unwrap().body, "ignored");
    }
    assert_eq!(queues.receive(Queue::Match, Duration::ZERO).unwrap(), None);
    assert_eq!(wait_for(Queue::DeadLetter).body, "ignored");
}

fn secrets(backend: &Backend) {
    assert_eq!(backend.secrets.get(SECRET.0).unwrap().as_deref(), Some(SECRET.1));
    assert_eq!(backend.secrets.get("contract/unknown").unwrap(), None);
}
