//! The mapping that a refusal offers to paste.

use std::fmt::Write;

use super::Sample;
use super::columns::{Heading, Values, is_numeric};
use super::row::Row;
use crate::{Field, text};

/// The settings are dotted keys, which can go under any source's heading as they are.
const PREFACE: &str = "Check this mapping against the file, and paste it under the source in offerline.toml:\n\n";
const LISTED_COLUMNS: usize = 30;

pub fn for_ambiguity(value: &str, is_date: bool) -> String {
    let setting = match (is_date, value.contains(',')) {
        (true, _) => r#"date_order = "day_first"  # or "month_first""#,
        (false, true) => r#"decimal_mark = ","  # or "." if the comma groups thousands"#,
        (false, false) => r#"decimal_mark = "."  # or "," if the point groups thousands"#,
    };
    format!(", and no other value in the file settles it. {PREFACE}mapping.{setting}")
}

pub fn for_records(path: &str) -> String {
    format!("{PREFACE}mapping.records = {}", serde_json::Value::from(path.trim_start_matches('/')))
}

/// A mapping guessed from the values, with the first value of each column to check it by.
pub fn for_columns(sample: &Sample) -> Option<String> {
    let width = sample.rows.iter().map(|row| row.filled().count()).max().filter(|width| *width >= 2)?;
    let first = sample.rows.iter().position(|row| row.filled().count() * 2 > width)?;
    let has_header = sample.paths.is_none() && sample.rows[first].filled().all(|(_, text)| !is_numeric(text));
    let header: Option<&Row> = has_header.then(|| &sample.rows[first]);
    let rows = &sample.rows[first + usize::from(has_header)..];
    let label = |column: usize| match &sample.paths {
        Some(paths) => paths.get(column).map(|path| path.label.clone()),
        None => header.map(|header| Heading::new(header.get(column)).label).filter(|label| !label.is_empty()),
    };
    let mut columns: Vec<_> = (0..rows.first()?.width()).map(|column| (column, Values::of(rows, column))).collect();
    let labels: Vec<_> = columns.iter().map(|(column, _)| label(*column)).collect();

    let mut advice = PREFACE.to_owned();
    if sample.paths.is_none() {
        let _ = writeln!(advice, "mapping.header_row = {}", header.map_or(0, |header| header.number));
    }
    for field in [Field::Price, Field::Name, Field::Sku] {
        let likelihood = |(column, values): &(usize, Values<'_>)| {
            let is_named =
                labels[*column].as_ref().is_some_and(|label| Heading::new(label).may_be(|named| named == field));
            let is_likely = match field {
                Field::Price => values.carry_a_currency() || values.look_like_money(),
                Field::Name => values.look_like_names(),
                _ => values.suit(field),
            };
            let is_possible = field == Field::Sku || values.are_numbers() == (field == Field::Price);
            // Failing all else, a name is the longest text and a SKU is the first column.
            let length = if field == Field::Name { values.mean_chars() } else { Default::default() };
            (is_named, is_likely, is_possible, values.distinct(), length, std::cmp::Reverse(*column))
        };
        let Some(best) = (0..columns.len()).max_by_key(|at| likelihood(&columns[*at])) else { break };
        let (column, _) = columns.remove(best);
        let is_unique = |label: &&String| labels.iter().flatten().filter(|other| other == label).count() == 1;
        let selector = labels[column].as_ref().filter(is_unique).and_then(|label| serde_json::to_string(label).ok());
        let _ = writeln!(advice, "mapping.columns.{field} = {}", selector.unwrap_or_else(|| (column + 1).to_string()));
    }
    for (column, value) in rows[0].filled().take(LISTED_COLUMNS) {
        let label = labels.get(column).cloned().flatten().map(|label| format!(" {:?}", text::shortened(&label, 40)));
        let _ =
            writeln!(advice, "# column {}{}: {:?}", column + 1, label.unwrap_or_default(), text::shortened(value, 40));
    }
    Some(advice.trim_end().to_owned())
}
