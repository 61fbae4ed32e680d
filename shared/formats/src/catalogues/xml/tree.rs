//! One record of an XML document, held in a few buffers that the next record reuses.

use std::fmt::Write as _;
use std::ops::Range;

use quick_xml::escape::resolve_html5_entity;
use quick_xml::events::{BytesRef, BytesStart};

use super::plain::PlainElement;
use crate::{limits, text, value};

/// Tags that HTML lets stand unclosed, and that separate words. Suppliers paste them into descriptions unescaped.
const HTML_BREAKS: [&str; 8] = ["br", "p", "li", "hr", "img", "tr", "td", "div"];

#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    /// Names and values, as ranges of `markup`.
    attributes: Vec<(Range<usize>, Range<usize>)>,
    markup: String,
    /// All text in document order, so that an element's range covers its descendants.
    text: String,
    open: Vec<usize>,
    fault: Option<String>,
}

struct Node {
    name: Range<usize>,
    has_prefix: bool,
    attributes: Range<usize>,
    text: Range<usize>,
    /// The index of the first node that is not a descendant.
    end: usize,
}

impl Tree {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.attributes.clear();
        self.markup.clear();
        self.text.clear();
        self.open.clear();
        self.fault = None;
    }

    pub fn root(&self) -> Element<'_> {
        Element { tree: self, index: 0 }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn start(&mut self, tag: &BytesStart<'_>) {
        let (name, prefix) = tag.name().decompose();
        let name = name.into_inner();
        let first_attribute = self.attributes.len();
        for attribute in tag.attributes().with_checks(false) {
            let Ok(attribute) = attribute else {
                self.fault.get_or_insert_with(|| format!("the tag `<{name:.40}>` is malformed"));
                break;
            };
            if attribute.key.as_namespace_binding().is_none() {
                let name = self.keep(attribute.key.local_name().into_inner());
                push_unescaped(&mut self.markup, &attribute.value);
                self.attributes.push((name.clone(), name.end..self.markup.len()));
            }
        }
        self.open_node(name, prefix.is_some(), first_attribute);
    }

    pub fn push_plain(&mut self, element: &PlainElement<'_>) {
        self.text.extend(element.indent.chars().filter(|&c| c != '\r'));
        self.open_node(element.name, false, self.attributes.len());
        self.text.push_str(element.text);
        self.end();
    }

    fn open_node(&mut self, name: &str, has_prefix: bool, first_attribute: usize) {
        if is_html_break(name) {
            self.text.push('\n');
            // Otherwise a long run of unclosed tags would count as nesting.
            if self.open.len() > 1 && self.open.last().is_some_and(|&open| is_html_break(self.name(open))) {
                self.end();
            }
        }
        let name = self.keep(name);
        self.open.push(self.nodes.len());
        self.nodes.push(Node {
            name,
            has_prefix,
            attributes: first_attribute..self.attributes.len(),
            text: self.text.len()..self.text.len(),
            end: self.nodes.len() + 1,
        });
    }

    /// Closes the innermost element.
    pub fn end(&mut self) {
        if let Some(index) = self.open.pop() {
            self.nodes[index].end = self.nodes.len();
            self.nodes[index].text.end = self.text.len();
            if index + 1 == self.nodes.len() && self.nodes[index].text.len() > limits::CELL_BYTES {
                self.fault =
                    Some(format!("`{:.40}` is longer than {} MiB", self.name(index), limits::CELL_BYTES >> 20));
            }
        }
    }

    /// Closes the element `name` and any left open within it. Returns whether one of that name was open.
    pub fn end_named(&mut self, name: &str) -> bool {
        let Some(depth) = self.open.iter().rposition(|&index| self.name(index) == name) else {
            if !is_html_break(name) {
                self.fault.get_or_insert_with(|| format!("`</{name:.40}>` closes nothing"));
            }
            return false;
        };
        let mut unclosed = self.open[depth + 1..].iter().map(|&index| self.name(index));
        if let Some(unclosed) = unclosed.find(|name| !is_html_break(name)) {
            self.fault = Some(format!("`<{unclosed:.40}>` is not closed"));
        }
        while self.open.len() > depth {
            self.end();
        }
        true
    }

    pub fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn push_reference(&mut self, name: &str) {
        push_reference(&mut self.text, name);
    }

    fn keep(&mut self, markup: &str) -> Range<usize> {
        self.markup.push_str(markup);
        self.markup.len() - markup.len()..self.markup.len()
    }

    fn name(&self, index: usize) -> &str {
        &self.markup[self.nodes[index].name.clone()]
    }
}

fn is_html_break(name: &str) -> bool {
    name.len() <= 3 && HTML_BREAKS.iter().any(|tag| tag.eq_ignore_ascii_case(name))
}

/// An entity that neither XML nor HTML defines stays as written: a DTD's entities are never expanded.
fn push_reference(text: &mut String, name: &str) {
    if let Some(replacement) = resolve_html5_entity(name) {
        text.push_str(replacement);
    } else if let Ok(Some(character)) = BytesRef::new(name).resolve_char_ref() {
        text.push(character);
    } else {
        text.extend(["&", name, ";"]);
    }
}

/// The library's own unescaping fails on a bare ampersand.
fn push_unescaped(text: &mut String, escaped: &str) {
    let mut pieces = escaped.split('&');
    text.extend(pieces.next());
    for piece in pieces {
        if let Some((name, rest)) = piece.split_once(';') {
            push_reference(text, name);
            text.push_str(rest);
        } else {
            text.extend(["&", piece]);
        }
    }
}

/// An element of a record. Names have no namespace prefix, and text is unescaped and trimmed.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    tree: &'a Tree,
    index: usize,
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.index]
    }

    pub fn name(self) -> &'a str {
        self.tree.name(self.index)
    }

    pub fn has_prefix(self) -> bool {
        self.node().has_prefix
    }

    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let Tree { attributes, markup, .. } = self.tree;
        attributes[self.node().attributes.clone()]
            .iter()
            .map(|(name, value)| (&markup[name.clone()], markup[value.clone()].trim()))
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|&(other, _)| other == name).map(|(_, value)| value)
    }

    /// Its text, with that of its descendants.
    pub fn text(self) -> &'a str {
        value::trim(&self.tree.text[self.node().text.clone()])
    }

    /// The text before its first child.
    pub fn own_text(self) -> &'a str {
        match self.children().next() {
            Some(child) => self.tree.text[self.node().text.start..child.node().text.start].trim(),
            None => self.text(),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.node().end).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.node().end))
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.node().end).map(move |index| Self { index, ..self })
    }

    pub fn all(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.all(name).next()
    }

    /// The text of the first child of that name that has any.
    pub fn value(self, name: &str) -> Option<&'a str> {
        self.all(name).map(Self::text).find(|text| !text.is_empty())
    }

    /// Why the record is not well formed, in which case its values cannot be trusted.
    pub fn fault(self) -> Option<&'a str> {
        self.tree.fault.as_deref()
    }

    /// Its first attributes and values on one line, for a rejection.
    pub fn excerpt(self) -> String {
        let mut excerpt = String::new();
        let leaves = self.descendants().filter(|element| element.children().next().is_none());
        for (name, value) in self.attributes().chain(leaves.map(|leaf| (leaf.name(), leaf.text()))) {
            if excerpt.len() > 2 * limits::EXCERPT_CHARS {
                break;
            }
            let _ = write!(excerpt, "{name:.40}={value:.60}; ");
        }
        text::excerpt(excerpt.trim_end_matches([';', ' ']))
    }
}
