//! Opens an SSH connection: the server proves its key, and then the credential is offered.

use offerline_network::Network;
use russh::client::{self, AuthResult, Config, Handle, KeyboardInteractiveAuthResponse as Dialogue};
use russh::keys::ssh_key::Fingerprint;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate, decode_secret_key};
use russh::{MethodKind, Preferred, cipher, kex};
use serde::Deserialize;

use super::Server;
use crate::files::link::Link;
use crate::{Fault, Secret};

/// A host key's SHA-256 fingerprint.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct HostKey(pub String);

impl TryFrom<String> for HostKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let fingerprint = text.trim().trim_end_matches('=').parse().ok().filter(|it: &Fingerprint| it.is_sha256());
        let of_key = || Some(PublicKey::from_openssh(&text).ok()?.fingerprint(HashAlg::Sha256));
        let fault = "`host_key` must be a fingerprint such as SHA256:…, or a public key such as ssh-ed25519 AAAA…";
        fingerprint.or_else(of_key).map(|fingerprint| Self(fingerprint.to_string())).ok_or(fault)
    }
}

pub struct Ssh {
    pub link: Link,
    pub handle: Handle<KeyCheck>,
    pub host_key: String,
}

pub struct KeyCheck {
    expected: Option<String>,
    shown: std::sync::mpsc::Sender<(Algorithm, String)>,
}

impl client::Handler for KeyCheck {
    type Error = russh::Error;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let is_expected = self.expected.as_ref().is_none_or(|expected| *expected == fingerprint);
        Ok(self.shown.send((key.algorithm(), fingerprint)).is_ok() && is_expected)
    }
}

impl Ssh {
    /// A server has a key of each kind and shows one, so the other kinds are asked for before it is refused.
    pub fn open(network: &Network, server: &Server, expected: Option<&str>) -> Result<Self, Fault> {
        let (mut preferred, mut wrong_keys) = (algorithms(), Vec::new());
        while !preferred.key.is_empty() {
            let (link, socket) = Link::open(network, &server.name, server.port)?;
            let (shown, seen) = std::sync::mpsc::channel();
            let mut config = Config::default();
            config.preferred = preferred.clone();
            let check = KeyCheck { expected: expected.map(String::from), shown };
            match (link.run(client::connect_stream(config.into(), socket, check))?, seen.try_recv()) {
                (Ok(handle), Ok((_, host_key))) => return Ok(Self { link, handle, host_key }),
                (_, Ok((kind, key))) if expected.is_some_and(|expected| expected != key) => {
                    let is_rsa = |kind: &Algorithm| matches!(kind, Algorithm::Rsa { .. });
                    preferred.key.to_mut().retain(|other| *other != kind && !(is_rsa(other) && is_rsa(&kind)));
                    if wrong_keys.contains(&key) {
                        break;
                    }
                    wrong_keys.push(key);
                }
                (Err(russh::Error::NoCommonAlgo { .. }), _) if !wrong_keys.is_empty() => break,
                (Err(error), _) => return Err(fault(&link, error)),
                (Ok(_), Err(_)) => return Err(fault(&link, russh::Error::UnknownKey)),
            }
        }
        Err(Fault::Permanent(format!(
            "the host key of {} is {}, and not {}; if the supplier confirms the new key, set `host_key` to it",
            server.name,
            wrong_keys.join(" or "),
            expected.unwrap_or_default()
        )))
    }

    /// With both a key and a password in the secret, the server may demand either or both.
    pub fn log_in(&mut self, secret: &Secret) -> Result<(), Fault> {
        let user = secret.require("username")?;
        let key = secret.get("private_key").map(|text| decode_secret_key(text, secret.get("passphrase"))).transpose();
        let key = key.map_err(|_| {
            Fault::Permanent("the secret's `private_key` is not a private key, or its `passphrase` is wrong".into())
        })?;
        let password = if key.is_some() { secret.get("password") } else { Some(secret.require("password")?) };
        let handle = &mut self.handle;
        let is_in = self.link.run(async {
            let outcome = match key {
                Some(key) => {
                    let is_rsa = key.algorithm().is_rsa();
                    let hash = if is_rsa { handle.best_supported_rsa_hash().await?.flatten() } else { None };
                    handle.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key.into(), hash)).await?
                }
                None => handle.authenticate_none(user).await?,
            };
            match (outcome, password) {
                (AuthResult::Failure { remaining_methods: methods, .. }, Some(password)) => {
                    if methods.contains(&MethodKind::Password) {
                        Ok(handle.authenticate_password(user, password).await?.success())
                    } else {
                        answer_prompt(handle, user, password).await
                    }
                }
                (outcome, _) => Ok(outcome.success()),
            }
        })?;
        match is_in {
            Ok(true) => Ok(()),
            Ok(false) => Err(Fault::Unauthorised(format!("{} refused the login", self.link.host))),
            Err(error) => Err(fault(&self.link, error)),
        }
    }
}

/// Servers that log in through PAM ask for the password in a dialogue, and may end it with a round of no questions.
async fn answer_prompt(handle: &mut Handle<KeyCheck>, user: &str, password: &str) -> Result<bool, russh::Error> {
    let mut password = Some(password.to_owned());
    let mut turn = handle.authenticate_keyboard_interactive_start(user, None).await?;
    while let Dialogue::InfoRequest { prompts, .. } = &turn {
        let Some(answers) = prompts.iter().map(|_| password.take()).collect() else { return Ok(false) };
        turn = handle.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(turn, Dialogue::Success))
}

/// russh's choice, and after it the sound ones that some file transfer products are limited to.
fn algorithms() -> Preferred {
    let mut preferred = Preferred::default();
    let curves = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521];
    preferred.kex.to_mut().extend(curves.into_iter().chain([kex::DH_G16_SHA512]));
    preferred.cipher.to_mut().push(cipher::AES_128_GCM);
    preferred
}

pub fn fault(link: &Link, error: russh::Error) -> Fault {
    let words = format!("SSH with {} failed: {error}", link.host);
    match error {
        russh::Error::IO(cause) => link.fault(&cause),
        russh::Error::NoCommonAlgo { .. } => Fault::Permanent(words),
        _ => Fault::Transient(words),
    }
}
