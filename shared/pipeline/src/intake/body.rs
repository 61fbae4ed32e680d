//! Reading a command's body. `docs/command.schema.json` says the same to senders.

use jiff::Timestamp;
use offerline_ledger::Posting;
use offerline_records::intake::{Channel, CommandHeader};
use offerline_records::loyalty::Label;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::loyalty::{LoyaltyCommand, LoyaltyType};
use super::suppliers::SupplierRequest;

/// A command is one table item, in which quoting can double its body.
pub const MAX_BODY_BYTES: usize = 128 * 1024;
const MAX_FAULT_CHARS: usize = 500;
const INVALID: &str = "the command is invalid";

#[derive(PartialEq)]
pub(super) enum Request {
    Suppliers(SupplierRequest),
    Ledger(Posting),
    /// A newer Offerline may know it, so it is kept. Holds the failure to park it with.
    Unknown(String),
}

/// A JSON object of an allowed size, with an id. The rest of it may be faulty.
pub(super) struct Body<'a> {
    text: &'a str,
    fields: Map<String, Value>,
    pub event_id: Label,
}

impl<'a> Body<'a> {
    pub fn read(text: &'a str) -> Result<Self, String> {
        if text.len() > MAX_BODY_BYTES {
            return Err(format!("a command has at most {MAX_BODY_BYTES} bytes"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let fields = serde_json::from_str(text).map_err(|it| fault("the command is not a JSON object", it))?;
        Ok(Self { event_id: required(&fields, "event_id")?, text, fields })
    }

    pub fn request(&self) -> Result<Request, String> {
        let kind: Label = required(&self.fields, "type")?;
        for name in ["occurred_at", "execute_at"] {
            optional::<Timestamp>(&self.fields, name)?;
        }
        if SupplierRequest::TYPES.contains(&kind.as_str()) {
            return self.parse().map(Request::Suppliers);
        }
        if required::<LoyaltyType>(&self.fields, "type").is_err() {
            return Ok(Request::Unknown(format!("the type `{kind}` is unknown")));
        }
        // The parser's own message would not name the field.
        for name in ["customer_id", "sub_account", "reference"] {
            optional::<Label>(&self.fields, name)?;
        }
        self.parse::<LoyaltyCommand>()?.into_posting().map(Request::Ledger).map_err(|it| fault(INVALID, it))
    }

    pub fn execute_at(&self) -> Option<Timestamp> {
        required(&self.fields, "execute_at").ok()
    }

    /// Spacing and the order of fields aside. Requests are compared too, since two amounts can be the same float.
    pub fn is_same_as(&self, other: &Body<'_>) -> bool {
        self.fields == other.fields && self.request().ok() == other.request().ok()
    }

    /// From the text, so that an amount keeps its digits and a repeated field is noticed.
    fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_str(self.text).map_err(|it| fault(INVALID, it))
    }
}

/// With what can be read of the body.
pub(super) fn header(event_id: String, source: Channel, now: Timestamp, body: Option<&Body<'_>>) -> CommandHeader {
    let label = |name| body.and_then(|body| required::<Label>(&body.fields, name).ok());
    CommandHeader {
        event_id,
        kind: label("type"),
        source,
        customer_id: label("customer_id"),
        reference: label("reference"),
        occurred_at: body.and_then(|body| required(&body.fields, "occurred_at").ok()),
        received_at: now,
        execute_at: body.and_then(Body::execute_at),
    }
}

fn optional<T: DeserializeOwned>(fields: &Map<String, Value>, name: &str) -> Result<Option<T>, String> {
    let value = fields.get(name).unwrap_or(&Value::Null);
    Option::<T>::deserialize(value).map_err(|it| fault(&format!("`{name}` is invalid"), it))
}

fn required<T: DeserializeOwned>(fields: &Map<String, Value>, name: &str) -> Result<T, String> {
    optional(fields, name)?.ok_or_else(|| format!("the command has no `{name}`"))
}

/// A parser's message may quote the whole body.
fn fault(what: &str, cause: impl std::fmt::Display) -> String {
    format!("{what}: {cause}").chars().take(MAX_FAULT_CHARS).collect()
}
