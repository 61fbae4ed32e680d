//! From a run's pages to its rows in the order of their ids.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use offerline_connectors::wildberries::{self, Record};
use offerline_domain::fetch::PageNote;
use offerline_domain::sales::{SalesRow, moscow_time};
use offerline_formats::{Input, Place, ReadError};
use offerline_records::lines::{LinesWriter, RejectedRow};
use offerline_records::sales::{StoredRow, id_key};
use offerline_records::sorted::Sorter;
use offerline_records::{Payload, blob_names, encode};

use crate::parse::Context;

/// The year in which Wildberries opened.
const EARLIEST: DateTime = datetime(2004, 1, 1, 0, 0, 0, 0);
const MAX_CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(24);
const MAX_EXCERPT_BYTES: usize = 2048;

pub struct Reading<'a> {
    context: Context<'a>,
    pub by_id: Sorter,
    pub rejected_rows: LinesWriter<'a>,
    pub read: u64,
    pub rejected: u64,
    pub notes: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let backend = &context.pipeline.backend;
        let rejected_rows = LinesWriter::new(backend, blob_names::rejected_rows(context.folder));
        Self { context, by_id: Sorter::new(&backend.scratch), rejected_rows, read: 0, rejected: 0, notes: Vec::new() }
    }

    pub fn add_page(&mut self, file: u16, payload: &Payload, note: &PageNote) -> Result<(), ReadError> {
        let Context { pipeline, run, .. } = self.context;
        let latest = moscow_time(run.received_at).saturating_add(MAX_CLOCK_ERROR);
        let (read_before, mut instants, mut value) = (self.read, BTreeSet::new(), Vec::new());
        wildberries::read(note, &mut pipeline.input(&run.tenant, payload).open()?, &mut |record| {
            let Record { number, json, row } = record;
            self.read += 1;
            match row.and_then(|row| check_times(row, latest)) {
                Ok(values) => {
                    instants.extend((instants.len() < 2).then_some(values.changed_at));
                    let key = id_key(&values);
                    value.clear();
                    encode(&StoredRow { values, run: run.id, payload: payload.id, row: number }, &mut value);
                    self.by_id.push(&key, &value)?;
                }
                Err(reason) => {
                    self.rejected += 1;
                    let place = Place { file, section: 0, row: number };
                    let excerpt = json[..json.floor_char_boundary(MAX_EXCERPT_BYTES)].into();
                    self.rejected_rows.push(&RejectedRow { place, sku: None, reason, excerpt })?;
                }
            }
            Ok(())
        })?;
        if let Some(at) = instants.first().filter(|_| instants.len() == 1)
            && self.read - read_before >= wildberries::PAGE_ROWS
        {
            self.notes.push(format!(
                "a full page of {} changed at {at}, and paging cannot reach any more that did",
                note.name
            ));
        }
        Ok(())
    }
}

/// A version from the future would outrank every true one.
fn check_times(row: SalesRow, latest: DateTime) -> Result<SalesRow, String> {
    let times = [("date", row.date), ("lastChangeDate", row.changed_at)];
    match times.into_iter().find(|(_, time)| !(EARLIEST..=latest).contains(time)) {
        Some((name, time)) => Err(format!("field `{name}`: {time} is in the future or before {}", EARLIEST.year())),
        None => Ok(row),
    }
}
