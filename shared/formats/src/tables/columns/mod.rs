//! Decides what each column of a table is, from its header and its first values.

mod assign;
mod fit;
mod header;
mod heading;
mod vocabulary;

pub use assign::{Column, Doubt, assign};
pub use fit::{Values, is_code};
pub use header::{HEADER_SEARCH_ROWS, Header, is_numeric};
pub use heading::{Heading, UNLISTED};
pub use vocabulary::{Meaning, Tag, Word, words_of};
