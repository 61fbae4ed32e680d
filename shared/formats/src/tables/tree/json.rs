//! Streams JSON through serde's visitors, keeping only one record in memory.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use offerline_domain::Text;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::{Node, Walk};
use crate::tables::Stop;
use crate::tables::lines::Lines;
use crate::tables::records::Record;
use crate::tables::row::{Kind, write_number};
use crate::{ReadError, limits};

pub(super) fn walk(lines: &Lines<'_>, walk: &mut Walk<'_>) -> Result<(), Stop> {
    let (document, unclaimed_bytes) = (lines.document, Cell::new(0));
    let input = Metered { input: lines.open_decoded()?, name: &document.name, unclaimed_bytes: &unclaimed_bytes };
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(input));
    let mut state = State { walk, path: String::new(), number: 0, stop: None, unclaimed_bytes: &unclaimed_bytes };
    // Some programs write one value after another.
    let error = loop {
        match Outer(&mut state).deserialize(&mut parser) {
            Ok(()) if parser.end().is_ok() => return Ok(()),
            Ok(()) => {}
            Err(error) => break error,
        }
    };
    match state.stop {
        Some(stop) => Err(stop),
        None if error.is_io() => Err(ReadError::from(io::Error::from(error)).into()),
        None if error.is_eof() => {
            state.walk.truncation =
                Some(format!("{} ends at line {}, before the JSON is complete", document.name, error.line()));
            Ok(())
        }
        None => Err(document.refuse(format_args!("is not valid JSON: {error}")).into()),
    }
}

pub(super) fn walk_lines(lines: &Lines<'_>, walk: &mut Walk<'_>) -> Result<(), Stop> {
    lines.split(lines.open()?, None, |records| {
        for record in records {
            match parse_line(lines, record)? {
                (_, Some(_)) if record.is_unterminated => {
                    walk.truncation =
                        Some(format!("{} ends in the middle of line {}", lines.document.name, record.line))
                }
                (node, Some(fault)) => (walk.each)(record.line, &node, Some(&fault))?,
                (node, None) => walk_node(&node, &mut String::new(), record.line, walk)?,
            }
        }
        Ok(())
    })
}

fn walk_node(node: &Node, path: &mut String, line: u32, walk: &mut Walk<'_>) -> Result<(), Stop> {
    if walk.records.contains(path) {
        return (walk.each)(line, node, None);
    }
    walk.outline.note_leaf(path, &node.text)?;
    for child in &node.children {
        let length = enter(path, &child.name);
        walk_node(child, path, line, walk)?;
        path.truncate(length);
    }
    Ok(())
}

/// Adds a key to a path, and returns the path's length before.
fn enter(path: &mut String, key: &str) -> usize {
    let length = path.len();
    path.push('/');
    path.extend(key.chars().map(|c| if c == '/' { ' ' } else { c }));
    length
}

/// One line's object, and why it is damaged if it is.
pub(super) fn parse_line(lines: &Lines<'_>, record: &Record<'_>) -> Result<(Node, Option<String>), Stop> {
    let ((text, fault), mut nodes) = (lines.decode(record)?, Vec::new());
    let json = crate::value::trim(&text).trim_end_matches(',');
    let mut parser = serde_json::Deserializer::from_str(json);
    let parsed = if json.is_empty() {
        Ok(())
    } else {
        Inner { name: "", nodes: &mut nodes, depth: 0 }.deserialize(&mut parser).and_then(|()| parser.end())
    };
    let fault =
        fault.or(parsed.err().map(|error| format!("the line is not valid JSON: {error}").replace("at line 1 ", "at ")));
    let fault = fault.or((nodes.len() > 1).then(|| "the line holds a list, not one record".to_owned()));
    Ok((nodes.pop().unwrap_or_else(|| Node::leaf("", "", Kind::Text)), fault))
}

/// Refuses a record, or a value outside the records, that is past the limit.
struct Metered<'a> {
    input: Box<dyn Read + 'a>,
    name: &'a str,
    unclaimed_bytes: &'a Cell<usize>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unclaimed_bytes.get() > limits::RECORD_BYTES {
            return Err(ReadError::refused(
                self.name,
                format_args!("a record is past the limit of {} MiB", limits::RECORD_BYTES >> 20),
            )
            .into());
        }
        self.input.read(buffer).inspect(|length| self.unclaimed_bytes.update(|bytes| bytes + length))
    }
}

struct State<'a, 'w> {
    walk: &'a mut Walk<'w>,
    path: String,
    number: u32,
    /// Why the walk ended, which serde's error cannot carry.
    stop: Option<Stop>,
    unclaimed_bytes: &'a Cell<usize>,
}

impl State<'_, '_> {
    fn check<E: de::Error>(&mut self, outcome: Result<(), Stop>) -> Result<(), E> {
        self.unclaimed_bytes.set(0);
        outcome.map_err(|stop| {
            self.stop = Some(stop);
            E::custom("stopped")
        })
    }
}

fn too_deep<E: de::Error>() -> E {
    E::custom(format_args!("values are nested past the limit of {} levels", limits::DEPTH))
}

/// Implements a visitor's methods for plain values by its method `scalar`.
macro_rules! visit_scalars {
    () => {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("any value")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
            self.scalar(text, Kind::Text)
        }

        fn visit_unit<E: de::Error>(self) -> Result<(), E> {
            self.scalar("", Kind::Text)
        }

        fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
            self.scalar(if flag { "true" } else { "false" }, Kind::Text)
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
            self.scalar(&number.to_string(), Kind::Number)
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
            self.scalar(&number.to_string(), Kind::Number)
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
            let mut text = String::new();
            write_number(&mut text, number, 0);
            self.scalar(&text, Kind::Number)
        }
    };
}

/// Visits a value that is not within a record.
struct Outer<'s, 'a, 'w>(&'s mut State<'a, 'w>);

impl Outer<'_, '_, '_> {
    fn scalar<E: de::Error>(self, text: &str, _: Kind) -> Result<(), E> {
        let outcome = self.0.walk.outline.note_leaf(&self.0.path, text);
        self.0.check(outcome)
    }
}

impl<'de> DeserializeSeed<'de> for Outer<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Outer<'_, '_, '_> {
    visit_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Outer(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let state = self.0;
        let depth = state.path.matches('/').count();
        if state.walk.records.contains(&state.path) {
            let mut nodes = Vec::new();
            Inner { name: "", nodes: &mut nodes, depth }.visit_map(entries)?;
            state.number = state.number.saturating_add(1);
            let outcome = (state.walk.each)(state.number, &nodes[0], None);
            return state.check(outcome);
        }
        if depth >= limits::DEPTH {
            return Err(too_deep());
        }
        Outer(state).scalar("", Kind::Text)?;
        while let Some(key) = entries.next_key::<Text>()? {
            let length = enter(&mut state.path, &key);
            entries.next_value_seed(Outer(state))?;
            state.path.truncate(length);
        }
        Ok(())
    }
}

/// Visits a value within a record, and adds it to `nodes`: an array as one node for each item.
struct Inner<'a> {
    name: &'a str,
    nodes: &'a mut Vec<Node>,
    depth: usize,
}

impl Inner<'_> {
    fn scalar<E>(self, text: &str, kind: Kind) -> Result<(), E> {
        self.nodes.push(Node::leaf(self.name, text, kind));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Inner<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if self.depth >= limits::DEPTH { Err(too_deep()) } else { parser.deserialize_any(self) }
    }
}

impl<'de> Visitor<'de> for Inner<'_> {
    visit_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let before = self.nodes.len();
        while items.next_element_seed(Inner { name: self.name, nodes: self.nodes, depth: self.depth + 1 })?.is_some() {}
        if self.nodes.len() == before { self.scalar("", Kind::Text) } else { Ok(()) }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut node = Node::leaf(self.name, "", Kind::Text);
        while let Some(key) = entries.next_key::<Text>()? {
            entries.next_value_seed(Inner { name: &key, nodes: &mut node.children, depth: self.depth + 1 })?;
        }
        self.nodes.push(node);
        Ok(())
    }
}
