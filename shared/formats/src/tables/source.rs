//! What CSV files, sheets, JSON and XML have in common: they are rows under a header.

use encoding_rs::Encoding;
use offerline_domain::Currency;

use super::columns::{Column, Doubt, Header, Heading, Values, assign};
use super::notation::Notation;
use super::plan::Plan;
use super::row::Row;
use super::table::{Context, Table};
use super::triage::Triage;
use super::{Stop, advice, keys, refusal};
use crate::layout::{KnownColumn, KnownTable};
use crate::{Field, ReadError, ReadOptions, Reading, Sink, limits};

pub const SAMPLE_ROWS: usize = 1000;
pub const SAMPLE_BYTES: usize = 1 << 20;

/// A table's first rows, from which its columns are recognised.
#[derive(Default)]
pub struct Sample {
    pub rows: Vec<Row>,
    pub is_whole: bool,
    pub separator: Option<u8>,
    /// The encoding of raw records.
    pub encoding: Option<&'static Encoding>,
    /// In JSON and XML, the paths that stand for a header.
    pub paths: Option<Vec<Heading>>,
    /// One that is stated outside the rows, for all of them.
    pub currency: Option<Currency>,
}

impl Sample {
    pub fn of(source: &mut (impl Source + ?Sized)) -> Result<Self, Stop> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        let outcome = source.rows(&mut |row| {
            if rows.len() == SAMPLE_ROWS || (bytes > SAMPLE_BYTES && rows.len() > 1) {
                return Err(Stop::Enough);
            }
            bytes += row.bytes();
            rows.push(row.clone());
            Ok(())
        });
        match outcome {
            Ok(()) | Err(Stop::Enough) => Ok(Self { rows, is_whole: outcome.is_ok(), ..Self::default() }),
            Err(stop) => Err(stop),
        }
    }
}

pub trait Source {
    fn format(&self) -> &'static str;

    /// Goes through all rows from the start, the header's too.
    fn rows(&mut self, each: &mut dyn FnMut(&mut Row) -> Result<(), Stop>) -> Result<(), Stop>;

    fn sample(&mut self) -> Result<Sample, Stop> {
        Sample::of(self)
    }

    /// Gives all rows to `table`, by the quickest way that the format has.
    fn feed(&mut self, table: &mut Table<'_>) -> Result<(), Stop> {
        self.rows(&mut |row| table.take_row(row))
    }

    /// Whether the first rows of a column hold formulas.
    fn has_formulas(&mut self, _column: usize) -> Result<bool, ReadError> {
        Ok(false)
    }

    /// Why the source looks cut off, once it is read.
    fn truncation(&self) -> Option<String> {
        None
    }
}

/// Recognises one table's columns and reads its rows.
pub fn read_table(
    source: &mut dyn Source,
    mut context: Context<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), Stop> {
    let mut sample = source.sample()?;
    if sample.rows.iter().any(|row| row.width() > limits::COLUMNS) {
        return Err(
            ReadError::refused(context.name, format_args!("is past the limit of {} columns", limits::COLUMNS)).into()
        );
    }
    if sample.rows.iter().all(|row| row.filled().next().is_none()) {
        return Err(Stop::NoTable { cause: "is empty".to_owned(), advice: None });
    }
    let header = match &sample.paths {
        Some(paths) => {
            Some(Header { currency: sample.currency.clone(), ..Header::of_headings(paths.clone(), options.mapping) })
        }
        None => Header::find(&sample.rows, options.mapping, options.currency),
    };
    let Some(Header { headings, last_row, currency, .. }) = header else {
        let cause = "no row is a header that names a SKU or a name, and a price or stock".to_owned();
        return Err(no_table(cause, &sample, context));
    };
    let body = sample.rows.partition_point(|row| row.number <= last_row);
    let section = reading.sections[usize::from(context.place.file)].get(usize::from(context.place.section)).cloned();
    let labels = headings.iter().map(|heading| heading.label.as_str());
    let remembered =
        options.remembered.and_then(|layout| layout.table_like(section.as_deref().unwrap_or_default(), labels));
    let known = remembered.map_or(&[][..], |table| &table.columns);
    let columns = assign(headings, &sample.rows[body..], options.mapping, known).map_err(|doubt| match doubt {
        Doubt::Lacks(cause) => no_table(cause, &sample, context),
        Doubt::Ambiguous(cause) => refusal(context.name, &cause, advice::for_columns(&sample)),
    })?;
    sample.rows.drain(..body);

    let mut plan = Plan::new(&columns, currency.as_ref().or(options.currency));
    if let Some(price) = plan.prices.first().filter(|price| Values::of(&sample.rows, price.index).count() == 0)
        && source.has_formulas(price.index)?
    {
        let cause = format!(
            "the formulas in the column `{}` have no results; open the file in a spreadsheet program and save it",
            plan.labels[price.index]
        );
        return Err(refusal(context.name, &cause, None));
    }
    let triage = Triage::new(&plan, &sample);
    plan.key_parts = match remembered {
        _ if options.mapping.columns.contains_key(&Field::Sku)
            || options.mapping.columns.contains_key(&Field::Variant) =>
        {
            Vec::new()
        }
        Some(table) => table.key_parts.iter().filter_map(|part| part.within(&plan)).collect(),
        None => keys::needed_parts(&plan, &triage, &sample.rows),
    };
    let key_parts = plan.key_parts.iter().map(|part| part.by_label(&plan)).collect();
    let mut notation = Notation::new(&columns, options.mapping, known);
    if context.is_surveyed && !sample.is_whole {
        source.rows(&mut |row| {
            if row.number > last_row {
                notation.observe(row);
            }
            Ok(())
        })?;
    }
    for row in &sample.rows {
        notation.observe(row);
    }
    notation.settle();
    context.is_surveyed |= sample.is_whole;

    let shop = [(Field::Handle, "shopify"), (Field::ProductType, "woocommerce")]
        .into_iter()
        .find(|(field, _)| plan.has(*field));
    let mut table = Table::new(context, &sample, last_row, (plan, triage), notation, sink);
    source.feed(&mut table)?;
    let notation = table.finish(&columns, reading)?;
    if reading.format.is_empty() {
        reading.format = shop.map_or(source.format(), |(_, shop)| shop).to_owned();
    }
    reading.truncated = source.truncation().or(reading.truncated.take());
    let columns = known_columns(&columns, &notation, sample.paths.is_some());
    reading.layout.add_table(KnownTable { names: section.into_iter().collect(), columns, key_parts });
    Ok(())
}

/// A long list of names and money is not left out of a delivery with only a note, even where other tables are read.
fn no_table(cause: String, sample: &Sample, context: Context<'_>) -> Stop {
    const LONG_LIST_ROWS: usize = 20;
    let width = sample.rows.iter().map(Row::width).max().unwrap_or(0);
    let columns: Vec<_> = (0..width)
        .map(|column| Values::of(&sample.rows, column))
        .filter(|values| values.count() >= LONG_LIST_ROWS)
        .collect();
    let is_price_list = columns.iter().any(Values::look_like_names)
        && columns.iter().any(|values| values.look_like_money() || values.carry_a_currency());
    let advice = advice::for_columns(sample);
    if is_price_list { refusal(context.name, &cause, advice) } else { Stop::NoTable { cause, advice } }
}

/// In the order of the file.
fn known_columns(columns: &[Column], notation: &Notation, are_paths: bool) -> Vec<KnownColumn> {
    let main_price = columns.iter().position(|column| column.field.is_price());
    let mut known: Vec<_> = (columns.iter().enumerate())
        .map(|(place, column)| {
            let precedence = place - columns.partition_point(|other| other.field < column.field);
            let is_core =
                precedence == 0 && matches!(column.field, Field::Sku | Field::Name | Field::Stock | Field::Currency);
            let known = KnownColumn {
                label: column.heading.label.clone(),
                field: column.field,
                precedence: precedence as u32,
                is_mapped: column.is_mapped(),
                is_optional: are_paths && !is_core && main_price != Some(place),
                convention: notation.assumed()[column.index],
            };
            (column.index, known)
        })
        .collect();
    known.sort_by_key(|(index, _)| *index);
    known.into_iter().map(|(_, known)| known).collect()
}
