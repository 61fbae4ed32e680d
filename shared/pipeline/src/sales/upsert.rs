//! Walks a run's rows beside the stored ones, and writes the layers of what changed.

use offerline_ports::Result;
use offerline_records::sales::{Current, Part, Rank, SalesBook, Shelf, StagedSales, StoredRow};
use offerline_records::sorted::{Cursor, Entry, Lookup, SegmentWriter, Sorter};
use offerline_records::{decode, encode};

use crate::parse::Context;

/// Each readable row is in one of the counts.
#[derive(Default)]
pub struct Upserted {
    pub staged: StagedSales,
    pub new: u64,
    pub corrected: u64,
    pub unchanged: u64,
    /// Older than the stored version, or not the newest in the run.
    pub outdated: u64,
}

pub fn upsert(context: Context<'_>, by_id: Sorter) -> Result<Upserted> {
    let Context { pipeline, run, folder, .. } = context;
    let backend = &pipeline.backend;
    let mut stored_ids = Lookup::new(SalesBook::load(backend, &run.tenant, &run.source)?.ids.open(backend)?);
    let mut ids = SegmentWriter::create(backend, Part::Ids.blob_in(folder))?;
    let (mut rows, mut by_shelf) = (by_id.finish()?, Sorter::new(&backend.scratch));
    let (mut upserted, mut id, mut value) = (Upserted::default(), Vec::new(), Vec::new());
    while let Some(first) = rows.entry() {
        first.key.clone_into(&mut id);
        let mut newest: StoredRow = decode(first.value)?;
        rows.advance()?;
        while let Some(repeat) = rows.entry().filter(|entry| entry.key == id) {
            let repeat = decode(repeat.value)?;
            newest = std::cmp::max_by_key(newest, repeat, |row| Rank::of(&row.values, run.ticket));
            upserted.outdated += 1;
            rows.advance()?;
        }
        let current = Current::of(&newest.values, run.ticket);
        let stored: Option<Current> = stored_ids.find(&id)?.map(|(_, stored)| decode(stored)).transpose()?;
        let (count, wins) = match stored {
            None => (&mut upserted.new, true),
            Some(stored) if stored.hash == current.hash => (&mut upserted.unchanged, false),
            Some(stored) if stored.rank > current.rank => (&mut upserted.outdated, false),
            Some(_) => (&mut upserted.corrected, true),
        };
        *count += 1;
        if !wins {
            continue;
        }
        if let Some(moved) = stored.filter(|stored| stored.shelf != current.shelf) {
            by_shelf.push(&moved.shelf.key(&id), &[])?;
        }
        by_shelf.push(&current.shelf.key(&id), encoded(&newest, &mut value))?;
        ids.push(&id, encoded(&current, &mut value), None)?;
    }
    drop(rows);
    upserted.staged.layers.extend(ids.finish()?.map(|segment| (Part::Ids, segment)));
    write_months(context, by_shelf, &mut upserted.staged)?;
    Ok(upserted)
}

fn encoded<'a>(value: &impl serde::Serialize, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    encode(value, buffer);
    buffer
}

fn write_months(context: Context<'_>, by_shelf: Sorter, staged: &mut StagedSales) -> Result<()> {
    let month_of = |entry: Entry<'_>| Shelf::of_key(entry.key).map(|shelf| Part::Month(shelf.day.first_of_month()));
    let mut entries = by_shelf.finish()?;
    while let Some(month) = entries.entry().map(month_of).transpose()? {
        let mut layer = SegmentWriter::create(&context.pipeline.backend, month.blob_in(context.folder))?;
        while let Some(entry) = entries.entry()
            && month_of(entry)? == month
        {
            layer.push(entry.key, entry.value, None)?;
            entries.advance()?;
        }
        staged.layers.extend(layer.finish()?.map(|segment| (month, segment)));
    }
    Ok(())
}
