//! The encoding of a document that declares one.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

use crate::document::Document;
use crate::{ReadError, text};

pub(super) fn decoded<'a>(
    document: &'a Document<'_>,
    declared: Option<&'static Encoding>,
) -> Result<Box<dyn Read + 'a>, ReadError> {
    let encoding = encoding_of(&text::telling_sample(document.open()?)?, declared);
    Ok(text::decoded(document.open()?, encoding))
}

/// An editor that saves a file in another encoding leaves its declaration as it was. So the bytes decide whether it is
/// UTF-8, and the declaration only which legacy encoding it is.
pub(super) fn encoding_of(sample: &[u8], declared: Option<&'static Encoding>) -> &'static Encoding {
    let invalid: usize = sample.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let is_utf8 = invalid * 4 <= sample.iter().filter(|byte| !byte.is_ascii()).count();
    let legacy = declared.filter(|encoding| encoding.output_encoding() != UTF_8);
    text::encoding_of(sample, if is_utf8 { Some(UTF_8) } else { legacy })
}

/// The first characters of a document in UTF-8, with no byte order mark or white space before them.
pub(super) fn start_of(head: &[u8]) -> Vec<u8> {
    let (start, ..) = UTF_8.decode(&head[..head.len().min(1024)]);
    start.trim_start().into()
}

/// The document's bytes as they are, unless a byte order mark says what they are: then as UTF-8.
pub(super) fn without_mark<'a>(document: &'a Document<'_>) -> Result<Box<dyn Read + 'a>, ReadError> {
    Ok(match Encoding::for_bom(document.head()) {
        Some((encoding, _)) => text::decoded(document.open()?, encoding),
        None => document.open()?,
    })
}
