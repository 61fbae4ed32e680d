//! A message's sender and attachments.

use std::borrow::Cow;

use jiff::Timestamp;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding, HeaderName, Message, MessagePart, MimeHeaders, PartType};

const MAX_NAME_CHARS: usize = 255;

/// `None` unless there is exactly one, since a filter in front of the mailbox may have checked another.
pub fn sender<'a>(message: &'a Message<'_>) -> Option<&'a str> {
    let headers = message.header_values(HeaderName::From).filter_map(|value| value.as_address());
    let mut addresses = headers.flat_map(|list| list.iter()).filter_map(|entry| entry.address());
    addresses.next().filter(|_| addresses.next().is_none())
}

pub fn date(message: &Message<'_>) -> Option<Timestamp> {
    Timestamp::from_second(message.date().filter(|date| date.is_valid())?.to_timestamp()).ok()
}

pub struct Attachment<'a> {
    pub name: String,
    part: &'a MessagePart<'a>,
    raw: &'a [u8],
}

/// Every part that has a file name, since some programs mark a price list as inline.
pub fn attachments<'a>(message: &'a Message<'a>) -> impl Iterator<Item = Attachment<'a>> {
    message.parts.iter().filter(|part| !part.is_multipart() && !part.is_message()).filter_map(|part| {
        let name = part.attachment_name()?.rsplit(['/', '\\']).next()?.trim();
        let name = name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect();
        let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize).unwrap_or_default();
        Some(Attachment { name, part, raw })
    })
}

impl<'a> Attachment<'a> {
    /// The file as it was attached, or `None` if it is damaged or cut short.
    pub fn bytes(&self) -> Option<Cow<'a, [u8]>> {
        match (&self.part.body, self.part.encoding) {
            _ if self.part.is_encoding_problem => None,
            (PartType::Binary(bytes) | PartType::InlineBinary(bytes), _) => Some(Cow::Borrowed(bytes)),
            // The parser has converted text by its declared character set, which mail programs only guess.
            (_, Encoding::None) => Some(self.raw.into()),
            (_, Encoding::Base64) => base64_decode(self.raw).map(Cow::Owned),
            (_, Encoding::QuotedPrintable) => quoted_printable_decode(self.raw).map(Cow::Owned),
        }
    }
}
