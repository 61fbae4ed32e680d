//! Splits undecoded text into records, and a record into cells.
//!
//! The `csv` crate looks at every byte and copies every cell. Most records need neither, since their raw bytes are
//! recognised, so this jumps from one quote or line end to the next.

use std::io::Read;

use memchr::{memchr, memchr_iter, memchr2, memchr3};

use super::Stop;
use super::row::{Kind, Row};
use crate::{ReadError, limits};

/// Small enough to stay in the processor's cache between reading, splitting and hashing.
const BUFFER_BYTES: usize = 256 << 10;

/// A record without its line end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub bytes: &'a [u8],
    pub line: u32,
    pub is_unterminated: bool,
}

pub struct Splitter<'a> {
    /// `None` splits at every line end, with no regard to quotes.
    pub separator: Option<u8>,
    /// For messages.
    pub name: &'a str,
}

impl Splitter<'_> {
    /// Hands on the records that are not empty, a buffer's worth at a time.
    pub fn split(
        &self,
        mut input: impl Read,
        mut each: impl FnMut(&[Record<'_>]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (mut buffer, mut filled, mut line, mut is_first) = (vec![0; BUFFER_BYTES], 0, 1_u32, true);
        loop {
            let is_last = fill(&mut input, &mut buffer, &mut filled)?;
            let mut records = Vec::with_capacity(BUFFER_BYTES / 128);
            let mut at =
                if std::mem::take(&mut is_first) && buffer[..filled].starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
            while at < filled {
                let rest = &buffer[at..filled];
                let Some((length, inner_lines)) = self.record_length(rest, is_last) else { break };
                let line_end = match &rest[length..] {
                    [b'\r', b'\n', ..] => 2,
                    // Windows programs that open a file as text double the CR.
                    [b'\r', b'\r', b'\n', ..] => 3,
                    [b'\r'] | [b'\r', b'\r'] if !is_last => break,
                    [] => 0,
                    _ => 1,
                };
                if length > 0 {
                    records.push(Record { bytes: &rest[..length], line, is_unterminated: line_end == 0 });
                }
                line = line.saturating_add(inner_lines + 1);
                at += length + line_end;
            }
            each(&records)?;
            if is_last {
                return Ok(());
            }
            buffer.copy_within(at..filled, 0);
            filled -= at;
            if filled >= limits::RECORD_BYTES {
                let cause =
                    format_args!("line {line} is past the limit of {} MiB for a row", limits::RECORD_BYTES >> 20);
                return Err(ReadError::refused(self.name, cause).into());
            }
            if filled > buffer.len() / 2 {
                buffer.resize((buffer.len() * 2).min(limits::RECORD_BYTES), 0);
            }
        }
    }

    /// The length of the record that `bytes` start with and the line ends within it, or `None` if more must be read.
    fn record_length(&self, bytes: &[u8], is_last: bool) -> Option<(usize, u32)> {
        let whole = |lines| is_last.then_some((bytes.len(), lines));
        let Some(separator) = self.separator else {
            return memchr2(b'\n', b'\r', bytes).map(|end| (end, 0)).or(whole(0));
        };
        let (mut at, mut lines) = (0, 0);
        while let Some(found) = memchr3(b'\n', b'\r', b'"', &bytes[at..]) {
            at += found;
            if bytes[at] != b'"' {
                return Some((at, lines));
            }
            let before = bytes[..at].iter().rfind(|&&byte| byte != b' ' || byte == separator);
            if before.is_none_or(|&byte| byte == separator) {
                match closing_quote(&bytes[at..], separator, is_last) {
                    Quote::Closed { length, inner_lines, .. } => (at, lines) = (at + length, lines + inner_lines),
                    Quote::Undecided => return None,
                    Quote::Stray | Quote::Unclosed => at += 1,
                }
            } else {
                at += 1;
            }
        }
        whole(lines)
    }
}

/// Reads until the buffer is full, and returns whether the input has ended.
fn fill(input: &mut impl Read, buffer: &mut [u8], filled: &mut usize) -> Result<bool, ReadError> {
    while *filled < buffer.len() {
        match input.read(&mut buffer[*filled..]) {
            Ok(0) => return Ok(true),
            Ok(length) => *filled += length,
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(false)
}

enum Quote {
    /// The length includes both quotes.
    Closed {
        length: usize,
        inner_lines: u32,
        has_escapes: bool,
    },
    /// It is text, as in `"Classic" socket`.
    Stray,
    Unclosed,
    Undecided,
}

/// Follows the quote that `bytes` start with. It quotes a cell only if the quote that closes it ends the cell.
fn closing_quote(bytes: &[u8], separator: u8, is_last: bool) -> Quote {
    let (mut at, mut inner_lines, mut has_escapes) = (1, 0, false);
    let within = &bytes[..bytes.len().min(limits::CELL_BYTES + 2)];
    while let Some(found) = within.get(at..).and_then(|rest| memchr2(b'"', b'\n', rest)) {
        at += found + 1;
        if bytes[at - 1] == b'\n' {
            inner_lines += 1;
        } else if bytes.get(at) == Some(&b'"') {
            // In `\""` the first quote is text and the second closes the cell, unless quotes are doubled here.
            let closes = bytes[at - 2] == b'\\'
                && bytes.get(at + 1).is_none_or(|&next| [separator, b'\n', b'\r'].contains(&next));
            (at, has_escapes) = (at + usize::from(!closes), true);
        } else {
            match bytes[at..].iter().find(|&&byte| byte != b' ' || byte == separator) {
                None if !is_last => return Quote::Undecided,
                Some(&byte) if byte != separator && byte != b'\n' && byte != b'\r' => {
                    if bytes[at - 2] != b'\\' {
                        return Quote::Stray;
                    }
                    has_escapes = true;
                }
                _ => return Quote::Closed { length: at, inner_lines, has_escapes },
            }
        }
    }
    if is_last || within.len() < bytes.len() { Quote::Unclosed } else { Quote::Undecided }
}

/// Fills `row` with the cells of a decoded record.
pub fn split_cells(text: &str, separator: u8, line: u32, row: &mut Row) {
    let text = &*crate::value::tidy(text);
    row.start(line, text);
    let (bytes, mut at) = (text.as_bytes(), 0);
    if bytes.len() <= limits::CELL_BYTES && memchr(b'"', bytes).is_none() {
        for end in memchr_iter(separator, bytes).take(limits::COLUMNS).chain([bytes.len()]) {
            row.push_span(at..end);
            at = end + 1;
        }
        return;
    }
    while row.width() <= limits::COLUMNS {
        let start = at + bytes[at..].iter().take_while(|&&byte| byte == b' ' && byte != separator).count();
        let quote = (bytes.get(start) == Some(&b'"')).then(|| closing_quote(&bytes[start..], separator, true));
        let after = if let Some(Quote::Closed { length, .. }) = quote { start + length } else { start };
        let end = memchr(separator, &bytes[after..]).map_or(bytes.len(), |found| after + found);
        match quote {
            Some(Quote::Closed { has_escapes: true, .. }) => {
                row.push(&unescaped(&text[start + 1..after - 1]), Kind::Text)
            }
            Some(Quote::Closed { .. }) => row.push_span(start + 1..after - 1),
            // Quoted by a program that does not double the quotes inside: `"Pipe 1/2" grey"`.
            Some(Quote::Stray) if bytes[end - 1] == b'"' && text[start..end].matches('"').count() == 3 => {
                row.push_span(start + 1..end - 1)
            }
            Some(Quote::Unclosed) if end == bytes.len() => {
                row.fault = Some("a quote is not closed".to_owned());
                row.push_span(start..end);
            }
            _ => row.push_span(start..end),
        }
        if end - start > limits::CELL_BYTES {
            row.fault = Some(format!("a cell is past the limit of {} MiB", limits::CELL_BYTES >> 20));
        }
        if end == bytes.len() {
            return;
        }
        at = end + 1;
    }
}

fn unescaped(quoted: &str) -> String {
    let mut text = String::with_capacity(quoted.len());
    let mut rest = quoted;
    while let Some(at) = memchr(b'"', rest.as_bytes()) {
        let is_doubled = rest[at + 1..].starts_with('"');
        text.push_str(if is_doubled { &rest[..at] } else { rest[..at].strip_suffix('\\').unwrap_or(&rest[..at]) });
        text.push('"');
        rest = &rest[at + 1 + usize::from(is_doubled)..];
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn read(bytes: &[u8], separator: u8) -> Vec<(u32, Vec<String>)> {
        let (mut rows, mut row) = (Vec::new(), Row::default());
        let done = Splitter { separator: Some(separator), name: "test" }.split(bytes, |records| {
            for record in records {
                split_cells(std::str::from_utf8(record.bytes).unwrap(), separator, record.line, &mut row);
                rows.push((row.number, (0..row.width()).map(|column| row.get(column).to_owned()).collect()));
            }
            Ok(())
        });
        assert!(done.is_ok());
        rows
    }

    fn cells(text: &str) -> Vec<Vec<String>> {
        read(text.as_bytes(), b',').into_iter().map(|(_, cells)| cells).collect()
    }

    #[test]
    fn a_quote_that_does_not_wrap_a_cell_is_text() {
        assert_eq!(cells("1/2\" pipe,3\n\"Classic\" socket,4"), [["1/2\" pipe", "3"], ["\"Classic\" socket", "4"]]);
        assert_eq!(cells("\"open,1\n\"b\",2\n"), [["\"open", "1"], ["b", "2"]]);
        assert_eq!(cells(r#""1/2" pipe","a \"b\" c, d","3/4\"""#), [["1/2\" pipe", "a \"b\" c, d", "3/4\""]]);
    }

    #[test]
    fn rows_are_numbered_by_the_line_that_they_start_on() {
        let lines: Vec<_> = read(b"a\r\n\r\n\"b\nc\"\rd\r\r\ne", b',').into_iter().map(|(line, _)| line).collect();
        assert_eq!(lines, [1, 3, 5, 6]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Config::default() })]

        #[test]
        fn what_a_csv_writer_wrote_is_read_back_across_any_buffer_edge(
            rows in prop::collection::vec(prop::collection::vec("[aя ,;\t\"\r\n]{0,6}", 2..5), 1..8),
            separator in prop::sample::select(&b",;\t"[..]),
            line_end in prop::sample::select(vec![csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]),
            before_edge in 0..60_usize,
        ) {
            let padding = [vec![b'x'; BUFFER_BYTES - before_edge - 1], vec![b'\n']].concat();
            let mut writer = csv::WriterBuilder::new().delimiter(separator).terminator(line_end).flexible(true).from_writer(padding);
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let found: Vec<_> = read(&writer.into_inner().unwrap(), separator).into_iter().skip(1).map(|(_, cells)| cells).collect();
            let trimmed: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| cell.trim()).collect()).collect();
            prop_assert_eq!(found, trimmed);
        }

        #[test]
        fn any_text_splits_the_same_wherever_the_buffer_ends(text in "[a ,\"\\\\\r\n]{0,40}", before_edge in 0..40_usize) {
            let padded = format!("{}\n{text}", "x".repeat(BUFFER_BYTES - before_edge - 1));
            prop_assert_eq!(&cells(&padded)[1..], cells(&text));
        }
    }
}
