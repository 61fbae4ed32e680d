mod copy;
mod download;
mod multipart;
mod upload;
mod version;

use std::error::Error as StdError;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::ResponseChecksumValidation;
use aws_sdk_s3::config::interceptors::InterceptorContext;
use aws_sdk_s3::config::retry::{ClassifyRetry, RetryAction};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::types::EncodingType;
use offerline_ports::{BlobInfo, BlobWriter, Blobs, Created, Error, Result, check_blob_key};
use percent_encoding::percent_decode_str;
use tokio::runtime::Runtime;

use self::download::Download;
use self::upload::Upload;
use crate::error::{failed, status};
use crate::sdk::{Sdk, timeouts};

/// One call may copy 5 GB. The SDK gives up far sooner on a body that has stopped moving.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(300);
const NOT_FOUND: u16 = 404;
const CONFLICT: u16 = 409;
const PRECONDITION_FAILED: u16 = 412;

pub(crate) fn client(config: &SdkConfig) -> Client {
    let builder = aws_sdk_s3::config::Builder::from(config)
        .force_path_style(config.endpoint_url().is_some())
        .timeout_config(timeouts(ATTEMPT_TIMEOUT))
        // The SDK cannot check an object that came in parts, and would log a warning for each read of one.
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired)
        .retry_classifier(RetryConflicts);
    Client::from_conf(builder.build())
}

/// S3 answers 409 when two conditional requests collide. That says nothing about what is stored.
#[derive(Debug)]
struct RetryConflicts;

impl ClassifyRetry for RetryConflicts {
    fn classify_retry(&self, context: &InterceptorContext) -> RetryAction {
        match context.response().map(|response| response.status().as_u16()) {
            Some(CONFLICT) => RetryAction::transient_error(),
            _ => RetryAction::NoActionIndicated,
        }
    }

    fn name(&self) -> &'static str {
        "RetryConflicts"
    }
}

/// Decodes a key from an S3 notification or listing, where a space is `+` and a plus is `%2B`.
pub fn decode_key(encoded: &str) -> String {
    percent_decode_str(&encoded.replace('+', " ")).decode_utf8_lossy().into_owned()
}

#[derive(Clone)]
pub(crate) struct Bucket {
    client: Client,
    runtime: Arc<Runtime>,
    name: Arc<str>,
}

impl Bucket {
    pub fn new(sdk: &Sdk, client: Client, name: &str) -> Self {
        Self { client, runtime: sdk.runtime.clone(), name: name.into() }
    }

    fn failed<E>(&self, verb: &str, key: &str, error: SdkError<E>) -> Error
    where
        E: StdError + ProvideErrorMetadata + Send + Sync + 'static,
    {
        failed(format_args!("{verb} s3://{}/{key}", self.name), error)
    }

    /// The outcome of a write that was sent with `If-None-Match: *`.
    fn created<T, E>(&self, key: &str, outcome: Result<T, SdkError<E>>) -> Result<Created>
    where
        E: StdError + ProvideErrorMetadata + Send + Sync + 'static,
    {
        match outcome {
            Ok(_) => Ok(Created::New),
            Err(error) if status(&error) == Some(PRECONDITION_FAILED) => Ok(Created::AlreadyThere),
            Err(error) => Err(self.failed("write", key, error)),
        }
    }

    /// `If-Match` compares only the ETag, so the time in a version takes a look of its own.
    fn is_current(&self, key: &str, version: &str) -> Result<bool> {
        Ok(self.stat(key)?.is_some_and(|current| current.version == version))
    }
}

/// Whether a request found no object, or not the one that its `If-Match` names.
fn is_gone<E: ProvideErrorMetadata>(error: &SdkError<E>) -> bool {
    error.code() == Some("NoSuchKey") || status(error) == Some(PRECONDITION_FAILED)
}

fn range_header(range: &Range<u64>) -> String {
    format!("bytes={}-{}", range.start, range.end - 1)
}

impl Blobs for Bucket {
    fn stat(&self, key: &str) -> Result<Option<BlobInfo>> {
        check_blob_key(key)?;
        match self.runtime.block_on(self.client.head_object().bucket(&*self.name).key(key).send()) {
            Ok(head) => version::describe(key.into(), head.content_length, head.e_tag(), head.last_modified).map(Some),
            Err(error) if status(&error) == Some(NOT_FOUND) => Ok(None),
            Err(error) => Err(self.failed("look at", key, error)),
        }
    }

    fn open(&self, key: &str, version: Option<&str>) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(Download::start(self, key, version, None)?))
    }

    fn read_range(&self, key: &str, range: Range<u64>, into: &mut Vec<u8>) -> Result<()> {
        let outside = || Error::Invalid(format!("bytes {range:?} are empty or lie outside {key}"));
        if range.is_empty() {
            return Err(outside());
        }
        into.clear();
        let length = Download::start(self, key, None, Some(range.clone()))?.read_to_end(into)?;
        // S3 shortens a range that runs past the end.
        if length as u64 == range.end - range.start { Ok(()) } else { Err(outside()) }
    }

    fn create(&self, key: &str) -> Result<Box<dyn BlobWriter>> {
        check_blob_key(key)?;
        Ok(Box::new(Upload::new(self.clone(), key)))
    }

    fn copy(&self, from: &BlobInfo, to: &str) -> Result<Created> {
        copy::copy(self, from, to)
    }

    fn delete(&self, key: &str, version: Option<&str>) -> Result<()> {
        check_blob_key(key)?;
        if let Some(version) = version
            && !self.is_current(key, version)?
        {
            return Ok(());
        }
        let request = self.client.delete_object().bucket(&*self.name).key(key).set_if_match(version.map(version::etag));
        match self.runtime.block_on(request.send()) {
            Err(error) if !is_gone(&error) => Err(self.failed("delete", key, error)),
            _ => Ok(()),
        }
    }

    fn list(&self, prefix: &str) -> Result<Vec<BlobInfo>> {
        // Encoded, because one key with a character that XML cannot carry would spoil the whole page.
        let request = self.client.list_objects_v2().bucket(&*self.name).prefix(prefix).encoding_type(EncodingType::Url);
        let mut pages = request.into_paginator().send();
        let mut blobs = Vec::new();
        while let Some(page) = self.runtime.block_on(pages.next()) {
            for object in page.map_err(|error| self.failed("list", prefix, error))?.contents() {
                let key = decode_key(object.key().unwrap_or_default());
                // The console and SFTP gateways mark a folder with an empty object.
                if !key.ends_with('/') {
                    blobs.push(version::describe(key, object.size, object.e_tag(), object.last_modified)?);
                }
            }
        }
        Ok(blobs)
    }
}
