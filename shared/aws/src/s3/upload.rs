use std::io::{self, Write};
use std::mem;

use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedPart};
use offerline_ports::{BlobWriter, Created, Error, Result};

use super::Bucket;
use super::multipart::{Multipart, Part};

/// S3 takes 10,000 parts, so a blob may reach 78 GiB.
const PART_BYTES: usize = 8 * 1024 * 1024;

/// Writes a small blob in one request, and a larger one in parts as its bytes arrive.
pub(super) struct Upload {
    bucket: Bucket,
    key: String,
    buffer: Vec<u8>,
    state: State,
}

enum State {
    Small,
    InParts(Multipart),
    /// A part was lost, so no commit may succeed.
    Failed,
}

impl Upload {
    pub fn new(bucket: Bucket, key: &str) -> Self {
        Self { bucket, key: key.into(), buffer: Vec::new(), state: State::Small }
    }

    /// Sends the buffer as the next part. The state stays `Failed` until the caller puts the upload back.
    fn send_buffer(&mut self) -> Result<Multipart> {
        let mut multipart = match mem::replace(&mut self.state, State::Failed) {
            State::Small => Multipart::start(&self.bucket, &self.key)?,
            State::InParts(multipart) => multipart,
            State::Failed => return Err(Error::unavailable(format!("cannot write {}", self.key), "a part was lost")),
        };
        multipart.add(|part| upload_part(part, mem::take(&mut self.buffer)))?;
        Ok(multipart)
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full buffer waits for the next byte, so that the last part is never empty.
        if self.buffer.len() == PART_BYTES && !bytes.is_empty() {
            self.state = State::InParts(self.send_buffer()?);
            self.buffer.reserve_exact(PART_BYTES);
        }
        self.buffer.write(&bytes[..bytes.len().min(PART_BYTES - self.buffer.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl BlobWriter for Upload {
    fn commit(mut self: Box<Self>) -> Result<Created> {
        if !matches!(self.state, State::Small) {
            return self.send_buffer()?.complete();
        }
        let Self { bucket, key, buffer, .. } = *self;
        let request = bucket.client.put_object().bucket(&*bucket.name).key(&key).if_none_match("*").body(buffer.into());
        bucket.created(&key, bucket.runtime.block_on(request.send()))
    }
}

async fn upload_part(part: Part, bytes: Vec<u8>) -> Result<CompletedPart> {
    let request = part.bucket.client.upload_part().bucket(&*part.bucket.name).key(&part.key);
    let request = request.upload_id(&part.upload_id).part_number(part.number);
    match request.checksum_algorithm(ChecksumAlgorithm::Crc32).body(bytes.into()).send().await {
        Ok(sent) => Ok(part.completed(sent.e_tag, sent.checksum_crc32)),
        Err(error) => Err(part.bucket.failed("write", &part.key, error)),
    }
}
