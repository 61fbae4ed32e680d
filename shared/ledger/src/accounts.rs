//! Members, their sub-accounts and what is in them.

use offerline_ports::Condition;
use offerline_records::loyalty::{Account, AccountId, Entry, Funds, Label, Member};
use offerline_records::{Stored, Transaction, get, query};

use crate::{Ledger, Refusal, Result};

/// A member's balances are one answer.
const MAX_SUB_ACCOUNTS: usize = 100;

fn empty(id: AccountId) -> Account {
    Account { id, funds: Funds::default(), entries: 0 }
}

impl Ledger<'_> {
    /// With the sub-account `main`. Returns false if that very member is there already.
    pub fn add_member(
        &self,
        customer: &Label,
        name: Option<&Label>,
        transaction: &mut Transaction<'_>,
    ) -> Result<bool> {
        if let Some(member) = get::<Member>(self.backend, &Member::key_of(self.tenant, customer))? {
            let is_the_same = name.is_none() || member.name.as_ref() == name;
            return if is_the_same { Ok(false) } else { Err(Refusal::MemberExists(customer.clone()).into()) };
        }
        let (tenant, customer_id) = (self.tenant.clone(), customer.clone());
        transaction
            .put(&Member { tenant, customer_id, name: name.cloned(), created_at: self.now() }, Condition::Absent);
        transaction.put(&empty(self.account_id(customer, None)), Condition::Absent);
        Ok(true)
    }

    /// Returns false if it is there already.
    pub fn add_sub_account(&self, customer: &Label, name: &Label, transaction: &mut Transaction<'_>) -> Result<bool> {
        let member = self.member(customer)?;
        let accounts = query::<Account>(self.backend, &Account::of_member(self.tenant, customer))?;
        if accounts.iter().any(|account| account.id.sub_account == *name) {
            return Ok(false);
        }
        if accounts.len() >= MAX_SUB_ACCOUNTS {
            return Err(Refusal::Invalid(format!("a member has at most {MAX_SUB_ACCOUNTS} sub-accounts")).into());
        }
        // Two additions at once would each count without the other.
        transaction.save(&member);
        transaction.put(&empty(self.account_id(customer, Some(name))), Condition::Absent);
        Ok(true)
    }

    pub fn member(&self, customer: &Label) -> Result<Stored<Member>> {
        let member = get(self.backend, &Member::key_of(self.tenant, customer))?;
        Ok(member.ok_or_else(|| Refusal::UnknownMember(customer.clone()))?)
    }

    pub fn members(&self, after: Option<&Label>, limit: usize) -> Result<Vec<Member>> {
        Ok(query(self.backend, &Member::by_id(self.tenant, after, limit))?.into_iter().map(|it| it.record).collect())
    }

    pub fn accounts(&self, customer: &Label) -> Result<Vec<Account>> {
        let accounts = query(self.backend, &Account::of_member(self.tenant, customer))?;
        accounts.into_iter().map(|account| Ok(self.without_expired_holds(account)?.record)).collect()
    }

    /// The newest entry first.
    pub fn statement(&self, id: &AccountId, before: Option<u64>, limit: usize) -> Result<Vec<Entry>> {
        self.account(id)?;
        Ok(query(self.backend, &Entry::newest_first(id, before, limit))?.into_iter().map(|it| it.record).collect())
    }

    pub fn account_id(&self, customer: &Label, sub_account: Option<&Label>) -> AccountId {
        AccountId::new(self.tenant, customer, sub_account)
    }

    pub(crate) fn account(&self, id: &AccountId) -> Result<Stored<Account>> {
        if let Some(account) = get(self.backend, &id.key())? {
            return self.without_expired_holds(account);
        }
        let customer = self.member(&id.customer_id)?.record.customer_id;
        // The member may have been added between the two reads.
        let account = get(self.backend, &id.key())?;
        Ok(account.ok_or_else(|| Refusal::UnknownSubAccount { customer, sub_account: id.sub_account.clone() })?)
    }
}
