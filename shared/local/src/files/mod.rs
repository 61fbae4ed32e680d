//! Blobs as plain files, so that people can drop files in and point other tools at the history.

mod removal;
mod writer;

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use offerline_ports::{BlobInfo, BlobWriter, Blobs, Created, Error, Result, check_blob_key};
use walkdir::WalkDir;

pub struct Files {
    root: PathBuf,
    /// On the same file system, so that a finished file can be moved into place.
    scratch: PathBuf,
}

impl Files {
    pub fn new(root: PathBuf, scratch: PathBuf) -> Self {
        Self { root, scratch }
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        check_blob_key(key)?;
        Ok(self.root.join(key))
    }

    fn file(&self, key: &str) -> Result<File> {
        unless_absent(File::open(self.path(key)?)).map_err(failed(key))?.ok_or_else(|| Error::NotFound(key.into()))
    }
}

pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn failed(key: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::unavailable(format!("cannot use the file {key}"), cause)
}

/// Leaves out the change time, which a rename moves.
fn version_of(metadata: &Metadata) -> String {
    format!("{}-{}-{}.{}", metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// The plain files under a folder. Links are not followed: one in an inbox could point at another tenant's data.
fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = unless_absent(entry.map_err(io::Error::from))?;
        files.extend(entry.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path));
    }
    Ok(files)
}

/// A key is text, so a file whose name is in a legacy encoding is renamed, with `%C0` for such a byte.
fn with_text_name(path: PathBuf) -> io::Result<PathBuf> {
    if path.to_str().is_some() {
        return Ok(path);
    }
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    let renamed = PathBuf::from(text);
    fs::create_dir_all(renamed.parent().unwrap_or(&renamed))?;
    // If the name is taken or too long, the file stays as it is and the others go on.
    if fs::hard_link(&path, &renamed).is_err() {
        return Ok(path);
    }
    fs::remove_file(path).map(|()| renamed)
}

impl Blobs for Files {
    fn stat(&self, key: &str) -> Result<Option<BlobInfo>> {
        let metadata = unless_absent(fs::symlink_metadata(self.path(key)?)).map_err(failed(key))?;
        Ok(metadata.filter(Metadata::is_file).map(|metadata| BlobInfo {
            key: key.into(),
            size: metadata.len(),
            version: version_of(&metadata),
            // `mv` and `cp -p` keep an old modification time. The change time says when the file arrived.
            modified: Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).unwrap_or_default(),
        }))
    }

    fn open(&self, key: &str, version: Option<&str>) -> Result<Box<dyn Read + Send>> {
        let file = self.file(key)?;
        let Some(version) = version else { return Ok(Box::new(file)) };
        let reader = Unchanged { file, key: key.into(), version: version.into() };
        reader.check()?;
        Ok(Box::new(reader))
    }

    fn read_range(&self, key: &str, range: Range<u64>, into: &mut Vec<u8>) -> Result<()> {
        into.resize((range.end - range.start) as usize, 0);
        self.file(key)?.read_exact_at(into, range.start).map_err(failed(key))
    }

    fn create(&self, key: &str) -> Result<Box<dyn BlobWriter>> {
        Ok(Box::new(writer::FileWriter::new(self.path(key)?, &self.scratch).map_err(failed(key))?))
    }

    fn copy(&self, from: &BlobInfo, to: &str) -> Result<Created> {
        let mut reader = io::BufReader::with_capacity(1 << 18, self.open(&from.key, Some(&from.version))?);
        let mut writer = self.create(to)?;
        io::copy(&mut reader, &mut writer)?;
        writer.commit()
    }

    fn delete(&self, key: &str, version: Option<&str>) -> Result<()> {
        match version {
            None => unless_absent(fs::remove_file(self.path(key)?)).map(drop),
            Some(version) if self.stat(key)?.is_none_or(|current| current.version != version) => Ok(()),
            Some(version) => removal::remove_version(&self.root, key, version),
        }
        .map_err(failed(key))
    }

    fn list(&self, prefix: &str) -> Result<Vec<BlobInfo>> {
        removal::finish_interrupted(&self.root).map_err(failed(prefix))?;
        let mut blobs = Vec::new();
        for path in files_under(&self.path(prefix.trim_end_matches('/'))?).map_err(failed(prefix))? {
            let path = with_text_name(path).map_err(failed(prefix))?;
            let key = path.strip_prefix(&self.root).ok().and_then(Path::to_str);
            if let Some(key) = key.filter(|key| check_blob_key(key).is_ok()) {
                blobs.extend(self.stat(key)?);
            }
        }
        blobs.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(blobs)
    }
}

/// Unlike an object, a file can be overwritten while it is read, so its version is checked again at the end.
struct Unchanged {
    file: File,
    key: String,
    version: String,
}

impl Unchanged {
    fn check(&self) -> Result<()> {
        if version_of(&self.file.metadata()?) == self.version { Ok(()) } else { Err(Error::NotFound(self.key.clone())) }
    }
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if count == 0 {
            self.check()?;
        }
        Ok(count)
    }
}
