//! X12's price and sales catalog (832) and inventory advice (846).

use offerline_domain::{
    Basis, Currency, DeliveryTerm, Fields, Forecast, Offer, Price, PriceKind, Quantity, StockLevel, Text,
};

use super::envelope::Levels;
use super::segments::{Item, Segment, Segments, Separators};
use super::{Action, Identity, Message, Validity, amount, day, mark_of};
use crate::catalogues::charset;
use crate::catalogues::draft::{self, At, Draft, Parsed, state_text};
use crate::document::Document;
use crate::{ReadError, ReadOptions, Reading, Sink, text, value};

pub(in crate::catalogues) fn detect(start: &[u8]) -> bool {
    separators(start).is_some()
}

pub(in crate::catalogues) fn read(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    super::read::<TransactionSet>(document, options, sink, reading)
}

/// `ISA` has sixteen elements, the last of one character, and the terminator follows. Its padding is often trimmed, so
/// elements are counted and not bytes. Components stay unsplit, as their separator also turns up in descriptions.
fn separators(start: &[u8]) -> Option<Separators> {
    let element = *start.strip_prefix(b"ISA")?.first().filter(|&&byte| super::is_sign(byte))?;
    let last = start.splitn(17, |&byte| byte == element).nth(16)?;
    let segment = match last.get(1..)?.iter().copied().skip_while(|&byte| byte == b' ').take(2).collect::<Vec<_>>()[..]
    {
        [b'\r', b'\n', ..] => b'\n',
        [segment, ..] if super::is_sign(segment) => segment,
        _ => return None,
    };
    Some(Separators { segment, element, component: None, release: None })
}

#[derive(Debug)]
struct TransactionSet {
    /// The purpose code in `BCT` or `BIA`.
    purpose: Text,
    currency: Option<Currency>,
    validity: Validity,
    warehouse: Option<String>,
}

impl Message for TransactionSet {
    const LEVELS: Levels = [("ISA", "IEA"), ("GS", "GE"), ("ST", "SE")];
    const WANTED: &str = "832 or 846";
    const GROUPING: &[&str] = &["CTT"];

    fn segments<'a>(document: &'a Document<'a>) -> Result<Segments<'a>, ReadError> {
        let separators = separators(&charset::start_of(document.head()));
        let separators = separators.ok_or_else(|| document.refuse("does not start like X12"))?;
        Ok(Segments::new(document, charset::decoded(document, Some(encoding_rs::WINDOWS_1252))?, separators))
    }

    fn open(header: Segment<'_>, currency: Option<&Currency>) -> Result<Self, String> {
        if !matches!(header.get(1), "832" | "846") {
            return Err(header.get(1).into());
        }
        Ok(Self {
            purpose: Text::default(),
            currency: currency.cloned(),
            validity: Validity::default(),
            warehouse: None,
        })
    }

    fn learn(&mut self, segment: Segment<'_>) -> Parsed {
        match segment.tag() {
            "BCT" => self.purpose = segment.get(10).chars().take(2).collect(),
            "BIA" => self.purpose = segment.get(1).chars().take(2).collect(),
            "CUR" => self.currency = draft::currency(Some(segment.get(2)), self.currency.as_ref(), "CUR")?,
            "DTM" => read_validity(segment, &mut self.validity)?,
            _ => self.warehouse = warehouse(segment).map(text::excerpt).or(self.warehouse.take()),
        }
        match &*self.purpose {
            "01" => Err("the header cancels an earlier message, so undo that one's run".into()),
            _ => Ok(()),
        }
    }

    /// An addition, a deletion or a change.
    fn is_delta(&self) -> bool {
        matches!(&*self.purpose, "02" | "03" | "04")
    }

    fn action(&self, item: &Item) -> Action {
        match item.segments().find(|segment| segment.tag() == "G53").map(|segment| segment.get(1)) {
            Some("001") => Action::Change,
            Some("002") => Action::Delete,
            None if self.purpose == "03" => Action::Delete,
            _ => Action::Add,
        }
    }

    fn identity(item: &Item) -> Identity<'_> {
        let gtin = number(item, &["UP", "EN", "UK", "EO", "UA", "IB"]);
        let other = || number(item, &["MG", "BP", "IN"]).or(Some(item.line().get(3))).filter(|_| gtin.is_none());
        Identity { article: number(item, &["VN", "VP", "VC", "SK"]).or_else(other), gtin }
    }

    fn parse(&self, item: &Item, draft: &mut Draft) -> Parsed {
        let offer = &mut draft.offer;
        for (field, qualifier) in [(Fields::MPN, "MG"), (Fields::BRAND, "BL"), (Fields::BRAND, "MF")] {
            if let Some(text) = number(item, &[qualifier]) {
                state_text(offer, field, text);
            }
        }
        let (mut currency, mut validity) = (self.currency.clone(), self.validity);
        for segment in item.segments() {
            match (segment.tag(), offer.terms.prices.last_mut()) {
                ("CTP", _) => offer.terms.prices.push(price(segment, currency.as_ref(), validity)?),
                ("CUR", Some(price)) => {
                    price.currency = draft::currency(Some(segment.get(2)), currency.as_ref(), "CUR")?
                }
                ("CUR", None) => currency = draft::currency(Some(segment.get(2)), currency.as_ref(), "CUR")?,
                ("DTM", Some(price)) => {
                    let mut own = Validity { from: price.valid_from, to: price.valid_to };
                    read_validity(segment, &mut own)?;
                    (price.valid_from, price.valid_to) = (own.from, own.to);
                }
                ("DTM", None) => read_validity(segment, &mut validity)?,
                ("PID", _) => read_description(segment, offer),
                ("PO4", _) if !segment.get(1).is_empty() => offer.terms.pack_size = amount(segment.get(1), "PO4")?,
                ("CTB", _) if segment.get(3) == "57" => offer.terms.min_order = amount(segment.get(4), "CTB")?,
                ("LDT", _) => offer.terms.delivery = lead_time(segment).or(offer.terms.delivery.take()),
                _ => {}
            }
        }
        read_forecast(item, offer)?;
        self.read_stock(item, offer)
    }
}

impl TransactionSet {
    /// Quantity 33 is what can be sold, and 17 what is on hand. Guides differ in how they name warehouses.
    fn read_stock(&self, item: &Item, offer: &mut Offer) -> Parsed {
        let quantities = |code| item.segments().filter(move |segment| segment.tag() == "QTY" && segment.get(1) == code);
        let code = if quantities("33").next().is_some() { "33" } else { "17" };
        let counts: Vec<&str> = quantities(code).map(|segment| segment.get(2)).collect();
        let names: Vec<&str> = item.segments().filter_map(warehouse).collect();
        let (total, mut split) = match (&counts[..], names.len()) {
            ([], _) => return Ok(()),
            (counts, named) if counts.len() == named => (None, names.into_iter().zip(counts.iter().copied()).collect()),
            ([total], _) => (Some(*total), split_of_total(item)),
            ([total, counts @ ..], named) if counts.len() == named => {
                (Some(*total), names.into_iter().zip(counts.iter().copied()).collect())
            }
            _ => return Err("several `QTY` state the stock, and it is unclear which warehouse each is for".into()),
        };
        let level = |warehouse: Option<&str>, count: &str| {
            let count = value::number(count, mark_of(count)).at("QTY")?;
            Parsed::Ok(count.map(|count| StockLevel {
                warehouse: warehouse.and_then(value::text),
                quantity: Quantity::Exact(count),
            }))
        };
        let warehouses = split.drain(..).filter_map(|(name, count)| level(Some(name), count).transpose());
        let total = level(self.warehouse.as_deref(), total.unwrap_or_default())?;
        offer.terms.stock = draft::reconciled(total, warehouses.collect::<Parsed<_>>()?);
        offer.stated |= Fields::STOCK | Fields::FORECAST;
        if let Some(unit) = quantities(code).map(|segment| unit(segment.get(3))).find(|unit| !unit.is_empty()) {
            state_text(offer, Fields::UNIT, unit);
        }
        Ok(())
    }
}

/// Warehouses and their counts from `SCH` and `SDQ`.
fn split_of_total(item: &Item) -> Vec<(&str, &str)> {
    let mut split = Vec::new();
    for segment in item.segments() {
        match segment.tag() {
            "SCH" if segment.get(3) == "WH" => split.push((segment.get(4), segment.get(1))),
            "SDQ" => split.extend(segment.elements().skip(3).step_by(2).zip(segment.elements().skip(4).step_by(2))),
            _ => {}
        }
    }
    split.retain(|(name, _)| !name.is_empty());
    split
}

/// Quantity 29 is what will become available, on the date of the `DTM` after it.
fn read_forecast(item: &Item, offer: &mut Offer) -> Parsed {
    let mut is_open = false;
    for segment in item.segments() {
        match (segment.tag(), offer.terms.forecast.last_mut()) {
            ("QTY", _) => {
                let quantity = if segment.get(1) == "29" { amount(segment.get(2), "QTY")? } else { None };
                is_open = quantity.is_some();
                offer.terms.forecast.extend(is_open.then_some(Forecast { warehouse: None, date: None, quantity }));
            }
            ("DTM", Some(forecast)) if std::mem::take(&mut is_open) => forecast.date = day(segment.get(2), "DTM")?,
            _ => {}
        }
    }
    Ok(())
}

/// The value in `LIN` after the first of `qualifiers` that it has.
fn number<'a>(item: &'a Item, qualifiers: &[&str]) -> Option<&'a str> {
    let pairs = || item.line().elements().skip(2).step_by(2).zip(item.line().elements().skip(3).step_by(2));
    qualifiers
        .iter()
        .find_map(|wanted| pairs().find(|(qualifier, text)| qualifier == wanted && !text.is_empty()))
        .map(|(_, text)| text)
}

fn warehouse(segment: Segment<'_>) -> Option<&str> {
    let name = match (segment.tag(), segment.get(1)) {
        ("N1", "WH" | "SF") => [segment.get(2), segment.get(4)],
        ("REF", "WS") => [segment.get(2), segment.get(3)],
        _ => return None,
    };
    name.into_iter().find(|name| !name.is_empty())
}

/// The code that a composite unit of measure starts with.
fn unit(composite: &str) -> &str {
    composite.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default()
}

fn read_description(segment: Segment<'_>, offer: &mut Offer) {
    let text = segment.get(5);
    let name = match segment.get(2) {
        _ if text.is_empty() => return,
        "" | "08" | "GEN" if offer.description.name.is_none() => return state_text(offer, Fields::NAME, text),
        "" | "08" | "GEN" => return draft::append_text(offer, text, " "),
        "35" | "73" | "75" => "colour",
        "74" | "91" => "size",
        code => code,
    };
    offer.description.characteristics.extend(draft::characteristic(name, text, None));
}

fn price(segment: Segment<'_>, currency: Option<&Currency>, validity: Validity) -> Parsed<Price> {
    let (code, text) = (segment.get(2), segment.get(3));
    let kind = match code {
        "" | "NET" | "UCP" | "WHL" | "DIS" | "DAP" | "DSP" | "CON" | "CUP" | "PUR" | "ACT" | "INV" | "PBQ" => {
            PriceKind::Purchase
        }
        "LPR" | "CAT" => PriceKind::List,
        "PRO" | "PRP" => PriceKind::Sale,
        "MSR" | "RTL" | "RES" | "SLP" => PriceKind::Recommended,
        _ => PriceKind::Other,
    };
    let price = value::price(text, mark_of(text), currency).at("CTP")?;
    Ok(Price {
        kind,
        label: value::text(code),
        per: basis(segment)?,
        min_quantity: amount(segment.get(4), "CTP")?,
        valid_from: validity.from,
        valid_to: validity.to,
        ..price.unwrap_or(Price { currency: currency.cloned(), ..Price::default() })
    })
}

/// From the unit in `CTP05`, the basis code in `CTP09` and the multiple in `CTP11`, as in "3 for a dollar".
fn basis(segment: Segment<'_>) -> Parsed<Option<Basis>> {
    let own_unit = Some(unit(segment.get(5))).filter(|&unit| unit != "EA");
    let (quantity, unit) = match segment.get(9) {
        "PE" => (1, None),
        "PN" => (10, own_unit),
        "PD" => (12, None),
        "HP" => (100, own_unit),
        "TP" => (1000, own_unit),
        "PF" => (1, Some("FT")),
        "HF" => (100, Some("FT")),
        "TF" => (1000, Some("FT")),
        "PP" => (1, Some("LB")),
        "PK" => (1, Some("KG")),
        "" | "UM" | "CA" | "CT" | "NT" | "WH" | "RE" | "QT" => (1, own_unit),
        code => return Err(format!("`CTP`: the price basis {code:.10?} is not known")),
    };
    let multiple = amount(segment.get(11), "CTP")?;
    Ok(draft::basis(
        Some(multiple.map_or(Ok(quantity.into()), |multiple| draft::times(multiple, quantity.into()))?),
        unit,
    ))
}

fn lead_time(segment: Segment<'_>) -> Option<DeliveryTerm> {
    let count: u16 = segment.get(2).parse().ok()?;
    let days = match segment.get(3) {
        "DA" | "DW" => count,
        "WK" | "WW" => count.checked_mul(7)?,
        _ => return None,
    };
    Some(DeliveryTerm { min_days: Some(days), max_days: Some(days), text: None })
}

fn read_validity(segment: Segment<'_>, validity: &mut Validity) -> Parsed {
    match segment.get(1) {
        "007" | "196" => validity.from = day(segment.get(2), "DTM")?,
        "036" | "197" => validity.to = day(segment.get(2), "DTM")?,
        _ => {}
    }
    Ok(())
}
