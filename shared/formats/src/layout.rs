use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::Field;
use crate::value::{DateOrder, DecimalMark, folded};

/// How a delivery was read. It is stored with the source, as JSON, and guides the next reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    shape: String,
    /// One for each set of columns: sheets with the same columns share one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tables: Vec<Vec<KnownColumn>>,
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
        let present: HashSet<_> = self.tables.iter().flatten().map(|column| folded(&column.label)).collect();
        let needed =
            || before.tables.iter().flatten().filter(|column| !column.field.is_incidental() && !column.is_optional);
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
        let columns = self.tables.iter().flatten().filter(|column| seen.insert((&column.label, column.field)));
        columns.map(|column| (column.label.clone(), column.field.to_string())).collect()
    }

    /// How many differently named columns each field has.
    fn widths(&self) -> BTreeMap<Field, usize> {
        let columns: HashSet<_> =
            self.tables.iter().flatten().map(|column| (column.field, folded(&column.label))).collect();
        columns.into_iter().fold(BTreeMap::new(), |mut widths, (field, _)| {
            *widths.entry(field).or_default() += 1;
            widths
        })
    }

    pub(crate) fn optional_labels(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().flatten().filter(|column| column.is_optional).map(|column| column.label.as_str())
    }

    pub(crate) fn add_table(&mut self, columns: Vec<KnownColumn>) {
        let names =
            |table: &[KnownColumn]| table.iter().map(|column| (column.label.clone(), column.field)).collect::<Vec<_>>();
        let Some(same) = self.tables.iter_mut().find(|table| names(table) == names(&columns)) else {
            return self.tables.push(columns);
        };
        for (known, column) in same.iter_mut().zip(columns) {
            known.convention = match (known.convention, column.convention) {
                (Some(one), Some(other)) if one != other => None,
                (one, other) => one.or(other),
            };
        }
    }

    /// The remembered table that is most like one with these headers.
    pub(crate) fn table_like<'a>(&self, labels: impl Iterator<Item = &'a str>) -> &[KnownColumn] {
        let labels: HashSet<_> = labels.map(folded).collect();
        let likeness = |table: &&Vec<KnownColumn>| {
            (
                table.iter().filter(|column| labels.contains(&folded(&column.label))).count(),
                std::cmp::Reverse(table.len()),
            )
        };
        self.tables.iter().max_by_key(likeness).map_or(&[], Vec::as_slice)
    }
}
