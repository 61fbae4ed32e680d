//! Ports that fail: before a write, after it, and by losing or repeating messages.

use std::collections::BTreeMap;
use std::io::{self, Read, Write as IoWrite};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use offerline_ports::{
    Backend, BlobInfo, BlobWriter, Blobs, Created, Delivery, Entropy, Error, IndexEntry, Item, Key, Query, Queue,
    Queues, Result, Table, Write,
};

pub const KINDS: [&str; 5] = ["write refused", "reply lost", "message lost", "message repeated", "worker stalled"];
const ONE_IN: u32 = 14;

/// What happens while a worker is stalled just before a write.
type Meanwhile = Arc<dyn Fn() + Send + Sync>;

pub struct Faults {
    rng: Mutex<Rng>,
    pub fired: Mutex<BTreeMap<&'static str, u32>>,
    /// Faults fire only while this is set.
    pub meanwhile: Mutex<Option<Meanwhile>>,
}

impl Faults {
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self { rng: Mutex::new(Rng::with_seed(seed)), fired: Mutex::default(), meanwhile: Mutex::default() })
    }

    pub fn wrap(self: &Arc<Self>, real: &Backend) -> Backend {
        Backend {
            table: Arc::new(Faulty(real.table.clone(), self.clone())),
            data: Arc::new(Faulty(real.data.clone(), self.clone())),
            drop: Arc::new(Faulty(real.drop.clone(), self.clone())),
            queues: Arc::new(Faulty(real.queues.clone(), self.clone())),
            entropy: self.clone(),
            ..real.clone()
        }
    }

    fn fires(&self, kind: &'static str, one_in: u32) -> bool {
        let fires = self.meanwhile.lock().unwrap().is_some() && self.rng.lock().unwrap().u32(..one_in) == 0;
        *self.fired.lock().unwrap().entry(kind).or_default() += u32::from(fires);
        fires
    }

    fn around<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.fires("worker stalled", ONE_IN * 3) {
            let meanwhile = self.meanwhile.lock().unwrap().take().unwrap();
            meanwhile();
            *self.meanwhile.lock().unwrap() = Some(meanwhile);
        }
        if self.fires("write refused", ONE_IN * 2) {
            return Err(Error::unavailable("writing", "refused"));
        }
        let written = write()?;
        if self.fires("reply lost", ONE_IN * 2) { Err(Error::unavailable("writing", "no reply")) } else { Ok(written) }
    }
}

impl Entropy for Faults {
    fn next(&self) -> u64 {
        self.rng.lock().unwrap().u64(..)
    }
}

struct Faulty<P>(P, Arc<Faults>);

impl Table for Faulty<Arc<dyn Table>> {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.0.get(key)
    }

    fn write(&self, writes: &[Write]) -> Result<()> {
        self.1.around(|| self.0.write(writes))
    }

    fn query(&self, query: &Query) -> Result<Vec<Item>> {
        self.0.query(query)
    }

    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>> {
        self.0.query_index(partition, before, limit)
    }
}

impl Queues for Faulty<Arc<dyn Queues>> {
    fn send(&self, queue: Queue, body: &str, delay: Duration) -> Result<()> {
        if self.1.fires("message repeated", ONE_IN) {
            self.0.send(queue, body, Duration::from_secs(self.1.next() % 100))?;
        }
        if self.1.fires("message lost", ONE_IN) { Ok(()) } else { self.0.send(queue, body, delay) }
    }

    fn receive(&self, queue: Queue, hidden_for: Duration) -> Result<Option<Delivery>> {
        self.0.receive(queue, hidden_for)
    }

    fn acknowledge(&self, queue: Queue, delivery: &Delivery) -> Result<()> {
        self.0.acknowledge(queue, delivery)
    }
}

impl Blobs for Faulty<Arc<dyn Blobs>> {
    fn stat(&self, key: &str) -> Result<Option<BlobInfo>> {
        self.0.stat(key)
    }

    fn open(&self, key: &str, version: Option<&str>) -> Result<Box<dyn Read + Send>> {
        self.0.open(key, version)
    }

    fn read_range(&self, key: &str, range: Range<u64>, into: &mut Vec<u8>) -> Result<()> {
        self.0.read_range(key, range, into)
    }

    fn create(&self, key: &str) -> Result<Box<dyn BlobWriter>> {
        Ok(Box::new(Faulty(self.0.create(key)?, self.1.clone())))
    }

    fn copy(&self, from: &BlobInfo, to: &str) -> Result<Created> {
        self.1.around(|| self.0.copy(from, to))
    }

    fn delete(&self, key: &str, version: Option<&str>) -> Result<()> {
        self.1.around(|| self.0.delete(key, version))
    }

    fn list(&self, prefix: &str) -> Result<Vec<BlobInfo>> {
        self.0.list(prefix)
    }
}

impl IoWrite for Faulty<Box<dyn BlobWriter>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl BlobWriter for Faulty<Box<dyn BlobWriter>> {
    fn commit(self: Box<Self>) -> Result<Created> {
        let Self(writer, faults) = *self;
        faults.around(|| writer.commit())
    }
}
