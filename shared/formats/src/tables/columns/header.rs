//! Finds the header among a table's first rows.

use std::collections::BTreeSet;

use offerline_domain::Currency;

use super::heading::Heading;
use super::vocabulary::Tag;
use crate::tables::row::{Kind, Row};
use crate::{Field, Mapping, Selector, value};

pub const HEADER_SEARCH_ROWS: usize = 120;
/// A letterhead can look like a poor header, so the search goes on this far past the first find.
const LOOK_AHEAD_ROWS: usize = 15;
/// 1C puts the kind of price, its currency, its VAT and the word `Цена` on a row each.
const MOST_HEADER_ROWS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub headings: Vec<Heading>,
    /// The number of its last row. Records start after it.
    pub last_row: u32,
    /// From a title such as `All prices in EUR`.
    pub currency: Option<Currency>,
    /// How many fields it names.
    pub score: usize,
}

impl Header {
    /// The row, or pair of rows, that names the most fields, among them a key and a price or stock.
    pub fn find(rows: &[Row], mapping: &Mapping, expected: Option<&Currency>) -> Option<Self> {
        let (index, mut header) = match mapping.header_row {
            Some(0) => {
                let width = rows.iter().map(Row::width).max()?;
                return Some(Self { headings: vec![Heading::default(); width], ..Self::default() });
            }
            Some(number) => {
                let index = rows.iter().position(|row| row.number == number)?;
                (index, Self::at(rows, index, mapping))
            }
            None => Self::best(rows, mapping)?,
        };
        header.currency = title_currency(&rows[..index], expected);
        Some(header)
    }

    /// The header that one row would be, if it names enough.
    pub fn of_row(row: &Row, mapping: &Mapping) -> Option<Self> {
        Self::best(std::slice::from_ref(row), mapping).map(|(_, header)| header)
    }

    fn best(rows: &[Row], mapping: &Mapping) -> Option<(usize, Self)> {
        let mut best: Option<(usize, Self)> = None;
        for (index, row) in rows.iter().enumerate().take(HEADER_SEARCH_ROWS) {
            if best.as_ref().is_some_and(|(found, _)| index > found + LOOK_AHEAD_ROWS) {
                break;
            }
            let numbers = row.filled().filter(|(_, text)| is_numeric(text)).count();
            if row.filled().count() < 2 || (numbers > 0 && best.is_some()) {
                continue;
            }
            let header = Self::at(rows, index, mapping);
            if header.score > numbers
                && header.is_enough(mapping)
                && best.as_ref().is_none_or(|(_, best)| header.score > best.score)
            {
                best = Some((index, header));
            }
        }
        best
    }

    fn at(rows: &[Row], index: usize, mapping: &Mapping) -> Self {
        let row = &rows[index];
        let mut header = Self::of_headings(headings_of(row), mapping);
        header.last_row = row.number;
        let is_next_to = |upper: &Row, lower: &Row| upper.number + 1 == lower.number;
        let mut upper = row.clone();
        for below in rows[index + 1..].iter().take(MOST_HEADER_ROWS - 1) {
            if !is_next_to(&upper, below) || !is_second_row(&header.headings, below) {
                break;
            }
            header = Self { last_row: below.number, ..Self::of_headings(stacked(&upper, below, true), mapping) };
            upper.start(below.number, "");
            header.headings.iter().for_each(|heading| upper.push(&heading.label, Kind::Text));
        }
        if header.last_row > row.number {
            return header;
        }
        let is_group_row = |above: &&Row| {
            let is_over_a_gap = above.filled().any(|(column, _)| row.own(column).is_empty());
            let is_group =
                above.filled().any(|(column, text)| column > 0 && Heading::new(text).may_be(Field::is_price_or_stock));
            is_next_to(above, row)
                && (is_over_a_gap || is_group || is_repeated_price(&header.headings))
                && above.filled().all(|(_, text)| !is_numeric(text))
        };
        match rows[..index].last().filter(is_group_row) {
            Some(above) => Self { last_row: row.number, ..Self::of_headings(stacked(above, row, false), mapping) },
            None => header,
        }
    }

    pub fn of_headings(headings: Vec<Heading>, mapping: &Mapping) -> Self {
        let mut header = Self { headings, ..Self::default() };
        header.score = header.named_fields(mapping).len();
        header
    }

    fn named_fields(&self, mapping: &Mapping) -> BTreeSet<Field> {
        let labels = self.headings.iter().map(|heading| heading.label.as_str());
        let mapped = mapping
            .named_columns()
            .filter(|(_, column)| matches!(column, Selector::Name(_)) && column.find(labels.clone()).is_some());
        self.headings.iter().filter_map(Heading::field).chain(mapped.map(|(field, _)| field)).collect()
    }

    pub fn is_enough(&self, mapping: &Mapping) -> bool {
        let mut fields = self.named_fields(mapping);
        fields.extend(
            mapping.named_columns().filter(|(_, column)| matches!(column, Selector::Number(_))).map(|(field, _)| field),
        );
        let has_key = fields.iter().any(|field| field.identifies() || *field == Field::Description);
        let has_values = fields.iter().any(|field| field.is_price_or_stock())
            || self.headings.iter().any(|heading| heading.may_be(Field::is_stock));
        has_key && (has_values || (!mapping.needs_values() && self.score >= 2))
    }
}

/// Whether it is a number or an amount of money.
pub fn is_numeric(text: &str) -> bool {
    text.len() <= 40
        && value::has_digit(text)
        && value::price(text.trim_start_matches('-'), Some(value::DecimalMark::Point), None).is_ok()
}

fn heading_of(text: &str) -> Heading {
    let mut heading = Heading::new(text);
    if is_numeric(text) {
        heading.meanings.clear();
    }
    heading
}

fn headings_of(row: &Row) -> Vec<Heading> {
    (0..row.width()).map(|column| heading_of(row.get(column))).collect()
}

/// 1C writes `Цена` under the name of each kind of price.
fn is_repeated_price(headings: &[Heading]) -> bool {
    let prices: Vec<_> =
        headings.iter().filter(|heading| heading.may_be(Field::is_price)).map(|heading| &heading.label).collect();
    prices.iter().collect::<BTreeSet<_>>().len() < prices.len()
}

/// Whether `below` carries on the header with units, warehouses or kinds of price. It has no key, so it is no offer.
fn is_second_row(headings: &[Heading], below: &Row) -> bool {
    let is_blank = |column: usize| headings.get(column).is_none_or(|heading| heading.label.is_empty());
    let over = |column: usize| headings.iter().take(column + 1).rfind(|heading| !heading.label.is_empty());
    let is_under = |column, is_wanted: fn(Field) -> bool| over(column).is_some_and(|heading| heading.may_be(is_wanted));
    let is_spanned = |column: usize| is_blank(column) || (is_blank(column + 1) && !below.own(column + 1).is_empty());
    let is_subheading = |(column, text): (usize, &str)| match text {
        _ if is_under(column, Field::identifies) => {
            is_blank(column) || heading_of(text).may_be(Field::identifies) && is_spanned(column)
        }
        _ => !is_numeric(text) || (is_spanned(column) && is_under(column, Field::is_price)),
    };
    let says_more = |(column, text)| {
        is_under(column, Field::is_price_or_stock) || heading_of(text).may_be(Field::is_price_or_stock)
    };
    below.filled().all(is_subheading) && below.filled().any(says_more)
}

/// Joins two rows. An upper cell spans the blank ones to its right.
fn stacked(upper: &Row, lower: &Row, is_upper_main: bool) -> Vec<Heading> {
    let mut group = "";
    let join = |column| {
        let (above, below) = (upper.own(column), lower.own(column));
        if !above.is_empty() || below.is_empty() {
            group = if below.is_empty() { "" } else { above };
        }
        if group.is_empty() || below.is_empty() {
            return heading_of(if below.is_empty() { above } else { below });
        }
        let (outer, inner) = (heading_of(group), heading_of(below));
        let is_valued = |heading: &Heading| heading.may_be(Field::is_price_or_stock);
        // Under `Price`, bare numbers are the quantities that tiers start from.
        let joined = if is_numeric(below) {
            Heading::new(&format!("{group} {below}+"))
        } else {
            Heading::new(&format!("{group} {below}"))
        };
        let stands_alone =
            inner.meanings.first().is_some_and(|meaning| !meaning.is_doubtful || meaning.field.qualifies_prices())
                && !is_valued(&inner)
                && !inner.may_be(|field| field == Field::Warehouse);
        let is_main = is_upper_main && !above.is_empty() && outer.field().is_some() && !inner.may_be(Field::identifies);
        match () {
            () if is_valued(&joined) && (is_main || !stands_alone) && (is_valued(&outer) || is_valued(&inner)) => {
                joined
            }
            () if is_main && !(stands_alone && is_valued(&outer)) => outer,
            () => inner,
        }
    };
    (0..upper.width().max(lower.width())).map(join).collect()
}

fn title_currency(titles: &[Row], expected: Option<&Currency>) -> Option<Currency> {
    let named = titles.iter().filter_map(|row| {
        let text = row.filled().map(|(_, text)| text).collect::<Vec<_>>().join(" ");
        let is_about_prices = super::words_of(&text)
            .iter()
            .any(|word| word.is(&[Tag::Price]) || Heading::new(&word.written).field() == Some(Field::Currency));
        // A sum of money or a rate of exchange says nothing about the column.
        let words: Vec<_> = text.split_whitespace().collect();
        let at = (0..words.len()).filter(|at| value::currency_in(words[*at], expected).is_some()).collect::<Vec<_>>();
        let [at] = at[..] else { return None };
        let is_amount = value::has_digit(words[at]) || (at > 0 && is_numeric(words[at - 1]));
        value::currency_in(&text, expected)
            .filter(|_| is_about_prices && !is_amount && words[at].trim_end_matches('.') != "р")
    });
    let named: BTreeSet<_> = named.collect();
    named.first().filter(|_| named.len() == 1).cloned()
}
