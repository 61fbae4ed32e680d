//! From two listings to the probability that they are for one product.

mod codes;
mod conflicts;
mod contrast;
mod evidence;
mod linear;
mod model;
mod profile;
mod weigh;

pub(crate) use conflicts::{conflicts, measure_conflicts};
pub use evidence::{Evidence, FEATURES, Feature, Trend};
pub use linear::{Example, Linear, probability};
pub use model::{Model, Scorer, Thresholds, Tree};
pub(crate) use profile::{Profile, indexed_wording};
pub(crate) use weigh::weigh;
