//! One call to the supplier: its session, its budgets, its archived page and what its answer means.

use std::io::Read;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use offerline_domain::fetch::{Allowance, Budget, PageNote};
use offerline_formats::text;
use offerline_network::Network;
use serde_json::{Map, Value};
use url::Url;

use super::answer::Answer;
use super::auth::SignIn;
use super::definition::Call;
use super::errors::{self, Meaning, Rule};
use super::expression::Scope;
use super::request::{HttpRequest, Outgoing, is_web};
use super::seal::{MASK, Seal};
use super::{Engine, LOGIN, status};
use crate::{Fault, Host, Page, Secret, Session};

/// Of an answer that is not a success.
const MAX_ERROR_BYTES: u64 = 64 << 10;
const MAX_SESSION_LIFE: Duration = Duration::from_hours(365 * 24);

/// A request, and its URL as it may be shown.
pub struct Prepared {
    pub outgoing: Outgoing,
    pub shown: String,
    /// It goes to another origin, and carries no credential.
    pub is_foreign: bool,
}

/// An answer that is no fault.
pub struct Reply {
    pub answer: Answer,
    pub headers: HeaderMap,
    /// `Success`, `NotFound` or `OnRequest`.
    pub meaning: Meaning,
    pub page: Option<Page>,
    variables: Map<String, Value>,
}

impl Reply {
    fn new(engine: &Engine, status: StatusCode, headers: HeaderMap, answer: Answer) -> Self {
        let mut variables = answer.variables(&engine.settings, status.as_u16());
        let joined = |name| {
            let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            values.collect::<Vec<_>>().join("\n")
        };
        variables.insert("headers".into(), headers.keys().map(|name| (name.as_str(), joined(name))).collect());
        Self { answer, headers, meaning: Meaning::Success, page: None, variables }
    }

    pub fn within<T>(&self, look: impl FnOnce(&Scope<'_>) -> T) -> T {
        self.answer.within(&self.variables, look)
    }

    /// Sets the meaning, or turns it into a fault.
    fn judge(&mut self, rules: Rules<'_>, status: StatusCode, now: Timestamp, seal: &Seal<'_>) -> Result<(), Fault> {
        let (rule, message) = self
            .within(|scope| {
                let rule = errors::first_fitting(rules.own, rules.general, rules.has_ids, status.as_u16(), scope)?;
                let message = rule.and_then(|rule| rule.message.as_ref()?.text(scope).ok());
                Ok((rule, message.filter(|message| !message.is_empty())))
            })
            .map_err(Fault::Permanent)?;
        let words = |text: &str| status::words(text.as_bytes(), |text| seal.hide(text));
        let said = || words(message.as_deref().unwrap_or(&self.answer.text));
        let Some(rule) = rule else {
            let graphql_error = self.answer.body["errors"].get(0).filter(|_| rules.is_graphql && status.is_success());
            return match graphql_error.map(|error| error["message"].as_str().map_or(error.to_string(), String::from)) {
                Some(message) => Err(Fault::Permanent(format!("GraphQL: {}", words(&message)))),
                None if status.is_success() => Ok(()),
                None => status::fault(status, &self.headers, now, &said()).map_or(Ok(()), Err),
            };
        };
        Err(match rule.means {
            Meaning::Unauthorised => Fault::Unauthorised(said()),
            Meaning::Transient => Fault::Transient(said()),
            Meaning::Permanent => Fault::Permanent(said()),
            Meaning::UnknownCursor => Fault::UnknownCursor,
            Meaning::RateLimited => Fault::RateLimited(match rule.wait {
                Some(wait) => status::retry_after(&self.headers, now).unwrap_or(now + wait),
                None => status::reopens(&self.headers, now),
            }),
            Meaning::Success | Meaning::NotFound | Meaning::OnRequest => {
                self.meaning = rule.means;
                return Ok(());
            }
        })
    }
}

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub own: &'a [Rule],
    pub general: &'a [Rule],
    pub has_ids: bool,
    pub is_graphql: bool,
}

/// Who is calling.
pub struct Caller<'a> {
    pub engine: &'a Engine,
    secret: Secret,
    session: Option<String>,
    now: Timestamp,
}

impl<'a> Caller<'a> {
    /// Opens a session if the supplier needs one.
    pub fn new(engine: &'a Engine, host: &mut dyn Host) -> Result<Self, Fault> {
        engine.secret_fields.iter().try_for_each(|field| host.secret().require(field).map(drop))?;
        let mut caller = Self { engine, secret: host.secret().clone(), session: None, now: host.now() };
        if let Some(sign_in) = &engine.sign_in {
            let token = host.session(engine.budget(LOGIN), &|network, _| caller.log_in(sign_in, network))?;
            (caller.session, caller.now) = (Some(token), host.now());
        }
        Ok(caller)
    }

    pub fn seal(&self) -> Seal<'_> {
        Seal::new(&self.secret, self.session.as_deref())
    }

    fn variables(&self, is_masked: bool) -> Map<String, Value> {
        let shown = |value: &String| Value::from(if is_masked { MASK } else { value });
        Map::from_iter([
            ("settings".into(), self.engine.settings.clone()),
            ("secret".into(), self.secret.fields().iter().map(|(name, value)| (name, shown(value))).collect()),
            ("session".into(), self.session.as_ref().map(shown).into()),
            ("now".into(), format!("{:.0}", self.now).into()),
        ])
    }

    fn render(&self, request: &HttpRequest, variables: &Map<String, Value>) -> Result<Outgoing, String> {
        request.render(&self.engine.settings, &Scope::Root(variables))
    }

    fn sign(&self, outgoing: &mut Outgoing, variables: &Map<String, Value>) -> Result<(), String> {
        self.engine.manifest.query.add_to(&mut outgoing.url, &Scope::Root(variables))?;
        self.engine.manifest.headers.add_to(&mut outgoing.headers, &Scope::Root(variables))
    }

    pub fn prepare(&self, request: &HttpRequest, more: &Map<String, Value>) -> Result<Prepared, Fault> {
        let render = |is_masked| {
            let mut variables = self.variables(is_masked);
            variables.extend(more.clone());
            let mut outgoing = self.render(request, &variables)?;
            self.sign(&mut outgoing, &variables).map(|()| outgoing)
        };
        let outgoing = render(false).map_err(|cause| Fault::Permanent(format!("`request`: {cause}")))?;
        // Rendering with masks also hides what a filter makes of a secret.
        let shown =
            render(true).map_or_else(|_| outgoing.url.origin().ascii_serialization(), |masked| masked.url.into());
        Ok(Prepared { shown: self.seal().hide(&shown), outgoing, is_foreign: false })
    }

    /// Follows a link that the answer to `from` named. Only its own origin gets the credential and its headers.
    pub fn follow(&self, link: &str, from: Outgoing) -> Result<Prepared, Fault> {
        let mut url = resolve(link, &from.url)?;
        url.set_fragment(None);
        let is_foreign = url.origin() != from.url.origin();
        let mut outgoing = Outgoing { timeout: from.timeout, ..Outgoing::get(url) };
        let mut masked = Outgoing::get(outgoing.url.clone());
        if !is_foreign {
            outgoing.headers = from.headers;
            outgoing.headers.remove(http::header::CONTENT_TYPE);
            self.sign(&mut outgoing, &self.variables(false)).map_err(Fault::Permanent)?;
            self.sign(&mut masked, &self.variables(true)).ok();
        }
        Ok(Prepared { outgoing, shown: self.seal().hide(masked.url.as_str()), is_foreign })
    }

    fn log_in(&self, sign_in: &SignIn, network: &Network) -> Result<Session, Fault> {
        let unusable = |cause: String| Fault::Permanent(format!("the login: {cause}"));
        let outgoing = self.render(&sign_in.request, &self.variables(false)).map_err(unusable)?;
        let (head, body) = send(network, outgoing)?;
        let mut reply = Reply::new(self.engine, head.status, head.headers, Answer::plain(body)?);
        let is_graphql = sign_in.request.graphql.is_some();
        let rules = Rules { own: &[], general: &self.engine.manifest.errors, has_ids: false, is_graphql };
        // An answer that a rule refuses may hold a token all the same.
        let token = reply.within(|scope| sign_in.token.text(scope)).unwrap_or_default();
        match reply.judge(rules, head.status, self.now, &Seal::new(&self.secret, Some(&token))) {
            // OAuth 2 refuses a client with 400.
            Err(Fault::Permanent(words)) if head.status == StatusCode::BAD_REQUEST => Err(Fault::Unauthorised(words)),
            verdict => verdict,
        }?;
        if token.is_empty() {
            return Err(unusable("the answer holds no token".into()));
        }
        let seconds = sign_in.expires_in.as_ref().and_then(|seconds| reply.within(|scope| seconds.text(scope)).ok());
        let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok());
        Ok(Session { token, life: life.filter(|life| !life.is_zero()).unwrap_or(sign_in.life).min(MAX_SESSION_LIFE) })
    }

    /// With `data`, the answer is a page of that call, and is archived under that note before it is parsed.
    pub fn call(
        &self,
        host: &mut dyn Host,
        prepared: Prepared,
        budgets: &[(&str, Budget)],
        rules: Rules<'_>,
        data: Option<(&Call, PageNote)>,
    ) -> Result<Reply, Fault> {
        if !budgets.is_empty() {
            host.spend(budgets)?;
        }
        let (head, mut body) = send(host.network(), prepared.outgoing)?;
        self.heed_rate_headers(host, budgets, &head.headers)?;
        let status = head.status;
        let data =
            data.map(|(call, note)| (call, PageNote { url: prepared.shown, status: Some(status.as_u16()), ..note }));
        let (mut page, mut error) = (None, Vec::new());
        let answer = match &data {
            _ if !status.is_success() => {
                body.take(MAX_ERROR_BYTES).read_to_end(&mut error)?;
                Answer::plain(&error[..])?
            }
            Some((call, note)) => {
                let archived = page.insert(host.archive(note.clone(), &mut body)?);
                Answer::of(call, &note.url, host.open(archived)?, None)?
            }
            None => Answer::plain(body)?,
        };
        let mut reply = Reply { page, ..Reply::new(self.engine, status, head.headers, answer) };
        match reply.judge(rules, status, host.now(), &self.seal()) {
            // It says nothing of the credential, and asking again gets a new link.
            Err(Fault::Unauthorised(words)) if prepared.is_foreign => return Err(Fault::Transient(words)),
            Err(Fault::RateLimited(until)) => {
                // Any one of the call's budgets stops it, and a quota is the last that the supplier means.
                if let Some(budget) = budgets.iter().min_by_key(|(_, budget)| budget.quota) {
                    host.correct(*budget, Allowance { remaining: None, closed_until: Some(until) })?;
                }
                return Err(Fault::RateLimited(until));
            }
            verdict => verdict?,
        }
        if let Some((_, note)) = data.filter(|_| reply.page.is_none()) {
            if reply.meaning == Meaning::Success {
                return Err(Fault::Permanent(format!("HTTP {status} cannot mean `success`")));
            }
            // Error pages like to quote the URL.
            let hidden = self.seal().hide(&String::from_utf8_lossy(&error));
            reply.page = Some(host.archive(note, &mut hidden.as_bytes())?);
        }
        Ok(reply)
    }

    fn heed_rate_headers(
        &self,
        host: &mut dyn Host,
        budgets: &[(&str, Budget)],
        headers: &HeaderMap,
    ) -> Result<(), Fault> {
        let header = |name: &String| headers.get(name)?.to_str().ok();
        for budget in budgets {
            let Some(names) = self.engine.manifest.rate_headers.get(budget.0) else { continue };
            let Some(remaining) = header(&names.remaining).and_then(|count| count.trim().parse().ok()) else {
                continue;
            };
            let reset = names.reset.as_ref().filter(|_| remaining == 0).and_then(header);
            let closed_until = reset.and_then(|reset| status::moment(reset, host.now()));
            host.correct(*budget, Allowance { remaining: Some(remaining), closed_until })?;
        }
        Ok(())
    }

    /// A message may quote an answer, which may echo a secret.
    pub fn located(&self, call: &str, fault: Fault) -> Fault {
        let located = |message: String| format!("{call}: {}", self.seal().hide(&message));
        match fault {
            Fault::Permanent(message) => Fault::Permanent(located(message)),
            Fault::Transient(message) => Fault::Transient(located(message)),
            Fault::Drift(message) => Fault::Drift(located(message)),
            other => other,
        }
    }

    /// The supplier's words, fit for a message.
    pub fn quote(&self, words: &str) -> String {
        text::excerpt(&self.seal().hide(words))
    }
}

pub fn resolve(link: &str, from: &Url) -> Result<Url, Fault> {
    from.join(link).ok().filter(is_web).ok_or_else(|| Fault::Permanent("a link is not an http or https URL".into()))
}

fn send(network: &Network, outgoing: Outgoing) -> Result<(http::response::Parts, Box<dyn Read + Send>), Fault> {
    let timeout = outgoing.timeout;
    Ok(network.http(outgoing.into_http().map_err(Fault::Permanent)?, timeout)?.into_parts())
}
