//! The ports on one machine: SQLite and files in one data folder, which several processes may share.
//!
//! ```text
//! state.sqlite   the table and the queues
//! data/          raw payloads, offers and history
//! drop/          <tenant>/inbox/ and the folders that files move to
//! secrets/       one file for each secret, readable by its owner only
//! workers/       a locked scratch folder for each running process
//! ```

mod database;
mod files;
mod queues;
mod secrets;
mod table;
mod workers;

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use offerline_ports::{Backend, Clock, Error, Result, SystemClock, SystemEntropy};

use crate::database::{Database, Durability};

const STATE_FILE: &str = "state.sqlite";

pub fn exists(folder: &Path) -> bool {
    folder.join(STATE_FILE).exists()
}

/// Opens a data folder, and creates it if need be.
pub fn open(folder: &Path) -> Result<Backend> {
    open_with_clock(folder, Arc::new(SystemClock))
}

pub fn open_with_clock(folder: &Path, clock: Arc<dyn Clock>) -> Result<Backend> {
    let failed = |cause| Error::unavailable(format!("cannot open the data folder {}", folder.display()), cause);
    // Purchase prices are confidential, so a new folder is closed to other users.
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;
    // Processes start one at a time, so that none takes another's half-made scratch folder for an abandoned one.
    let starting = File::open(folder).map_err(failed)?;
    starting.lock().map_err(failed)?;

    let workers = workers::LockedFolders::join(folder.join("workers")).map_err(failed)?;
    let scratch = workers.own_folder().to_owned();
    let state = folder.join(STATE_FILE);
    Ok(Backend {
        table: Arc::new(table::SqliteTable(Database::open(&state, Durability::Synced)?)),
        queues: Arc::new(queues::SqliteQueues::new(Database::open(&state, Durability::Hint)?, clock.clone())),
        data: Arc::new(files::Files::new(folder.join("data"), scratch.clone())),
        drop: Arc::new(files::Files::new(drop_folder(folder), scratch.clone())),
        secrets: Arc::new(secrets::LocalSecrets(folder.join("secrets"))),
        clock,
        entropy: Arc::new(SystemEntropy),
        workers: Arc::new(workers),
        scratch,
    })
}

/// The folder that holds `<tenant>/inbox/`.
pub fn drop_folder(folder: &Path) -> PathBuf {
    folder.join("drop")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use offerline_ports::{ManualClock, contract};

    use super::*;

    #[test]
    fn keeps_the_contract() {
        let folder = tempfile::tempdir().unwrap();
        let backend = open_with_clock(folder.path(), Arc::new(ManualClock::new(jiff::Timestamp::now()))).unwrap();
        let (name, value) = contract::SECRET;
        let secret = folder.path().join("secrets").join(name);
        fs::create_dir_all(secret.parent().unwrap()).unwrap();
        fs::write(&secret, format!("{value}\n")).unwrap();
        fs::set_permissions(&secret, fs::Permissions::from_mode(0o644)).unwrap();
        assert!(matches!(backend.secrets.get(name), Err(Error::Invalid(_))), "a secret that others can read");
        fs::set_permissions(&secret, fs::Permissions::from_mode(0o600)).unwrap();
        contract::run(&backend);
    }

    #[test]
    fn a_worker_has_ended_once_it_lets_go_of_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (open(folder.path()).unwrap(), open(folder.path()).unwrap());
        let name = first.workers.own_name().to_owned();
        assert!(!second.workers.has_ended(&name));
        drop(first);
        assert!(second.workers.has_ended(&name));
    }
}
