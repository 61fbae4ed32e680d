use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use offerline_domain::{CustomerId, RunId, SourceId, SupplierId};
use offerline_records::{Head, Source};
use serde::Serialize;

use crate::{Error, Operations, Result};

#[derive(Clone, Debug, Serialize)]
pub struct SourceView {
    pub source: SourceId,
    pub supplier: SupplierId,
    /// A bundled one's name, or a manifest's path.
    pub connector: Option<String>,
    pub customer: Option<CustomerId>,
    pub paused: bool,
    pub active_offers: u64,
    /// When a delivery last committed or was a duplicate.
    pub confirmed_at: Option<Timestamp>,
    pub stale: bool,
    pub held_runs: Vec<RunId>,
    /// Committed runs with prices that are held on their own, and how many each has.
    pub held_prices: BTreeMap<RunId, u64>,
}

/// Whether what a source said at that time is older than its expected interval. One with no interval is never stale.
pub(crate) fn is_stale(source: &Source, said_at: Timestamp, now: Timestamp) -> bool {
    let due =
        source.settings.expected_every.and_then(|span| said_at.to_zoned_datetime(TimeZone::UTC).checked_add(span).ok());
    due.is_some_and(|due| due.timestamp() < now)
}

impl Operations {
    /// Those that are configured, and those that deliveries have created.
    pub fn sources(&self) -> Result<Vec<SourceView>> {
        let backend = self.backend();
        let configured = Source::configured(backend, &self.tenant.id)?.into_iter();
        let mut sources: BTreeMap<SourceId, Source> = configured.map(|source| (source.id.clone(), source)).collect();
        // A file that was only ever rejected has not made a source.
        for head in
            Head::all(backend, &self.tenant.id)?.iter().filter(|head| head.sequence > 0 || !head.held.is_empty())
        {
            let base = sources.get(&head.source.base()).cloned();
            let base = base.unwrap_or_else(|| Source::unconfigured(&head.tenant, &head.source));
            sources.insert(head.source.clone(), Source { id: head.source.clone(), ..base });
        }
        // A source that feeds only its credentials' streams has nothing of its own to show.
        let feeders: Vec<SourceId> =
            sources.keys().filter(|id| id.credential().is_some()).map(SourceId::base).collect();
        let view = |source: &Source| {
            let head = Head::load(backend, source)?.record;
            Ok(SourceView {
                stale: head.confirmed_at.is_some_and(|at| is_stale(source, at, backend.clock.now())),
                source: head.source,
                supplier: head.supplier,
                connector: source.settings.connector.clone().or_else(|| source.settings.manifest.clone()),
                customer: head.customer,
                paused: source.settings.paused,
                active_offers: head.totals.active,
                confirmed_at: head.confirmed_at,
                held_prices: head.held_prices.into_iter().collect(),
                held_runs: head.held.into_iter().map(|(_, run)| run).collect(),
            })
        };
        let mut views = sources.values().map(view).collect::<Result<Vec<_>>>()?;
        views.retain(|it| it.confirmed_at.is_some() || !it.held_runs.is_empty() || !feeders.contains(&it.source));
        Ok(views)
    }

    /// The heads that the caller may see, after checking that `source` is one of its sources.
    pub(crate) fn heads(&self, source: Option<&SourceId>) -> Result<Vec<Head>> {
        let heads = Head::visible_to(self.backend(), &self.tenant.id, self.customer.as_ref())?;
        if let Some(source) = source.filter(|source| heads.iter().all(|head| !head.source.is_part_of(source)))
            && Source::configured(self.backend(), &self.tenant.id)?.iter().all(|known| known.id != *source)
        {
            return Err(Error::NotFound(format!("there is no source `{source}`")));
        }
        Ok(heads)
    }
}
