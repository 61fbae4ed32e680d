//! Holds. One whose time is up is ended by whoever next uses its account, so no answer depends on a timer.

use jiff::{SignedDuration, Timestamp};
use offerline_ports::Condition;
use offerline_records::loyalty::{Account, AccountId, Entry, EntryKind, Hold, HoldStatus, Label, Receipt};
use offerline_records::{Record, Stored, Transaction, get, require, sortable_time};

use crate::book::{Book, Cause};
use crate::posting::conflict_with;
use crate::{Amount, Capture, Ledger, NewHold, Refusal, Release, Result};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const DEFAULT_DAYS: i32 = 7;
const MAX_DAYS: i32 = 90;
/// Each takes two of a transaction's 100 writes.
const EXPIRIES_AT_ONCE: usize = 40;

impl Ledger<'_> {
    /// The first to expire comes first.
    pub fn open_holds(&self, id: &AccountId, limit: usize) -> Result<Vec<Hold>> {
        self.account(id)?;
        Ok(self.open_holds_before(id, Timestamp::MAX, limit)?.into_iter().map(|hold| hold.record).collect())
    }

    pub(crate) fn hold(&self, new: &NewHold, cause: Cause<'_>, transaction: &mut Transaction<'_>) -> Result<Receipt> {
        let mut book = self.book(&self.account_id(&new.customer_id, new.sub_account.as_ref()), transaction)?;
        if let Some(entry) = self.made_before(&book, EntryKind::Hold, new.amount, &new.reference)? {
            return Ok(receipt(entry, self.find_hold(&new.customer_id, &new.reference)?.record, book));
        }
        let expires_at = new.expires_at.unwrap_or(book.now + DAY * DEFAULT_DAYS);
        if expires_at <= book.now || expires_at > book.now + DAY * MAX_DAYS {
            let why = format!("a hold expires within the next {MAX_DAYS} days, and {expires_at} is not in them");
            return Err(Refusal::Invalid(why).into());
        }
        let entry = book.enter(EntryKind::Hold, new.amount.get(), cause)?;
        let hold = Hold {
            account: entry.account.clone(),
            reference: entry.reference.clone(),
            amount: entry.amount,
            status: HoldStatus::Open,
            expires_at,
            closed_by: None,
        };
        book.transaction.put(&hold, Condition::Absent);
        Ok(receipt(entry, hold, book))
    }

    pub(crate) fn capture(&self, it: &Capture, cause: Cause<'_>, transaction: &mut Transaction<'_>) -> Result<Receipt> {
        let (mut hold, mut book) = self.hold_and_book(&it.customer_id, &it.reference, transaction)?;
        let amount = it.amount.map_or(hold.amount, Amount::get);
        let entry = match self.closing_entry(&hold)? {
            Some(entry) if entry.kind != EntryKind::Capture => return Err(closed(&hold, hold.status).into()),
            Some(entry) if entry.amount != amount => return Err(conflict_with(entry).into()),
            Some(entry) => entry,
            None if hold.expires_at <= book.now => return Err(closed(&hold, HoldStatus::Expired).into()),
            None if amount > hold.amount => {
                return Err(Refusal::Invalid(format!("{amount} is more than the {} that is held", hold.amount)).into());
            }
            None => book.close(&mut hold, EntryKind::Capture, amount, cause),
        };
        Ok(receipt(entry, hold.record, book))
    }

    /// An expiry has done all that a release asks for, so it counts as one.
    pub(crate) fn release(&self, it: &Release, cause: Cause<'_>, transaction: &mut Transaction<'_>) -> Result<Receipt> {
        let (mut hold, mut book) = self.hold_and_book(&it.customer_id, &it.reference, transaction)?;
        let amount = hold.amount;
        let entry = match self.closing_entry(&hold)? {
            Some(entry) if entry.kind == EntryKind::Capture => return Err(closed(&hold, hold.status).into()),
            Some(entry) => entry,
            None => book.close(&mut hold, EntryKind::Release, amount, cause),
        };
        Ok(receipt(entry, hold.record, book))
    }

    /// Commits on its own, so that the expiries stand even if the request that found them is refused.
    pub(crate) fn without_expired_holds(&self, mut account: Stored<Account>) -> Result<Stored<Account>> {
        while !account.funds.held.is_zero() {
            let (key, now) = (account.key(), self.now());
            let expired = self.open_holds_before(&account.id, now, EXPIRIES_AT_ONCE)?;
            if expired.is_empty() {
                break;
            }
            let mut transaction = Transaction::new(self.backend);
            let mut book = Book::new(account, &mut transaction, now);
            for mut hold in expired {
                let Hold { reference, amount, expires_at, .. } = hold.record.clone();
                let cause = Cause { reference: &reference, occurred_at: Some(expires_at), origin: None };
                book.close(&mut hold, EntryKind::Expire, amount, cause);
            }
            book.finish();
            match transaction.commit() {
                Ok(()) | Err(offerline_ports::Error::Conflict) => account = require(self.backend, &key)?,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(account)
    }

    fn open_holds_before(&self, id: &AccountId, expiry: Timestamp, limit: usize) -> Result<Vec<Stored<Hold>>> {
        let listed = self.backend.table.query_index(&Hold::open_partition(id), Some(&sortable_time(expiry)), limit)?;
        let holds = listed.iter().map(|entry| require::<Hold>(self.backend, &entry.key));
        let mut holds = holds.collect::<Result<Vec<_>, _>>()?;
        holds.retain(|hold| hold.status == HoldStatus::Open);
        Ok(holds)
    }

    fn hold_and_book<'t, 'b>(
        &self,
        customer: &Label,
        reference: &Label,
        transaction: &'t mut Transaction<'b>,
    ) -> Result<(Stored<Hold>, Book<'t, 'b>)> {
        let book = self.book(&self.find_hold(customer, reference)?.account, transaction)?;
        // Reading the account may have ended it.
        Ok((self.find_hold(customer, reference)?, book))
    }

    fn find_hold(&self, customer: &Label, reference: &Label) -> Result<Stored<Hold>> {
        if let Some(hold) = get(self.backend, &Hold::key_of(self.tenant, customer, reference))? {
            return Ok(hold);
        }
        let customer = self.member(customer)?.record.customer_id;
        Err(Refusal::UnknownHold { customer, reference: reference.clone() }.into())
    }

    fn closing_entry(&self, hold: &Hold) -> Result<Option<Entry>> {
        hold.closed_by.map(|number| self.entry(&hold.account, number)).transpose()
    }
}

fn receipt(entry: Entry, hold: Hold, book: Book<'_, '_>) -> Receipt {
    Receipt { entries: vec![entry], repeated: !book.finish(), hold: Some(hold) }
}

fn closed(hold: &Hold, status: HoldStatus) -> Refusal {
    Refusal::HoldClosed { reference: hold.reference.clone(), status }
}
