//! The commands that post to the ledger.

use jiff::Timestamp;
use offerline_jobs::Outbox;
use offerline_ledger::{Amount, Capture, Ledger, NewHold, Origin, Posting, Purchase, Refusal, Release};
use offerline_ports::{Error, Result};
use offerline_records::intake::CommandHeader;
use offerline_records::loyalty::{Label, Receipt};
use offerline_records::{Job, Tenant};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Pipeline;

/// Queues keep no order, so a command may overtake the one that it builds on. It waits about 15 seconds for that one.
const ATTEMPTS_IF_EARLY: u32 = 3;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum LoyaltyType {
    Accrue,
    Redeem,
    Hold,
    Capture,
    Release,
}

/// A misspelt `sub_account` or `execute_at` would move the wrong points, so no other field is allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LoyaltyCommand {
    #[serde(rename = "type")]
    kind: LoyaltyType,
    customer_id: Label,
    sub_account: Option<Label>,
    reference: Label,
    amount: Option<Amount>,
    occurred_at: Timestamp,
    expires_at: Option<Timestamp>,
    #[serde(rename = "event_id")]
    _event_id: IgnoredAny,
    #[serde(rename = "execute_at")]
    _execute_at: Option<IgnoredAny>,
    #[serde(rename = "metadata")]
    _metadata: Option<IgnoredAny>,
}

impl LoyaltyCommand {
    pub fn into_posting(self) -> Result<Posting, &'static str> {
        let Self { kind, customer_id, sub_account, reference, amount, expires_at, .. } = self;
        let occurred_at = Some(self.occurred_at);
        match (kind, amount) {
            _ if expires_at.is_some() && kind != LoyaltyType::Hold => Err("only `HOLD` takes `expires_at`"),
            (LoyaltyType::Capture | LoyaltyType::Release, _) if sub_account.is_some() => {
                Err("a hold is named by its `reference` alone, with no `sub_account`")
            }
            (LoyaltyType::Capture, _) => Ok(Posting::Capture(Capture { customer_id, reference, amount, occurred_at })),
            (LoyaltyType::Release, None) => Ok(Posting::Release(Release { customer_id, reference, occurred_at })),
            (LoyaltyType::Release, Some(_)) => Err("`RELEASE` frees the whole hold, and takes no `amount`"),
            (_, None) => Err("missing field `amount`"),
            (LoyaltyType::Hold, Some(amount)) => {
                Ok(Posting::Hold(NewHold { customer_id, sub_account, reference, amount, expires_at, occurred_at }))
            }
            (LoyaltyType::Accrue | LoyaltyType::Redeem, Some(_)) => {
                let (accrue, redeem) = if kind == LoyaltyType::Accrue { (amount, None) } else { (None, amount) };
                Ok(Posting::Purchase(Purchase { customer_id, sub_account, reference, redeem, accrue, occurred_at }))
            }
        }
    }
}

impl Pipeline {
    /// The sender hears no answer, so what the ledger refuses is parked for an operator.
    pub(super) fn post_to_ledger(
        &self,
        job: &Job,
        header: &CommandHeader,
        posting: &Posting,
        outbox: &mut Outbox<'_>,
    ) -> Result<Receipt> {
        if !Tenant::find(&self.backend, &job.tenant)?.is_some_and(|tenant| tenant.settings.active) {
            return Err(Error::Invalid(format!("the tenant `{}` is not active", job.tenant)));
        }
        let origin = Origin { source: header.source, event_id: Some(&header.event_id) };
        Ledger::new(&self.backend, &job.tenant).post(posting, origin, outbox).map_err(|error| match error {
            offerline_ledger::Error::Storage(error) => error,
            offerline_ledger::Error::Refused(refusal) => {
                let may_be_early = matches!(refusal, Refusal::InsufficientFunds { .. } | Refusal::UnknownHold { .. });
                if may_be_early && job.attempts < ATTEMPTS_IF_EARLY {
                    return Error::unavailable(refusal.code(), refusal);
                }
                Error::Invalid(format!("{}: {refusal}", refusal.code()))
            }
        })
    }
}
