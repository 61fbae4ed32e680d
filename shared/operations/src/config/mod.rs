//! `offerline.toml`: tenants, their credentials and their sources.

mod checks;

use std::collections::BTreeMap;
use std::io;

use bytesize::ByteSize;
use offerline_domain::{CredentialId, SourceId, TenantId};
use offerline_ports::{Backend, Condition};
use offerline_records::buying::BuyingSettings;
use offerline_records::network::NetworkSettings;
use offerline_records::products::MatchingSettings;
use offerline_records::{
    Actor, AuditEntry, Credential, CredentialSettings, Record, Source, SourceSettings, Tenant, TenantSettings,
    Transaction, get,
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
    credentials: BTreeMap<Spanned<CredentialId>, CredentialSettings>,
    #[serde(default)]
    sources: BTreeMap<Spanned<SourceId>, SourceSettings>,
}

/// What applying did to one tenant, source or credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Applied {
    pub tenant: TenantId,
    pub source: Option<SourceId>,
    pub credential: Option<CredentialId>,
    /// `created`, `updated`, `unchanged` or `removed`.
    pub change: &'static str,
}

/// Makes each tenant of the file, and its sources, as the file says. A source that the file no longer lists goes back
/// to the default settings and keeps its data. Other tenants are left alone. Nothing is written if the file has a fault.
///
/// `read_manifest` takes a path as the file writes it.
pub fn apply(
    backend: &Backend,
    file_name: &str,
    text: &str,
    read_manifest: &dyn Fn(&str) -> io::Result<String>,
) -> Result<Vec<Applied>> {
    let file: File = toml::from_str(text).map_err(|error| Error::Refused(format!("{file_name}: {error}")))?;
    let on_line_of = |at: usize| {
        move |error| match error {
            Error::Refused(why) => {
                Error::Refused(format!("{file_name}, line {}: {why}", text[..at].matches('\n').count() + 1))
            }
            other => other,
        }
    };
    let mut tenants = Vec::new();
    for (id, table) in file.tenants {
        let (mut credentials, mut sources) = (Vec::new(), Vec::new());
        for (name, settings) in table.credentials {
            let located = on_line_of(name.span().start);
            let credential = Credential { tenant: id.clone(), id: name.into_inner(), settings };
            checks::credential(backend, &credential).map_err(located)?;
            credentials.push(credential);
        }
        for (name, settings) in table.sources {
            let located = on_line_of(name.span().start);
            let source = Source { tenant: id.clone(), id: name.into_inner(), settings, manifest_text: None };
            sources.push(checks::source(backend, source, &credentials, read_manifest).map_err(located)?);
        }
        let defaults = TenantSettings::default();
        let settings = TenantSettings {
            active: table.active.unwrap_or(defaults.active),
            max_file_bytes: table.max_file_size.map_or(defaults.max_file_bytes, |size| size.as_u64()),
            matching: table.matching,
            buying: table.buying,
            network: table.network,
        };
        tenants.push((Tenant { id, settings }, credentials, sources));
    }

    let mut applied = Vec::new();
    for (tenant, credentials, sources) in tenants {
        let about = Applied { tenant: tenant.id.clone(), source: None, credential: None, change: "" };
        let of_source = |source: &Source| Applied { source: Some(source.id.clone()), ..about.clone() };
        let of_credential = |it: &Credential| Applied { credential: Some(it.id.clone()), ..about.clone() };
        for credential in &credentials {
            applied.push(write(backend, of_credential(credential), credential, true)?);
        }
        for old in Source::configured(backend, &tenant.id)? {
            if sources.iter().all(|source| source.id != old.id) {
                applied.push(write(backend, of_source(&old), &old, false)?);
            }
        }
        for source in &sources {
            applied.push(write(backend, of_source(source), source, true)?);
        }
        for old in Credential::configured(backend, &tenant.id)? {
            if credentials.iter().all(|credential| credential.id != old.id) {
                applied.push(write(backend, of_credential(&old), &old, false)?);
            }
        }
        // Last, so that a tenant which becomes active has its patterns by the time its inbox is swept.
        applied.push(write(backend, about, &tenant, true)?);
    }
    Ok(applied)
}

fn write<T: Record>(backend: &Backend, about: Applied, record: &T, is_wanted: bool) -> Result<Applied> {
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
        let subject = match (&about.source, &about.credential) {
            (Some(source), _) => ("SOURCE", source.to_string()),
            (_, Some(credential)) => ("CREDENTIAL", credential.to_string()),
            _ => ("TENANT", about.tenant.to_string()),
        };
        let action = format!("CONFIG_{}", change.to_uppercase());
        let entry = AuditEntry::new(backend, &about.tenant, &action, Actor::Operator, subject, as_json(record));
        transaction.put(&entry, Condition::Absent);
        transaction.commit()?;
    }
    Ok(Applied { change, ..about })
}
