//! Reads a `Товар` or a `Предложение`. References to the classifier stay ids, since it may be in another file.

use offerline_domain::{Characteristic, Currency, Fields, MediaKind, Offer, Price, Text};
use serde::{Deserialize, Serialize};

use crate::catalogues::draft::{self, Parsed, Verdict, state_text};
use crate::catalogues::xml::Element;
use crate::{Place, value};

/// What one record says of a product or an offer.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub id: Text,
    /// Index among the delivery's documents.
    pub document: usize,
    pub place: Place,
    is_product: bool,
    pub article: Option<Text>,
    /// Whether it describes the article, so that it would have given an `Артикул` if there were one.
    pub is_named: bool,
    pub verdict: Parsed<Verdict>,
    pub offer: Offer,
    /// Only of a record that is to be rejected.
    pub excerpt: String,
}

impl Part {
    /// A `Товар` that is marked for deletion. It withdraws its offer only if no `Предложение` goes on offering it.
    pub fn is_deleted_product(&self) -> bool {
        self.is_product && self.verdict == Ok(Verdict::Delete)
    }

    pub fn read(record: Element<'_>, document: usize, place: Place, currency: Option<&Currency>) -> Self {
        let mut id = Text::new(record.value("Ид").unwrap_or_default());
        if let Some(variant) = record.value("ИдХарактеристики").filter(|_| !id.is_empty() && !id.contains('#'))
        {
            id.extend(["#", variant]);
        }
        let mut offer = Offer::default();
        let verdict = match record.fault() {
            Some(fault) => Err(fault.into()),
            None if id.is_empty() => Err("the record has no `Ид`".into()),
            None if is_deleted(record) => Ok(Verdict::Delete),
            None => read_terms(record, currency, &mut offer).map(|()| Verdict::Offer),
        };
        describe(record, &mut offer);
        offer.stated |= offer.filled();
        let article = record.value("Артикул").map(Text::new);
        let is_named = article.is_some() || record.child("Наименование").is_some();
        let excerpt = if verdict.is_err() { record.excerpt() } else { String::new() };
        Self {
            id, document, place, is_product: record.name() == "Товар", article, is_named, verdict, offer, excerpt
        }
    }
}

fn is_deleted(record: Element<'_>) -> bool {
    let status = record.attribute("Статус").or(record.value("Статус"));
    matches!(status, Some("Удален" | "Удалён")) || record.value("ПометкаУдаления").and_then(value::flag) == Some(true)
}

fn describe(record: Element<'_>, offer: &mut Offer) {
    for child in record.children() {
        let text = child.text();
        let characteristics = &mut offer.description.characteristics;
        match child.name() {
            "Наименование" => state_text(offer, Fields::NAME, text),
            "Описание" => state_text(offer, Fields::TEXT, text),
            "Штрихкод" | "ШтрихКод" => state_text(offer, Fields::GTIN, text),
            "Штрихкоды" => state_text(offer, Fields::GTIN, child.children().next().map_or("", Element::text)),
            "ТорговаяМарка" | "Изготовитель" | "Производитель" => {
                let name = child.value("ТорговаяМарка").or(child.value("Наименование"));
                state_text(offer, Fields::BRAND, name.unwrap_or(child.own_text()));
            }
            "БазоваяЕдиница" => {
                let own = Some(child.own_text()).filter(|own| !own.is_empty());
                state_text(offer, Fields::UNIT, own.or(child.attribute("НаименованиеПолное")).unwrap_or_default());
            }
            "Группы" => state_text(offer, Fields::CATEGORY, child.value("Ид").unwrap_or_default()),
            "Картинка" => offer.description.media.extend(draft::media(MediaKind::Image, text)),
            "ХарактеристикиТовара" => {
                characteristics.extend(child.children().filter_map(|feature| {
                    draft::characteristic(feature.value("Наименование")?, feature.value("Значение")?, None)
                }))
            }
            "ЗначенияСвойств" => characteristics.extend(child.children().flat_map(property_values)),
            _ => {}
        }
    }
}

/// A property's id stands as the code, until the classifier gives its name.
fn property_values(property: Element<'_>) -> impl Iterator<Item = Characteristic> {
    let (id, name) = (property.value("Ид"), property.value("Наименование").unwrap_or_default());
    let values = property.children().filter(|child| matches!(child.name(), "Значение" | "ИдЗначения"));
    values.filter_map(move |child| {
        let name = crate::text::excerpt(name).into();
        Some(Characteristic {
            name,
            code: id.map(|id| crate::text::excerpt(id).into()),
            value: value::text(child.text())?,
            unit: None,
        })
    })
}

fn read_terms(record: Element<'_>, currency: Option<&Currency>, offer: &mut Offer) -> Parsed {
    for prices in record.all("Цены") {
        offer.stated |= Fields::PRICES;
        for line in prices.all("Цена") {
            offer.terms.prices.extend(price(line, currency)?);
        }
    }
    let total = record.child("Количество");
    let mut warehouses = Vec::new();
    // Schemas 2.05 to 2.07 use attributes. Later ones use `Остатки/Остаток`, with or without a `Склад` inside.
    let holders = record.children().filter(|child| matches!(child.name(), "Склад" | "Склады" | "Остатки"));
    for element in holders.flat_map(|holder| std::iter::once(holder).chain(holder.descendants())) {
        offer.stated |= Fields::STOCK;
        if let Some(count) = element.attribute("КоличествоНаСкладе").or(element.value("Количество"))
        {
            let warehouse = element.attribute("ИдСклада").or(element.value("Ид")).or(element.value("ИдСклада"));
            let warehouse =
                warehouse.or_else(|| element.child("Склад").map(|store| store.value("Ид").unwrap_or(store.own_text())));
            warehouses.extend(draft::stock_level(warehouse, &with_point(count), "Склад")?);
        }
    }
    offer.stated |= if total.is_some() { Fields::STOCK } else { Fields::empty() };
    let mut total = draft::stock_level(None, &with_point(total.map_or("", Element::text)), "Количество")?;
    // Beside named warehouses, a count without one is their total.
    if let Some(unnamed) = warehouses.iter().position(|level| level.warehouse.is_none())
        && warehouses.iter().any(|level| level.warehouse.is_some())
    {
        total = total.or(Some(warehouses.remove(unnamed)));
    }
    offer.terms.stock = draft::reconciled(total, warehouses);
    Ok(())
}

/// Its label is the id of its price type, which also has the currency if the price names none.
fn price(line: Element<'_>, source_currency: Option<&Currency>) -> Parsed<Option<Price>> {
    let named = line.value("Валюта").map(|name| draft::currency(Some(name), source_currency, "Валюта"));
    let currency = named.transpose()?.flatten();
    let amount = line.value("ЦенаЗаЕдиницу").unwrap_or_default();
    let Some(price) = draft::price(&with_point(amount), currency.as_ref(), "ЦенаЗаЕдиницу")? else {
        return Ok(None);
    };
    Ok(Some(Price {
        label: line.value("ИдТипаЦены").map(Into::into),
        // How many base units the price's own unit holds.
        per: draft::basis(draft::amount(line.value("Коэффициент"), "Коэффициент")?, None),
        min_quantity: draft::amount(line.value("МинКоличество"), "МинКоличество")?,
        ..price
    }))
}

/// Older exports use 1C's own spelling, in which a comma is always the decimal mark.
fn with_point(number: &str) -> Text {
    if number.contains('.') { number.into() } else { number.replace(',', ".").into() }
}
