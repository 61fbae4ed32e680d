//! Fills an offer from a row.

use std::borrow::Cow;

use offerline_domain::{Characteristic, Fields, Forecast, Gtin, Media, MediaKind, Offer, Quantity, StockLevel, Text};

use super::cells::{Cells, Fault, InColumn};
use super::notation::Notation;
use super::plan::states;
use super::price::{LastCurrency, date, read_price};
use super::row::Kind;
use crate::Field;
use crate::value;

const ORDER_TERMS: Fields = Fields::PACK_SIZE
    .union(Fields::MIN_ORDER)
    .union(Fields::ORDER_MULTIPLE)
    .union(Fields::FORECAST)
    .union(Fields::DELIVERY);

/// Builds each row's offer in the memory of the last.
#[derive(Default)]
pub struct OfferBuilder {
    pub offer: Offer,
    /// A spreadsheet has rounded a GTIN or an MPN in this column.
    pub rounded_column: Option<usize>,

    last_currency: LastCurrency,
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
                .map(|(field, _)| *field)
                .chain(plan.naming_sku.map(|_| Field::Name))
                .map(states)
                .collect(),
            false => plan.stated,
        };
        self.offer.description.characteristics.clear();
        self.read_prices(cells, notation)?;
        self.read_stock(cells, notation)?;
        set_text(&mut self.offer.terms.unit, cells.filled(Field::Unit).take(1), "");
        if plan.stated.intersects(ORDER_TERMS) {
            self.read_terms(cells, notation);
        }
        if plan.stated.contains(Fields::MEDIA) {
            self.read_media(cells);
        }
        self.read_description(cells);
        self.read_characteristics(cells);
        Ok(())
    }

    fn read_prices(&mut self, cells: Cells<'_>, notation: &Notation) -> Result<(), Fault> {
        self.offer.terms.prices.clear();
        for (place, column) in cells.plan.prices.iter().enumerate() {
            let text = cells.row.get(column.index);
            // Beside the main price, a zero or a word such as "none" means that there is no price of this kind.
            let is_none = place > 0 && !value::has_digit(text) && !value::is_error_cell(text);
            if text.is_empty() || is_none {
                continue;
            }
            let may_be_on_request =
                place == 0 || (column.terms.kind.is_regular() && self.offer.terms.prices.is_empty());
            let price = self.offer.terms.prices.push_mut(column.terms.clone());
            let is_priced = read_price(price, cells, notation, column, &mut self.last_currency)?;
            if !is_priced || (price.amount.is_none() && !may_be_on_request) {
                self.offer.terms.prices.pop();
            }
        }
        // Where the purchase price is left empty, a recommended or a sale price must not pass for it.
        let prices = &mut self.offer.terms.prices;
        if !prices.is_empty() && !prices.iter().any(|price| price.kind.is_regular()) {
            let main = cells.plan.prices.iter().find(|column| column.terms.kind.is_regular());
            prices.splice(..0, main.map(|column| column.terms.clone()));
        }
        Ok(())
    }

    fn read_stock(&mut self, cells: Cells<'_>, notation: &Notation) -> Result<(), Fault> {
        let Cells { plan, row, .. } = cells;
        let (stock, named) = (&mut self.offer.terms.stock, value::text(cells.get(Field::Warehouse)));
        stock.clear();
        for (column, warehouse) in &plan.warehouses {
            let text = row.get(*column);
            // WooCommerce guards a minus sign with an apostrophe.
            let quantity = value::stock(text.strip_prefix('\'').unwrap_or(text), notation.mark(row, *column))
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
    }

    fn read_description(&mut self, cells: Cells<'_>) {
        let description = &mut self.offer.description;
        let has_title = cells.plan.has(Field::Handle) && cells.filled(Field::Name).next().is_some();
        let options = has_title.then(|| cells.variants()).into_iter().flatten();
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
        if cells.heading.is_some() {
            self.offer.stated |= Fields::CATEGORY;
        }
        let mpn = self.identifier(cells, Field::Mpn);
        set_text(&mut self.offer.description.mpn, mpn.into_iter(), "");
        let gtin = self.identifier(cells, Field::Gtin).map(restored_gtin);
        set_text(&mut self.offer.description.gtin, gtin.as_deref().into_iter(), "");
    }

    fn read_media(&mut self, cells: Cells<'_>) {
        let media = &mut self.offer.description.media;
        media.clear();
        for (field, kind) in
            [(Field::Image, MediaKind::Image), (Field::Video, MediaKind::Video), (Field::Document, MediaKind::Document)]
        {
            media.extend(cells.filled(field).flat_map(links).map(|url| Media {
                kind,
                url: url.into(),
                watermarked: false,
            }));
        }
    }

    /// One that has lost its digits is left unstated, so that the offer keeps the old one.
    fn identifier<'a>(&mut self, cells: Cells<'a>, field: Field) -> Option<&'a str> {
        let column = cells.plan.first(field)?;
        let text = cells.row.get(column);
        let identifier = value::bare_identifier(text).inspect_err(|_| {
            self.offer.stated -= states(field);
            self.rounded_column = Some(column);
        });
        identifier.ok().filter(|text| !text.is_empty() && !value::is_dash(text))
    }

    fn read_characteristics(&mut self, cells: Cells<'_>) {
        let characteristics = &mut self.offer.description.characteristics;
        for column in &cells.plan.characteristics {
            let text = cells.row.get(column.index);
            if let Some(value) = value::text(text).filter(|_| text != "Default Title") {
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
    let mut is_first = true;
    parts.for_each(|part| match text {
        Some(joined) if !is_first => joined.extend([between, part]),
        Some(joined) => {
            if joined != part {
                joined.clear();
                joined.push_str(part);
            }
            is_first = false;
        }
        None => (*text, is_first) = (Some(Text::new(part)), false),
    });
    if is_first {
        *text = None;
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
fn restored_gtin(written: &str) -> Cow<'_, str> {
    if written.len() != 11 && written.bytes().all(|byte| byte.is_ascii_digit()) {
        return written.into();
    }
    let first = written.split([',', ';', '|', '\n']).next().unwrap_or_default();
    let digits = |text: &str| {
        let digits = text.strip_suffix(".0").unwrap_or(text).replace([' ', '-', ',', '.', '\''], "");
        Some(if digits.len() == 11 { format!("0{digits}") } else { digits }).filter(|it| Gtin::parse(it).is_some())
    };
    // Commas part several barcodes, or the thousands of one.
    digits(first).or_else(|| digits(written)).map_or(written.into(), Into::into)
}
