//! An answer's body, read in the way that its call prescribes.

use std::io::Read;

use offerline_formats::ReadError;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::definition::Call;
use super::drift::Census;
use super::expression::Scope;
use super::json::{self, EachRecord};

/// How much of the body rules can read as `text`.
const TEXT_BYTES: u64 = 16 << 10;

pub struct Answer {
    /// Null if it is unreadable.
    pub body: Value,
    pub text: String,
    /// Why the body is unreadable. A rule may still know what it means.
    pub flaw: Option<String>,
    /// How many records were handed on while it was read.
    streamed: Option<u64>,
    pub census: Census,
}

/// The records of an answer, in short.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub count: u64,
    /// Tells a page that comes again, whatever changes around its records.
    pub fingerprint: u64,
}

impl Answer {
    /// One that holds no records: an error, or an answer to a login or a poll.
    pub fn plain(body: impl Read) -> std::io::Result<Self> {
        Self::parse(body, |body| Ok((json::parse(body, None, None)?.answer, None, Census::default())))
    }

    /// Hands `each` the records that can be streamed. [`Answer::unstreamed`] has the others.
    pub fn of(call: &Call, url: &str, body: impl Read, each: Option<EachRecord<'_>>) -> std::io::Result<Self> {
        Self::parse(body, |body| match &call.html {
            Some(html) => html.extract(url, body).map(|(answer, census)| (answer, None, census)),
            None => {
                let list = call.records.0.first().filter(|_| call.may_stream).and_then(|path| path.plain_list());
                json::parse(body, list, each).map(|parsed| (parsed.answer, parsed.streamed, Census::default()))
            }
        })
    }

    fn parse(
        mut body: impl Read,
        parse: impl FnOnce(&mut dyn Read) -> Result<(Value, Option<u64>, Census), ReadError>,
    ) -> std::io::Result<Self> {
        let mut start = Vec::new();
        body.by_ref().take(TEXT_BYTES).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start).into_owned();
        match parse(&mut start.chain(body)) {
            Ok((body, streamed, census)) => Ok(Self { body, text, flaw: None, streamed, census }),
            Err(ReadError::Io(error)) => Err(error),
            Err(ReadError::Refused(flaw)) => {
                Ok(Self { body: Value::Null, text, flaw: Some(flaw), streamed: None, census: Census::default() })
            }
        }
    }

    /// The names that rules read, but for the body itself.
    pub fn variables(&self, settings: &Value, status: u16) -> Map<String, Value> {
        let variables = [("settings", settings.clone()), ("status", status.into()), ("text", self.text.clone().into())];
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    /// Lets `look` read the body as `answer` and as `$`.
    pub fn within<T>(&self, variables: &Map<String, Value>, look: impl FnOnce(&Scope<'_>) -> T) -> T {
        look(&Scope::Root(variables).with("answer", &self.body).with("item", &self.body))
    }

    fn records(&self, call: &Call) -> Result<Vec<&Value>, String> {
        self.flaw.clone().map_or(Ok(()), Err)?;
        call.records.0.iter().find_map(|path| path.records(&self.body)).ok_or_else(|| {
            let paths: Vec<_> = call.records.0.iter().map(|path| format!("`{}`", path.source)).collect();
            format!("the answer has nothing at {}", paths.join(" or "))
        })
    }

    pub fn unstreamed(&self, call: &Call) -> Result<Vec<&Value>, String> {
        if self.streamed.is_some() { Ok(Vec::new()) } else { self.records(call) }
    }

    pub fn summary(&self, call: &Call) -> Result<Summary, String> {
        let records = self.records(call)?;
        let count = self.streamed.unwrap_or(records.len() as u64);
        let ends = serde_json::json!([count, records.first(), records.last()]);
        Ok(Summary { count, fingerprint: xxh3_64(ends.to_string().as_bytes()) })
    }
}
