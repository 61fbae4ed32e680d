//! The ways of signing in. Each comes down to a value in a header or a query, and perhaps a login that gets it.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;

use super::expression::Expression;
use super::request::{Address, Headers, HttpRequest, Pairs};

const DEFAULT_LIFE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    /// With neither `header` nor `query`, the calls put `secret.token` in their paths.
    ApiKey {
        header: Option<String>,
        query: Option<String>,
        value: Option<Expression>,
    },
    Basic {},
    Bearer {},
    Oauth2 {
        url: Address,
        #[serde(default)]
        client_auth: ClientAuth,
        /// Such as `scope` or `audience`.
        #[serde(default)]
        form: Pairs,
    },
    Session {
        login: Box<HttpRequest>,
        token: Expression,
        expires_in: Option<Expression>,
        life: Option<SignedDuration>,
        header: Option<String>,
        query: Option<String>,
        value: Option<Expression>,
    },
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    #[default]
    Basic,
    Form,
}

pub struct SignIn {
    pub request: HttpRequest,
    pub token: Expression,
    /// In seconds.
    pub expires_in: Option<Expression>,
    /// Where the answer does not say.
    pub life: Duration,
}

fn basic(user: &str, password: &str) -> Result<Expression, String> {
    Expression::parse(&format!("Basic {{{{ (secret.{user} ~ ':' ~ secret.{password}) | b64encode }}}}"))
}

impl Auth {
    /// The secret's fields that it reads without a template naming them.
    pub fn secret_fields(&self) -> &'static [&'static str] {
        match self {
            Self::ApiKey { value: None, header, query } if header.is_some() || query.is_some() => &["token"],
            Self::Bearer {} => &["token"],
            Self::Basic {} => &["username", "password"],
            Self::Oauth2 { .. } => &["client_id", "client_secret"],
            Self::ApiKey { .. } | Self::Session { .. } => &[],
        }
    }

    /// Adds to what every call sends, and returns the login if there is one.
    pub fn install(self, headers: &mut Headers, parameters: &mut Pairs) -> Result<Option<SignIn>, String> {
        let mut send = |header: Option<String>, query: Option<String>, value: Option<Expression>, otherwise| {
            let value = value.map_or_else(|| Expression::parse(otherwise), Ok)?;
            match (header, query) {
                (Some(_), Some(_)) => Err("it may have only one of `header` and `query`".into()),
                (Some(name), None) => headers.push(&name, value),
                (None, Some(name)) => parameters.push(&name, value),
                (None, None) => Ok(()),
            }
        };
        let authorization = Some("authorization".into());
        match self {
            Self::ApiKey { header, query, value } => send(header, query, value, "$secret.token").map(|()| None),
            Self::Basic {} => send(authorization, None, Some(basic("username", "password")?), "").map(|()| None),
            Self::Bearer {} => send(authorization, None, None, "Bearer {{ secret.token }}").map(|()| None),
            Self::Oauth2 { url, client_auth, form } => {
                send(authorization, None, None, "Bearer {{ session }}")?;
                client_credentials(url, client_auth, form).map(Some)
            }
            Self::Session { life: Some(life), .. } if !life.is_positive() => Err("`life` must be above zero".into()),
            Self::Session { login, token, expires_in, life, header, query, value } => {
                send(header, query, value, "$session")?;
                let life = life.unwrap_or(DEFAULT_LIFE).unsigned_abs();
                Ok(Some(SignIn { request: *login, token, expires_in, life }))
            }
        }
    }
}

fn client_credentials(url: Address, client_auth: ClientAuth, mut form: Pairs) -> Result<SignIn, String> {
    let mut headers = Headers::default();
    form.push("grant_type", Expression::parse("client_credentials")?)?;
    match client_auth {
        ClientAuth::Basic => headers.push("authorization", basic("client_id", "client_secret")?)?,
        ClientAuth::Form => {
            form.push("client_id", Expression::parse("$secret.client_id")?)?;
            form.push("client_secret", Expression::parse("$secret.client_secret")?)?;
        }
    }
    Ok(SignIn {
        request: HttpRequest { url, headers, form: Some(form), ..HttpRequest::default() },
        token: Expression::parse("$.access_token")?,
        expires_in: Some(Expression::parse("$.expires_in")?),
        life: DEFAULT_LIFE.unsigned_abs(),
    })
}
