use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use offerline_ports::{Error, Result};
use rusqlite::Connection;

const SCHEMA_VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE items (
        partition_key TEXT NOT NULL, sort_key TEXT NOT NULL, version INTEGER NOT NULL, body TEXT NOT NULL,
        index_partition TEXT, index_sort TEXT,
        PRIMARY KEY (partition_key, sort_key));
    CREATE INDEX items_index ON items (index_partition, index_sort) WHERE index_partition IS NOT NULL;
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, body TEXT NOT NULL,
        visible_at INTEGER NOT NULL, receives INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX messages_ready ON messages (queue, visible_at);";

pub enum Durability {
    /// A write survives a power cut once it returns.
    Synced,
    /// A power cut may lose the latest writes.
    Hint,
}

pub struct Database(Mutex<Connection>);

impl Database {
    pub fn open(path: &Path, durability: Durability) -> Result<Self> {
        let failed = |cause| Error::unavailable(format!("cannot open {}", path.display()), cause);
        let connection = Connection::open(path).map_err(failed)?;
        let version = prepare(&connection, durability).map_err(failed)?;
        if version > SCHEMA_VERSION {
            return Err(Error::Invalid(format!("{} was written by a newer Offerline: upgrade", path.display())));
        }
        Ok(Self(Mutex::new(connection)))
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|cause| Error::unavailable("the database failed", cause))
    }
}

/// Returns the schema version that the file had.
fn prepare(connection: &Connection, durability: Durability) -> rusqlite::Result<u32> {
    connection.busy_timeout(Duration::from_secs(60))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let synchronous = match durability {
        Durability::Synced => "FULL",
        Durability::Hint => "NORMAL",
    };
    connection.pragma_update(None, "synchronous", synchronous)?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        connection.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"))?;
    }
    Ok(version)
}
