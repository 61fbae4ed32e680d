//! One call to the Statistics API, within its budget.

use std::time::Duration;

use http::{HeaderMap, StatusCode, header};
use offerline_domain::fetch::{Allowance, PageNote};
use url::Url;

use super::Method;
use super::token::Token;
use crate::manifest::status;
use crate::{Fault, Host, Page};

/// Large answers are slow to start.
const TIMEOUT: Duration = Duration::from_secs(180);

/// Which rows a call asks for.
pub enum Selection {
    ChangedSince(String),
    OfDay(jiff::civil::Date),
}

/// Archives the answer. Fails with `RateLimited` if either side finds the method's budget empty.
pub fn call(base_url: &Url, method: Method, selection: &Selection, host: &mut dyn Host) -> Result<Page, Fault> {
    let token = Token::of(host.secret(), host.now())?;
    let (date_from, flag) = match selection {
        Selection::ChangedSince(time) => (time.clone(), "0"),
        Selection::OfDay(day) => (day.to_string(), "1"),
    };
    let mut url = base_url.clone();
    url.set_path(&format!("{}/api/v1/supplier/{}", base_url.path().trim_end_matches('/'), method.name()));
    url.query_pairs_mut().append_pair("dateFrom", &date_from).append_pair("flag", flag);
    let request =
        http::Request::get(url.as_str()).header(header::AUTHORIZATION, token.authorization()?).body(Vec::new());
    let request = request.map_err(|error| Fault::Permanent(format!("`base_url` is not usable: {error}")))?;

    let budget = (method.name(), method.budget(token.has_low_limits));
    host.spend(&[budget])?;
    let (answer, mut body) = host.network().http(request, TIMEOUT)?.into_parts();
    let (headers, now) = (&answer.headers, host.now());
    if answer.status == StatusCode::TOO_MANY_REQUESTS {
        let stated = |name| status::moment(text(headers, name)?, now);
        let until = stated("x-ratelimit-retry").or_else(|| stated("x-ratelimit-reset"));
        let until = until.unwrap_or_else(|| status::reopens(headers, now));
        host.correct(budget, Allowance { remaining: Some(0), closed_until: Some(until) })?;
        return Err(Fault::RateLimited(until));
    }
    if let Some(remaining) = text(headers, "x-ratelimit-remaining").and_then(|count| count.parse().ok()) {
        host.correct(budget, Allowance { remaining: Some(remaining), closed_until: None })?;
    }
    let words = |body| status::words(body, |text| host.secret().redact(Some(&token.text), text));
    let words = if answer.status.is_success() { String::new() } else { words(&mut body) };
    if let Some(fault) = status::fault(answer.status, headers, now, &words) {
        if matches!(fault, Fault::Unauthorised(_)) {
            // The call was not the seller's, so a mended token need not wait hours for the budget.
            host.correct(budget, Allowance { remaining: None, closed_until: Some(now) })?;
        }
        return Err(fault);
    }
    let status = Some(answer.status.as_u16());
    host.archive(PageNote { name: method.name().into(), url: url.into(), status, asked: Vec::new() }, &mut body)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
