//! What a path within a record means.

use crate::Field;
use crate::tables::columns::{Heading, Meaning, Tag, UNLISTED};
use crate::value::folded;

/// What an element's children are, by the element's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Prices,
    Stock,
    /// Pairs of a name and a value that describe the product.
    Properties,
    /// Pairs of a name and a value that are the record's own columns, as in a database dump.
    Columns,
    Variants,
    Other,
}

impl Group {
    pub fn of(name: &str) -> Self {
        let is_among = |list: &str| {
            let name = folded(name);
            list.split(' ')
                .any(|word| name.strip_prefix(word).is_some_and(|ending| matches!(ending, "" | "s" | "e" | "n" | "ы")))
        };
        match () {
            () if is_among("variant variation sku variante вариант") && folded(name) != "sku" => Self::Variants,
            () if is_among("field column col") => Self::Columns,
            () if is_among(
                "param parameter attribute property properties feature spec specification characteristic option merkmal attribut свойство свойства параметр характеристика характеристики",
            ) =>
            {
                Self::Properties
            }
            () if Heading::new(name).has(&[Tag::Price]) => Self::Prices,
            () if Heading::new(name).has(&[Tag::Stock]) || is_among("store outlet location") => Self::Stock,
            () => Self::Other,
        }
    }
}

/// The names of the children that say which price, warehouse or property an element is, the best first.
pub const LABELS: [&str; 17] = [
    "warehouse",
    "store",
    "location",
    "склад",
    "lager",
    "type",
    "kind",
    "тип",
    "typ",
    "name",
    "title",
    "наименование",
    "название",
    "key",
    "code",
    "id",
    "uid",
];

pub fn is_label(name: &str) -> bool {
    LABELS.contains(&folded(name).as_str())
}

/// The heading of a column such as `sku`, `price/currency` or `stocks/Berlin/qty`.
pub fn heading(path: impl AsRef<str>) -> Heading {
    let path = path.as_ref();
    let mut heading = Heading::new(&path.replace('/', " "));
    path.clone_into(&mut heading.label);
    let Some((parent, last)) = path.rsplit_once('/') else { return heading };
    let first = parent.split('/').next().unwrap_or(parent);
    let (outer, leaf) = (Heading::new(first), Heading::new(last));
    let sure = |field| vec![Meaning { field, rank: UNLISTED - 1, is_doubtful: false }];
    let is_listed =
        heading.meanings.first().is_some_and(|meaning| meaning.rank < UNLISTED && !meaning.field.is_price());
    let names_its_parent = is_label(last) && leaf.field() == Some(Field::Name)
        || leaf.field() == Some(Field::Url)
        || last.len() == 2 && last != "id"
        || last == "src";
    let is_amount = leaf.has(&[Tag::Filler, Tag::Stock, Tag::Count]) || leaf.may_be(Field::is_price) || parent == first;
    match (Group::of(first), leaf.field()) {
        (Group::Prices, Some(Field::MinOrder | Field::Stock | Field::TierQuantity)) => {
            (heading.meanings, heading.scope) = (sure(Field::TierQuantity), parent.to_owned())
        }
        (Group::Prices, Some(field)) if field.qualifies_prices() => {
            (heading.meanings, heading.scope) = (sure(field), parent.to_owned())
        }
        (Group::Prices | Group::Stock, _) if !is_amount => heading.meanings.clear(),
        (Group::Prices | Group::Stock, _) => {}
        (Group::Properties, field) => {
            // JSON:API keeps all of a record's fields under `attributes`.
            let is_field = first == "attributes"
                || matches!(field, Some(Field::Brand | Field::Gtin | Field::Mpn | Field::Variant));
            heading.meanings = if is_field && field.is_some() { leaf.meanings } else { sure(Field::Characteristic) };
            heading.prefix_bytes = first.len() + 1;
        }
        _ if is_listed => {}
        _ if names_its_parent
            && outer
                .field()
                .is_some_and(|field| (Field::Name..=Field::Video).contains(&field) || field == Field::Unit) =>
        {
            heading.meanings = outer.meanings
        }
        // What belongs to something else in the record, such as `accessory/sku`, is not the offer's.
        _ if !outer.has(&[Tag::Filler]) => heading.meanings.clear(),
        _ => {}
    }
    heading
}
