//! Conditional writes. When a reply is lost the SDK sends the write again, and its condition then meets its own result.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use aws_sdk_dynamodb::config::interceptors::BeforeTransmitInterceptorContextRef;
use aws_sdk_dynamodb::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_dynamodb::error::{BoxError, BuildError};
use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{CancellationReason, Delete, Put, TransactWriteItem};
use offerline_ports::{Condition, Error, Item, Key, Result, Write};

use super::DynamoDb;
use super::attributes::{PRIMARY, encode_condition, encode_item, version_of};
use crate::error::failed;

impl DynamoDb {
    pub(super) fn put(&self, item: &Item, condition: Condition) -> Result<()> {
        let (expression, values) = encode_condition(condition);
        let request = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(encode_item(item)))
            .set_condition_expression(expression)
            .set_expression_attribute_values(values)
            .return_values_on_condition_check_failure(AllOld);
        let Err(error) = self.runtime.block_on(request.send()) else { return Ok(()) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failure))
                if failure.item().and_then(version_of) == Some(item.version) =>
            {
                Ok(())
            }
            Some(PutItemError::ConditionalCheckFailedException(_) | PutItemError::TransactionConflictException(_)) => {
                Err(Error::Conflict)
            }
            _ => Err(failed(format_args!("write {:?}", item.key), error)),
        }
    }

    pub(super) fn delete(&self, key: &Key, condition: Condition) -> Result<()> {
        let (expression, values) = encode_condition(condition);
        let attempts = Attempts::default();
        let request = self
            .client
            .delete_item()
            .table_name(&self.name)
            .set_key(Some(PRIMARY.encode(key)))
            .set_condition_expression(expression)
            .set_expression_attribute_values(values)
            .return_values_on_condition_check_failure(AllOld)
            .customize()
            .interceptor(attempts.clone());
        let Err(error) = self.runtime.block_on(request.send()) else { return Ok(()) };
        match error.as_service_error() {
            // A delete leaves no version to recognise, so a repeat that finds the item gone counts as done.
            Some(DeleteItemError::ConditionalCheckFailedException(failure))
                if failure.item().is_none() && attempts.were_several() =>
            {
                Ok(())
            }
            Some(
                DeleteItemError::ConditionalCheckFailedException(_) | DeleteItemError::TransactionConflictException(_),
            ) => Err(Error::Conflict),
            _ => Err(failed(format_args!("delete {key:?}"), error)),
        }
    }

    /// The SDK gives every attempt the same request token, so DynamoDB itself recognises a repeat.
    pub(super) fn transact(&self, writes: &[Write]) -> Result<()> {
        let items = writes.iter().map(|write| self.transaction_item(write)).collect::<Result<_, _>>();
        let items = items.map_err(|cause| Error::Invalid(cause.to_string()))?;
        let request = self.client.transact_write_items().set_transact_items(Some(items));
        let Err(error) = self.runtime.block_on(request.send()) else { return Ok(()) };
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled))
                if cancelled.cancellation_reasons().iter().any(is_conflict) =>
            {
                Err(Error::Conflict)
            }
            _ => Err(failed(format_args!("write {} items to {}", writes.len(), self.name), error)),
        }
    }

    fn transaction_item(&self, write: &Write) -> Result<TransactWriteItem, BuildError> {
        let (Write::Put(_, condition) | Write::Delete(_, condition)) = write;
        let (expression, values) = encode_condition(*condition);
        let action = match write {
            Write::Put(item, _) => {
                let put = Put::builder().table_name(&self.name).set_item(Some(encode_item(item)));
                let put = put.set_condition_expression(expression).set_expression_attribute_values(values);
                TransactWriteItem::builder().put(put.build()?)
            }
            Write::Delete(key, _) => {
                let delete = Delete::builder().table_name(&self.name).set_key(Some(PRIMARY.encode(key)));
                let delete = delete.set_condition_expression(expression).set_expression_attribute_values(values);
                TransactWriteItem::builder().delete(delete.build()?)
            }
        };
        Ok(action.build())
    }
}

fn is_conflict(reason: &CancellationReason) -> bool {
    matches!(reason.code(), Some("ConditionalCheckFailed" | "TransactionConflict"))
}

/// Counts how often the SDK sends one request.
#[derive(Clone, Debug, Default)]
struct Attempts(Arc<AtomicU32>);

impl Attempts {
    fn were_several(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 1
    }
}

impl Intercept for Attempts {
    fn name(&self) -> &'static str {
        "Attempts"
    }

    fn read_before_attempt(
        &self,
        _: &BeforeTransmitInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
