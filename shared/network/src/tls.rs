//! rustls on ring, with the system's root certificates or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use ureq::tls::{Certificate, TlsConfig};

/// One that cannot be read is left out, and then shows as an unknown issuer.
static ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

pub fn client_config() -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(ROOTS.iter().cloned());
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring serves the default versions of TLS");
    builder.with_root_certificates(roots).with_no_client_auth().into()
}

pub fn agent_config() -> TlsConfig {
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider())
        .root_certs(ROOTS.iter().map(|root| Certificate::from_der(root)).into())
        .build()
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it cross-builds for Lambda with zig alone")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
