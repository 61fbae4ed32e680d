//! Reads one mapped value as text, a number, a date or a price. Strings and numbers are both accepted.

use jiff::civil::Date;
use jiff::{Timestamp, tz::TimeZone};
use offerline_domain::{Currency, Number, Text};
use offerline_formats::value::{self, DecimalMark, ValueError};
use serde_json::Value;

use crate::manifest::expression::{Expression, Scope, text_of};

/// `Err` is the reason to reject the record.
pub type Mapped<T> = Result<T, String>;

/// How the supplier writes numbers in text.
#[derive(Clone, Copy)]
pub struct Notation {
    pub mark: Option<DecimalMark>,
    /// A program writes `1.250` for a fraction, but a web page may mean thousands.
    pub is_for_people: bool,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub scope: &'a Scope<'a>,
    pub notation: Notation,
}

impl Reader<'_> {
    /// `None` if the key is not mapped or the value is absent.
    fn with_value<T>(
        self,
        key: &str,
        expression: Option<&Expression>,
        parse: impl FnOnce(&Value, &str) -> Result<T, ValueError>,
    ) -> Mapped<Option<T>> {
        let Some(expression) = expression else { return Ok(None) };
        let parse = |value: &Value| parse(value, &text_of(value)?).map_err(|error| error.to_string());
        let parsed = expression.value(self.scope).and_then(|value| value.as_deref().map(parse).transpose());
        parsed.map_err(|cause| match expression.origin() {
            Some(origin) => format!("`{key}` at `{origin}`: {cause}"),
            None => format!("`{key}`: {cause}"),
        })
    }

    /// The outer `None` is an absent value, and the inner an empty one.
    pub fn read<T>(
        self,
        key: &str,
        expression: Option<&Expression>,
        parse: impl FnOnce(&str, Option<DecimalMark>) -> Result<Option<T>, ValueError>,
    ) -> Mapped<Option<Option<T>>> {
        self.with_value(key, expression, |value, text| {
            let is_plain = !self.notation.is_for_people && !text.contains(',');
            let mark = if value.is_number() { Some(DecimalMark::Point) } else { self.notation.mark };
            parse(text, mark.or(is_plain.then_some(DecimalMark::Point)))
        })
    }

    pub fn identifier(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<Option<Text>>> {
        self.with_value(key, expression, |value, text| match value {
            // `12.10` reads as `12.1`, and a number past 64 bits is rounded.
            Value::Number(number) if number.is_f64() => {
                Err(ValueError::expected("an identifier as text or a whole number of up to 19 digits", text))
            }
            _ => value::identifier(text),
        })
    }

    pub fn text(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<Text>> {
        self.read(key, expression, words).map(Option::flatten)
    }

    pub fn amount(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<Number>> {
        self.read(key, expression, value::amount).map(Option::flatten)
    }

    pub fn flag(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<bool>> {
        self.known(key, expression, "yes or no", value::flag)
    }

    pub fn currency(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<Currency>> {
        self.known(key, expression, "a currency", |text| value::currency(text, None))
    }

    fn known<T>(
        self,
        key: &str,
        expression: Option<&Expression>,
        expected: &'static str,
        look_up: impl FnOnce(&str) -> Option<T>,
    ) -> Mapped<Option<T>> {
        let parse = |text: &str, _| match value::trim(text) {
            "" => Ok(None),
            text => look_up(text).map(Some).ok_or_else(|| ValueError::expected(expected, text)),
        };
        self.read(key, expression, parse).map(Option::flatten)
    }

    /// Unix seconds count as their day in UTC.
    pub fn date(self, key: &str, expression: Option<&Expression>) -> Mapped<Option<Date>> {
        let parse = |text: &str, _| match text.parse().ok().filter(|_| text.len() == 10).map(Timestamp::from_second) {
            Some(Ok(time)) => Ok(Some(TimeZone::UTC.to_datetime(time).date())),
            _ => value::date(text),
        };
        self.read(key, expression, parse).map(Option::flatten)
    }
}

pub fn words(text: &str, _: Option<DecimalMark>) -> Result<Option<Text>, ValueError> {
    Ok(value::text(text))
}
