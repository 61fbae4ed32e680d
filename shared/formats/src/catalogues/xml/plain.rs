//! The shortcut for what most of a record is: elements such as `<price>12.50</price>`.

/// An element with no prefix, attribute, child, reference or carriage return, and the white space before it.
pub(super) struct PlainElement<'a> {
    pub indent: &'a str,
    pub name: &'a str,
    pub text: &'a str,
    pub bytes: usize,
}

impl<'a> PlainElement<'a> {
    /// The element that `ahead` starts with, if it is plain.
    #[inline]
    pub fn at_start_of(ahead: &'a [u8]) -> Option<Self> {
        let indent = ahead.iter().position(|byte| !byte.is_ascii_whitespace())?;
        let tag = ahead[indent..].strip_prefix(b"<")?;
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | 0x80..);
        let (name, rest) = tag.split_at(tag.iter().position(|byte| !is_in_name(byte)).filter(|&length| length > 0)?);
        let content = rest.strip_prefix(b">")?;
        let (text, end_tag) = content.split_at(memchr::memchr3(b'<', b'&', b'\r', content)?);
        let after = end_tag.strip_prefix(b"</")?.strip_prefix(name)?.strip_prefix(b">")?;
        let bytes = ahead.len() - after.len();
        let (indent, element) = simdutf8::basic::from_utf8(&ahead[..bytes]).ok()?.split_at(indent);
        Some(Self { indent, name: &element[1..][..name.len()], text: &element[name.len() + 2..][..text.len()], bytes })
    }
}
