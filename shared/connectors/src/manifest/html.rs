//! Turns a web page into JSON by CSS selectors, so that it is paged and mapped like any other answer.

use std::collections::BTreeMap;
use std::io::Read;

use offerline_formats::{ReadError, text};
use scraper::{ElementRef, Selector};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::drift::Census;

const MAX_BYTES: u64 = 8 << 20;
/// Where the records stand in the JSON.
pub const RECORDS: &str = "$.records[*]";

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Html {
    selectors: Selectors,
    /// Of the whole table. A baseline holds only for the selectors and the `version` that it was taken with.
    pub edition: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Selectors {
    records: Css,
    fields: Fields,
    /// Outside the records, such as the next link.
    #[serde(default)]
    page: Fields,
    #[serde(default, rename = "version")]
    _version: u32,
}

type Fields = BTreeMap<String, Field>;

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
enum Field {
    /// Several different matches make a list, which a mapping refuses where it needs one value.
    One(Css),
    List(Css),
    Group(Group),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    each: Css,
    fields: Fields,
}

/// `a.title @href`. With no selector it is the element itself, and with no attribute its text.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Css {
    selector: Option<Selector>,
    attribute: Option<String>,
}

fn convert<T: serde::de::DeserializeOwned>(value: toml::Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| error.to_string().trim().replace('\n', " "))
}

impl TryFrom<toml::Value> for Html {
    type Error = String;

    fn try_from(table: toml::Value) -> Result<Self, String> {
        Ok(Self { edition: format!("{:x}", xxh3_64(table.to_string().as_bytes())), selectors: convert(table)? })
    }
}

impl TryFrom<toml::Value> for Field {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::Array(_) => convert(value).map(|[css]: [Css; 1]| Self::List(css)),
            toml::Value::Table(_) => convert(value).map(Self::Group),
            _ => convert(value).map(Self::One),
        }
    }
}

impl TryFrom<String> for Css {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let (selector, attribute) = match source.rsplit_once('@') {
            Some((selector, name)) if !name.contains([']', ' ']) => (selector.trim(), Some(name.into())),
            _ => (source.trim(), None),
        };
        let parsed = (!selector.is_empty()).then(|| Selector::parse(selector)).transpose();
        Ok(Self { selector: parsed.map_err(|_| format!("`{selector}` is not a CSS selector"))?, attribute })
    }
}

impl Css {
    fn select<'a>(&self, within: ElementRef<'a>) -> Vec<ElementRef<'a>> {
        self.selector.as_ref().map_or_else(|| vec![within], |selector| within.select(selector).collect())
    }

    fn value(&self, element: ElementRef<'_>, base: Option<&Url>) -> Option<Value> {
        let Some(attribute) = &self.attribute else {
            return Some(element.text().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ").into());
        };
        let value = element.attr(attribute)?;
        let is_link = !value.is_empty() && (attribute.ends_with("href") || attribute.ends_with("src"));
        let link = base.filter(|_| is_link).and_then(|base| base.join(value).ok());
        Some(link.as_ref().map_or(value, Url::as_str).into())
    }
}

impl Field {
    fn css(&self) -> &Css {
        match self {
            Self::One(css) | Self::List(css) | Self::Group(Group { each: css, .. }) => css,
        }
    }

    fn value(&self, within: ElementRef<'_>, base: Option<&Url>) -> Option<Value> {
        let elements = self.css().select(within).into_iter();
        match self {
            Self::Group(group) => {
                Some(elements.map(|element| object(&group.fields, element, base).into()).collect::<Vec<Value>>().into())
            }
            Self::List(css) => Some(elements.filter_map(|element| css.value(element, base)).collect()),
            Self::One(css) => {
                let mut values: Vec<_> = elements.filter_map(|element| css.value(element, base)).collect();
                values.dedup();
                if values.len() > 1 { Some(values.into()) } else { values.pop() }
            }
        }
    }
}

fn object(fields: &Fields, within: ElementRef<'_>, base: Option<&Url>) -> Map<String, Value> {
    fields.iter().filter_map(|(name, field)| Some((name.clone(), field.value(within, base)?))).collect()
}

/// The way from a record down to one of its elements, such as `div.buy > span.price`.
fn signature(record: ElementRef<'_>, element: ElementRef<'_>) -> String {
    let outwards = std::iter::once(element).chain(element.ancestors().filter_map(ElementRef::wrap));
    let step = |element: ElementRef<'_>| {
        // Classes with digits name one product or one build of the site.
        let classes = element.value().classes().filter(|class| !class.contains(|c: char| c.is_ascii_digit()));
        std::iter::once(element.value().name()).chain(classes).collect::<Vec<_>>().join(".")
    };
    let mut steps: Vec<_> = outwards.take_while(|element| *element != record).map(step).collect();
    steps.reverse();
    steps.join(" > ").chars().take(160).collect()
}

impl Html {
    /// The `page` fields, and the list `records`.
    pub fn extract(&self, url: &str, body: &mut dyn Read) -> Result<(Value, Census), ReadError> {
        let (mut bytes, mut markup) = (Vec::new(), String::new());
        if body.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(ReadError::Refused(format!("the web page is past the limit of {} MiB", MAX_BYTES >> 20)));
        }
        text::decoded(&bytes[..], text::encoding_of(&bytes, None)).read_to_string(&mut markup)?;
        let (document, base) = (scraper::Html::parse_document(&markup), Url::parse(url).ok());
        let Selectors { records, fields, page, .. } = &self.selectors;
        let (mut census, mut list) = (Census::default(), Vec::new());
        for record in records.select(document.root_element()) {
            let values = object(fields, record, base.as_ref());
            census.count(fields.iter().filter(|(name, _)| values.contains_key(*name)).filter_map(|(name, field)| {
                Some((name.as_str(), signature(record, *field.css().select(record).first()?)))
            }));
            list.push(Value::from(values));
        }
        let mut answer = object(page, document.root_element(), base.as_ref());
        answer.insert("records".into(), list.into());
        Ok((answer.into(), census))
    }
}
