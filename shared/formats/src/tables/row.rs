use std::fmt::Write;
use std::ops::Range;

use crate::value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// Stored as a number, so its decimal mark is a point whatever the column's text cells use.
    Number,
    /// A key or element that this record does not have.
    Absent,
}

#[derive(Clone, Debug)]
struct Cell {
    span: Range<u32>,
    kind: Kind,
    /// Its value is that of a cell above, which it is merged with.
    is_merged: bool,
}

/// One row of any table. A reader fills the same one again and again.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub number: u32,
    /// Why the row cannot be trusted, if the reader already knows.
    pub fault: Option<String>,
    /// It is the last of a text file and has no line end.
    pub is_unterminated: bool,
    text: String,
    cells: Vec<Cell>,
}

impl Row {
    /// Empties the row. `text`, which is tidy, is what [`Row::push_span`] refers to.
    pub fn start(&mut self, number: u32, text: &str) {
        (self.number, self.fault, self.is_unterminated) = (number, None, false);
        self.cells.clear();
        self.text.clear();
        self.text.push_str(text);
    }

    #[inline(always)]
    pub fn push_span(&mut self, span: Range<usize>) {
        let text = &self.text[span.clone()];
        let trimmed = value::trim(text);
        let start = span.start + (trimmed.as_ptr().addr() - text.as_ptr().addr());
        self.cells.push(Cell {
            span: start as u32..(start + trimmed.len()) as u32,
            kind: Kind::Text,
            is_merged: false,
        });
    }

    pub fn push(&mut self, text: &str, kind: Kind) {
        self.set(self.cells.len(), text, kind, false);
    }

    /// Sets a cell, adding empty ones before it as needed.
    pub fn set(&mut self, column: usize, text: &str, kind: Kind, is_merged: bool) {
        self.widen(column + 1, Kind::Text);
        let start = self.text.len() as u32;
        self.text.push_str(value::trim(&value::tidy(text)));
        self.cells[column] = Cell { span: start..self.text.len() as u32, kind, is_merged };
    }

    pub fn widen(&mut self, width: usize, kind: Kind) {
        self.cells.resize(width.max(self.cells.len()), Cell { span: 0..0, kind, is_merged: false });
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.cells.len() * size_of::<Cell>()
    }

    /// A cell's trimmed text. Past the row's end it is empty.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.span.start as usize..cell.span.end as usize])
    }

    /// [`Row::get`], but empty for a cell that only continues the one above.
    #[inline]
    pub fn own(&self, column: usize) -> &str {
        if self.cells.get(column).is_some_and(|cell| cell.is_merged) { "" } else { self.get(column) }
    }

    #[inline]
    pub fn kind(&self, column: usize) -> Kind {
        self.cells.get(column).map_or(Kind::Text, |cell| cell.kind)
    }

    /// The cells that hold a value of their own.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.width()).map(|column| (column, self.own(column))).filter(|(_, text)| !text.is_empty())
    }

    /// Writes all that the row holds, for a fingerprint where there are no raw bytes.
    pub fn write_to(&self, bytes: &mut Vec<u8>) {
        for (column, cell) in self.cells.iter().enumerate() {
            // UTF-8 never uses these bytes, so no text can pass for the end of a cell.
            bytes.extend(self.get(column).as_bytes());
            bytes.push(0xF8 + 2 * cell.kind as u8 + u8::from(cell.is_merged));
        }
    }

    pub fn excerpt(&self) -> String {
        let cells: Vec<_> = (0..self.width()).map(|column| self.get(column)).collect();
        crate::text::excerpt(&cells.join(" | "))
    }
}

/// Writes a double as a spreadsheet shows it, with zeros before a whole number up to `padding` digits.
pub fn write_number(text: &mut String, number: f64, padding: usize) {
    let _ = match number.abs() {
        // From here up a double has lost digits, and the exponent says so to whoever reads an identifier.
        1e15.. => text.write_str(&format!("{number:E}").replace('E', "E+")),
        ..1e-10 => text.write_str("0"),
        _ if number.fract() == 0.0 => write!(text, "{number:0padding$}"),
        // Past 15 digits is rounding noise: 19.989999999999995 is 19.99.
        _ => write!(text, "{}", format!("{number:.14e}").parse().unwrap_or(number)),
    };
}
