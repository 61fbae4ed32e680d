//! The SDK's settings, which all clients share, and the runtime that their calls wait on.

use std::sync::Arc;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{ConfigLoader, SdkConfig};
use aws_sdk_s3::config::SharedHttpClient;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::{Builder, Connector};
use offerline_ports::{Error, Result};
use tokio::runtime::Runtime;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ATTEMPTS: u32 = 5;

pub(crate) struct Sdk {
    pub config: SdkConfig,
    pub runtime: Arc<Runtime>,
}

impl Sdk {
    /// Credentials are looked up at the first call, not here.
    pub fn load(loader: ConfigLoader) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("aws")
            .enable_all()
            .build()
            .map_err(|cause| Error::unavailable("cannot start the AWS client", cause))?;
        let loader = loader
            .http_client(http_client())
            .timeout_config(timeouts(ATTEMPT_TIMEOUT))
            .retry_config(RetryConfig::standard().with_max_attempts(MAX_ATTEMPTS));
        Ok(Self { config: runtime.block_on(loader.load()), runtime: Arc::new(runtime) })
    }

    pub fn region(&self) -> Result<&str> {
        let unset = || Error::Invalid("no AWS region is set: set AWS_REGION, or `region` in your AWS profile".into());
        self.config.region().map(AsRef::as_ref).ok_or_else(unset)
    }
}

pub(crate) fn timeouts(attempt: Duration) -> TimeoutConfig {
    TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(attempt).build()
}

/// The SDK's default client, but on ring.
fn http_client() -> SharedHttpClient {
    Builder::new().build_with_connector_fn(|settings, components| {
        let mut connector = Connector::builder().tls_provider(Provider::Rustls(CryptoMode::Ring));
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.proxy_config(ProxyConfig::from_env()).build()
    })
}
