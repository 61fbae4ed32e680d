//! Marketplace orders and sales, in monthly partitions.
//!
//! | Layers | Key | Value |
//! |---|---|---|
//! | One month | day, `nmId`, id | a [`StoredRow`], or nothing where the row has moved away |
//! | The ids | id | the [`Current`] version: how new it is, and where it lies |

mod entries;
mod link;

use std::collections::BTreeMap;

use jiff::civil::Date;
use offerline_domain::{SourceId, TenantId};
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};

pub use entries::{Current, Rank, Shelf, StoredRow, id_key};
pub use link::ArticleLink;

use crate::sorted::{Layers, Segment};
use crate::{Record, Stored, get_or, partition, query};

/// Wildberries keeps rows for about half a year at most, so a month this far back changes no more.
const OPEN_MONTHS: usize = 8;

/// One set of a book's layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Ids,
    /// By its first day.
    Month(Date),
}

/// One account's orders and sales. It is one item, so no reader sees a moved row in both its months or in neither.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SalesBook {
    pub tenant: TenantId,
    pub stream: SourceId,
    pub ids: Layers,
    /// By their first days.
    pub months: BTreeMap<Date, Layers>,
}

impl SalesBook {
    pub fn load(backend: &Backend, tenant: &TenantId, stream: &SourceId) -> Result<Stored<Self>> {
        let (tenant, stream) = (tenant.clone(), stream.clone());
        get_or(backend, Self { tenant, stream, ids: Layers::default(), months: BTreeMap::new() })
    }

    /// In the order of their streams' names.
    pub fn all(backend: &Backend, tenant: &TenantId) -> Result<Vec<Self>> {
        Ok(query(backend, &Query::all(partition(tenant, "sales")))?.into_iter().map(|it| it.record).collect())
    }

    pub fn layers(&mut self, part: Part) -> &mut Layers {
        match part {
            Part::Ids => &mut self.ids,
            Part::Month(month) => self.months.entry(month).or_default(),
        }
    }

    /// A closed month becomes one layer, which keeps this item small over the years.
    pub fn due_for_merge(&self) -> Vec<(Part, Layers)> {
        let months = self.months.iter().rev().enumerate().map(|(age, (month, layers))| {
            let is_closed = age >= OPEN_MONTHS && layers.0.len() > 1;
            (Part::Month(*month), if is_closed { Some(layers.clone()) } else { layers.due_for_merge() })
        });
        let parts = months.chain([(Part::Ids, self.ids.due_for_merge())]);
        parts.filter_map(|(part, due)| Some((part, due?))).collect()
    }
}

impl Record for SalesBook {
    fn key(&self) -> Key {
        Key::new(partition(&self.tenant, "sales"), self.stream.as_str())
    }
}

/// What a run of orders or sales would commit: a new layer for each part that it changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StagedSales {
    pub layers: Vec<(Part, Segment)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum SalesTask {
    Merge { stream: SourceId },
}

impl Part {
    /// Its segment in the folder of a run's attempt.
    pub fn blob_in(self, attempt_folder: &str) -> String {
        match self {
            Self::Ids => format!("{attempt_folder}sales-ids.seg"),
            Self::Month(month) => format!("{attempt_folder}sales-{}.seg", month.strftime("%Y-%m")),
        }
    }
}
