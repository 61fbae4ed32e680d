use std::collections::BTreeMap;

use bytesize::ByteSize;
use jiff::Span;
use offerline_domain::fetch::Budget;
use offerline_domain::guards::Thresholds;
use offerline_domain::{Coverage, CredentialId, Currency, SourceId, SupplierId, TenantId};
use offerline_formats::Mapping;
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Schedule, get, get_or, partition, query};
use crate::buying::BuyingSettings;
use crate::network::NetworkSettings;
use crate::products::MatchingSettings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TenantSettings {
    /// An inactive tenant's files stay in its inbox.
    pub active: bool,
    pub max_file_bytes: u64,
    pub matching: MatchingSettings,
    pub buying: BuyingSettings,
    pub network: NetworkSettings,
}

impl Default for TenantSettings {
    fn default() -> Self {
        Self {
            active: true,
            max_file_bytes: ByteSize::gib(4).as_u64(),
            matching: MatchingSettings::default(),
            buying: BuyingSettings::default(),
            network: NetworkSettings::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tenant {
    pub id: TenantId,
    #[serde(flatten)]
    pub settings: TenantSettings,
}

impl Tenant {
    /// The default tenant exists without being configured.
    pub fn find(backend: &Backend, id: &TenantId) -> Result<Option<Self>> {
        let stored = get(backend, &Key::new("tenants", id.as_str()))?.map(|stored| stored.record);
        Ok(stored.or_else(|| Some(Self::default()).filter(|default| default.id == *id)))
    }

    pub fn all(backend: &Backend) -> Result<Vec<Self>> {
        let mut tenants: Vec<Self> = query(backend, &Query::all("tenants"))?.into_iter().map(|it| it.record).collect();
        if tenants.iter().all(|tenant| tenant.id != TenantId::default()) {
            tenants.insert(0, Self::default());
        }
        Ok(tenants)
    }
}

impl Record for Tenant {
    fn key(&self) -> Key {
        Key::new("tenants", self.id.as_str())
    }
}

/// A source's table in `offerline.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// By default, one with the source's name.
    pub supplier: Option<SupplierId>,
    /// Which files of the inbox are this source's.
    #[serde(deserialize_with = "valid_pattern")]
    pub pattern: Option<String>,
    /// By default, what the file says of itself, or else full.
    pub feed: Option<Coverage>,
    pub discontinue_after: std::num::NonZeroU32,
    /// For prices that state none.
    pub currency: Option<Currency>,
    /// The source is stale once it has been quiet for longer than this.
    pub expected_every: Option<Span>,
    pub mapping: Mapping,
    pub guards: Thresholds,
    /// A bundled connector's name.
    pub connector: Option<String>,
    /// In its place, the path of a manifest, from the configuration file's folder.
    pub manifest: Option<String>,
    /// The connector's own.
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// In the order of preference.
    pub credentials: Vec<CredentialId>,
    /// By default the connector's, if it has one.
    pub schedule: Option<Vec<Schedule>>,
    /// Stops its schedules and what events ask of it. An operator can still refresh it.
    pub paused: bool,
    /// In place of the connector's budgets of these names.
    pub budgets: BTreeMap<String, Budget>,
    /// Whether it is asked for the part number of each product that another system announces.
    pub ask_about_new_products: bool,
}

impl Default for SourceSettings {
    fn default() -> Self {
        Self {
            supplier: None,
            pattern: None,
            feed: None,
            discontinue_after: 3.try_into().expect("3 is not 0"),
            currency: None,
            expected_every: None,
            mapping: Mapping::default(),
            guards: Thresholds::default(),
            connector: None,
            manifest: None,
            settings: serde_json::Map::new(),
            credentials: Vec::new(),
            schedule: None,
            paused: false,
            budgets: BTreeMap::new(),
            ask_about_new_products: false,
        }
    }
}

fn matcher(pattern: &str) -> std::result::Result<globset::GlobMatcher, globset::Error> {
    // Globs fold the case of ASCII only, so both sides are lowered here.
    Ok(globset::GlobBuilder::new(&pattern.to_lowercase()).literal_separator(true).build()?.compile_matcher())
}

fn valid_pattern<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<String>, D::Error> {
    let pattern = Option::<String>::deserialize(deserializer)?;
    pattern.as_deref().map(matcher).transpose().map_err(serde::de::Error::custom)?;
    Ok(pattern)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub tenant: TenantId,
    pub id: SourceId,
    pub settings: SourceSettings,
    /// Its manifest, as it was when the configuration was applied.
    pub manifest_text: Option<String>,
}

impl Source {
    pub fn unconfigured(tenant: &TenantId, id: &SourceId) -> Self {
        Self { tenant: tenant.clone(), id: id.clone(), settings: SourceSettings::default(), manifest_text: None }
    }

    /// A stream has the settings of its source.
    pub fn load(backend: &Backend, tenant: &TenantId, id: &SourceId) -> Result<Self> {
        let mut source = Self { id: id.clone(), ..get_or(backend, Self::unconfigured(tenant, &id.base()))?.record };
        source.settings.mapping.articles_only |= source.supplier().as_str() == offerline_domain::buying::CATALOGUE;
        Ok(source)
    }

    pub fn configured(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        Ok(query(backend, &Query::all(partition(tenant, "sources")))?.into_iter().map(|it| it.record).collect())
    }

    pub fn supplier(&self) -> SupplierId {
        self.settings.supplier.clone().unwrap_or_else(|| self.id.clone().into())
    }

    /// Whether its pattern matches a path within the inbox. One with no `/` is matched against the file's name.
    pub fn claims(&self, path: &str) -> bool {
        let Some(pattern) = &self.settings.pattern else { return false };
        let subject = if pattern.contains('/') { path } else { path.rsplit('/').next().unwrap_or(path) };
        matcher(pattern).is_ok_and(|matcher| matcher.is_match(subject.to_lowercase()))
    }
}

impl Record for Source {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "sources"), self.id.as_str())
    }
}
