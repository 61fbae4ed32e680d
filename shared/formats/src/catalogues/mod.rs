//! Formats with a schema of their own, as opposed to tables.

mod bmecat;
mod charset;
mod commerceml;
mod datanorm;
mod draft;
mod edi;
mod google;
mod names;
mod shelf;
#[cfg(test)]
mod tests;
pub(crate) mod xml;
mod yml;

use self::xml::XmlReader;
use crate::document::Document;
use crate::{Layout, ReadError, ReadOptions, Reading, Sink};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Yml,
    Bmecat,
    Google,
    CommerceMl,
    Edifact,
    X12,
    Datanorm,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Yml => "yml",
            Self::Bmecat => "bmecat",
            Self::Google => "google",
            Self::CommerceMl => "commerceml",
            Self::Edifact => "edifact",
            Self::X12 => "x12",
            Self::Datanorm => "datanorm",
        }
    }
}

/// The format of a document that starts with `head`, in any encoding.
pub fn detect(head: &[u8]) -> Option<Kind> {
    match &*charset::start_of(head) {
        [b'<', ..] => detect_xml(head),
        start if edi::edifact::detect(start) => Some(Kind::Edifact),
        start if edi::x12::detect(start) => Some(Kind::X12),
        start => datanorm::detect(start).then_some(Kind::Datanorm),
    }
}

fn detect_xml(head: &[u8]) -> Option<Kind> {
    let mut xml = XmlReader::of_head(head);
    xml.advance().ok()?.then_some(())?;
    match xml.name() {
        "yml_catalog" => Some(Kind::Yml),
        "КоммерческаяИнформация" => Some(Kind::CommerceMl),
        "BMECAT" => Some(Kind::Bmecat),
        "rss" | "feed" | "RDF" => google::is_merchant_feed(xml).then_some(Kind::Google),
        _ => None,
    }
}

/// Reads all of a delivery's documents of one kind, and sets the reading's format and layout.
pub fn read(
    kind: Kind,
    documents: &[&Document<'_>],
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    reading.format = kind.name().into();
    reading.layout = Layout::of_shape(kind.name());
    let read_one = match kind {
        Kind::Yml => yml::read,
        Kind::Bmecat => bmecat::read,
        Kind::Google => google::read,
        Kind::Edifact => edi::edifact::read,
        Kind::X12 => edi::x12::read,
        Kind::CommerceMl => return commerceml::read(documents, options, sink, reading),
        Kind::Datanorm => return datanorm::read(documents, options, sink, reading),
    };
    documents.iter().try_for_each(|document| read_one(document, options, sink, reading))
}

pub fn comes_in_sets(document: &Document<'_>) -> bool {
    detect(document.head()) == Some(Kind::CommerceMl)
}

/// See [`crate::companion_role`].
pub fn companion_role(document: &Document<'_>) -> Result<Option<&'static str>, ReadError> {
    if comes_in_sets(document) { commerceml::companion_role(XmlReader::open(document)?) } else { Ok(None) }
}

impl Reading {
    /// The first cause stands.
    fn note_truncation(&mut self, cause: Option<&str>) {
        self.truncated = self.truncated.take().or(cause.map(Into::into));
    }
}
