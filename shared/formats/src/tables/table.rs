//! Takes one table's rows to the sink.

use std::collections::BTreeSet;

use offerline_domain::OfferKey;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cells::{Cells, Fault, KeySource};
use super::columns::{Column, Header, Heading, is_numeric};
use super::keys::KeyPart;
use super::notation::Notation;
use super::offer::OfferBuilder;
use super::plan::Plan;
use super::records::Record;
use super::row::{Kind, Row};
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
    /// The first row of the Shopify product being read.
    product: Row,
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
            product: Row::default(),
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

    fn take(&mut self, row: &mut Row, mut fingerprint: u64, bytes: &[u8]) -> Result<(), Stop> {
        if row.is_unterminated && self.triage.is_cut(&self.plan, row) {
            self.cut_row = Some(row.number);
            row.fault = Some("the file ends in the middle of this row".to_owned());
        }
        if let Some(fault) = row.fault.take() {
            return self.reject(row, fault);
        }
        if row.filled().next().is_none() {
            return Ok(());
        }
        let place = self.place(row.number);
        let is_deletion = self.cells(row).is_deletion();
        let kind = match () {
            () if is_deletion => RowKind::Offer,
            () if self.plan.has(Field::Handle) && !self.inherit(row) => RowKind::Other,
            () => self.triage.kind_of(&self.plan, row),
        };
        let has_value = self.triage.has_value(row);
        if (kind != RowKind::Offer || !has_value) && !is_deletion && self.is_header_again(row)? {
            self.sink.skip(place);
            return Ok(());
        }
        match kind {
            RowKind::Offer => {}
            RowKind::Damaged(reason) => return self.reject(row, reason),
            RowKind::Heading(column) if !self.plan.has(Field::Category) => {
                self.heading = Some(row.get(column).to_owned());
                self.reseed();
                self.sink.skip(place);
                return Ok(());
            }
            RowKind::Heading(_) | RowKind::Other => {
                self.sink.skip(place);
                return Ok(());
            }
        }
        if self.notation.observe(row) {
            self.has_ambiguous_rows = true;
            fingerprint = xxh3_64_with_seed(bytes, self.seeds[1]);
        }
        let cells = Cells { plan: &self.plan, row, heading: self.heading.as_deref() };
        let (key, source) = match cells.key() {
            Ok(Some(found)) => found,
            Ok(None) => return self.reject(row, "the row has no SKU and no name".to_owned()),
            Err(fault) => return self.fail(row, &fault),
        };
        if source != KeySource::Sku {
            self.key_sources.insert(source);
        }
        if is_deletion {
            return self.sink.delete(place, &key).map_err(sink_failed);
        }
        if let Err(fault) = self.builder.build(cells, &self.notation, self.may_lack_cells) {
            return self.fail(row, &fault);
        }
        // Whether a row without a price is an offer depends on the rows around it.
        let fingerprint = Some(fingerprint).filter(|_| self.has_shortcut() && has_value);
        self.sink.offer(place, fingerprint, &key, &self.builder.offer).map_err(sink_failed)
    }

    fn cells<'r>(&'r self, row: &'r Row) -> Cells<'r> {
        Cells { plan: &self.plan, row, heading: self.heading.as_deref() }
    }

    /// Gives a Shopify variant its product's description. Returns false for a row that only adds a picture.
    fn inherit(&mut self, row: &mut Row) -> bool {
        let cells = self.cells(row);
        let is_variant =
            self.triage.has_value(row) || cells.variants().next().is_some() || !cells.get(Field::Sku).is_empty();
        if (is_variant && !cells.get(Field::Name).is_empty())
            || cells.get(Field::Handle) != self.cells(&self.product).get(Field::Handle)
        {
            self.product.clone_from(row);
            return true;
        }
        let shared = [Field::Name, Field::Brand, Field::Category, Field::Description, Field::CharacteristicName];
        for column in shared
            .into_iter()
            .flat_map(|field| self.plan.all(field))
            .filter(|column| *column < row.width())
            .collect::<Vec<_>>()
        {
            if row.get(column).is_empty() {
                row.set(column, self.product.get(column), Kind::Text, false);
            }
        }
        is_variant
    }

    /// Whether the header is repeated here, as on each page of a printed list. Other columns are refused.
    fn is_header_again(&self, row: &Row) -> Result<bool, Stop> {
        if self.may_lack_cells || row.filled().nth(1).is_none() || row.filled().any(|(_, text)| is_numeric(text)) {
            return Ok(false);
        }
        let Some(header) = Header::of_row(row, self.context.mapping) else { return Ok(false) };
        let gist = |heading: &Heading| {
            (
                heading.field(),
                heading.field().filter(|field| field.is_price()).and_then(|_| heading.price_terms(None).currency),
            )
        };
        let is_moved = |(field, column): &(Field, usize)| {
            let (then, now) = (gist(&Heading::new(&self.plan.labels[*column])), header.headings.get(*column).map(gist));
            (field.identifies() || field.is_price_or_stock())
                && now.is_some_and(|now| {
                    now.0.is_some()
                        && then.0.is_some()
                        && (now.0.map(Field::is_price) != then.0.map(Field::is_price)
                            || (!field.is_price() && now.0 != then.0)
                            || (now.1.is_some() && now.1 != then.1))
                })
        };
        if self.plan.columns.iter().any(is_moved) {
            let cause = format_args!(
                "row {} starts another table with other columns; put each table on a sheet or in a file of its own",
                row.number
            );
            return Err(ReadError::refused(self.context.name, cause).into());
        }
        Ok(true)
    }

    fn fail(&mut self, row: &Row, fault: &Fault) -> Result<(), Stop> {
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
            _ => self.reject(row, reason),
        }
    }

    fn reject(&mut self, row: &Row, reason: String) -> Result<(), Stop> {
        let key: Option<OfferKey> = self.cells(row).key().ok().flatten().map(|(key, _)| key);
        let rejection = Rejection { place: self.place(row.number), key, reason, excerpt: row.excerpt() };
        self.sink.reject(rejection).map_err(sink_failed)
    }

    /// Checks that the rows bore out the notation that they were read with, and reports what there is to know.
    pub fn finish(mut self, columns: &[Column], reading: &mut Reading) -> Result<Notation, Stop> {
        if !self.context.is_surveyed && self.notation.settle() && self.has_ambiguous_rows {
            return Err(Stop::Again);
        }
        let Context { name, .. } = self.context;
        if columns.iter().all(|column| !matches!(column.field, Field::Sku | Field::Id | Field::Mpn | Field::Gtin)) {
            self.key_sources.insert(KeySource::NameAndVariant);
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
