//! The commands that start fetches.

use offerline_domain::fetch::FetchKind;
use offerline_domain::{CredentialId, CustomerId, FetchId, SourceId, SupplierId, TenantId, Text};
use offerline_ports::{Error, Result};
use offerline_records::intake::CommandHeader;
use offerline_records::{Actor, Priority, Source, Trigger};
use serde::Deserialize;

use crate::Pipeline;
use crate::fetch::{Purpose, Wish, connector_of, has_connector};

#[derive(PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum SupplierRequest {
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

#[derive(PartialEq, Deserialize)]
pub(super) struct Item {
    supplier: SupplierId,
    sku: Text,
}

impl SupplierRequest {
    pub const TYPES: [&str; 4] = ["REFRESH", "ESTIMATE_REQUESTED", "CREDENTIAL_ACTIVATED", "PRODUCT_CREATED"];
}

impl Pipeline {
    /// Its fetches have fixed ids, so running it again starts no others.
    pub(super) fn ask_suppliers(
        &self,
        tenant: &TenantId,
        header: &CommandHeader,
        request: SupplierRequest,
    ) -> Result<Vec<FetchId>> {
        let trigger = Trigger::Event { event_id: header.event_id.clone() };
        let wish = |kind, target, purpose, priority| Wish {
            kind,
            target,
            purpose,
            priority,
            trigger: trigger.clone(),
            at: header.execute_at.unwrap_or_default().max(header.received_at),
        };
        let on_behalf_of = |customer: Option<CustomerId>| customer.map_or(Purpose::Tenant, Purpose::Customer);
        let mut sources = Source::configured(&self.backend, tenant)?;
        sources.retain(has_connector);
        let can = |source: &Source, kind| connector_of(source).is_ok_and(|it| it.spec().kinds.contains(&kind));

        let wishes: Vec<(&Source, Wish)> = match request {
            SupplierRequest::Refresh { source, kind, skus, customer_id } => {
                let unknown = || Error::Invalid(format!("there is no source `{source}` with a connector"));
                let priority = if skus.is_empty() { Priority::Normal } else { Priority::High };
                let source = sources.iter().find(|it| it.id == source).ok_or_else(unknown)?;
                vec![(source, wish(kind, skus, on_behalf_of(customer_id), priority))]
            }
            // An estimate also names suppliers who only send files, and nothing can be asked of those.
            SupplierRequest::EstimateRequested { items, customer_id } => {
                let of_source = |source: &Source| {
                    let supplier = source.supplier();
                    let skus = items.iter().filter(|item| item.supplier == supplier).map(|item| item.sku.clone());
                    wish(Some(FetchKind::Skus), skus.collect(), on_behalf_of(customer_id.clone()), Priority::High)
                };
                let wishes = sources.iter().map(|source| (source, of_source(source)));
                wishes.filter(|(source, wish)| !wish.target.is_empty() && can(source, FetchKind::Skus)).collect()
            }
            SupplierRequest::CredentialActivated { credential } => {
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
            SupplierRequest::ProductCreated { mpn, supplier } => {
                let is_asked = |it: &&Source| it.settings.ask_about_new_products && Some(it.supplier()) != supplier;
                let question = wish(Some(FetchKind::Parts), vec![mpn], Purpose::Tenant, Priority::Normal);
                sources.iter().filter(is_asked).map(|source| (source, question.clone())).collect()
            }
        };
        // One source that cannot do it parks the command, but only after the others have been asked.
        let asked = wishes.iter().filter(|(source, _)| !source.settings.paused);
        let outcomes: Vec<_> = asked.map(|(source, wish)| self.request_fetch(source, wish)).collect();
        let asked = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(asked.into_iter().flatten().map(|asked| asked.fetch).collect())
    }
}
