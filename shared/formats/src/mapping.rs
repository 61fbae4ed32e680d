use serde::{Deserialize, Serialize};

/// A source's own instructions for reading its files: `[mapping]` in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {}
