//! Checks a manifest and a source's settings in full, and fills in what the manifest leaves to defaults.

use std::num::NonZeroU32;

use jiff::SignedDuration;
use offerline_domain::fetch::{Budget, FetchKind, Yield};
use serde_json::Value;

use super::definition::{Call, IdSource, Manifest, Stage};
use super::errors::Rule;
use super::expression::{Expression, Scope, holds};
use super::names::Usage;
use super::paging::{By, Position};
use super::{Engine, LOGIN, POLL, html, settings};
use crate::{Settings, Spec};

const MAX_BYTES: usize = 256 << 10;
const DEFAULT_BUDGET: &str = "calls";
const TWO: NonZeroU32 = NonZeroU32::new(2).unwrap();

pub fn compile(source: &str, given: &Settings) -> Result<Engine, String> {
    ensure(source.len() <= MAX_BYTES, "the manifest is past the limit of 256 KiB")?;
    let mut manifest: Manifest = toml::from_str(source).map_err(|error| on_line(source, &error))?;
    let usage = Usage::of(&source.parse().map_err(|error| on_line(source, &error))?, &manifest.settings)?;
    let settings = Value::from(settings::resolve(&manifest.settings, given)?);

    let auth = manifest.auth.take();
    let implied = auth.iter().flat_map(|auth| auth.secret_fields()).map(|field| field.to_string());
    let secret_fields: Vec<_> = implied.chain(usage.secret_fields.iter().cloned()).collect();
    let sign_in = auth.map(|auth| auth.install(&mut manifest.headers, &mut manifest.query)).transpose();
    let sign_in = sign_in.map_err(at("auth"))?.flatten();
    sign_in.iter().try_for_each(|sign_in| sign_in.request.check(&settings)).map_err(at("auth"))?;
    ensure(sign_in.is_some() || !usage.reads_anywhere("session"), "`session` needs an `auth` that logs in")?;
    manifest.errors.iter().try_for_each(Rule::check).map_err(at("errors"))?;

    if manifest.calls.values().all(|call| !call.records.0.is_empty()) {
        manifest.headers.push("accept", Expression::Constant("application/json".into()))?;
    }
    settle_budgets(&mut manifest, sign_in.is_some())?;
    for (name, call) in &mut manifest.calls {
        if let (Some(query), Some(fragments)) = (&mut call.request.graphql, &manifest.fragments) {
            query.extend(["\n", fragments]);
        }
        let (key, map) = (format!("calls.{name}"), call.map.clone().unwrap_or_else(|| name.clone()));
        ensure(call.file.is_some() || manifest.maps.contains_key(&map), &format!("there is no `[maps.{map}]`"))
            .map_err(at(&key))?;
        settle_call(call, &key, &map, &usage)
            .and_then(|()| check_call(call, &key, &usage, &settings))
            .map_err(at(&key))?;
    }
    let scheduled = manifest.schedule.iter().find(|(kind, every)| {
        !manifest.fetch.contains_key(kind) || !is_whole(**kind) || **every < SignedDuration::from_mins(1)
    });
    if let Some((kind, _)) = scheduled {
        return Err(format!("`schedule.{kind}`: expected a minute or more, for a `full` or `incremental` fetch"));
    }
    settle_fetches(&mut manifest, &usage, &settings)?;

    let spec = Spec {
        yields: yield_of(&manifest)?,
        kinds: manifest.fetch.keys().copied().collect(),
        budgets: manifest.budgets.clone(),
        needs_credential: !secret_fields.is_empty() || usage.reads_anywhere("secret"),
        per_account: manifest.per_account,
        schedule: manifest.schedule.clone().into_iter().filter(|(kind, _)| manifest.fetch.contains_key(kind)).collect(),
        ..Spec::default()
    };
    Ok(Engine { manifest, settings, sign_in, secret_fields, spec })
}

fn yield_of(manifest: &Manifest) -> Result<Yield, String> {
    if manifest.calls.values().all(|call| call.file.is_none()) {
        return Ok(Yield::Offers);
    }
    ensure(manifest.calls.values().all(|call| call.file.is_some()), "if one call has a `file`, all must")?;
    // The source's `feed` says what a delivery of files covers, so all of them must cover the same.
    let is_one_listing = |(kind, stages): (&FetchKind, &Vec<Stage>)| {
        *kind == FetchKind::Full && matches!(&stages[..], [one] if one.is_listing())
    };
    ensure(manifest.fetch.iter().all(is_one_listing), "files come from one stage of `fetch.full`, with no ids")?;
    Ok(Yield::Files)
}

fn on_line(source: &str, error: &toml::de::Error) -> String {
    match error.span().and_then(|span| source.get(..span.start)) {
        Some(before) => format!("line {}: {}", before.matches('\n').count() + 1, error.message().trim()),
        None => error.message().into(),
    }
}

fn at(key: &str) -> impl Fn(String) -> String {
    move |cause| format!("`{key}`: {cause}")
}

fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn is_whole(kind: FetchKind) -> bool {
    matches!(kind, FetchKind::Full | FetchKind::Incremental)
}

fn settle_budgets(manifest: &mut Manifest, logs_in: bool) -> Result<(), String> {
    let budgets = &mut manifest.budgets;
    let second = SignedDuration::from_secs(1);
    if budgets.keys().all(|name| name == LOGIN || name == POLL) {
        budgets.insert(DEFAULT_BUDGET.into(), Budget { calls: TWO, ..Budget::one_every(second) });
    }
    let general: Vec<_> = budgets.keys().filter(|name| *name != LOGIN && *name != POLL).cloned().collect();
    if logs_in {
        budgets.entry(LOGIN.into()).or_insert(Budget { burst: TWO, ..Budget::one_every(second * 10) });
    }
    if manifest.calls.values().any(|call| call.report.is_some()) {
        budgets.entry(POLL.into()).or_insert(Budget::one_every(second));
    }
    if let Some((name, _)) = budgets.iter().find(|(_, budget)| !budget.per.is_positive()) {
        return Err(format!("`budgets.{name}.per` must be above zero"));
    }
    let of_calls = manifest.calls.iter_mut().flat_map(|(call_name, call)| {
        let names = call.budgets.get_or_insert_with(|| general.clone());
        names.sort();
        names.dedup();
        names.iter().map(move |name| (format!("calls.{call_name}.budgets"), name))
    });
    let mut named = of_calls.chain(manifest.rate_headers.keys().map(|name| ("rate_headers".into(), name)));
    named.try_for_each(|(key, name)| {
        ensure(budgets.contains_key(name), &format!("`{key}`: there is no budget `{name}`"))
    })
}

fn check_source(source: &IdSource, settings: &Value) -> Result<(), String> {
    let IdSource::Setting(name) = source else { return Ok(()) };
    ensure(settings[name].is_array(), &format!("`settings.{name}` is not a list"))
}

fn reads_ids(usage: &Usage, key: &str) -> bool {
    usage.reads(key, "id") || usage.reads(key, "ids")
}

fn settle_call(call: &mut Call, key: &str, map: &str, usage: &Usage) -> Result<(), String> {
    let forms = [!call.records.0.is_empty(), call.html.is_some(), call.file.is_some()];
    ensure(forms.iter().filter(|is_given| **is_given).count() == 1, "it needs one of `records`, `html` and `file`")?;
    call.has_ids_in_path = reads_ids(usage, &format!("{key}.request.url"));
    if call.file.is_some() {
        let is_plain = call.paging.is_none() && call.for_each.is_none() && call.map.is_none() && call.deleted.is_none();
        return ensure(is_plain, "a `file` has no `paging`, `for_each`, `map` or `deleted`");
    }
    if call.html.is_some() {
        call.records.0.push(html::RECORDS.to_owned().try_into()?);
    }
    let list = call.records.0[0].source.trim_end_matches("[*]");
    let deletes_from_the_list = call.deleted.as_ref().is_some_and(|path| path.source.starts_with(&format!("{list}[")));
    call.may_stream = !usage.reads(&format!("maps.{map}"), "answer") && !deletes_from_the_list;
    ensure(call.batch() == 1 || !usage.reads(&format!("maps.{map}"), "id"), "the map reads `id`, so `batch` must be 1")
}

fn check_call(call: &Call, key: &str, usage: &Usage, settings: &Value) -> Result<(), String> {
    let reads = |part: &str, name| usage.reads(&format!("{key}.request{part}"), name);
    call.request.check(settings)?;
    call.errors.iter().try_for_each(Rule::check)?;
    call.for_each.iter().try_for_each(|source| check_source(source, settings))?;
    ensure(!matches!(call.for_each, Some(IdSource::Known)), "`for_each` takes a list from the settings")?;
    ensure(call.separator.as_deref() != Some(""), "`separator` is empty")?;
    if call.batch() > 1 {
        let has_each_id = call.request.repeats_for_each_id();
        ensure(
            has_each_id || (reads("", "ids") && !reads("", "id")),
            "with a `batch`, the request reads `ids` and not `id`",
        )?;
        ensure(call.separator.is_some() || !reads(".url", "ids"), "`ids` in a URL needs a `separator`")?;
        ensure(call.separator.is_none() || !has_each_id, "`for_each_id` takes no `separator`")?;
    }
    if let Some(report) = &call.report {
        std::iter::once(&report.poll).chain(&report.download).try_for_each(|request| request.check(settings))?;
        ensure(report.link.is_some() != report.download.is_some(), "a report needs either `link` or `download`")?;
        ensure(report.every.is_positive() && report.every <= report.max_wait, "`every` must be from 1s to `max_wait`")?;
        ensure(call.paging.is_none(), "a report has no `paging`")?;
    }
    let Some(paging) = &call.paging else {
        return ensure(!["page", "offset", "limit", "next"].iter().any(|name| reads("", name)), "it needs `paging`");
    };
    let [.., (_, limit)] = paging.variables(&Position::default(), &Scope::Settings(settings))?;
    ensure(limit != 0, "`paging.size` and `paging.at_most` must be above zero")?;
    ensure(!limit.is_null() || !reads("", "limit"), "`limit` needs `paging.size`")?;
    match paging.by {
        By::Page => {
            ensure(reads("", "page") && paging.next.is_none(), "paging by page reads `page`, and has no `next`")
        }
        By::Offset => {
            ensure(reads("", "offset") && paging.next.is_none(), "paging by offset reads `offset`, and has no `next`")
        }
        By::Cursor => {
            ensure(reads("", "next") && paging.next.is_some(), "paging by cursor has `paging.next`, and reads `next`")
        }
        By::Link => Ok(()),
    }
}

/// Leaves out the stages that the settings turn off, and the kinds that then have none.
fn settle_fetches(manifest: &mut Manifest, usage: &Usage, settings: &Value) -> Result<(), String> {
    for (kind, stages) in std::mem::take(&mut manifest.fetch) {
        let (key, mut active) = (format!("fetch.{kind}"), Vec::new());
        for mut stage in stages {
            settle_stage(&mut stage, kind, manifest, usage, settings).map_err(at(&key))?;
            if holds(&stage.when, &Scope::Settings(settings), true).map_err(at(&key))? {
                active.push(stage);
            }
        }
        if let Some(first) = active.first().filter(|_| kind == FetchKind::Incremental) {
            let cursor = manifest.cursor.as_ref().ok_or("`fetch.incremental` needs `[cursor]`")?;
            let name = if cursor.value.is_some() { "cursor" } else { "since" };
            let reads_it =
                |stage: &Stage| stage.calls.iter().any(|call| usage.reads(&format!("calls.{call}.request"), name));
            // The cursor commits with the first stage, so a later one that fails would lose its changes.
            let is_sound = first.is_listing() && reads_it(first) && !active[1..].iter().any(reads_it);
            ensure(is_sound, &format!("its first stage, and no other, must be a listing that reads `{name}`"))
                .map_err(at(&key))?;
        }
        manifest.fetch.extend((!active.is_empty()).then_some((kind, active)));
    }
    if let Some(cursor) = &manifest.cursor {
        ensure(cursor.value.is_none() || cursor.overlap.is_none(), "`cursor`: only a time has an `overlap`")?;
        ensure(cursor.overlap.is_none_or(|overlap| !overlap.is_negative()), "`cursor.overlap` is negative")?;
    }
    ensure(!manifest.fetch.is_empty(), "`fetch` has no stage that runs")
}

fn settle_stage(
    stage: &mut Stage,
    kind: FetchKind,
    manifest: &Manifest,
    usage: &Usage,
    settings: &Value,
) -> Result<(), String> {
    ensure(is_whole(kind) || stage.is_listing(), "it asks for its target, so it takes no `skus` or `search`")?;
    match kind {
        FetchKind::Skus => stage.skus.0.push(IdSource::Target),
        FetchKind::Parts => stage.search.0.push(IdSource::Target),
        FetchKind::Lookback => return Err("the kinds are full, incremental, skus and parts".into()),
        FetchKind::Full | FetchKind::Incremental => {}
    }
    ensure(stage.skus.0.is_empty() || stage.search.0.is_empty(), "a stage has only one of `skus` and `search`")?;
    ensure(!stage.calls.is_empty(), "a stage needs a call")?;
    stage.sources().try_for_each(|source| check_source(source, settings))?;
    for name in &stage.calls {
        let call = manifest.calls.get(name).ok_or_else(|| format!("there is no call `{name}`"))?;
        ensure(
            call.for_each.is_none() || stage.is_listing(),
            &format!("`{name}` has `for_each`, which is for listings"),
        )?;
        match (stage.is_listing() && call.for_each.is_none(), reads_ids(usage, &format!("calls.{name}.request"))) {
            (true, true) => return Err(format!("`{name}` asks for ids, so the stage needs `skus` or `search`")),
            (false, false) => return Err(format!("the stage has ids, but `{name}` reads neither `id` nor `ids`")),
            _ => {}
        }
        let is_cut = call.paging.as_ref().is_some_and(|paging| paging.at_most.is_some());
        let covers = !stage.skus.0.is_empty() && call.covers != Some(false);
        ensure(!(is_cut && covers), &format!("`{name}` stops at `at_most`, so it needs `covers = false`"))?;
    }
    Ok(())
}
