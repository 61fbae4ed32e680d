use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use offerline_ports::{BlobWriter, Created, Error, Result};
use tempfile::NamedTempFile;

/// Writes to a scratch file and moves it into place once it is on disk.
pub struct FileWriter {
    file: BufWriter<NamedTempFile>,
    target: PathBuf,
}

impl FileWriter {
    pub fn new(target: PathBuf, scratch: &Path) -> io::Result<Self> {
        // The umask and the folders decide who may read it, as for any other file.
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(scratch)?;
        Ok(Self { file: BufWriter::with_capacity(1 << 17, file), target })
    }

    fn persist(self) -> io::Result<Created> {
        let file = self.file.into_inner()?;
        file.as_file().sync_all()?;
        let folder = self.target.parent().unwrap_or(Path::new("."));
        create_durably(folder)?;
        let created = match file.persist_noclobber(&self.target) {
            Ok(_) => Created::New,
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Created::AlreadyThere,
            Err(failure) => return Err(failure.error),
        };
        File::open(folder)?.sync_all()?;
        Ok(created)
    }
}

/// A new folder survives a power cut only once its parent is synced.
fn create_durably(folder: &Path) -> io::Result<()> {
    let new_folders = folder.ancestors().take_while(|ancestor| !ancestor.is_dir()).count();
    fs::create_dir_all(folder)?;
    folder.ancestors().skip(1).take(new_folders).try_for_each(|parent| File::open(parent)?.sync_all())
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl BlobWriter for FileWriter {
    fn commit(self: Box<Self>) -> Result<Created> {
        let action = format!("cannot write {}", self.target.display());
        self.persist().map_err(|cause| Error::unavailable(action, cause))
    }
}
