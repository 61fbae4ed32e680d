//! An answer as a stream of rows. A full one takes about 65 MB.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use offerline_formats::ReadError;
use serde::Deserializer as _;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A real row takes under 1 KB.
const MAX_ROW_BYTES: usize = 1 << 20;
const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error("the answer ends before its list of rows does")]
    Cut,
    #[error("the answer is not a list of rows: {0}")]
    Malformed(serde_json::Error),
    #[error("a row takes more than {} MiB", MAX_ROW_BYTES >> 20)]
    LongRow,
    #[error(transparent)]
    Io(io::Error),
}

impl PageError {
    pub fn in_page(self, name: &str) -> ReadError {
        match self {
            Self::Io(error) => ReadError::Io(error),
            refusal => ReadError::Refused(format!("{name}: {refusal}")),
        }
    }
}

/// Calls `each` with every row's number, from 1, and its JSON.
pub fn each_row(body: &mut dyn Read, each: &mut dyn FnMut(u32, &str) -> io::Result<()>) -> Result<(), PageError> {
    let (row_bytes, mut failure) = (Cell::new(0), None);
    let reader = BufReader::with_capacity(BUFFER_BYTES, Metered { body, row_bytes: &row_bytes });
    let mut json = serde_json::Deserializer::from_reader(reader);
    let rows = Rows { each, row_bytes: &row_bytes, failure: &mut failure };
    json.deserialize_seq(rows).and_then(|()| json.end()).map_err(|error| match failure {
        Some(failure) => PageError::Io(failure),
        None if error.is_io() => PageError::Io(error.into()),
        None if row_bytes.get() > MAX_ROW_BYTES => PageError::LongRow,
        None if error.is_eof() => PageError::Cut,
        None => PageError::Malformed(error),
    })
}

/// Ends early once a row is too long, since the parser holds a whole row in memory.
struct Metered<'a> {
    body: &'a mut dyn Read,
    row_bytes: &'a Cell<usize>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes.get() > MAX_ROW_BYTES {
            return Ok(0);
        }
        self.body.read(buffer).inspect(|count| self.row_bytes.set(self.row_bytes.get() + count))
    }
}

struct Rows<'a> {
    each: &'a mut dyn FnMut(u32, &str) -> io::Result<()>,
    row_bytes: &'a Cell<usize>,
    failure: &'a mut Option<io::Error>,
}

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        for number in 1..=u32::MAX {
            let Some(row) = rows.next_element::<Box<RawValue>>()? else { break };
            self.row_bytes.set(0);
            if let Err(failure) = (self.each)(number, row.get()) {
                *self.failure = Some(failure);
                return Err(A::Error::custom("a row could not be stored"));
            }
        }
        Ok(())
    }
}
