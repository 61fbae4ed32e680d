//! Changes to which offers share a product: the matcher's, and a person's.

mod batch;
mod by_keys;
mod by_text;
mod candidates;
mod contest;
mod decisions;
mod draft;
mod names;
mod restating;
mod rivals;
mod search;

pub use batch::{Batch, Restated};
pub use candidates::Pair;
pub use contest::Contender;
pub use decisions::Refusal;
pub use draft::{Census, Changes, Draft};
