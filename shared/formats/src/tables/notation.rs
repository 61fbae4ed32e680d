//! Decides from all of a column's values how it writes `1,200` and `01/02/2026`.
//!
//! A value that can be read in only one way never depends on this, so most rows keep their fingerprints whatever is decided.

use super::columns::Column;
use super::row::{Kind, Row};
use crate::layout::{Convention, KnownColumn};
use crate::value::{self, DateOrder, DecimalMark, Spelling, ValueError};
use crate::{Field, Mapping};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Evidence {
    #[default]
    None,
    Proves(Convention),
    Mixed,
}

impl Evidence {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }
}

struct Watched {
    column: usize,
    is_date: bool,
    given: Option<Convention>,
    remembered: Option<Convention>,
    evidence: Evidence,
}

pub struct Notation {
    watched: Vec<Watched>,
    /// By column: what the rows are being read with.
    assumed: Vec<Option<Convention>>,
}

impl Notation {
    pub fn new(columns: &[Column], mapping: &Mapping, known: &[KnownColumn]) -> Self {
        let is_number =
            |field: Field| field.is_price() || field.is_count() || matches!(field, Field::Stock | Field::PriceBasis);
        let watch = |column: &Column| {
            let is_date = column.field.is_date();
            let given = if is_date {
                mapping.date_order.map(Convention::Dates)
            } else {
                mapping.decimal_mark.map(Convention::Numbers)
            };
            let label = value::folded(&column.heading.label);
            let remembered = known
                .iter()
                .find(|known| known.field == column.field && value::folded(&known.label) == label)
                .and_then(|known| known.convention);
            Watched { column: column.index, is_date, given, remembered, evidence: Evidence::None }
        };
        let watched =
            columns.iter().filter(|column| is_number(column.field) || column.field.is_date()).map(watch).collect();
        Self { watched, assumed: vec![None; columns.len()] }
    }

    /// Notes what a row proves, and returns whether any of its values could be read in two ways.
    pub fn observe(&mut self, row: &Row) -> bool {
        let mut is_ambiguous = false;
        for watched in self.watched.iter_mut().filter(|watched| row.kind(watched.column) == Kind::Text) {
            let text = row.get(watched.column);
            let proof = if watched.is_date {
                is_ambiguous |= matches!(value::date(text), Err(ValueError::Ambiguous(_)));
                value::date_order(text).map(Convention::Dates)
            } else {
                let spelling = value::spelling(text);
                is_ambiguous |= matches!(spelling, Spelling::Ambiguous(_));
                if let Spelling::Proves(mark) = spelling { Some(Convention::Numbers(mark)) } else { None }
            };
            watched.evidence = watched.evidence.and(proof.map_or(Evidence::None, Evidence::Proves));
        }
        is_ambiguous
    }

    /// Assumes what the rows so far suggest, and returns whether that changed the assumption.
    pub fn settle(&mut self) -> bool {
        let mut decided = vec![None; self.assumed.len()];
        for is_date in [false, true] {
            let alike = || self.watched.iter().filter(|watched| watched.is_date == is_date);
            let all = alike().fold(Evidence::None, |all, watched| all.and(watched.evidence));
            // If one column has changed its ways, the file was saved differently and the others may have too.
            let has_moved = alike().any(|watched| matches!((watched.evidence, watched.remembered), (Evidence::Proves(now), Some(then)) if now != then));
            for watched in alike() {
                decided[watched.column] = watched.given.or(match (watched.evidence, all) {
                    (Evidence::Proves(own), _) => Some(own),
                    (Evidence::Mixed, _) => None,
                    _ if watched.remembered.is_some() && !has_moved => watched.remembered,
                    (_, Evidence::Proves(others)) => Some(others),
                    _ => None,
                });
            }
        }
        std::mem::replace(&mut self.assumed, decided) != self.assumed
    }

    pub fn assumed(&self) -> &[Option<Convention>] {
        &self.assumed
    }

    /// Whether a column proves both conventions, so that no mapping would be right for all of it.
    pub fn is_mixed(&self, column: usize) -> bool {
        self.watched.iter().any(|watched| watched.column == column && watched.evidence == Evidence::Mixed)
    }

    pub fn mark(&self, row: &Row, column: usize) -> Option<DecimalMark> {
        match self.assumed[column] {
            _ if row.kind(column) == Kind::Number => Some(DecimalMark::Point),
            Some(Convention::Numbers(mark)) => Some(mark),
            _ => None,
        }
    }

    pub fn order(&self, column: usize) -> Option<DateOrder> {
        match self.assumed[column] {
            Some(Convention::Dates(order)) => Some(order),
            _ => None,
        }
    }
}
