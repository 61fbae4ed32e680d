//! Finds which elements of a document are its offers.

use std::collections::BTreeMap;

use super::paths::{self, Group};
use crate::tables::columns::{Heading, UNLISTED};
use crate::tables::{Stop, advice, refusal};
use crate::{Field, Mapping, limits, value};

const LONGEST_PATH_BYTES: usize = 1024;

#[derive(Default)]
struct Seen {
    count: usize,
    is_currency: bool,
    /// The first value, of a currency.
    text: String,
}

/// The paths of a document, each with a slash before every name.
pub struct Outline {
    pub is_whole: bool,
    pub(super) paths: Paths,
    pub(super) elements_left: usize,
}

#[derive(Default)]
pub(super) struct Paths(BTreeMap<String, Seen>);

#[derive(Default)]
pub struct Choice {
    pub records: Vec<String>,
    /// One that the document states once, for all its records.
    pub currency: Option<String>,
}

struct Candidate<'a> {
    path: &'a str,
    repeats: bool,
    /// It has a key that only a product has. Warehouses and categories have an `id` too.
    has_sku: bool,
    fields: usize,
}

fn within<'a>(path: &'a str, outer: &str) -> Option<&'a str> {
    path.strip_prefix(outer)?.strip_prefix('/')
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

impl Outline {
    pub fn new(max_elements: usize) -> Self {
        Self { is_whole: false, paths: Paths::default(), elements_left: max_elements }
    }

    /// Counts an element, and returns whether its text is a currency, which [`Outline::note_currency`] wants.
    pub fn note(&mut self, path: &str) -> Result<bool, Stop> {
        self.elements_left = self.elements_left.checked_sub(1).ok_or(Stop::Enough)?;
        let paths = &mut self.paths.0;
        if !paths.contains_key(path) && paths.len() < limits::COLUMNS && path.len() <= LONGEST_PATH_BYTES {
            let is_currency = Heading::new(last_name(path)).field() == Some(Field::Currency);
            paths.insert(path.to_owned(), Seen { is_currency, ..Seen::default() });
        }
        let Some(seen) = paths.get_mut(path) else { return Ok(false) };
        seen.count += 1;
        Ok(seen.is_currency && seen.count == 1)
    }

    pub fn note_currency(&mut self, path: &str, text: &str) {
        self.paths.0.entry(path.to_owned()).or_default().text = text.to_owned();
    }

    pub fn note_leaf(&mut self, path: &str, text: &str) -> Result<(), Stop> {
        if self.note(path)? {
            self.note_currency(path, text);
        }
        Ok(())
    }

    pub fn choose(&self, mapping: &Mapping, name: &str) -> Result<Choice, Stop> {
        let records: Vec<String> = match &mapping.records {
            Some(wanted) => self.ending_in(wanted),
            None => self.likeliest(mapping, name)?,
        };
        if records.is_empty() {
            let cause = match &mapping.records {
                Some(wanted) => format!("the mapping reads records from `{wanted}`, which is not there"),
                None => "no element has a SKU or a name, and a price or stock".to_owned(),
            };
            return Err(Stop::NoTable { cause, advice: self.commonest_parent().map(advice::for_records) });
        }
        Ok(Choice { currency: self.currency(&records), records })
    }

    /// Whether this outline, of all that is outside the chosen records, shows something that the choice missed.
    pub fn adds_to(&self, choice: &Choice, mapping: &Mapping) -> bool {
        let has_more = mapping.records.as_ref().map_or_else(
            || !self.candidates(mapping).is_empty(),
            |wanted| !self.ending_in(wanted).iter().all(|path| choice.records.contains(path)),
        );
        has_more || self.currency(&choice.records) != choice.currency
    }

    fn ending_in(&self, wanted: &str) -> Vec<String> {
        let wanted = wanted.trim_matches('/');
        let is_wanted = |path: &&String| {
            if wanted.is_empty() {
                path.is_empty()
            } else {
                path.strip_suffix(wanted).is_some_and(|outer| outer.ends_with('/'))
            }
        };
        self.paths.0.keys().filter(is_wanted).cloned().collect()
    }

    fn likeliest(&self, mapping: &Mapping, name: &str) -> Result<Vec<String>, Stop> {
        let candidates = self.candidates(mapping);
        let Some(best) = candidates.iter().max_by_key(|candidate| (candidate.has_sku, candidate.fields)) else {
            return Ok(Vec::new());
        };
        let (alike, others): (Vec<_>, Vec<_>) = candidates
            .iter()
            .filter(|other| other.has_sku == best.has_sku)
            .partition(|other| last_name(other.path) == last_name(best.path));
        match others.iter().find(|other| other.has_sku || other.fields == best.fields) {
            Some(other) => {
                let cause = format!("both `{}` and `{}` look like offers", best.path, other.path);
                Err(refusal(name, &cause, Some(advice::for_records(best.path))))
            }
            None => Ok(alike.iter().map(|candidate| candidate.path.to_owned()).collect()),
        }
    }

    fn below<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.paths
            .0
            .range(format!("{path}/")..)
            .map_while(move |(inner, _)| Some((inner.as_str(), within(inner, path)?)))
    }

    /// The outermost elements that have a key of their own, and a price or stock.
    fn candidates(&self, mapping: &Mapping) -> Vec<Candidate<'_>> {
        let mut found: Vec<Candidate<'_>> = Vec::new();
        for (path, seen) in self.paths.0.iter().rev() {
            // The prices and warehouses of a product can have names too, and its variants are read with it.
            let is_part = |inner: &Candidate<'_>| {
                let mut groups = within(inner.path, path).into_iter().flat_map(|rest| rest.split('/')).map(Group::of);
                groups.any(|group| {
                    group == Group::Variants || (matches!(group, Group::Prices | Group::Stock) && !inner.has_sku)
                })
            };
            let is_inners = |leaf: &str| {
                found.iter().any(|inner| {
                    within(leaf, inner.path).is_some() && within(inner.path, path).is_some() && !is_part(inner)
                })
            };
            let leaves = self.below(path).filter(|(leaf, rest)| rest.matches('/').count() < 4 && !is_inners(leaf));
            let Some(candidate) = candidate(path, seen.count > 1, leaves.map(|(_, rest)| rest), mapping) else {
                continue;
            };
            let is_wrapper = !candidate.repeats
                && !candidate.has_sku
                && found.iter().any(|inner| inner.repeats && within(inner.path, path).is_some() && !is_part(inner));
            if !is_wrapper {
                found.retain(|inner| within(inner.path, path).is_none());
                found.push(candidate);
            }
        }
        found
    }

    fn currency(&self, records: &[String]) -> Option<String> {
        let is_outside = |path: &str| records.iter().all(|record| within(path, record).is_none());
        let is_listed =
            |path: &str| path.rsplit('/').nth(1).is_some_and(|parent| value::folded(parent) == "currencies");
        let stated =
            self.paths.0.iter().filter(|(path, seen)| seen.is_currency && is_outside(path) && !is_listed(path));
        match stated.collect::<Vec<_>>()[..] {
            [(_, seen)] if seen.count == 1 => Some(seen.text.clone()),
            _ => None,
        }
    }

    fn commonest_parent(&self) -> Option<&str> {
        let parents =
            self.paths.0.iter().rev().filter(|(path, seen)| seen.count > 1 && self.below(path).nth(1).is_some());
        parents.max_by_key(|(_, seen)| seen.count).map(|(path, _)| path.as_str())
    }
}

fn candidate<'a>(
    path: &'a str,
    repeats: bool,
    leaves: impl Iterator<Item = &'a str>,
    mapping: &Mapping,
) -> Option<Candidate<'a>> {
    let (mut has_key, mut has_value, mut has_sku, mut fields) = (false, false, false, Vec::new());
    for leaf in leaves {
        let own = leaf.split('/').skip_while(|name| Group::of(name) == Group::Variants).collect::<Vec<_>>().join("/");
        let heading = paths::heading(&own);
        let mapped = mapping
            .named_columns()
            .find(|(_, column)| column.find([own.as_str()].into_iter()).is_some())
            .map(|(field, _)| field);
        let is_listed = heading.meanings.first().is_some_and(|meaning| meaning.rank < UNLISTED);
        let Some(field) = mapped.or(heading.field()) else { continue };
        let is_direct = !own.contains('/');
        has_key |= mapped.is_some_and(Field::identifies) || (field.identifies() && (is_direct || is_listed));
        has_value |= field.is_price_or_stock();
        has_sku |= field == Field::Sku
            && is_direct
            && !heading.meanings.first().is_some_and(|meaning| meaning.is_doubtful)
            && !paths::is_label(&own);
        fields.push(field);
    }
    fields.sort_unstable();
    fields.dedup();
    (has_key && has_value).then_some(Candidate { path, repeats, has_sku, fields: fields.len() })
}
