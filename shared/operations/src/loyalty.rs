//! The loyalty ledger, for callers who need their answer now. Every change here is safe to ask for twice.

use jiff::Timestamp;
pub use offerline_ledger::{Amount, Capture, NewHold, Posting, Purchase, Refusal, Release};
use offerline_ledger::{Ledger, Origin};
use offerline_ports::Condition;
use offerline_records::Transaction;
use offerline_records::intake::Channel;
use offerline_records::loyalty::{Entry, Funds, Hold, Label, Member, Receipt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Operations, Result};

pub const MAX_LIMIT: usize = 1_000;

#[derive(Clone, Debug, Serialize)]
pub struct MemberView {
    pub customer_id: Label,
    pub name: Option<Label>,
    pub created_at: Timestamp,
    pub sub_accounts: Vec<Balance>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Balance {
    pub sub_account: Label,
    #[serde(flatten)]
    pub funds: Funds,
}

#[derive(Clone, Debug, Serialize)]
pub struct Created {
    #[serde(flatten)]
    pub member: MemberView,
    /// It was there already.
    pub repeated: bool,
}

impl From<offerline_ledger::Error> for Error {
    fn from(error: offerline_ledger::Error) -> Self {
        match error {
            offerline_ledger::Error::Refused(refusal) => refusal.into(),
            offerline_ledger::Error::Storage(error) => error.into(),
        }
    }
}

impl Operations {
    /// With the sub-account `main`.
    pub fn create_member(&self, customer: &Label, name: Option<&Label>) -> Result<Created> {
        self.create(customer, "MEMBER_CREATED", json!({}), |it| self.ledger().add_member(customer, name, it))
    }

    pub fn create_sub_account(&self, customer: &Label, sub_account: &Label) -> Result<Created> {
        self.create(customer, "SUB_ACCOUNT_CREATED", json!({"sub_account": sub_account}), |transaction| {
            self.ledger().add_sub_account(customer, sub_account, transaction)
        })
    }

    /// In the order of their ids.
    pub fn members(&self, after: Option<&Label>, limit: usize) -> Result<Vec<Member>> {
        Ok(self.ledger().members(after, checked(limit)?)?)
    }

    /// With the balance of each sub-account.
    pub fn member(&self, customer: &Label) -> Result<MemberView> {
        let Member { customer_id, name, created_at, .. } = self.ledger().member(customer)?.record;
        let accounts = self.ledger().accounts(customer)?.into_iter();
        let sub_accounts = accounts.map(|it| Balance { sub_account: it.id.sub_account, funds: it.funds }).collect();
        Ok(MemberView { customer_id, name, created_at, sub_accounts })
    }

    /// The newest entry first. The next page is the one before the last entry's number.
    pub fn statement(
        &self,
        customer: &Label,
        sub_account: Option<&Label>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        Ok(self.ledger().statement(&self.ledger().account_id(customer, sub_account), before, checked(limit)?)?)
    }

    /// The first to expire comes first.
    pub fn open_holds(&self, customer: &Label, sub_account: Option<&Label>, limit: usize) -> Result<Vec<Hold>> {
        Ok(self.ledger().open_holds(&self.ledger().account_id(customer, sub_account), checked(limit)?)?)
    }

    /// A person's posting is audited. A till's is on record as its entries, and stays out of the audit log's one partition.
    pub fn post_to_ledger(&self, source: Channel, posting: &Posting) -> Result<Receipt> {
        self.check_is_active()?;
        self.pipeline.jobs().transact(|outbox| {
            let receipt = self.ledger().post(posting, Origin { source, event_id: None }, outbox)?;
            if let Some(first) = receipt.entries.first().filter(|_| source == Channel::Cli && !receipt.repeated) {
                let amounts: Vec<_> = receipt.entries.iter().map(|it| format!("{} {}", it.kind, it.amount)).collect();
                let details =
                    json!({"sub_account": first.account.sub_account, "reference": first.reference, "entries": amounts});
                self.audit_member("LEDGER_POSTED", &first.account.customer_id, details, outbox);
            }
            Ok(receipt)
        })
    }

    fn create(
        &self,
        customer: &Label,
        action: &str,
        details: Value,
        add: impl Fn(&mut Transaction<'_>) -> offerline_ledger::Result<bool>,
    ) -> Result<Created> {
        self.check_is_active()?;
        let is_new = self.pipeline.jobs().transact(|outbox| {
            let is_new = add(outbox)?;
            if is_new {
                self.audit_member(action, customer, details.clone(), outbox);
            }
            Ok::<_, Error>(is_new)
        })?;
        Ok(Created { member: self.member(customer)?, repeated: !is_new })
    }

    fn audit_member(&self, action: &str, customer: &Label, details: Value, transaction: &mut Transaction<'_>) {
        transaction.put(&self.operator_did(action, ("MEMBER", customer.to_string()), details), Condition::Absent);
    }

    fn ledger(&self) -> Ledger<'_> {
        Ledger::new(self.backend(), &self.tenant.id)
    }
}

fn checked(limit: usize) -> Result<usize, Refusal> {
    let is_valid = (1..=MAX_LIMIT).contains(&limit);
    is_valid.then_some(limit).ok_or_else(|| Refusal::Invalid(format!("ask for 1 to {MAX_LIMIT} at a time")))
}
