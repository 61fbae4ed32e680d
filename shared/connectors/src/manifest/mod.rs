//! One HTTP engine for every supplier that a manifest can describe.

pub mod status;

use crate::{Built, Bundled, Settings};

pub const BUNDLED: &[Bundled] = &[];

/// From the text of a manifest.
pub fn build(_manifest: &str, _: &Settings) -> Built {
    Err("manifests are not read".into())
}
