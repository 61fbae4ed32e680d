//! How far a mailbox has been read.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const MAX_REMEMBERED: usize = 500;
/// How long before the last delivery a message may be dated, and still be new after the server has renumbered them.
const OVERLAP: SignedDuration = SignedDuration::from_hours(48);

#[derive(Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// Names the server, the folder and its `UIDVALIDITY`, which together give a UID its meaning.
    pub numbering: String,
    pub next_uid: u32,
    /// Messages with a lower UID were there when the numbering was first seen.
    pub first_new_uid: u32,
    /// Those of them that are from before this are not taken.
    pub backlog_since: Timestamp,
    /// What `backlog_since` will be for the next numbering.
    since: Option<Timestamp>,
    /// Hashes of the latest deliveries, by which a message is known under any UID.
    delivered: VecDeque<u64>,
}

impl Bookmark {
    /// `look_back` counts only for a mailbox that has never been read.
    pub fn renumber(&mut self, numbering: String, look_back: Timestamp) {
        self.numbering = numbering;
        self.backlog_since = *self.since.get_or_insert(look_back);
    }

    pub fn is_too_old(&self, uid: u32, time: Timestamp) -> bool {
        uid < self.first_new_uid && time < self.backlog_since
    }

    pub fn has_delivered(&self, hash: u64) -> bool {
        self.delivered.contains(&hash)
    }

    pub fn remember(&mut self, hash: u64, time: Timestamp) {
        self.since = self.since.max(time.checked_sub(OVERLAP).ok());
        self.delivered.push_front(hash);
        self.delivered.truncate(MAX_REMEMBERED);
    }
}
