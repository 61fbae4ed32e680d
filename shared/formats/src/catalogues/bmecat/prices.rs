//! An article's prices.

use jiff::civil::Date;
use offerline_domain::{Basis, Fields, Number, Offer, Price, PriceKind, Vat};

use super::{Header, parts};
use crate::catalogues::draft::{self, At, Parsed};
use crate::catalogues::xml::Element;
use crate::value;

/// `price_quantity` is how many order units each amount buys.
pub(super) fn read(article: Element<'_>, header: &Header, price_quantity: Option<Number>, offer: &mut Offer) -> Parsed {
    let mut is_on_request = false;
    for details in parts(article, "PRICE_DETAILS") {
        offer.stated |= Fields::PRICES;
        let valid_from = date(details, "VALID_START_DATE")?;
        let valid_to = date(details, "VALID_END_DATE")?;
        for line in parts(details, "PRICE") {
            is_on_request |= line.attribute("price_type") == Some("on_request");
            let per = basis(line, price_quantity, offer.terms.unit.as_deref())?;
            let stated = Price { per, valid_from, valid_to, ..parse_line(line, header)? };
            let factor = draft::amount(line.value("PRICE_FACTOR"), "PRICE_FACTOR")?.or(header.price_factor);
            let Some((amount, factor)) = stated.amount.zip(factor.filter(|&factor| factor != Number::ONE)) else {
                offer.terms.prices.push(stated);
                continue;
            };
            // The factor turns the amount into the final price, so on a list price it is the buyer's discount.
            let mut adjusted =
                Price { amount: Some(draft::times(amount, factor).at("PRICE_FACTOR")?), ..stated.clone() };
            if stated.kind == PriceKind::List {
                adjusted.kind = PriceKind::Purchase;
                offer.terms.prices.push(stated);
            }
            offer.terms.prices.push(adjusted);
        }
    }
    if !is_on_request {
        draft::drop_unset_prices(offer);
    }
    Ok(())
}

fn parse_line(line: Element<'_>, header: &Header) -> Parsed<Price> {
    let price_type = line.attribute("price_type").unwrap_or_default();
    let (kind, included) = match price_type {
        "net_customer" => (PriceKind::Purchase, Some(false)),
        "net_list" => (PriceKind::List, Some(false)),
        "gros_list" => (PriceKind::List, Some(true)),
        "nrp" => (PriceKind::Recommended, None),
        "on_request" | "" => (PriceKind::Purchase, None),
        _ => (PriceKind::Other, None),
    };
    let currency = draft::currency(line.value("PRICE_CURRENCY"), header.currency.as_ref(), "PRICE_CURRENCY")?;
    let amount = line.value("PRICE_AMOUNT").filter(|_| price_type != "on_request").unwrap_or_default();
    let price =
        draft::price(amount, currency.as_ref(), "PRICE_AMOUNT")?.unwrap_or(Price { currency, ..Price::default() });
    let tax = line.value("TAX").or_else(|| line.child("TAX_DETAILS")?.value("TAX"));
    Ok(Price {
        kind,
        label: draft::joined(std::iter::once(price_type).chain(line.all("TERRITORY").map(Element::text)), " "),
        min_quantity: draft::amount(line.value("LOWER_BOUND"), "LOWER_BOUND")?,
        vat: Vat { included, rate: value::percent(tax.unwrap_or_default()).at("TAX")? },
        ..price
    })
}

fn basis(line: Element<'_>, price_quantity: Option<Number>, order_unit: Option<&str>) -> Parsed<Option<Basis>> {
    let Some(base) = line.child("PRICE_BASE") else { return Ok(draft::basis(price_quantity, None)) };
    let factor = draft::amount(base.value("PRICE_UNIT_FACTOR"), "PRICE_UNIT_FACTOR")?;
    if factor.is_some_and(|factor| factor != Number::ONE && Some(factor) != price_quantity) {
        return Err("`PRICE_UNIT_FACTOR` differs from `PRICE_QUANTITY`, so what the price buys is ambiguous".into());
    }
    Ok(draft::basis(price_quantity, base.value("PRICE_UNIT").filter(|&unit| Some(unit) != order_unit)))
}

/// 2005 has an element for each date, and 1.2 a `DATETIME` of that type.
fn date(details: Element<'_>, name: &str) -> Parsed<Option<Date>> {
    let is_it = |time: &Element<'_>| time.attribute("type").is_some_and(|kind| kind.eq_ignore_ascii_case(name));
    let text = details.value(name).or_else(|| details.all("DATETIME").find(is_it)?.value("DATE"));
    value::date(text.unwrap_or_default()).at(name)
}
