//! What a delivery may hold. Each limit is set above real use; `docs/formats.md` lists them.

/// All that one input unpacks to.
pub const UNPACKED_BYTES: u64 = 8 << 30;
/// How many times its own size an input may unpack to, once past [`UNPACKED_FREE_BYTES`].
pub const UNPACK_RATIO: u64 = 500;
pub const UNPACKED_FREE_BYTES: u64 = 64 << 20;
/// Files in one archive, pictures included.
pub const ARCHIVE_MEMBERS: usize = 60_000;
/// Archives within archives.
pub const ARCHIVE_DEPTH: usize = 3;
/// Levels of XML elements or JSON values.
pub const DEPTH: usize = 64;
/// One cell, element text or attribute.
pub const CELL_BYTES: usize = 1 << 20;
/// One row, element or segment that stands for an offer.
pub const RECORD_BYTES: usize = 8 << 20;
/// Columns of a table, or distinct paths in JSON and XML records.
pub const COLUMNS: usize = 4096;
/// A rejected record's excerpt.
pub const EXCERPT_CHARS: usize = 300;
/// How much of a document its format is chosen by.
pub const HEAD_BYTES: usize = 64 << 10;
/// An XLS file, which is read whole.
pub const XLS_BYTES: u64 = 128 << 20;
/// A part of a workbook that is read whole: an XLSX file's shared strings, or all of an ODS file's content.
pub const WORKBOOK_PART_BYTES: u64 = 512 << 20;
/// The cells of an ODS file, counting the empty ones between the others.
pub const ODS_CELLS: u64 = 10_000_000;
