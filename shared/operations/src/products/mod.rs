//! Products, and the decisions that link offers to them.

mod decisions;
mod index;
mod queue;
mod views;

pub use decisions::{Decided, Retrained, Selection};
pub use index::MatchView;
pub(crate) use index::ProductIndex;
pub use queue::{QueueFilter, ReviewItem, ReviewQueue};
pub use views::{Identities, MemberView, PartNumber, ProductView};
