//! The tenant's discounts and exchange rates. Each list is one blob behind one item, so an import applies whole.

use offerline_domain::TenantId;
use offerline_domain::buying::{Discount, Rate};
use offerline_ports::{Backend, Key, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::lines::{self, LinesWriter};
use crate::{Record, Stored, get_or, partition};

pub trait Listed: Clone + PartialEq + Serialize + DeserializeOwned {
    const NAME: &'static str;

    /// An imported line replaces the one with the same identity. Lists are in this order.
    fn identity(&self) -> impl Ord + use<Self>;
}

impl Listed for Discount {
    const NAME: &'static str = "discounts";

    fn identity(&self) -> impl Ord + use<> {
        Self::identity(self)
    }
}

impl Listed for Rate {
    const NAME: &'static str = "rates";

    fn identity(&self) -> impl Ord + use<> {
        (self.from.clone(), self.to.clone(), self.date)
    }
}

/// Earlier blobs stay, as the record of what the audit log refers to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListHead {
    pub tenant: TenantId,
    pub name: String,
    pub blob: Option<String>,
}

impl ListHead {
    pub fn load<T: Listed>(backend: &Backend, tenant: &TenantId) -> Result<(Stored<Self>, Vec<T>)> {
        let head = get_or(backend, Self { tenant: tenant.clone(), name: T::NAME.into(), blob: None })?;
        let list = head.blob.as_ref().map(|blob| lines::read(backend, blob)).transpose()?;
        Ok((head, list.into_iter().flatten().collect::<Result<_>>()?))
    }

    /// Stores a list and points at it. It holds once this item is saved.
    pub fn replace<'a, T: Listed + 'a>(&mut self, backend: &Backend, list: impl Iterator<Item = &'a T>) -> Result<()> {
        let blob = format!("{}/buying/{}-{}.jsonl", self.tenant, self.name, backend.new_id());
        let (mut out, mut list) = (LinesWriter::new(backend, blob.clone()), list.peekable());
        self.blob = list.peek().map(|_| blob);
        list.try_for_each(|line| out.push(line))?;
        out.finish()
    }
}

impl Record for ListHead {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "state"), &self.name)
    }
}
