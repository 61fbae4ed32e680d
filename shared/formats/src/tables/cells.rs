//! One row's cells, read by field.

use offerline_domain::{Gtin, OfferKey, Text};
use xxhash_rust::xxh3::xxh3_64;

use super::columns::{Tag, words_of};
use super::notation::Notation;
use super::plan::Plan;
use super::row::Row;
use crate::Field;
use crate::value::{self, ValueError};

/// A cell that makes its row unreadable.
#[derive(Debug)]
pub struct Fault {
    pub column: usize,
    pub error: ValueError,
}

pub trait InColumn<T> {
    fn in_column(self, column: usize) -> Result<T, Fault>;
}

impl<T> InColumn<T> for Result<T, ValueError> {
    fn in_column(self, column: usize) -> Result<T, Fault> {
        self.map_err(|error| Fault { column, error })
    }
}

/// What a row's key was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeySource {
    Sku,
    Column(usize),
    NameAndVariant,
}

#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub plan: &'a Plan,
    pub notation: &'a Notation,
    pub row: &'a Row,
}

impl<'a> Cells<'a> {
    pub fn get(self, field: Field) -> &'a str {
        self.plan.first(field).map_or("", |column| self.row.get(column))
    }

    pub fn filled(self, field: Field) -> impl Iterator<Item = &'a str> {
        self.plan.all(field).map(move |column| self.row.get(column)).filter(|text| !text.is_empty())
    }

    /// Shopify gives a product without options the one option `Default Title`.
    pub fn variants(self) -> impl Iterator<Item = &'a str> {
        self.plan
            .variants
            .iter()
            .map(move |column| self.row.get(*column))
            .filter(|text| !text.is_empty() && *text != "Default Title")
    }

    pub fn is_deletion(self) -> bool {
        self.filled(Field::Delete).any(|text| value::flag(text) == Some(true) || says_delete(text))
            || self.filled(Field::Action).any(says_delete)
    }

    /// `None` if the row has nothing to make a key from.
    pub fn key(self) -> Result<Option<(OfferKey, KeySource)>, Fault> {
        let key = |sku: &str, column| value::key(sku, Some(self.get(Field::Seller))).in_column(column);
        let is_given = |column: &usize| !self.row.get(*column).is_empty() && !value::is_dash(self.row.get(*column));
        if let Some(column) = self.plan.all(Field::Sku).find(is_given) {
            let sku = match self.plan.all(Field::Sku).nth(1) {
                None => key(self.row.get(column), column)?,
                Some(_) => key(&self.filled(Field::Sku).collect::<Vec<_>>().join(" / "), column)?,
            };
            return Ok(Some((sku, KeySource::Sku)));
        }
        // In a table with SKUs or handles, a maker's number is not known to be unique.
        let is_named_only = self.plan.has(Field::Sku) || self.plan.has(Field::Handle);
        let gtin = self
            .plan
            .all(Field::Gtin)
            .filter(|column| Gtin::parse(self.row.get(*column)).is_some() || !self.plan.has(Field::Name));
        let others = self.plan.all(Field::Mpn).chain(gtin).filter(|_| !is_named_only);
        if let Some(column) = self.plan.all(Field::Id).chain(others).find(is_given) {
            return Ok(Some((key(self.row.get(column), column)?, KeySource::Column(column))));
        }
        let names = if self.get(Field::Handle).is_empty() { Field::Name } else { Field::Handle };
        let Some(name) = self.filled(names).next() else { return Ok(None) };
        let brand = self.filled(Field::Brand).filter(|brand| !name.contains(brand));
        let parts: Vec<_> = brand.chain(self.filled(names)).chain(self.variants()).collect();
        let column = self.plan.first(Field::Name).unwrap_or_default();
        Ok(Some((key(&derived_sku(&parts), column)?, KeySource::NameAndVariant)))
    }
}

fn says_delete(text: &str) -> bool {
    matches!(&words_of(text)[..], [word] if word.is(&[Tag::Delete]))
}

/// A long name is cut short, and a hash of all of it keeps the key unique.
fn derived_sku(parts: &[&str]) -> Text {
    const LONGEST_CHARS: usize = 200;
    let whole = value::tidy(&parts.join(" / ")).split_whitespace().collect::<Vec<_>>().join(" ");
    match crate::text::shortened(&whole, LONGEST_CHARS) {
        short if short == whole => whole.into(),
        short => format!("{short}{:016x}", xxh3_64(whole.as_bytes())).into(),
    }
}
