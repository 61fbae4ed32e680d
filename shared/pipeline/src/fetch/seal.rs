//! A session's token is as good as the password, and the table holds no secret. So it is stored encrypted, with a key
//! that comes from the credential's secret. A changed secret thereby also ends the session.

use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use offerline_connectors::Secret;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};
use sha2::{Digest, Sha256};

/// Slows the guessing of a weak password by someone who can read the table. It is paid once for each invocation.
const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).expect("not 0");

pub struct Seal {
    key: LessSafeKey,
    /// Tells two secrets apart, and is as slow to test a guess against as the key.
    pub mark: u64,
}

impl Seal {
    pub fn new(secret: &Secret, account: &str) -> Self {
        let (mut key, fields) = ([0; 32], serde_json::json!(secret.fields()).to_string());
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, account.as_bytes(), fields.as_bytes(), &mut key);
        let mark = u64::from_be_bytes(*Sha256::digest(key).first_chunk().expect("32 bytes hold 8"));
        let key = UnboundKey::new(&CHACHA20_POLY1305, &key).expect("the key has the cipher's length");
        Self { key: LessSafeKey::new(key), mark }
    }

    pub fn close(&self, token: &str) -> String {
        let (mut nonce, mut bytes) = ([0; NONCE_LEN], token.as_bytes().to_vec());
        SystemRandom::new().fill(&mut nonce).expect("the operating system provides randomness");
        let sealed = self.key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes);
        sealed.expect("a token is shorter than the cipher's limit");
        STANDARD.encode([&nonce, &bytes[..]].concat())
    }

    pub fn open(&self, sealed: &str) -> Option<String> {
        let mut bytes = STANDARD.decode(sealed).ok()?;
        let (nonce, token) = bytes.split_first_chunk_mut()?;
        let token = self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), token).ok()?;
        String::from_utf8(token.into()).ok()
    }
}
