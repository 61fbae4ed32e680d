//! URLs and headers, as templates over `now` and `secret`.

use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use crate::manifest::expression::Scope;
use crate::manifest::template::Template;
use crate::{Fault, Secret};

/// Stands for a secret wherever a URL is kept.
const MASK: &str = "***";
/// Any time at which to try a template out.
const TRIAL: Timestamp = Timestamp::constant(1_234_567_890, 0);
const SECRET_NAMES: [&str; 6] = ["key", "pass", "pw", "sig", "auth", "cookie"];
const SECRET_ENDINGS: [&str; 10] =
    ["password", "passwd", "pwd", "token", "secret", "apikey", "accesskey", "authkey", "signature", "authorization"];

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Blanks(Template);

impl TryFrom<String> for Blanks {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::checked(Template::new(&text)?)
    }
}

impl Blanks {
    fn checked(template: Template) -> Result<Self, String> {
        if !template.variables.iter().all(|(name, fields)| name == "now" || (name == "secret" && fields.is_some())) {
            return Err("a template may read only `now` and `secret.FIELD`".into());
        }
        let blanks = Self(template);
        blanks.fill_with(TRIAL, |_| Ok(MASK)).map_err(|fault| fault.to_string())?;
        Ok(blanks)
    }

    pub fn has_secret(&self) -> bool {
        self.0.variables.contains_key("secret")
    }

    pub fn fill(&self, now: Timestamp, secret: &Secret) -> Result<String, Fault> {
        self.fill_with(now, |field| secret.require(field))
    }

    fn masked(&self, now: Timestamp, mask: &str) -> String {
        self.fill_with(now, |_| Ok(mask)).unwrap_or_default()
    }

    fn fill_with<'a>(&self, now: Timestamp, secret: impl Fn(&str) -> Result<&'a str, Fault>) -> Result<String, Fault> {
        let fields = self.0.variables.get("secret").into_iter().flatten().flatten();
        let secret = fields.map(|field| Ok((field.clone(), secret(field)?.into()))).collect::<Result<_, Fault>>()?;
        let names =
            Map::from_iter([("now".into(), format!("{now:.0}").into()), ("secret".into(), Value::Object(secret))]);
        let value = self.0.value(&Scope::Root(&names)).map_err(Fault::Permanent)?;
        Ok(value.as_str().map_or_else(|| value.to_string(), String::from))
    }
}

/// Whether a query parameter or a header of this name usually holds a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['-', '_'], "");
    SECRET_NAMES.contains(&name.as_str()) || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Blanks);

impl TryFrom<String> for Address {
    type Error = String;

    /// No message quotes the URL, since it may hold a password.
    fn try_from(text: String) -> Result<Self, String> {
        let whole = Blanks::try_from(text.clone())?;
        if whole.masked(TRIAL, MASK) == MASK {
            return Ok(Self(whole));
        }
        let blanks = Blanks::checked(Template::for_url(&text)?)?;
        // What is the same under two masks is in the settings themselves.
        let [Some(url), Some(other)] = ["a", "b"].map(|mask| web_url(&blanks.masked(TRIAL, mask))) else {
            return Err("a URL must start with http:// or https://".into());
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                r#"a URL may hold no user or password: put them in a credential, and set auth = "basic""#.into()
            );
        }
        if url.host() != other.host() {
            return Err("a URL's host cannot be a secret, unless the whole URL is one".into());
        }
        let mut literal = url.query_pairs().zip(other.query_pairs()).filter(|(one, other)| one == other);
        match literal.find(|((name, value), _)| names_a_secret(name) && !value.is_empty()) {
            Some(((name, _), _)) => Err(format!(
                "the URL's `{name}` looks like a secret: put it in a credential, and write {name}={{{{ secret.token }}}}"
            )),
            None => Ok(Self(blanks)),
        }
    }
}

impl Address {
    pub fn url(&self, now: Timestamp, secret: &Secret) -> Result<Url, Fault> {
        web_url(&self.0.fill(now, secret)?)
            .ok_or_else(|| Fault::Permanent("the credential's secret is not an HTTP or HTTPS URL".into()))
    }

    /// With its secrets hidden.
    pub fn public(&self, now: Timestamp) -> String {
        self.0.masked(now, MASK)
    }

    /// Is the same for as long as the URL names the same file. The Unix time only defeats caches.
    pub fn identity(&self, now: Timestamp) -> String {
        self.public(now).replace(&now.as_second().to_string(), "")
    }

    pub fn is_dated(&self) -> bool {
        self.identity(TRIAL) != self.identity(TRIAL + SignedDuration::from_hours(400 * 24))
    }

    pub fn file_name(&self, now: Timestamp) -> String {
        let url = web_url(&self.public(now));
        let last = url.as_ref().and_then(|url| url.path_segments()?.rfind(|part| !["", MASK].contains(part)));
        percent_decode_str(last.unwrap_or("download")).decode_utf8_lossy().into()
    }
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
