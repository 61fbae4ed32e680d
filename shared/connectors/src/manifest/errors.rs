//! The manifest's rules on what an answer means, by its status and its body.

use jiff::SignedDuration;
use serde::Deserialize;

use super::expression::{Condition, Expression, Scope, Several, holds};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// The session has expired or the credential is refused.
    Unauthorised,
    NotFound,
    OnRequest,
    RateLimited,
    UnknownCursor,
    Transient,
    Permanent,
    /// An exception to the rules after it.
    Success,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    pub status: Several<u16>,
    pub when: Option<Condition>,
    pub means: Meaning,
    pub message: Option<Expression>,
    /// For `rate_limited` with no `Retry-After`.
    pub wait: Option<SignedDuration>,
}

impl Rule {
    pub fn check(&self) -> Result<(), String> {
        if self.status.0.is_empty() && self.when.is_none() {
            return Err("a rule needs `status` or `when`".into());
        }
        let max_wait = SignedDuration::from_hours(31 * 24);
        match self.wait {
            Some(_) if self.means != Meaning::RateLimited => Err("only `rate_limited` has a `wait`".into()),
            Some(wait) if !wait.is_positive() || wait > max_wait => Err("`wait` must be from 1s to 744h".into()),
            _ => Ok(()),
        }
    }
}

/// The first that fits: one of the call's own, and else one of the manifest's.
///
/// Only a call's own rule can declare a listing empty. A general 404 there is more likely a wrong URL.
pub fn first_fitting<'r>(
    own: &'r [Rule],
    general: &'r [Rule],
    has_ids: bool,
    status: u16,
    scope: &Scope<'_>,
) -> Result<Option<&'r Rule>, String> {
    let general =
        general.iter().filter(|rule| has_ids || !matches!(rule.means, Meaning::NotFound | Meaning::OnRequest));
    for rule in own.iter().chain(general) {
        let fits_status = rule.status.0.is_empty() || rule.status.0.contains(&status);
        if fits_status && holds(&rule.when, scope, true).map_err(|cause| format!("`errors.when`: {cause}"))? {
            return Ok(Some(rule));
        }
    }
    Ok(None)
}
