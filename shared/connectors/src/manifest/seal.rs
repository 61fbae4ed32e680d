//! Takes secrets out of what a supplier echoes, such as a next link, so that it can be stored and used later.

use std::cmp::Reverse;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::template::url_encoded;
use crate::Secret;

/// Shorter values are no secret, and would turn up everywhere by chance.
const MIN_BYTES: usize = 4;
/// From Unicode's private use area, so that no link or token holds it.
const MARK: char = '\u{F8F0}';
pub const MASK: &str = "***";

pub struct Seal<'a> {
    secret: &'a Secret,
    session: Option<&'a str>,
    /// By a name that stays the same when the value changes. The longest come first.
    values: Vec<(String, String)>,
}

impl<'a> Seal<'a> {
    pub fn new(secret: &'a Secret, session: Option<&'a str>) -> Self {
        let fields = secret.fields().iter().map(|(name, value)| (format!("secret.{name}"), value.clone()));
        let basic = [("username", "password"), ("client_id", "client_secret")].into_iter().filter_map(|(user, key)| {
            Some((format!("basic.{user}"), STANDARD.encode(format!("{}:{}", secret.get(user)?, secret.get(key)?))))
        });
        let token = session.map(|token| ("session".into(), token.into()));
        let mut values: Vec<_> = fields.chain(basic).chain(token).filter(|(_, it)| it.len() >= MIN_BYTES).collect();
        values.sort_by_key(|(_, value)| Reverse(value.len()));
        Self { secret, session, values }
    }

    /// For good: in a message, or in the URL that is archived.
    pub fn hide(&self, text: &str) -> String {
        self.secret.redact(self.session, &self.replace(text, |_, _| MASK.into()))
    }

    pub fn close(&self, value: Value) -> Value {
        let stand_in = |name: &str, is_encoded| format!("{MARK}{}{name}{MARK}", if is_encoded { "%" } else { "" });
        with_texts(value, &|text| self.replace(text, stand_in))
    }

    /// Puts in the values of now, so a link from an expired session works with the new one.
    pub fn open(&self, value: Value) -> Value {
        with_texts(value, &|text| {
            self.values.iter().fold(text.into(), |text: String, (name, value)| {
                let text = text.replace(&format!("{MARK}{name}{MARK}"), value);
                text.replace(&format!("{MARK}%{name}{MARK}"), &url_encoded(value))
            })
        })
    }

    fn replace(&self, mut text: &str, stand_in: impl Fn(&str, bool) -> String) -> String {
        let mut replaced = String::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let found = self.values.iter().find_map(|(name, value)| Some((name, value, after(text, value)?)));
            match found {
                Some((name, value, rest)) => {
                    replaced += &stand_in(name, !text.starts_with(value));
                    text = rest;
                }
                None => {
                    replaced.push(first);
                    text = &text[first.len_utf8()..];
                }
            }
        }
        replaced
    }
}

/// What follows `value` at the start of `text`, where any of its bytes may be percent-encoded.
fn after<'t>(text: &'t str, value: &str) -> Option<&'t str> {
    let rest = value.bytes().try_fold(text.as_bytes(), |rest, byte| match rest {
        [b'%', high, low, rest @ ..] if hex(*high).zip(hex(*low)) == Some((byte >> 4, byte & 15)) => Some(rest),
        [first, rest @ ..] if *first == byte || (*first, byte) == (b'+', b' ') => Some(rest),
        _ => None,
    });
    text.strip_prefix(value).or_else(|| text.get(text.len() - rest?.len()..))
}

fn hex(digit: u8) -> Option<u8> {
    char::from(digit).to_digit(16).map(|digit| digit as u8)
}

fn with_texts(value: Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| with_texts(item, change)).collect(),
        Value::Object(members) => members.into_iter().map(|(name, it)| (name, with_texts(it, change))).collect(),
        plain => plain,
    }
}
