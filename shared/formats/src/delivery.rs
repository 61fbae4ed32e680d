use std::collections::BTreeSet;
use std::io::{self, Read};

use offerline_domain::{Coverage, Currency};

use crate::document::Document;
use crate::{Layout, Mapping, ReadError, Sink, catalogues, tables};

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

/// Reads the files of one delivery into `sink`.
pub fn read(inputs: &[&dyn Input], options: ReadOptions<'_>, sink: &mut dyn Sink) -> Result<Reading, ReadError> {
    let mut reading = Reading::default();
    let mut documents = Vec::new();
    for (file, input) in (0..=u16::MAX).zip(inputs) {
        let unpacked = Document::all_in(*input, file, options.scratch)?;
        if unpacked.is_empty() {
            return Err(ReadError::refused(input.name(), "the archive holds no data file"));
        }
        reading.sections.push(unpacked.iter().filter_map(|document| document.member.clone()).collect());
        documents.extend(unpacked);
    }
    let kinds: Vec<_> = documents.iter().map(|document| catalogues::detect(document.head())).collect();
    // A mapping that says where the records are asks for XML by path, whatever else the file is.
    let Some(kind) = kinds.iter().copied().flatten().next().filter(|_| options.mapping.records.is_none()) else {
        tables::read(&documents, options, sink, &mut reading)?;
        return Ok(reading);
    };
    let mut of_kind = Vec::new();
    for (document, its_kind) in documents.iter().zip(kinds) {
        match its_kind {
            _ if its_kind == Some(kind) => of_kind.push(document),
            None if document.member.is_some() => {
                reading.notes.push(format!("{} was not read: it is not part of the catalogue", document.name))
            }
            _ => {
                return Err(
                    document.refuse("is not in the format of the delivery's other files; give it a source of its own")
                );
            }
        }
    }
    catalogues::read(kind, &of_kind, options, sink, &mut reading)?;
    Ok(reading)
}

/// The part that a file plays in a set whose files may arrive one by one, such as CommerceML's `prices`. The latest
/// file of each other role is read along with it. `None` for a file that stands alone.
pub fn companion_role(input: &dyn Input) -> io::Result<Option<String>> {
    let roles = inspect(input, |documents| documents.iter().map(catalogues::companion_role).collect())?;
    let roles: BTreeSet<Option<&str>> = roles.unwrap_or_default();
    let roles: Vec<_> = roles.into_iter().flatten().map(String::from).collect();
    // An archive with several parts is a whole set.
    Ok(if roles.len() == 1 { roles.into_iter().next() } else { None })
}

/// Whether it is one file of a set that belongs to one source, be it a full file or one of changes.
pub fn is_part_of_a_set(input: &dyn Input) -> io::Result<bool> {
    let is_part = |documents: &[Document<'_>]| Ok(matches!(documents, [only] if catalogues::comes_in_sets(only)));
    Ok(inspect(input, is_part)? == Some(true))
}

/// `None` for an input that reading would refuse.
fn inspect<T>(input: &dyn Input, look: impl FnOnce(&[Document<'_>]) -> Result<T, ReadError>) -> io::Result<Option<T>> {
    match Document::all_in(input, 0, &std::env::temp_dir()).and_then(|documents| look(&documents)) {
        Ok(found) => Ok(Some(found)),
        Err(ReadError::Refused(_)) => Ok(None),
        Err(ReadError::Io(error)) => Err(error),
    }
}
