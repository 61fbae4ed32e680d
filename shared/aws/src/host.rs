use std::sync::Arc;

use aws_sdk_secretsmanager::Client;
use offerline_ports::{Entropy, Result, Secrets, Workers};
use tokio::runtime::Runtime;

use crate::error::failed;
use crate::sdk::Sdk;

/// A stack's secrets are named `<stack>/<name>`.
pub(crate) struct SecretsManager {
    client: Client,
    runtime: Arc<Runtime>,
    stack: String,
}

impl SecretsManager {
    pub fn new(sdk: &Sdk, stack: &str) -> Self {
        Self { client: Client::new(&sdk.config), runtime: sdk.runtime.clone(), stack: stack.into() }
    }
}

impl Secrets for SecretsManager {
    fn get(&self, name: &str) -> Result<Option<String>> {
        let id = format!("{}/{name}", self.stack);
        match self.runtime.block_on(self.client.get_secret_value().secret_id(&id).send()) {
            Ok(secret) => Ok(secret.secret_string),
            Err(error) if error.as_service_error().is_some_and(|error| error.is_resource_not_found_exception()) => {
                Ok(None)
            }
            Err(error) => Err(failed(format_args!("read the secret {id}"), error)),
        }
    }
}

/// Lambda does not say when another invocation has died, so its lease has to run out.
pub(crate) struct UnseenWorkers {
    own_name: String,
}

impl UnseenWorkers {
    pub fn new(entropy: &dyn Entropy) -> Self {
        Self { own_name: format!("{:016x}", entropy.next()) }
    }
}

impl Workers for UnseenWorkers {
    fn own_name(&self) -> &str {
        &self.own_name
    }

    fn has_ended(&self, _name: &str) -> bool {
        false
    }
}
