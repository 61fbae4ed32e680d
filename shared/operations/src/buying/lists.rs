//! What the buyer's own files have in common: a header somewhere near the top, and numbers in a local notation.

use std::fmt::Display;

use jiff::civil::Date;
use offerline_domain::Number;
use offerline_formats::grid::{self, Grid, Row};
use offerline_formats::value::{self, DecimalMark, Spelling, ValueError};
use offerline_formats::{Input, ReadError};

use crate::{Error, Operations, Result};

/// Titles and addresses above a header take fewer rows than this.
pub(super) const HEADER_SEARCH_ROWS: usize = 40;

impl Operations {
    /// Never empty.
    pub(super) fn grids(&self, file: &dyn Input) -> Result<Vec<Grid>> {
        match grid::read(file, &self.backend().scratch) {
            Ok(grids) if grids.is_empty() => Err(Error::Refused(format!("{} is empty", file.name()))),
            Ok(grids) => Ok(grids),
            Err(ReadError::Refused(cause)) => Err(Error::Refused(cause)),
            Err(ReadError::Io(error)) => Err(Error::Refused(format!("cannot read {}: {error}", file.name()))),
        }
    }
}

pub(super) fn is_among(plain: &str, words: &str) -> bool {
    words.split(' ').any(|word| word == plain)
}

/// Why a row's cells may be under the wrong headers.
pub(super) fn damage(row: &Row, grid: &Grid, header_width: usize) -> Option<String> {
    let overflows = grid.separator.is_some() && row.filled().any(|(column, _)| column >= header_width);
    row.fault.clone().or_else(|| overflows.then(|| format!("the row has more cells than the header's {header_width}")))
}

/// One column, read in the notation that its cells prove.
pub(super) struct Column<'a> {
    pub index: usize,
    label: &'a str,
    mark: Option<DecimalMark>,
    order: Option<value::DateOrder>,
}

/// The one value that all of them have.
fn unanimous<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|other| other == *first))
}

impl<'a> Column<'a> {
    pub fn new(grid: &Grid, body: &[Row], index: usize, label: &'a str) -> Self {
        let texts = || body.iter().filter(|row| !row.is_number(index)).map(|row| row.get(index));
        let proven = texts().filter_map(|text| match value::spelling(text) {
            Spelling::Proves(mark) => Some(mark),
            _ => None,
        });
        // Where commas part the cells, the file is from a locale with a decimal point.
        let usual = (grid.separator == Some(b',')).then_some(DecimalMark::Point);
        let mut proven = proven.peekable();
        let mark = if proven.peek().is_some() { unanimous(proven) } else { usual };
        Self { index, label, mark, order: unanimous(texts().filter_map(value::date_order)) }
    }

    pub fn mark(&self, row: &Row) -> Option<DecimalMark> {
        if row.is_number(self.index) { Some(DecimalMark::Point) } else { self.mark }
    }

    pub fn fault(&self, error: impl Display) -> String {
        format!("column `{}`: {error}", self.label)
    }

    pub fn number(&self, row: &Row) -> Result<Option<Number>, String> {
        value::number(row.get(self.index), self.mark(row)).map_err(|error| self.fault(error))
    }

    pub fn date(&self, row: &Row) -> Result<Option<Date>, String> {
        let text = row.get(self.index);
        let date = value::serial_date(text).map_or_else(|| value::date_with(text, self.order), |date| Ok(Some(date)));
        date.map_err(|error| self.fault(error))
    }

    pub fn expected(&self, what: &'static str, row: &Row) -> String {
        self.fault(ValueError::expected(what, row.get(self.index)))
    }
}
