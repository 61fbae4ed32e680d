//! BMEcat 1.2 and 2005. Where 1.2 says `ARTICLE` and `AID`, 2005 says `PRODUCT` and `PID`; both are read in either.

mod description;
mod prices;

use offerline_domain::{Coverage, Currency, DeliveryTerm, Fields, Number, Offer, Text};

use super::draft::{self, Context, Draft, Parsed, Verdict, state_text};
use super::names::Names;
use super::shelf::Shelf;
use super::xml::{Element, XmlReader};
use crate::document::Document;
use crate::{ReadError, ReadOptions, Reading, Sink, text};

/// The defaults that `HEADER/CATALOG` sets for every article.
#[derive(Debug, Default)]
struct Header {
    language: Option<Text>,
    currency: Option<Currency>,
    price_factor: Option<Number>,
    mime_root: String,
}

/// The supplier's own categories, which the articles are assigned to at the end of the document.
struct Groups<'a> {
    names: Names,
    by_article: Shelf<'a, Text>,
}

pub(super) fn read(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let mut xml = XmlReader::open(document)?;
    let mut header = Header { currency: options.currency.cloned(), ..Header::default() };
    let mut groups = None;
    let (mut draft, mut context) = (Draft::default(), Context::new("bmecat", options));
    while xml.advance()? {
        match xml.name() {
            "ARTICLE" | "PRODUCT" => {
                let place = document.place(xml.line());
                draft.read_element(&mut xml, place, context, sink, |article, draft| {
                    let verdict = parse(article, &header, draft);
                    if let (Some(Groups { names, by_article }), Some(key)) = (&groups, &draft.key) {
                        let group = by_article.get(&key.sku)?.into_iter().find_map(|id: Text| names.path(&id));
                        draft.offer.description.category = group.or(draft.offer.description.category.take());
                    }
                    Ok(verdict)
                })?;
            }
            "CATALOG" => {
                let Some(record) = xml.record()? else { break };
                header = Header::read(record.element, options).map_err(|problem| document.refuse(problem))?;
                context = context.with(&format!("{header:?}"));
            }
            "CATALOG_GROUP_SYSTEM" if groups.is_none() => {
                groups = Some(Groups::read(document, options, &header, &mut context)?);
            }
            "T_UPDATE_PRODUCTS" | "T_UPDATE_PRICES" => reading.coverage = Some(Coverage::Delta),
            _ => {}
        }
    }
    reading.note_truncation(xml.truncated());
    Ok(())
}

impl Header {
    fn read(catalog: Element<'_>, options: ReadOptions<'_>) -> Parsed<Self> {
        let is_default = |language: &Element<'_>| language.attribute("default") == Some("true");
        let language = catalog.all("LANGUAGE").find(is_default).or(catalog.child("LANGUAGE"));
        Ok(Self {
            language: language.map(|language| language.text().into()),
            currency: draft::currency(catalog.value("CURRENCY"), options.currency, "CURRENCY")?,
            price_factor: draft::amount(catalog.value("PRICE_FACTOR"), "PRICE_FACTOR")?,
            mime_root: text::excerpt(catalog.value("MIME_ROOT").unwrap_or_default()),
        })
    }

    /// The children of that name in the catalogue's language, or else in the first one's.
    fn localised<'a>(&self, parent: Element<'a>, name: &'a str) -> impl Iterator<Item = &'a str> {
        let language_of = |element: Element<'a>| element.attribute("lang");
        let mut languages = parent.all(name).map(language_of);
        let first = languages.next();
        let language = languages.find(|&language| language == self.language.as_deref()).or(first);
        parent.all(name).filter(move |&element| Some(language_of(element)) == language).map(Element::text)
    }
}

impl<'a> Groups<'a> {
    fn read(
        document: &Document<'_>,
        options: ReadOptions<'a>,
        header: &Header,
        context: &mut Context,
    ) -> Result<Self, ReadError> {
        let mut groups = Self { names: Names::default(), by_article: Shelf::new(options.scratch) };
        let mut xml = XmlReader::open(document)?;
        while xml.advance()? {
            let is_assignment = xml.name().ends_with("_TO_CATALOGGROUP_MAP");
            if !is_assignment && xml.name() != "CATALOG_STRUCTURE" {
                if matches!(xml.name(), "ARTICLE" | "PRODUCT") {
                    xml.skip()?;
                }
                continue;
            }
            let Some(record) = xml.record()? else { break };
            let element = record.element;
            if is_assignment && element.attribute("mode") != Some("delete") {
                let article = element.value("ART_ID").or(element.value("PROD_ID")).unwrap_or_default();
                let group = element.value("CATALOG_GROUP_ID").unwrap_or_default();
                groups.by_article.put(&document.name, article, &group.into())?;
                *context = context.with(article).with(group);
            } else if let Some(id) = element.value("GROUP_ID").filter(|_| element.attribute("type") != Some("root")) {
                let name = header.localised(element, "GROUP_NAME").next().unwrap_or_default();
                let parent = element.value("PARENT_ID");
                groups.names.insert(&document.name, id, name, parent)?;
                *context = context.with(id).with(name).with(parent.unwrap_or_default());
            }
        }
        Ok(groups)
    }
}

/// The children named `ARTICLE_{part}` or `PRODUCT_{part}`.
fn parts<'a>(parent: Element<'a>, part: &'a str) -> impl Iterator<Item = Element<'a>> {
    parent.children().filter(move |child| matches!(child.name().strip_suffix(part), Some("ARTICLE_" | "PRODUCT_")))
}

fn parse(article: Element<'_>, header: &Header, draft: &mut Draft) -> Parsed<Verdict> {
    draft
        .set_key(article.value("SUPPLIER_AID").or(article.value("SUPPLIER_PID")).unwrap_or_default(), "SUPPLIER_PID")?;
    if article.attribute("mode") == Some("delete") {
        return Ok(Verdict::Delete);
    }
    let offer = &mut draft.offer;
    description::read(article, header, offer);
    let order = parts(article, "ORDER_DETAILS").next();
    if let Some(order) = order {
        read_order_details(order, offer)?;
    } else if parts(article, "DETAILS").next().is_none() {
        offer.stated |= Fields::SAME_BASIS;
    }
    if let Some(details) = parts(article, "DETAILS").next() {
        offer.stated |= Fields::DELIVERY;
        offer.terms.delivery = details.value("DELIVERY_TIME").map(working_days);
    }
    let price_quantity = draft::amount(order.and_then(|order| order.value("PRICE_QUANTITY")), "PRICE_QUANTITY")?;
    prices::read(article, header, price_quantity, offer)?;
    Ok(Verdict::Offer)
}

fn read_order_details(order: Element<'_>, offer: &mut Offer) -> Parsed {
    let amount = |name| draft::amount(order.value(name), name);
    state_text(offer, Fields::UNIT, order.value("ORDER_UNIT").unwrap_or_default());
    offer.stated |= Fields::PACK_SIZE | Fields::MIN_ORDER | Fields::ORDER_MULTIPLE;
    offer.terms.pack_size = amount("NO_CU_PER_OU")?;
    offer.terms.min_order = amount("QUANTITY_MIN")?;
    offer.terms.order_multiple = amount("QUANTITY_INTERVAL")?;
    Ok(())
}

/// The standard allows fractions of a day.
fn working_days(text: &str) -> DeliveryTerm {
    match text.parse::<Number>().ok().and_then(|days| u16::try_from(days.0.ceil()).ok()) {
        Some(days) => DeliveryTerm { min_days: Some(days), max_days: Some(days), text: None },
        None => DeliveryTerm { text: Some(text.into()), ..DeliveryTerm::default() },
    }
}
