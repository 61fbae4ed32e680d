use jiff::Timestamp;
use offerline_domain::fetch::FetchKind;
use offerline_domain::{CredentialId, CustomerId, FetchId, SourceId, Text};
use offerline_records::{Credential, CredentialHealth, CredentialUse, Source, Trigger};
use serde::Serialize;

use crate::{Error, Operations, Refresh, Result};

#[derive(Clone, Debug, Serialize)]
pub struct CredentialView {
    pub credential: CredentialId,
    pub r#use: CredentialUse,
    pub customer: Option<CustomerId>,
    /// The name to store it under.
    pub secret: String,
    pub sources: Vec<SourceId>,
    pub failing_since: Option<Timestamp>,
    pub last_rejection: Option<String>,
}

impl Operations {
    pub fn credentials(&self) -> Result<Vec<CredentialView>> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        let sources = Source::configured(backend, tenant)?;
        let view = |credential: Credential| {
            let health = CredentialHealth::load(backend, tenant, &credential.id)?.record;
            let users = sources.iter().filter(|source| source.settings.credentials.contains(&credential.id));
            Ok(CredentialView {
                secret: credential.secret_name(),
                sources: users.map(|source| source.id.clone()).collect(),
                credential: credential.id,
                r#use: credential.settings.r#use,
                customer: credential.settings.customer,
                failing_since: health.failing_since,
                last_rejection: health.last_rejection,
            })
        };
        Credential::configured(backend, tenant)?.into_iter().map(view).collect()
    }

    /// Starts one call through the credential, which is put back in use if the supplier answers it.
    pub fn validate_credential(&self, id: &CredentialId, sku: Option<Text>) -> Result<FetchId> {
        let credential = self.credentials()?.into_iter().find(|it| it.credential == *id);
        let credential = credential.ok_or_else(|| Error::NotFound(format!("there is no credential `{id}`")))?;
        let source = credential.sources.first().ok_or_else(|| Error::Refused(format!("no source uses `{id}`")))?;
        let kind = sku.is_some().then_some(FetchKind::Skus);
        let refresh = Refresh { kind, target: sku.into_iter().collect(), credential: Some(id.clone()) };
        Ok(self.ask(source, &refresh, Trigger::Validation)?[0].fetch)
    }
}
