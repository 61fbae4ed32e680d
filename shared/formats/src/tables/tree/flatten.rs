//! Turns a record into rows, with one column for each path.
//!
//! An item of a list is named by its label, as in `stocks/Berlin/qty`, or else numbered from the second on: `images/2`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use offerline_domain::Text;

use super::Node;
use super::paths::{Group, LABELS};
use crate::limits;
use crate::tables::Stop;
use crate::tables::row::{Kind, Row};

#[derive(Default)]
pub struct Flattener {
    columns: HashMap<String, usize>,
    /// A new path now means that the sample missed a column.
    is_fixed: bool,
    groups: HashMap<Text, Group>,
    pub has_variants: bool,
    path: String,
}

impl Flattener {
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Ends the search for columns, and returns their paths in an order that does not depend on the records'.
    pub fn fix_columns<'a>(&mut self, more: impl Iterator<Item = &'a str>) -> Vec<String> {
        let paths: BTreeSet<String> =
            self.columns.drain().map(|(path, _)| path).chain(more.map(str::to_owned)).collect();
        self.columns = paths.iter().cloned().zip(0..).collect();
        self.is_fixed = true;
        paths.into_iter().collect()
    }

    /// Gives `each` the record's row, or one for each of its variants.
    pub(super) fn rows(
        &mut self,
        record: &Node,
        number: u32,
        row: &mut Row,
        each: &mut dyn FnMut(&mut Row) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (lists, own): (Vec<&Node>, Vec<&Node>) = record
            .children
            .iter()
            .partition(|child| !child.children.is_empty() && self.group(&child.name) == Group::Variants);
        row.start(number, "");
        row.widen(self.width(), Kind::Absent);
        self.path.clear();
        self.add_all(own.into_iter(), Group::Other, row)?;
        if lists.is_empty() {
            return each(row);
        }
        self.has_variants = true;
        let product = row.clone();
        for variant in lists
            .into_iter()
            .flat_map(|list| if is_wrapper(list) { &list.children[..] } else { std::slice::from_ref(list) })
        {
            row.clone_from(&product);
            let (titles, rest): (Vec<&Node>, Vec<&Node>) =
                variant.children.iter().partition(|child| matches!(child.name.as_str(), "name" | "title"));
            self.add_all(rest.into_iter(), Group::Other, row)?;
            titles.into_iter().try_for_each(|title| self.add(title, "variant", Group::Other, None, row))?;
            each(row)?;
        }
        Ok(())
    }

    fn group(&mut self, name: &Text) -> Group {
        self.groups.get(name).copied().unwrap_or_else(|| {
            let group = Group::of(name);
            if self.groups.len() < limits::COLUMNS {
                self.groups.insert(name.clone(), group);
            }
            group
        })
    }

    /// `outer` is the group of the element that they are in.
    fn add_all<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>, outer: Group, row: &mut Row) -> Result<(), Stop> {
        let mut seen = BTreeMap::<(&str, &str), usize>::new();
        for (parent, item) in nodes.flat_map(|node| {
            if is_wrapper(node) { &node.children[..] } else { std::slice::from_ref(node) }
                .iter()
                .map(move |item| (node, item))
        }) {
            let group = match outer {
                _ if item.children.is_empty() => Group::Other,
                Group::Prices | Group::Stock => outer,
                _ => self.group(&parent.name),
            };
            let label = label_of(item, group);
            let name = (parent.name.as_str(), label.map_or("", |label| label.text.as_str()));
            let count = seen.entry(name).or_default();
            *count += 1;
            let mut segment = Text::new(if group == Group::Columns && label.is_some() { "" } else { name.0 });
            if label.is_some() {
                let _ = write!(segment, "{}{}", if segment.is_empty() { "" } else { "/" }, name.1.replace('/', " "));
            }
            if *count > 1 {
                let _ = write!(segment, "/{count}");
            }
            self.add(item, &segment, group, label, row)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        node: &Node,
        segment: &str,
        group: Group,
        label: Option<&Node>,
        row: &mut Row,
    ) -> Result<(), Stop> {
        let length = self.path.len();
        self.path.extend([if length == 0 { "" } else { "/" }, segment]);
        let is_pair = label.is_some() && matches!(group, Group::Properties | Group::Columns);
        let value =
            node.children.iter().find(|child| is_pair && child.name.eq_ignore_ascii_case("value")).unwrap_or(node);
        let mut others = node
            .children
            .iter()
            .filter(|child| !is_pair && !label.is_some_and(|label| std::ptr::eq(*child, label)))
            .peekable();
        if !value.text.is_empty() || others.peek().is_none() {
            self.set(value, row)?;
        }
        self.add_all(others.collect::<Vec<_>>().into_iter(), group, row)?;
        self.path.truncate(length);
        Ok(())
    }

    fn set(&mut self, node: &Node, row: &mut Row) -> Result<(), Stop> {
        let column = match self.columns.get(&self.path) {
            Some(column) => *column,
            None if self.is_fixed => return Err(Stop::Again),
            // One path more than the limit is enough for the file to be refused.
            None if self.width() > limits::COLUMNS => return Ok(()),
            None => {
                self.columns.insert(self.path.clone(), self.width());
                self.width() - 1
            }
        };
        if node.text.len() > limits::CELL_BYTES {
            row.fault = Some(format!("a value is past the limit of {} MiB", limits::CELL_BYTES >> 20));
        }
        row.set(column, &node.text, node.kind, false);
        Ok(())
    }
}

/// Whether it only holds a list of one kind, as `<prices>` holds `<price>` elements.
fn is_wrapper(node: &Node) -> bool {
    let Some(first) = node.children.first() else { return false };
    let stem = first.name.strip_suffix(['y', 'а', 'о', 'е']).unwrap_or(&first.name);
    let is_item =
        matches!(first.name.as_str(), "item" | "entry") || (node.name.starts_with(stem) && node.name != first.name);
    is_item && node.text.is_empty() && node.children.iter().all(|child| child.name == first.name)
}

fn label_of(node: &Node, group: Group) -> Option<&Node> {
    let is_labelled = matches!(group, Group::Prices | Group::Stock | Group::Properties | Group::Columns)
        && node.children.len() + usize::from(!node.text.is_empty()) > 1;
    let is_pair = !node.text.is_empty() || node.children.iter().any(|child| child.name.eq_ignore_ascii_case("value"));
    if !is_labelled || (matches!(group, Group::Properties | Group::Columns) && !is_pair) {
        return None;
    }
    // A property's `type` is a data type, and a price's `id` differs in every record.
    let suits = |label: &&&str| match group {
        Group::Prices => !matches!(**label, "id" | "uid"),
        Group::Stock => true,
        _ => !matches!(**label, "type" | "kind" | "тип" | "typ"),
    };
    let is_count = |child: &Node| {
        group == Group::Stock && child.kind == Kind::Number && matches!(child.name.as_str(), "warehouse" | "store")
    };
    LABELS.iter().filter(suits).find_map(|label| {
        node.children
            .iter()
            .find(|child| !child.text.is_empty() && !is_count(child) && child.name.to_lowercase() == *label)
    })
}
