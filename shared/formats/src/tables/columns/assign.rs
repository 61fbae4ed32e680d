//! Gives each column one field: the mapping's, else the remembered one, else what its header and values suggest.

use std::collections::{BTreeSet, HashMap};

use super::fit::{Values, is_sum};
use super::heading::{Heading, UNLISTED};
use super::vocabulary::{Meaning, Tag};
use crate::layout::KnownColumn;
use crate::tables::row::Row;
use crate::value::folded;
use crate::{Field, Mapping};

/// Who chose a column's field, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Authority {
    Mapping,
    Memory,
    Header,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub index: usize,
    pub heading: Heading,
    pub field: Field,
    /// The header does not say so; only the values do.
    pub is_guessed: bool,
    authority: Authority,
    rank: u32,
    is_doubtful: bool,
}

impl Column {
    pub fn is_mapped(&self) -> bool {
        self.authority == Authority::Mapping
    }

    fn is_open(&self) -> bool {
        self.authority == Authority::Header
    }

    fn take(&mut self, meaning: Meaning) {
        (self.field, self.rank, self.is_doubtful) = (meaning.field, meaning.rank, meaning.is_doubtful);
    }
}

/// Why columns cannot be assigned.
pub enum Doubt {
    /// This is not a table of offers.
    Lacks(String),
    /// It is one, and leaving it out would lose them.
    Ambiguous(String),
}

/// The columns in order of field and precedence, which does not depend on their order in the file.
pub fn assign(
    headings: Vec<Heading>,
    rows: &[Row],
    mapping: &Mapping,
    known: &[KnownColumn],
) -> Result<Vec<Column>, Doubt> {
    let mut columns = Columns {
        all: headings.into_iter().enumerate().map(|(index, heading)| recognised(index, heading, rows)).collect(),
        rows,
    };
    columns.recall(known);
    columns.apply(mapping).map_err(Doubt::Lacks)?;
    columns.choose_sku();
    columns.find_name();
    // What a source's first file did not need, a column that is added later does not become.
    if known.is_empty() && mapping.columns.is_empty() {
        columns.guess_from_values(mapping.needs_values()).map_err(Doubt::Ambiguous)?;
    }
    columns.check_prices().map_err(Doubt::Ambiguous)?;
    columns.check_handle();
    columns.choose_stock();
    columns.keep_one_of_each();
    columns.sort();
    if !columns.has(Field::identifies) {
        return Err(Doubt::Lacks("no column is known as a SKU or a name".to_owned()));
    }
    if !columns.has(Field::is_price_or_stock) && mapping.needs_values() {
        return Err(Doubt::Lacks("no column is known as a price or stock".to_owned()));
    }
    Ok(columns.all)
}

fn recognised(index: usize, mut heading: Heading, rows: &[Row]) -> Column {
    let suits = |meaning: &&Meaning| !meaning.is_doubtful || Values::of(rows, index).bear_out(**meaning);
    let meaning = heading.meanings.iter().find(suits).copied();
    let field = if heading.label.is_empty() { Field::Ignored } else { Field::Characteristic };
    if heading.label.is_empty() {
        heading.label = format!("column {}", index + 1);
    }
    let mut column = Column {
        index,
        heading,
        field,
        is_guessed: false,
        authority: Authority::Header,
        rank: UNLISTED,
        is_doubtful: true,
    };
    if let Some(meaning) = meaning {
        column.take(meaning);
    }
    column
}

struct Columns<'a> {
    all: Vec<Column>,
    rows: &'a [Row],
}

impl<'a> Columns<'a> {
    fn values(&self, at: usize) -> Values<'a> {
        Values::of(self.rows, self.all[at].index)
    }

    fn has(&self, is_wanted: impl Fn(Field) -> bool) -> bool {
        self.all.iter().any(|column| is_wanted(column.field))
    }

    fn sort(&mut self) {
        let tier = |column: &Column| column.field.is_price().then(|| column.heading.price_terms(None).min_quantity);
        self.all.sort_by_cached_key(|column| {
            (
                column.field,
                column.authority,
                column.rank,
                tier(column),
                column.heading.number(),
                folded(&column.heading.label),
                column.heading.label.clone(),
            )
        });
    }

    /// The positions of a field's columns, the best first. They hold until the next call.
    fn ranked(&mut self, field: Field) -> Vec<usize> {
        self.sort();
        self.positions(|column| column.field == field)
    }

    fn positions(&self, is_wanted: impl Fn(&Column) -> bool) -> Vec<usize> {
        (0..self.all.len()).filter(|at| is_wanted(&self.all[*at])).collect()
    }

    /// The columns whose headers mean nothing to the vocabulary.
    fn unknown(&self) -> Vec<usize> {
        self.positions(|column| column.is_open() && !column.is_guessed && column.heading.meanings.is_empty())
    }

    fn recall(&mut self, known: &[KnownColumn]) {
        let mut by_label: HashMap<String, Vec<&KnownColumn>> = HashMap::new();
        known.iter().rev().for_each(|column| by_label.entry(folded(&column.label)).or_default().push(column));
        for at in 0..self.all.len() {
            let label = &self.all[at].heading.label;
            let Some(alike) = by_label.get_mut(&folded(label)) else { continue };
            // `ID` and `id` may both be there, in any order.
            let exact = alike.iter().rposition(|known| known.label == *label);
            let Some(known) = exact.map(|at| alike.remove(at)).or_else(|| alike.pop()) else { continue };
            let is_outgrown = known.field == Field::Availability && !self.values(at).suit(Field::Availability);
            if !known.is_mapped && known.field != Field::Characteristic && !is_outgrown {
                let column = &mut self.all[at];
                (column.field, column.authority, column.rank) = (known.field, Authority::Memory, known.precedence);
            }
        }
    }

    fn apply(&mut self, mapping: &Mapping) -> Result<(), String> {
        // A field that the mapping names has only the columns that it names.
        for column in self.all.iter_mut().filter(|column| mapping.columns.contains_key(&column.field)) {
            column.field = if column.field.is_price_or_stock() || column.field == Field::Characteristic {
                Field::Ignored
            } else {
                Field::Characteristic
            };
            column.authority = Authority::Mapping;
        }
        let ignored = mapping.ignore.iter().map(|selector| (Field::Ignored, selector));
        for (rank, (field, selector)) in (0..).zip(mapping.named_columns().chain(ignored)) {
            match selector.find(self.all.iter().map(|column| column.heading.label.as_str())) {
                Some(at) => {
                    (self.all[at].field, self.all[at].authority, self.all[at].rank) = (field, Authority::Mapping, rank)
                }
                None if field == Field::Ignored => {}
                None => {
                    return Err(format!("the mapping reads {field} from the column {selector}, which is not there"));
                }
            }
        }
        Ok(())
    }

    /// Gives a column that lost its field the next one that its header may mean.
    fn demote(&mut self, at: usize, otherwise: Field) {
        let (column, values) = (&self.all[at], self.values(at));
        let is_free = |meaning: &&Meaning| {
            meaning.field > column.field && !self.has(|field| field == meaning.field) && values.suit(meaning.field)
        };
        match column.heading.meanings.iter().find(is_free).copied() {
            Some(meaning) => self.all[at].take(meaning),
            None => self.all[at].field = otherwise,
        }
    }

    fn choose_sku(&mut self) {
        let mut skus = self.ranked(Field::Sku);
        let Some(&best) = skus.first() else { return };
        // Where makers' numbers collide, the supplier's own code tells the rows apart.
        let is_long_form = self
            .has(|field| matches!(field, Field::Warehouse | Field::TierQuantity | Field::Seller | Field::ProductType));
        if self.all[best].is_open() && !is_long_form && self.values(best).distinct() < self.values(best).count() {
            let is_unique =
                |values: Values<'_>| values.distinct() == values.count() && values.count() >= self.values(best).count();
            let unique = skus.iter().position(|at| !self.all[*at].is_doubtful && is_unique(self.values(*at)));
            skus[..=unique.unwrap_or(0)].rotate_right(1);
        }
        for &at in &skus[1..] {
            // Once a source has its keys, no other column becomes one.
            let is_spare_key = self.all[skus[0]].is_open()
                && !self.all[at].is_doubtful
                && !self.has(|field| field == Field::Id)
                && self.all[at].rank > self.all[skus[0]].rank;
            if self.all[at].is_open() {
                self.demote(at, if is_spare_key { Field::Id } else { Field::Characteristic });
            }
        }
    }

    fn find_name(&mut self) {
        if self.has(|field| field == Field::Name) {
            return;
        }
        let descriptions = self.positions(|column| column.is_open() && column.field == Field::Description);
        let shortest =
            descriptions.into_iter().min_by_key(|at| (self.values(*at).count() == 0, self.values(*at).mean_chars()));
        if let Some(at) = shortest {
            self.all[at].field = Field::Name;
            return;
        }
        // `Model` on its own is the name where it is in words.
        let is_wordy_sku =
            |at: &usize| self.all[*at].heading.may_be(|field| field == Field::Name) && self.values(*at).have_spaces();
        let wordy_sku =
            self.positions(|column| column.is_open() && column.field == Field::Sku).into_iter().find(is_wordy_sku);
        let wordy = self
            .unknown()
            .into_iter()
            .filter(|at| self.values(*at).look_like_names())
            .max_by_key(|at| self.values(*at).distinct());
        match (wordy_sku, wordy) {
            (Some(at), _) => self.all[at].field = Field::Name,
            (None, Some(at)) => self.guess(at, Field::Name),
            (None, None) => {}
        }
    }

    fn guess(&mut self, at: usize, field: Field) {
        (self.all[at].field, self.all[at].is_guessed) = (field, true);
    }

    /// Looks among the unknown columns for what the table lacks, since reading on without it would be wrong in silence.
    fn guess_from_values(&mut self, needs_prices: bool) -> Result<(), String> {
        let name = self.all.iter().find(|column| column.field == Field::Name).map(|column| column.index);
        let is_sku = |at: &usize| {
            Some(self.all[*at].index) < name && self.values(*at).look_like_skus() && !self.values(*at).suit(Field::Gtin)
        };
        if let Some(at) = self
            .unknown()
            .into_iter()
            .find(is_sku)
            .filter(|_| !self.has(|field| matches!(field, Field::Sku | Field::Mpn | Field::Handle)))
        {
            self.guess(at, Field::Sku);
        }
        if let Some(at) = self
            .unknown()
            .into_iter()
            .find(|at| self.values(*at).suit(Field::Currency))
            .filter(|_| !self.has(|field| field == Field::Currency))
        {
            self.guess(at, Field::Currency);
        }
        if !needs_prices || self.has(|field| matches!(field, Field::Price | Field::ListPrice)) {
            return Ok(());
        }
        if let [at] =
            self.unknown().into_iter().filter(|at| self.values(*at).carry_a_currency()).collect::<Vec<_>>()[..]
        {
            self.guess(at, Field::Price);
            return Ok(());
        }
        let may_be_prices =
            |at: &usize| self.values(*at).look_like_money() || (name.is_some() && self.values(*at).look_like_amounts());
        match self.unknown().into_iter().find(may_be_prices) {
            Some(at) => Err(format!(
                "the column `{}` may hold the prices, but its header does not say so",
                self.all[at].heading.label
            )),
            None => Ok(()),
        }
    }

    /// Outside a Shopify export, a handle is what one holds a thing by.
    fn check_handle(&mut self) {
        let is_shop = self
            .all
            .iter()
            .any(|column| column.field == Field::CharacteristicValue || column.heading.label.starts_with("Variant "));
        for at in self.positions(|column| column.is_open() && column.field == Field::Handle && !is_shop) {
            self.all[at].field = Field::Characteristic;
        }
    }

    fn check_prices(&mut self) -> Result<(), String> {
        // Beside real prices, a column of zeros is not in use, and `Price list` can hold the list's name.
        let is_real = |at: &usize| self.values(*at).suit(Field::Price) && !self.values(*at).are_all(&[0]);
        let is_regular = |at: &usize| matches!(self.all[*at].field, Field::Price | Field::ListPrice);
        let (real, others): (Vec<_>, Vec<_>) =
            self.positions(|column| column.field.is_price()).into_iter().partition(is_real);
        let is_unused = |at: &usize| match self.values(*at) {
            values if values.are_all(&[0]) => is_regular(at) && values.count() > 2,
            _ => self.all[*at].field != Field::Price,
        };
        let unused: Vec<_> = others
            .into_iter()
            .filter(|at| real.iter().any(is_regular) && self.all[*at].is_open() && is_unused(at))
            .collect();
        for at in unused {
            self.all[at].field = Field::Characteristic;
        }
        self.sort();
        if let [first, second, ..] = self.positions(|column| column.field.is_price())[..] {
            let (one, other) = (&self.all[first], &self.all[second]);
            let differ = self.rows.iter().any(|row| row.get(one.index) != row.get(other.index));
            if !one.is_mapped() && one.heading.label == other.heading.label && differ {
                return Err(format!(
                    "columns {} and {} are both headed `{}`",
                    one.index + 1,
                    other.index + 1,
                    one.heading.label
                ));
            }
        }
        Ok(())
    }

    /// Keeps either one column for all stock or one for each warehouse, so that nothing is counted twice.
    fn choose_stock(&mut self) {
        let (mut whole, parts): (Vec<_>, Vec<_>) =
            self.ranked(Field::Stock).into_iter().partition(|at| self.all[*at].heading.warehouse().is_none());
        if self.all.iter().any(|column| column.field == Field::Stock && column.is_mapped()) {
            return;
        }
        // On its own `Склад` is the stock, beside `Остаток` it names the warehouse, and beside `Склад 2` it is one.
        if let Some(place) = whole.iter().position(|at| self.all[*at].heading.may_be(|field| field == Field::Warehouse))
        {
            if whole.len() > 1 && self.all[whole[place]].is_open() {
                self.all[whole.remove(place)].field = Field::Warehouse;
            } else if !parts.is_empty() {
                whole.remove(place);
            }
        }
        let mut dropped = whole.split_off(whole.len().min(1));
        if let (Some(&total), Some(&part)) = (whole.first(), parts.first()) {
            let indexes: Vec<_> = parts.iter().map(|at| self.all[*at].index).collect();
            let (total_column, part_column) = (&self.all[total], &self.all[part]);
            let is_vague = total_column.is_doubtful
                && !total_column.heading.has(&[Tag::Total, Tag::Sum, Tag::Stock])
                && parts.iter().any(|at| !self.values(*at).are_all(&[0, 1]));
            let keeps_parts = total_column.is_open()
                && (!part_column.is_open() || is_vague || is_sum(self.rows, total_column.index, &indexes));
            dropped.extend(if keeps_parts { whole } else { parts });
        }
        for at in dropped {
            self.all[at].field = Field::Ignored;
        }
    }

    /// Leaves each field that holds one value with its best column, and with that one's sequels: `Name 1`, `Name 2`.
    fn keep_one_of_each(&mut self) {
        self.sort();
        let fields: BTreeSet<_> =
            self.all.iter().map(|column| column.field).filter(|field| field.has_one_column()).collect();
        for field in fields {
            let mut rivals = self.positions(|column| column.field == field);
            // An empty column gives way to one with values.
            if rivals.len() > 1 {
                rivals.sort_by_key(|at| {
                    (self.all[*at].authority, self.all[*at].is_open() && self.values(*at).count() == 0)
                });
            }
            for &at in rivals.iter().skip(1) {
                let (best, column) = (&self.all[rivals[0]], &self.all[at]);
                let is_sequel = matches!(field, Field::Name | Field::Category)
                    && best.is_open()
                    && column.rank == best.rank
                    && column.rank != UNLISTED
                    && column.heading.number() > best.heading.number();
                if column.is_open() && !is_sequel {
                    self.all[at].field = if matches!(field, Field::Description | Field::Availability) {
                        Field::Ignored
                    } else {
                        Field::Characteristic
                    };
                }
            }
        }
    }
}
