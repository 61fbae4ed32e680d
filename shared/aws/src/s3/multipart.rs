use std::collections::VecDeque;

use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart};
use offerline_ports::{Created, Error, Result};
use tokio::task::JoinHandle;

use super::Bucket;

/// Parts that are sent at once. With the size of a part, this bounds an upload's memory.
const MAX_PARTS_IN_FLIGHT: usize = 3;

/// A multipart upload, which is aborted if it is dropped before it has become an object.
pub(super) struct Multipart {
    bucket: Bucket,
    key: String,
    id: String,
    done: Vec<CompletedPart>,
    in_flight: VecDeque<JoinHandle<Result<CompletedPart>>>,
    is_stored: bool,
}

/// Where one part goes.
pub(super) struct Part {
    pub bucket: Bucket,
    pub key: String,
    pub upload_id: String,
    pub number: i32,
}

impl Part {
    pub fn completed(&self, etag: Option<String>, crc32: Option<String>) -> CompletedPart {
        CompletedPart::builder().part_number(self.number).set_e_tag(etag).set_checksum_crc32(crc32).build()
    }
}

impl Multipart {
    pub fn start(bucket: &Bucket, key: &str) -> Result<Self> {
        let request = bucket.client.create_multipart_upload().bucket(&*bucket.name).key(key);
        let started = bucket.runtime.block_on(request.checksum_algorithm(ChecksumAlgorithm::Crc32).send());
        let id = started.map_err(|error| bucket.failed("write", key, error))?.upload_id.unwrap_or_default();
        let (bucket, key) = (bucket.clone(), key.into());
        Ok(Self { bucket, key, id, done: Vec::new(), in_flight: VecDeque::new(), is_stored: false })
    }

    /// Sends the next part in the background.
    pub fn add<F>(&mut self, send: impl FnOnce(Part) -> F) -> Result<()>
    where
        F: Future<Output = Result<CompletedPart>> + Send + 'static,
    {
        self.wait_until_in_flight(MAX_PARTS_IN_FLIGHT - 1)?;
        let number = (self.done.len() + self.in_flight.len() + 1).try_into().unwrap_or(i32::MAX);
        let part = Part { bucket: self.bucket.clone(), key: self.key.clone(), upload_id: self.id.clone(), number };
        self.in_flight.push_back(self.bucket.runtime.spawn(send(part)));
        Ok(())
    }

    /// If this collides with another write, S3 wants every part again. The error leaves that to the job's next attempt.
    pub fn complete(mut self) -> Result<Created> {
        self.wait_until_in_flight(0)?;
        let parts = CompletedMultipartUpload::builder().set_parts(Some(std::mem::take(&mut self.done))).build();
        let request = self.bucket.client.complete_multipart_upload().bucket(&*self.bucket.name).key(&self.key);
        let request = request.upload_id(&self.id).multipart_upload(parts).if_none_match("*");
        let created = self.bucket.created(&self.key, self.bucket.runtime.block_on(request.send()))?;
        self.is_stored = created == Created::New;
        Ok(created)
    }

    fn wait_until_in_flight(&mut self, at_most: usize) -> Result<()> {
        while self.in_flight.len() > at_most
            && let Some(oldest) = self.in_flight.pop_front()
        {
            let sent = self.bucket.runtime.block_on(oldest);
            self.done.push(sent.map_err(|cause| Error::unavailable(format!("cannot write {}", self.key), cause))??);
        }
        Ok(())
    }
}

impl Drop for Multipart {
    fn drop(&mut self) {
        if self.is_stored {
            return;
        }
        for part in self.in_flight.drain(..) {
            part.abort();
            let _ = self.bucket.runtime.block_on(part);
        }
        // If this fails, the bucket's lifecycle rule removes the parts.
        let request = self.bucket.client.abort_multipart_upload().bucket(&*self.bucket.name).key(&self.key);
        let _ = self.bucket.runtime.block_on(request.upload_id(&self.id).send());
    }
}
