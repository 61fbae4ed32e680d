use jiff::Timestamp;
use offerline_domain::{SupplierId, TenantId, Text};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

use crate::{Record, partition, query, sortable};

/// A person's word on which product a marketplace article is. It names an offer of the product, and so follows that
/// offer when products are merged or split.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArticleLink {
    pub tenant: TenantId,
    pub nm_id: u64,
    /// Narrows it to one size.
    pub barcode: Option<Text>,
    pub supplier: SupplierId,
    pub sku: Text,
    pub linked_at: Timestamp,
}

impl ArticleLink {
    pub fn key_of(tenant: &TenantId, nm_id: u64, barcode: Option<&str>) -> Key {
        Key::new(partition(tenant, "article-links"), format!("{}#{}", sortable(nm_id), barcode.unwrap_or_default()))
    }

    /// By `nmId`.
    pub fn all(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        let links = query(backend, &Query::all(Self::key_of(tenant, 0, None).partition))?;
        Ok(links.into_iter().map(|it| it.record).collect())
    }
}

impl Record for ArticleLink {
    fn key(&self) -> Key {
        Self::key_of(&self.tenant, self.nm_id, self.barcode.as_deref())
    }
}
