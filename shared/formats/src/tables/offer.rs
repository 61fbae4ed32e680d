//! Fills an offer from a row.

use jiff::civil::Date;
use offerline_domain::{
    Characteristic, Currency, Fields, Forecast, Gtin, Media, MediaKind, Number, Offer, Price, PriceKind, Quantity,
    StockLevel, Text,
};

use super::cells::{Cells, Fault, InColumn};
use super::notation::Notation;
use super::plan::{PriceColumn, states};
use super::row::Kind;
use crate::Field;
use crate::value::{self, ValueError};

/// Builds each row's offer in the memory of the last.
#[derive(Default)]
pub struct OfferBuilder {
    pub offer: Offer,
    /// A spreadsheet has rounded a GTIN or an MPN in this column.
    pub rounded_column: Option<usize>,
    /// Most rows repeat the currency of the row before.
    last_currency: Option<(Text, Currency)>,
}

impl OfferBuilder {
    /// `may_lack_cells` is for JSON and XML.
    pub fn build(&mut self, cells: Cells<'_>, notation: &Notation, may_lack_cells: bool) -> Result<(), Fault> {
        let Cells { plan, row, .. } = cells;
        self.offer.stated = match may_lack_cells {
            true => plan
                .columns
                .iter()
                .filter(|(_, column)| row.kind(*column) != Kind::Absent)
                .map(|(field, _)| states(*field))
                .collect(),
            false => plan.stated,
        };
        self.offer.description.characteristics.clear();
        self.read_prices(cells, notation)?;
        self.read_stock(cells, notation)?;
        self.read_terms(cells, notation);
        self.read_description(cells);
        self.read_characteristics(cells);
        Ok(())
    }

    fn read_prices(&mut self, cells: Cells<'_>, notation: &Notation) -> Result<(), Fault> {
        self.offer.terms.prices.clear();
        for (place, column) in cells.plan.prices.iter().enumerate() {
            let text = cells.row.get(column.index);
            // Beside the main price, a zero or a word such as "none" means that there is no price of this kind.
            let is_none = place > 0 && !text.contains(|c: char| c.is_ascii_digit()) && !value::is_error_cell(text);
            if text.is_empty() || is_none {
                continue;
            }
            let is_regular = matches!(column.terms.kind, PriceKind::Purchase | PriceKind::List);
            let may_be_on_request = place == 0 || (is_regular && self.offer.terms.prices.is_empty());
            if let Some(price) =
                self.price(cells, notation, column, text)?.filter(|price| price.amount.is_some() || may_be_on_request)
            {
                self.offer.terms.prices.push(price);
            }
        }
        Ok(())
    }

    fn price(
        &mut self,
        cells: Cells<'_>,
        notation: &Notation,
        column: &PriceColumn,
        text: &str,
    ) -> Result<Option<Price>, Fault> {
        let row = cells.row;
        let (mut price, mut currency) = (column.terms.clone(), column.currency.clone());
        for &(field, index) in column.qualifiers.iter().filter(|(_, index)| !row.get(*index).is_empty()) {
            let (text, mark) = (row.get(index), notation.mark(row, index));
            match field {
                Field::Currency if value::is_dash(text) => {}
                Field::Currency => currency = Some(self.currency(text, column.currency.as_ref()).in_column(index)?),
                Field::PriceBasis => price.per = value::basis(text, mark).in_column(index)?.or(price.per),
                Field::TierQuantity => price.min_quantity = tier(text, mark).in_column(index)?,
                Field::ValidTo | Field::SaleTo => price.valid_to = date(notation, index, text)?,
                Field::ValidFrom | Field::SaleFrom => match text.split_once('/').filter(|(from, _)| from.len() >= 10) {
                    // Google Merchant writes both ends of a sale in one cell.
                    Some((from, to)) => {
                        (price.valid_from, price.valid_to) = (date(notation, index, from)?, date(notation, index, to)?)
                    }
                    None => price.valid_from = date(notation, index, text)?,
                },
                // No VAT rate is 1% or 2%: such a column holds the supplier's codes for its rates.
                _ => {
                    price.vat.rate =
                        value::percent(text).ok().flatten().filter(|_| !matches!(text, "1" | "2")).or(price.vat.rate)
                }
            }
        }
        let Some(written) =
            value::price(text, notation.mark(row, column.index), currency.as_ref()).in_column(column.index)?
        else {
            return Ok(None);
        };
        price.vat.included = written.vat.included.or(price.vat.included);
        Ok(Some(Price { amount: written.amount, currency: written.currency, per: written.per.or(price.per), ..price }))
    }

    fn currency(&mut self, text: &str, expected: Option<&Currency>) -> Result<Currency, ValueError> {
        if let Some((_, currency)) = self.last_currency.as_ref().filter(|(last, _)| last == text) {
            return Ok(currency.clone());
        }
        let currency = value::currency(text, expected).ok_or_else(|| ValueError::expected("a currency", text))?;
        Ok(self.last_currency.insert((text.into(), currency)).1.clone())
    }

    fn read_stock(&mut self, cells: Cells<'_>, notation: &Notation) -> Result<(), Fault> {
        let Cells { plan, row, .. } = cells;
        let (stock, named) = (&mut self.offer.terms.stock, value::text(cells.get(Field::Warehouse)));
        stock.clear();
        for (column, warehouse) in &plan.warehouses {
            // WooCommerce guards a minus sign with an apostrophe.
            let quantity = value::stock(row.get(*column).trim_start_matches('\''), notation.mark(row, *column))
                .in_column(*column)?;
            stock.extend(
                quantity
                    .map(|quantity| StockLevel { warehouse: warehouse.clone().or_else(|| named.clone()), quantity }),
            );
        }
        if let Some(column) = plan.first(Field::Availability).filter(|_| stock.is_empty()) {
            let quantity = match row.get(column) {
                "1" => Some(Quantity::Available),
                "0" => Some(Quantity::Unavailable),
                text => value::stock(text, notation.mark(row, column)).in_column(column)?,
            };
            stock.extend(quantity.map(|quantity| StockLevel { warehouse: named, quantity }));
        }
        Ok(())
    }

    /// An unreadable term does not cost the row its price: the supplier's words are kept as a characteristic.
    fn read_terms(&mut self, cells: Cells<'_>, notation: &Notation) {
        let Cells { plan, row, .. } = cells;
        let Offer { terms, description, .. } = &mut self.offer;
        let mut keep = |column: usize| {
            let value = value::text(row.get(column)).unwrap_or_default();
            description.characteristics.push(Characteristic {
                name: plan.labels[column].as_str().into(),
                value,
                ..Characteristic::default()
            });
        };
        let mut count = |field| {
            let column = plan.first(field)?;
            value::amount(row.get(column), notation.mark(row, column)).map_err(|_| keep(column)).ok()?
        };
        terms.pack_size = count(Field::PackSize);
        terms.min_order = count(Field::MinOrder);
        terms.order_multiple = count(Field::OrderMultiple);
        let quantity = count(Field::IncomingQuantity);
        let date = plan
            .first(Field::IncomingDate)
            .and_then(|column| date(notation, column, row.get(column)).map_err(|_| keep(column)).ok()?);
        terms.forecast.clear();
        if quantity.is_some() || date.is_some() {
            terms.forecast.push(Forecast { warehouse: value::text(cells.get(Field::Warehouse)), date, quantity });
        }
        terms.delivery = value::delivery_term(cells.get(Field::Delivery));
        set_text(&mut terms.unit, cells.filled(Field::Unit).take(1), "");
    }

    fn read_description(&mut self, cells: Cells<'_>) {
        let description = &mut self.offer.description;
        let options = cells.plan.has(Field::Handle).then(|| cells.variants()).into_iter().flatten();
        set_text(
            &mut description.name,
            cells.filled(Field::Name).chain(cells.plan.naming_sku.map(|column| cells.row.get(column))).chain(options),
            " ",
        );
        set_text(&mut description.brand, cells.filled(Field::Brand).take(1), "");
        set_text(&mut description.etim_class, cells.filled(Field::EtimClass).take(1), "");
        set_text(&mut description.category, cells.filled(Field::Category).chain(cells.heading), " > ");
        set_text(&mut description.text, cells.filled(Field::Description), "\n");
        set_text(&mut description.url, cells.filled(Field::Url).take(1), "");
        description.media.clear();
        for (field, kind) in
            [(Field::Image, MediaKind::Image), (Field::Video, MediaKind::Video), (Field::Document, MediaKind::Document)]
        {
            for url in cells.filled(field).flat_map(links) {
                description.media.push(Media { kind, url: url.into(), watermarked: false });
            }
        }
        if cells.heading.is_some() {
            self.offer.stated |= Fields::CATEGORY;
        }
        self.offer.description.mpn = self.identifier(cells, Field::Mpn);
        self.offer.description.gtin = self.identifier(cells, Field::Gtin).map(restored_gtin);
    }

    /// One that has lost its digits is left unstated, so that the offer keeps the old one.
    fn identifier(&mut self, cells: Cells<'_>, field: Field) -> Option<Text> {
        let column = cells.plan.first(field)?;
        let text = cells.row.get(column);
        let identifier = value::identifier(text).inspect_err(|_| {
            self.offer.stated -= states(field);
            self.rounded_column = Some(column);
        });
        identifier.ok().flatten().filter(|_| !value::is_dash(text))
    }

    fn read_characteristics(&mut self, cells: Cells<'_>) {
        let characteristics = &mut self.offer.description.characteristics;
        for column in &cells.plan.characteristics {
            let text = cells.row.get(column.index);
            if let Some(value) = value::text(&value::tidy(text)).filter(|_| text != "Default Title") {
                let name = column
                    .name_column
                    .and_then(|names| value::text(cells.row.get(names)))
                    .unwrap_or_else(|| column.name.clone());
                characteristics.push(Characteristic { name, code: None, value, unit: column.unit.clone() });
            }
        }
        if !characteristics.is_empty() {
            characteristics.sort_unstable();
            self.offer.stated |= Fields::CHARACTERISTICS;
        }
    }
}

/// Joins `parts` into the memory that `text` already has.
fn set_text<'a>(text: &mut Option<Text>, parts: impl Iterator<Item = &'a str>, between: &str) {
    let mut joined = text.take().unwrap_or_default();
    joined.clear();
    for part in parts {
        if !joined.is_empty() {
            joined.push_str(between);
        }
        joined.push_str(value::trim(&value::tidy(part)));
    }
    *text = Some(joined).filter(|joined| !joined.is_empty());
}

fn date(notation: &Notation, column: usize, text: &str) -> Result<Option<Date>, Fault> {
    value::date_with(text, notation.order(column)).in_column(column)
}

/// A tier starts at `10` in `10`, `10+`, `from 10` and `10-49`.
fn tier(text: &str, mark: Option<value::DecimalMark>) -> Result<Option<Number>, ValueError> {
    match value::stock(text, mark) {
        Ok(Some(Quantity::AtLeast(from))) => Ok(Some(from)),
        _ => value::amount(text, mark),
    }
}

/// The addresses or file names in a cell. A comma inside an address is part of it.
fn links(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(['\n', '|', ';']).flat_map(|piece| piece.split(", "));
    let addresses = pieces.flat_map(|piece| {
        let starts = piece.match_indices("http").map(|(at, _)| at).filter(|at| piece[..*at].ends_with([',', ' ']));
        let cuts: Vec<_> = [0].into_iter().chain(starts).chain([piece.len()]).collect();
        (1..cuts.len()).map(move |end| &piece[cuts[end - 1]..cuts[end]])
    });
    addresses.map(|link| link.trim_matches([',', ' ', '\r'])).filter(|link| link.contains(['.', '/']))
}

/// Takes the first of several barcodes, and undoes what passing through a number does to one.
fn restored_gtin(written: Text) -> Text {
    if written.len() != 11 && written.bytes().all(|byte| byte.is_ascii_digit()) {
        return written;
    }
    let first = written.split([',', ';', '|', '\n']).next().unwrap_or_default();
    let digits = first.strip_suffix(".0").unwrap_or(first).replace([' ', '-'], "");
    let digits = if digits.len() == 11 { format!("0{digits}") } else { digits };
    if Gtin::parse(&digits).is_some() { digits.into() } else { written }
}
