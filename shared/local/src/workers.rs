use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use offerline_ports::Workers;
use tempfile::TempDir;

/// Each process holds a lock on a folder of its own. The system frees the lock however the process ends.
pub struct LockedFolders {
    parent: PathBuf,
    name: String,
    own: TempDir,
    _lock: File,
}

impl LockedFolders {
    /// Also clears away what killed processes left.
    pub fn join(parent: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&parent)?;
        for entry in fs::read_dir(&parent)? {
            let folder = entry?.path();
            if is_abandoned(&folder) {
                crate::files::unless_absent(fs::remove_dir_all(folder))?;
            }
        }
        let own = tempfile::Builder::new().prefix("").rand_bytes(16).tempdir_in(&parent)?;
        let lock = File::open(own.path())?;
        lock.lock()?;
        let name = own.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { parent, name, own, _lock: lock })
    }

    pub fn own_folder(&self) -> &Path {
        self.own.path()
    }
}

fn is_abandoned(folder: &Path) -> bool {
    match File::open(folder) {
        Ok(handle) => handle.try_lock_shared().is_ok(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

impl Workers for LockedFolders {
    fn own_name(&self) -> &str {
        &self.name
    }

    fn has_ended(&self, name: &str) -> bool {
        is_abandoned(&self.parent.join(name))
    }
}
