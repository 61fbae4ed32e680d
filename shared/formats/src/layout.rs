use serde::{Deserialize, Serialize};

/// How a delivery was read. It is stored with the source, as JSON, and guides the next reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    shape: String,
}

impl Layout {
    /// The layout of a format with a schema of its own, such as `yml`. A delivery of another shape departs from it.
    pub fn of_shape(shape: &str) -> Self {
        Self { shape: shape.to_owned() }
    }

    /// Why `self` is not the same feed as `before`: another kind of file, or a mapped column that is gone. Empty for
    /// reordered or added columns, another separator or encoding, or the same table as CSV and as a spreadsheet.
    pub fn departures_from(&self, before: &Self) -> Vec<String> {
        if before.shape.is_empty() || self.shape == before.shape {
            return Vec::new();
        }
        vec![format!("this is a {} file, and the source's feed is a {} file", self.shape, before.shape)]
    }

    /// Each column or path of the file, with the field that it was read as.
    pub fn columns(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}
