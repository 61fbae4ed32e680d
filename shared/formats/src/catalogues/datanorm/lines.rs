//! The header and the records of a DATANORM file.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use offerline_domain::Currency;

use crate::catalogues::charset;
use crate::catalogues::draft::{self, Parsed};
use crate::document::Document;
use crate::{Place, ReadError, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Four,
    Five,
}

pub(super) struct Header {
    pub version: Version,
    pub currency: Option<Currency>,
}

/// Version 5 starts with `V;050;`. Earlier ones start with `V`, one character and a date of six digits.
pub(in crate::catalogues) fn detect(start: &[u8]) -> bool {
    match start {
        [b'V', b';', b'0', b'5', b'0', b';', ..] => true,
        [b'V', b' ', rest @ ..] => rest.get(..6).is_some_and(|date| date.iter().all(u8::is_ascii_digit)),
        _ => false,
    }
}

impl Header {
    pub fn read(document: &Document<'_>, source_currency: Option<&Currency>) -> Result<Self, ReadError> {
        let start = charset::start_of(document.head());
        let start = String::from_utf8_lossy(&start);
        Self::parse(start.split(['\r', '\n']).next().unwrap_or_default(), source_currency)
            .map_err(|problem| document.refuse(problem))
    }

    fn parse(line: &str, source_currency: Option<&Currency>) -> Parsed<Self> {
        if line.starts_with("V;") {
            let currency = draft::currency(Some(Record(line).get(4)), source_currency, "currency")?;
            return Ok(Self { version: Version::Five, currency });
        }
        // The fixed columns of version 4 often slip, but the version and the currency are always last.
        let line = line.trim_end_matches([' ', ';']);
        let versioned = line.trim_end_matches(|c: char| c.is_ascii_uppercase()).trim_end();
        if !versioned.ends_with("04") {
            return Err("is DATANORM, but its header states neither version 4 nor 5".into());
        }
        let currency = draft::currency(Some(line[versioned.len()..].trim()), source_currency, "currency")?;
        Ok(Self { version: Version::Four, currency })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Record<'a>(pub &'a str);

impl<'a> Record<'a> {
    /// A field, counted from 0 at the record's type. Empty if the record stops before it.
    pub fn get(self, index: usize) -> &'a str {
        self.0.split(';').nth(index).unwrap_or_default().trim()
    }

    pub fn value(self, index: usize) -> Option<&'a str> {
        Some(self.get(index)).filter(|text| !text.is_empty())
    }

    /// The record from a field on.
    pub fn from(self, index: usize) -> Self {
        Self(self.0.splitn(index + 1, ';').nth(index).unwrap_or_default())
    }
}

/// Calls `visit` with each complete record after the header. Returns why the file looks cut off, if it does.
pub(super) fn each_record(
    document: &Document<'_>,
    version: Version,
    mut visit: impl FnMut(Record<'_>, Place) -> Result<(), ReadError>,
) -> Result<Option<String>, ReadError> {
    let mut bytes = BufReader::with_capacity(64 << 10, charset::without_mark(document)?);
    let line_end = if document.head().contains(&b'\n') { b'\n' } else { b'\r' };
    let (mut line, mut row, mut records) = (Vec::new(), 0_u32, 0_u64);
    // By record type, the fewest separators that a whole line has had.
    let mut fewest_separators = [None::<usize>; 256];
    loop {
        line.clear();
        row = row.saturating_add(1);
        if bytes.by_ref().take(limits::CELL_BYTES as u64).read_until(line_end, &mut line)? == limits::CELL_BYTES {
            return Err(document.refuse(format_args!("line {row} is longer than {} MiB", limits::CELL_BYTES >> 20)));
        }
        if line.is_empty() {
            return Ok(None);
        }
        let text = decoded(&line);
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{1A}');
        let Some(&kind) = text.as_bytes().first() else { continue };
        records += 1;
        let (separators, fewest) = (text.matches(';').count(), &mut fewest_separators[usize::from(kind)]);
        let is_ended = matches!(line.last(), Some(b'\n' | b'\r' | 0x1A));
        if !is_ended && !looks_whole(version, text, separators, *fewest) {
            return Ok(Some(format!("{} ends in the middle of line {row}", document.name)));
        }
        *fewest = Some(fewest.map_or(separators, |fewest| fewest.min(separators)));
        match kind {
            b'V' if records == 1 => {}
            b'V' => return Err(document.refuse(format_args!("line {row} starts a second file. Deliver the two apart"))),
            // Writers differ in whether they count the header and this record.
            b'E' if version == Version::Five => {
                if let Some(count) = Record(text).get(1).parse::<u64>().ok().filter(|&count| count > records) {
                    return Ok(Some(format!("{} counts {count} records at its end, but has {records}", document.name)));
                }
            }
            _ => visit(Record(text), document.place(row))?,
        }
    }
}

/// Judges a last line that has no line end. `fewest` is how many separators other lines of its type have at least.
fn looks_whole(version: Version, line: &str, separators: usize, fewest: Option<usize>) -> bool {
    match (line.as_bytes().first(), fewest) {
        (Some(b'V'), _) => true,
        (Some(b'E'), _) => separators >= 1,
        // Two fields, and then nine for each article.
        (Some(b'P'), _) if version == Version::Four => {
            separators >= 10 && (separators - usize::from(line.ends_with(';'))) % 9 <= 1
        }
        (_, Some(fewest)) => separators >= fewest,
        // Enough to enclose the price.
        (Some(b'A'), None) => separators >= 10,
        (Some(b'P'), None) => separators >= 5,
        // Enough to enclose the article's number.
        _ => separators >= 3,
    }
}

/// The standard prescribes code page 850, and programs on Windows write their own. The umlauts tell the two apart.
fn decoded(line: &[u8]) -> Cow<'_, str> {
    let count = |letters: [u8; 7]| line.iter().filter(|byte| letters.contains(byte)).count();
    match std::str::from_utf8(line) {
        Ok(text) => text.into(),
        Err(_) if count(*b"\xE4\xF6\xFC\xC4\xD6\xDC\xDF") > count(*b"\x84\x94\x81\x8E\x99\x9A\xE1") => {
            encoding_rs::WINDOWS_1252.decode_without_bom_handling(line).0
        }
        Err(_) => yore::code_pages::CP850.decode(line),
    }
}
