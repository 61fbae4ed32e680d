//! What a configuration must keep to, beyond its shape.

use std::io;

use offerline_domain::fetch::{FetchKind, Yield};
use offerline_formats::Mapping;
use offerline_pipeline::fetch::{connector_of, has_connector, kind_for};
use offerline_ports::Backend;
use offerline_records::{Credential, Head, Source};
use serde_json::json;

use crate::{Error, Result};

/// A source and its manifest are one table item.
const MAX_MANIFEST_BYTES: usize = 128 * 1024;
const LONGEST_BUDGET: jiff::SignedDuration = jiff::SignedDuration::from_hours(31 * 24);

/// Prices that were seen as one party's never become another's.
pub fn credential(backend: &Backend, credential: &Credential) -> Result<()> {
    let mut heads = Head::all(backend, &credential.tenant)?.into_iter();
    let is_its_stream = |head: &Head| head.source.credential().as_ref() == Some(&credential.id);
    match heads.find(|head| is_its_stream(head) && head.customer != credential.settings.customer) {
        Some(Head { source, customer, .. }) => {
            let owner = customer.map_or("the tenant".into(), |customer| format!("the customer `{customer}`"));
            Err(Error::Refused(format!("`{source}` holds the prices of {owner}; give the credential a new name")))
        }
        None => Ok(()),
    }
}

/// Returns the source as it is to be stored.
pub fn source(
    backend: &Backend,
    mut source: Source,
    credentials: &[Credential],
    read_manifest: &dyn Fn(&str) -> io::Result<String>,
) -> Result<Source> {
    if source.id.credential().is_some() {
        return Err(Error::Refused(format!("`{}`: a source's name has no `@`", source.id)));
    }
    let mut heads = Head::all(backend, &source.tenant)?.into_iter().filter(|head| head.sequence > 0);
    if let Some(head) = heads.find(|head| head.source.is_part_of(&source.id) && head.supplier != source.supplier()) {
        return Err(Error::Refused(format!(
            "the offers of `{}` are stored under the supplier `{}`; keep that supplier, or give the source a new name",
            source.id, head.supplier
        )));
    }
    let name = source.id.clone();
    let checked = with_manifest(&mut source, read_manifest).and_then(|()| with_connector(&mut source, credentials));
    checked.map(|()| source).map_err(|why| Error::Refused(format!("`{name}`: {why}")))
}

fn with_manifest(source: &mut Source, read: &dyn Fn(&str) -> io::Result<String>) -> Result<(), String> {
    let Some(path) = &source.settings.manifest else { return Ok(()) };
    let text = read(path).map_err(|error| format!("cannot read the manifest {path}: {error}"))?;
    if text.len() > MAX_MANIFEST_BYTES {
        return Err(format!("a manifest has at most {} KiB", MAX_MANIFEST_BYTES / 1024));
    }
    source.manifest_text = Some(text);
    Ok(())
}

fn with_connector(source: &mut Source, credentials: &[Credential]) -> Result<(), String> {
    let settings = &source.settings;
    if !has_connector(source) {
        let is_plain = settings.settings.is_empty() && settings.credentials.is_empty() && settings.budgets.is_empty();
        let is_plain = is_plain && settings.schedule.is_none() && !settings.ask_about_new_products;
        return is_plain
            .then_some(())
            .ok_or_else(|| "it has keys for fetching, and no `connector` or `manifest`".into());
    }
    let in_manifest = |why| settings.manifest.iter().fold(why, |why, path| format!("{path}: {why}"));
    let connector = connector_of(source).map_err(in_manifest)?;
    let spec = connector.spec();
    if let Some(unknown) = settings.credentials.iter().find(|id| credentials.iter().all(|known| known.id != **id)) {
        return Err(format!("there is no table [tenants.{}.credentials.{unknown}]", source.tenant));
    }
    if spec.needs_credential && settings.credentials.is_empty() {
        return Err("its connector needs `credentials`".into());
    }
    for (name, budget) in &settings.budgets {
        if !spec.budgets.contains_key(name) {
            let known: Vec<&str> = spec.budgets.keys().map(String::as_str).collect();
            return Err(format!("its connector has no budget `{name}`, only: {}", known.join(", ")));
        }
        if !budget.per.is_positive() || budget.per > LONGEST_BUDGET {
            return Err(format!("`per` of the budget `{name}` is above 0 and at most 744h"));
        }
    }
    for schedule in settings.schedule.iter().flatten() {
        schedule.latest_slot(jiff::Timestamp::now())?;
        kind_for(spec, schedule.kind, !schedule.skus.is_empty())?;
    }
    if settings.ask_about_new_products {
        kind_for(spec, Some(FetchKind::Parts), true)?;
    }
    let has_a_mapping = json!(settings.mapping) != json!(Mapping::default());
    if spec.yields != Yield::Files && (has_a_mapping || settings.feed.is_some()) {
        return Err("`mapping` and `feed` are for files, and its connector maps its own pages".into());
    }
    if let Some(mapping) = spec.mapping.clone().filter(|_| !has_a_mapping) {
        source.settings.mapping = mapping;
    }
    source.settings.currency = source.settings.currency.take().or_else(|| spec.currency.clone());
    Ok(())
}
