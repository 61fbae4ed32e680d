//! Copies within S3, so that the bytes never pass through the function.

use std::ops::Range;

use aws_sdk_s3::types::{AnnotationDirective, CompletedPart, TaggingDirective};
use offerline_ports::{BlobInfo, Blobs, Created, Error, Result, check_blob_key};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::multipart::{Multipart, Part};
use super::{Bucket, is_gone, range_header, version};

const MAX_SINGLE_COPY_BYTES: u64 = 5_000_000_000;
const PART_BYTES: u64 = 1024 * 1024 * 1024;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

pub(super) fn copy(bucket: &Bucket, from: &BlobInfo, to: &str) -> Result<Created> {
    check_blob_key(to)?;
    // Looking first spares a long copy that could only fail, and not every S3 server honours `If-None-Match` here.
    if let Some(settled) = obstacle(bucket, from, to)? {
        return Ok(settled);
    }
    if from.size > MAX_SINGLE_COPY_BYTES {
        return copy_in_parts(bucket, from, to);
    }
    let request = bucket.client.copy_object().bucket(&*bucket.name).key(to).if_none_match("*");
    let request = request.copy_source(source(bucket, from)).copy_source_if_match(version::etag(&from.version));
    // Carrying over an uploader's tags and annotations would take permissions that no role has.
    let request =
        request.tagging_directive(TaggingDirective::Replace).annotation_directive(AnnotationDirective::Exclude);
    let Err(error) = bucket.runtime.block_on(request.send()) else { return Ok(Created::New) };
    // S3 does not say which of the two conditions failed.
    let settled = if is_gone(&error) { obstacle(bucket, from, to)? } else { None };
    settled.ok_or_else(|| bucket.failed("copy", &from.key, error))
}

/// The outcome of a copy that cannot happen, or none if it can.
fn obstacle(bucket: &Bucket, from: &BlobInfo, to: &str) -> Result<Option<Created>> {
    if !bucket.is_current(&from.key, &from.version)? {
        return Err(Error::NotFound(from.key.clone()));
    }
    Ok(bucket.stat(to)?.map(|_| Created::AlreadyThere))
}

fn source(bucket: &Bucket, from: &BlobInfo) -> String {
    format!("{}/{}", bucket.name, utf8_percent_encode(&from.key, ESCAPED))
}

fn copy_in_parts(bucket: &Bucket, from: &BlobInfo, to: &str) -> Result<Created> {
    let mut multipart = Multipart::start(bucket, to)?;
    for start in (0..from.size.div_ceil(PART_BYTES)).map(|index| index * PART_BYTES) {
        multipart.add(|part| copy_part(part, from.clone(), start..from.size.min(start + PART_BYTES)))?;
    }
    multipart.complete()
}

async fn copy_part(part: Part, from: BlobInfo, range: Range<u64>) -> Result<CompletedPart> {
    let request = part
        .bucket
        .client
        .upload_part_copy()
        .bucket(&*part.bucket.name)
        .key(&part.key)
        .upload_id(&part.upload_id)
        .part_number(part.number)
        .copy_source(source(&part.bucket, &from))
        .copy_source_if_match(version::etag(&from.version))
        .copy_source_range(range_header(&range));
    match request.send().await {
        Ok(copied) => {
            let (etag, crc32) =
                copied.copy_part_result.map(|part| (part.e_tag, part.checksum_crc32)).unwrap_or_default();
            Ok(part.completed(etag, crc32))
        }
        Err(error) if is_gone(&error) => Err(Error::NotFound(from.key)),
        Err(error) => Err(part.bucket.failed("copy", &from.key, error)),
    }
}
