//! The one place where an account changes.

use jiff::Timestamp;
use offerline_domain::Number;
use offerline_ports::Condition;
use offerline_records::loyalty::{Account, Entry, EntryKind, Funds, Hold, HoldStatus, Label, UsedReference};
use offerline_records::{Stored, Transaction};

use crate::{Origin, Refusal, Result};

/// Why an entry is made.
#[derive(Clone, Copy)]
pub(crate) struct Cause<'a> {
    pub reference: &'a Label,
    /// By default, when it is recorded.
    pub occurred_at: Option<Timestamp>,
    pub origin: Option<Origin<'a>>,
}

/// An account that is being added to in one transaction.
pub(crate) struct Book<'t, 'a> {
    pub account: Stored<Account>,
    pub transaction: &'t mut Transaction<'a>,
    pub now: Timestamp,
    entries_before: u64,
}

impl<'t, 'a> Book<'t, 'a> {
    pub fn new(account: Stored<Account>, transaction: &'t mut Transaction<'a>, now: Timestamp) -> Self {
        Self { entries_before: account.entries, account, transaction, now }
    }

    /// An accrual, a redemption or a hold, which uses its reference up.
    pub fn enter(&mut self, kind: EntryKind, amount: Number, cause: Cause<'_>) -> Result<Entry> {
        let available = self.account.funds.available;
        if kind != EntryKind::Accrue && amount > available {
            return Err(Refusal::InsufficientFunds { wanted: amount, available }.into());
        }
        let entry = self.append(kind, amount, Number::ZERO, cause);
        let (account, reference) = (entry.account.clone(), entry.reference.clone());
        self.transaction.put(&UsedReference { account, reference, kind, entry: entry.number }, Condition::Absent);
        Ok(entry)
    }

    /// Frees all that an open hold reserves. A capture also spends `amount` of it.
    pub fn close(&mut self, hold: &mut Stored<Hold>, kind: EntryKind, amount: Number, cause: Cause<'_>) -> Entry {
        let entry = self.append(kind, amount, hold.amount, cause);
        hold.record.closed_by = Some(entry.number);
        hold.record.status = match kind {
            EntryKind::Capture => HoldStatus::Captured,
            EntryKind::Expire => HoldStatus::Expired,
            _ => HoldStatus::Released,
        };
        self.transaction.save(hold);
        entry
    }

    /// Returns whether anything was added.
    pub fn finish(self) -> bool {
        let has_changed = self.account.entries > self.entries_before;
        if has_changed {
            self.transaction.save(&self.account);
        }
        has_changed
    }

    fn append(&mut self, kind: EntryKind, amount: Number, freed: Number, cause: Cause<'_>) -> Entry {
        let account = &mut self.account.record;
        let (mut balance, mut held) = (account.funds.balance.0, account.funds.held.0 - freed.0);
        match kind {
            EntryKind::Accrue => balance += amount.0,
            EntryKind::Redeem | EntryKind::Capture => balance -= amount.0,
            EntryKind::Hold => held += amount.0,
            EntryKind::Release | EntryKind::Expire => {}
        }
        let [balance, held, available] = [balance, held, balance - held].map(|it| Number(it.normalize()));
        account.funds = Funds { balance, held, available };
        account.entries += 1;
        let entry = Entry {
            account: account.id.clone(),
            number: account.entries,
            kind,
            amount,
            reference: cause.reference.clone(),
            after: account.funds,
            occurred_at: cause.occurred_at.unwrap_or(self.now),
            recorded_at: self.now,
            source: cause.origin.map(|origin| origin.source),
            event_id: cause.origin.and_then(|origin| origin.event_id).map(Into::into),
        };
        self.transaction.put(&entry, Condition::Absent);
        entry
    }
}
