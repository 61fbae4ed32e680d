use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use offerline_ports::{BlobWriter, Created, Error, Result};
use tempfile::NamedTempFile;

/// A large file goes to disk while it is being written, so that little is left to wait for at its end.
const SYNC_AHEAD_BYTES: usize = 24 << 20;

/// Writes to a scratch file and moves it into place once it is on disk.
pub struct FileWriter {
    file: BufWriter<NamedTempFile>,
    target: PathBuf,
    unsynced_bytes: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl FileWriter {
    pub fn new(target: PathBuf, scratch: &Path) -> io::Result<Self> {
        // The umask and the folders decide who may read it, as for any other file.
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(scratch)?;
        Ok(Self { file: BufWriter::with_capacity(1 << 17, file), target, unsynced_bytes: 0, syncing: None })
    }

    /// The system reports a failed write to only one sync, so each one's outcome counts.
    fn await_sync(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |sync| sync.join().map_err(|_| io::Error::other("a sync crashed"))?)
    }

    fn persist(mut self) -> io::Result<Created> {
        self.await_sync()?;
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
        if self.unsynced_bytes >= SYNC_AHEAD_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.get_ref().as_file().try_clone()?;
            (self.syncing, self.unsynced_bytes) = (Some(thread::spawn(move || file.sync_data())), 0);
        }
        self.file.write(bytes).inspect(|count| self.unsynced_bytes += count)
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
