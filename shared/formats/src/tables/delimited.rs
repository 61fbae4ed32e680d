//! CSV, TSV and their kin.

use std::collections::HashMap;
use std::io::Read;

use super::columns::{HEADER_SEARCH_ROWS, Header};
use super::lines::Lines;
use super::records::{Record, split_cells};
use super::row::Row;
use super::table::Table;
use super::{SAMPLE_BYTES, SAMPLE_ROWS, Sample, Source, Stop};
use crate::{Mapping, ReadError};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub struct Delimited<'a> {
    lines: Lines<'a>,
    separator: u8,
    /// The first [`SAMPLE_BYTES`].
    start: Vec<u8>,
}

impl<'a> Delimited<'a> {
    pub fn new(lines: Lines<'a>, mapping: &Mapping) -> Result<Self, Stop> {
        let mut start = Vec::new();
        lines.open()?.take(SAMPLE_BYTES as u64).read_to_end(&mut start).map_err(ReadError::from)?;
        let mut file = Self { lines, separator: b',', start };
        file.separator = match mapping.separator.map(|separator| separator.0).or_else(|| file.announced_separator()) {
            Some(separator) => separator,
            None => file.likeliest_separator(mapping)?,
        };
        Ok(file)
    }

    /// Excel's `sep=;` line.
    fn announced_separator(&self) -> Option<u8> {
        let start = self.start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.start);
        match start.strip_prefix(b"\"").unwrap_or(start) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..]
                if separator.is_ascii_punctuation() || *separator == b'\t' =>
            {
                Some(*separator)
            }
            _ => None,
        }
    }

    /// The one that gives the best header, else the most rows of one width.
    fn likeliest_separator(&self, mapping: &Mapping) -> Result<u8, Stop> {
        let mut candidates = Vec::new();
        for separator in SEPARATORS.into_iter().rev() {
            let (rows, _) =
                self.first_rows(separator, HEADER_SEARCH_ROWS + mapping.header_row.unwrap_or(0) as usize)?;
            let mut widths = HashMap::<usize, usize>::new();
            rows.iter().filter(|row| row.width() > 1).for_each(|row| *widths.entry(row.width()).or_default() += 1);
            candidates.push((widths.into_iter().map(|(width, rows)| (rows, width)).max(), separator, rows));
        }
        candidates.sort_by_key(|(evenness, ..)| *evenness);
        let (mut best, mut last_line) = (None, u32::MAX);
        for (_, separator, rows) in candidates.iter().rev() {
            // Once a header is found, a better one can only be the same line split differently.
            let header = Header::find(&rows[..rows.partition_point(|row| row.number <= last_line)], mapping, None);
            let score = header.as_ref().map(|header| header.score);
            if best.is_none_or(|(best, _)| score > best) {
                best = Some((score, *separator));
                last_line = header.map_or(last_line, |header| header.last_row);
            }
        }
        Ok(best.map_or(b',', |(_, separator)| separator))
    }

    /// The first rows, and whether they are all that there is.
    fn first_rows(&self, separator: u8, count: usize) -> Result<(Vec<Row>, bool), Stop> {
        let (mut rows, is_short) = (Vec::new(), self.start.len() < SAMPLE_BYTES);
        let outcome = self.lines.split(&self.start[..], Some(separator), |records| {
            for record in records.iter().filter(|record| is_short || !record.is_unterminated) {
                if rows.len() == count {
                    return Err(Stop::Enough);
                }
                self.decode(record, separator, rows.push_mut(Row::default()))?;
            }
            Ok(())
        });
        match outcome {
            Ok(()) => Ok((rows, is_short)),
            Err(Stop::Enough) => Ok((rows, false)),
            Err(stop) => Err(stop),
        }
    }

    fn decode(&self, record: &Record<'_>, separator: u8, row: &mut Row) -> Result<(), Stop> {
        let (text, fault) = self.lines.decode(record)?;
        split_cells(&text, separator, record.line, row);
        row.is_unterminated = record.is_unterminated;
        if fault.is_some() {
            row.fault = fault;
        }
        Ok(())
    }
}

impl Source for Delimited<'_> {
    fn format(&self) -> &'static str {
        if self.separator == b'\t' { "tsv" } else { "csv" }
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        let (rows, is_whole) = self.first_rows(self.separator, SAMPLE_ROWS)?;
        if rows.is_empty() && !is_whole {
            // One row fills the sample. Reading on finds whether it is past the limit.
            return Sample::of(self).map(|sample| Sample { separator: Some(self.separator), ..sample });
        }
        Ok(Sample {
            rows,
            is_whole,
            separator: Some(self.separator),
            encoding: Some(self.lines.encoding()),
            ..Sample::default()
        })
    }

    fn rows(&mut self, each: &mut dyn FnMut(&mut Row) -> Result<(), Stop>) -> Result<(), Stop> {
        let mut row = Row::default();
        self.lines.split(self.lines.open()?, Some(self.separator), |records| {
            records
                .iter()
                .try_for_each(|record| self.decode(record, self.separator, &mut row).and_then(|()| each(&mut row)))
        })
    }

    fn feed(&mut self, table: &mut Table<'_>) -> Result<(), Stop> {
        self.lines.split(self.lines.open()?, Some(self.separator), |records| {
            table.take_records(records, |record, row| self.decode(record, self.separator, row))
        })
    }
}
