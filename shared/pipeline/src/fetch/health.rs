//! A credential that the supplier keeps rejecting is set aside, before the supplier locks the account.

use jiff::SignedDuration;
use offerline_domain::{CredentialId, TenantId};
use offerline_jobs::Outbox;
use offerline_ports::{Condition, Result};
use offerline_records::{Actor, AuditEntry, CredentialHealth};
use serde_json::json;

use crate::Pipeline;

const REJECTIONS_TO_FAIL: usize = 3;
const WITHIN: SignedDuration = SignedDuration::from_mins(10);

impl Pipeline {
    /// Returns whether the credential is failing now.
    pub(super) fn note_rejection(&self, tenant: &TenantId, credential: &CredentialId, why: &str) -> Result<bool> {
        self.jobs().transact(|outbox| {
            let (mut health, now) =
                (CredentialHealth::load(&self.backend, tenant, credential)?, self.backend.clock.now());
            if health.failing_since.is_some() {
                return Ok(true);
            }
            health.record.rejections.retain(|at| *at >= now - WITHIN);
            health.record.rejections.push(now);
            health.record.last_rejection = Some(why.into());
            if health.rejections.len() >= REJECTIONS_TO_FAIL {
                tracing::error!(%tenant, %credential, why, "credential failing");
                health.record.failing_since = Some(now);
                self.audit_credential("CREDENTIAL_FAILING", &health, Actor::System, why, outbox);
            }
            outbox.save(&health);
            Ok(health.failing_since.is_some())
        })
    }

    pub(crate) fn put_back_in_use(
        &self,
        tenant: &TenantId,
        credential: &CredentialId,
        actor: Actor,
        why: &str,
    ) -> Result<()> {
        self.jobs().transact(|outbox| {
            let health = CredentialHealth::load(&self.backend, tenant, credential)?;
            if !health.rejections.is_empty() {
                outbox.put(&CredentialHealth::sound(tenant, credential), health.unchanged);
                self.audit_credential("CREDENTIAL_VALIDATED", &health, actor, why, outbox);
            }
            Ok(())
        })
    }

    fn audit_credential(&self, action: &str, of: &CredentialHealth, actor: Actor, why: &str, outbox: &mut Outbox<'_>) {
        let subject = ("CREDENTIAL", of.credential.to_string());
        let entry = AuditEntry::new(&self.backend, &of.tenant, action, actor, subject, json!({"reason": why}));
        outbox.put(&entry, Condition::Absent);
    }
}
