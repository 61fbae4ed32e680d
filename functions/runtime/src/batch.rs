//! SQS batches. Their event sources must list `ReportBatchItemFailures`, or Lambda deletes the failed messages too.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use offerline_ports::Result;

/// Handles every message, and reports those that failed, so that only they come back.
pub fn handle_each(event: SqsEvent, mut handle: impl FnMut(&str) -> Result<()>) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    for message in event.records {
        if let Err(error) = handle(message.body.as_deref().unwrap_or_default()) {
            let message_id = message.message_id.unwrap_or_default();
            tracing::error!(message_id, %error, "the message failed");
            response.add_failure(message_id);
        }
    }
    response
}

#[cfg(test)]
mod tests {
    use offerline_ports::Error;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_failed_message_comes_back() {
        let event: SqsEvent = serde_json::from_str(include_str!("../../../events/sqs-dead-letter.json")).unwrap();
        let first_id = event.records[0].message_id.clone();
        let mut outcomes = [Err(Error::Conflict), Ok(())].into_iter();

        let response = handle_each(event, |_| outcomes.next().unwrap());

        assert_eq!(outcomes.len(), 0);
        assert_eq!(json!(response), json!({"batchItemFailures": [{"itemIdentifier": first_id}]}));
    }
}
