//! Formats whose columns are recognised or mapped: CSV, spreadsheets, JSON, and XML that has no reader of its own.
//!
//! The first pass trusts each table's first rows. If a later row shows them to be misleading, the sink starts again and
//! a careful pass looks at all rows before it decides anything.

mod advice;
mod cells;
mod columns;
mod delimited;
pub mod grid;
mod keys;
mod lines;
mod notation;
mod offer;
mod plan;
mod price;
mod records;
mod row;
mod shopify;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod triage;
mod workbook;

use delimited::Delimited;
pub use keys::KeyPart;
use lines::Lines;
use source::{SAMPLE_BYTES, SAMPLE_ROWS, Sample, Source, read_table};
use table::Context;
use tree::{Syntax, Tree};
use workbook::Workbook;

use crate::document::Document;
use crate::{Layout, Place, ReadError, ReadOptions, Reading, Sink, text, value};

/// Why reading a table ends early.
#[derive(Debug)]
pub enum Stop {
    /// The sample is full.
    Enough,
    /// The first rows were misleading.
    Again,
    /// This holds no offers that can be recognised. Beside other sheets or archive members that do, it is left out.
    NoTable {
        cause: String,
        advice: Option<String>,
    },
    Failed(ReadError),
}

impl From<ReadError> for Stop {
    fn from(error: ReadError) -> Self {
        Self::Failed(error)
    }
}

pub fn read(
    documents: &[Document<'_>],
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    for is_careful in [false, true] {
        *reading = Reading { layout: Layout::of_shape("table"), ..Reading::default() };
        let mut pass = Pass { options, sink, reading, is_careful, tables: 0, left_out: Vec::new() };
        match documents.chunk_by(|one, next| one.file == next.file).try_for_each(|documents| pass.read_input(documents))
        {
            Ok(()) => return Ok(()),
            Err(Stop::Failed(error)) => return Err(error),
            Err(_) => sink.restart().map_err(ReadError::Io)?,
        }
    }
    Err(ReadError::Refused("the delivery changed while it was being read".to_owned()))
}

/// A sheet or a file that holds no table.
struct LeftOut {
    name: String,
    cause: String,
    advice: Option<String>,
}

struct Pass<'a> {
    options: ReadOptions<'a>,
    sink: &'a mut dyn Sink,
    reading: &'a mut Reading,
    is_careful: bool,
    /// Of the input being read.
    tables: usize,
    left_out: Vec<LeftOut>,
}

impl Pass<'_> {
    /// Reads the documents of one input, which must hold at least one table.
    fn read_input(&mut self, documents: &[Document<'_>]) -> Result<(), Stop> {
        self.tables = 0;
        self.reading.sections.push(Vec::new());
        for document in documents {
            if workbook::is_workbook(document) {
                self.read_workbook(document)?;
            } else {
                let place = self.next_section(document, document.member.clone());
                let outcome = self.read_text(document, place);
                self.count(&document.name, outcome)?;
            }
        }
        let mut left_out = std::mem::take(&mut self.left_out);
        if self.tables > 0 {
            left_out.retain(|part| part.cause != "is empty");
            self.reading
                .notes
                .extend(left_out.iter().map(|part| format!("{} was not read: {}", part.name, part.cause)));
            return Ok(());
        }
        Err(match left_out.into_iter().rev().max_by_key(|part| part.advice.as_ref().map(String::len)) {
            Some(LeftOut { name, cause, advice }) => refusal(&name, &cause, advice),
            None => documents[0].refuse("has no sheet to read").into(),
        })
    }

    fn read_workbook(&mut self, document: &Document<'_>) -> Result<(), Stop> {
        let mut workbook = Workbook::open(document)?;
        let (names, wanted) = (workbook.sheet_names(), &self.options.mapping.sheet);
        let find = |sheet: &crate::Selector| {
            sheet
                .find(names.iter().map(|(name, _)| name.as_str()))
                .ok_or_else(|| document.refuse(format_args!("the mapping reads the sheet {sheet}, which is not there")))
        };
        let chosen = wanted.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        for (index, (sheet, is_visible)) in names.iter().enumerate() {
            let place = self.next_section(
                document,
                Some(document.member.as_ref().map_or(sheet.clone(), |member| format!("{member}/{sheet}"))),
            );
            let name = format!("{}, sheet `{sheet}`", document.name);
            if chosen.contains(&index) || (chosen.is_empty() && *is_visible) {
                let outcome = self.read_source(&mut workbook.sheet(sheet)?, &name, place);
                self.count(&name, outcome)?;
            } else if chosen.is_empty() {
                self.left_out.push(LeftOut { name, cause: "is hidden".to_owned(), advice: None });
            }
        }
        Ok(())
    }

    fn read_text(&mut self, document: &Document<'_>, place: Place) -> Result<(), Stop> {
        let (head, _, _) = text::encoding_of(document.head(), None).decode(document.head());
        let no_table = |cause: &str| Err(Stop::NoTable { cause: cause.to_owned(), advice: None });
        let start = value::trim(&head).chars().take(1024).collect::<String>().to_lowercase();
        if start.starts_with('<')
            && ["<!doctype html", "<html", "<body", "<table"].iter().any(|tag| start.contains(tag))
        {
            return no_table("is a web page, not a price list");
        }
        let (first_line, rest) = start.split_once(['\n', '\r']).unwrap_or_default();
        if ["```", "//", "/*", "#"].iter().any(|mark| first_line.starts_with(mark))
            && Syntax::of(rest.trim_start()).is_some()
        {
            return no_table("has a comment or a code fence on its first line, which JSON and XML do not allow");
        }
        if start.starts_with("%pdf") {
            return no_table("is a PDF document; ask the supplier for a spreadsheet or a CSV file");
        }
        if self.options.mapping.encoding.is_none() && start.matches(|c: char| c < '\t').count() * 50 > start.len() {
            return no_table("is not text, a spreadsheet, or a zip or gzip archive");
        }
        let syntax = Syntax::of(value::trim(&head));
        // JSON is decoded as a whole, so its encoding cannot be found out row by row.
        let lines = Lines::new(document, self.options.mapping, self.is_careful || syntax == Some(Syntax::Json))?;
        match syntax {
            Some(syntax) => {
                self.read_source(&mut Tree::new(lines, syntax, self.options, self.is_careful)?, &document.name, place)
            }
            None => self.read_source(&mut Delimited::new(lines, self.options.mapping)?, &document.name, place),
        }
    }

    fn read_source(&mut self, source: &mut dyn Source, name: &str, place: Place) -> Result<(), Stop> {
        let context = Context { name, place, mapping: self.options.mapping, is_surveyed: self.is_careful };
        read_table(source, context, self.options, self.sink, self.reading)
    }

    fn next_section(&mut self, document: &Document<'_>, name: Option<String>) -> Place {
        let sections = &mut self.reading.sections[usize::from(document.file)];
        let section = u16::try_from(sections.len()).unwrap_or(u16::MAX);
        sections.extend(name);
        Place { file: document.file, section, row: 0 }
    }

    fn count(&mut self, name: &str, outcome: Result<(), Stop>) -> Result<(), Stop> {
        match outcome {
            Ok(()) => self.tables += 1,
            Err(Stop::NoTable { cause, advice }) => {
                self.left_out.push(LeftOut { name: name.to_owned(), cause, advice })
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
    }
}

fn refusal(name: &str, cause: &str, advice: Option<String>) -> Stop {
    ReadError::refused(name, advice.map_or_else(|| cause.to_owned(), |advice| format!("{cause}. {advice}"))).into()
}
