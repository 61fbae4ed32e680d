//! Tells offers from the other rows that people put in a table: category headings, totals, footnotes, damaged lines.

use std::collections::BTreeMap;

use super::Sample;
use super::columns::{Heading, Tag, Word, is_code, words_of};
use super::plan::Plan;
use super::row::Row;
use crate::{Field, value};

/// Fewer priced rows than this do not show what the table's offers look like.
const MIN_ROWS_FOR_HABITS: usize = 20;

#[derive(Debug, PartialEq, Eq)]
pub enum RowKind {
    Offer,
    /// The column that holds its text.
    Heading(usize),
    Other,
    Damaged(String),
}

/// What the offers in the sample have in common.
pub struct Triage {
    /// JSON and XML hold nothing but records.
    is_all_offers: bool,
    /// The columns of prices, or of stock in a table without prices.
    valued: Vec<usize>,
    /// Columns such as the unit that offers always fill, and headings do not.
    always_filled: Vec<usize>,
    has_skus: bool,
    /// The classes of characters in the offers' SKUs, if there are enough of them to tell.
    sku_classes: Option<u8>,
    /// In a text file: the cells in a row, unless rows often differ.
    usual_width: Option<usize>,
    /// In a text file: the columns that may hold values.
    max_width: Option<usize>,
}

impl Triage {
    pub fn new(plan: &Plan, sample: &Sample) -> Self {
        let Sample { rows, separator, .. } = sample;
        let separator = *separator;
        let is_valued = |field: Field| if plan.prices.is_empty() { field.is_stock() } else { field.is_price() };
        let valued: Vec<_> =
            plan.columns.iter().filter(|(field, _)| is_valued(*field)).map(|(_, index)| *index).collect();
        let offers: Vec<_> =
            rows.iter().filter(|row| valued.iter().any(|column| !row.own(*column).is_empty())).collect();
        let is_habit = |column: &usize| {
            !offers.is_empty()
                && offers.iter().filter(|row| !row.get(*column).is_empty()).count() * 20 >= offers.len() * 19
        };
        let has_habits = offers.len() >= MIN_ROWS_FOR_HABITS;
        let telling =
            [Field::Unit, Field::Brand, Field::Category, Field::Gtin].into_iter().filter_map(|field| plan.first(field));
        let sku = plan.first(Field::Sku);

        let mut widths = BTreeMap::from([(plan.labels.len(), 0)]);
        offers.iter().for_each(|row| *widths.entry(row.width()).or_default() += 1);
        let commonest = widths.iter().max_by_key(|(width, count)| (**count, **width == plan.labels.len()));
        let (width, count) = commonest.map_or((0, 0), |(width, count)| (*width, *count));
        // Some programs leave out, or pad with, empty cells at the end of a row.
        let is_often = |rows: usize| rows >= 2.max(offers.len() / 20);
        let padded = offers.iter().filter(|row| row.width() > width && row.get(row.width() - 1).is_empty()).count();
        let is_ragged = is_often(widths.range(..width).map(|(_, rows)| rows).sum())
            || is_often(padded)
            || (width < plan.labels.len() && count < offers.len());
        // With commas between cells, a cell too many in every row is what unquoted decimal commas look like.
        let has_unnamed_columns = !is_ragged && separator != Some(b',');
        Self {
            is_all_offers: sample.paths.is_some(),
            valued,
            always_filled: telling.filter(|column| has_habits && is_habit(column)).collect(),
            has_skus: sku.as_ref().is_some_and(is_habit),
            sku_classes: sku
                .filter(|_| has_habits)
                .map(|sku| offers.iter().fold(0, |all, row| all | classes(row.get(sku)))),
            usual_width: separator.filter(|_| !is_ragged).map(|_| width),
            max_width: separator
                .map(|_| if has_unnamed_columns { width.max(plan.labels.len()) } else { plan.labels.len() }),
        }
    }

    pub fn has_value(&self, row: &Row) -> bool {
        // In a table with neither prices nor stock, a heading is told by standing alone.
        let is_listed = self.valued.is_empty() && row.filled().nth(1).is_some();
        is_listed || self.valued.iter().any(|column| !row.get(*column).is_empty())
    }

    pub fn kind_of(&self, plan: &Plan, row: &Row) -> RowKind {
        let cell = |field| plan.first(field).map_or("", |column| row.get(column));
        let sku = Some(cell(Field::Sku)).filter(|sku| !sku.is_empty()).unwrap_or_else(|| cell(Field::Id));
        if ["variable", "grouped"].iter().any(|parent| cell(Field::ProductType).starts_with(parent)) {
            return RowKind::Other;
        }
        let has_value = self.has_value(row);
        let kind = match sku {
            _ if self.is_all_offers => RowKind::Offer,
            _ if numbers_the_columns(row) || is_total_row(plan, row, sku) => RowKind::Other,
            _ if has_value => self.kind_with_value(plan, row, sku),
            _ => self.kind_without_value(plan, row, sku),
        };
        match kind {
            RowKind::Offer => self.damage(plan, row).map_or(kind, RowKind::Damaged),
            kind => kind,
        }
    }

    /// A heading can have the word `Price`, or a formula's zero, where offers have their price.
    fn kind_with_value(&self, plan: &Plan, row: &Row, sku: &str) -> RowKind {
        // Where a merged cell starts a row higher or ends a row lower than its neighbours, there is no new offer.
        let is_telling = |field: Field| field.identifies() || field.is_price_or_stock() || field == Field::Variant;
        if !plan.columns.iter().any(|(field, column)| is_telling(*field) && !row.own(*column).is_empty()) {
            return RowKind::Other;
        }
        let values = || self.valued.iter().map(|column| row.get(*column)).filter(|text| !text.is_empty());
        let text = values().next().unwrap_or("1");
        let is_word = !value::has_digit(text);
        let is_price_word = is_word
            && value::price(text, None, None).is_err()
            && Heading::new(text).has(&[Tag::Price, Tag::SecondPrice]);
        let is_filler = sku.is_empty()
            && self.has_skus
            && self.sku_classes.is_some()
            && values().all(|text| text == "0" || value::is_dash(text));
        match plan.first(Field::Name).filter(|column| !row.get(*column).is_empty()) {
            _ if is_word && is_keyless(plan, row) && !value::is_error_cell(text) => RowKind::Other,
            Some(name) if (is_price_word && !is_code(sku)) || is_filler => RowKind::Heading(name),
            _ => RowKind::Offer,
        }
    }

    fn kind_without_value(&self, plan: &Plan, row: &Row, sku: &str) -> RowKind {
        let Some((first, _)) = row.filled().next() else { return RowKind::Other };
        let name = plan.first(Field::Name).filter(|column| !row.own(*column).is_empty());
        let is_alone = row.filled().nth(1).is_none();
        let has_stock = plan.columns.iter().any(|(field, column)| field.is_stock() && !row.get(*column).is_empty());
        let lacks_habits =
            !self.always_filled.is_empty() && self.always_filled.iter().all(|column| row.get(*column).is_empty());
        let is_odd_sku = self.sku_classes.is_some_and(|usual| classes(sku) & !usual != 0);
        let heading = RowKind::Heading(name.unwrap_or(first));
        if sku.is_empty() {
            let has_key = [Field::Name, Field::Mpn, Field::Gtin]
                .into_iter()
                .filter_map(|field| plan.first(field))
                .any(|column| !row.own(column).is_empty());
            let says_more = row
                .filled()
                .any(|(column, _)| Some(column) != name && !plan.all(Field::Ignored).any(|ignored| ignored == column));
            return match () {
                () if is_alone => heading,
                () if !has_key => RowKind::Other,
                () if self.has_skus || lacks_habits || !says_more => heading,
                () => RowKind::Offer,
            };
        }
        if is_alone {
            return match () {
                () if !is_code(sku) || sku.contains(' ') || is_odd_sku => heading,
                () if plan.has(Field::Name) => RowKind::Damaged("the row has only a SKU".to_owned()),
                () => RowKind::Offer,
            };
        }
        let is_bare = !has_stock && name.is_some() && row.filled().nth(2).is_none();
        match () {
            () if is_bare && is_odd_sku => RowKind::Heading(plan.first(Field::Sku).unwrap_or(first)),
            () if is_bare && lacks_habits && self.damage(plan, row).is_none() => heading,
            () => RowKind::Offer,
        }
    }

    /// A row with too few or too many cells has its values under the wrong headers.
    fn damage(&self, plan: &Plan, row: &Row) -> Option<String> {
        let overflows = (self.max_width?..row.width()).any(|column| !row.get(column).is_empty());
        let is_off = self.usual_width.is_some_and(|usual| usual != row.width()) && row.width() != plan.labels.len();
        (overflows || is_off)
            .then(|| format!("the row has {} cells, and the header has {}", row.width(), plan.labels.len()))
    }

    /// Whether a text file's last row, which has no line end, stops before its last cell.
    pub fn is_cut(&self, plan: &Plan, row: &Row) -> bool {
        let needed = self
            .usual_width
            .map_or_else(|| self.valued.iter().max().map_or(0, |last| last + 1), |usual| usual.min(plan.labels.len()));
        let is_footnote = match row.filled().collect::<Vec<_>>()[..] {
            [] => row.width() == 1,
            [(_, text)] if row.width() == 1 => {
                text.starts_with(['*', '#', '`', '\u{1A}'])
                    || is_total(text)
                    || (plan.first(Field::Sku) == Some(0) && text.contains(' ') && !is_code(text))
            }
            _ => row.filled().any(|(_, text)| is_total(text)),
        };
        row.fault.is_some() || (row.width() < needed && !is_footnote)
    }
}

fn is_keyless(plan: &Plan, row: &Row) -> bool {
    plan.columns.iter().all(|(field, column)| !field.identifies() || row.get(*column).is_empty())
}

fn is_total_row(plan: &Plan, row: &Row, sku: &str) -> bool {
    if !sku.is_empty() {
        return !value::has_digit(sku) && is_total(sku);
    }
    let is_keyless = is_keyless(plan, row);
    let may_say_so = |(place, (column, _)): &(usize, (usize, &str))| {
        is_keyless
            || Some(*column) == plan.first(Field::Name)
            || (*place == 0 && Some(*column) != plan.first(Field::Brand))
    };
    row.filled().enumerate().filter(may_say_so).any(|(_, (_, text))| is_total(text))
}

/// `Total`, `Grand total:` or `Итого по разделу`, but not the oil `Total Quartz`.
fn is_total(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    if text.is_empty()
        || !(words_of(first_word)
            .iter()
            .any(|word| word.is(&[Tag::Total, Tag::Sum]) || word.folded == "sous" || word.folded == "sub"))
    {
        return false;
    }
    let words = words_of(text);
    let is_plain = |word: &Word| {
        word.is(&[Tag::Total, Tag::Sum, Tag::Filler, Tag::ExVat, Tag::WithVat, Tag::Price, Tag::Count])
            || value::currency_in(&word.written, None).is_some()
    };
    words[0].is(&[Tag::Sum]) || text.contains(':') || words.iter().all(is_plain)
}

/// Printed forms number their columns 1, 2, 3 under the header.
fn numbers_the_columns(row: &Row) -> bool {
    row.filled().zip(1_u16..=u16::MAX).all(|((_, text), number)| text.len() <= 2 && text.parse() == Ok(number))
        && row.filled().nth(2).is_some()
}

fn classes(text: &str) -> u8 {
    text.chars().fold(0, |all, c| all | u8::from(c.is_alphabetic()) | u8::from(c == ' ') << 1 | u8::from(c == '_') << 2)
}
