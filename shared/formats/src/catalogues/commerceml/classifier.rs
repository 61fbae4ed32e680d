//! What an exchange's ids stand for.

use offerline_domain::{Currency, Fields, Offer, Price, PriceKind};

use crate::catalogues::draft::{self, Parsed, state_text};
use crate::catalogues::names::Names;
use crate::catalogues::xml::Element;
use crate::{ReadError, value};

#[derive(Default)]
pub(super) struct Classifier {
    groups: Names,
    properties: Names,
    property_values: Names,
    warehouses: Names,
    units: Names,
    price_types: Names,
    price_currencies: Names,
    price_includes_vat: Names,
}

impl Classifier {
    pub fn learn(&mut self, file_name: &str, definition: Element<'_>) -> Result<(), ReadError> {
        let text = |name| definition.value(name).unwrap_or_default();
        let (id, name) = (text("Ид"), text("Наименование"));
        match definition.name() {
            "Группа" => self.learn_group(file_name, definition, None),
            "Склад" => self.warehouses.insert(file_name, id, name, None),
            "ЕдиницаИзмерения" => {
                self.units.insert(file_name, text("Код"), text("НаименованиеКраткое"), None)
            }
            "ТипЦены" => {
                let is_included = definition.child("Налог").and_then(|tax| tax.value("УчтеноВСумме"));
                self.price_includes_vat.insert(file_name, id, is_included.unwrap_or_default(), None)?;
                self.price_currencies.insert(file_name, id, text("Валюта"), None)?;
                self.price_types.insert(file_name, id, name, None)
            }
            _ => {
                for choice in definition.descendants() {
                    if let Some((id, text)) =
                        choice.value("ИдЗначения").or(choice.value("Ид")).zip(choice.value("Значение"))
                    {
                        self.property_values.insert(file_name, id, text, None)?;
                    }
                }
                self.properties.insert(file_name, id, name, None)
            }
        }
    }

    fn learn_group(&mut self, file_name: &str, group: Element<'_>, parent: Option<&str>) -> Result<(), ReadError> {
        let id = group.value("Ид").unwrap_or_default();
        self.groups.insert(file_name, id, group.value("Наименование").unwrap_or_default(), parent)?;
        group
            .all("Группы")
            .flat_map(Element::children)
            .try_for_each(|child| self.learn_group(file_name, child, Some(id)))
    }

    /// Puts names in place of ids. A price type or warehouse that no file names keeps its id, and a category or list of
    /// properties that cannot be named is left as it was.
    pub fn resolve(&self, offer: &mut Offer, source_currency: Option<&Currency>) -> Parsed {
        for price in &mut offer.terms.prices {
            self.resolve_price(price, source_currency)?;
        }
        draft::drop_unset_prices(offer);
        for warehouse in offer.terms.stock.iter_mut().filter_map(|level| level.warehouse.as_mut()) {
            *warehouse = self.warehouses.get(warehouse).unwrap_or(warehouse).into();
        }
        if let Some(unit) = offer.terms.unit.as_mut() {
            *unit = self.units.get(unit).unwrap_or(unit).into();
        }
        if let Some(group) = offer.description.category.take() {
            offer.description.category = self.groups.path(&group);
            offer.stated.set(Fields::CATEGORY, offer.description.category.is_some());
        }
        self.resolve_properties(offer);
        Ok(())
    }

    fn resolve_price(&self, price: &mut Price, source_currency: Option<&Currency>) -> Parsed {
        let id = price.label.clone().unwrap_or_default();
        if price.currency.is_none() {
            price.currency = draft::currency(self.price_currencies.get(&id), source_currency, "ТипЦены")?;
        }
        price.vat.included = self.price_includes_vat.get(&id).and_then(value::flag);
        if let Some(name) = self.price_types.get(&id) {
            (price.kind, price.label) = (kind_of(name), Some(name.into()));
        }
        Ok(())
    }

    fn resolve_properties(&self, offer: &mut Offer) {
        let properties = &mut offer.description.characteristics;
        for property in properties.iter_mut() {
            if let Some(id) = property.code.take() {
                property.name = self.properties.get(&id).unwrap_or(&property.name).into();
                property.value = self.property_values.get(&property.value).unwrap_or(&property.value).into();
            }
        }
        if properties.iter().any(|property| property.name.is_empty()) {
            properties.retain(|property| !property.name.is_empty());
            offer.stated.set(Fields::CHARACTERISTICS, !properties.is_empty());
        }
        let brand =
            properties.iter().find(|property| matches!(&*property.name, "Бренд" | "Торговая марка" | "Производитель"));
        if let Some(brand) = brand.map(|property| property.value.clone()) {
            state_text(offer, Fields::BRAND, &brand);
        }
    }
}

/// Price types have free names. A retail price ranks as a list price: below a wholesale one, but regular if alone.
fn kind_of(name: &str) -> PriceKind {
    let name = name.to_lowercase();
    let has = |stems: &[&str]| stems.iter().any(|stem| name.contains(stem));
    if has(&["ррц", "мрц", "рекоменд", "rrp", "msrp"]) {
        PriceKind::Recommended
    } else if has(&["акци", "акці", "распрод", "промо"]) {
        PriceKind::Sale
    } else if has(&["себестоим", "старая"]) {
        PriceKind::Other
    } else if has(&["розни", "роздр", "retail"]) {
        PriceKind::List
    } else {
        PriceKind::Purchase
    }
}
