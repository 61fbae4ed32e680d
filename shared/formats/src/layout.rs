use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::Field;
use crate::tables::KeyPart;
use crate::value::{DateOrder, DecimalMark, folded};

/// How a delivery was read. It is stored with the source, as JSON, and guides the next reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    shape: String,
    /// One for each set of columns: sheets with the same columns share one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tables: Vec<KnownTable>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KnownTable {
    /// The sheets or archive members that have these columns.
    pub names: Vec<String>,
    /// In the order of the file.
    pub columns: Vec<KnownColumn>,
    pub key_parts: Vec<KeyPart<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KnownColumn {
    pub label: String,
    pub field: Field,
    /// Its place among the columns of its field. The first price column gives the headline price.
    pub precedence: u32,
    /// The source's mapping chose the field, so the choice ends with that mapping.
    pub is_mapped: bool,
    /// A path in JSON or XML that records are free to leave out.
    pub is_optional: bool,
    pub convention: Option<Convention>,
}

/// How a column writes what could be read in two ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Convention {
    Numbers(DecimalMark),
    Dates(DateOrder),
}

impl Layout {
    /// The layout of a format with a schema of its own, such as `yml`. A delivery of another shape departs from it.
    pub fn of_shape(shape: &str) -> Self {
        Self { shape: shape.to_owned(), tables: Vec::new() }
    }

    /// Why `self` is not the same feed as `before`: another kind of file, or a mapped column that is gone. Empty for
    /// reordered or added columns, another separator or encoding, or the same table as CSV and as a spreadsheet.
    pub fn departures_from(&self, before: &Self) -> Vec<String> {
        if !before.shape.is_empty() && self.shape != before.shape {
            return vec![format!("this is a {} file, and the source's feed is a {} file", self.shape, before.shape)];
        }
        let present: HashSet<_> = self.all_columns().map(|column| folded(&column.label)).collect();
        let needed = || before.all_columns().filter(|column| !column.field.is_incidental() && !column.is_optional);
        let gone: BTreeSet<_> = needed()
            .filter(|column| !present.contains(&folded(&column.label)))
            .map(|column| (column.field, &column.label))
            .collect();
        if !gone.is_empty() && needed().all(|column| gone.contains(&(column.field, &column.label))) {
            return vec!["this file has another shape: it has none of the columns of the source's feed".to_owned()];
        }
        // A column that was only renamed leaves its field with as many columns as before.
        let (now, then) = (self.widths(), before.widths());
        let lost = gone.into_iter().filter(|(field, _)| now.get(field) < then.get(field));
        lost.map(|(field, label)| format!("the column `{label}`, which was read as {field}, is gone")).collect()
    }

    /// Each column or path of the file, with the field that it was read as.
    pub fn columns(&self) -> Vec<(String, String)> {
        let mut seen = HashSet::new();
        let columns = self.all_columns().filter(|column| seen.insert((&column.label, column.field)));
        columns.map(|column| (column.label.clone(), column.field.to_string())).collect()
    }

    /// How many differently named columns each field has.
    fn widths(&self) -> BTreeMap<Field, usize> {
        let columns: HashSet<_> = self.all_columns().map(|column| (column.field, folded(&column.label))).collect();
        columns.into_iter().fold(BTreeMap::new(), |mut widths, (field, _)| {
            *widths.entry(field).or_default() += 1;
            widths
        })
    }

    pub(crate) fn optional_labels(&self) -> impl Iterator<Item = &str> {
        self.all_columns().filter(|column| column.is_optional).map(|column| column.label.as_str())
    }

    fn all_columns(&self) -> impl Iterator<Item = &KnownColumn> {
        self.tables.iter().flat_map(|table| &table.columns)
    }

    pub(crate) fn add_table(&mut self, table: KnownTable) {
        let names = |table: &KnownTable| {
            table.columns.iter().map(|column| (column.label.clone(), column.field)).collect::<Vec<_>>()
        };
        let Some(same) =
            self.tables.iter_mut().find(|known| names(known) == names(&table) && known.key_parts == table.key_parts)
        else {
            return self.tables.push(table);
        };
        same.names.extend(table.names);
        for (known, column) in same.columns.iter_mut().zip(table.columns) {
            known.convention = match (known.convention, column.convention) {
                (Some(one), Some(other)) if one != other => None,
                (one, other) => one.or(other),
            };
        }
    }

    /// The remembered table that is most like one with these headers, if any shares half of its columns with it.
    pub(crate) fn table_like<'a>(&self, name: &str, labels: impl Iterator<Item = &'a str>) -> Option<&KnownTable> {
        let labels: HashSet<_> = labels.map(folded).collect();
        let shared =
            |table: &KnownTable| table.columns.iter().filter(|column| labels.contains(&folded(&column.label))).count();
        let alike = self.tables.iter().filter(|table| shared(table) * 2 >= table.columns.len().min(labels.len()));
        alike.max_by_key(|table| {
            (shared(table), table.names.iter().any(|known| known == name), Reverse(table.columns.len()))
        })
    }
}
