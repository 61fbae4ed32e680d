//! EDIFACT's price and sales catalogue, PRICAT, with the codes of GS1's EANCOM.

use encoding_rs::Encoding;
use offerline_domain::{Currency, Fields, Number, Offer, Price, PriceKind, Quantity, StockLevel, Text};

use super::envelope::Levels;
use super::segments::{Item, Segment, Segments, Separators};
use super::{Action, Identity, Message, Validity, amount, day, mark_of};
use crate::catalogues::charset;
use crate::catalogues::draft::{self, At, Draft, Parsed, state_text};
use crate::document::Document;
use crate::{ReadError, ReadOptions, Reading, Sink, value};

pub(in crate::catalogues) fn detect(start: &[u8]) -> bool {
    separators(start).is_some()
}

pub(in crate::catalogues) fn read(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    super::read::<Pricat>(document, options, sink, reading)
}

/// From the service string `UNA`, or else the defaults of syntax level A or B.
fn separators(start: &[u8]) -> Option<Separators> {
    let (component, element, release, segment) = match *start {
        [b'U', b'N', b'A', component, element, b'.' | b',', release, _, segment, ..] => {
            (component, element, release, segment)
        }
        [b'U', b'N', b'B' | b'H', b'+', ..] => (b':', b'+', b'?', b'\''),
        [b'U', b'N', b'B', 0x1D, ..] => (0x1F, 0x1D, b' ', 0x1C),
        _ => return None,
    };
    let release = (release != b' ').then_some(release);
    let are_signs = [component, element, segment].iter().chain(&release).all(|&byte| super::is_sign(byte));
    are_signs.then_some(Separators { segment, element, component: Some(component), release })
}

fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    Some(match start.windows(4).take(32).find(|level| level.starts_with(b"UNO"))?[3] {
        b'D' => encoding_rs::ISO_8859_2,
        b'E' => encoding_rs::ISO_8859_5,
        b'F' => encoding_rs::ISO_8859_7,
        b'K' => encoding_rs::WINDOWS_1254,
        b'A' | b'B' | b'C' => encoding_rs::WINDOWS_1252,
        _ => return None,
    })
}

/// What a message, a product group or an item sets for the prices within it.
#[derive(Clone, Debug, Default)]
struct Defaults {
    currency: Option<Currency>,
    vat_rate: Option<Number>,
    validity: Validity,
}

impl Defaults {
    fn learn(&mut self, segment: Segment<'_>) -> Parsed {
        match segment.tag() {
            // Usage 3 is a currency to convert into.
            "CUX" if segment.get(1) != "3" => {
                self.currency = draft::currency(Some(segment.part(1, 1)), self.currency.as_ref(), "CUX")?;
            }
            "TAX" if matches!(segment.get(2), "VAT" | "GST") => {
                let rate = segment.part(5, 3);
                self.vat_rate = value::number(rate, mark_of(rate)).at("TAX")?;
            }
            "DTM" => read_validity(segment, &mut self.validity)?,
            _ => {}
        }
        Ok(())
    }
}

#[derive(Debug)]
struct Pricat {
    /// The message function in `BGM`.
    function: Text,
    message: Defaults,
    /// Those of the product group that the latest `PGI` opened.
    group: Option<Defaults>,
    /// Whether the header's segments now belong to a reference, an allowance or the like, and not to the prices.
    is_aside: bool,
}

impl Message for Pricat {
    const LEVELS: Levels = [("UNB", "UNZ"), ("UNG", "UNE"), ("UNH", "UNT")];
    const WANTED: &str = "PRICAT";
    const GROUPING: &[&str] = &["PGI", "UNS", "CNT"];

    fn segments<'a>(document: &'a Document<'a>) -> Result<Segments<'a>, ReadError> {
        let start = charset::start_of(document.head());
        let separators = separators(&start).ok_or_else(|| document.refuse("does not start like EDIFACT"))?;
        Ok(Segments::new(document, charset::decoded(document, declared_encoding(&start))?, separators))
    }

    fn open(header: Segment<'_>, currency: Option<&Currency>) -> Result<Self, String> {
        if header.get(2) != Self::WANTED {
            return Err(header.get(2).into());
        }
        let message = Defaults { currency: currency.cloned(), ..Defaults::default() };
        Ok(Self { function: Text::default(), message, group: None, is_aside: false })
    }

    fn learn(&mut self, segment: Segment<'_>) -> Parsed {
        match segment.tag() {
            "BGM" if segment.get(3) == "1" => {
                return Err("`BGM` cancels an earlier message, so undo that one's run".into());
            }
            "BGM" => self.function = segment.get(3).chars().take(3).collect(),
            "PGI" => (self.group, self.is_aside) = (Some(self.message.clone()), false),
            "DTM" if self.is_aside => {}
            tag => {
                self.is_aside |= matches!(tag, "RFF" | "NAD" | "PAT" | "PYT" | "ALC" | "CUX");
                self.group.as_mut().unwrap_or(&mut self.message).learn(segment)?;
            }
        }
        Ok(())
    }

    /// An addition, a deletion or a change.
    fn is_delta(&self) -> bool {
        matches!(&*self.function, "2" | "3" | "4")
    }

    fn action(&self, item: &Item) -> Action {
        let is_sub_line = item.line().get(4) == "1";
        match item.line().get(2) {
            _ if is_sub_line && !item.segments().any(|segment| segment.tag() == "PRI") => Action::Ignore,
            "2" => Action::Delete,
            "" if self.function == "3" => Action::Delete,
            "3" => Action::Change,
            "4" => Action::Keep,
            "10" | "23" => Action::Ignore,
            _ => Action::Add,
        }
    }

    fn identity(item: &Item) -> Identity<'_> {
        let find = |kinds: &[&str]| numbers(item).find(|(_, kind)| kinds.contains(kind)).map(|(number, _)| number);
        let gtin = find(&["EN", "SRV", "UP", "IB"]);
        let other = || numbers(item).next().map(|(number, _)| number).filter(|_| gtin.is_none());
        Identity { article: find(&["SA", "VN", "VP"]).or_else(other), gtin }
    }

    fn parse(&self, item: &Item, draft: &mut Draft) -> Parsed {
        let offer = &mut draft.offer;
        if let Some((number, _)) = numbers(item).find(|&(_, kind)| kind == "MF") {
            state_text(offer, Fields::MPN, number);
        }
        let mut defaults = self.group.as_ref().unwrap_or(&self.message).clone();
        let mut scope = "LIN";
        for segment in item.segments().skip(1) {
            match (scope, segment.tag()) {
                (_, tag @ ("PRI" | "ALC" | "PAC" | "PAT" | "PYT" | "TOD" | "CCI" | "NAD" | "DGS")) => scope = tag,
                (_, "TAX") => scope = if scope == "ALC" { scope } else { "TAX" },
                _ => {}
            }
            match (scope, segment.tag(), offer.terms.prices.last_mut()) {
                ("LIN", "DTM" | "CUX", _) | ("TAX", "TAX", _) => defaults.learn(segment)?,
                ("LIN", "IMD", _) => read_description(segment, offer),
                ("LIN", "QTY", _) => read_quantity(segment, offer)?,
                ("LIN", "MEA", _) => {
                    let measure = draft::characteristic(segment.get(2), segment.part(3, 1), Some(segment.get(3)));
                    offer.description.characteristics.extend(measure);
                }
                ("LIN", "FTX", _) => {
                    state_text(offer, Fields::TEXT, &draft::joined(segment.components(4), " ").unwrap_or_default())
                }
                ("NAD", "NAD", _) if segment.get(1) == "MF" && !segment.get(4).is_empty() => {
                    state_text(offer, Fields::BRAND, segment.get(4));
                }
                ("PRI", "PRI", _) => offer.terms.prices.push(price(segment, &defaults)?),
                ("PRI", _, Some(price)) => qualify_price(segment, price)?,
                _ => {}
            }
        }
        // Tax comes before the prices in some directories and after them in others.
        offer.terms.prices.iter_mut().for_each(|price| price.vat.rate = defaults.vat_rate);
        Ok(())
    }
}

/// The item's numbers with their types: those that identify it, then additional ones. Substitutes are other items.
fn numbers(item: &Item) -> impl Iterator<Item = (&str, &str)> {
    let additional =
        move |function| item.segments().filter(move |segment| segment.tag() == "PIA" && segment.get(1) == function);
    let listed =
        additional("5").chain(additional("1")).flat_map(|segment| (2..7).map(move |element| (segment, element)));
    std::iter::once((item.line(), 3))
        .chain(listed)
        .map(|(segment, element)| (segment.get(element), segment.part(element, 1)))
        .filter(|(number, _)| !number.is_empty())
}

fn read_description(segment: Segment<'_>, offer: &mut Offer) {
    // A text that is longer than one component goes on in the next, in the middle of a word if need be.
    let text: String = segment.components(3).skip(3).take(2).collect();
    let text = value::trim(&text);
    match segment.get(2) {
        "" | "ANM" | "DSC" | "8" if text.is_empty() => {}
        "" | "ANM" | "DSC" | "8" if offer.description.name.is_none() => state_text(offer, Fields::NAME, text),
        "" | "ANM" | "DSC" | "8" => draft::append_text(offer, text, " "),
        code => {
            let value = if text.is_empty() { segment.get(3) } else { text };
            let name = match code {
                "BRN" => return state_text(offer, Fields::BRAND, value),
                "35" => "colour",
                "98" => "size",
                _ => code,
            };
            offer.description.characteristics.extend(draft::characteristic(name, value, None));
        }
    }
}

fn read_quantity(segment: Segment<'_>, offer: &mut Offer) -> Parsed {
    let (text, terms) = (segment.part(1, 1), &mut offer.terms);
    match segment.get(1) {
        "52" | "59" => terms.pack_size = amount(text, "QTY")?,
        "53" => terms.min_order = amount(text, "QTY")?,
        "44E" => terms.order_multiple = amount(text, "QTY")?,
        "145" => {
            let count = value::number(text, mark_of(text)).at("QTY")?;
            terms.stock = count
                .map(|count| StockLevel { warehouse: None, quantity: Quantity::Exact(count) })
                .into_iter()
                .collect();
        }
        _ => {}
    }
    Ok(())
}

fn price(segment: Segment<'_>, defaults: &Defaults) -> Parsed<Price> {
    let [qualifier, text, _, specification, per, unit] = std::array::from_fn(|component| segment.part(1, component));
    let kind = match (qualifier, specification) {
        (_, "SRP" | "RTP") => PriceKind::Recommended,
        (_, "PRP" | "PPR") => PriceKind::Sale,
        (_, "LIU" | "GRU") | ("AAB" | "GRP", _) => PriceKind::List,
        ("AAA" | "NTP" | "CAL" | "INV" | "", _) | (_, "NTP") => PriceKind::Purchase,
        _ => PriceKind::Other,
    };
    let currency = defaults.currency.clone();
    let price = value::price(text, mark_of(text), currency.as_ref()).at("PRI")?;
    let mut price = price.unwrap_or(Price { currency, ..Price::default() });
    price.vat.included = matches!(qualifier, "AAA" | "AAB").then_some(false);
    Ok(Price {
        kind,
        label: draft::joined([qualifier, specification], ":"),
        per: draft::basis(amount(per, "PRI")?, Some(unit).filter(|unit| !matches!(*unit, "PCE" | "EA" | "C62"))),
        valid_from: defaults.validity.from,
        valid_to: defaults.validity.to,
        ..price
    })
}

/// Applies a segment that follows a `PRI`.
fn qualify_price(segment: Segment<'_>, price: &mut Price) -> Parsed {
    match segment.tag() {
        "CUX" => price.currency = draft::currency(Some(segment.part(1, 1)), price.currency.as_ref(), "CUX")?,
        "RNG" if segment.get(1) == "4" => price.min_quantity = amount(segment.part(2, 1), "RNG")?,
        "DTM" => {
            let mut validity = Validity { from: price.valid_from, to: price.valid_to };
            read_validity(segment, &mut validity)?;
            (price.valid_from, price.valid_to) = (validity.from, validity.to);
        }
        _ => {}
    }
    Ok(())
}

fn read_validity(segment: Segment<'_>, validity: &mut Validity) -> Parsed {
    let text = segment.part(1, 1);
    match segment.get(1) {
        "7" | "157" | "194" => validity.from = day(text, "DTM")?,
        "36" | "206" => validity.to = day(text, "DTM")?,
        "273" if matches!(segment.part(1, 2), "717" | "718" | "719") => {
            let (from, to) = text.split_once('-').or(text.split_at_checked(text.len() / 2)).unwrap_or((text, ""));
            *validity = Validity { from: day(from, "DTM")?, to: day(to, "DTM")? };
        }
        _ => {}
    }
    Ok(())
}
