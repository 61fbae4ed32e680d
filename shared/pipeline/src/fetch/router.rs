//! Which credential a fetch goes through, and which stream it feeds. A connector has no say in either.

use offerline_connectors::Spec;
use offerline_domain::{CredentialId, CustomerId, SourceId};
use offerline_ports::{Backend, Result};
use offerline_records::{Credential, CredentialHealth, CredentialUse, Source};

/// On whose behalf a supplier is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The tenant's: its catalogue, or for chosen SKUs its system credential.
    Tenant,
    /// Through that customer's credential. For one who has none at this supplier, as for the tenant.
    Customer(CustomerId),
    Through(CredentialId),
}

/// A source's credentials in its order of preference, each with whether it is failing.
pub struct Router<'a> {
    source: &'a Source,
    spec: &'a Spec,
    credentials: Vec<(Credential, bool)>,
}

pub struct Route {
    pub stream: SourceId,
    pub credential: Option<CredentialId>,
    pub customer: Option<CustomerId>,
}

impl<'a> Router<'a> {
    pub fn load(backend: &Backend, source: &'a Source, spec: &'a Spec) -> Result<Self> {
        let mut credentials = Vec::new();
        for id in &source.settings.credentials {
            let is_failing = CredentialHealth::load(backend, &source.tenant, id)?.failing_since.is_some();
            credentials.extend(Credential::find(backend, &source.tenant, id)?.map(|it| (it, is_failing)));
        }
        Ok(Self { source, spec, credentials })
    }

    /// Empty if no credential may serve. If only failing ones may, it names one, and the fetch is skipped for it.
    pub fn routes(&self, purpose: &Purpose, is_for_chosen_skus: bool) -> Vec<Route> {
        let those = |is_wanted: &dyn Fn(&Credential) -> bool| -> Vec<&(Credential, bool)> {
            self.credentials.iter().filter(|(credential, _)| is_wanted(credential)).collect()
        };
        let mut fitting = match purpose {
            Purpose::Through(id) => those(&|it| it.id == *id),
            Purpose::Customer(customer) => those(&|it| it.settings.customer.as_ref() == Some(customer)),
            Purpose::Tenant => those(&|it| it.settings.customer.is_none()),
        };
        match purpose {
            Purpose::Customer(_) if fitting.is_empty() => return self.routes(&Purpose::Tenant, is_for_chosen_skus),
            Purpose::Tenant if fitting.is_empty() && !self.spec.needs_credential => {
                return vec![Route { stream: self.source.id.base(), credential: None, customer: None }];
            }
            _ if self.spec.per_account => {}
            _ => {
                // A failing catalogue does not fall back to the system's credential, whose budget is for urgent work.
                fitting.sort_by_key(|(credential, is_failing)| match credential.settings.r#use {
                    usage if is_for_chosen_skus => (*is_failing, usage != CredentialUse::System),
                    usage => (usage != CredentialUse::Catalogue, *is_failing),
                });
                fitting.truncate(1);
            }
        }
        fitting.into_iter().map(|(credential, _)| self.route(credential)).collect()
    }

    pub fn customers(&self) -> impl Iterator<Item = Route> {
        self.credentials.iter().filter(|(it, _)| it.settings.customer.is_some()).map(|(it, _)| self.route(it))
    }

    /// Catalogue credentials stand in for each other, so they share the source's own stream.
    fn route(&self, credential: &Credential) -> Route {
        let settings = &credential.settings;
        let is_apart = self.spec.per_account || settings.customer.is_some() || settings.r#use == CredentialUse::System;
        let stream = self.source.id.through(is_apart.then_some(&credential.id));
        Route { stream, credential: Some(credential.id.clone()), customer: settings.customer.clone() }
    }
}
