//! JSON, JSON Lines and XML as tables: each record is a row, and each path within the records is a column.

mod flatten;
mod json;
mod outline;
mod paths;
mod xml;

use offerline_domain::Text;

use self::flatten::Flattener;
use self::outline::{Choice, Outline};
use super::lines::Lines;
use super::records::Record;
use super::row::{Kind, Row};
use super::table::Table;
use super::{Sample, Source, Stop};
use crate::{ReadOptions, limits};

/// How many elements the first pass looks at to find the records.
const OUTLINED_ELEMENTS: usize = 20_000;

/// An element, attribute or JSON value. Each item of a JSON array is a node with the array's name.
#[derive(Clone, Debug)]
struct Node {
    name: Text,
    text: Text,
    kind: Kind,
    children: Vec<Node>,
}

impl Node {
    fn leaf(name: &str, text: &str, kind: Kind) -> Self {
        Self { name: name.into(), text: text.into(), kind, children: Vec::new() }
    }
}

/// One walk through a document.
struct Walk<'a> {
    /// The paths of the records. All else goes into the outline.
    records: &'a [String],
    outline: Outline,
    each: &'a mut OnRecord<'a>,
    truncation: Option<String>,
}

/// Takes a record's number and the record, or why it is damaged.
type OnRecord<'a> = dyn FnMut(u32, &Node, Option<&str>) -> Result<(), Stop> + 'a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    JsonLines,
    Xml,
}

impl Syntax {
    /// `head` is the trimmed start of a document.
    pub fn of(head: &str) -> Option<Self> {
        let mut lines = head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let is_whole_object = |line: &str| line.starts_with('{') && line.ends_with('}');
        match head.as_bytes() {
            [b'<', next, ..] if !next.is_ascii_digit() && *next != b' ' => Some(Self::Xml),
            [b'{', ..] if lines.next().is_some_and(is_whole_object) && lines.next().is_some() => Some(Self::JsonLines),
            [b'{' | b'[', rest @ ..] if rest.trim_ascii_start().first().is_none_or(|next| b"{[\"]}".contains(next)) => {
                Some(Self::Json)
            }
            _ => None,
        }
    }
}

pub struct Tree<'a> {
    lines: Lines<'a>,
    syntax: Syntax,
    options: ReadOptions<'a>,
    is_careful: bool,
    choice: Choice,
    flattener: Flattener,
    truncation: Option<String>,
}

impl<'a> Tree<'a> {
    pub fn new(lines: Lines<'a>, syntax: Syntax, options: ReadOptions<'a>, is_careful: bool) -> Result<Self, Stop> {
        let mut tree = Self {
            lines,
            syntax,
            options,
            is_careful,
            choice: Choice::default(),
            flattener: Flattener::default(),
            truncation: None,
        };
        let outline = tree.walk(&[], if is_careful { usize::MAX } else { OUTLINED_ELEMENTS }, &mut |_, _, _| Ok(()))?;
        tree.choice = match outline.choose(options.mapping, &tree.lines.document.name) {
            Err(_) if !outline.is_whole => return Err(Stop::Again),
            Err(Stop::NoTable { .. }) if tree.truncation.is_some() => {
                return Err(tree.lines.document.refuse("is cut off before its first offer").into());
            }
            choice => choice?,
        };
        Ok(tree)
    }

    fn walk(&mut self, records: &[String], max_elements: usize, each: &mut OnRecord<'_>) -> Result<Outline, Stop> {
        let mut each = |number, node: &Node, fault: Option<&str>| each(number, node, fault);
        let mut walk = Walk { records, outline: Outline::new(max_elements), each: &mut each, truncation: None };
        let outcome = match self.syntax {
            Syntax::Xml => xml::walk(self.lines.document, &mut walk),
            Syntax::Json => json::walk(&self.lines, &mut walk),
            Syntax::JsonLines => json::walk_lines(&self.lines, &mut walk),
        };
        self.truncation = walk.truncation;
        match outcome {
            Ok(()) => Ok(Outline { is_whole: true, ..walk.outline }),
            Err(Stop::Enough) if records.is_empty() => Ok(walk.outline),
            Err(stop) => Err(stop),
        }
    }

    /// Whether each line is one row, so that lines can be recognised without being parsed.
    fn has_a_row_a_line(&self) -> bool {
        self.syntax == Syntax::JsonLines && self.choice.records == [""] && !self.flattener.has_variants
    }

    fn decode(&mut self, record: &Record<'_>, row: &mut Row) -> Result<(), Stop> {
        let (node, fault) = json::parse_line(&self.lines, record)?;
        self.flattener.rows(&node, record.line, row, &mut |_| Ok(()))?;
        (row.fault, row.is_unterminated) = (fault.or(row.fault.take()), record.is_unterminated);
        if self.flattener.has_variants { Err(Stop::Again) } else { Ok(()) }
    }
}

impl Source for Tree<'_> {
    fn format(&self) -> &'static str {
        match self.syntax {
            Syntax::Json => "json",
            Syntax::JsonLines => "jsonl",
            Syntax::Xml => "xml",
        }
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        let is_whole =
            if self.is_careful { self.rows(&mut |_| Ok(())).map(|()| true)? } else { Sample::of(self)?.is_whole };
        if self.flattener.width() > limits::COLUMNS {
            return Err(self
                .lines
                .document
                .refuse(format_args!("its records are past the limit of {} different paths", limits::COLUMNS))
                .into());
        }
        // Expecting the rare paths of last time saves starting again when one turns up.
        let rare = self.options.remembered.filter(|_| !is_whole).into_iter().flat_map(crate::Layout::optional_labels);
        let paths = self.flattener.fix_columns(rare).into_iter().map(paths::heading).collect();
        let currency =
            self.choice.currency.as_ref().and_then(|text| crate::value::currency(text, self.options.currency));
        let encoding = Some(self.lines.encoding());
        Ok(Sample { paths: Some(paths), currency, encoding, ..Sample::of(self)? })
    }

    fn rows(&mut self, each: &mut dyn FnMut(&mut Row) -> Result<(), Stop>) -> Result<(), Stop> {
        let (records, mut flattener, mut row) =
            (self.choice.records.clone(), std::mem::take(&mut self.flattener), Row::default());
        let outcome = self.walk(&records, usize::MAX, &mut |number, node, fault| {
            flattener.rows(node, number, &mut row, &mut |row| {
                row.fault = fault.map(str::to_owned).or(row.fault.take());
                each(row)
            })
        });
        self.flattener = flattener;
        if outcome?.adds_to(&self.choice, self.options.mapping) && !self.is_careful { Err(Stop::Again) } else { Ok(()) }
    }

    fn feed(&mut self, table: &mut Table<'_>) -> Result<(), Stop> {
        if !self.has_a_row_a_line() {
            return self.rows(&mut |row| table.take_row(row));
        }
        let lines = self.lines;
        lines.split(lines.open()?, None, |records| table.take_records(records, |record, row| self.decode(record, row)))
    }

    fn truncation(&self) -> Option<String> {
        self.truncation.clone()
    }
}
