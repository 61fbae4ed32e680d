//! Formats with a schema of their own, as opposed to tables.

use crate::document::Document;
use crate::{ReadError, ReadOptions, Reading, Sink};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {}

/// The format of a document that starts with `head`, in any encoding.
pub fn detect(_head: &[u8]) -> Option<Kind> {
    None
}

/// Reads all of a delivery's documents of one kind, and sets the reading's format and layout.
pub fn read(
    kind: Kind,
    _documents: &[&Document<'_>],
    _options: ReadOptions<'_>,
    _sink: &mut dyn Sink,
    _reading: &mut Reading,
) -> Result<(), ReadError> {
    match kind {}
}

/// See [`crate::companion_role`].
pub fn companion_role(_head: &[u8]) -> Option<String> {
    None
}
