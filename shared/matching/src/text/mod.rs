//! Reads a product's name into words, model numbers and measures, so that different suppliers' spellings come out alike.

mod atoms;
mod lexicon;
mod measures;
mod wording;

pub(crate) use atoms::squash;
pub(crate) use lexicon::{is_legal_form, is_placeholder};
pub(crate) use measures::{Dimension, Measure};
pub(crate) use wording::{Kind, Token, Wording};
