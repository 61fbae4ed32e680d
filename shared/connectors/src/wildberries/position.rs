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
    /// The two newest times, the older first.
    last_two: Vec<Stamp>,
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
            scan.last_two.extend(stamp);
            scan.last_two.sort();
            scan.last_two.dedup_by_key(|stamp| stamp.time);
            scan.last_two.drain(..scan.last_two.len().saturating_sub(2));
            Ok(())
        })?;
        Ok(scan)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Where to go on from if the page is full, the safest first.
    fn sequels(&self) -> Vec<Stamp> {
        let Some(newest) = self.last_two.last().filter(|_| self.rows.len() >= FULL_PAGE_ROWS) else {
            return Vec::new();
        };
        // The cut may fall among rows of one instant, which an exclusive bound at that instant would lose. Under an
        // inclusive one, a page that is all of one instant would come back for ever.
        let just_after = newest.time.saturating_add(SignedDuration::from_millis(1)).into();
        let within = self.last_two.iter().filter(|_| self.last_two.len() > 1);
        within.cloned().chain([just_after]).collect()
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
    /// Near the end of the last full page. An overlap that reached behind it might fill every page with old rows.
    floor: Option<Stamp>,
    /// Digests of the answers that would only repeat the last page.
    repeats: Vec<String>,
}

impl Position {
    pub fn without_overlap(&self) -> Option<&Stamp> {
        self.changed.as_ref().max(self.floor.as_ref())
    }

    pub fn with_overlap(&self) -> Option<Stamp> {
        let start = Stamp::from(self.changed.as_ref()?.time.saturating_sub(OVERLAP));
        Some(self.floor.clone().filter(|floor| floor.time >= start.time).unwrap_or(start))
    }

    pub fn take(&mut self, page: &Scan) -> Taken {
        let is_past = |stamp: &Stamp, known: &Option<Stamp>| known.as_ref().is_none_or(|known| stamp.time > known.time);
        let changed = page.last_two.last().filter(|newest| is_past(newest, &self.changed)).cloned();
        let floor = page.sequels().into_iter().find(|sequel| is_past(sequel, &self.floor));
        let taken = match (&floor, &changed) {
            (Some(_), _) => Taken::Full,
            (None, Some(_)) => Taken::Newer,
            _ if page.is_empty() || self.repeats.contains(&page.digest(DateTime::MIN)) => return Taken::Nothing,
            _ => Taken::Late,
        };
        (self.changed, self.floor) = (changed.or(self.changed.take()), floor.or(self.floor.take()));
        let starts = [self.with_overlap(), self.without_overlap().cloned()].into_iter().flatten();
        self.repeats = starts.map(|start| start.time).chain([DateTime::MIN]).map(|start| page.digest(start)).collect();
        taken
    }
}

/// What a page brought.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    Nothing,
    /// Rows that differ from the last page's, and none with a newer time.
    Late,
    Newer,
    /// So many rows that more may follow.
    Full,
}
