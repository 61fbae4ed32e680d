//! What a token says of itself. Only Wildberries can check its signature.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::HeaderValue;
use jiff::Timestamp;
use serde_json::Value;

use crate::{Fault, Secret};

const PERSONAL: u64 = 3;
const SERVICE: u64 = 4;

pub struct Token {
    pub text: String,
    /// A Base token, or one whose type is unknown.
    pub has_low_limits: bool,
}

impl Token {
    pub fn of(secret: &Secret, now: Timestamp) -> Result<Self, Fault> {
        let token = secret.require("token")?.trim();
        let token = token.strip_prefix("Bearer ").unwrap_or(token);
        let claims = claims(token).unwrap_or_default();
        let expiry = claims["exp"].as_i64().and_then(|second| Timestamp::from_second(second).ok());
        if let Some(expiry) = expiry.filter(|&expiry| expiry <= now) {
            let advice = "create a new one with the Statistics category";
            return Err(Fault::Unauthorised(format!("the token expired at {expiry}: {advice}")));
        }
        Ok(Self { text: token.into(), has_low_limits: !matches!(claims["acc"].as_u64(), Some(PERSONAL | SERVICE)) })
    }

    pub fn authorization(&self) -> Result<HeaderValue, Fault> {
        let mut value = HeaderValue::try_from(format!("Bearer {}", self.text))
            .map_err(|_| Fault::Permanent("the token holds a line break or another control character".into()))?;
        value.set_sensitive(true);
        Ok(value)
    }
}

fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}
