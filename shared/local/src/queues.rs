use std::sync::Arc;
use std::time::Duration;

use offerline_ports::{Clock, Delivery, MAX_RECEIVES, Queue, Queues, Result, check_message};
use rusqlite::{OptionalExtension, params};

use crate::database::Database;

pub struct SqliteQueues {
    database: Database,
    clock: Arc<dyn Clock>,
}

impl SqliteQueues {
    pub fn new(database: Database, clock: Arc<dyn Clock>) -> Self {
        Self { database, clock }
    }

    fn millis_in(&self, wait: Duration) -> i64 {
        (self.clock.now() + wait).as_millisecond()
    }
}

impl Queues for SqliteQueues {
    fn send(&self, queue: Queue, body: &str, delay: Duration) -> Result<()> {
        check_message(body, delay)?;
        let visible_at = self.millis_in(Duration::from_secs_f64(delay.as_secs_f64().ceil()));
        self.database.with(|connection| {
            let sql = "INSERT INTO messages (queue, body, visible_at) VALUES (?1, ?2, ?3)";
            connection.prepare_cached(sql)?.execute(params![queue.name(), body, visible_at]).map(drop)
        })
    }

    fn receive(&self, queue: Queue, hidden_for: Duration) -> Result<Option<Delivery>> {
        let (now, hidden_until) = (self.millis_in(Duration::ZERO), self.millis_in(hidden_for));
        let give_up = "UPDATE messages SET queue = ?4 WHERE queue = ?1 AND visible_at <= ?2 AND receives >= ?3";
        let take = "UPDATE messages SET visible_at = ?3, receives = receives + 1
                    WHERE id = (SELECT id FROM messages WHERE queue = ?1 AND visible_at <= ?2 ORDER BY visible_at LIMIT 1)
                    RETURNING id, body";
        self.database.with(|connection| {
            let dead_letters = Queue::DeadLetter.name();
            connection.prepare_cached(give_up)?.execute(params![queue.name(), now, MAX_RECEIVES, dead_letters])?;
            connection
                .prepare_cached(take)?
                .query_row(params![queue.name(), now, hidden_until], |row| {
                    Ok(Delivery { receipt: row.get::<_, i64>(0)?.to_string(), body: row.get(1)? })
                })
                .optional()
        })
    }

    fn acknowledge(&self, _queue: Queue, delivery: &Delivery) -> Result<()> {
        self.database.with(|connection| {
            connection.prepare_cached("DELETE FROM messages WHERE id = ?1")?.execute([&delivery.receipt]).map(drop)
        })
    }
}
