//! One row's cells, read by field.

use offerline_domain::{Gtin, OfferKey, Text};
use xxhash_rust::xxh3::xxh3_64;

use super::columns::{Tag, words_of};
use super::keys::KeyPart;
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
    pub row: &'a Row,
    /// The category heading that the row stands under.
    pub heading: Option<&'a str>,
}

impl<'a> Cells<'a> {
    #[inline]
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
        // A variant is in every derived key already, and nothing else is ever added to a SKU.
        let is_variant =
            |part: &KeyPart| matches!(part, KeyPart::Column(column) if self.plan.variants.contains(column));
        let parts = |are_variants: bool| {
            let parts = self.plan.key_parts.iter().filter(move |part| is_variant(part) == are_variants);
            parts.map(|part| part.text(self.row, self.heading.unwrap_or_default())).filter(|text| !text.is_empty())
        };
        let with_variants = |column: usize, more: &[&str]| match self.plan.key_parts.is_empty() && more.is_empty() {
            true => key(self.row.get(column), column),
            false => {
                let sku = key(self.row.get(column), column)?.sku;
                key(
                    &[sku.as_str()]
                        .into_iter()
                        .chain(more.iter().copied())
                        .chain(parts(true).map(|text| -> &str { text }))
                        .collect::<Vec<_>>()
                        .join(" / "),
                    column,
                )
            }
        };
        let mut skus = self.plan.all(Field::Sku).filter(is_given);
        if let Some(column) = skus.next() {
            let more: Vec<_> = skus.map(|column| self.row.get(column)).collect();
            return Ok(Some((with_variants(column, &more)?, KeySource::Sku)));
        }
        // In a table with SKUs or handles, a maker's number is not known to be unique.
        let is_named_only = self.plan.has(Field::Sku) || self.plan.has(Field::Handle);
        let gtin = self
            .plan
            .all(Field::Gtin)
            .filter(|column| Gtin::parse(self.row.get(*column)).is_some() || !self.plan.has(Field::Name));
        let others = self.plan.all(Field::Mpn).chain(gtin).filter(|_| !is_named_only);
        if let Some(column) = self.plan.all(Field::Id).chain(others).find(is_given) {
            return Ok(Some((with_variants(column, &[])?, KeySource::Column(column))));
        }
        let names = if self.get(Field::Handle).is_empty() { Field::Name } else { Field::Handle };
        let Some(name) = self.filled(names).next() else { return Ok(None) };
        let brand = self.filled(Field::Brand).filter(|brand| !name.contains(brand));
        let parts: Vec<_> = brand.chain(self.filled(names)).chain(self.variants()).chain(parts(false)).collect();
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
    let whole = parts.join(" / ").split_whitespace().collect::<Vec<_>>().join(" ");
    match crate::text::shortened(&whole, LONGEST_CHARS) {
        short if short == whole => whole.into(),
        short => format!("{short}{:016x}", xxh3_64(whole.as_bytes())).into(),
    }
}
