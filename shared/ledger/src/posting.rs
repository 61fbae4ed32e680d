//! What can be asked of an account, and the guard against doing it twice.

use jiff::Timestamp;
use offerline_records::intake::Channel;
use offerline_records::loyalty::{AccountId, Entry, EntryKind, Label, Receipt, UsedReference};
use offerline_records::{Transaction, get, require};
use serde::Deserialize;

use crate::book::{Book, Cause};
use crate::{Amount, Ledger, Refusal, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Posting {
    Purchase(Purchase),
    Hold(NewHold),
    Capture(Capture),
    Release(Release),
}

/// Spends points, earns them, or does both at once. What it earns cannot pay for it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Purchase {
    pub customer_id: Label,
    pub sub_account: Option<Label>,
    pub reference: Label,
    pub redeem: Option<Amount>,
    pub accrue: Option<Amount>,
    pub occurred_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewHold {
    pub customer_id: Label,
    pub sub_account: Option<Label>,
    pub reference: Label,
    pub amount: Amount,
    pub expires_at: Option<Timestamp>,
    pub occurred_at: Option<Timestamp>,
}

/// Spends a hold, or a part of it and frees the rest.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    pub customer_id: Label,
    /// The hold's.
    pub reference: Label,
    pub amount: Option<Amount>,
    pub occurred_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub customer_id: Label,
    /// The hold's.
    pub reference: Label,
    pub occurred_at: Option<Timestamp>,
}

/// Who asks.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub source: Channel,
    pub event_id: Option<&'a str>,
}

impl Ledger<'_> {
    /// A posting that was made before adds nothing to the transaction. After an error, drop the transaction.
    pub fn post(&self, posting: &Posting, origin: Origin<'_>, transaction: &mut Transaction<'_>) -> Result<Receipt> {
        let cause = |reference, occurred_at| Cause { reference, occurred_at, origin: Some(origin) };
        match posting {
            Posting::Purchase(it) => self.purchase(it, cause(&it.reference, it.occurred_at), transaction),
            Posting::Hold(it) => self.hold(it, cause(&it.reference, it.occurred_at), transaction),
            Posting::Capture(it) => self.capture(it, cause(&it.reference, it.occurred_at), transaction),
            Posting::Release(it) => self.release(it, cause(&it.reference, it.occurred_at), transaction),
        }
    }

    fn purchase(&self, purchase: &Purchase, cause: Cause<'_>, transaction: &mut Transaction<'_>) -> Result<Receipt> {
        if purchase.redeem.or(purchase.accrue).is_none() {
            return Err(Refusal::Invalid("a purchase needs an amount to redeem, to accrue, or both".into()).into());
        }
        let mut book =
            self.book(&self.account_id(&purchase.customer_id, purchase.sub_account.as_ref()), transaction)?;
        let mut entries = Vec::new();
        for (kind, amount) in [(EntryKind::Redeem, purchase.redeem), (EntryKind::Accrue, purchase.accrue)] {
            let Some(amount) = amount else { continue };
            entries.push(match self.made_before(&book, kind, amount, cause.reference)? {
                Some(entry) => entry,
                None => book.enter(kind, amount.get(), cause)?,
            });
        }
        Ok(Receipt { entries, repeated: !book.finish(), hold: None })
    }

    pub(crate) fn book<'t, 'b>(&self, id: &AccountId, transaction: &'t mut Transaction<'b>) -> Result<Book<'t, 'b>> {
        Ok(Book::new(self.account(id)?, transaction, self.now()))
    }

    /// The account is read first. The other way round, a twin that commits between the two reads would make this
    /// request look new and short of funds.
    pub(crate) fn made_before(
        &self,
        book: &Book<'_, '_>,
        kind: EntryKind,
        amount: Amount,
        reference: &Label,
    ) -> Result<Option<Entry>> {
        let key = UsedReference::key_of(&book.account.id, kind, reference);
        let Some(used) = get::<UsedReference>(self.backend, &key)? else { return Ok(None) };
        let entry = self.entry(&used.account, used.entry)?;
        let is_the_same = entry.kind == kind && entry.amount == amount.get() && entry.account == book.account.id;
        if is_the_same { Ok(Some(entry)) } else { Err(conflict_with(entry).into()) }
    }

    pub(crate) fn entry(&self, account: &AccountId, number: u64) -> Result<Entry> {
        Ok(require(self.backend, &Entry::key_of(account, number))?.record)
    }
}

pub(crate) fn conflict_with(Entry { reference, kind, amount, account, .. }: Entry) -> Refusal {
    Refusal::ReferenceConflict { reference, kind, amount, sub_account: account.sub_account }
}
