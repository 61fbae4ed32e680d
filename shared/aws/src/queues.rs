use std::sync::Arc;
use std::time::Duration;

use aws_sdk_sqs::Client;
use offerline_ports::{Delivery, Queue, Queues, Result, check_message};
use tokio::runtime::Runtime;

use crate::error::failed;
use crate::sdk::Sdk;

pub(crate) struct Sqs {
    client: Client,
    runtime: Arc<Runtime>,
    /// A queue's URL without `-<queue>`.
    url_prefix: String,
}

impl Sqs {
    pub fn new(sdk: &Sdk, url_prefix: &str) -> Self {
        Self { client: Client::new(&sdk.config), runtime: sdk.runtime.clone(), url_prefix: url_prefix.into() }
    }

    fn url(&self, queue: Queue) -> String {
        format!("{}-{}", self.url_prefix, queue.name())
    }
}

impl Queues for Sqs {
    fn send(&self, queue: Queue, body: &str, delay: Duration) -> Result<()> {
        check_message(body, delay)?;
        let request = self.client.send_message().queue_url(self.url(queue)).message_body(body);
        let sent = self.runtime.block_on(request.delay_seconds(whole_seconds(delay)).send());
        sent.map(drop).map_err(|error| failed(format_args!("send to the {} queue", queue.name()), error))
    }

    fn receive(&self, queue: Queue, hidden_for: Duration) -> Result<Option<Delivery>> {
        // Without a wait SQS asks only some of its servers, and can miss a message that is ready.
        let request = self.client.receive_message().queue_url(self.url(queue)).wait_time_seconds(1);
        let received = self
            .runtime
            .block_on(request.visibility_timeout(whole_seconds(hidden_for)).send())
            .map_err(|error| failed(format_args!("receive from the {} queue", queue.name()), error))?;
        Ok(received.messages.unwrap_or_default().pop().map(|message| Delivery {
            body: message.body.unwrap_or_default(),
            receipt: message.receipt_handle.unwrap_or_default(),
        }))
    }

    fn acknowledge(&self, queue: Queue, delivery: &Delivery) -> Result<()> {
        let request = self.client.delete_message().queue_url(self.url(queue)).receipt_handle(&delivery.receipt);
        let deleted = self.runtime.block_on(request.send());
        deleted.map(drop).map_err(|error| failed(format_args!("delete from the {} queue", queue.name()), error))
    }
}

fn whole_seconds(duration: Duration) -> i32 {
    duration.as_nanos().div_ceil(1_000_000_000).try_into().unwrap_or(i32::MAX)
}
