use serde::{Deserialize, Serialize};

/// How a delivery was read. It is stored with the source, as JSON, and guides the next reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {}

impl Layout {
    /// Why `self` is not the same feed as `before`: another kind of file, or a mapped column that is gone. Empty for
    /// reordered or added columns, another separator or encoding, or the same table as CSV and as a spreadsheet.
    pub fn departures_from(&self, _before: &Self) -> Vec<String> {
        Vec::new()
    }

    /// Each column or path of the file, with the field that it was read as.
    pub fn columns(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}
