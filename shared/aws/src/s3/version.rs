//! A blob's version is `<modification time in seconds>/<ETag>`. With the ETag alone, a supplier who sends the same
//! bytes again would seem to have sent nothing.

use aws_sdk_s3::primitives::DateTime;
use jiff::Timestamp;
use offerline_ports::{BlobInfo, Error, Result};

pub(super) fn describe(
    key: String,
    size: Option<i64>,
    etag: Option<&str>,
    modified: Option<DateTime>,
) -> Result<BlobInfo> {
    // Whole seconds, because that is all that a header carries, while a listing may give more.
    let modified = modified.and_then(|time| Timestamp::from_second(time.secs()).ok());
    let (Some(size), Some(etag), Some(modified)) = (size, etag, modified) else {
        return Err(Error::unavailable(format!("cannot look at {key}"), "S3 left out its size, ETag or time"));
    };
    let version = format!("{}/{}", modified.as_second(), etag.trim_matches('"'));
    Ok(BlobInfo { key, size: size.unsigned_abs(), version, modified })
}

/// The value for `If-Match`.
pub(super) fn etag(version: &str) -> String {
    format!("\"{}\"", version.split_once('/').map_or(version, |(_, etag)| etag))
}
