//! Marketplace orders and sales beside what the goods cost.

mod articles;
mod cost;
pub(crate) mod flat;
mod history;
mod links;
mod report;
mod rows;

pub use articles::LinkedBy;
pub use cost::{Cost, NoCost};
pub use links::Article;
pub use report::{SalesLine, SalesReport};
pub use rows::{RowView, SalesFilter};
