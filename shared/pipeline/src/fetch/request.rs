//! Starting a fetch, or joining one that asks the same.

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_domain::{FetchId, OfferKey, Text};
use offerline_jobs::Outbox;
use offerline_ports::{Condition, Error, Result};
use offerline_records::{Fetch, Head, LatestFetch, Priority, Record, Source, Task, Trigger, get, get_or};
use serde::Serialize;

use super::router::{Purpose, Route, Router};
use super::{connector_of, digest, job_id, kind_for};
use crate::Pipeline;

/// A fetch is one table item, which each joining request writes again. A longer list becomes several fetches.
const MAX_TARGET_BYTES: usize = 32 * 1024;
const MAX_TARGET_IDS: usize = 100_000;

/// What someone wants of a source.
#[derive(Clone, Debug)]
pub struct Wish {
    pub kind: Option<FetchKind>,
    pub target: Vec<Text>,
    pub purpose: Purpose,
    pub priority: Priority,
    pub trigger: Trigger,
    /// With the trigger it decides the fetch's id, so a wish that is made twice starts one fetch.
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Asked {
    pub fetch: FetchId,
    pub joined: bool,
}

impl Pipeline {
    /// Fails with `Invalid` if the source cannot do that.
    pub fn request_fetch(&self, source: &Source, wish: &Wish) -> Result<Vec<Asked>> {
        let connector = connector_of(source).map_err(Error::Invalid)?;
        let kind = kind_for(connector.spec(), wish.kind, !wish.target.is_empty()).map_err(Error::Invalid)?;
        let routes = Router::load(&self.backend, source, connector.spec())?;
        let routes = routes.routes(&wish.purpose, !wish.target.is_empty());
        if routes.is_empty() {
            return Err(Error::Invalid(format!("the source `{}` has no credential for that", source.id)));
        }
        let mut asked = Vec::new();
        for route in &routes {
            asked.extend(self.request_through(source, route, kind, wish)?);
        }
        Ok(asked)
    }

    pub(super) fn request_through(
        &self,
        source: &Source,
        route: &Route,
        kind: FetchKind,
        wish: &Wish,
    ) -> Result<Vec<Asked>> {
        // With no cursor an incremental sync is a full one, and joins that.
        let has_no_cursor =
            kind == FetchKind::Incremental && Head::of(&self.backend, &source.tenant, &route.stream)?.cursor.is_none();
        let request = |target: Vec<Text>| {
            let same_as = |kind: FetchKind| digest(&(&route.stream, &route.credential, kind, &target));
            let (same, also) = (same_as(kind), has_no_cursor.then(|| same_as(FetchKind::Full)));
            // An operator's two wishes in one instant are two wishes, should the first have ended already.
            let unique = matches!(wish.trigger, Trigger::Schedule | Trigger::Event { .. });
            let unique = if unique { 0 } else { self.backend.entropy.next() };
            let bits = digest(&(same.to_string(), &wish.trigger, unique)).to_be_bytes();
            let millis = wish.at.as_millisecond().unsigned_abs();
            let id = uuid::Builder::from_unix_timestamp_millis(millis, bits.first_chunk().expect("16 bytes hold 10"));
            let fetch = Fetch {
                tenant: source.tenant.clone(),
                id: FetchId(id.into_uuid()),
                source: route.stream.clone(),
                credential: route.credential.clone(),
                customer: route.customer.clone(),
                kind,
                target,
                priority: wish.priority,
                trigger: wish.trigger.clone(),
                requested_at: self.backend.clock.now(),
                joined: 0,
                ended: None,
            };
            self.jobs().transact(|outbox| self.start_or_join(&fetch, [Some(same), also], outbox))
        };
        portions(&wish.target).map_err(Error::Invalid)?.into_iter().map(request).collect()
    }

    /// `same` holds the digest of each request that this one amounts to.
    fn start_or_join(&self, fetch: &Fetch, same: [Option<u128>; 2], outbox: &mut Outbox<'_>) -> Result<Asked> {
        let (backend, tenant) = (&self.backend, &fetch.tenant);
        if get::<Fetch>(backend, &fetch.key())?.is_some() {
            return Ok(Asked { fetch: fetch.id, joined: false });
        }
        let mut taken_over = Vec::new();
        for same in same.into_iter().flatten().filter(|_| !fetch.trigger.is_trial()) {
            let own = LatestFetch { tenant: tenant.clone(), digest: format!("{same:032x}"), fetch: fetch.id };
            let latest = get_or(backend, own.clone())?;
            let running = get::<Fetch>(backend, &Fetch::key_of(tenant, latest.fetch))?.filter(|it| it.ended.is_none());
            if let Some(mut running) = running
                && let Some(job) = self.jobs().get(tenant, &job_id(running.id))?
                && job.is_unfinished()
            {
                // Its wait was for a turn that now comes sooner, or for a retry that a person asks for now.
                if fetch.priority > running.priority || fetch.trigger == Trigger::Operator {
                    outbox.wake(tenant, job.record.id);
                }
                running.record.priority = running.priority.max(fetch.priority);
                running.record.joined += 1;
                outbox.save(&running);
                return Ok(Asked { fetch: running.id, joined: true });
            }
            taken_over.push((own, latest.unchanged));
        }
        taken_over.iter().for_each(|(own, unchanged)| outbox.put(own, *unchanged));
        outbox.put(fetch, Condition::Absent);
        outbox.enqueue(tenant, job_id(fetch.id), Task::Fetch { fetch: fetch.id });
        Ok(Asked { fetch: fetch.id, joined: false })
    }
}

/// Sorted and with no repeats, so that the same SKUs in another order are the same target.
fn portions(target: &[Text]) -> Result<Vec<Vec<Text>>, String> {
    if target.len() > MAX_TARGET_IDS {
        return Err(format!("one request names at most {MAX_TARGET_IDS} SKUs"));
    }
    let mut ids: Vec<&str> = target.iter().map(|id| id.trim()).collect();
    ids.sort_unstable();
    ids.dedup();
    let (mut portions, mut bytes) = (vec![Vec::new()], 0);
    for id in ids {
        if !(1..=OfferKey::MAX_BYTES).contains(&id.len()) || id.contains(char::is_control) {
            return Err(format!("a SKU has 1 to {} bytes, and no control character", OfferKey::MAX_BYTES));
        }
        bytes += id.len() + r#""","#.len();
        if bytes > MAX_TARGET_BYTES {
            portions.push(Vec::new());
            bytes = id.len();
        }
        portions.last_mut().expect("there is always one").push(id.into());
    }
    Ok(portions)
}
