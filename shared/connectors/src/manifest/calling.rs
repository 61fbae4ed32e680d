//! One step of one call: a page of a listing, a batch of ids, or the ordering, polling and download of a report.

use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::Text;
use offerline_domain::fetch::{Budget, PageNote};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::POLL;
use super::definition::{Call, Report};
use super::drift::Census;
use super::errors::Meaning;
use super::exchange::{Caller, Prepared, Reply, Rules, resolve};
use super::expression::{Scope, holds, text_of};
use super::paging::{By, Position, Turn};
use super::request::HttpRequest;
use crate::{Fault, Host};

/// Of a link, cursor or report id, so that the place stays under its limit.
const MAX_KEPT_BYTES: usize = 16 << 10;

/// How far one call has come with one batch.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    position: Position,
    /// Sealed.
    report: Option<(Value, Timestamp)>,
}

/// What the pages of a call say beyond their records.
#[derive(Default)]
pub struct Findings {
    pub has_page: bool,
    pub is_full: Option<bool>,
    /// Sealed.
    pub cursor: Option<Value>,
    pub census: Census,
}

pub enum Outcome {
    More,
    Wait(Duration),
    Complete,
    /// It stopped at `at_most`.
    Cut,
    Short(String),
    /// The supplier refuses the batch for some of its ids, and does not say which.
    Split,
}

pub struct Calling<'a> {
    pub caller: &'a Caller<'a>,
    pub call: &'a Call,
    pub note: PageNote,
    /// `cursor` and `since`, if the fetch has them.
    pub variables: Map<String, Value>,
    pub reads_cursor: bool,
    pub findings: Findings,
}

impl Calling<'_> {
    pub fn step(&mut self, progress: &mut Progress, host: &mut dyn Host) -> Result<Outcome, Fault> {
        self.name_ids();
        let call = self.call;
        let (reply, url) = match (&call.report, &progress.report) {
            (Some(report), None) => return self.order(report, progress, host),
            (Some(report), Some((id, ordered_at))) => {
                self.variables.insert("report".into(), self.caller.seal().open(id.clone()));
                let Some(download) = self.poll(report, *ordered_at, host)? else {
                    return Ok(Outcome::Wait(report.every.unsigned_abs()));
                };
                self.fetch(download, report.download.as_ref(), host)?
            }
            (None, _) => {
                let prepared = self.prepare_page(&progress.position)?;
                self.fetch(prepared, Some(&call.request), host)?
            }
        };
        self.take(reply, &url, &mut progress.position, host)
    }

    fn name_ids(&mut self) {
        let ids: Vec<&str> = self.note.asked.iter().map(Text::as_str).collect();
        if let [id] = ids[..] {
            self.variables.insert("id".into(), id.into());
        }
        let joined = self.call.separator.as_ref().map(|separator| ids.join(separator).into());
        self.variables.insert("ids".into(), joined.unwrap_or_else(|| ids.into()));
    }

    fn budgets(&self) -> Vec<(&str, Budget)> {
        self.call.budgets.iter().flatten().map(|name| self.caller.engine.budget(name)).collect()
    }

    fn rules(&self, request: Option<&HttpRequest>) -> Rules<'_> {
        Rules {
            own: &self.call.errors,
            general: &self.caller.engine.manifest.errors,
            has_ids: !self.note.asked.is_empty() && self.call.for_each.is_none(),
            is_graphql: request.is_some_and(|request| request.graphql.is_some()),
        }
    }

    fn prepare_page(&mut self, position: &Position) -> Result<Prepared, Fault> {
        let Some(paging) = &self.call.paging else { return self.caller.prepare(&self.call.request, &self.variables) };
        let next = position.next.clone().map(|next| self.caller.seal().open(next));
        let counters = paging.variables(position, &Scope::Settings(&self.caller.engine.settings));
        let named = counters.map_err(Fault::Permanent)?.into_iter().chain([("next", next.clone().into())]);
        self.variables.extend(named.map(|(name, value)| (name.into(), value)));
        let first = self.caller.prepare(&self.call.request, &self.variables)?;
        let Some(Value::String(link)) = next.filter(|_| paging.by == By::Link) else { return Ok(first) };
        let prepared = self.caller.follow(&link, first.outgoing)?;
        if prepared.is_foreign {
            let origin = prepared.outgoing.url.origin().ascii_serialization();
            return Err(Fault::Permanent(format!("the next link leads to another origin, {origin}")));
        }
        Ok(prepared)
    }

    fn fetch(
        &self,
        prepared: Prepared,
        request: Option<&HttpRequest>,
        host: &mut dyn Host,
    ) -> Result<(Reply, url::Url), Fault> {
        let url = prepared.outgoing.url.clone();
        let budgets = if prepared.is_foreign { Vec::new() } else { self.budgets() };
        let data = Some((self.call, self.note.clone()));
        Ok((self.caller.call(host, prepared, &budgets, self.rules(request), data)?, url))
    }

    /// A call about a report, whose answer holds no records.
    fn ask(&self, request: &HttpRequest, budgets: &[(&str, Budget)], host: &mut dyn Host) -> Result<Reply, Fault> {
        let prepared = self.caller.prepare(request, &self.variables)?;
        let reply = self.caller.call(host, prepared, budgets, self.rules(Some(request)), None)?;
        match (&reply.answer.flaw, reply.meaning) {
            (Some(flaw), _) if !reply.answer.text.is_empty() => Err(Fault::Permanent(flaw.clone())),
            (_, Meaning::Success) => Ok(reply),
            _ => Err(Fault::Permanent("the supplier has no such report".into())),
        }
    }

    fn order(&self, report: &Report, progress: &mut Progress, host: &mut dyn Host) -> Result<Outcome, Fault> {
        let reply = self.ask(&self.call.request, &self.budgets(), host)?;
        let id = reply.within(|scope| report.id.filled(scope)).map_err(Fault::Permanent)?;
        let id = id.ok_or_else(|| Fault::Permanent("`report.id`: the answer does not have it".into()))?;
        progress.report = Some((self.keep(id)?, host.now()));
        Ok(Outcome::Wait(report.every.unsigned_abs()))
    }

    /// The download, once the report is ready. It follows in the same step, so that a signed link is never stored.
    fn poll(&self, report: &Report, ordered_at: Timestamp, host: &mut dyn Host) -> Result<Option<Prepared>, Fault> {
        let reply = self.ask(&report.poll, &[self.caller.engine.budget(POLL)], host)?;
        let link = reply.within(|scope| {
            if holds(&report.failed, scope, false)? {
                let words = report.message.as_ref().map_or(Ok(reply.answer.text.clone()), |it| it.text(scope))?;
                return Err(format!("the report failed: {}", self.caller.quote(&words)));
            }
            let link = || report.link.as_ref().map_or(Ok(String::new()), |link| link.text(scope));
            report.done.holds(scope)?.then(link).transpose()
        });
        match (link.map_err(Fault::Permanent)?, &report.download) {
            (None, _) if host.now().duration_since(ordered_at) < report.max_wait => Ok(None),
            (None, _) => Err(Fault::Permanent(format!("the report is not ready after {:#}", report.max_wait))),
            (Some(_), Some(download)) => self.caller.prepare(download, &self.variables).map(Some),
            (Some(link), None) if link.is_empty() => {
                Err(Fault::Permanent("the report is done, but has no link".into()))
            }
            (Some(link), None) => {
                let mut prepared =
                    self.caller.follow(&link, self.caller.prepare(&report.poll, &self.variables)?.outgoing)?;
                // The query may be a signature that opens the file to anyone.
                prepared.shown.truncate(prepared.shown.find('?').unwrap_or(prepared.shown.len()));
                Ok(Some(prepared))
            }
        }
    }

    fn keep(&self, value: Value) -> Result<Value, Fault> {
        if value.to_string().len() > MAX_KEPT_BYTES {
            return Err(Fault::Permanent(format!("a link, cursor or id is longer than {} KiB", MAX_KEPT_BYTES >> 10)));
        }
        Ok(self.caller.seal().close(value))
    }

    fn take(
        &mut self,
        mut reply: Reply,
        url: &url::Url,
        position: &mut Position,
        host: &mut dyn Host,
    ) -> Result<Outcome, Fault> {
        let mut leave_out = |reply: &Reply| reply.page.iter().for_each(|page| host.leave_out(page));
        let ended = |position: &Position| position.shortfall().map_or(Outcome::Complete, Outcome::Short);
        if self.call.file.is_some() {
            self.findings.has_page = reply.meaning == Meaning::Success;
            return if self.findings.has_page {
                Ok(Outcome::Complete)
            } else {
                Err(Fault::Permanent("there is no file".into()))
            };
        }
        let may_overshoot =
            self.call.paging.as_ref().is_some_and(|paging| paging.is_counted() && paging.more.is_none());
        if reply.meaning != Meaning::Success {
            if position.pages > 0 && !may_overshoot {
                return Err(Fault::Permanent(format!("page {} was announced, but is not found", position.pages + 1)));
            }
            if position.pages > 0 || self.note.asked.len() > 1 {
                leave_out(&reply);
                return Ok(if position.pages > 0 { ended(position) } else { Outcome::Split });
            }
            self.findings.has_page = true;
            return Ok(Outcome::Complete);
        }
        let summary = reply.answer.summary(self.call).map_err(Fault::Permanent)?;
        let turn = reply.within(|scope| {
            self.note_findings(scope)?;
            let Some(paging) = &self.call.paging else { return Ok(Turn::Complete) };
            let mut next = paging.next(scope, &reply.headers).map_err(Fault::Permanent)?;
            if let Some(link) = next.as_mut().filter(|_| paging.by == By::Link) {
                *link = resolve(&text_of(link).map_err(Fault::Permanent)?, url)?.as_str().into();
            }
            paging
                .turn(position, summary, next.map(|next| self.keep(next)).transpose()?, scope)
                .map_err(Fault::Permanent)
        })?;
        if self.call.html.is_some() && summary.count == 0 && !(may_overshoot && position.pages > 1) {
            return Err(Fault::Drift("`html.records` matches nothing".into()));
        }
        if matches!(turn, Turn::Repeated) {
            leave_out(&reply);
        } else {
            (self.findings.has_page, self.findings.census) = (true, std::mem::take(&mut reply.answer.census));
        }
        Ok(match turn {
            Turn::Next => Outcome::More,
            Turn::Cut => Outcome::Cut,
            Turn::Complete | Turn::Repeated => ended(position),
        })
    }

    fn note_findings(&mut self, answer: &Scope<'_>) -> Result<(), Fault> {
        let is_full = self.call.is_full.as_ref().map(|is_full| is_full.holds(answer));
        self.findings.is_full = is_full.transpose().map_err(Fault::Permanent)?;
        let cursor = self.caller.engine.manifest.cursor.as_ref().filter(|_| self.reads_cursor);
        if let Some(value) = cursor.and_then(|cursor| cursor.value.as_ref()) {
            self.findings.cursor =
                value.filled(answer).map_err(Fault::Permanent)?.map(|it| self.keep(it)).transpose()?;
        }
        Ok(())
    }
}
