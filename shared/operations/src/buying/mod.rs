//! What a buyer does with linked offers.

mod articles;
mod catalogue;
mod compare;
mod lines;
mod lists;
mod order_list;
mod pricing;
mod quote;
mod spreadsheet;
mod terms;

pub use compare::{Comparison, Wanted};
pub use lines::{BestOffer, Line, LineStatus, PricedList, Summary};
pub use pricing::{Priced, PricingOptions, Ranking};
pub use spreadsheet::SheetFormat;
pub use terms::Imported;
