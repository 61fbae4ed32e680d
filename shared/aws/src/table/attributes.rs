//! Items and conditions as DynamoDB attributes. The key attributes are declared in `infra/template.yaml`.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use offerline_ports::{Condition, Error, IndexEntry, Item, Key, Result, Version};

pub(super) type Attributes = HashMap<String, AttributeValue>;

/// The two attributes that hold a [`Key`].
pub(super) struct KeyNames {
    pub partition: &'static str,
    pub sort: &'static str,
}

pub(super) const PRIMARY: KeyNames = KeyNames { partition: "pk", sort: "sk" };
pub(super) const INDEX: KeyNames = KeyNames { partition: "ipk", sort: "isk" };
const VERSION: &str = "ver";
const BODY: &str = "body";

impl KeyNames {
    pub fn encode(&self, key: &Key) -> Attributes {
        HashMap::from([(self.partition.into(), text(&key.partition)), (self.sort.into(), text(&key.sort))])
    }

    fn take(&self, attributes: &mut Attributes) -> Option<Key> {
        Some(Key::new(take_text(attributes, self.partition)?, take_text(attributes, self.sort)?))
    }
}

pub(super) fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.into())
}

fn number(version: Version) -> AttributeValue {
    AttributeValue::N(version.to_string())
}

fn take_text(attributes: &mut Attributes, name: &str) -> Option<String> {
    match attributes.remove(name)? {
        AttributeValue::S(value) => Some(value),
        _ => None,
    }
}

pub(super) fn encode_item(item: &Item) -> Attributes {
    let mut attributes = PRIMARY.encode(&item.key);
    attributes.extend(item.index.iter().flat_map(|index| INDEX.encode(index)));
    attributes.extend([(VERSION.into(), number(item.version)), (BODY.into(), text(&item.body))]);
    attributes
}

pub(super) fn version_of(attributes: &Attributes) -> Option<Version> {
    attributes.get(VERSION)?.as_n().ok()?.parse().ok()
}

pub(super) fn decode_item(mut attributes: Attributes) -> Result<Item> {
    match (PRIMARY.take(&mut attributes), version_of(&attributes), take_text(&mut attributes, BODY)) {
        (Some(key), Some(version), Some(body)) => Ok(Item { key, version, body, index: INDEX.take(&mut attributes) }),
        (key, ..) => Err(foreign(key)),
    }
}

pub(super) fn decode_index_entry(mut attributes: Attributes) -> Result<IndexEntry> {
    match (PRIMARY.take(&mut attributes), INDEX.take(&mut attributes)) {
        (Some(key), Some(index)) => Ok(IndexEntry { key, index }),
        (key, _) => Err(foreign(key)),
    }
}

fn foreign(key: Option<Key>) -> Error {
    Error::Invalid(format!("the table holds an item that Offerline did not write: {key:?}"))
}

/// A condition expression and its values. DynamoDB refuses either one when it is present and empty.
pub(super) fn encode_condition(condition: Condition) -> (Option<String>, Option<Attributes>) {
    match condition {
        Condition::Always => (None, None),
        Condition::Absent => (Some(format!("attribute_not_exists({})", PRIMARY.partition)), None),
        Condition::Version(version) => {
            (Some(format!("{VERSION} = :version")), Some(HashMap::from([(":version".into(), number(version))])))
        }
    }
}
