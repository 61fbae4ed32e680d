mod attributes;
mod writes;

use std::sync::Arc;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use offerline_ports::{IndexEntry, Item, Key, Query, Result, Table, Write, check_writes};
use tokio::runtime::Runtime;

use self::attributes::{Attributes, INDEX, KeyNames, PRIMARY, decode_index_entry, decode_item, text};
use crate::error::failed;
use crate::sdk::Sdk;

const INDEX_NAME: &str = "sparse";

pub(crate) struct DynamoDb {
    client: Client,
    runtime: Arc<Runtime>,
    name: String,
}

/// Limits the sort keys of a query.
#[derive(Clone, Copy)]
enum Bound<'a> {
    Above(&'a str),
    Below(&'a str),
}

impl DynamoDb {
    pub fn new(sdk: &Sdk, name: String) -> Self {
        Self { client: Client::new(&sdk.config), runtime: sdk.runtime.clone(), name }
    }

    /// The query for a range of one partition, or none if the range can hold nothing.
    fn range(&self, names: &KeyNames, partition: &str, bound: Option<Bound>) -> Option<QueryFluentBuilder> {
        let request = self.client.query().table_name(&self.name).expression_attribute_values(":p", text(partition));
        let in_partition = format!("{} = :p", names.partition);
        // DynamoDB refuses to compare a key with the empty string.
        let (operator, sort) = match bound {
            Some(Bound::Below("")) => return None,
            None | Some(Bound::Above("")) => return Some(request.key_condition_expression(in_partition)),
            Some(Bound::Above(sort)) => ('>', sort),
            Some(Bound::Below(sort)) => ('<', sort),
        };
        let expression = format!("{in_partition} AND {} {operator} :s", names.sort);
        Some(request.key_condition_expression(expression).expression_attribute_values(":s", text(sort)))
    }

    /// A page ends at 1 MB, so a short one does not mean that there is no more.
    fn read_pages<T>(
        &self,
        request: QueryFluentBuilder,
        limit: usize,
        decode: fn(Attributes) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        let mut start = None;
        while found.len() < limit {
            let next = request.clone().set_exclusive_start_key(start).set_limit((limit - found.len()).try_into().ok());
            let page = self.runtime.block_on(next.send());
            let page = page.map_err(|error| failed(format_args!("query {}", self.name), error))?;
            for attributes in page.items.unwrap_or_default() {
                found.push(decode(attributes)?);
            }
            start = page.last_evaluated_key.filter(|key| !key.is_empty());
            if start.is_none() {
                break;
            }
        }
        Ok(found)
    }
}

impl Table for DynamoDb {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        let request = self.client.get_item().table_name(&self.name).set_key(Some(PRIMARY.encode(key)));
        let found = self.runtime.block_on(request.consistent_read(true).send());
        found.map_err(|error| failed(format_args!("read {key:?}"), error))?.item.map(decode_item).transpose()
    }

    fn write(&self, writes: &[Write]) -> Result<()> {
        check_writes(writes)?;
        // A transaction costs double.
        match writes {
            [] => Ok(()),
            [Write::Put(item, condition)] => self.put(item, *condition),
            [Write::Delete(key, condition)] => self.delete(key, *condition),
            _ => self.transact(writes),
        }
    }

    fn query(&self, query: &Query) -> Result<Vec<Item>> {
        let bound = query.after.as_deref().map(if query.descending { Bound::Below } else { Bound::Above });
        let Some(request) = self.range(&PRIMARY, &query.partition, bound) else { return Ok(Vec::new()) };
        self.read_pages(request.consistent_read(true).scan_index_forward(!query.descending), query.limit, decode_item)
    }

    fn query_index(&self, partition: &str, before: Option<&str>, limit: usize) -> Result<Vec<IndexEntry>> {
        let Some(request) = self.range(&INDEX, partition, before.map(Bound::Below)) else { return Ok(Vec::new()) };
        self.read_pages(request.index_name(INDEX_NAME), limit, decode_index_entry)
    }
}
