//! Walks one file of an exchange and says what it holds.

use offerline_domain::Text;

use crate::catalogues::xml::{Element, XmlReader};
use crate::{ReadError, value};

const ONLY_CHANGES: &str = "СодержитТолькоИзменения";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Product,
    Offer,
    /// A group, property, price type, warehouse or unit.
    Definition,
}

#[derive(Default)]
pub(super) struct Contents {
    /// ISO 8601, and so in order as text.
    pub generated_at: Text,
    pub is_delta: bool,
    pub has_classifier: bool,
    pub has_catalogue: bool,
    pub has_package: bool,
    /// What its offers state.
    pub has_names: bool,
    pub has_prices: bool,
    pub has_stock: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Classifier,
    Import,
    Offers,
    Prices,
    Rests,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classifier => "classifier",
            Self::Import => "import",
            Self::Offers => "offers",
            Self::Prices => "prices",
            Self::Rests => "rests",
        }
    }
}

impl Contents {
    /// `None` for orders and other documents that are no part of a catalogue.
    pub fn role(&self) -> Option<Role> {
        Some(match (self.has_package, self.has_names, self.has_prices, self.has_stock) {
            (true, false, true, false) if !self.has_catalogue => Role::Prices,
            (true, false, false, true) if !self.has_catalogue => Role::Rests,
            (true, ..) => Role::Offers,
            _ if self.has_catalogue => Role::Import,
            _ if self.has_classifier => Role::Classifier,
            _ => return None,
        })
    }

    fn note(&mut self, item: Item, record: Element<'_>) {
        let has = |names: &[&str]| record.children().any(|child| names.contains(&child.name()));
        if item == Item::Offer || (item == Item::Product && is_priced(record)) {
            self.has_package = true;
            self.has_names |= has(&["Наименование", "Артикул"]);
            self.has_prices |= has(&["Цены"]);
            self.has_stock |= has(&["Количество", "Склад", "Склады", "Остатки"]);
        }
    }
}

/// Some systems put prices into the catalogue, and send no offers.
pub(super) fn is_priced(product: Element<'_>) -> bool {
    product.child("Цены").is_some()
}

/// Calls `visit` with each record and its line.
pub(super) fn scan(
    xml: &mut XmlReader<'_>,
    mut visit: impl FnMut(Item, Element<'_>, u32) -> Result<(), ReadError>,
) -> Result<Contents, ReadError> {
    let mut contents = Contents::default();
    while xml.advance()? {
        let tag = xml.tag();
        contents.is_delta |= tag.attribute(ONLY_CHANGES).and_then(value::flag) == Some(true);
        let item = match (xml.parent(), xml.name()) {
            ("", _) => {
                contents.generated_at = tag.attribute("ДатаФормирования").unwrap_or_default().into();
                continue;
            }
            ("КоммерческаяИнформация", section) => {
                contents.has_classifier |= section == "Классификатор";
                contents.has_catalogue |= section == "Каталог";
                contents.has_package |= matches!(section, "ПакетПредложений" | "ИзмененияПакетаПредложений");
                contents.is_delta |= section == "ИзмененияПакетаПредложений";
                continue;
            }
            (_, ONLY_CHANGES) => {
                contents.is_delta |= xml.record()?.and_then(|record| value::flag(record.element.text())) == Some(true);
                continue;
            }
            ("Товары", "Товар") if xml.path().ends_with("/Каталог/Товары/Товар") => {
                Item::Product
            }
            ("Предложения", "Предложение") => Item::Offer,
            ("Группы", "Группа")
            | ("Свойства", _)
            | ("ТипыЦен", "ТипЦены")
            | ("Склады", "Склад")
            | ("ЕдиницыИзмерения", "ЕдиницаИзмерения") => Item::Definition,
            _ => continue,
        };
        let line = xml.line();
        let Some(record) = xml.record()? else { break };
        contents.note(item, record.element);
        visit(item, record.element, line)?;
    }
    Ok(contents)
}
