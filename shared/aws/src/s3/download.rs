use std::io::{self, Read};
use std::ops::Range;

use aws_sdk_s3::operation::get_object::GetObjectOutput;
use aws_sdk_s3::primitives::ByteStream;
use bytes::{Buf, Bytes};
use offerline_ports::{Error, Result, check_blob_key};

use super::{Bucket, is_gone, range_header, version};

/// How often in a row a broken connection is opened again without a byte gained.
const MAX_RESUMES: u32 = 3;

/// Streams one version of an object. S3 closes the connection of a reader that pauses, so it resumes where it was.
pub(super) struct Download {
    bucket: Bucket,
    key: String,
    version: String,
    /// The bytes that have not arrived yet.
    remaining: Range<u64>,
    body: ByteStream,
    chunk: Bytes,
}

impl Download {
    pub fn start(bucket: &Bucket, key: &str, version: Option<&str>, range: Option<Range<u64>>) -> Result<Self> {
        check_blob_key(key)?;
        let object = get(bucket, key, version, range.as_ref())?;
        let found = version::describe(key.into(), object.content_length, object.e_tag(), object.last_modified)?;
        if version.is_some_and(|version| version != found.version) {
            return Err(Error::NotFound(found.key));
        }
        let start = range.map_or(0, |range| range.start);
        Ok(Self {
            bucket: bucket.clone(),
            key: found.key,
            version: found.version,
            remaining: start..start + found.size,
            body: object.body,
            chunk: Bytes::new(),
        })
    }

    /// Empty at the end.
    fn next_chunk(&mut self) -> Result<Bytes> {
        let mut resumes = 0;
        loop {
            match self.bucket.runtime.block_on(self.body.try_next()) {
                Ok(Some(chunk)) if chunk.is_empty() => {}
                Ok(Some(chunk)) => {
                    self.remaining.start += chunk.len() as u64;
                    return Ok(chunk);
                }
                _ if self.remaining.is_empty() => return Ok(Bytes::new()),
                Err(cause) if resumes == MAX_RESUMES => return Err(self.broken(cause)),
                Ok(None) if resumes == MAX_RESUMES => return Err(self.broken("the body ended early")),
                Ok(None) | Err(_) => {
                    resumes += 1;
                    self.body = get(&self.bucket, &self.key, Some(&self.version), Some(&self.remaining))?.body;
                }
            }
        }
    }

    fn broken(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::unavailable(format!("cannot read s3://{}/{}", self.bucket.name, self.key), cause)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.is_empty() {
            self.chunk = self.next_chunk()?;
        }
        (&mut self.chunk).reader().read(buffer)
    }
}

fn get(bucket: &Bucket, key: &str, version: Option<&str>, range: Option<&Range<u64>>) -> Result<GetObjectOutput> {
    let request = bucket.client.get_object().bucket(&*bucket.name).key(key);
    let request = request.set_if_match(version.map(version::etag)).set_range(range.map(range_header));
    match bucket.runtime.block_on(request.send()) {
        Ok(object) => Ok(object),
        Err(error) if is_gone(&error) => Err(Error::NotFound(key.into())),
        Err(error) => Err(bucket.failed("read", key, error)),
    }
}
