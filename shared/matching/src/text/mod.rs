//! Reads a product's name into words, model numbers and measures, so that different suppliers' spellings come out alike.

mod atoms;
mod lexicon;
mod measures;
mod outline;
mod wording;

pub(crate) use atoms::squash;
pub(crate) use lexicon::{Role, is_legal_form, is_placeholder, is_plain};
pub(crate) use measures::{Dimension, Measure};
pub(crate) use outline::{Piece, outline};
pub(crate) use wording::{Kind, Token, Wording};
