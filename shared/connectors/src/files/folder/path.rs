use offerline_formats::names::is_temporary;
use serde::Deserialize;

use crate::Fault;
use crate::files::settings::Pattern;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// As on the usual file systems. It bounds the bookmark.
const MAX_NAME_CHARS: usize = 255;

/// A folder, and a file's name or a glob.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct RemotePath {
    pub folder: String,
    name: String,
    pattern: Option<Pattern>,
}

impl TryFrom<String> for RemotePath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if name.is_empty() || folder.contains(['*', '?']) || path.contains("://") || path.contains(char::is_control) {
            return Err("`path` must be a folder and a name, with wildcards in the name only, such as out/*.csv".into());
        }
        let pattern = name.contains(WILDCARDS).then(|| Pattern::try_from(name.to_owned())).transpose();
        Ok(Self { folder: folder.into(), name: name.into(), pattern: pattern.map_err(|error| error.to_string())? })
    }
}

impl RemotePath {
    pub fn only_name(&self) -> Option<&str> {
        self.pattern.is_none().then_some(&self.name)
    }

    pub fn covers(&self, name: &str) -> bool {
        self.pattern.as_ref().map_or(name == self.name, |pattern| pattern.matches(name) && !is_temporary(name))
    }

    /// Fails on a name that cannot be asked for again, since passing it over would leave an older file as the newest.
    pub fn wants(&self, name: &str) -> Result<bool, Fault> {
        let is_a_name = !name.contains('/') && name.chars().count() <= MAX_NAME_CHARS;
        match is_a_name && self.covers(name) {
            true if name.contains(|c: char| c == char::REPLACEMENT_CHARACTER || c.is_control()) => {
                Err(Fault::Permanent(format!("the name {name:?} is not text in the expected encoding")))
            }
            is_wanted => Ok(is_wanted),
        }
    }
}
