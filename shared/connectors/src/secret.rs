use std::cmp::Reverse;
use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::Fault;

/// Shorter values are no secret, and hiding them would garble every message.
const MIN_HIDDEN_BYTES: usize = 4;
const MIN_UNMISTAKABLE_BYTES: usize = 10;
const NAMES_OF_USERS: [&str; 5] = ["user", "username", "login", "email", "account"];

/// A credential's fields. It has no `Debug`, so that it cannot slip into a log.
#[derive(Clone, Default)]
pub struct Secret(BTreeMap<String, String>);

impl Secret {
    /// A JSON object, or else plain text, which is the field `token`.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        if !text.trim_start().starts_with('{') {
            return Ok(Self([("token".into(), text.trim().into())].into()));
        }
        let fields: BTreeMap<String, Value> = serde_json::from_str(text).map_err(|error| {
            Fault::Permanent(format!(
                "the secret is not valid JSON at line {}, column {}",
                error.line(),
                error.column()
            ))
        })?;
        let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        Ok(Self(fields.into_iter().map(|(name, value)| (name, as_text(value))).collect()))
    }

    pub fn fields(&self) -> &BTreeMap<String, String> {
        &self.0
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.0.get(field).map(String::as_str)
    }

    pub fn require(&self, field: &str) -> Result<&str, Fault> {
        self.get(field).ok_or_else(|| Fault::Permanent(format!("the credential's secret has no field `{field}`")))
    }

    /// What must not be in an archived answer. A user's name or a short value could as well be the supplier's data.
    pub fn unmistakable_spellings(&self, session: Option<&str>) -> Vec<String> {
        let values = self.0.iter().filter(|(name, _)| !NAMES_OF_USERS.contains(&name.as_str()));
        let values = values.map(|(_, value)| value.as_str()).chain(session);
        let values =
            values.filter(|it| it.len() >= MIN_UNMISTAKABLE_BYTES && !it.bytes().all(|byte| byte.is_ascii_digit()));
        values.flat_map(spellings).collect()
    }

    /// Hides its values and the session's token, as they are and as a URL or JSON spells them.
    pub fn redact(&self, session: Option<&str>, text: &str) -> String {
        let values = self.0.values().map(String::as_str).chain(session);
        let mut hidden: Vec<String> = values.filter(|it| it.len() >= MIN_HIDDEN_BYTES).flat_map(spellings).collect();
        hidden.sort_by_key(|spelling| Reverse(spelling.len()));
        hidden.iter().fold(text.into(), |text, spelling| text.replace(spelling, "***"))
    }
}

fn spellings(value: &str) -> [String; 5] {
    const UNRESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let json = Value::from(value).to_string();
    [
        value.into(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        utf8_percent_encode(value, UNRESERVED).to_string(),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
        json[1..json.len() - 1].into(),
    ]
}
