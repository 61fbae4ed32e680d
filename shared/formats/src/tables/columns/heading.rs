//! What one column's header says.

use offerline_domain::{Basis, Currency, Number, Price, Text};
use rust_decimal::Decimal;

use super::vocabulary::{Meaning, Tag, Word, meanings_of, words_of};
use crate::{Field, value};

/// Longer text is a sentence, not a header.
const LONGEST_HEADER_CHARS: usize = 120;
/// Past the rank of every header that the vocabulary lists whole.
pub const UNLISTED: u32 = 100_000;

const PRICE_KINDS: [(Tag, Field); 6] = [
    (Tag::Recommended, Field::RecommendedPrice),
    (Tag::Other, Field::OtherPrice),
    (Tag::Sale, Field::SalePrice),
    (Tag::Own, Field::Price),
    (Tag::List, Field::ListPrice),
    (Tag::Purchase, Field::Price),
];
const PRICE_WORDS: &[Tag] = &[Tag::Price, Tag::SecondPrice];
const PRICE_QUALIFIERS: &[Tag] =
    &[Tag::Own, Tag::Purchase, Tag::List, Tag::Sale, Tag::Recommended, Tag::Other, Tag::ExVat, Tag::WithVat];

#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// As people know the column, less any date: `Stock on 01.03.2026` is the same column every day.
    pub label: String,
    /// The likeliest first.
    pub meanings: Vec<Meaning>,
    /// In JSON and XML, the path of the element whose prices a currency or tier applies to.
    pub scope: String,
    /// The length of `param/` in `param/Colour`, which is not part of the name.
    pub prefix_bytes: usize,
    /// The header that the words come from. In a label that is a path, a slash does not mean "per".
    text: String,
    words: Vec<Word>,
}

impl Heading {
    pub fn new(header: &str) -> Self {
        let is_date = |word: &str| {
            word.len() >= 6
                && matches!(
                    value::date_with(word.trim_matches(['(', ')', ',']), Some(value::DateOrder::DayFirst)),
                    Ok(Some(_))
                )
        };
        let label = value::tidy(value::trim(header))
            .split_whitespace()
            .filter(|word| !is_date(word))
            .collect::<Vec<_>>()
            .join(" ");
        let is_short = label.chars().nth(LONGEST_HEADER_CHARS).is_none();
        let mut heading = Self {
            words: if is_short { words_of(&label) } else { Vec::new() },
            text: label.clone(),
            label,
            ..Self::default()
        };
        if is_short {
            heading.meanings = heading.listed().map_or_else(|| heading.composed().into_iter().collect(), <[_]>::to_vec);
        }
        heading
    }

    pub fn field(&self) -> Option<Field> {
        self.meanings.first().map(|meaning| meaning.field)
    }

    pub fn may_be(&self, is_wanted: impl Fn(Field) -> bool) -> bool {
        self.meanings.iter().any(|meaning| is_wanted(meaning.field))
    }

    /// Whether a column that was under `earlier` means something else under this.
    pub fn contradicts(&self, earlier: &Self) -> bool {
        match (self.field(), earlier.field()) {
            (Some(now), Some(then)) if now.is_price() && then.is_price() => {
                let currency = self.price_terms(None).currency;
                currency.is_some() && currency != earlier.price_terms(None).currency
            }
            (Some(now), Some(then)) => now != then,
            _ => false,
        }
    }

    /// The number that pairs `Option1 Name` with `Option1 Value`, or orders `Image 2` after `Image 1`.
    pub fn number(&self) -> Option<u32> {
        self.words.iter().find_map(Word::number)
    }

    pub fn has(&self, tags: &[Tag]) -> bool {
        self.words.iter().any(|word| word.is(tags))
    }

    /// Splits `Weight (kg)` or `Вес, кг` into the name and the unit.
    pub fn name_and_unit(&self) -> (&str, Option<&str>) {
        let label = &self.label[self.prefix_bytes..];
        let bracketed = label.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
        match bracketed.or_else(|| label.rsplit_once(',')).map(|(name, unit)| (name.trim(), unit.trim())) {
            Some((name, unit)) if !name.is_empty() && (1..=6).contains(&unit.chars().count()) => (name, Some(unit)),
            _ => (label, None),
        }
    }

    fn listed(&self) -> Option<&'static [Meaning]> {
        let found = |meanings: &'static [Meaning]| Some(meanings).filter(|meanings| !meanings.is_empty());
        if let Some(meanings) = found(meanings_of(&self.words)) {
            return Some(meanings);
        }
        // With a currency or a number, `Цена за 100` and `Preis pro 1` are prices and not what a price buys.
        if self.has(PRICE_WORDS) && (self.has(&[Tag::Per, Tag::Piece]) || self.has(&[Tag::From])) {
            return None;
        }
        let plain = |text: &str| {
            let words = words_of(text);
            let core = || words.iter().filter(|word| word.number().is_none() && word.folded != "percent");
            found(meanings_of(core())).or_else(|| found(meanings_of(core().filter(|word| !word.is(&[Tag::Filler])))))
        };
        let without_unit = || plain(self.text.split(['(', '[', ',']).next()?);
        // Database exports mark their columns with a prefix, as in `CP_QUANTITY`.
        let without_prefix = || plain(self.text.split_once('_').filter(|(prefix, _)| prefix.len() <= 2)?.1);
        let in_two_languages = || {
            let (one, other) = self.text.split_once('/')?;
            plain(one).filter(|meanings| plain(other).is_some_and(|others| others[0].field == meanings[0].field))
        };
        let meanings = plain(&self.text).or_else(without_unit).or_else(without_prefix).or_else(in_two_languages)?;
        // `Stock 2` and `Stock (Berlin)` name warehouses.
        let is_stock = meanings.iter().any(|meaning| matches!(meaning.field, Field::Stock | Field::Warehouse));
        Some(meanings).filter(|_| !(is_stock && self.has(&[Tag::Stock]) && self.warehouse().is_some()))
    }

    /// The meaning of a header that is not listed whole, from its parts.
    fn composed(&self) -> Option<Meaning> {
        let doubtful = |field| Some(Meaning { field, rank: UNLISTED, is_doubtful: true });
        if let Some(price) = self.as_price() {
            Some(price)
        } else if self.has(&[Tag::Stock]) || (self.has(&[Tag::Total]) && self.has(&[Tag::Count])) {
            doubtful(Field::Stock)
                .filter(|_| !self.words.iter().any(|word| word.is(&[Tag::NotStock]) && word.written != "№"))
        } else if self.has(&[Tag::Gtin]) {
            doubtful(Field::Gtin)
        } else if self.has(&[Tag::Name]) {
            doubtful(Field::Name).filter(|_| !self.has(&[Tag::NotName]))
        } else {
            doubtful(Field::Sku).filter(|_| self.has(&[Tag::Code]) && !self.has(&[Tag::NotCode]))
        }
    }

    fn as_price(&self) -> Option<Meaning> {
        let terms = self.price_terms(None);
        let is_currency = |word: &Word| value::currency_in(&word.written, None).is_some();
        let is_known = |word: &Word| {
            word.is(PRICE_WORDS)
                || word.is(PRICE_QUALIFIERS)
                || word.is(&[Tag::Filler, Tag::From, Tag::Per, Tag::Piece, Tag::Cents])
                || word.number().is_some()
                || (word.folded == "percent" && terms.vat.rate.is_some())
                || is_currency(word)
        };
        let is_plain = self.words.iter().all(is_known);
        let has_price_word = self.has(PRICE_WORDS);
        // On their own, `Min` and `Customer` say too little.
        let is_qualifier = self.words.iter().any(|word| word.is(PRICE_QUALIFIERS) && !word.is(&[Tag::Other, Tag::Own]));
        let is_tier = terms.min_quantity.is_some() && self.has(&[Tag::From]) && self.has(&[Tag::Piece]);
        let is_implied =
            (terms.currency.is_some() && !self.text.contains('%')) || (is_plain && (is_qualifier || is_tier));
        if self.has(&[Tag::NotPrice]) || !(has_price_word || is_implied) {
            return None;
        }
        let field = PRICE_KINDS.iter().find(|(tag, _)| self.has(&[*tag])).map_or(Field::Price, |(_, field)| *field);
        let closeness = match (self.has(&[Tag::Own]), self.has(&[Tag::Purchase]), self.has(&[Tag::Price])) {
            (true, ..) => 0,
            (_, false, true) => 1,
            (_, false, false) if has_price_word => 2,
            _ => 3,
        };
        // `From 50 000 EUR` is the price for large orders.
        let is_odd = (!is_plain && terms.per.is_none()) || (self.has(&[Tag::From]) && terms.min_quantity.is_none());
        let rank = 16 * u32::from(is_odd)
            + 4 * closeness
            + 2 * u32::from(terms.per.is_some())
            + u32::from(self.has(&[Tag::WithVat]));
        Some(Meaning { field, rank, is_doubtful: !(is_plain && self.has(&[Tag::Price])) })
    }

    /// What the header says of every price under it: currency, VAT, tier and basis.
    pub fn price_terms(&self, expected: Option<&Currency>) -> Price {
        let mut price = Price { currency: value::currency_in(&self.text, expected), ..Price::default() };
        price.vat.included = self.has(&[Tag::ExVat, Tag::WithVat]).then(|| self.has(&[Tag::WithVat]));
        let word = |at: usize| self.words.get(at);
        let follows = |at: usize, tag: Tag, sign: &[char]| {
            let is_after_sign =
                self.text.split(sign).skip(1).any(|rest| rest.trim_start().starts_with(&self.words[at].written));
            is_after_sign || at.checked_sub(1).and_then(word).is_some_and(|before| before.is(&[tag]))
        };
        for (at, this) in self.words.iter().enumerate() {
            let is_unit = |unit: &&Word| unit.can_be_unit() && value::currency_in(&unit.written, None).is_none();
            let unit = |at| word(at).filter(is_unit).map(|unit| Text::new(&unit.written));
            let Some((count, next)) = self.count_at(at) else {
                // After a slash, a long word is a market or a translation rather than a unit.
                if follows(at, Tag::Per, if this.folded.chars().count() <= 4 { &['/'] } else { &[] })
                    && price.per.is_none()
                {
                    price.per = unit(at).map(|unit| Basis { quantity: Number::ONE, unit: Some(unit) });
                }
                continue;
            };
            let is_sum = word(next)
                .is_some_and(|next| value::currency_in(&next.written, None).is_some() || next.is(&[Tag::Thousands]));
            let is_year = (2001..2100).contains(&this.number().unwrap_or(0));
            let is_open =
                !is_year && ['+', '-', '–'].iter().any(|sign| self.text.contains(&format!("{}{sign}", this.written)));
            if word(next).is_some_and(|next| next.folded == "percent") {
                price.vat.rate = price.vat.included.map(|_| count);
            } else if follows(at, Tag::Per, &['/']) {
                price.per = Some(Basis { quantity: count, unit: unit(next) })
                    .filter(|per| per.quantity > Number::ONE || per.unit.is_some());
            } else if !is_sum
                && (follows(at, Tag::From, &['>', '≥', '='])
                    || is_open
                    || word(next).is_some_and(|next| next.is(&[Tag::Piece])))
            {
                let is_upper_bound = at > 0 && ["до", "to", "bis"].contains(&self.words[at - 1].folded.as_str());
                price.min_quantity = price.min_quantity.or(Some(count).filter(|_| !is_upper_bound));
            }
        }
        price
    }

    /// What the cells of `price_cents` or `Цена, тыс. руб.` must be multiplied by.
    pub fn price_factor(&self) -> Option<Decimal> {
        // In `от 50 тыс. руб.` the thousands are the order's.
        let is_in_thousands = |words: &[Word]| {
            words[0].number().is_none()
                && words[1].is(&[Tag::Thousands])
                && value::currency_in(&words[2].written, None).is_some()
        };
        match () {
            () if self.has(&[Tag::Cents]) && !self.words.iter().any(|word| word.folded == "руб") => {
                Some(Decimal::new(1, 2))
            }
            () => self.words.windows(3).any(is_in_thousands).then_some(Decimal::ONE_THOUSAND),
        }
    }

    /// The count that starts at a word, such as `1 000`, and the index of the word after it.
    fn count_at(&self, at: usize) -> Option<(Number, usize)> {
        let (count, next) = (i64::from(self.words[at].number()?), self.words.get(at + 1));
        let has_thousands = next.is_some_and(|next| next.folded == "000");
        (count > 0).then(|| if has_thousands { ((count * 1000).into(), at + 2) } else { (count.into(), at + 1) })
    }

    /// The warehouse that a stock column is for: `Berlin` in `Stock Berlin (pcs)`.
    pub fn warehouse(&self) -> Option<Text> {
        if self.meanings.first().is_some_and(|meaning| meaning.rank < UNLISTED && meaning.field.is_stock()) {
            return None;
        }
        let generic = [Tag::Stock, Tag::Count, Tag::Filler, Tag::Piece, Tag::Total, Tag::Sum];
        // A capital letter on its own names a warehouse, though `a` is filler.
        let is_own = |word: &&Word| {
            !word.is(&generic)
                || (word.folded.chars().count() == 1
                    && word.written != word.folded
                    && self.text.ends_with(&word.written))
        };
        let own: Vec<_> = self.words.iter().filter(is_own).map(|word| word.written.as_str()).collect();
        let is_unit = own.len() == 1
            && self
                .name_and_unit()
                .1
                .is_some_and(|unit| unit.starts_with(own[0]) && unit.starts_with(char::is_lowercase));
        (!own.is_empty() && !is_unit).then(|| own.join(" ").into())
    }
}

impl Word {
    /// Whether it can be the unit in `per 100 m`. A piece is the offer's own unit.
    fn can_be_unit(&self) -> bool {
        !self.is(PRICE_WORDS) && !self.is(PRICE_QUALIFIERS) && !self.is(&[Tag::Piece]) && self.number().is_none()
    }
}
