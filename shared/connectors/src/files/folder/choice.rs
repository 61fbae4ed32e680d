//! Which of a folder's files are due.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// These two keep the bookmark and the place within their limit, whatever the names.
const MAX_REMEMBERED: usize = 150;
const MAX_AT_ONCE: usize = 100;

/// One version of a file. They are ordered by age, and then by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub modified: Timestamp,
    pub name: String,
    pub size: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Take {
    #[default]
    Newest,
    /// Every new file, oldest first, as a delivery of its own.
    Each,
    /// All files as one delivery, when any has changed.
    All,
}

impl Take {
    pub fn due(self, listed: &BTreeSet<Entry>, taken: &BTreeSet<Entry>) -> Vec<Entry> {
        match self {
            Self::Newest => {
                // Deleting the newest file must not bring back the one before it, but restoring its name may.
                let is_due = |file: &&Entry| {
                    taken.last().is_none_or(|last| *file > last || (*file != last && file.name == last.name))
                };
                listed.last().filter(is_due).into_iter().cloned().collect()
            }
            Self::Each => {
                let forgotten_below = taken.first().filter(|_| taken.len() >= MAX_REMEMBERED);
                let is_due = |file: &&Entry| !taken.contains(file) && Some(*file) > forgotten_below;
                listed.iter().filter(is_due).take(MAX_AT_ONCE).cloned().collect()
            }
            Self::All if listed == taken => Vec::new(),
            Self::All => {
                let mut files: Vec<_> = listed.iter().cloned().collect();
                files.sort_by(|one, other| one.name.cmp(&other.name));
                files
            }
        }
    }

    pub fn remember(self, taken: &mut BTreeSet<Entry>, files: Vec<Entry>) {
        if self != Self::Each {
            taken.clear();
        }
        taken.extend(files);
        while taken.len() > MAX_REMEMBERED {
            taken.pop_first();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(second: i64, name: &str) -> Entry {
        Entry { modified: Timestamp::from_second(second).unwrap(), name: name.into(), size: 1 }
    }

    fn drain(take: Take, listed: &BTreeSet<Entry>, taken: &mut BTreeSet<Entry>) -> Vec<Entry> {
        let next = || {
            let next = take.due(listed, taken).into_iter().next()?;
            take.remember(taken, vec![next.clone()]);
            Some(next)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn each_file_is_taken_once_in_a_folder_of_more_than_are_remembered() {
        let mut listed: BTreeSet<_> = (0..400).map(|n| file(n / 200 * 10, &format!("{n:03}.csv"))).collect();
        let mut taken = BTreeSet::new();
        assert!(drain(Take::Each, &listed, &mut taken).iter().eq(&listed));
        listed.extend([file(30, "b.csv")]);
        assert_eq!(drain(Take::Each, &listed, &mut taken), [file(30, "b.csv")]);
        listed.extend([file(20, "late.csv")]);
        assert_eq!(drain(Take::Each, &listed, &mut taken), [file(20, "late.csv")]);
    }

    #[test]
    fn an_older_file_is_the_newest_only_under_the_name_that_was_taken() {
        let taken = [file(20, "b.csv")].into();
        assert_eq!(Take::Newest.due(&[file(10, "a.csv")].into(), &taken), []);
        assert_eq!(Take::Newest.due(&[file(10, "b.csv")].into(), &taken), [file(10, "b.csv")]);
    }
}
