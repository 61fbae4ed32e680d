//! The ports on AWS: S3, DynamoDB, SQS and Secrets Manager.
//!
//! Every call blocks on a runtime of this crate's own, so none may be made from an asynchronous task.

mod error;
mod host;
mod queues;
mod s3;
mod sdk;
mod stack;
mod table;
#[cfg(test)]
mod tests;

pub use s3::decode_key;
pub use stack::{Stack, connect};
