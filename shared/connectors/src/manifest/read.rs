//! Maps an archived page.

use std::io::Read;

use offerline_domain::fetch::PageNote;
use offerline_domain::{Fields, Offer, Price};
use offerline_formats::{ReadError, value};
use serde_json::{Map, Value};

use super::Engine;
use super::answer::Answer;
use super::errors::{self, Meaning};
use super::expression::Scope;
use super::mapping::{Mapper, Notation};
use crate::OfferSink;

/// Follows the call's name in the note of a page whose ids are words or part numbers, and not SKUs.
pub const SEARCH: &str = " (search)";

pub fn read(engine: &Engine, note: &PageNote, body: &mut dyn Read, sink: &mut dyn OfferSink) -> Result<(), ReadError> {
    let refused = |cause: String| ReadError::Refused(format!("{}: {cause}", note.name));
    let search = note.name.strip_suffix(SEARCH);
    let name = search.unwrap_or(&note.name);
    let call = engine.manifest.calls.get(name).ok_or_else(|| refused("the manifest has no such call".into()))?;
    let map = engine.manifest.maps.get(call.map.as_deref().unwrap_or(name));
    let map = map.ok_or_else(|| refused("the call has no map".into()))?;
    let notation = Notation { mark: engine.manifest.decimal_mark, is_for_people: call.html.is_some() };
    let mut mapper = Mapper { map, notation, sink, row: 0, nameless: 0 };
    let sku = |id: &str| value::key(id, None).ok().filter(|_| search.is_none());

    let Some(status) = note.status else {
        for id in &note.asked {
            let reason = call.obstacle(id).unwrap_or_else(|| "it was not asked for".into());
            mapper.reject(sku(id), reason, &id.as_str().into())?;
        }
        return Ok(());
    };
    let mut variables = Map::from_iter([("settings".into(), engine.settings.clone())]);
    if let [id] = &note.asked[..] {
        variables.insert("id".into(), id.as_str().into());
    }
    let page = Scope::Root(&variables);
    let answer = match status {
        200..300 => Answer::of(call, &note.url, body, Some(&mut |record| mapper.record(record, &page)))?,
        _ => Answer::plain(body)?,
    };
    let rule = answer.within(&answer.variables(&engine.settings, status), |scope| {
        let has_ids = !note.asked.is_empty() && call.for_each.is_none();
        errors::first_fitting(&call.errors, &engine.manifest.errors, has_ids, status, scope)
    });
    match rule.map_err(refused)?.map(|rule| rule.means) {
        Some(Meaning::NotFound) => {}
        Some(Meaning::OnRequest) => {
            let mut offer = Offer { stated: Fields::PRICES, ..Offer::default() };
            offer.terms.prices.push(Price::default());
            note.asked.iter().filter_map(|id| sku(id)).try_for_each(|key| mapper.accept(&key, &offer))?;
        }
        _ => {
            let page = page.with("answer", &answer.body);
            answer
                .unstreamed(call)
                .map_err(refused)?
                .into_iter()
                .try_for_each(|record| mapper.record(record, &page))?;
            let deleted: Vec<&Value> = call.deleted.iter().flat_map(|path| path.all_in(&answer.body)).collect();
            deleted.into_iter().try_for_each(|sku| mapper.withdraw(sku))?;
        }
    }
    if call.covers.unwrap_or(true) && mapper.nameless == 0 {
        note.asked.iter().filter_map(|id| sku(id)).try_for_each(|key| mapper.sink.covers(&key.sku))?;
    }
    Ok(())
}
