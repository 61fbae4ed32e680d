//! Yandex Market Language, and the dialects of it that other marketplaces take.

use offerline_domain::{Currency, DeliveryTerm, Fields, MediaKind, Number, Offer, Price, PriceKind, Text, Vat};

use super::draft::{self, At, Context, Draft, Parsed, Verdict, state_text};
use super::names::Names;
use super::xml::{Element, XmlReader};
use crate::document::Document;
use crate::value::DecimalMark;
use crate::{Field, Mapping, ReadError, ReadOptions, Reading, Selection, Selector, Sink, value};

/// Elements that are kept as characteristics under their own name.
const CHARACTERISTICS: &str = "model|country_of_origin|weight|dimensions|manufacturer_warranty|sales_notes|author|publisher|\
    series|year|ISBN|language|binding|page_extent|performed_by|media|starring|director|country|place|hall|date|days";

/// What the shop says of all its offers.
struct Shop {
    categories: Names,
    /// For an offer with no `currencyId`: the shop's only currency, or else the source's.
    currency: Option<Currency>,
    source_currency: Option<Currency>,
    decimal_mark: Option<DecimalMark>,
    delivery: Option<DeliveryTerm>,
    mapped: Mapped,
    context: Context,
}

/// What the source's mapping overrides. A name is that of one of the offer's elements, or of a `param`.
#[derive(Debug)]
struct Mapped {
    sku: Option<String>,
    stock: Option<String>,
    ignores_prices: bool,
}

impl Mapped {
    fn new(mapping: &Mapping) -> Self {
        let name = |field| match mapping.columns.get(&field).and_then(|selection: &Selection| selection.iter().next()) {
            Some(Selector::Name(name)) => Some(name.clone()),
            _ => None,
        };
        let ignores_prices = mapping.ignore.iter().any(|selector| selector.find(["price"].into_iter()).is_some());
        Self { sku: name(Field::Sku), stock: name(Field::Stock), ignores_prices }
    }
}

fn is_named(child: Element<'_>, name: &str) -> bool {
    child.name() == name || (child.name() == "param" && child.attribute("name") == Some(name))
}

fn named<'a>(offer: Element<'a>, name: &str) -> Option<&'a str> {
    offer.children().find(|child| is_named(*child, name)).map(Element::text).or_else(|| offer.attribute(name))
}

pub(super) fn read(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let shop = Shop::read(document, options)?;
    let mut xml = XmlReader::open(document)?;
    let mut draft = Draft::default();
    while xml.advance()? {
        if is_offer(&xml) {
            let place = document.place(xml.line());
            draft.read_element(&mut xml, place, shop.context, sink, |offer, draft| Ok(shop.parse(offer, draft)))?;
        }
    }
    reading.note_truncation(xml.truncated());
    Ok(())
}

fn is_offer(xml: &XmlReader<'_>) -> bool {
    match xml.name() {
        "offer" => matches!(xml.parent(), "offers" | "shop" | "yml_catalog"),
        "item" => xml.parent() == "items",
        _ => false,
    }
}

impl Shop {
    /// Reads up to the first offer, or on to the end if the categories have not come by then.
    fn read(document: &Document<'_>, options: ReadOptions<'_>) -> Result<Self, ReadError> {
        let mut shop = Self {
            categories: Names::default(),
            currency: options.currency.cloned(),
            source_currency: options.currency.cloned(),
            decimal_mark: options.mapping.decimal_mark,
            delivery: None,
            mapped: Mapped::new(options.mapping),
            context: Context::new("yml", options),
        };
        let mut xml = XmlReader::open(document)?;
        let mut has_categories_first = None;
        while xml.advance()? {
            let is_offer = is_offer(&xml);
            if is_offer && *has_categories_first.get_or_insert(!shop.categories.is_empty()) {
                break;
            }
            let is_wanted = matches!(
                (xml.parent(), xml.name()),
                ("categories" | "catalog", "category") | ("shop" | "yml_catalog", "currencies" | "delivery-options")
            );
            if is_offer {
                xml.skip()?;
            } else if is_wanted && let Some(record) = xml.record()? {
                shop.learn(document, record.element)?;
            }
        }
        shop.context = shop.context.with(&format!("{:?} {:?} {:?}", shop.currency, shop.delivery, shop.mapped));
        Ok(shop)
    }

    fn learn(&mut self, document: &Document<'_>, element: Element<'_>) -> Result<(), ReadError> {
        match element.name() {
            "currencies" => {
                if let [only] = element.all("currency").collect::<Vec<_>>()[..] {
                    let declared = only.attribute("id").and_then(|id| value::currency(id, None));
                    self.currency = declared.or(self.currency.take());
                }
            }
            "delivery-options" => self.delivery = fastest_delivery(element),
            _ => {
                let (id, parent) = (element.attribute("id").unwrap_or_default(), element.attribute("parentId"));
                self.categories.insert(&document.name, id, element.text(), parent)?;
                self.context = self.context.with(id).with(element.text()).with(parent.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn parse(&self, element: Element<'_>, draft: &mut Draft) -> Parsed<Verdict> {
        let id = element.attribute("id").filter(|id| !id.is_empty());
        let (sku, field) = match &self.mapped.sku {
            Some(name) => (named(element, name), name.as_str()),
            None => (id.or_else(|| element.value("shop-sku")).or_else(|| element.value("id")), "id"),
        };
        draft.set_key(sku.unwrap_or_default(), field)?;
        let is_withdrawal =
            |(name, text)| matches!(name, "deleted" | "disabled" | "archived") && value::flag(text) == Some(true);
        if element.attributes().chain(element.children().map(|child| (child.name(), child.text()))).any(is_withdrawal) {
            return Ok(Verdict::Delete);
        }
        let offer = &mut draft.offer;
        let stock = self.mapped.stock.as_deref();
        for child in element.children().filter(|child| !stock.is_some_and(|name| is_named(*child, name))) {
            self.read_detail(child, offer)?;
        }
        if offer.description.name.is_none() {
            offer.description.name = composed_name(element);
        }
        if !offer.stated.contains(Fields::DELIVERY) {
            offer.terms.delivery.clone_from(&self.delivery);
        }
        if !self.mapped.ignores_prices {
            self.read_prices(element, offer)?;
        }
        match stock.and_then(|name| Some((name, named(element, name)?))) {
            Some((name, text)) => {
                offer.stated |= Fields::STOCK;
                offer.terms.stock.extend(draft::stock_level(None, text, name)?);
            }
            None => read_stock(element, offer)?,
        }
        Ok(Verdict::Offer)
    }

    fn read_detail(&self, child: Element<'_>, offer: &mut Offer) -> Parsed {
        let (name, text) = (child.name(), child.text());
        match name {
            "price" | "currencyId" | "count" => {}
            "name" => state_text(offer, Fields::NAME, text),
            "vendor" => state_text(offer, Fields::BRAND, text),
            "vendorCode" => state_text(offer, Fields::MPN, text),
            "barcode" => state_text(offer, Fields::GTIN, text.split([',', ';']).next().unwrap_or_default()),
            "description" => state_text(offer, Fields::TEXT, text),
            "url" => state_text(offer, Fields::URL, text),
            "unit" | "measure" => state_text(offer, Fields::UNIT, text),
            "categoryId" if offer.description.category.is_none() => {
                offer.description.category = self.categories.path(text);
            }
            "param" => {
                let name = child.attribute("name").unwrap_or_default();
                offer.description.characteristics.extend(draft::characteristic(name, text, child.attribute("unit")));
            }
            "picture" | "image" => offer.description.media.extend(draft::media(MediaKind::Image, text)),
            "video" => offer.description.media.extend(draft::media(MediaKind::Video, text)),
            "manual" => offer.description.media.extend(draft::media(MediaKind::Document, text)),
            "min-quantity" => {
                offer.stated |= Fields::MIN_ORDER;
                offer.terms.min_order = draft::amount(Some(text), name)?;
            }
            "step-quantity" => {
                offer.stated |= Fields::ORDER_MULTIPLE;
                offer.terms.order_multiple = draft::amount(Some(text), name)?;
            }
            "delivery-options" => {
                offer.stated |= Fields::DELIVERY;
                offer.terms.delivery = fastest_delivery(child);
            }
            "local_delivery_days" => {
                offer.stated |= Fields::DELIVERY;
                offer.terms.delivery = value::delivery_term(text);
            }
            _ if CHARACTERISTICS.split('|').any(|known| known == name) => {
                offer.description.characteristics.extend(draft::characteristic(name, text, None));
            }
            _ => {}
        }
        Ok(())
    }

    fn read_prices(&self, element: Element<'_>, offer: &mut Offer) -> Parsed {
        let Some(regular) = element.child("price") else { return Ok(()) };
        offer.stated |= Fields::PRICES;
        let currency = match element.value("currencyId") {
            None => self.currency.clone(),
            named => draft::currency(named, self.source_currency.as_ref(), "currencyId")?,
        };
        let parse = |text: &str, field: &str| {
            value::price(text, self.decimal_mark.or(draft::mark_of(text)), currency.as_ref()).at(field)
        };
        let Some(mut regular) = parse(regular.text(), "price")? else { return Ok(()) };
        regular.vat = element.value("vat").map_or(regular.vat, vat);
        let (vat, prices) = (regular.vat, &mut offer.terms.prices);
        prices.push(regular);
        let mut add = |text: Option<&str>, field: &str, line: Price| -> Parsed {
            // Generators write a zero where there is no such price.
            let price = parse(text.unwrap_or_default(), field)?;
            let price = price.filter(|price| price.amount.is_some());
            prices.extend(price.map(|Price { amount, currency, .. }| Price { amount, currency, vat, ..line }));
            Ok(())
        };
        for child in element.children() {
            let kind = match child.name() {
                "oldprice" | "old_price" | "price_old" => PriceKind::List,
                "price_promo" => PriceKind::Sale,
                // What the shop itself paid, and so not a price that it asks.
                "purchase_price" => PriceKind::Other,
                "prices" => {
                    for tier in child.all("price") {
                        let min_quantity = draft::amount(tier.value("quantity"), "prices")?;
                        add(tier.value("value"), "prices", Price { min_quantity, ..Price::default() })?;
                    }
                    continue;
                }
                _ => continue,
            };
            add(
                Some(child.text()),
                child.name(),
                Price { kind, label: Some(child.name().into()), ..Price::default() },
            )?;
        }
        Ok(())
    }
}

/// Outlets come before a count, and a count before the `available` flag.
fn read_stock(element: Element<'_>, offer: &mut Offer) -> Parsed {
    let stock = &mut offer.terms.stock;
    for outlet in element.all("outlets").flat_map(|outlets| outlets.all("outlet")) {
        let warehouse = outlet.attribute("warehouse_name").or(outlet.attribute("id"));
        stock.extend(draft::stock_level(warehouse, outlet.attribute("instock").unwrap_or_default(), "outlet")?);
    }
    for child in element.children() {
        if matches!(child.name(), "count" | "quantity" | "stock_quantity" | "quantity_in_stock" | "stock" | "instock") {
            offer.stated |= Fields::STOCK;
            if stock.is_empty() && child.children().next().is_none() {
                stock.extend(draft::stock_level(None, child.text(), child.name())?);
            }
        }
    }
    if stock.is_empty()
        && let Some(text) = element.attribute("available").or(element.child("available").map(Element::text))
    {
        offer.stated |= Fields::STOCK;
        match value::flag(text) {
            Some(is_available) => stock.push(draft::availability(is_available)),
            None => {
                let quantity = value::stock(text, None).at("available")?;
                stock.extend(quantity.map(|quantity| draft::availability(quantity.is_available())));
            }
        }
    }
    Ok(())
}

/// The name of a `vendor.model` or `artist.title` offer.
fn composed_name(element: Element<'_>) -> Option<Text> {
    let part = |name| element.value(name).unwrap_or_default();
    let (model, vendor) = (part("model"), part("vendor"));
    if model.is_empty() {
        return draft::joined([part("artist"), part("title")], " - ").or_else(|| value::text(part("name_ua")));
    }
    let repeats_vendor = model.strip_prefix(vendor).is_some_and(|rest| rest.starts_with(' '));
    draft::joined([part("typePrefix"), if repeats_vendor { "" } else { vendor }, model], " ")
}

fn fastest_delivery(options: Element<'_>) -> Option<DeliveryTerm> {
    let terms = options.all("option").filter_map(|option| value::delivery_term(option.attribute("days")?));
    terms.filter(|term| term.max_days.is_some()).min_by_key(|term| term.max_days)
}

/// `VAT_20`, `VAT_10_110`, `NO_VAT`, or one of the numbers that stand for them. Prices include it.
fn vat(text: &str) -> Vat {
    let rate: Option<i64> = match text {
        "NO_VAT" | "5" | "6" => Some(0),
        "2" | "4" => Some(10),
        "1" | "3" | "18" => Some(18),
        "7" | "8" | "20" => Some(20),
        _ => text.strip_prefix("VAT_").and_then(|rates| rates.split('_').next()?.parse::<u8>().ok()).map(i64::from),
    };
    Vat { included: Some(true), rate: rate.map(Number::from) }
}
