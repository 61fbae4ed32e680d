//! Google Merchant feeds in RSS and Atom.

use jiff::civil::Date;
use offerline_domain::{Currency, DeliveryTerm, Fields, Forecast, MediaKind, Offer, Price, PriceKind};

use super::draft::{self, At, Context, Draft, Parsed, Verdict, state_text};
use super::xml::{Element, XmlReader};
use crate::document::Document;
use crate::value::ValueError;
use crate::{ReadError, ReadOptions, Reading, Sink, value};

const CHARACTERISTICS: [&str; 11] = [
    "color",
    "size",
    "material",
    "pattern",
    "gender",
    "age_group",
    "condition",
    "product_weight",
    "product_length",
    "product_width",
    "product_height",
];
const COUNTS: [&str; 4] = ["quantity", "sell_on_google_quantity", "quantity_to_sell_on_facebook", "inventory"];

/// Whether a feed's first items have Google's attributes, which news and other feeds lack.
pub(super) fn is_merchant_feed(mut head: XmlReader<'_>) -> bool {
    while head.advance().unwrap_or(false) {
        let is_attribute = matches!(head.name(), "id" | "price" | "availability" | "image_link");
        if is_attribute && head.tag().has_prefix() && matches!(head.parent(), "item" | "entry") {
            return true;
        }
    }
    false
}

pub(super) fn read(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let mut xml = XmlReader::open(document)?;
    let (mut draft, context) = (Draft::default(), Context::new("google", options));
    while xml.advance()? {
        if matches!(xml.name(), "item" | "entry") {
            let place = document.place(xml.line());
            draft.read_element(&mut xml, place, context, sink, |item, draft| Ok(parse(item, options, draft)))?;
        }
    }
    reading.note_truncation(xml.truncated());
    Ok(())
}

/// The text of an attribute of the product. `g:id` counts before the `id` of Atom itself.
fn get<'a>(item: Element<'a>, name: &str) -> Option<&'a str> {
    item.all(name).min_by_key(|element| (element.text().is_empty(), !element.has_prefix())).map(Element::text)
}

fn parse(item: Element<'_>, options: ReadOptions<'_>, draft: &mut Draft) -> Parsed<Verdict> {
    draft.set_key(get(item, "id").or_else(|| get(item, "guid")).unwrap_or_default(), "id")?;
    let offer = &mut draft.offer;
    describe(item, offer);
    read_prices(item, options, offer)?;
    read_stock(item, offer)?;
    offer.terms.pack_size = draft::amount(get(item, "multipack"), "multipack")?;
    offer.terms.min_order = draft::amount(get(item, "min_order_quantity"), "min_order_quantity")?;
    let days = |name| get(item, name)?.parse().ok();
    let term = DeliveryTerm { min_days: days("min_handling_time"), max_days: days("max_handling_time"), text: None };
    offer.terms.delivery = (term != DeliveryTerm::default()).then_some(term);
    Ok(Verdict::Offer)
}

fn describe(item: Element<'_>, offer: &mut Offer) {
    for (field, name) in [
        (Fields::NAME, "title"),
        (Fields::TEXT, "description"),
        (Fields::TEXT, "summary"),
        (Fields::URL, "link"),
        (Fields::BRAND, "brand"),
        (Fields::MPN, "mpn"),
        (Fields::GTIN, "gtin"),
        (Fields::CATEGORY, "product_type"),
        (Fields::CATEGORY, "google_product_category"),
    ] {
        if let Some(text) = get(item, name) {
            state_text(offer, field, text);
        }
    }
    if let Some(address) = item.all("link").find_map(|link| link.attribute("href")) {
        state_text(offer, Fields::URL, address);
    }
    let description = &mut offer.description;
    for (kind, name) in [
        (MediaKind::Image, "image_link"),
        (MediaKind::Image, "additional_image_link"),
        (MediaKind::Video, "video_link"),
    ] {
        description.media.extend(item.all(name).filter_map(|link| draft::media(kind, link.text())));
    }
    description.characteristics.extend(item.children().filter_map(|child| match child.name() {
        "product_detail" => {
            draft::characteristic(child.value("attribute_name")?, child.value("attribute_value")?, None)
        }
        name if CHARACTERISTICS.contains(&name) => draft::characteristic(name, child.text(), None),
        _ => None,
    }));
}

fn read_prices(item: Element<'_>, options: ReadOptions<'_>, offer: &mut Offer) -> Parsed {
    let Some(text) = get(item, "price") else { return Ok(()) };
    offer.stated |= Fields::PRICES;
    let currency = draft::currency(get(item, "currency"), options.currency, "currency")?;
    let regular = price(text, options, currency.as_ref()).at("price")?;
    let currency = regular.as_ref().map_or(currency, |price| price.currency.clone());
    let prices = &mut offer.terms.prices;
    prices.extend(regular);
    let further = |text: Option<&str>, field| {
        let price = price(text.unwrap_or_default(), options, currency.as_ref()).at(field);
        price.map(|price| price.filter(|price| price.amount.is_some()))
    };
    if let Some(sale) = further(get(item, "sale_price"), "sale_price")? {
        let period = get(item, "sale_price_effective_date").unwrap_or_default();
        let (from, to) = period.split_once('/').unwrap_or((period, ""));
        let (valid_from, valid_to) = (day(from, "sale_price_effective_date")?, day(to, "sale_price_effective_date")?);
        prices.push(Price { kind: PriceKind::Sale, valid_from, valid_to, ..sale });
    }
    for tier in item.all("bulk_price") {
        let min_quantity = draft::amount(tier.value("min_quantity"), "bulk_price")?;
        prices.extend(further(tier.value("price"), "bulk_price")?.map(|price| Price { min_quantity, ..price }));
    }
    Ok(())
}

/// Shops write prices here as they show them, so `15.000` is a fraction only in a currency with three decimals.
fn price(text: &str, options: ReadOptions<'_>, currency: Option<&Currency>) -> Result<Option<Price>, ValueError> {
    value::price(text, options.mapping.decimal_mark, currency).or_else(|error| {
        let decimals = |price: &Price| iso_currency::Currency::from_code(price.currency.as_ref()?.as_str())?.exponent();
        let as_fraction = value::price(text, draft::mark_of(text), currency)?;
        as_fraction.filter(|price| decimals(price) == Some(3)).map(Some).ok_or(error)
    })
}

fn read_stock(item: Element<'_>, offer: &mut Offer) -> Parsed {
    let store = get(item, "store_code");
    let counts = COUNTS.into_iter().filter_map(|name| Some((name, get(item, name)?)));
    for (name, text) in counts.chain(get(item, "availability").map(|text| ("availability", text))) {
        offer.stated |= Fields::STOCK;
        if offer.terms.stock.is_empty() {
            offer.terms.stock.extend(draft::stock_level(store, text, name)?);
        }
    }
    // The date leaves the feed when the goods arrive, and the forecast must go with it.
    offer.stated.set(Fields::FORECAST, offer.stated.contains(Fields::STOCK));
    if let Some(date) = day(get(item, "availability_date").unwrap_or_default(), "availability_date")? {
        offer.terms.forecast.push(Forecast {
            warehouse: store.and_then(value::text),
            date: Some(date),
            quantity: None,
        });
    }
    Ok(())
}

fn day(text: &str, field: &str) -> Parsed<Option<Date>> {
    value::date(text).at(field)
}
