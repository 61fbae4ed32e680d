//! Turns a request in a manifest into HTTP. Whatever is put into it stays data.

use std::collections::BTreeMap;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::expression::{Expression, Scope, text_of};
use super::template::{Template, url_encoded};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpRequest {
    pub method: Option<Verb>,
    pub url: Address,
    #[serde(default)]
    pub query: Pairs,
    #[serde(default)]
    pub headers: Headers,
    pub json: Option<Tree>,
    pub form: Option<Pairs>,
    /// Sent as it is written. Values go in `variables`.
    pub graphql: Option<String>,
    pub variables: Option<Tree>,
    pub timeout: Option<SignedDuration>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verb {
    Get,
    Post,
    Put,
}

/// A request that is ready to be sent.
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub timeout: Duration,
}

impl Outgoing {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: Vec::new(), timeout: DEFAULT_TIMEOUT }
    }

    pub fn into_http(self) -> Result<http::Request<Vec<u8>>, String> {
        let mut request = http::Request::new(self.body);
        *request.uri_mut() = self.url.as_str().parse().map_err(|error| format!("the URL is not valid: {error}"))?;
        (*request.method_mut(), *request.headers_mut()) = (self.method, self.headers);
        Ok(request)
    }
}

impl HttpRequest {
    pub fn check(&self, settings: &Value) -> Result<(), String> {
        if [self.json.is_some(), self.form.is_some(), self.graphql.is_some()].iter().filter(|it| **it).count() > 1 {
            return Err("it may have only one of `json`, `form` and `graphql`".into());
        }
        if self.variables.is_some() && self.graphql.is_none() {
            return Err("`variables` needs `graphql`".into());
        }
        if self.timeout.is_some_and(|timeout| !timeout.is_positive()) {
            return Err("`timeout` must be above zero".into());
        }
        self.url.base(settings).map(drop)
    }

    pub fn repeats_for_each_id(&self) -> bool {
        self.json.iter().chain(&self.variables).any(Tree::repeats_for_each_id)
    }

    pub fn render(&self, settings: &Value, scope: &Scope<'_>) -> Result<Outgoing, String> {
        let mut outgoing = Outgoing::get(self.url.render(settings, scope)?);
        self.query.add_to(&mut outgoing.url, scope)?;
        self.headers.add_to(&mut outgoing.headers, scope)?;
        let tree = |tree: &Option<Tree>| tree.as_ref().map_or(Ok(json!({})), |tree| tree.render(scope));
        let body = match (&self.form, &self.graphql) {
            (Some(form), _) => Some(("application/x-www-form-urlencoded", encoded(&form.render(scope)?))),
            (_, Some(query)) => {
                Some(("application/json", json!({"query": query, "variables": tree(&self.variables)?}).to_string()))
            }
            _ if self.json.is_some() => Some(("application/json", tree(&self.json)?.to_string())),
            _ => None,
        };
        outgoing.method = match (self.method, &body) {
            (Some(Verb::Get), _) | (None, None) => Method::GET,
            (Some(Verb::Post), _) | (None, Some(_)) => Method::POST,
            (Some(Verb::Put), _) => Method::PUT,
        };
        if let Some((content_type, body)) = body {
            outgoing.headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
            outgoing.body = body.into_bytes();
        }
        outgoing.timeout = self.timeout.map_or(DEFAULT_TIMEOUT, SignedDuration::unsigned_abs);
        Ok(outgoing)
    }
}

/// A URL in two parts: a start that a setting gives, and the rest, in which values are percent-encoded.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Address {
    setting: String,
    rest: Option<Box<Template>>,
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let named = source.strip_prefix("{{").and_then(|rest| rest.split_once("}}"));
        let named = named.and_then(|(name, rest)| Some((name.trim().strip_prefix("settings.")?, rest)));
        let (setting, rest) = named.unwrap_or(("base_url", &source));
        if !rest.is_empty() && !rest.starts_with(['/', '?']) {
            return Err(
                "a URL starts with `/`, for one under `settings.base_url`, or with `{{ settings.NAME }}/`".into()
            );
        }
        Ok(Self { setting: setting.into(), rest: Some(Template::for_url(rest)?.into()) })
    }
}

impl Address {
    /// A setting that starts with `/` is under `base_url`.
    fn base(&self, settings: &Value) -> Result<String, String> {
        let text = |name: &str| settings.get(name).and_then(Value::as_str).map(str::trim);
        let missing = || format!("`settings.{}` must be an http or https URL, with no user or fragment", self.setting);
        let base = match text(&self.setting).ok_or_else(missing)? {
            path if path.starts_with('/') => [text("base_url").unwrap_or("").trim_end_matches('/'), path].concat(),
            whole => whole.into(),
        };
        let is_plain = |url: Url| is_web(&url) && !url.authority().contains('@') && url.fragment().is_none();
        if Url::parse(&base).is_ok_and(is_plain) { Ok(base) } else { Err(missing()) }
    }

    fn render(&self, settings: &Value, scope: &Scope<'_>) -> Result<Url, String> {
        let rest = self.rest.as_ref().map_or(Ok(String::new()), |rest| rest.render(scope))?;
        let (path, query) = rest.split_once('?').unwrap_or((&rest, ""));
        if path.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err("a part of the URL's path is `.` or `..`".into());
        }
        let mut url = Url::parse(&self.base(settings)?).map_err(|error| error.to_string())?;
        if !path.is_empty() {
            url.set_path(&[url.path().trim_end_matches('/'), path].concat());
        }
        append_query(&mut url, query);
        Ok(url)
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn append_query(url: &mut Url, more: &str) {
    let parts: Vec<_> = [url.query().unwrap_or(""), more].into_iter().filter(|part| !part.is_empty()).collect();
    let query = parts.join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}

fn encoded(pairs: &[(String, String)]) -> String {
    let pair = |(name, value): &(String, String)| format!("{}={}", url_encoded(name), url_encoded(value));
    pairs.iter().map(pair).collect::<Vec<_>>().join("&")
}

/// A query or a form. A list repeats its name, and an absent value or an empty name is left out.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Expression>")]
pub struct Pairs(pub Vec<(Expression, Expression)>);

impl TryFrom<BTreeMap<String, Expression>> for Pairs {
    type Error = String;

    fn try_from(table: BTreeMap<String, Expression>) -> Result<Self, String> {
        let mut pairs = Self::default();
        table.into_iter().try_for_each(|(name, value)| pairs.push(&name, value))?;
        Ok(pairs)
    }
}

impl Pairs {
    pub fn push(&mut self, name: &str, value: Expression) -> Result<(), String> {
        // OData's `$filter` is a name and no path.
        let name = if Template::is_one(name) { Expression::parse(name)? } else { Expression::Constant(name.into()) };
        self.0.push((name, value));
        Ok(())
    }

    fn render(&self, scope: &Scope<'_>) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        for (name, value) in &self.0 {
            let name = name.text(scope)?;
            let Some(value) = value.value(scope)?.filter(|value| !value.is_null() && !name.is_empty()) else {
                continue;
            };
            for one in value.as_array().map_or(std::slice::from_ref(&*value), Vec::as_slice) {
                pairs.push((name.clone(), text_of(one)?.into()));
            }
        }
        Ok(pairs)
    }

    /// Replaces parameters of the same names, as a next link may hold, and leaves the others as they are spelled.
    pub fn add_to(&self, url: &mut Url, scope: &Scope<'_>) -> Result<(), String> {
        let pairs = self.render(scope)?;
        let is_replaced = |part: &str| {
            url::form_urlencoded::parse(part.as_bytes()).any(|(old, _)| pairs.iter().any(|(new, _)| *new == old))
        };
        let kept: Vec<_> = url.query().unwrap_or("").split('&').filter(|part| !is_replaced(part)).collect();
        let kept = kept.join("&");
        url.set_query(Some(&kept));
        append_query(url, &encoded(&pairs));
        Ok(())
    }
}

/// An empty one is left out.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Expression>")]
pub struct Headers(Vec<(HeaderName, Expression)>);

impl TryFrom<BTreeMap<String, Expression>> for Headers {
    type Error = String;

    fn try_from(table: BTreeMap<String, Expression>) -> Result<Self, String> {
        let mut headers = Self::default();
        table.into_iter().try_for_each(|(name, value)| headers.push(&name, value))?;
        Ok(headers)
    }
}

impl Headers {
    pub fn push(&mut self, name: &str, value: Expression) -> Result<(), String> {
        self.0.push((name.parse().map_err(|_| format!("`{name}` is not a header's name"))?, value));
        Ok(())
    }

    /// A header that is there already stays.
    pub fn add_to(&self, headers: &mut HeaderMap, scope: &Scope<'_>) -> Result<(), String> {
        for (name, expression) in &self.0 {
            let text = expression.text(scope)?;
            let mut value = HeaderValue::from_bytes(text.as_bytes())
                .map_err(|_| format!("the value of the header `{name}` holds a control character"))?;
            // Anything but a constant may come from a secret, so a redirect to another origin must drop it.
            value.set_sensitive(!matches!(expression, Expression::Constant(_)));
            if !text.is_empty() {
                headers.entry(name).or_insert(value);
            }
        }
        Ok(())
    }
}

/// A JSON body. An absent member is left out.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Tree {
    Leaf(Expression),
    List(Vec<Tree>),
    Object(Vec<(String, Tree)>),
    /// `{ for_each_id = … }` is a list with an element for each id of the batch.
    ForEachId(Box<Tree>),
}

impl TryFrom<toml::Value> for Tree {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        Ok(match value {
            toml::Value::Array(items) => Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?),
            toml::Value::Table(mut table) => match table.remove("for_each_id") {
                Some(element) if table.is_empty() => Self::ForEachId(Self::try_from(element)?.into()),
                Some(_) => return Err("`for_each_id` must be its table's only key".into()),
                None => {
                    let member = |(name, value)| Self::try_from(value).map(|tree| (name, tree));
                    Self::Object(table.into_iter().map(member).collect::<Result<_, _>>()?)
                }
            },
            leaf => Self::Leaf(Expression::try_from(leaf)?),
        })
    }
}

impl Tree {
    fn repeats_for_each_id(&self) -> bool {
        match self {
            Self::Leaf(_) => false,
            Self::List(items) => items.iter().any(Self::repeats_for_each_id),
            Self::Object(members) => members.iter().any(|(_, tree)| tree.repeats_for_each_id()),
            Self::ForEachId(_) => true,
        }
    }

    fn render(&self, scope: &Scope<'_>) -> Result<Value, String> {
        match self {
            Self::Leaf(leaf) => Ok(leaf.value(scope)?.unwrap_or_default().into_owned()),
            Self::List(items) => items.iter().map(|item| item.render(scope)).collect(),
            Self::Object(members) => {
                let members = members.iter().map(|(name, tree)| tree.render(scope).map(|value| (name, value)));
                members.filter(|member| !matches!(member, Ok((_, Value::Null)))).collect()
            }
            Self::ForEachId(element) => {
                let ids = scope.get("ids").and_then(Value::as_array).into_iter().flatten();
                ids.map(|id| element.render(&scope.with("id", id))).collect()
            }
        }
    }
}
