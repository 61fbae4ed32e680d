//! Reads one price from its cell and from the columns that qualify it.

use jiff::civil::Date;
use offerline_domain::{Currency, Number, Price, Quantity, Text};

use super::cells::{Cells, Fault, InColumn};
use super::notation::Notation;
use super::plan::PriceColumn;
use crate::Field;
use crate::value::{self, DecimalMark, ValueError};

/// Most rows repeat the currency of the row before.
#[derive(Default)]
pub struct LastCurrency(Option<(Text, Currency)>);

impl LastCurrency {
    fn read(&mut self, text: &str, expected: Option<&Currency>) -> Result<&Currency, ValueError> {
        self.0.take_if(|(last, _)| last != text);
        match &mut self.0 {
            Some((_, currency)) => Ok(currency),
            empty => {
                let currency =
                    value::currency(text, expected).ok_or_else(|| ValueError::expected("a currency", text))?;
                Ok(&empty.insert((text.into(), currency)).1)
            }
        }
    }
}

/// Completes `price`, which holds what the header says. Returns false if the cell holds no price.
pub fn read_price(
    price: &mut Price,
    cells: Cells<'_>,
    notation: &Notation,
    column: &PriceColumn,
    currencies: &mut LastCurrency,
) -> Result<bool, Fault> {
    let (row, mut currency_column) = (cells.row, None);
    for &(field, index) in &column.qualifiers {
        let (text, mark) = (row.get(index), notation.mark(row, index));
        match field {
            _ if text.is_empty() => {}
            Field::Currency if value::is_dash(text) => {}
            Field::Currency => {
                let currency = Some(currencies.read(text, column.terms.currency.as_ref()).in_column(index)?);
                if column.names_currency && currency != price.currency.as_ref() {
                    return Err(ValueError::expected("the currency in the price's header", text)).in_column(index);
                }
                (price.currency, currency_column) = (currency.cloned(), Some(index));
            }
            Field::PriceBasis => price.per = value::basis(text, mark).in_column(index)?.or(price.per.take()),
            Field::TierQuantity => price.min_quantity = tier(text, mark).in_column(index)?,
            Field::ValidTo | Field::SaleTo => price.valid_to = date(notation, index, text)?,
            Field::ValidFrom | Field::SaleFrom => match text.split_once('/').filter(|(from, _)| from.len() >= 10) {
                // Google Merchant writes both ends of a sale in one cell.
                Some((from, to)) => {
                    (price.valid_from, price.valid_to) = (date(notation, index, from)?, date(notation, index, to)?)
                }
                None => price.valid_from = date(notation, index, text)?,
            },
            // No VAT rate is 1% or 2%: such a column holds the supplier's codes for its rates.
            _ => {
                price.vat.rate =
                    value::percent(text).ok().flatten().filter(|_| !matches!(text, "1" | "2")).or(price.vat.rate)
            }
        }
    }
    let (text, mark) = (row.get(column.index), notation.mark(row, column.index));
    if let Ok(Some(amount)) = value::number(text, mark)
        && amount.0.is_sign_positive()
        && !amount.is_zero()
        && column.factor.is_none()
    {
        price.amount = Some(amount);
        return Ok(true);
    }
    let Some(written) = value::price(text, mark, price.currency.as_ref()).in_column(column.index)? else {
        return Ok(false);
    };
    if let Some(index) = currency_column.filter(|_| written.currency != price.currency) {
        return Err(ValueError::expected("the currency that the price is written in", row.get(index))).in_column(index);
    }
    price.amount = written.amount.map(|amount| column.factor.map_or(amount, |factor| Number(amount.0 * factor)));
    if price.amount >= Some(Number::LIMIT) {
        return Err(ValueError::expected("a price below a trillion", text)).in_column(column.index);
    }
    price.currency = written.currency;
    price.per = written.per.or(price.per.take());
    price.vat.included = written.vat.included.or(price.vat.included);
    Ok(true)
}

pub fn date(notation: &Notation, column: usize, text: &str) -> Result<Option<Date>, Fault> {
    value::serial_date(text)
        .map_or_else(|| value::date_with(text, notation.order(column)), |date| Ok(Some(date)))
        .in_column(column)
}

/// A tier starts at `10` in `10`, `10+`, `from 10` and `10-49`.
fn tier(text: &str, mark: Option<DecimalMark>) -> Result<Option<Number>, ValueError> {
    match value::stock(text, mark) {
        Ok(Some(Quantity::AtLeast(from))) => Ok(Some(from)),
        _ => value::amount(text, mark),
    }
}
