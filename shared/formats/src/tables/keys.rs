//! Widens the key of a table whose names or SKUs are shared by different products.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use offerline_domain::OfferKey;
use serde::{Deserialize, Serialize};

use super::cells::{Cells, KeySource};
use super::plan::Plan;
use super::row::Row;
use super::triage::{RowKind, Triage};
use crate::Field;

const MOST_PARTS: usize = 4;
const MOST_CANDIDATES: usize = 64;

/// What a key takes in besides the SKU, or besides the name and variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPart<Column = usize> {
    Column(Column),
    /// The category heading that the row stands under.
    Heading,
}

struct Keyed<'a> {
    key: OfferKey,
    is_derived: bool,
    heading: &'a str,
    row: &'a Row,
}

/// The fewest parts that tell the sample's products apart. A few clashes are the supplier's slips, and get none.
pub fn needed_parts(plan: &Plan, triage: &Triage, rows: &[Row]) -> Vec<KeyPart> {
    // Such a table repeats its keys on purpose.
    if [Field::Warehouse, Field::TierQuantity, Field::ValidFrom, Field::Handle].into_iter().any(|field| plan.has(field))
    {
        return Vec::new();
    }
    let (mut offers, mut heading) = (Vec::new(), "");
    for row in rows {
        match (triage.kind_of(plan, row), Cells { plan, row, heading: None }.key()) {
            (RowKind::Heading(column), _) => heading = row.get(column),
            (RowKind::Offer, Ok(Some((key, source)))) => {
                offers.push(Keyed { key, is_derived: source == KeySource::NameAndVariant, heading, row })
            }
            _ => {}
        }
    }
    let is_derived = offers.iter().filter(|offer| offer.is_derived).count() * 2 > offers.len();
    let (fields, tolerated): (&[Field], _) = match is_derived {
        true => (
            &[Field::Unit, Field::PackSize, Field::Category, Field::Characteristic, Field::Description],
            offers.len() / 50,
        ),
        false => (&[Field::Variant], offers.len() / 5),
    };
    let columns = fields.iter().flat_map(|field| plan.all(*field)).map(KeyPart::Column).take(MOST_CANDIDATES);
    let candidates: Vec<_> =
        columns.chain((is_derived && !plan.has(Field::Category)).then_some(KeyPart::Heading)).collect();
    // A product that is listed twice at one price is still one product.
    let prices: Vec<_> = plan.prices.iter().map(|price| KeyPart::Column(price.index)).collect();
    let clashes = |parts: &[KeyPart]| {
        let telling = if is_derived { &prices } else { &candidates };
        distinct(&offers, &[parts, telling].concat()) - distinct(&offers, parts)
    };
    let (mut parts, mut left) = (Vec::new(), if candidates.is_empty() { 0 } else { clashes(&[]) });
    while left > tolerated && parts.len() < MOST_PARTS {
        let with_each = candidates.iter().map(|part| (clashes(&[&parts[..], &[*part]].concat()), *part));
        let Some((fewer, part)) = with_each.min_by_key(|(clashes, _)| *clashes).filter(|(clashes, _)| *clashes < left)
        else {
            break;
        };
        parts.push(part);
        left = fewer;
    }
    parts
}

fn distinct(offers: &[Keyed<'_>], parts: &[KeyPart]) -> usize {
    let keys = offers
        .iter()
        .map(|offer| (&offer.key, parts.iter().map(|part| part.text(offer.row, offer.heading)).collect::<Vec<_>>()));
    keys.collect::<HashSet<_>>().len()
}

/// Rows with one derived key. The supplier never said that they are one product, so where their prices or stock differ
/// each is an offer of its own: `Rod`, `Rod (2)`.
#[derive(Default)]
pub struct Namesakes {
    hasher: RandomState,
    /// By the hash of a key and line: how many different rows there were.
    counts: HashMap<u64, u32>,
    /// By that hash with the values: which of them this is.
    numbers: HashMap<u64, u32>,
    pub first_numbered_row: Option<u32>,
}

impl Namesakes {
    pub fn tell_apart(&mut self, key: &mut OfferKey, cells: Cells<'_>) {
        let Cells { plan, row, .. } = cells;
        let texts = |is_wanted: fn(Field) -> bool| {
            plan.columns
                .iter()
                .filter(|(field, _)| is_wanted(*field))
                .map(|(_, column)| row.get(*column))
                .collect::<Vec<_>>()
        };
        // A further warehouse, tier, currency or period is a further line of the same offer.
        let line = self.hasher.hash_one((&key, texts(|field| field == Field::Warehouse || field.qualifies_prices())));
        let count = self.counts.entry(line).or_default();
        let number =
            *self.numbers.entry(self.hasher.hash_one((line, texts(Field::is_price_or_stock)))).or_insert(*count + 1);
        *count = number.max(*count);
        if number > 1 {
            key.sku.push_str(&format!(" ({number})"));
            self.first_numbered_row.get_or_insert(row.number);
        }
    }
}

impl KeyPart {
    pub fn text<'a>(self, row: &'a Row, heading: &'a str) -> &'a str {
        match self {
            Self::Column(column) => row.get(column),
            Self::Heading => heading,
        }
    }

    pub fn by_label(self, plan: &Plan) -> KeyPart<String> {
        match self {
            Self::Column(column) => KeyPart::Column(plan.labels[column].clone()),
            Self::Heading => KeyPart::Heading,
        }
    }
}

impl KeyPart<String> {
    pub fn within(&self, plan: &Plan) -> Option<KeyPart> {
        match self {
            Self::Column(label) => {
                crate::Selector::Name(label.clone()).find(plan.labels.iter().map(String::as_str)).map(KeyPart::Column)
            }
            Self::Heading => Some(KeyPart::Heading),
        }
    }
}
