//! All that decides how a row becomes an offer. Its `Debug` form seeds the fingerprints, so it holds nothing incidental.

use offerline_domain::{Currency, Fields, Price, PriceKind, Text};
use rust_decimal::Decimal;

use super::columns::Column;
use super::keys::KeyPart;
use crate::Field;

#[derive(Debug)]
pub struct PriceColumn {
    pub index: usize,
    /// What the header, the title or the source says of every price in the column.
    pub terms: Price,
    /// For prices in cents or in thousands.
    pub factor: Option<Decimal>,
    /// The header names the currency, so a currency column must agree.
    pub names_currency: bool,
    /// The columns that give each price's currency, VAT, basis, tier and validity.
    pub qualifiers: Vec<(Field, usize)>,
}

#[derive(Debug)]
pub struct CharacteristicColumn {
    pub index: usize,
    pub name: Text,
    pub unit: Option<Text>,
    /// The column that names it row by row, as `Option1 Name` does for `Option1 Value`.
    pub name_column: Option<usize>,
}

#[derive(Debug)]
pub struct Plan {
    /// By column.
    pub labels: Vec<String>,
    /// In order of field and precedence.
    pub columns: Vec<(Field, usize)>,
    /// The columns of each field.
    by_field: [Vec<usize>; Field::Ignored as usize + 1],
    pub prices: Vec<PriceColumn>,
    pub warehouses: Vec<(usize, Option<Text>)>,
    pub characteristics: Vec<CharacteristicColumn>,
    /// The columns that tell apart the variants of one name.
    pub variants: Vec<usize>,
    pub key_parts: Vec<KeyPart>,
    /// The column of SKUs, such as `Model`, where it also has to serve as the name.
    pub naming_sku: Option<usize>,
    /// The fields that the columns state.
    pub stated: Fields,
}

impl Plan {
    /// `currency` is the title's or the source's.
    pub fn new(columns: &[Column], currency: Option<&Currency>) -> Self {
        let of = |field: Field| columns.iter().filter(move |column| column.field == field);
        let mut labels = vec![String::new(); columns.len()];
        columns.iter().for_each(|column| labels[column.index].clone_from(&column.heading.label));
        let characteristic = |column: &Column| {
            let (name, unit) = column.heading.name_and_unit();
            let is_named = column.field == Field::CharacteristicValue;
            let names = of(Field::CharacteristicName)
                .filter(|names| is_named && names.heading.number() == column.heading.number());
            let name_column = names
                .map(|names| names.index)
                .min_by_key(|index| (*index > column.index, index.abs_diff(column.index)));
            CharacteristicColumn { index: column.index, name: name.into(), unit: unit.map(Text::new), name_column }
        };
        let may_name =
            |column: &&Column| of(Field::Name).next().is_none() && column.heading.may_be(|field| field == Field::Name);
        let naming_sku = of(Field::Sku).find(may_name).map(|column| column.index);
        let is_shop = of(Field::Handle).next().is_some();
        Self {
            labels,
            columns: columns.iter().map(|column| (column.field, column.index)).collect(),
            by_field: std::array::from_fn(|field| {
                columns.iter().filter(|column| column.field as usize == field).map(|column| column.index).collect()
            }),
            prices: price_columns(columns, currency),
            warehouses: of(Field::Stock)
                .map(|column| (column.index, warehouse(column, of(Field::Stock).count())))
                .collect(),
            characteristics: of(Field::Variant)
                .chain(of(Field::Characteristic))
                .chain(of(Field::CharacteristicValue))
                .map(characteristic)
                .collect(),
            variants: of(Field::Variant)
                .chain(of(Field::CharacteristicValue).filter(|_| is_shop))
                .map(|column| column.index)
                .collect(),
            key_parts: Vec::new(),
            naming_sku,
            stated: columns
                .iter()
                .map(|column| column.field)
                .chain(naming_sku.map(|_| Field::Name))
                .map(states)
                .collect(),
        }
    }

    #[inline]
    pub fn all(&self, field: Field) -> impl Iterator<Item = usize> + Clone {
        self.by_field[field as usize].iter().copied()
    }

    #[inline]
    pub fn first(&self, field: Field) -> Option<usize> {
        self.all(field).next()
    }

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.first(field).is_some()
    }
}

/// The part of an offer that a column of this field states, even where its cell is empty.
pub fn states(field: Field) -> Fields {
    match field {
        // A table that names its products describes them, whether or not it has further columns today.
        Field::Name => Fields::NAME | Fields::CHARACTERISTICS,
        Field::Brand => Fields::BRAND,
        Field::Mpn => Fields::MPN,
        Field::Gtin => Fields::GTIN,
        Field::EtimClass => Fields::ETIM_CLASS,
        Field::Category => Fields::CATEGORY,
        Field::Description => Fields::TEXT,
        Field::Url => Fields::URL,
        Field::Image | Field::Document | Field::Video => Fields::MEDIA,
        Field::Stock | Field::Availability => Fields::STOCK,
        Field::IncomingQuantity | Field::IncomingDate => Fields::FORECAST,
        Field::Delivery => Fields::DELIVERY,
        Field::Unit => Fields::UNIT,
        Field::PackSize => Fields::PACK_SIZE,
        Field::MinOrder => Fields::MIN_ORDER,
        Field::OrderMultiple => Fields::ORDER_MULTIPLE,
        _ if field.is_price() => Fields::PRICES,
        _ => Fields::empty(),
    }
}

fn warehouse(column: &Column, stock_columns: usize) -> Option<Text> {
    let named = column.heading.warehouse().filter(|name| name.contains(char::is_alphabetic));
    (stock_columns > 1 || (named.is_some() && !column.is_mapped()))
        .then(|| named.unwrap_or_else(|| column.heading.name_and_unit().0.into()))
}

fn price_columns(columns: &[Column], currency: Option<&Currency>) -> Vec<PriceColumn> {
    let mut prices: Vec<PriceColumn> = Vec::new();
    for (column, kind) in columns.iter().filter_map(|column| Some((column, column.field.price_kind()?))) {
        let mut terms = Price { kind, ..column.heading.price_terms(currency) };
        let line = (kind, terms.currency.as_ref().or(currency), terms.min_quantity);
        let is_second = prices
            .iter()
            .any(|other| (other.terms.kind, other.terms.currency.as_ref(), other.terms.min_quantity) == line);
        if is_second || kind == PriceKind::Other {
            terms.label = Some(column.heading.label.as_str().into());
        }
        let names_currency = terms.currency.is_some();
        let applies = |field: &Field| match field {
            // Beside `Price`, `Currency` is not about `Price in EUR`.
            Field::Currency => !names_currency || columns.iter().filter(|column| column.field.is_price()).count() == 1,
            Field::SaleFrom | Field::SaleTo => kind == PriceKind::Sale,
            _ => true,
        };
        let fields = [
            Field::Currency,
            Field::Vat,
            Field::PriceBasis,
            Field::TierQuantity,
            Field::ValidFrom,
            Field::ValidTo,
            Field::SaleFrom,
            Field::SaleTo,
        ];
        let qualifiers = fields
            .into_iter()
            .filter(applies)
            .filter_map(|field| Some((field, qualifier(columns, field, column)?)))
            .collect();
        terms.currency = terms.currency.or(currency.cloned());
        prices.push(PriceColumn {
            index: column.index,
            terms,
            factor: column.heading.price_factor(),
            names_currency,
            qualifiers,
        });
    }
    prices
}

/// The column of `field` that goes with a price column: the one with its number or path, else the next to its right.
fn qualifier(columns: &[Column], field: Field, price: &Column) -> Option<usize> {
    // The first tier's quantity is not that of the prices listed after it.
    let is_own_amount =
        |name: &str| price.field == Field::Price && !name.contains(|c: char| c == '/' || c.is_ascii_digit());
    let is_within = |scope: &str| match price.heading.label.strip_prefix(scope) {
        Some(rest) if !scope.is_empty() && !rest.is_empty() => {
            rest.strip_prefix('/').is_some_and(|name| field != Field::TierQuantity || is_own_amount(name))
        }
        rest => rest.is_some(),
    };
    let number = |column: &Column| column.heading.number().filter(|_| column.heading.scope.is_empty());
    let candidates = columns.iter().filter(|column| {
        column.field == field
            && is_within(&column.heading.scope)
            && number(column).is_none_or(|number| Some(number) == price.heading.number())
    });
    let closeness = |column: &&Column| {
        (
            column.heading.scope.len(),
            number(column),
            column.index > price.index,
            std::cmp::Reverse(column.index.abs_diff(price.index)),
        )
    };
    candidates.max_by_key(closeness).map(|column| column.index)
}
