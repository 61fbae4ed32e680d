//! Whether a column's first values suit a field.

use std::collections::HashSet;

use offerline_domain::{Gtin, Number, Quantity};

use super::header::is_numeric;
use super::heading::UNLISTED;
use super::vocabulary::{Meaning, Tag, words_of};
use crate::Field;
use crate::tables::row::Row;
use crate::value::{self, DateOrder, DecimalMark};

/// Either mark will do to tell whether something is a number.
const ANY_MARK: Option<DecimalMark> = Some(DecimalMark::Point);

/// The values of one column in the sample, without empty ones and without category headings.
pub struct Values<'a>(Vec<&'a str>);

impl<'a> Values<'a> {
    pub fn of(rows: &'a [Row], column: usize) -> Self {
        let records = rows.iter().filter(|row| row.filled().nth(1).is_some());
        Self(records.map(|row| row.own(column)).filter(|text| !text.is_empty() && !value::is_dash(text)).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn distinct(&self) -> usize {
        self.0.iter().collect::<HashSet<_>>().len()
    }

    pub fn mean_chars(&self) -> usize {
        self.0.iter().map(|text| text.chars().count()).sum::<usize>() / self.count().max(1)
    }

    /// Whether two thirds of the values pass. An empty column does.
    fn mostly(&self, passes: impl Fn(&str) -> bool) -> bool {
        self.0.iter().filter(|text| passes(text)).count() * 3 >= self.count() * 2
    }

    fn some_and_mostly(&self, passes: impl Fn(&str) -> bool) -> bool {
        self.count() > 0 && self.mostly(passes)
    }

    /// Whether a header that may mean something else means this.
    pub fn bear_out(&self, meaning: Meaning) -> bool {
        match meaning.field {
            // A warehouse can have nothing in the first rows, but an empty `Quantity` is for the buyer to fill in.
            Field::Stock if self.count() == 0 => meaning.rank == UNLISTED,
            field if field.is_price() && self.count() > 0 && self.are_all(&[0, 1]) => false,
            field => self.suit(field),
        }
    }

    pub fn suit(&self, field: Field) -> bool {
        let is_word_of = |text: &str, tags: &[Tag]| matches!(&words_of(text)[..], [word] if word.is(tags));
        match field {
            Field::Sku => self.some_and_mostly(is_code) && !self.count_rows() && self.distinct() * 2 > self.count(),
            Field::Name => self.some_and_mostly(|text| !is_numeric(text)),
            Field::Url | Field::Document | Field::Video => self.mostly(|text| text.contains(['.', '/'])),
            Field::Gtin => self.some_and_mostly(|text| Gtin::parse(text).is_some()),
            Field::Currency => self.some_and_mostly(|text| {
                !is_numeric(text) && text.len() == 3 && value::currency_in(text, None).is_some()
            }),
            Field::Handle => self.some_and_mostly(|text| !text.contains(' ')),
            Field::Vat => self.mostly(|text| value::percent(text).is_ok()),
            Field::PriceBasis => self.mostly(|text| {
                value::basis(text, ANY_MARK).is_ok_and(|basis| basis.is_none_or(|basis| basis.quantity.0.scale() == 0))
            }),
            Field::Availability => {
                self.mostly(|text| value::stock(text, ANY_MARK).is_ok())
                    && self.0.iter().all(|text| matches!(*text, "0" | "1") || !value::has_digit(text))
            }
            Field::Stock => self.some_and_mostly(|text| value::stock(text, ANY_MARK).is_ok()),
            Field::Unit => self.mostly(|text| !is_numeric(text)),
            Field::Action => self.some_and_mostly(|text| is_word_of(text, &[Tag::Delete, Tag::Keep])),
            Field::ProductType => self.some_and_mostly(|text| {
                ["simple", "variable", "variation", "grouped", "external"]
                    .contains(&text.split(',').next().unwrap_or(text))
            }),
            _ if field.is_price() => self.mostly(|text| value::price(text, ANY_MARK, None).is_ok()),
            _ if field.is_date() => self.mostly(|text| {
                value::serial_date(text).is_some() || value::date_with(text, Some(DateOrder::DayFirst)).is_ok()
            }),
            _ if field.is_count() => self.mostly(|text| value::amount(text, ANY_MARK).is_ok()),
            _ => true,
        }
    }

    /// Whether they run 1, 2, 3 and so on, perhaps starting again under each heading.
    fn count_rows(&self) -> bool {
        let numbers: Vec<Option<u64>> = self
            .0
            .iter()
            .map(|text| text.trim_end_matches('.').parse().ok().filter(|_| !text.starts_with('0')))
            .collect();
        let steps = numbers.windows(2).filter(
            |pair| matches!(pair, [Some(last), Some(next)] if *next == 1 || next.checked_sub(*last) == Some(1)),
        );
        numbers.contains(&Some(1)) && (steps.count() + 1) * 3 >= numbers.len() * 2
    }

    /// Whether each value is one of these numbers. An empty column's are.
    pub fn are_all(&self, numbers: &[i64]) -> bool {
        let is_listed = |number| numbers.iter().any(|listed| Number::from(*listed) == number);
        self.0.iter().all(|text| matches!(value::number(text, ANY_MARK), Ok(Some(number)) if is_listed(number)))
    }

    /// Whether they could be prices without cents: numbers that vary, and that are neither long codes nor row numbers.
    pub fn look_like_amounts(&self) -> bool {
        self.are_numbers()
            && self.distinct() * 3 > self.count()
            && self.mean_chars() < 8
            && !self.are_all(&[0, 1])
            && !self.count_rows()
    }

    pub fn look_like_skus(&self) -> bool {
        let is_measure =
            |text: &str| is_numeric(text) && (text.len() < 4 || !text.bytes().all(|byte| byte.is_ascii_digit()));
        self.suit(Field::Sku)
            && self.distinct() * 10 >= self.count() * 9
            && self.mostly(|text| {
                !is_measure(text) && !text.contains(' ') && !text.contains("://") && value::date(text).is_err()
            })
    }

    pub fn have_spaces(&self) -> bool {
        !self.mostly(|text| !text.contains(' '))
    }

    pub fn carry_a_currency(&self) -> bool {
        self.some_and_mostly(
            |text| matches!(value::price(text, ANY_MARK, None), Ok(Some(price)) if price.currency.is_some()),
        )
    }

    /// Whether they are numbers, many with two decimals.
    pub fn look_like_money(&self) -> bool {
        let has_cents =
            |text: &&&str| matches!(value::number(text, ANY_MARK), Ok(Some(number)) if number.0.scale() == 2);
        self.some_and_mostly(is_numeric) && self.0.iter().filter(has_cents).count() * 3 >= self.count()
    }

    pub fn look_like_names(&self) -> bool {
        self.some_and_mostly(|text| text.contains(' ') && !is_numeric(text) && !text.contains("://"))
            && self.distinct() * 2 > self.count()
    }

    pub fn are_numbers(&self) -> bool {
        self.some_and_mostly(is_numeric)
    }
}

/// Whether it looks like an article number rather than words.
pub fn is_code(text: &str) -> bool {
    let has_word = || text.split(' ').any(|word| word.chars().filter(|c| c.is_lowercase()).count() >= 3);
    text.len() <= 48
        && value::has_digit(text)
        && (!text.contains(' ') || (text.matches(' ').count() <= 3 && !has_word()))
}

/// Whether in every row the count in `total` is the sum of the counts in `parts`.
pub fn is_sum(rows: &[Row], total: usize, parts: &[usize]) -> bool {
    let count = |row: &Row, column| {
        value::stock(row.get(column), ANY_MARK).ok().flatten().and_then(Quantity::exact).unwrap_or(Number::ZERO).0
    };
    rows.iter().any(|row| !count(row, total).is_zero())
        && rows.iter().all(|row| count(row, total) == parts.iter().map(|part| count(row, *part)).sum())
}
