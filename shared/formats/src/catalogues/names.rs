//! What a catalogue's header calls its categories, warehouses and the like.

use std::collections::HashMap;

use offerline_domain::Text;

use super::draft::joined;
use crate::{ReadError, text};

/// About 150 MB at the usual length of names.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_BYTES: usize = 128 << 20;
/// A name is copied into every offer that refers to it.
const NAME_CHARS: usize = 500;
/// Also ends a path whose parents form a loop.
const PATH_LEVELS: usize = 12;

/// Names by id, each with an optional parent.
#[derive(Default)]
pub(super) struct Names {
    entries: HashMap<Text, (Text, Option<Text>)>,
    bytes: usize,
}

impl Names {
    pub fn insert(&mut self, file_name: &str, id: &str, name: &str, parent: Option<&str>) -> Result<(), ReadError> {
        let name = text::shortened(name, NAME_CHARS);
        self.bytes += id.len() + name.len() + parent.map_or(0, str::len);
        if self.entries.len() == MAX_ENTRIES || self.bytes > MAX_BYTES {
            let limit = format!("{MAX_ENTRIES} entries or {} MiB", MAX_BYTES >> 20);
            return Err(ReadError::refused(file_name, format!("its categories and other lists are past {limit}")));
        }
        self.entries.insert(id.into(), (name.into(), parent.map(Into::into)));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, id: &str) -> Option<&str> {
        self.entries.get(id).map(|(name, _)| name.as_str()).filter(|name| !name.is_empty())
    }

    /// The names from the top level down to `id`, such as `Cables > Control cables`.
    pub fn path(&self, id: &str) -> Option<Text> {
        let mut names = Vec::new();
        let mut next = Some(id);
        while let Some((name, parent)) = next.and_then(|id| self.entries.get(id)).filter(|_| names.len() < PATH_LEVELS)
        {
            names.push(name.as_str());
            next = parent.as_deref().filter(|&parent| Some(parent) != next);
        }
        joined(names.into_iter().rev(), " > ")
    }
}
