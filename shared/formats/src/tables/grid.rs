//! A CSV file or a workbook as plain rows, for a buyer's own lists. They hold no offers, so the caller finds the columns.

use std::path::Path;

use super::columns::Heading;
use super::delimited::Delimited;
use super::lines::Lines;
use super::row::Kind;
pub use super::row::Row;
use super::workbook::{Workbook, is_workbook};
use super::{Source, Stop};
use crate::document::Document;
use crate::{Field, Input, Mapping, ReadError, Separator};

const MAX_ROWS: usize = 1_000_000;
const MAX_BYTES: usize = 256 << 20;

/// A text file, or a visible sheet.
pub struct Grid {
    /// For messages.
    pub name: String,
    /// Those that hold anything.
    pub rows: Vec<Row>,
    pub separator: Option<u8>,
}

impl Row {
    /// Whether a spreadsheet stores the cell as a number, so that its decimal mark is a point.
    pub fn is_number(&self, column: usize) -> bool {
        self.kind(column) == Kind::Number
    }
}

/// What a price list would mean by this header, the likeliest first.
pub fn fields_of(header: &str) -> Vec<Field> {
    Heading::new(header).meanings.iter().map(|meaning| meaning.field).collect()
}

/// Every grid that is not empty.
pub fn read(input: &dyn Input, scratch: &Path) -> Result<Vec<Grid>, ReadError> {
    let (mut grids, mut room) = (Vec::new(), (MAX_ROWS, MAX_BYTES));
    for document in &Document::all_in(input, 0, scratch)? {
        if !is_workbook(document) {
            grids.push(read_text(document, &mut room)?);
            continue;
        }
        let mut workbook = Workbook::open(document)?;
        for (name, _) in workbook.sheet_names().iter().filter(|(_, is_visible)| *is_visible) {
            let mut sheet = workbook.sheet(name)?;
            sheet.keeps_percent = true;
            let rows = rows_of(&mut sheet, &mut room).map_err(|stop| failure(document, stop))?;
            grids.push(Grid { name: format!("{}, sheet `{name}`", document.name), rows, separator: None });
        }
    }
    grids.retain(|grid| !grid.rows.is_empty());
    Ok(grids)
}

fn read_text(document: &Document<'_>, room: &mut (usize, usize)) -> Result<Grid, ReadError> {
    let mut read = || {
        let mut mapping = Mapping::default();
        let lines = Lines::new(document, &mapping, true)?;
        let sample = Delimited::new(lines, &mapping)?.sample()?;
        // With no header to go by, the decimal commas of `A1;1,5` pass for separators.
        let starts_every_row = |separator: &u8| {
            sample
                .rows
                .iter()
                .flat_map(|row| row.filled().next())
                .all(|(_, text)| text.contains(char::from(*separator)))
        };
        let separator = [b';', b'\t'].into_iter().find(starts_every_row).or(sample.separator);
        mapping.separator = separator.map(Separator);
        let rows = rows_of(&mut Delimited::new(lines, &mapping)?, room)?;
        Ok(Grid { name: document.name.clone(), rows, separator })
    };
    read().map_err(|stop| failure(document, stop))
}

fn rows_of(source: &mut dyn Source, (rows_left, bytes_left): &mut (usize, usize)) -> Result<Vec<Row>, Stop> {
    let mut rows = Vec::new();
    source.rows(&mut |row| {
        if row.filled().next().is_some() {
            *rows_left = rows_left.checked_sub(1).ok_or(Stop::Enough)?;
            *bytes_left = bytes_left.checked_sub(row.bytes()).ok_or(Stop::Enough)?;
            rows.push(row.clone());
        }
        Ok(())
    })?;
    Ok(rows)
}

fn failure(document: &Document<'_>, stop: Stop) -> ReadError {
    match stop {
        Stop::Failed(error) => error,
        Stop::Enough => {
            document.refuse(format_args!("is past the limit of {MAX_ROWS} rows or {} MiB", MAX_BYTES >> 20))
        }
        Stop::Again | Stop::NoTable { .. } => document.refuse("is not a table"),
    }
}
