//! The price in an article record, in a price record, and after discounts.

use offerline_domain::{Basis, Number, Price, PriceKind, Vat};
use rust_decimal::Decimal;

use super::lines::{Header, Record, Version};
use crate::catalogues::draft::{self, At, Parsed};
use crate::value::{self, DecimalMark, ValueError};

/// The price unit is a power of ten in version 4, and the quantity itself in version 5.
pub(super) fn basis(version: Version, per: &str) -> Parsed<Option<Basis>> {
    let quantity = match (version, per) {
        (Version::Four, "" | "0") => None,
        (Version::Four, "1") => Some(10.into()),
        (Version::Four, "2") => Some(100.into()),
        (Version::Four, "3") => Some(1000.into()),
        (Version::Four, _) => return Err(ValueError::expected("a code from 0 to 3", per)).at("price unit"),
        (Version::Five, _) => draft::amount(Some(per), "price unit")?,
    };
    Ok(draft::basis(quantity, None))
}

pub(super) fn price(header: &Header, kind: &str, per: &str, amount: &str) -> Parsed<Option<Price>> {
    let amount = scaled(amount, 2).at("price")?;
    let (kind, amount) = match kind {
        "9" => (PriceKind::Purchase, None),
        "" | "1" | "2" if amount.is_none() => return Ok(None),
        "" | "1" => (PriceKind::List, amount),
        "2" => (PriceKind::Purchase, amount),
        "4" => (PriceKind::Recommended, amount),
        "3" | "5" => (PriceKind::Other, amount),
        _ => return Err(ValueError::expected("1, 2, 3, 4, 5 or 9", kind)).at("price type"),
    };
    Ok(Some(Price {
        kind,
        amount: amount.filter(|amount| !amount.is_zero()),
        currency: header.currency.clone(),
        per: basis(header.version, per)?,
        // "Gross" and "net" here mean before and after discount. Neither includes VAT.
        vat: Vat { included: Some(false), rate: None },
        ..Price::default()
    }))
}

/// Digits with `decimals` implied, unless a decimal mark is written.
fn scaled(text: &str, decimals: u32) -> Result<Option<Number>, ValueError> {
    let mark = if text.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
    let Some(number) = value::number(text, Some(mark))? else { return Ok(None) };
    if number < Number::ZERO {
        return Err(ValueError::expected("a number that is not negative", text));
    }
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit());
    Ok(Some(if is_plain { Number(Decimal::from_i128_with_scale(number.0.mantissa(), decimals)) } else { number }))
}

/// What a discount multiplies a list price by. `None` for a mere reference to a discount group.
pub(super) fn discount_factor(kind: &str, value: &str) -> Parsed<Option<Number>> {
    let percent =
        || scaled(value, 2).at("discount").map(|percent| percent.map(|percent| percent.0 / Decimal::ONE_HUNDRED));
    Ok(match kind {
        "1" => percent()?.map(|share| Number(Decimal::ONE - share)),
        "2" => scaled(value, 3).at("discount")?.filter(|factor| !factor.is_zero()),
        "3" => percent()?.map(|share| Number(Decimal::ONE + share)),
        _ => None,
    })
}

/// The price that discounts make of a list price. The supplier does not state it, and metal surcharges may come on top,
/// so it stands beside the stated one and is never the headline.
pub(super) fn discounted(list: &Price, factors: &[Number]) -> Parsed<Option<Price>> {
    let Some(amount) = list.amount.filter(|_| list.kind == PriceKind::List) else { return Ok(None) };
    let net = factors.iter().try_fold(amount, |amount, &factor| draft::times(amount, factor)).at("discount")?;
    let price =
        Price { kind: PriceKind::Other, label: Some("after discount".into()), amount: Some(net), ..list.clone() };
    Ok((net != amount && !net.is_zero()).then_some(price))
}

/// The articles of a `P` record, each as a record that starts at its number. Version 4 has up to three on a line.
pub(super) fn blocks(version: Version, record: Record<'_>) -> Vec<Record<'_>> {
    let has_flag = matches!(record.get(1), "A" | "N" | "P");
    match version {
        Version::Four => {
            [2, 11, 20].into_iter().map(|start| record.from(start)).filter(|block| block.value(0).is_some()).collect()
        }
        Version::Five => vec![record.from(if has_flag { 2 } else { 1 })],
    }
}

/// The prices of one of [`blocks`]. In version 4 they have no price unit of their own.
pub(super) fn of_block(header: &Header, block: Record<'_>) -> Parsed<Vec<Price>> {
    if header.version == Version::Five {
        return Ok(price(header, block.get(1), block.get(2), block.get(3))?.into_iter().collect());
    }
    let Some(stated) = price(header, block.get(1), "", block.get(2))? else { return Ok(Vec::new()) };
    // Beside a net price, the same fields hold a metal surcharge.
    let pairs = [3, 5, 7].into_iter().filter(|_| stated.kind == PriceKind::List);
    let factors = pairs.filter_map(|index| discount_factor(block.get(index), block.get(index + 1)).transpose());
    let net = discounted(&stated, &factors.collect::<Parsed<Vec<_>>>()?)?;
    Ok(std::iter::once(stated).chain(net).collect())
}
