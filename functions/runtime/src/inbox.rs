//! The inbox function's three triggers.

use aws_lambda_events::s3::S3Event;
use aws_lambda_events::sqs::SqsEvent;
use offerline_aws::decode_key;
use offerline_ports::Result;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Value, from_value};

#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Trigger {
    Uploads(S3Event),
    /// S3 sends this once, when a notification is set up.
    NotificationTest,
    Schedule,
    Messages(SqsEvent),
}

/// Goes by the named source: every field of an SQS message is optional, so any list of records would pass as one.
impl TryFrom<Value> for Trigger {
    type Error = serde_json::Error;

    fn try_from(event: Value) -> Result<Self, Self::Error> {
        match event["Records"][0]["eventSource"].as_str() {
            Some("aws:s3") => from_value(event).map(Self::Uploads),
            Some("aws:sqs") => from_value(event).map(Self::Messages),
            None if event["Event"] == "s3:TestEvent" => Ok(Self::NotificationTest),
            None if event["sweep"] == "inboxes" => Ok(Self::Schedule),
            _ => Err(Self::Error::custom(r#"expected an S3 notification, an SQS batch or {"sweep": "inboxes"}"#)),
        }
    }
}

/// Passes on the key of each object created in `bucket`. Fails, after trying them all, if any did.
pub fn notice_each(event: S3Event, bucket: &str, mut notice: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    for record in event.records {
        let key = decode_key(&record.s3.object.key.unwrap_or_default());
        let is_creation = record.event_name.is_some_and(|name| name.starts_with("ObjectCreated:"));
        if !is_creation || record.s3.bucket.name.as_deref() != Some(bucket) {
            tracing::warn!(bucket = record.s3.bucket.name, key, "ignored: not an upload to the drop bucket");
        } else if let Err(error) = notice(&key) {
            tracing::error!(key, %error, "the upload was not noticed");
            outcome = Err(error);
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use offerline_ports::Error;
    use serde_json::from_str;

    use super::*;

    const BUCKET: &str = "offerline-drop-123456789012-us-east-1";

    fn uploads() -> S3Event {
        match from_str(include_str!("../../../events/s3-upload.json")).unwrap() {
            Trigger::Uploads(event) => event,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn each_trigger_is_told_apart() {
        assert!(matches!(from_str(include_str!("../../../events/s3-test.json")), Ok(Trigger::NotificationTest)));
        assert!(matches!(from_str(include_str!("../../../events/schedule-inboxes.json")), Ok(Trigger::Schedule)));
        assert!(matches!(from_str(include_str!("../../../events/sqs-job.json")), Ok(Trigger::Messages(_))));
        for unknown in ["{}", "[]", r#"{"Records": [{"eventSource": "aws:s3"}]}"#, r#"{"Records": [{}]}"#] {
            assert!(from_str::<Trigger>(unknown).is_err(), "{unknown}");
        }
    }

    #[test]
    fn one_failed_upload_does_not_stop_the_next() {
        let mut event = uploads();
        event.records.push(event.records[0].clone());
        let mut keys = Vec::new();

        let outcome = notice_each(event, BUCKET, |key| {
            keys.push(key.to_owned());
            if keys.len() == 1 { Err(Error::Conflict) } else { Ok(()) }
        });

        assert!(outcome.is_err());
        assert_eq!(keys, ["default/inbox/acme/прайс A+B.csv"; 2]);
    }

    #[test]
    fn other_buckets_and_deletions_are_ignored() {
        notice_each(uploads(), "another-bucket", |key| panic!("{key}")).unwrap();
        let mut deletion = uploads();
        deletion.records[0].event_name = Some("ObjectRemoved:Delete".into());
        notice_each(deletion, BUCKET, |key| panic!("{key}")).unwrap();
    }
}
