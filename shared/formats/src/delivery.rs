use std::io::{self, Read};

use offerline_domain::{Coverage, Currency};

use crate::{Layout, Mapping, Sink};

/// One file of a delivery.
pub trait Input {
    /// For messages. The format is chosen by content.
    fn name(&self) -> &str;
    fn size(&self) -> u64;
    /// Streams it from the start. It may be opened more than once.
    fn open(&self) -> io::Result<Box<dyn Read + Send + '_>>;
}

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions<'a> {
    /// The source's own mapping, which overrides what is recognised.
    pub mapping: &'a Mapping,
    /// The source's currency, for prices that state none.
    pub currency: Option<&'a Currency>,
    /// How the source's last committed delivery was read.
    pub remembered: Option<&'a Layout>,
    /// A folder on disk, for formats that must seek or join.
    pub scratch: &'a std::path::Path,
}

/// What a reader learnt, beside the records.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Such as `csv` or `yml`.
    pub format: String,
    pub layout: Layout,
    /// What the delivery says of itself, if anything: a BMEcat update is a delta.
    pub coverage: Option<Coverage>,
    /// Why the delivery looks cut off, if it does.
    pub truncated: Option<String>,
    /// Decisions that a person should know of, such as keys derived from names.
    pub notes: Vec<String>,
    /// For each input, the names of its sheets or archive members, by `Place::section`. Empty for a plain file.
    pub sections: Vec<Vec<String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The delivery is unreadable, ambiguous or past a limit. The message names the file and the cause.
    #[error("{0}")]
    Refused(String),
    /// An input or the sink failed, which says nothing about the delivery. The error is passed on as it came.
    #[error(transparent)]
    Io(io::Error),
}

/// Reads the files of one delivery into `sink`.
pub fn read(_inputs: &[&dyn Input], _options: ReadOptions<'_>, _sink: &mut dyn Sink) -> Result<Reading, ReadError> {
    Err(ReadError::Refused("no reader knows this format".into()))
}

/// The part that a file plays in a set whose files may arrive one by one, such as CommerceML's `prices`. The latest
/// file of each other role is read along with it. `None` for a file that stands alone.
pub fn companion_role(_input: &dyn Input) -> io::Result<Option<String>> {
    Ok(None)
}
