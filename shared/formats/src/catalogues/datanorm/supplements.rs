//! The records that add to articles. They may stand anywhere in any file of the delivery, so they are collected first.

use std::io;

use offerline_domain::{Number, Price, Text};
use serde::{Deserialize, Serialize};

use super::lines::{Header, Record, Version};
use super::prices;
use crate::catalogues::draft::{self, Parsed};
use crate::catalogues::names::Names;
use crate::catalogues::shelf::Shelf;
use crate::{Place, ReadError, ReadOptions, text};

/// The standard allows 40. A line is copied into every article that refers to its text.
const LINE_CHARS: usize = 250;

/// A `B` record of version 4, or one article of a `P` record.
#[derive(Serialize, Deserialize)]
pub(super) struct Supplement {
    pub sku: Text,
    pub place: Place,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Content {
    Details(String),
    Prices { prices: Parsed<Vec<Price>>, has_unit: bool },
}

pub(super) struct Supplements<'a> {
    pub by_article: Shelf<'a, Supplement>,
    /// Numbered lines, by text key and by article.
    long_texts: Shelf<'a, (u32, Text)>,
    own_texts: Shelf<'a, (u32, Text)>,
    groups: Names,
    /// Each discount group's factor, as text.
    discounts: Names,
}

impl<'a> Supplements<'a> {
    pub fn new(options: ReadOptions<'a>) -> Self {
        Self {
            by_article: Shelf::new(options.scratch),
            long_texts: Shelf::new(options.scratch),
            own_texts: Shelf::new(options.scratch),
            groups: Names::default(),
            discounts: Names::default(),
        }
    }

    /// Keeps a record that has values of an article, and returns whether it is one. The sink hears of it with that article.
    pub fn keep_values(
        &mut self,
        file: &str,
        header: &Header,
        record: Record<'_>,
        place: Place,
    ) -> Result<bool, ReadError> {
        let mut keep =
            |sku: &str, content| self.by_article.put(file, sku, &Supplement { sku: sku.into(), place, content });
        match record.get(0) {
            "B" if !super::is_article(record) && header.version == Version::Four => {
                keep(record.get(2), Content::Details(record.0.into())).map(|()| true)
            }
            "P" => {
                let blocks = prices::blocks(header.version, record);
                for &block in &blocks {
                    let has_unit = header.version == Version::Five;
                    keep(block.get(0), Content::Prices { prices: prices::of_block(header, block), has_unit })?;
                }
                Ok(!blocks.is_empty())
            }
            _ => Ok(false),
        }
    }

    /// Keeps a text, a product group or a discount group.
    pub fn learn(&mut self, file: &str, version: Version, record: Record<'_>) -> Result<(), ReadError> {
        let field = |index| record.get(index);
        match (record.get(0), version) {
            ("T" | "D", _) if field(1) == "L" => Ok(()),
            ("T", Version::Four) => keep_lines(&mut self.long_texts, file, record, &[(4, 6), (7, 9)]),
            ("T", Version::Five) => keep_lines(&mut self.long_texts, file, record, &[(4, 5)]),
            // Lines of kind `F` are free text. The others insert shared texts by key.
            ("D", Version::Four) if field(4) == "F" => {
                keep_lines(&mut self.own_texts, file, record, &[(3, 6), (7, 10)])
            }
            ("D", Version::Five) if field(4) == "F" => keep_lines(&mut self.own_texts, file, record, &[(3, 5), (3, 6)]),
            ("S", Version::Four) if field(4).is_empty() => self.learn_group(file, field(2), "", field(3)),
            ("S", Version::Four) => self.learn_group(file, field(2), field(4), field(5)),
            ("S", Version::Five) => self.learn_group(file, field(1), field(2), field(3)),
            ("R", _) => {
                let record = record.from(if version == Version::Four { 2 } else { 1 });
                match prices::discount_factor(record.get(1), record.get(2)) {
                    Ok(Some(factor)) => self.discounts.insert(file, record.get(0), &factor.to_string(), None),
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn learn_group(&mut self, file: &str, main: &str, sub: &str, name: &str) -> Result<(), ReadError> {
        let parent = (!sub.is_empty()).then(|| group_id(main, ""));
        self.groups.insert(file, &group_id(main, sub), name, parent.as_deref())
    }

    /// The groups' names if the delivery has them, else their codes.
    pub fn category(&self, main: &str, sub: &str) -> Option<Text> {
        let named = self.groups.path(&group_id(main, sub)).or_else(|| self.groups.path(&group_id(main, "")));
        named.or_else(|| draft::joined([main, sub], " > "))
    }

    pub fn discount_factor(&self, group: &str) -> Option<Number> {
        self.discounts.get(group)?.parse().ok()
    }

    pub fn text(&self, sku: &str, text_key: Option<&str>) -> io::Result<Option<Text>> {
        let mut texts = [text_key.map_or(Ok(Vec::new()), |key| self.long_texts.get(key))?, self.own_texts.get(sku)?];
        for lines in &mut texts {
            lines.sort_by_key(|&(number, _)| number);
            // A text that several articles share is often repeated after each.
            lines.dedup();
        }
        Ok(draft::joined(texts.iter().flatten().map(|(_, line)| line.as_str()), "\n"))
    }
}

fn group_id(main: &str, sub: &str) -> String {
    format!("{main};{sub}")
}

/// `fields` has the position of each line's number and of its text.
fn keep_lines(
    shelf: &mut Shelf<'_, (u32, Text)>,
    file: &str,
    record: Record<'_>,
    fields: &[(usize, usize)],
) -> Result<(), ReadError> {
    for &(number, line) in fields {
        if let Some(line) = record.value(line).filter(|_| !shelf.is_full(record.get(2))) {
            let number = record.get(number).parse().unwrap_or(0);
            shelf.put(file, record.get(2), &(number, text::shortened(line, LINE_CHARS).into()))?;
        }
    }
    Ok(())
}
