//! A text document as records of raw bytes, for CSV and JSON Lines.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use super::Stop;
use super::records::{Record, Splitter};
use crate::document::Document;
use crate::{Mapping, ReadError, text};

#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub document: &'a Document<'a>,
    encoding: &'static Encoding,
    /// The head was all ASCII, so UTF-8 is only assumed.
    is_assumed: bool,
}

impl<'a> Lines<'a> {
    /// `is_careful` looks past an ASCII head for the encoding.
    pub fn new(document: &'a Document<'a>, mapping: &Mapping, is_careful: bool) -> Result<Self, ReadError> {
        let declared = mapping.encoding.map(|name| name.0);
        let is_silent = declared.is_none() && document.head().is_ascii();
        let sample = if is_silent && is_careful {
            Cow::Owned(text::telling_sample(document.open()?)?)
        } else {
            Cow::Borrowed(document.head())
        };
        Ok(Self { document, encoding: text::encoding_of(&sample, declared), is_assumed: is_silent && !is_careful })
    }

    /// The encoding of the records. Where other characters can hold ASCII's bytes, the text is decoded before it is split.
    pub fn encoding(&self) -> &'static Encoding {
        if self.encoding.is_single_byte() { self.encoding } else { UTF_8 }
    }

    pub fn open(&self) -> Result<Box<dyn Read + 'a>, ReadError> {
        let bytes = self.document.open()?;
        Ok(if self.encoding() == self.encoding { bytes } else { text::decoded(bytes, self.encoding) })
    }

    /// All of the text, as UTF-8.
    pub fn open_decoded(&self) -> Result<Box<dyn Read + 'a>, ReadError> {
        Ok(text::decoded(self.document.open()?, self.encoding))
    }

    pub fn split(
        &self,
        input: impl Read,
        separator: Option<u8>,
        each: impl FnMut(&[Record<'_>]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        Splitter { separator, name: &self.document.name }.split(input, each)
    }

    /// A record's text, and what is wrong with it if it is not in the encoding.
    pub fn decode<'r>(&self, record: &Record<'r>) -> Result<(Cow<'r, str>, Option<String>), Stop> {
        if self.encoding() != UTF_8 {
            return Ok((self.encoding.decode_without_bom_handling(record.bytes).0, None));
        }
        match simdutf8::basic::from_utf8(record.bytes) {
            Ok(text) => Ok((Cow::Borrowed(text), None)),
            Err(_) if self.is_assumed => Err(Stop::Again),
            Err(_) => Ok((
                String::from_utf8_lossy(record.bytes),
                Some("the row is not UTF-8, as the rest of the file is".to_owned()),
            )),
        }
    }
}
