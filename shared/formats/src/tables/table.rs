//! Takes one table's rows to the sink.

use std::collections::BTreeSet;

use offerline_domain::OfferKey;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cells::{Cells, Fault, KeySource};
use super::columns::{Column, Header, Heading, is_code, is_numeric};
use super::keys::{KeyPart, Namesakes};
use super::notation::Notation;
use super::offer::OfferBuilder;
use super::plan::Plan;
use super::records::Record;
use super::row::Row;
use super::shopify::Product;
use super::triage::{RowKind, Triage};
use super::{Sample, Stop, advice};
use crate::value::ValueError;
use crate::{Field, Mapping, Place, ReadError, Reading, Rejection, Sink};

/// Raise it when the same row would give another offer, so that no stored fingerprint matches.
const READER_VERSION: u32 = 1;
const BATCH_ROWS: usize = 64;

/// Where a table is and how it is being read.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// For messages: the file and the sheet.
    pub name: &'a str,
    pub place: Place,
    pub mapping: &'a Mapping,
    /// All rows were looked at beforehand, so nothing learnt later can call for another start.
    pub is_surveyed: bool,
}

pub struct Table<'a> {
    context: Context<'a>,
    sink: &'a mut dyn Sink,
    plan: Plan,
    triage: Triage,
    notation: Notation,
    builder: OfferBuilder,
    header_row: u32,
    may_lack_cells: bool,
    /// The hash of all that a row's meaning depends on, but for the category heading and the notation.
    base_seed: u64,
    /// For a row with no ambiguous value, and for one with.
    seeds: [u64; 2],
    has_ambiguous_rows: bool,
    /// A heading changes what the rows after it mean, so a table with headings is looked up row by row.
    batch_rows: usize,
    heading: Option<String>,
    product: Product,
    namesakes: Namesakes,
    key_sources: BTreeSet<KeySource>,
    cut_row: Option<u32>,
    scratch: Vec<u8>,
}

impl<'a> Table<'a> {
    pub fn new(
        context: Context<'a>,
        sample: &Sample,
        header_row: u32,
        (plan, triage): (Plan, Triage),
        notation: Notation,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let has_headings = || {
            context.is_surveyed
                || sample.rows.iter().any(|row| matches!(triage.kind_of(&plan, row), RowKind::Heading(_)))
        };
        let context_text = format!("{READER_VERSION} {:?} {:?} {plan:?}", sample.separator, sample.encoding);
        let mut table = Self {
            context,
            sink,
            batch_rows: if !plan.has(Field::Category) && has_headings() { 1 } else { BATCH_ROWS },
            plan,
            triage,
            notation,
            builder: OfferBuilder::default(),
            header_row,
            may_lack_cells: sample.paths.is_some(),
            base_seed: xxh3_64(context_text.as_bytes()),
            seeds: [0; 2],
            has_ambiguous_rows: false,
            heading: None,
            product: Product::default(),
            namesakes: Namesakes::default(),
            key_sources: BTreeSet::new(),
            cut_row: None,
            scratch: Vec::new(),
        };
        table.reseed();
        table
    }

    fn reseed(&mut self) {
        let plain = xxh3_64_with_seed(self.heading.as_deref().unwrap_or_default().as_bytes(), self.base_seed);
        self.seeds = [plain, xxh3_64_with_seed(format!("{:?}", self.notation.assumed()).as_bytes(), plain)];
    }

    fn place(&self, row: u32) -> Place {
        Place { row, ..self.context.place }
    }

    /// Shopify's rows take values from the rows before them, so each must be read.
    fn has_shortcut(&self) -> bool {
        !self.plan.has(Field::Handle)
    }

    /// Takes records that are still raw bytes. `decode` is called for those that the sink does not recognise.
    pub fn take_records(
        &mut self,
        records: &[Record<'_>],
        mut decode: impl FnMut(&Record<'_>, &mut Row) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut records = &records[records.partition_point(|record| record.line <= self.header_row)..];
        let (mut row, mut batch, mut known) =
            (Row::default(), [(0, Place::default()); BATCH_ROWS], [false; BATCH_ROWS]);
        while !records.is_empty() {
            let (length, seeds) = (records.len().min(self.batch_rows), self.seeds);
            let (batch, known) = (&mut batch[..length], &mut known[..length]);
            for (entry, record) in batch.iter_mut().zip(records) {
                *entry = (xxh3_64_with_seed(record.bytes, seeds[0]), self.place(record.line));
            }
            known.fill(false);
            if self.has_shortcut() {
                self.sink.recognise(batch, known);
            }
            let mut taken = length;
            for (index, record) in records[..length].iter().enumerate().filter(|(index, _)| !known[*index]) {
                if !self.is_known_as_ambiguous(record.bytes, record.line) {
                    decode(record, &mut row)?;
                    self.take(&mut row, batch[index].0, record.bytes)?;
                }
                if self.seeds != seeds {
                    // Rows after this heading were recognised as standing under the last one.
                    if known[index..].contains(&true) {
                        return Err(Stop::Again);
                    }
                    (taken, self.batch_rows) = (index + 1, 1);
                    break;
                }
            }
            records = &records[taken..];
        }
        Ok(())
    }

    /// Takes a row that is already split into cells.
    pub fn take_row(&mut self, row: &mut Row) -> Result<(), Stop> {
        if row.number <= self.header_row {
            return Ok(());
        }
        let mut bytes = std::mem::take(&mut self.scratch);
        bytes.clear();
        row.write_to(&mut bytes);
        let (fingerprint, place) = (xxh3_64_with_seed(&bytes, self.seeds[0]), self.place(row.number));
        let may_be_known = self.has_shortcut() && row.fault.is_none();
        if !may_be_known
            || !(self.sink.recognises(fingerprint, place) || self.is_known_as_ambiguous(&bytes, row.number))
        {
            self.take(row, fingerprint, &bytes)?;
        }
        self.scratch = bytes;
        Ok(())
    }

    fn is_known_as_ambiguous(&mut self, bytes: &[u8], row: u32) -> bool {
        let place = self.place(row);
        self.has_ambiguous_rows
            && self.has_shortcut()
            && self.sink.recognises(xxh3_64_with_seed(bytes, self.seeds[1]), place)
    }

    fn take(&mut self, row: &mut Row, fingerprint: u64, bytes: &[u8]) -> Result<(), Stop> {
        if row.is_unterminated && self.triage.is_cut(&self.plan, row) {
            self.cut_row = Some(row.number);
            row.fault = Some("the file ends in the middle of this row".to_owned());
        }
        if let Some(fault) = row.fault.take() {
            return self.reject(row, None, fault);
        }
        if row.filled().next().is_none() {
            return Ok(());
        }
        if self.cells(row).is_deletion() {
            let Some((key, _)) = self.key(row)? else { return Ok(()) };
            return self.sink.delete(self.place(row.number), &key).map_err(sink_failed);
        }
        let adds_only_a_picture = self.plan.has(Field::Handle) && !self.product.complete(&self.plan, row);
        let kind = if adds_only_a_picture { RowKind::Other } else { self.triage.kind_of(&self.plan, row) };
        let has_value = self.triage.has_value(row);
        match kind {
            RowKind::Offer if has_value => return self.take_offer(row, Some((fingerprint, bytes))),
            _ if self.is_header_again(row)? => {}
            // Whether a row without a price is an offer depends on the rows around it, so it has no fingerprint.
            RowKind::Offer => return self.take_offer(row, None),
            RowKind::Damaged(reason) => return self.reject(row, None, reason),
            RowKind::Heading(column) if !self.plan.has(Field::Category) => {
                self.heading = Some(row.get(column).to_owned());
                self.reseed();
            }
            RowKind::Heading(_) | RowKind::Other => {}
        }
        self.sink.skip(self.place(row.number));
        Ok(())
    }

    /// `raw` is the row's plain fingerprint and its bytes.
    fn take_offer(&mut self, row: &Row, raw: Option<(u64, &[u8])>) -> Result<(), Stop> {
        let is_ambiguous = self.notation.observe(row);
        self.has_ambiguous_rows |= is_ambiguous;
        let raw = raw.filter(|_| self.has_shortcut());
        let mut fingerprint =
            raw.map(|(plain, bytes)| if is_ambiguous { xxh3_64_with_seed(bytes, self.seeds[1]) } else { plain });
        let Some((mut key, source)) = self.key(row)? else { return Ok(()) };
        let (place, cells) =
            (self.place(row.number), Cells { plan: &self.plan, row, heading: self.heading.as_deref() });
        if source == KeySource::NameAndVariant {
            // The key depends on the rows before, so it is made every time and becomes part of the fingerprint.
            self.namesakes.tell_apart(&mut key, cells);
            fingerprint = fingerprint.map(|fingerprint| xxh3_64_with_seed(key.sku.as_bytes(), fingerprint));
            if fingerprint.is_some_and(|fingerprint| self.sink.recognises(fingerprint, place)) {
                return Ok(());
            }
        }
        match self.builder.build(cells, &self.notation, self.may_lack_cells) {
            Ok(()) => self.sink.offer(place, fingerprint, &key, &self.builder.offer).map_err(sink_failed),
            Err(fault) => self.fail(row, Some(key), &fault),
        }
    }

    /// Rejects a row that has none.
    fn key(&mut self, row: &Row) -> Result<Option<(OfferKey, KeySource)>, Stop> {
        match self.cells(row).key() {
            Ok(Some((key, source))) => {
                if source != KeySource::Sku {
                    self.key_sources.insert(source);
                }
                Ok(Some((key, source)))
            }
            Ok(None) => self.reject(row, None, "the row has no SKU and no name".to_owned()).map(|()| None),
            Err(fault) => self.fail(row, None, &fault).map(|()| None),
        }
    }

    fn cells<'r>(&'r self, row: &'r Row) -> Cells<'r> {
        Cells { plan: &self.plan, row, heading: self.heading.as_deref() }
    }

    /// Whether the header is repeated here, as on each page of a printed list. Other columns are refused.
    fn is_header_again(&self, row: &Row) -> Result<bool, Stop> {
        if self.may_lack_cells
            || is_code(self.cells(row).get(Field::Sku))
            || row.filled().nth(1).is_none()
            || row.filled().any(|(_, text)| is_numeric(text))
        {
            return Ok(false);
        }
        let Some(header) = Header::of_row(row, self.context.mapping) else { return Ok(false) };
        let (fields, labels) = (&self.plan.columns, &self.plan.labels);
        let mut vital = fields.iter().filter(|(field, _)| field.identifies() || field.is_price_or_stock());
        if vital.any(|(_, column)| {
            header.headings.get(*column).is_some_and(|now| now.contradicts(&Heading::new(&labels[*column])))
        }) {
            let cause = format_args!(
                "row {} starts another table with other columns; put each table on a sheet or in a file of its own",
                row.number
            );
            return Err(ReadError::refused(self.context.name, cause).into());
        }
        Ok(true)
    }

    fn fail(&mut self, row: &Row, key: Option<OfferKey>, fault: &Fault) -> Result<(), Stop> {
        if self.is_header_again(row)? {
            let place = self.place(row.number);
            self.sink.skip(place);
            return Ok(());
        }
        let reason = format!("column `{}`: {}", self.plan.labels[fault.column], fault.error);
        match &fault.error {
            ValueError::Ambiguous(_) if !self.context.is_surveyed => Err(Stop::Again),
            ValueError::Ambiguous(_) if !self.notation.is_mixed(fault.column) => {
                let is_date =
                    self.plan.columns.iter().any(|(field, column)| *column == fault.column && field.is_date());
                let cause = format_args!(
                    "row {}, {reason}{}",
                    row.number,
                    advice::for_ambiguity(row.get(fault.column), is_date)
                );
                Err(ReadError::refused(self.context.name, cause).into())
            }
            _ => self.reject(row, key, reason),
        }
    }

    fn reject(&mut self, row: &Row, key: Option<OfferKey>, reason: String) -> Result<(), Stop> {
        let key = key.or_else(|| Some(self.cells(row).key().ok()??.0));
        let rejection = Rejection { place: self.place(row.number), key, reason, excerpt: row.excerpt() };
        self.sink.reject(rejection).map_err(sink_failed)
    }

    /// Checks that the rows bore out the notation that they were read with, and reports what there is to know.
    pub fn finish(mut self, columns: &[Column], reading: &mut Reading) -> Result<Notation, Stop> {
        if !self.context.is_surveyed && self.notation.settle() && self.has_ambiguous_rows {
            return Err(Stop::Again);
        }
        let Context { name, .. } = self.context;
        if let Some(row) = self.namesakes.first_numbered_row {
            reading.notes.push(format!(
                "{name}: rows that share a name but differ in price or stock have numbered keys, from row {row} on"
            ));
        }
        for source in self.key_sources {
            reading.notes.push(match source {
                KeySource::Column(column) => format!("{name}: rows without a SKU are keyed by the column `{}`", self.plan.labels[column]),
                _ => format!("{name}: rows without a SKU have keys derived from name and variant, so a renamed product is a new offer"),
            });
        }
        for column in columns.iter().filter(|column| column.is_guessed) {
            reading
                .notes
                .push(format!("{name}: `{}` is read as {}, going by its values", column.heading.label, column.field));
        }
        for part in &self.plan.key_parts {
            reading.notes.push(match part.by_label(&self.plan) {
                KeyPart::Column(label) => {
                    format!("{name}: keys include the column `{label}`, since products differ only by it")
                }
                KeyPart::Heading => {
                    format!("{name}: keys include the category heading, since products differ only by it")
                }
            });
        }
        if let Some(column) = self.builder.rounded_column {
            let label = &self.plan.labels[column];
            reading.notes.push(format!(
                "{name}: a spreadsheet has rounded or lost values in the column `{label}`, and those were not taken"
            ));
        }
        if let Some(row) = self.cut_row {
            reading.truncated = Some(format!("{name} ends in the middle of row {row}"));
        }
        Ok(self.notation)
    }
}

fn sink_failed(error: std::io::Error) -> Stop {
    ReadError::Io(error).into()
}
