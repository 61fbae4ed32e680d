//! Orders and sales from the Wildberries Statistics API.

use crate::Bundled;

pub const BUNDLED: &[Bundled] = &[];
