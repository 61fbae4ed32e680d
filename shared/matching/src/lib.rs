//! Decides which product an offer is for. No storage and no network: what is stored comes in through [`Index`].
//!
//! ```text
//! exact keys ─> candidates that share rare words ─> evidence for each pair ─> probability ─> link, review or new
//! ```

mod brands;
mod index;
mod keys;
mod linking;
mod member;
mod scoring;
mod text;

pub use brands::Brands;
pub use index::{Index, MemoryIndex, Postings, Term};
pub use keys::part_number;
pub use linking::{Batch, Census, Changes, Contender, Draft, Pair, Refusal, Restated};
pub use member::{Label, Link, LinkStatus, Listing, Member, Reason, Serial, founded_product};
pub use scoring::{Evidence, Example, FEATURES, Feature, Linear, Model, Scorer, Thresholds, Tree, Trend, probability};
