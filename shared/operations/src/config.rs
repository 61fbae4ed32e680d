//! `offerline.toml`: tenants and their sources.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use offerline_domain::{SourceId, TenantId};
use offerline_ports::{Backend, Condition};
use offerline_records::buying::BuyingSettings;
use offerline_records::network::NetworkSettings;
use offerline_records::products::MatchingSettings;
use offerline_records::{
    Actor, AuditEntry, Head, Record, Source, SourceSettings, Tenant, TenantSettings, Transaction, get,
};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    tenants: BTreeMap<TenantId, TenantTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TenantTable {
    active: Option<bool>,
    max_file_size: Option<ByteSize>,
    #[serde(default)]
    matching: MatchingSettings,
    #[serde(default)]
    buying: BuyingSettings,
    #[serde(default)]
    network: NetworkSettings,
    #[serde(default)]
    sources: BTreeMap<Spanned<SourceId>, SourceSettings>,
}

/// What applying did to one tenant or source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Applied {
    pub tenant: TenantId,
    pub source: Option<SourceId>,
    /// `created`, `updated`, `unchanged` or `removed`.
    pub change: &'static str,
}

/// Makes each tenant of the file, and its sources, as the file says. A source that the file no longer lists goes back
/// to the default settings and keeps its data. Other tenants are left alone. Nothing is written if the file has a fault.
pub fn apply(backend: &Backend, file_name: &str, text: &str) -> Result<Vec<Applied>> {
    let file: File = toml::from_str(text).map_err(|error| Error::Refused(format!("{file_name}: {error}")))?;
    let mut tenants = Vec::new();
    for (id, table) in file.tenants {
        let mut sources = Vec::new();
        for (name, settings) in table.sources {
            let line = text[..name.span().start].matches('\n').count() + 1;
            let source = Source { tenant: id.clone(), id: name.into_inner(), settings };
            let stored_under = Head::load(backend, &source)?.record.supplier;
            if stored_under != source.supplier() {
                return Err(Error::Refused(format!(
                    "{file_name}, line {line}: the offers of `{}` are stored under the supplier `{stored_under}`; \
                     keep that supplier, or give the source a new name",
                    source.id
                )));
            }
            sources.push(source);
        }
        let defaults = TenantSettings::default();
        let settings = TenantSettings {
            active: table.active.unwrap_or(defaults.active),
            max_file_bytes: table.max_file_size.map_or(defaults.max_file_bytes, |size| size.as_u64()),
            matching: table.matching,
            buying: table.buying,
            network: table.network,
        };
        tenants.push((Tenant { id, settings }, sources));
    }

    let mut applied = Vec::new();
    for (tenant, sources) in tenants {
        for old in Source::configured(backend, &tenant.id)? {
            if sources.iter().all(|source| source.id != old.id) {
                applied.push(write(backend, (&tenant.id, Some(&old.id)), &old, false)?);
            }
        }
        for source in &sources {
            applied.push(write(backend, (&tenant.id, Some(&source.id)), source, true)?);
        }
        // Last, so that a tenant which becomes active has its patterns by the time its inbox is swept.
        applied.push(write(backend, (&tenant.id, None), &tenant, true)?);
    }
    Ok(applied)
}

fn write<T: Record>(
    backend: &Backend,
    (tenant, source): (&TenantId, Option<&SourceId>),
    record: &T,
    is_wanted: bool,
) -> Result<Applied> {
    let as_json = |record: &T| serde_json::json!(record);
    let change = match get::<T>(backend, &record.key())? {
        _ if !is_wanted => "removed",
        None => "created",
        Some(stored) if as_json(&stored) == as_json(record) => "unchanged",
        Some(_) => "updated",
    };
    if change != "unchanged" {
        let mut transaction = Transaction::new(backend);
        if is_wanted {
            transaction.put(record, Condition::Always);
        } else {
            transaction.delete(record.key());
        }
        let subject = source.map_or(("TENANT", tenant.to_string()), |source| ("SOURCE", source.to_string()));
        let action = format!("CONFIG_{}", change.to_uppercase());
        let entry = AuditEntry::new(backend, tenant, &action, Actor::Operator, subject, as_json(record));
        transaction.put(&entry, Condition::Absent);
        transaction.commit()?;
    }
    Ok(Applied { tenant: tenant.clone(), source: source.cloned(), change })
}
