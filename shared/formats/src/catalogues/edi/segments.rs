//! Splits an EDIFACT or X12 interchange into segments.

use std::io::{BufRead, BufReader, Read};

use crate::document::Document;
use crate::{ReadError, limits};

/// Whatever separators a file uses, they are these in memory.
const ELEMENT: u8 = 0x1D;
const COMPONENT: u8 = 0x1F;
const SEGMENT: u8 = 0x1C;

#[derive(Clone, Copy)]
pub(super) struct Separators {
    pub segment: u8,
    pub element: u8,
    pub component: Option<u8>,
    /// Makes the next character text.
    pub release: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Segment<'a>(&'a str);

impl<'a> Segment<'a> {
    pub fn tag(self) -> &'a str {
        self.get(0)
    }

    pub fn elements(self) -> impl Iterator<Item = &'a str> {
        self.0.split(char::from(ELEMENT)).map(str::trim)
    }

    /// The components of an element, which are counted from 1 after the tag. They are not trimmed.
    pub fn components(self, element: usize) -> impl Iterator<Item = &'a str> {
        self.0.split(char::from(ELEMENT)).nth(element).unwrap_or_default().split(char::from(COMPONENT))
    }

    /// A component, counted from 0. Empty if the segment stops before it.
    pub fn part(self, element: usize, component: usize) -> &'a str {
        self.components(element).nth(component).unwrap_or_default().trim()
    }

    pub fn get(self, element: usize) -> &'a str {
        self.part(element, 0)
    }
}

/// A `LIN` segment and those that belong to it.
#[derive(Default)]
pub(super) struct Item {
    text: String,
    /// The number of its first segment in the file.
    pub row: u32,
}

impl Item {
    pub fn push(&mut self, segment: Segment<'_>) {
        self.text.push_str(segment.0);
        self.text.push(char::from(SEGMENT));
    }

    pub fn clear(&mut self) {
        self.text.clear();
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn line(&self) -> Segment<'_> {
        self.segments().next().unwrap_or(Segment(""))
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.text.split_terminator(char::from(SEGMENT)).map(Segment)
    }

    /// All but the line's number, which changes when the item moves in the file.
    pub fn content(&self) -> &str {
        let mut ends = self.text.match_indices([char::from(ELEMENT), char::from(SEGMENT)]);
        ends.nth(1).map_or("", |(end, _)| &self.text[end..])
    }

    pub fn excerpt(&self) -> String {
        let readable = |c: char| match u8::try_from(c) {
            Ok(ELEMENT) => '+',
            Ok(COMPONENT) => ':',
            Ok(SEGMENT) => ' ',
            _ => c,
        };
        crate::text::excerpt(&self.text).chars().map(readable).collect()
    }
}

pub(super) struct Segments<'a> {
    document: &'a Document<'a>,
    text: BufReader<Box<dyn Read + 'a>>,
    separators: Separators,
    bytes: Vec<u8>,
    count: u32,
}

impl<'a> Segments<'a> {
    pub fn new(document: &'a Document<'a>, text: Box<dyn Read + 'a>, separators: Separators) -> Self {
        Self { document, text: BufReader::with_capacity(64 << 10, text), separators, bytes: Vec::new(), count: 0 }
    }

    /// The next segment and its number. The last one needs no terminator: the envelope tells a cut-off file.
    pub fn next(&mut self) -> Result<Option<(Segment<'_>, u32)>, ReadError> {
        loop {
            self.bytes.clear();
            let is_terminated = self.read_to_terminator()?;
            if !self.bytes.trim_ascii().is_empty() {
                self.count = self.count.saturating_add(1);
                let text = std::str::from_utf8(&self.bytes).map_err(|error| self.document.refuse(error))?;
                return Ok(Some((Segment(text.trim_start()), self.count)));
            }
            if !is_terminated {
                return Ok(None);
            }
        }
    }

    fn read_to_terminator(&mut self) -> Result<bool, ReadError> {
        let Separators { segment, element, component, release } = self.separators;
        let mut is_released = false;
        loop {
            let chunk = self.text.fill_buf()?;
            let length = chunk.len();
            for (index, &byte) in chunk.iter().enumerate() {
                match byte {
                    _ if byte == segment && !is_released => {
                        self.text.consume(index + 1);
                        return Ok(true);
                    }
                    // Files are often wrapped at a fixed width, in the middle of a value, or end in DOS's mark.
                    b'\r' | b'\n' | 0x1A => {}
                    _ if std::mem::take(&mut is_released) => self.bytes.push(byte.max(b' ')),
                    _ if Some(byte) == release => is_released = true,
                    _ if byte == element => self.bytes.push(ELEMENT),
                    _ if Some(byte) == component => self.bytes.push(COMPONENT),
                    _ => self.bytes.push(byte.max(b' ')),
                }
            }
            if length == 0 {
                return Ok(false);
            }
            self.text.consume(length);
            if self.bytes.len() > limits::CELL_BYTES {
                let limit = limits::CELL_BYTES >> 20;
                return Err(self
                    .document
                    .refuse(format_args!("segment {} is longer than {limit} MiB", self.count + 1)));
            }
        }
    }
}
