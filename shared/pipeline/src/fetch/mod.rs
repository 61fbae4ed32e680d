//! The fetch step: asks a supplier page by page, within its limits, and opens runs on what it got.

mod budget;
mod health;
mod host;
mod known;
mod request;
mod router;
mod schedule;
mod seal;
mod session;
mod start;
mod steps;
mod worker;

use offerline_connectors::{Built, Spec, bundled, manifest};
use offerline_domain::FetchId;
use offerline_domain::fetch::FetchKind;
use offerline_records::Source;

pub use request::{Asked, Wish};
pub use router::Purpose;

pub fn job_id(fetch: FetchId) -> String {
    format!("fetch-{fetch}")
}

pub fn has_connector(source: &Source) -> bool {
    source.settings.connector.is_some() || source.manifest_text.is_some()
}

pub fn connector_of(source: &Source) -> Built {
    let settings = &source.settings.settings;
    match (&source.settings.connector, &source.manifest_text) {
        (Some(name), None) => match bundled().find(|known| known.name == name) {
            Some(known) => (known.build)(settings),
            None => Err(format!("there is no connector `{name}`: see `offerline connectors`")),
        },
        (None, Some(text)) => manifest::build(text, settings),
        (Some(_), Some(_)) => Err("a source has a `connector` or a `manifest`, not both".into()),
        (None, None) => Err(format!("the source `{}` has no connector", source.id.base())),
    }
}

/// The kind of a fetch that may not name one, if the connector has it.
pub fn kind_for(spec: &Spec, named: Option<FetchKind>, has_target: bool) -> Result<FetchKind, String> {
    let usual = if spec.kinds.contains(&FetchKind::Incremental) { FetchKind::Incremental } else { FetchKind::Full };
    let kind = named.unwrap_or(if has_target { FetchKind::Skus } else { usual });
    if !spec.kinds.contains(&kind) {
        let kinds: Vec<String> = spec.kinds.iter().map(ToString::to_string).collect();
        return Err(format!("the connector has no fetch of the kind `{kind}`, only: {}", kinds.join(", ")));
    }
    match (kind, has_target) {
        (FetchKind::Skus | FetchKind::Parts, false) => Err(format!("a fetch of the kind `{kind}` needs some")),
        (FetchKind::Skus | FetchKind::Parts, true) | (_, false) => Ok(kind),
        _ => Err(format!("a fetch of the kind `{kind}` takes no SKUs")),
    }
}

fn digest(of: &impl serde::Serialize) -> u128 {
    xxhash_rust::xxh3::xxh3_128(serde_json::json!(of).to_string().as_bytes())
}
