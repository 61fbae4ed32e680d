//! Parses a JSON answer. A long list is streamed, so that only one record is in memory.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use offerline_formats::{ReadError, text};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// One record and all that is outside the streamed list.
const MAX_HELD_BYTES: usize = 16 << 20;
/// A streamed list of up to this many records keeps its length in the rest of the answer.
const MAX_STAND_INS: usize = 10_000;

pub type EachRecord<'a> = &'a mut dyn FnMut(&Value) -> io::Result<()>;

pub struct Parsed {
    /// A streamed list keeps its first and last records in here, with nulls between them.
    pub answer: Value,
    /// How many records were streamed, if the list was there.
    pub streamed: Option<u64>,
}

/// Without `each`, the records of the list are only counted.
pub fn parse(body: impl Read, list: Option<&[String]>, each: Option<EachRecord<'_>>) -> Result<Parsed, ReadError> {
    let held = Cell::new(0);
    let body = Metered { body: text::decoded(body, encoding_rs::UTF_8), held: &held };
    let mut parser = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, body));
    let mut stream = Stream { each, held: &held, count: None, failure: None };
    let answer = match list {
        Some(members) => Descent { members, stream: &mut stream }.deserialize(&mut parser),
        None => Value::deserialize(&mut parser),
    };
    match (answer.and_then(|answer| parser.end().map(|()| answer)), stream.failure) {
        (_, Some(failure)) => Err(ReadError::Io(failure)),
        (Ok(answer), _) => Ok(Parsed { answer, streamed: stream.count }),
        (Err(error), _) if error.is_io() => Err(io::Error::from(error).into()),
        (Err(error), _) => Err(ReadError::Refused(format!("the answer is not valid JSON: {error}"))),
    }
}

struct Metered<'a> {
    body: Box<dyn Read + 'a>,
    held: &'a Cell<usize>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.get() > MAX_HELD_BYTES {
            let limit = MAX_HELD_BYTES >> 20;
            let cause = format!("one record, or what is outside a streamed list, is past the limit of {limit} MiB");
            return Err(ReadError::Refused(cause).into());
        }
        self.body.read(buffer).inspect(|length| self.held.update(|held| held + length))
    }
}

struct Stream<'a, 'e> {
    each: Option<EachRecord<'e>>,
    held: &'a Cell<usize>,
    count: Option<u64>,
    /// The sink's error, which serde's cannot carry.
    failure: Option<io::Error>,
}

impl Stream<'_, '_> {
    fn take<'de, A: SeqAccess<'de>>(&mut self, mut list: A) -> Result<Value, A::Error> {
        let Some(each) = self.each.take() else {
            let ends = self.pass::<_, Box<RawValue>>(&mut list, |_| Ok(()))?;
            let ends = ends.iter().map(|raw| serde_json::from_str(raw.get()).map_err(de::Error::custom));
            return Ok(self.with_stand_ins(ends.collect::<Result<_, _>>()?));
        };
        let ends = self.pass(&mut list, each)?;
        Ok(self.with_stand_ins(ends))
    }

    /// Returns the first and the last record.
    fn pass<'de, A: SeqAccess<'de>, T: Deserialize<'de>>(
        &mut self,
        list: &mut A,
        mut each: impl FnMut(&T) -> io::Result<()>,
    ) -> Result<Vec<T>, A::Error> {
        if self.count.is_some() {
            return Err(de::Error::custom("the list of records is there twice"));
        }
        let (mut ends, mut count, outside) = (Vec::new(), 0, self.held.get());
        while let Some(record) = list.next_element()? {
            if let Err(failure) = each(&record) {
                self.failure = Some(failure);
                return Err(de::Error::custom("stopped"));
            }
            ends.truncate(1);
            ends.push(record);
            count += 1;
            self.held.set(outside);
        }
        self.count = Some(count);
        Ok(ends)
    }

    fn with_stand_ins(&self, mut ends: Vec<Value>) -> Value {
        if let [_, _] = ends[..] {
            let length = self.count.unwrap_or(0).min(MAX_STAND_INS as u64) as usize;
            ends.resize(length, Value::Null);
            ends.swap(1, length - 1);
        }
        ends.into()
    }
}

/// Builds a value as serde does, but for the list at the end of `members`.
struct Descent<'s, 'a, 'e> {
    members: &'s [String],
    stream: &'s mut Stream<'a, 'e>,
}

impl<'de> DeserializeSeed<'de> for Descent<'_, '_, '_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_plain {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Descent<'_, '_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_plain!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Value, A::Error> {
        match self.members {
            [] => self.stream.take(list),
            _ => Value::deserialize(de::value::SeqAccessDeserializer::new(list)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut built = Map::new();
        while let Some(name) = object.next_key::<String>()? {
            let value = match self.members {
                [next, members @ ..] if *next == name => {
                    object.next_value_seed(Descent { members, stream: self.stream })?
                }
                _ => object.next_value()?,
            };
            built.insert(name, value);
        }
        Ok(built.into())
    }
}
