use offerline_ports::{Condition, Error, IndexEntry, Item, Key, Query, Result, Table, Write, check_writes};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use crate::database::Database;

const COLUMNS: &str = "partition_key, sort_key, version, body, index_partition, index_sort";

pub struct SqliteTable(pub Database);

impl Table for SqliteTable {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.0.with(|connection| get(connection, key))
    }

    fn write(&self, writes: &[Write]) -> Result<()> {
        check_writes(writes)?;
        let applied = self.0.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for write in writes {
                if !apply(&transaction, write)? {
                    return Ok(false);
                }
            }
            transaction.commit().map(|()| true)
        })?;
        if applied { Ok(()) } else { Err(Error::Conflict) }
    }

    fn query(&self, query: &Query) -> Result<Vec<Item>> {
        let (past, order) = if query.descending { ("<", "DESC") } else { (">", "ASC") };
        let range = if query.after.is_some() { format!("sort_key {past} ?2") } else { "?2 IS NULL".into() };
        let sql = format!(
            "SELECT {COLUMNS} FROM items WHERE partition_key = ?1 AND {range} ORDER BY sort_key {order} LIMIT ?3"
        );
        self.0.with(|connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            statement.query_map(params![query.partition, query.after, sql_limit(query.limit)], item)?.collect()
        })
    }

    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>> {
        let sql = "SELECT partition_key, sort_key, index_sort FROM items
                   WHERE index_partition = ?1 AND (?2 IS NULL OR index_sort < ?2) ORDER BY index_sort LIMIT ?3";
        let entry = |row: &Row<'_>| {
            let index = Key { partition: partition.into(), sort: row.get(2)? };
            Ok(IndexEntry { key: Key { partition: row.get(0)?, sort: row.get(1)? }, index })
        };
        self.0.with(|connection| {
            connection.prepare_cached(sql)?.query_map(params![partition, before, sql_limit(limit)], entry)?.collect()
        })
    }
}

fn sql_limit(limit: usize) -> i64 {
    limit.try_into().unwrap_or(i64::MAX)
}

fn item(row: &Row<'_>) -> rusqlite::Result<Item> {
    let index: Option<(String, String)> = Option::zip(row.get(4)?, row.get(5)?);
    Ok(Item {
        key: Key { partition: row.get(0)?, sort: row.get(1)? },
        version: row.get::<_, i64>(2)?.cast_unsigned(),
        body: row.get(3)?,
        index: index.map(|(partition, sort)| Key { partition, sort }),
    })
}

fn get(connection: &Connection, key: &Key) -> rusqlite::Result<Option<Item>> {
    let sql = format!("SELECT {COLUMNS} FROM items WHERE partition_key = ?1 AND sort_key = ?2");
    connection.prepare_cached(&sql)?.query_row([&key.partition, &key.sort], item).optional()
}

/// Returns whether the condition held.
fn apply(connection: &Connection, write: &Write) -> rusqlite::Result<bool> {
    let (Write::Put(_, condition) | Write::Delete(_, condition)) = write;
    let key = write.key();
    let holds = match *condition {
        Condition::Always => true,
        Condition::Absent => get(connection, key)?.is_none(),
        Condition::Version(expected) => get(connection, key)?.is_some_and(|item| item.version == expected),
    };
    match write {
        _ if !holds => return Ok(false),
        Write::Put(item, _) => {
            let (partition, sort) = item.index.as_ref().map(|index| (&index.partition, &index.sort)).unzip();
            connection
                .prepare_cached(&format!("INSERT OR REPLACE INTO items ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"))?
                .execute(params![key.partition, key.sort, item.version.cast_signed(), item.body, partition, sort])?
        }
        Write::Delete(..) => connection
            .prepare_cached("DELETE FROM items WHERE partition_key = ?1 AND sort_key = ?2")?
            .execute([&key.partition, &key.sort])?,
    };
    Ok(true)
}
