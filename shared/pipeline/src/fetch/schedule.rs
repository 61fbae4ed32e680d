//! The minute's tick: starts each schedule's latest slot, unless it has been started.

use std::collections::HashMap;

use jiff::{Span, Timestamp};
use offerline_domain::TenantId;
use offerline_domain::fetch::FetchKind;
use offerline_ports::{Condition, Error, Result};
use offerline_records::{Priority, Schedule, Source, StartedSlot, Transaction, Trigger};

use super::router::Router;
use super::{Purpose, Wish, connector_of, digest, has_connector, kind_for};
use crate::Pipeline;

impl Pipeline {
    pub(crate) fn tick_schedules(&self, tenant: &TenantId) -> Result<()> {
        let mut sources = Source::configured(&self.backend, tenant)?;
        sources.retain(|source| has_connector(source) && !source.settings.paused);
        if sources.is_empty() {
            return Ok(());
        }
        let started = StartedSlot::all(&self.backend, tenant)?.into_iter();
        let started = started.map(|it| (it.record.schedule, it.record.slot)).collect();
        for source in &sources {
            if let Err(error) = self.tick_source(source, &started) {
                tracing::error!(%tenant, source = %source.id, %error, "the schedule did not start");
            }
        }
        Ok(())
    }

    /// Slots that were missed, as when nothing was running, come to one fetch.
    fn tick_source(&self, source: &Source, started: &HashMap<String, Timestamp>) -> Result<()> {
        let connector = connector_of(source).map_err(Error::Invalid)?;
        let usual = connector.spec().schedule.iter().map(|&(kind, every)| Schedule {
            every: Span::try_from(every).ok(),
            kind: Some(kind),
            ..Schedule::default()
        });
        for schedule in source.settings.schedule.clone().unwrap_or_else(|| usual.collect()) {
            let slot = schedule.latest_slot(self.backend.clock.now()).map_err(Error::Invalid)?;
            let name = format!("{}#{:032x}", source.id, digest(&(&schedule, &source.settings.credentials)));
            if started.get(&name).is_some_and(|started| *started >= slot) {
                continue;
            }
            let has_target = !schedule.skus.is_empty();
            let kind = kind_for(connector.spec(), schedule.kind, has_target).map_err(Error::Invalid)?;
            // Polls would otherwise take every call of a small budget.
            let priority = if kind == FetchKind::Lookback { Priority::High } else { Priority::Normal };
            let (purpose, trigger) = (Purpose::Tenant, Trigger::Schedule);
            let wish = Wish { kind: Some(kind), target: schedule.skus, purpose, priority, trigger, at: slot };
            let router = Router::load(&self.backend, source, connector.spec())?;
            let customers = router.customers().filter(|_| schedule.customers);
            for route in router.routes(&wish.purpose, has_target).into_iter().chain(customers) {
                self.request_through(source, &route, kind, &wish)?;
            }
            // A slot's fetches have fixed ids, so a tick that overlaps this one or repeats it starts no others.
            let mut transaction = Transaction::new(&self.backend);
            transaction.put(&StartedSlot { tenant: source.tenant.clone(), schedule: name, slot }, Condition::Always);
            transaction.commit()?;
        }
        Ok(())
    }
}
