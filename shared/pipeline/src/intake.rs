//! What other systems ask for. A command is kept as a job before it is read, and its sender's id makes it run once.

use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_domain::{CredentialId, CustomerId, SourceId, SupplierId, TenantId, Text};
use offerline_jobs::Next;
use offerline_ports::{Error, Queue, Result};
use offerline_records::{Actor, Priority, Source, Task, Trigger};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::Pipeline;
use crate::fetch::{Purpose, Wish, connector_of, has_connector};

/// A job is one table item, in which the body is quoted.
const MAX_BODY_BYTES: usize = 192 * 1024;
const MAX_EVENT_ID_BYTES: usize = 200;

#[derive(Deserialize)]
struct Envelope {
    event_id: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
enum Command {
    Refresh {
        source: SourceId,
        kind: Option<FetchKind>,
        #[serde(default)]
        skus: Vec<Text>,
        customer_id: Option<CustomerId>,
    },
    EstimateRequested {
        items: Vec<Item>,
        customer_id: Option<CustomerId>,
    },
    CredentialActivated {
        credential: CredentialId,
    },
    ProductCreated {
        mpn: Text,
        /// The one that it came from, which need not be asked.
        supplier: Option<SupplierId>,
    },
}

#[derive(Deserialize)]
struct Item {
    supplier: SupplierId,
    sku: Text,
}

fn event_id(body: &str) -> Result<String, String> {
    if body.len() > MAX_BODY_BYTES {
        return Err(format!("a command has at most {MAX_BODY_BYTES} bytes"));
    }
    let Envelope { event_id } =
        serde_json::from_str(body).map_err(|error| format!("the command is unreadable: {error}"))?;
    let is_valid = (1..=MAX_EVENT_ID_BYTES).contains(&event_id.len());
    is_valid.then_some(event_id).ok_or_else(|| format!("`event_id` has 1 to {MAX_EVENT_ID_BYTES} bytes"))
}

impl Pipeline {
    /// For a broker, whose sender hears no refusal: what cannot be taken is parked. `tenant` is the one that the
    /// deployment bound to the queue.
    pub fn take_from_broker(&self, tenant: &TenantId, body: &str) -> Result<()> {
        match self.take_command(tenant, body) {
            Err(Error::Invalid(why)) => self.jobs().park_unreadable(tenant, body, &why),
            taken => taken.map(drop),
        }
    }

    /// Jobs' messages and the intake's commands share one dead-letter queue. A command is tried once more from there.
    pub fn take_dead_letter(&self, intake_tenant: &TenantId, body: &str) -> Result<()> {
        match event_id(body) {
            Ok(_) => self.take_from_broker(intake_tenant, body),
            Err(_) => self.handle_message(Queue::DeadLetter, body),
        }
    }

    /// Returns its job's id. Fails with `Invalid` if it has no id of its own, or that of another command.
    pub fn take_command(&self, tenant: &TenantId, body: &str) -> Result<String> {
        let event_id = event_id(body).map_err(Error::Invalid)?;
        let id = format!("command-{}", hex::encode(&Sha256::digest(&event_id)[..16]));
        let as_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        self.jobs().transact(|outbox| {
            match self.jobs().get(tenant, &id)?.map(|job| job.record.task) {
                None => {
                    let task = Task::Command { body: body.into(), received_at: self.backend.clock.now() };
                    outbox.enqueue_new(tenant, id.clone(), task);
                }
                Some(Task::Command { body: first, .. }) if as_json(&first) == as_json(body) => {}
                Some(_) => {
                    return Err(Error::Invalid(format!("the event id {event_id:?} came before with another body")));
                }
            }
            Ok(id.clone())
        })
    }

    /// Its fetches have fixed ids, so running it again starts no others.
    pub(crate) fn run_command(&self, tenant: &TenantId, body: &str, received_at: Timestamp) -> Result<Next> {
        let trigger = Trigger::Event { event_id: event_id(body).map_err(Error::Invalid)? };
        let command =
            serde_json::from_str(body).map_err(|it| Error::Invalid(format!("the command is invalid: {it}")))?;
        let wish = |kind, target, purpose, priority| Wish {
            kind,
            target,
            purpose,
            priority,
            trigger: trigger.clone(),
            at: received_at,
        };
        let on_behalf_of = |customer: Option<CustomerId>| customer.map_or(Purpose::Tenant, Purpose::Customer);
        let mut sources = Source::configured(&self.backend, tenant)?;
        sources.retain(has_connector);
        let can = |source: &Source, kind| connector_of(source).is_ok_and(|it| it.spec().kinds.contains(&kind));

        let wishes: Vec<(&Source, Wish)> = match command {
            Command::Refresh { source, kind, skus, customer_id } => {
                let unknown = || Error::Invalid(format!("there is no source `{source}` with a connector"));
                let priority = if skus.is_empty() { Priority::Normal } else { Priority::High };
                let source = sources.iter().find(|it| it.id == source).ok_or_else(unknown)?;
                vec![(source, wish(kind, skus, on_behalf_of(customer_id), priority))]
            }
            // An estimate also names suppliers who only send files, and nothing can be asked of those.
            Command::EstimateRequested { items, customer_id } => {
                let of_source = |source: &Source| {
                    let supplier = source.supplier();
                    let skus = items.iter().filter(|item| item.supplier == supplier).map(|item| item.sku.clone());
                    wish(Some(FetchKind::Skus), skus.collect(), on_behalf_of(customer_id.clone()), Priority::High)
                };
                let wishes = sources.iter().map(|source| (source, of_source(source)));
                wishes.filter(|(source, wish)| !wish.target.is_empty() && can(source, FetchKind::Skus)).collect()
            }
            Command::CredentialActivated { credential } => {
                let users: Vec<&Source> =
                    sources.iter().filter(|it| it.settings.credentials.contains(&credential)).collect();
                if users.is_empty() {
                    return Err(Error::Invalid(format!("no source has the credential `{credential}`")));
                }
                self.put_back_in_use(tenant, &credential, Actor::System, "another system activated it")?;
                let discovery = |source| {
                    let kind = [FetchKind::Full, FetchKind::Incremental].into_iter().find(|kind| can(source, *kind))?;
                    Some((source, wish(Some(kind), Vec::new(), Purpose::Through(credential.clone()), Priority::Normal)))
                };
                users.into_iter().filter_map(discovery).collect()
            }
            Command::ProductCreated { mpn, supplier } => {
                let is_asked = |it: &&Source| it.settings.ask_about_new_products && Some(it.supplier()) != supplier;
                let question = wish(Some(FetchKind::Parts), vec![mpn], Purpose::Tenant, Priority::Normal);
                sources.iter().filter(is_asked).map(|source| (source, question.clone())).collect()
            }
        };
        // One source that cannot do it parks the command, but only after the others have been asked.
        let asked = wishes.iter().filter(|(source, _)| !source.settings.paused);
        let outcomes: Vec<_> = asked.map(|(source, wish)| self.request_fetch(source, wish)).collect();
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop)).map(|()| Next::Done)
    }
}
