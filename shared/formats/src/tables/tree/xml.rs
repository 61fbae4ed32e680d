use super::{Node, Walk};
use crate::catalogues::xml::{Element, XmlReader};
use crate::document::Document;
use crate::tables::Stop;
use crate::tables::row::Kind;

pub(super) fn walk(document: &Document<'_>, walk: &mut Walk<'_>) -> Result<(), Stop> {
    let mut xml = XmlReader::open(document)?;
    while xml.advance()? {
        let (path, line) = (xml.path().to_owned(), xml.line());
        if walk.records.contains(&path) {
            if let Some(record) = xml.record()? {
                (walk.each)(line, &node(record.element), record.element.fault())?;
            }
        } else if walk.outline.note(&path)? {
            let text = xml.record()?.map(|record| record.element.own_text().to_owned());
            walk.outline.note_currency(&path, &text.unwrap_or_default());
        } else {
            for (name, value) in attributes(xml.tag()) {
                walk.outline.note_leaf(&format!("{path}/{name}"), value)?;
            }
        }
    }
    walk.truncation = xml.truncated().map(str::to_owned);
    Ok(())
}

fn attributes(element: Element<'_>) -> impl Iterator<Item = (&str, &str)> {
    element.attributes().filter(|(name, _)| !name.starts_with("xmlns") && *name != "nil")
}

fn node(element: Element<'_>) -> Node {
    // Text between child elements is prose with markup in it.
    let is_prose = !element.own_text().is_empty()
        && element.children().all(|child| {
            ["b", "i", "u", "p", "br", "em", "strong", "span", "sup", "sub", "a", "ul"].contains(&child.name())
        });
    let mut node = Node::leaf(element.name(), if is_prose { element.text() } else { element.own_text() }, Kind::Text);
    node.children.extend(attributes(element).map(|(name, value)| Node::leaf(name, value, Kind::Text)));
    node.children.extend(element.children().filter(|_| !is_prose).map(self::node));
    node
}
