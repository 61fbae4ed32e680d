use jiff::Timestamp;
use offerline_domain::{CredentialId, CustomerId, TenantId};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Stored, get, get_or, partition, query};

/// What the tenant uses a credential of its own for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialUse {
    /// Full and incremental syncs.
    #[default]
    Catalogue,
    /// Chosen SKUs, so that they do not spend the catalogue's budget.
    System,
}

/// A credential's table in `offerline.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CredentialSettings {
    pub r#use: CredentialUse,
    /// Makes it that customer's, whatever its use.
    pub customer: Option<CustomerId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credential {
    pub tenant: TenantId,
    pub id: CredentialId,
    pub settings: CredentialSettings,
}

impl Credential {
    pub fn find(backend: &Backend, tenant: &TenantId, id: &CredentialId) -> Result<Option<Self>> {
        Ok(get(backend, &Key::new(partition(tenant, "credentials"), id.as_str()))?.map(|stored| stored.record))
    }

    pub fn configured(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        Ok(query(backend, &Query::all(partition(tenant, "credentials")))?.into_iter().map(|it| it.record).collect())
    }

    pub fn secret_name(&self) -> String {
        format!("{}/{}", self.tenant, self.id)
    }
}

impl Record for Credential {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "credentials"), self.id.as_str())
    }
}

/// Apart from the credential, so that applying a configuration does not put a failing one back in use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CredentialHealth {
    pub tenant: TenantId,
    pub credential: CredentialId,
    /// The recent ones.
    pub rejections: Vec<Timestamp>,
    pub last_rejection: Option<String>,
    pub failing_since: Option<Timestamp>,
}

impl CredentialHealth {
    pub fn sound(tenant: &TenantId, credential: &CredentialId) -> Self {
        let (tenant, credential) = (tenant.clone(), credential.clone());
        Self { tenant, credential, rejections: Vec::new(), last_rejection: None, failing_since: None }
    }

    pub fn load(backend: &Backend, tenant: &TenantId, credential: &CredentialId) -> Result<Stored<Self>> {
        get_or(backend, Self::sound(tenant, credential))
    }
}

impl Record for CredentialHealth {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "credential-health"), self.credential.as_str())
    }
}

/// Names a budget or a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AccountItem {
    pub tenant: TenantId,
    /// A credential, or `@` and a source that has none.
    pub account: String,
    pub name: String,
}

impl AccountItem {
    fn key(&self, kind: &str) -> Key {
        Key::new(partition(&self.tenant, format_args!("{kind}#{}", self.account)), &self.name)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SharedSession {
    pub of: AccountItem,
    /// The token, encrypted with a key that only the credential's secret gives.
    pub sealed: Option<String>,
    pub refresh_at: Timestamp,
    pub expires_at: Timestamp,
    /// The worker that is logging in, and when the others stop waiting for it.
    pub logging_in: Option<(String, Timestamp)>,
}

impl Record for SharedSession {
    fn key(&self) -> Key {
        self.of.key("sessions")
    }
}

/// A token bucket. One that was never written is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bucket {
    pub of: AccountItem,
    /// When it is full again.
    pub full_at: Timestamp,
    /// Of a quota: the calls left until then.
    pub left: u32,
    /// By the supplier's word.
    pub closed_until: Timestamp,
    /// Until then, high-priority work has the first claim.
    pub kept_until: Timestamp,
    /// When the last of the jobs that it has turned away comes back.
    pub line_ends_at: Timestamp,
}

impl Record for Bucket {
    fn key(&self) -> Key {
        self.of.key("buckets")
    }
}
