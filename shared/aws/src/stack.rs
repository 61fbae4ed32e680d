//! Finds a stack's resources. Their names follow `infra/template.yaml`.

use std::sync::Arc;

use offerline_ports::{Backend, Error, Queue, Result, SystemClock, SystemEntropy};

use crate::error::failed;
use crate::host::{SecretsManager, UnseenWorkers};
use crate::queues::Sqs;
use crate::s3::{self, Bucket};
use crate::sdk::Sdk;
use crate::table::DynamoDb;

const INBOX_URL_VARIABLE: &str = "OFFERLINE_INBOX_QUEUE_URL";

/// Opens a deployed stack with the standard AWS credentials and region, in one call to AWS.
pub fn connect(stack: &str) -> Result<Backend> {
    Stack::find(Sdk::load(aws_config::from_env())?, stack).map(|stack| stack.backend)
}

pub struct Stack {
    pub backend: Backend,
    /// The name of the bucket behind `backend.drop`.
    pub drop_bucket: String,
}

impl Stack {
    /// The stack that this function belongs to. Makes no call to AWS.
    pub fn from_environment() -> Result<Self> {
        let inbox_url = std::env::var(INBOX_URL_VARIABLE)
            .map_err(|cause| Error::Invalid(format!("{INBOX_URL_VARIABLE}: {cause}")))?;
        Self::at(Sdk::load(aws_config::from_env())?, &inbox_url)
    }

    /// Asks for a queue because the table and the buckets outlive a deleted stack.
    pub(crate) fn find(sdk: Sdk, name: &str) -> Result<Self> {
        let region = sdk.region()?;
        let request =
            aws_sdk_sqs::Client::new(&sdk.config).get_queue_url().queue_name(format!("{name}-{}", Queue::Inbox.name()));
        match sdk.runtime.block_on(request.send()) {
            Ok(found) => Self::at(sdk, found.queue_url().unwrap_or_default()),
            Err(error) if error.as_service_error().is_some_and(|error| error.is_queue_does_not_exist()) => {
                Err(Error::Invalid(format!(
                    "there is no Offerline stack named {name:?} in {region}, or these credentials may not use it"
                )))
            }
            Err(error) => Err(failed(format_args!("look up the stack {name:?} in {region}"), error)),
        }
    }

    /// The inbox queue's URL ends in `/<account>/<stack>-inbox`, and all other names follow from those two.
    pub(crate) fn at(sdk: Sdk, inbox_url: &str) -> Result<Self> {
        let url_prefix = inbox_url.strip_suffix(&format!("-{}", Queue::Inbox.name())).unwrap_or_default();
        let [name, account, _] = url_prefix.rsplitn(3, '/').collect::<Vec<_>>()[..] else {
            return Err(Error::Invalid(format!("{inbox_url:?} is not the URL of a stack's inbox queue")));
        };
        let region = sdk.region()?;
        let [data_bucket, drop_bucket] = ["data", "drop"].map(|role| format!("{name}-{role}-{account}-{region}"));
        let s3 = s3::client(&sdk.config);
        let backend = Backend {
            table: Arc::new(DynamoDb::new(&sdk, format!("{name}-table"))),
            data: Arc::new(Bucket::new(&sdk, s3.clone(), &data_bucket)),
            drop: Arc::new(Bucket::new(&sdk, s3, &drop_bucket)),
            queues: Arc::new(Sqs::new(&sdk, url_prefix)),
            secrets: Arc::new(SecretsManager::new(&sdk, name)),
            clock: Arc::new(SystemClock),
            entropy: Arc::new(SystemEntropy),
            workers: Arc::new(UnseenWorkers::new(&SystemEntropy)),
            scratch: std::env::temp_dir(),
        };
        Ok(Self { backend, drop_bucket })
    }
}
