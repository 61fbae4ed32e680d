//! Products, and the decisions that link offers to them.

mod index;

pub use index::MatchView;
pub(crate) use index::ProductIndex;
