use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Number, Text};

/// How much there is, only as exactly as the supplier says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Exact(Number),
    AtLeast(Number),
    MoreThan(Number),
    LessThan(Number),
    /// "In stock", with no count.
    Available,
    /// "Out of stock" or "to order", with no count.
    Unavailable,
}

impl Quantity {
    pub fn exact(self) -> Option<Number> {
        match self {
            Self::Exact(count) => Some(count),
            _ => None,
        }
    }

    pub fn is_available(self) -> bool {
        match self {
            Self::Exact(count) => count > Number::ZERO,
            Self::Unavailable => false,
            _ => true,
        }
    }

    /// The most that can be said of two warehouses together.
    fn plus(self, other: Self) -> Self {
        use Quantity::{AtLeast, Available, Exact, LessThan, MoreThan, Unavailable};
        let sum = |a: Number, b: Number| Number(a.0.saturating_add(b.0));
        match (self, other) {
            (Exact(a), Exact(b)) => Exact(sum(a, b)),
            (Unavailable, rest) | (rest, Unavailable) => rest,
            (Exact(none), rest) | (rest, Exact(none)) if none.is_zero() => rest,
            (MoreThan(a), Exact(b) | AtLeast(b) | MoreThan(b)) | (Exact(a) | AtLeast(a), MoreThan(b)) => {
                MoreThan(sum(a, b))
            }
            (Exact(a) | AtLeast(a), Exact(b) | AtLeast(b)) => AtLeast(sum(a, b)),
            (LessThan(a), LessThan(b)) => LessThan(sum(a, b)),
            (MoreThan(a), _) | (_, MoreThan(a)) => MoreThan(a),
            (Exact(a) | AtLeast(a), _) | (_, Exact(a) | AtLeast(a)) => AtLeast(a),
            _ => Available,
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(count) => count.fmt(f),
            Self::AtLeast(count) => write!(f, ">={count}"),
            Self::MoreThan(count) => write!(f, ">{count}"),
            Self::LessThan(count) => write!(f, "<{count}"),
            Self::Available => f.write_str("in stock"),
            Self::Unavailable => f.write_str("out of stock"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StockLevel {
    pub warehouse: Option<Text>,
    pub quantity: Quantity,
}

/// Stock that the supplier expects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forecast {
    pub warehouse: Option<Text>,
    pub date: Option<Date>,
    pub quantity: Option<Number>,
}

/// The total over warehouses, or `None` if the supplier says nothing.
pub fn total_stock(levels: &[StockLevel]) -> Option<Quantity> {
    levels.iter().map(|level| level.quantity).reduce(Quantity::plus)
}

#[cfg(test)]
mod tests {
    use super::Quantity::*;

    #[test]
    fn a_total_is_exact_only_if_every_warehouse_is() {
        assert_eq!(Exact(2.into()).plus(Exact(3.into())), Exact(5.into()));
        assert_eq!(Exact(2.into()).plus(Unavailable), Exact(2.into()));
        assert_eq!(Exact(2.into()).plus(MoreThan(10.into())), MoreThan(12.into()));
        assert_eq!(Available.plus(Exact(2.into())), AtLeast(2.into()));
        assert_eq!(Available.plus(Exact(0.into())), Available);
    }
}
