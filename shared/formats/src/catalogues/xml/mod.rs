//! Streams the records of an XML document.
//!
//! The caller walks from start tag to start tag with [`XmlReader::advance`], and takes an element that it wants as a
//! whole with [`XmlReader::record`]. Namespaces are ignored, and no DTD is fetched or applied.

mod plain;
mod tree;
mod window;

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::events::Event;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::plain::PlainElement;
pub(crate) use self::tree::Element;
use self::tree::Tree;
use self::window::Window;
use super::charset;
use crate::document::Document;
use crate::{ReadError, limits, text};

/// The longest name of an element outside a record.
const NAME_BYTES: usize = 1024;

pub(crate) struct XmlReader<'a> {
    file_name: String,
    parser: Reader<Window<'a>>,
    event: Vec<u8>,
    tree: Tree,
    /// The names of the open elements, each after a slash.
    path: String,
    depth: usize,
    line: u32,
    /// The current start tag as written, and the end tag that would match it.
    start_tag: String,
    end_tag: String,
    /// Whether the current element's end tag is behind us, or it has none.
    is_closed: bool,
    /// The length of the content that `fingerprint` hashed.
    hashed_bytes: Option<usize>,
    has_root: bool,
    truncated: Option<String>,
}

/// An element that was read whole.
pub(crate) struct Record<'a> {
    pub element: Element<'a>,
    /// Whether [`XmlReader::fingerprint`] hashed exactly this element. If not, the fingerprint must not be stored.
    pub matches_fingerprint: bool,
}

fn parser(window: Window<'_>) -> Reader<Window<'_>> {
    let mut parser = Reader::from_reader(window);
    let config = parser.config_mut();
    config.allow_dangling_amp = true;
    // Nesting is checked here instead, so that a fault within a record costs that record only.
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    parser
}

impl<'a> XmlReader<'a> {
    pub fn open(document: &'a Document<'_>) -> Result<Self, ReadError> {
        Ok(Self::new(&document.name, charset::decoded(document, declared_encoding(document.head()))?))
    }

    /// Reads as much as there is of a document's first bytes, to tell its format.
    pub fn of_head(head: &'a [u8]) -> Self {
        Self::new("", text::decoded(head, charset::encoding_of(head, declared_encoding(head))))
    }

    fn new(file_name: &str, text: Box<dyn Read + 'a>) -> Self {
        Self {
            file_name: file_name.to_owned(),
            parser: parser(Window::new(text)),
            event: Vec::new(),
            tree: Tree::default(),
            path: String::new(),
            depth: 0,
            line: 1,
            start_tag: String::new(),
            end_tag: String::new(),
            is_closed: false,
            hashed_bytes: None,
            has_root: false,
            truncated: None,
        }
    }

    /// Moves to the next start tag at any depth. Returns `false` at the end of the document.
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        if std::mem::take(&mut self.is_closed) {
            self.leave();
        }
        loop {
            self.parser.get_mut().allow(limits::RECORD_BYTES);
            self.line = self.parser.get_mut().line();
            self.event.clear();
            let (tag, is_empty) = match self.parser.read_event_into(&mut self.event) {
                Ok(Event::Start(tag)) => (tag, false),
                Ok(Event::Empty(tag)) => (tag, true),
                Ok(Event::End(tag)) => {
                    let name = tag.local_name().into_inner();
                    if self.depth == 0 || name != last_name(&self.path) {
                        let problem = format!("`</{name:.40}>` does not close the element before it");
                        return Err(self.refusal(&problem));
                    }
                    self.leave();
                    continue;
                }
                Ok(Event::Eof) if self.depth == 0 && self.has_root => return Ok(false),
                Ok(Event::Eof) => return Ok(self.end_early()),
                Ok(_) => continue,
                Err(error) => return self.explain(error),
            };
            self.tree.clear();
            self.tree.start(&tag);
            self.path.extend(["/", self.tree.root().name()]);
            self.start_tag.clear();
            self.start_tag.push_str(&tag);
            self.end_tag.clear();
            self.end_tag.extend(["</", tag.name().into_inner(), ">"]);
            (self.is_closed, self.hashed_bytes, self.has_root) = (is_empty, None, true);
            self.depth += 1;
            if self.name().len() > NAME_BYTES || self.name().contains('/') {
                return Err(self.refusal("a tag is malformed"));
            }
            self.check_depth(0)?;
            return Ok(true);
        }
    }

    /// The current element's path, such as `/yml_catalog/shop/offers/offer`.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn name(&self) -> &str {
        self.tree.root().name()
    }

    /// The name of the element around the current one.
    pub fn parent(&self) -> &str {
        last_name(self.path.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// The current element with its attributes, but without content.
    pub fn tag(&self) -> Element<'_> {
        self.tree.root()
    }

    /// The line on which the current element starts.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Hashes the current element's raw bytes with `context`, without parsing them. `None` if it is very long.
    ///
    /// The element is taken to stop at the first text that looks like its end tag, which a comment or CDATA can fake.
    /// So a fingerprint is stored only if [`Record::matches_fingerprint`], and then a known one is a whole element.
    pub fn fingerprint(&mut self, context: u64) -> Result<Option<u64>, ReadError> {
        let seed = xxh3_64_with_seed(self.start_tag.as_bytes(), context);
        if self.is_closed {
            return Ok(Some(seed));
        }
        let ahead = self.parser.get_mut().ahead()?;
        self.hashed_bytes = memchr::memmem::find(ahead, self.end_tag.as_bytes());
        Ok(self.hashed_bytes.map(|length| xxh3_64_with_seed(&ahead[..length], seed)))
    }

    /// Passes over the current element, whose fingerprint is known.
    pub fn pass_over(&mut self) {
        if let Some(length) = self.hashed_bytes.take() {
            self.parser.stream().consume(length);
        }
    }

    /// Passes over the current element, unparsed where no comment or CDATA in it could fake its end.
    pub fn skip(&mut self) -> Result<(), ReadError> {
        self.fingerprint(0)?;
        let ahead = self.parser.get_mut().ahead()?;
        if self.hashed_bytes.is_some_and(|length| memchr::memmem::find(&ahead[..length], b"<!").is_none()) {
            self.pass_over();
        } else {
            self.record()?;
        }
        Ok(())
    }

    /// Reads the current element whole. `None` if the document ends within it.
    pub fn record(&mut self) -> Result<Option<Record<'_>>, ReadError> {
        let was_empty = self.is_closed;
        let start = self.parser.get_ref().consumed();
        if was_empty {
            self.tree.end();
        } else if !self.read_content()? {
            return Ok(None);
        }
        self.is_closed = true;
        let length = (self.parser.get_ref().consumed() - start) as usize;
        let is_hashed = self.hashed_bytes.take().is_some_and(|hashed| hashed + self.end_tag.len() == length);
        Ok(Some(Record { element: self.tree.root(), matches_fingerprint: was_empty || is_hashed }))
    }

    /// Why the document is incomplete, once [`Self::advance`] has returned `false`.
    pub fn truncated(&self) -> Option<&str> {
        self.truncated.as_deref()
    }

    /// Refuses the document at the current element.
    pub fn refusal(&self, problem: &str) -> ReadError {
        ReadError::Refused(format!("{}, line {}: {problem}", self.file_name, self.line))
    }

    fn read_content(&mut self) -> Result<bool, ReadError> {
        self.parser.get_mut().allow(limits::RECORD_BYTES);
        let mut unclosed_tags = 1_isize;
        let mut is_after_tag = true;
        while self.tree.depth() > 0 {
            if is_after_tag {
                self.read_plain_elements()?;
            }
            self.event.clear();
            let event = self.parser.read_event_into(&mut self.event);
            is_after_tag = matches!(event, Ok(Event::Start(_) | Event::Empty(_) | Event::End(_)));
            match event {
                // A stray `<` and quote make the parser take all up to the next quote as one tag.
                Ok(Event::Start(tag) | Event::Empty(tag)) if tag.contains('<') && tag.contains(&self.end_tag) => {
                    return Err(self.refusal("an unescaped `<` hides the end of this element"));
                }
                Ok(Event::Start(tag)) => {
                    self.tree.start(&tag);
                    unclosed_tags += 1;
                    self.check_depth(self.tree.depth() - 1)?;
                }
                Ok(Event::Empty(tag)) => {
                    self.tree.start(&tag);
                    self.tree.end();
                }
                Ok(Event::End(tag)) => {
                    let name = tag.local_name().into_inner();
                    unclosed_tags -= 1;
                    if !self.tree.end_named(name) && self.path.split('/').any(|outer| outer == name) {
                        return Err(self.refusal(&format!("`<{}>` is not closed", self.name())));
                    }
                }
                Ok(Event::Text(text)) => self.tree.push_text(&text.xml10_content()),
                Ok(Event::CData(text)) => self.tree.push_text(&text.xml10_content()),
                Ok(Event::GeneralRef(name)) => self.tree.push_reference(&name),
                Ok(Event::Eof) => return Ok(self.end_early()),
                Ok(_) => {}
                Err(error) => return self.explain(error),
            }
        }
        if unclosed_tags > 0 {
            // The parser would remember these tags until the document ends.
            let used = std::mem::replace(&mut self.parser, parser(Window::new(Box::new(io::empty()))));
            self.parser = parser(used.into_inner());
        }
        Ok(true)
    }

    /// Takes them from under the parser, which after a tag has not yet looked at what follows.
    fn read_plain_elements(&mut self) -> Result<(), ReadError> {
        let ahead = self.parser.get_mut().ahead()?;
        let mut bytes = 0;
        while let Some(element) = PlainElement::at_start_of(&ahead[bytes..]) {
            self.tree.push_plain(&element);
            bytes += element.bytes;
        }
        self.parser.stream().consume(bytes);
        Ok(())
    }

    fn leave(&mut self) {
        self.path.truncate(self.path.rfind('/').unwrap_or(0));
        self.depth -= 1;
    }

    fn check_depth(&self, within_record: usize) -> Result<(), ReadError> {
        if self.depth + within_record > limits::DEPTH {
            return Err(self.refusal(&format!("elements are nested more than {} deep", limits::DEPTH)));
        }
        Ok(())
    }

    /// Notes the truncation, and returns `false` for "nothing more".
    fn end_early(&mut self) -> bool {
        let (file, line) = (&self.file_name, self.parser.get_mut().line());
        let open = last_name(&self.path);
        self.truncated.get_or_insert_with(|| match open {
            "" => format!("{file} ends at line {line}, before the document is complete"),
            _ => format!("{file} ends at line {line}, before `</{open}>`"),
        });
        false
    }

    fn explain(&mut self, error: Error) -> Result<bool, ReadError> {
        if self.parser.get_ref().is_past_limit() {
            return Err(self.refusal(&format!("an element is larger than {} MiB", limits::RECORD_BYTES >> 20)));
        }
        match error {
            Error::Io(error) => Err(Arc::try_unwrap(error).unwrap_or_else(io::Error::other).into()),
            // Every other syntax error is markup that the end of the text left open.
            Error::Syntax(error) if error != SyntaxError::InvalidBangMarkup => Ok(self.end_early()),
            error => Err(self.refusal(&error.to_string())),
        }
    }
}

fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    match Reader::from_reader(head.trim_ascii_start()).read_event() {
        Ok(Event::Decl(declaration)) => Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()),
        _ => None,
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
