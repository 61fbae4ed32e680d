//! How far one method's rows have been taken.

use std::io::Read;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::page::{PageError, each_row};
use super::row::parse_time;

/// Two of Wildberries' refreshes, for rows that show up with a time that has already been passed.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);
/// The cap of 80,000 rows is soft, so a page of a quarter of that is already taken to have more behind it.
const FULL_PAGE_ROWS: usize = 20_000;

/// A `lastChangeDate`, with the text that Wildberries wrote for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Stamp {
    time: DateTime,
    pub text: String,
}

impl TryFrom<String> for Stamp {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { time: parse_time(&text).ok_or("expected a date and time")?, text })
    }
}

impl From<Stamp> for String {
    fn from(stamp: Stamp) -> Self {
        stamp.text
    }
}

impl From<DateTime> for Stamp {
    fn from(time: DateTime) -> Self {
        Self { time, text: time.to_string() }
    }
}

/// What a page holds, as far as paging cares.
#[derive(Default)]
pub struct Scan {
    /// Each row's time of change, where it has a believable one, and its hash.
    rows: Vec<(Option<DateTime>, u64)>,
    newest: Option<Stamp>,
}

impl Scan {
    pub fn of(body: &mut dyn Read, now: DateTime) -> Result<Self, PageError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Row {
            last_change_date: Stamp,
        }
        let mut scan = Self::default();
        // One row from the future must not carry the cursor past all that come before then.
        let latest = now.saturating_add(OVERLAP);
        each_row(body, &mut |_, json| {
            let stamp = serde_json::from_str(json).ok().map(|row: Row| row.last_change_date);
            let stamp = stamp.filter(|stamp| stamp.time.year() > 1 && stamp.time <= latest);
            scan.rows.push((stamp.as_ref().map(|stamp| stamp.time), xxh3_64(json.as_bytes())));
            scan.newest = scan.newest.take().max(stamp);
            Ok(())
        })?;
        Ok(scan)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= FULL_PAGE_ROWS
    }

    /// Of the rows that a call from that time would bring again, in any order.
    fn digest(&self, from: DateTime) -> String {
        let rows = self.rows.iter().filter(|(time, _)| time.is_none_or(|time| time >= from));
        format!("{:016x}", rows.fold(0_u64, |sum, (_, hash)| sum.wrapping_add(*hash)))
    }
}

/// It is part of the stream's cursor, and so speaks only of pages whose runs have committed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// The newest `lastChangeDate` so far.
    changed: Option<Stamp>,
    /// Where the last full page ended. An overlap that reached behind it might fill every page with old rows.
    floor: Option<Stamp>,
    /// Digests of the answers that would only repeat the last page.
    repeats: Vec<String>,
}

impl Position {
    /// Where the next page starts.
    pub fn next_page(&self) -> Option<&Stamp> {
        self.changed.as_ref().max(self.floor.as_ref())
    }

    /// Where a poll starts.
    pub fn with_overlap(&self) -> Option<Stamp> {
        let start = Stamp::from(self.changed.as_ref()?.time.saturating_sub(OVERLAP));
        Some(self.floor.clone().filter(|floor| floor.time >= start.time).unwrap_or(start))
    }

    pub fn has_all_of(&self, page: &Scan) -> bool {
        page.is_empty() || self.repeats.contains(&page.digest(DateTime::MIN))
    }

    /// Returns whether the page reached past all earlier ones.
    pub fn take(&mut self, page: &Scan) -> bool {
        let has_advanced = page.newest.as_ref().map(|it| it.time) > self.changed.as_ref().map(|it| it.time);
        if has_advanced {
            self.changed.clone_from(&page.newest);
        }
        if let Some(newest) = page.newest.as_ref().filter(|_| page.is_full()) {
            // The bound is inclusive, so a page of one instant would come back for ever.
            let is_one_instant = page.rows.iter().all(|(time, _)| time.is_none_or(|time| time == newest.time));
            let just_after = newest.time.saturating_add(SignedDuration::from_millis(1));
            self.floor = Some(if is_one_instant { just_after.into() } else { newest.clone() });
        }
        let starts = [self.with_overlap(), self.next_page().cloned()].into_iter().flatten().map(|start| start.time);
        self.repeats = starts.chain([DateTime::MIN]).map(|start| page.digest(start)).collect();
        has_advanced
    }
}
