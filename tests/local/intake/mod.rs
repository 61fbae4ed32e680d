//! Other systems' commands and the loyalty ledger, through the real steps and the binary.

mod commands;
mod ledger;
mod races;
mod schema;
mod stress;

use std::sync::Arc;
use std::time::Duration;

use offerline_domain::TenantId;
use offerline_operations::Operations;
use offerline_pipeline::Pipeline;
use offerline_ports::{Backend, Clock, IndexEntry, Item, Key, Query, Queue, Result, Table, Write};
use offerline_records::JobStatus;
use offerline_records::intake::Channel;
use offerline_records::loyalty::Label;
use serde_json::{Value, json};

use crate::fetching::rig::Rig;
use crate::support::{line, lines};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

fn label(text: &str) -> Label {
    text.parse().unwrap()
}

/// With the member `ann`.
fn start() -> Rig {
    let rig = Rig::new();
    rig.operations().create_member(&label("ann"), None).unwrap();
    rig
}

/// For `ann`, with its id as its reference. `changes` replace fields, and a null removes one.
fn command(event_id: &str, kind: &str, amount: &str, changes: Value) -> String {
    let mut command = json!({
        "event_id": event_id, "type": kind, "customer_id": "ann", "reference": event_id, "amount": amount,
        "occurred_at": "2026-05-01T10:00:00+03:00",
    });
    let fields = command.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    command.to_string()
}

fn operations(pipeline: &Pipeline) -> Operations {
    Operations::new(pipeline.clone(), &TenantId::default()).unwrap()
}

/// The answer as JSON, or the error's code.
fn answer<T: serde::Serialize>(answer: offerline_operations::Result<T>) -> Value {
    answer.map_or_else(|error| json!(error.code()), |answer| json!(answer))
}

impl Rig {
    fn by_http(&self, body: &str) -> Value {
        answer(self.operations().send_command(Channel::Http, body.as_bytes()))
    }

    fn by_queue(&self, body: &str) {
        self.pipeline.take_from_broker(&TenantId::default(), body).unwrap();
        self.work();
    }

    fn shown(&self, event_id: &str) -> Value {
        answer(self.operations().command(event_id))
    }

    fn listed(&self, status: JobStatus) -> Vec<String> {
        let page = self.operations().commands(Some(status), 1, 200).unwrap();
        assert_eq!(page.total, page.items.len());
        page.items.into_iter().map(|it| it.header.event_id).collect()
    }

    /// Each sub-account as `name balance held available`.
    fn funds(&self, customer: &str) -> String {
        let member = answer(self.operations().member(&label(customer)));
        lines(member["sub_accounts"].as_array().unwrap(), &["sub_account", "balance", "held", "available"]).join(", ")
    }
}

/// Is given each write to make.
type AroundWrite = dyn Fn(&dyn Fn() -> Result<()>) -> Result<()> + Send + Sync;

struct Intercepted(Arc<dyn Table>, Box<AroundWrite>);

fn intercept(backend: &Backend, around: Box<AroundWrite>) -> Pipeline {
    Pipeline::new(Backend { table: Arc::new(Intercepted(backend.table.clone(), around)), ..backend.clone() })
}

impl Table for Intercepted {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.0.get(key)
    }

    fn write(&self, writes: &[Write]) -> Result<()> {
        self.1(&|| self.0.write(writes))
    }

    fn query(&self, query: &Query) -> Result<Vec<Item>> {
        self.0.query(query)
    }

    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>> {
        self.0.query_index(partition, before, limit)
    }
}
