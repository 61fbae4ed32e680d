//! Walks through the stages of a fetch, one call at a step, and decides what is delivered when.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use offerline_domain::fetch::{FetchKind, PageNote};
use offerline_domain::{Coverage, Text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::Engine;
use super::calling::{Calling, Findings, Outcome, Progress};
use super::definition::{IdSource, Stage};
use super::drift::{Baseline, Census};
use super::exchange::Caller;
use super::read::SEARCH;
use crate::{Delivery, Fault, Host, Request, SoFar, Step, Then};

/// Ids are taken so many at a time, if no call's batch is larger. All of a stage's calls then ask for them.
const MIN_GROUP: usize = 20;
/// Keeps the place under its limit.
const MAX_GROUP_BYTES: usize = 16 << 10;
const DEFAULT_OVERLAP: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default, Serialize, Deserialize)]
struct Place {
    /// Of the calls in each stage, which the numbers below count.
    plan: u64,
    stage: usize,
    call: usize,
    group: Vec<Text>,
    /// The last id of the group before.
    after: Option<Text>,
    /// How many of the group the call has asked for.
    asked: usize,
    /// While the supplier refuses batches. It halves at each refusal, and doubles at each success.
    narrowed: Option<usize>,
    progress: Progress,
    gathered: Gathered,
    has_delivered: bool,
    shortfall: Option<String>,
}

/// What is known of the pages since the last delivery.
#[derive(Default, Serialize, Deserialize)]
struct Gathered {
    has_pages: bool,
    is_incomplete: bool,
    is_full: Option<bool>,
    cursor: Option<Value>,
    censuses: BTreeMap<String, Census>,
}

struct Walk<'a> {
    engine: &'a Engine,
    request: &'a Request<'a>,
    place: Place,
    step: Step,
}

pub fn step(engine: &Engine, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
    let stages = engine.manifest.fetch.get(&request.kind);
    let stages = stages.ok_or_else(|| Fault::Permanent(format!("the manifest has no fetch `{}`", request.kind)))?;
    let plan = xxh3_64(format!("{:?}", stages.iter().map(|stage| &stage.calls).collect::<Vec<_>>()).as_bytes());
    let place =
        Option::<Place>::deserialize(place).map_err(|_| changed())?.unwrap_or(Place { plan, ..Place::default() });
    if place.plan != plan {
        return Err(changed());
    }
    let mut walk = Walk { engine, request, place, step: Step { then: Then::Continue, ..Step::default() } };
    while let Some(stage) = stages.get(walk.place.stage) {
        if walk.has_work(stage, host)? {
            walk.call(stage, host)?;
            break;
        }
        if stage.is_listing() {
            walk.end_call(stage)?
        } else {
            walk.end_stage(stage)?
        }
        if walk.step.delivery.is_some() {
            break;
        }
    }
    let Walk { place, mut step, .. } = walk;
    step.so_far = match stages.get(place.stage) {
        // Web pages count only once their markup has been checked.
        _ if !place.gathered.censuses.is_empty() => SoFar::Unfinished,
        Some(stage) if stage.is_listing() && stage.calls.len() == 1 => SoFar::Usable,
        Some(stage) if !stage.is_listing() && place.group.is_empty() => SoFar::Separable,
        _ => SoFar::Unfinished,
    };
    if place.stage >= stages.len() {
        step.then = match &place.shortfall {
            _ if !place.has_delivered => Then::NOTHING_TO_ASK,
            Some(shortfall) => Then::Partial(shortfall.clone()),
            None => Then::Done,
        };
    }
    Ok(Step { place: serde_json::json!(place), ..step })
}

fn changed() -> Fault {
    Fault::Permanent("the manifest has changed since this fetch started".into())
}

impl Walk<'_> {
    /// Takes the next ids if the call needs some and the last are done.
    fn has_work(&mut self, stage: &Stage, host: &mut dyn Host) -> Result<bool, Fault> {
        let for_each = &self.engine.manifest.calls[&stage.calls[self.place.call]].for_each;
        if !self.place.group.is_empty() || (stage.is_listing() && for_each.is_none()) {
            return Ok(true);
        }
        let size = stage.calls.iter().map(|name| self.engine.manifest.calls[name].batch()).max().unwrap_or(1);
        let size = size * MIN_GROUP.div_ceil(size);
        let after = self.place.after.as_deref();
        let is_next = |id: &str| !id.is_empty() && after.is_none_or(|after| id > after);
        let mut ids = BTreeSet::<Text>::new();
        for source in stage.sources().chain(for_each) {
            match source {
                IdSource::Known => ids.extend(host.known_skus(after, size)?),
                IdSource::Target => ids.extend(self.request.target.iter().filter(|id| is_next(id)).take(size).cloned()),
                IdSource::Setting(name) => {
                    let listed = self.engine.settings[name].as_array().into_iter().flatten().filter_map(Value::as_str);
                    ids.extend(listed.map(str::trim).filter(|id| is_next(id)).map(Text::from));
                }
            }
        }
        let mut bytes = 0;
        let fits = |id: &Text| {
            bytes += id.len();
            bytes - id.len() < MAX_GROUP_BYTES
        };
        self.place.group = ids.into_iter().take(size).take_while(fits).collect();
        Ok(!self.place.group.is_empty())
    }

    fn call(&mut self, stage: &Stage, host: &mut dyn Host) -> Result<(), Fault> {
        let name = &stage.calls[self.place.call];
        let call = &self.engine.manifest.calls[name];
        let waiting = self.place.group.iter().skip(self.place.asked);
        let can_ask = waiting.clone().next().is_none_or(|id| call.obstacle(id).is_none());
        let batch = waiting.take(self.place.narrowed.unwrap_or(call.batch()));
        let asked: Vec<_> = batch.take_while(|id| call.obstacle(id).is_none() == can_ask).cloned().collect();
        let (count, suffix) = (asked.len(), if stage.skus.0.is_empty() && !asked.is_empty() { SEARCH } else { "" });
        let note = PageNote {
            name: call.file.clone().unwrap_or_else(|| format!("{name}{suffix}")),
            asked,
            ..PageNote::default()
        };
        if !can_ask {
            // A page with no status, whose ids become rejected rows.
            host.archive(note, &mut std::io::empty())?;
            (self.place.gathered.has_pages, self.place.gathered.is_incomplete) = (true, true);
            return self.end_batch(stage, count);
        }
        let caller = Caller::new(self.engine, host)?;
        let (variables, reads_cursor) = (self.cursor_variables(&caller)?, self.place.stage == 0);
        let mut calling =
            Calling { caller: &caller, call, note, variables, reads_cursor, findings: Findings::default() };
        let outcome = calling.step(&mut self.place.progress, host).map_err(|fault| match fault {
            Fault::UnknownCursor if self.request.kind != FetchKind::Incremental => {
                Fault::Permanent(format!("{name}: {fault}, though it was sent none"))
            }
            fault => caller.located(name, fault),
        })?;
        let (gathered, findings) = (&mut self.place.gathered, calling.findings);
        gathered.has_pages |= findings.has_page;
        gathered.is_full = [gathered.is_full, findings.is_full].into_iter().flatten().min();
        gathered.cursor = match self.request.kind {
            // What changes on an early page while later ones are fetched must be in the next sync.
            FetchKind::Full => gathered.cursor.take().or(findings.cursor),
            _ => findings.cursor.or(gathered.cursor.take()),
        };
        if call.html.is_some() {
            gathered.censuses.entry(name.clone()).or_default().add(findings.census);
        }
        match outcome {
            Outcome::More => return Ok(()),
            Outcome::Wait(pause) => self.step.then = Then::Wait(pause),
            Outcome::Split => (self.place.narrowed, self.place.progress) = (Some(count / 2), Progress::default()),
            // Going on would cover SKUs whose other offers were not seen.
            Outcome::Short(cause) if !stage.skus.0.is_empty() && call.covers != Some(false) => {
                return Err(Fault::Transient(format!("{name}: {cause}")));
            }
            Outcome::Complete | Outcome::Cut | Outcome::Short(_) => {
                gathered.is_incomplete |= !matches!(outcome, Outcome::Complete);
                if let Outcome::Short(cause) = outcome {
                    self.place.shortfall = Some(format!("{name}: {cause}"));
                }
                self.place.narrowed = self.place.narrowed.map(|size| size * 2).filter(|size| *size < call.batch());
                self.end_batch(stage, count)?;
            }
        }
        Ok(())
    }

    fn cursor_variables(&self, caller: &Caller<'_>) -> Result<Map<String, Value>, Fault> {
        let stored = self.request.cursor.filter(|_| self.request.kind == FetchKind::Incremental);
        let (Some(stored), Some(cursor)) = (stored, &self.engine.manifest.cursor) else { return Ok(Map::new()) };
        if cursor.value.is_some() {
            return Ok(Map::from_iter([("cursor".into(), caller.seal().open(stored.clone()))]));
        }
        let time = Timestamp::deserialize(stored).map_err(|_| Fault::UnknownCursor)?;
        let since = time.checked_sub(cursor.overlap.unwrap_or(DEFAULT_OVERLAP)).map_err(|_| Fault::UnknownCursor)?;
        Ok(Map::from_iter([("since".into(), format!("{since:.0}").into())]))
    }

    fn end_batch(&mut self, stage: &Stage, count: usize) -> Result<(), Fault> {
        let place = &mut self.place;
        (place.asked, place.progress) = (place.asked + count, Progress::default());
        if place.asked < place.group.len() {
            return Ok(());
        }
        (place.asked, place.narrowed) = (0, None);
        if stage.is_listing() {
            // A call with `for_each` goes on with its next ids.
            place.after = std::mem::take(&mut place.group).pop();
            return if place.after.is_some() { Ok(()) } else { self.end_call(stage) };
        }
        place.call = (place.call + 1) % stage.calls.len();
        if place.call > 0 {
            return Ok(());
        }
        place.after = std::mem::take(&mut place.group).pop();
        // Only between groups, so that all pages on one SKU are in one run.
        if self.request.is_delivery_due { self.deliver(stage) } else { Ok(()) }
    }

    fn end_call(&mut self, listing: &Stage) -> Result<(), Fault> {
        (self.place.call, self.place.after) = ((self.place.call + 1) % listing.calls.len(), None);
        if self.place.call == 0 { self.end_stage(listing) } else { Ok(()) }
    }

    fn end_stage(&mut self, stage: &Stage) -> Result<(), Fault> {
        self.deliver(stage)?;
        (self.place.stage, self.place.after) = (self.place.stage + 1, None);
        Ok(())
    }

    /// Only a complete listing in the first stage can be the whole catalogue or move the cursor.
    fn deliver(&mut self, stage: &Stage) -> Result<(), Fault> {
        let Gathered { has_pages, is_incomplete, is_full, cursor, censuses } = std::mem::take(&mut self.place.gathered);
        if !has_pages {
            return Ok(());
        }
        self.check_markup(censuses)?;
        let leads = self.place.stage == 0 && stage.is_listing() && !is_incomplete;
        let is_full = leads && is_full.unwrap_or(self.request.kind == FetchKind::Full);
        let cursor = match self.engine.manifest.cursor.as_ref().filter(|_| leads) {
            Some(definition) if definition.value.is_none() => Some(self.request.started_at.to_string().into()),
            Some(_) => cursor,
            None => None,
        };
        let coverage = if is_full { Coverage::Full } else { Coverage::Delta };
        (self.step.delivery, self.place.has_delivered) =
            (Some(Delivery { coverage, cursor, ..Delivery::default() }), true);
        Ok(())
    }

    fn check_markup(&mut self, censuses: BTreeMap<String, Census>) -> Result<(), Fault> {
        let stored =
            self.request.bookmark.and_then(|bookmark| BTreeMap::<String, Baseline>::deserialize(bookmark).ok());
        let mut baselines = stored.unwrap_or_default();
        for (name, census) in censuses {
            let html = self.engine.manifest.calls.get(&name).and_then(|call| call.html.as_ref()).ok_or_else(changed)?;
            let kept = baselines.remove(&name).filter(|baseline| baseline.edition == html.edition);
            let mut baseline = kept.unwrap_or_else(|| Baseline::new(&html.edition));
            baseline.admit(census).map_err(|cause| {
                Fault::Drift(format!("{name}: {cause}; to accept it, correct the selectors or raise `html.version`"))
            })?;
            baselines.insert(name, baseline);
            self.step.bookmark = Some(serde_json::json!(baselines));
        }
        Ok(())
    }
}
