//! What a buyer does with linked offers.

mod compare;

pub use compare::{Comparison, Quote, Wanted};
