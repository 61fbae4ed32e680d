//! A file of a delivery, taken out of any archives around it.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use tempfile::NamedTempFile;
use zip::ZipArchive;

use crate::{Input, Place, ReadError, limits};

/// An input, or what a zip or gzip input holds. It can be opened any number of times.
pub struct Document<'a> {
    /// For messages: `prices.csv`, or `export.zip/prices.csv`.
    pub name: String,
    /// Its path within the archive. `None` for a plain or gzipped file.
    pub member: Option<String>,
    pub file: u16,
    pub section: u16,
    head: Vec<u8>,
    source: Source<'a>,
    /// The most that it may unpack to.
    max_bytes: u64,
    scratch: &'a Path,
}

enum Source<'a> {
    Input(&'a dyn Input),
    Gzip(Box<Document<'a>>),
    Member { archive: Rc<Archive>, index: usize, unpacked: OnceCell<NamedTempFile> },
}

struct Archive {
    zip: RefCell<ZipArchive<File>>,
    bytes_left: Rc<Cell<u64>>,
}

impl<'a> Document<'a> {
    /// The documents in an input, in the order of their names. A spreadsheet is one document, though it is a zip.
    pub fn all_in(input: &'a dyn Input, file: u16, scratch: &'a Path) -> Result<Vec<Self>, ReadError> {
        let max_bytes = input
            .size()
            .saturating_mul(limits::UNPACK_RATIO)
            .clamp(limits::UNPACKED_FREE_BYTES, limits::UNPACKED_BYTES);
        let (name, head, source) = (input.name().to_owned(), head_of(input.open()?)?, Source::Input(input));
        let mut documents = Vec::new();
        let whole = Self { name, member: None, file, section: 0, head, source, max_bytes, scratch };
        whole.unpack_into(&mut documents, &Rc::new(Cell::new(max_bytes)), 0)?;
        for (section, document) in (0..=u16::MAX).zip(&mut documents) {
            document.section = section;
        }
        Ok(documents)
    }

    /// Its first [`limits::HEAD_BYTES`].
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn place(&self, row: u32) -> Place {
        Place { file: self.file, section: self.section, row }
    }

    pub fn refuse(&self, cause: impl Display) -> ReadError {
        ReadError::refused(&self.name, cause)
    }

    /// Streams it from the start. `?` on an error from the stream tells a damaged archive from a failed input.
    pub fn open(&self) -> Result<Box<dyn Read + '_>, ReadError> {
        Ok(match &self.source {
            Source::Input(input) => input.open()?,
            Source::Gzip(packed) => Box::new(
                self.unpacking(MultiGzDecoder::new(Marked(packed.open()?)), Rc::new(Cell::new(self.max_bytes))),
            ),
            Source::Member { archive, index, unpacked } => {
                if let Some(file) = unpacked.get() {
                    return Ok(Box::new(file.reopen()?));
                }
                let (mut zip, mut file) = (archive.zip.borrow_mut(), NamedTempFile::new_in(self.scratch)?);
                let member = zip.by_index(*index).map_err(|error| self.refuse(error))?;
                io::copy(&mut self.unpacking(member, archive.bytes_left.clone()), &mut file)?;
                Box::new(unpacked.get_or_init(|| file).reopen()?)
            }
        })
    }

    /// A copy on disk, for a library that must seek.
    pub fn to_file(&self) -> Result<File, ReadError> {
        let mut file = tempfile::tempfile_in(self.scratch)?;
        io::copy(&mut self.open()?, &mut file)?;
        file.rewind()?;
        Ok(file)
    }

    pub(crate) fn max_unpacked_bytes(&self) -> u64 {
        self.max_bytes
    }

    pub(crate) fn is_zip(&self) -> bool {
        self.head.starts_with(b"PK\x03\x04") || self.head.starts_with(b"PK\x05\x06")
    }

    fn as_zip(&self) -> Result<ZipArchive<File>, ReadError> {
        ZipArchive::new(self.to_file()?).map_err(|error| self.refuse(format_args!("is damaged or cut off: {error}")))
    }

    fn unpacking<R>(&self, decoder: R, bytes_left: Rc<Cell<u64>>) -> Unpacking<'_, R> {
        Unpacking { decoder, name: &self.name, max_bytes: self.max_bytes, bytes_left }
    }

    fn unpack_into(self, documents: &mut Vec<Self>, bytes_left: &Rc<Cell<u64>>, depth: usize) -> Result<(), ReadError> {
        let is_gzip = self.head.starts_with(&[0x1F, 0x8B]);
        if documents.len() >= limits::ARCHIVE_MEMBERS {
            return Err(
                self.refuse(format_args!("is past the limit of {} files in an archive", limits::ARCHIVE_MEMBERS))
            );
        }
        if !is_gzip && !self.is_zip() {
            documents.push(self);
            return Ok(());
        }
        if depth > limits::ARCHIVE_DEPTH {
            return Err(self.refuse(format_args!("is past the limit of {} nested archives", limits::ARCHIVE_DEPTH)));
        }
        if is_gzip {
            let is_suspect = packs_suspiciously_well(&self.head);
            let Self { file, section, max_bytes, scratch, .. } = self;
            let (name, member, source) = (self.name.clone(), self.member.clone(), Source::Gzip(Box::new(self)));
            let mut inner = Self { name, member, file, section, head: Vec::new(), source, max_bytes, scratch };
            if is_suspect {
                // Unpacking alone finds the limit far sooner than reading all those rows would.
                io::copy(&mut inner.open()?, &mut io::sink())?;
            }
            let head = head_of(inner.open()?)?;
            inner.head = head;
            return inner.unpack_into(documents, bytes_left, depth + 1);
        }
        let zip = self.as_zip()?;
        if is_workbook(&zip) {
            documents.push(self);
            return Ok(());
        }
        if zip.len() > limits::ARCHIVE_MEMBERS {
            return Err(
                self.refuse(format_args!("is past the limit of {} files in an archive", limits::ARCHIVE_MEMBERS))
            );
        }
        let mut paths: Vec<_> =
            zip.file_names().enumerate().filter_map(|(index, path)| Some((path.ok()?.into_owned(), index))).collect();
        paths.retain(|(path, _)| !is_clutter(path));
        paths.sort();
        let archive = Rc::new(Archive { zip: RefCell::new(zip), bytes_left: bytes_left.clone() });
        for (path, index) in paths {
            self.member_of(&archive, index, &path)?.unpack_into(documents, bytes_left, depth + 1)?;
        }
        Ok(())
    }

    fn member_of(&self, archive: &Rc<Archive>, index: usize, path: &str) -> Result<Self, ReadError> {
        let mut member = Self {
            name: format!("{}/{path}", self.name),
            member: Some(self.member.as_ref().map_or_else(|| path.to_owned(), |outer| format!("{outer}/{path}"))),
            head: Vec::new(),
            source: Source::Member { archive: archive.clone(), index, unpacked: OnceCell::new() },
            ..*self
        };
        let mut zip = archive.zip.borrow_mut();
        let packed = zip.by_index(index).map_err(|error| member.refuse(error))?;
        member.head = head_of(member.unpacking(packed, archive.bytes_left.clone()))?;
        Ok(member)
    }
}

fn head_of(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(limits::HEAD_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}

fn packs_suspiciously_well(gzip_head: &[u8]) -> bool {
    let suspect_bytes = gzip_head.len() as u64 * limits::UNPACK_RATIO / 4;
    io::copy(&mut MultiGzDecoder::new(gzip_head).take(suspect_bytes), &mut io::sink())
        .is_ok_and(|it| it == suspect_bytes)
}

fn is_workbook(zip: &ZipArchive<File>) -> bool {
    let has = |part| zip.index_for_name(part).is_some();
    has("[Content_Types].xml") || has("xl/workbook.xml") || (has("mimetype") && has("content.xml"))
}

/// Folders, what file managers and office programs leave behind, and the pictures and manuals that come with a catalogue.
fn is_clutter(path: &str) -> bool {
    const MEDIA: [&str; 16] = [
        "jpg", "jpeg", "png", "gif", "webp", "bmp", "tif", "tiff", "svg", "eps", "pdf", "doc", "docx", "mp4", "dtd",
        "xsd",
    ];
    let path = path.to_lowercase();
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name.is_empty()
        || path.starts_with("__macosx/")
        || name.starts_with('.')
        || name.starts_with("~$")
        || matches!(name, "thumbs.db" | "desktop.ini")
        || name.rsplit_once('.').is_some_and(|(_, extension)| MEDIA.contains(&extension))
}

/// Marks the errors of what a decoder reads from, to tell them from the decoder's own.
struct Marked<R>(R);

impl<R: Read> Read for Marked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| ReadError::from(error).into())
    }
}

/// Turns a decoder's complaints, and output past the limit, into refusals.
struct Unpacking<'a, R> {
    decoder: R,
    name: &'a str,
    max_bytes: u64,
    bytes_left: Rc<Cell<u64>>,
}

impl<R: Read> Read for Unpacking<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer).map_err(|error| match error.downcast::<ReadError>() {
            Ok(marked) => marked,
            Err(error) if error.raw_os_error().is_some() => ReadError::Io(error),
            Err(error) => ReadError::refused(self.name, format_args!("is damaged or cut off: {error}")),
        })?;
        let left = self.bytes_left.get().checked_sub(length as u64).ok_or_else(|| {
            ReadError::refused(
                self.name,
                format_args!("unpacks to more than the limit of {} MiB", self.max_bytes >> 20),
            )
        })?;
        self.bytes_left.set(left);
        Ok(length)
    }
}
