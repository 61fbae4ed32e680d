//! Bytes to UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits;

/// The encoding of text that starts with `head`: its byte order mark's, else the declared one, else the likeliest.
pub fn encoding_of(head: &[u8], declared: Option<&'static Encoding>) -> &'static Encoding {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).or(declared).unwrap_or_else(|| {
        // The detector would say the same, a hundred times more slowly.
        if !simdutf8::compat::from_utf8(head).is_err_and(|error| error.error_len().is_some()) {
            return encoding_rs::UTF_8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(head, false);
        detector.guess(None, Utf8Detection::Allow)
    })
}

/// The first lines that are not plain ASCII, for [`encoding_of`] when the head says nothing.
pub fn telling_sample(bytes: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, mut sample) = (BufReader::with_capacity(limits::HEAD_BYTES, bytes), Vec::new());
    while sample.len() < limits::HEAD_BYTES {
        let chunk = bytes.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            break;
        }
        if !chunk.is_ascii() {
            chunk
                .split_inclusive(|&byte| byte == b'\n')
                .filter(|line| !line.is_ascii())
                .for_each(|line| sample.extend(line));
        }
        bytes.consume(length);
    }
    Ok(sample)
}

/// Streams `bytes` as UTF-8 without a byte order mark. Bytes that are not in the encoding become U+FFFD.
pub fn decoded<'a>(bytes: impl Read + 'a, encoding: &'static Encoding) -> Box<dyn Read + 'a> {
    Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).strip_bom(true).build(bytes))
}

/// The start of `text`, for a message or a [`crate::Rejection`].
pub fn excerpt(text: &str) -> String {
    shortened(text.trim(), limits::EXCERPT_CHARS)
}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
