//! What an offer is and costs, in the buyer's terms.

mod characteristics;
mod cost;
mod discounts;
mod ranking;
mod rates;
mod selling_unit;
#[cfg(test)]
mod tests;

pub use characteristics::{Canonical, Meaning, Value};
pub use cost::{Agreed, Cost, Demand, Flag, Uncosted};
pub use discounts::{BrandKey, Discount, Discounts};
pub use ranking::{Standing, rank};
pub use rates::{AppliedRate, Rate, Rates};
pub use selling_unit::pack_content;

pub use crate::unit::Measure;

/// The supplier and source under which the tenant's own articles are kept. They are products, and never offers.
pub const CATALOGUE: &str = "catalogue";

/// A name without case, spacing or punctuation, so that `Schneider-Electric` is `schneider electric`.
pub fn plain_name(name: &str) -> crate::Text {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
