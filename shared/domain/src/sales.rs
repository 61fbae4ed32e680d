//! Marketplace orders and sales. All times here are Moscow's, and all amounts are roubles.

use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::{Number, Text};

/// It has no summer time.
pub const MOSCOW: Offset = Offset::constant(3);

pub fn moscow_time(time: Timestamp) -> DateTime {
    MOSCOW.to_datetime(time)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    Order,
    CancelledOrder,
    Sale,
    Return,
    /// Listed among the sales under an id that the contract does not explain.
    Other,
}

impl RowKind {
    pub fn is_an_order(self) -> bool {
        matches!(self, Self::Order | Self::CancelledOrder)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Order => "order",
            Self::CancelledOrder => "cancelled_order",
            Self::Sale => "sale",
            Self::Return => "return",
            Self::Other => "other",
        }
    }
}

/// One version of an order, a sale or a return of one unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SalesRow {
    pub kind: RowKind,
    /// An order's `srid`, and otherwise the `saleID`: a sale and its return share one `srid`.
    pub id: Text,
    pub srid: Option<Text>,
    pub date: DateTime,
    pub changed_at: DateTime,
    pub cancelled_at: Option<DateTime>,
    pub nm_id: u64,
    pub barcode: Option<Text>,
    pub supplier_article: Option<Text>,
    pub size: Option<Text>,
    pub warehouse: Option<Text>,
    pub region: Option<Text>,
    /// Before discounts.
    pub total_price: Option<Number>,
    /// After the seller's discount.
    pub price_with_disc: Option<Number>,
    /// What the buyer paid.
    pub finished_price: Option<Number>,
    /// Due to the seller.
    pub for_pay: Option<Number>,
}

impl SalesRow {
    /// Ranks versions that claim the same time of change. Orders get cancelled and amounts get filled in, and neither
    /// goes back.
    pub fn progress(&self) -> u8 {
        let amounts = [self.price_with_disc, self.finished_price, self.for_pay];
        let filled: u8 = amounts.into_iter().map(|amount| u8::from(is_filled(amount))).sum();
        u8::from(self.kind == RowKind::CancelledOrder) * 4 + filled
    }
}

fn is_filled(amount: Option<Number>) -> bool {
    amount.is_some_and(|amount| !amount.is_zero())
}

/// Units, and their price after the seller's discount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub count: u64,
    pub amount: Number,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.amount.0 += other.amount.0;
    }
}

/// What some rows add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Turnover {
    /// With those that were cancelled.
    pub orders: Tally,
    pub cancellations: Tally,
    pub sales: Tally,
    pub returns: Tally,
    /// Due to the seller for the sales, less the returns.
    pub for_pay: Number,
    /// Sales and returns whose amounts are not filled in yet.
    pub unpriced: u64,
    /// Rows of no known kind, which are in no other figure.
    pub other: u64,
}

impl Turnover {
    pub fn add(&mut self, row: &SalesRow) {
        let (amount, for_pay) = (row.price_with_disc.unwrap_or_default(), row.for_pay.unwrap_or_default());
        let unit = Tally { count: 1, amount };
        match row.kind {
            RowKind::Order => self.orders += unit,
            RowKind::CancelledOrder => {
                self.orders += unit;
                self.cancellations += unit;
            }
            RowKind::Sale => {
                self.sales += unit;
                self.for_pay.0 += for_pay.0;
            }
            // The contract does not say which sign a return's amounts have.
            RowKind::Return => {
                self.returns += Tally { amount: Number(amount.0.abs()), ..unit };
                self.for_pay.0 -= for_pay.0.abs();
            }
            RowKind::Other => self.other += 1,
        }
        let is_priced = is_filled(row.price_with_disc) && is_filled(row.for_pay);
        self.unpriced += u64::from(matches!(row.kind, RowKind::Sale | RowKind::Return) && !is_priced);
    }
}
