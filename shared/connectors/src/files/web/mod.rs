//! Files at URLs. Each step makes one request.

mod address;

use std::collections::BTreeMap;
use std::time::Duration;

pub use address::Address;
use address::{Blanks, names_a_secret};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use offerline_domain::fetch::PageNote;
use offerline_network::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{HOURLY, MAX_FILES, recall, settings, spec, stored, without_credential};
use crate::manifest::status;
use crate::{Built, Connector, Delivery, Fault, Host, Request, Secret, Settings, Spec, Step, Then};

/// Many suppliers write the file only when it is asked for.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// Keeps the bookmark within its limit.
const MAX_VALIDATOR_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    url: Option<Address>,
    #[serde(default)]
    urls: Vec<Address>,
    auth: Option<Auth>,
    #[serde(default)]
    headers: BTreeMap<String, Blanks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Auth {
    Basic,
    Bearer,
}

pub struct Web {
    spec: Spec,
    addresses: Vec<Address>,
    auth: Option<Auth>,
    headers: Vec<(HeaderName, Blanks)>,
}

/// A file as it was downloaded. The bookmark has one for each URL.
#[derive(Clone, Serialize, Deserialize)]
struct Version {
    of: u64,
    sha256: String,
    etag: Option<String>,
    last_modified: Option<String>,
}

/// First the files are checked in turn. Once one has changed, all are downloaded, since they are one delivery.
#[derive(Default, Serialize, Deserialize)]
struct Place {
    is_downloading: bool,
    done: Vec<Version>,
}

pub fn build(settings: &Settings) -> Built {
    let Options { url, urls, auth, headers } = settings::parse(settings)?;
    let addresses = match url {
        Some(url) if urls.is_empty() => vec![url],
        None if (1..=MAX_FILES).contains(&urls.len()) => urls,
        _ => return Err(format!("set either `url`, or `urls` with up to {MAX_FILES} of them")),
    };
    let checked = |(name, value): (String, Blanks)| {
        if names_a_secret(&name) && !value.has_secret() {
            return Err(format!("the header `{name}` looks like a secret: write {{{{ secret.token }}}} in its place"));
        }
        Ok((name.parse().map_err(|_| format!("`{name}` is not a header's name"))?, value))
    };
    let headers: Vec<(HeaderName, _)> = headers.into_iter().map(checked).collect::<Result<_, String>>()?;
    let mut templates = addresses.iter().map(|address| &address.0).chain(headers.iter().map(|(_, value)| value));
    let spec = spec(auth.is_some() || templates.any(Blanks::has_secret), HOURLY);
    Ok(Box::new(Web { spec, addresses, auth, headers }))
}

impl Connector for Web {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
        let now = request.started_at;
        let (mut place, mut known): (Place, Vec<Version>) = (recall(Some(place)), recall(request.bookmark));
        let index = place.done.len();
        let address = self.addresses.get(index).ok_or(Fault::Permanent("the URLs changed during the fetch".into()))?;
        if known.len() != self.addresses.len() || place.is_downloading {
            known.clear();
        }
        // Another secret may give another file.
        let of = xxh3_64_with_seed(address.identity(now).as_bytes(), host.secret_mark());
        let known = known.get(index).filter(|known| known.of == of);

        let (answer, mut body) = self.ask(address, known, now, host)?.into_parts();
        let version = match (answer.status, known) {
            (StatusCode::NOT_MODIFIED, Some(known)) => known.clone(),
            (StatusCode::NOT_FOUND, _) if address.is_dated() && !place.is_downloading => {
                return Ok(Step { then: Then::Skipped("no_file"), ..Step::default() });
            }
            (StatusCode::OK, _) => {
                let (name, url) = (address.file_name(now), address.public(now));
                let page = host.archive(PageNote { name, url, status: Some(200), asked: Vec::new() }, &mut body)?;
                let has_changed = known.is_none_or(|known| known.sha256 != page.sha256);
                let starts_over = has_changed && !place.is_downloading && index > 0;
                place.is_downloading |= has_changed;
                if !has_changed || starts_over {
                    host.leave_out(&page);
                }
                if starts_over {
                    place.done.clear();
                    return Ok(Step { place: stored(&place), then: Then::Continue, ..Step::default() });
                }
                Version::new(of, page.sha256, &answer.headers)
            }
            _ => return Err(self.fault(Response::from_parts(answer, body), host)),
        };
        place.done.push(version);
        if place.done.len() < self.addresses.len() {
            return Ok(Step { place: stored(&place), then: Then::Continue, ..Step::default() });
        }
        Ok(Step {
            then: if place.is_downloading { Then::Done } else { Then::NotModified },
            delivery: place.is_downloading.then(Delivery::default),
            bookmark: Some(stored(&place.done)),
            ..Step::default()
        })
    }
}

impl Web {
    pub fn public(spec: Spec, address: Address) -> Self {
        Self { spec, addresses: vec![address], auth: None, headers: Vec::new() }
    }

    fn ask(
        &self,
        address: &Address,
        known: Option<&Version>,
        now: Timestamp,
        host: &dyn Host,
    ) -> Result<Response, Fault> {
        let mut request = http::Request::get(address.url(now, host.secret())?.as_str());
        for (name, value) in &self.headers {
            request = request.header(name, header_value(&value.fill(now, host.secret())?, value.has_secret())?);
        }
        if let Some(auth) = &self.auth {
            request = request.header(header::AUTHORIZATION, header_value(&auth.header(host.secret())?, true)?);
        }
        // A time alone would miss an older file that is put back, so it is sent only for want of a tag.
        match known {
            Some(Version { etag: Some(tag), .. }) => request = request.header(header::IF_NONE_MATCH, tag),
            Some(Version { last_modified: Some(time), .. }) => {
                request = request.header(header::IF_MODIFIED_SINCE, time)
            }
            _ => {}
        }
        let request = request.body(Vec::new()).map_err(|_| Fault::Permanent("the URL is not valid in HTTP".into()))?;
        Ok(host.network().http(request, ANSWER_TIMEOUT)?)
    }

    fn fault(&self, response: Response, host: &dyn Host) -> Fault {
        let (answer, body) = response.into_parts();
        let header = self.auth.as_ref().and_then(|auth| auth.header(host.secret()).ok());
        let encoded = header.as_deref().and_then(|header| header.rsplit(' ').next());
        // A URL that is a secret may be quoted in part, where redaction would not find it.
        let is_quotable = !self.addresses.iter().any(|address| address.0.has_secret());
        let words = status::words(body, |text| host.secret().redact(encoded, if is_quotable { text } else { "" }));
        match status::fault(answer.status, &answer.headers, host.now(), &words) {
            Some(fault) if self.spec.needs_credential => fault,
            Some(fault) => without_credential(fault),
            None => Fault::Transient(format!("HTTP {}, and no file", answer.status)),
        }
    }
}

impl Auth {
    fn header(&self, secret: &Secret) -> Result<String, Fault> {
        Ok(match self {
            Self::Bearer => format!("Bearer {}", secret.require("token")?),
            Self::Basic => {
                let pair = format!("{}:{}", secret.require("username")?, secret.require("password")?);
                format!("Basic {}", BASE64_STANDARD.encode(pair))
            }
        })
    }
}

fn header_value(text: &str, is_sensitive: bool) -> Result<HeaderValue, Fault> {
    let fault = |_| Fault::Permanent("a header or its secret holds a line break or a control character".into());
    let mut value = HeaderValue::from_str(text).map_err(fault)?;
    value.set_sensitive(is_sensitive);
    Ok(value)
}

impl Version {
    fn new(of: u64, sha256: String, headers: &HeaderMap) -> Self {
        let text = |name| headers.get(name)?.to_str().ok().filter(|text| text.len() <= MAX_VALIDATOR_BYTES);
        // A file from this very second may change again within it.
        let last_modified = text(header::LAST_MODIFIED).filter(|time| Some(*time) != text(header::DATE));
        Self { of, sha256, etag: text(header::ETAG).map(String::from), last_modified: last_modified.map(String::from) }
    }
}
