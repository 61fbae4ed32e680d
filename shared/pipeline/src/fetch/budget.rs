//! Token buckets in the table. A worker books a moment with a conditional write, so no two get the same call.

use jiff::{SignedDuration, Timestamp};
use offerline_connectors::Fault;
use offerline_domain::fetch::{Allowance, Budget};
use offerline_jobs::Outbox;
use offerline_ports::{Error, Result};
use offerline_records::{Bucket, Priority, Stored, get_or};

use super::host::Account;

/// How far ahead a worker books a call and sleeps for it. A longer wait goes through the queue and takes no worker.
/// One that is making calls already may book twice as far, so that newcomers do not keep turning it out.
const NORMAL_AHEAD: SignedDuration = SignedDuration::from_secs(2);
const HIGH_AHEAD: SignedDuration = SignedDuration::from_secs(5);
/// Calls take different times to arrive, so they are spaced a twentieth wider than the limit, up to this much.
const MAX_MARGIN: SignedDuration = SignedDuration::from_millis(500);
/// A rescheduled job may come this late, since the sweep runs once a minute.
const MAX_LATENESS: SignedDuration = SignedDuration::from_secs(90);
/// Normal work leaves one in so many of a quota's calls to high-priority work.
const RESERVED_ONE_IN: u32 = 10;
/// An answer's count of calls left does not know of those that other workers have under way.
const CALLS_UNDER_WAY: u32 = 32;
/// No supplier's header closes a budget for longer than a monthly quota can.
const MAX_CLOSURE: SignedDuration = SignedDuration::from_hours(32 * 24);

fn spacing(budget: &Budget) -> SignedDuration {
    let exact = budget.per / i32::try_from(budget.calls.get()).unwrap_or(i32::MAX);
    exact + (exact / 20).min(MAX_MARGIN)
}

fn times(budget: &Budget, calls: u32) -> SignedDuration {
    spacing(budget).saturating_mul(i32::try_from(calls).unwrap_or(i32::MAX)).min(MAX_CLOSURE)
}

/// When the bucket next has a call.
fn next_call(bucket: &Bucket, budget: &Budget) -> Timestamp {
    let refilled = match budget.quota {
        true if bucket.left > 0 => Timestamp::UNIX_EPOCH,
        true => bucket.full_at,
        false => bucket.full_at - times(budget, budget.burst.get() - 1),
    };
    refilled.max(bucket.closed_until)
}

/// While a bucket is kept, normal work gets only a call that high-priority work has let lie.
fn next_call_for(priority: Priority, bucket: &Bucket, budget: &Budget) -> Timestamp {
    let next = next_call(bucket, budget);
    match priority {
        Priority::High => next,
        Priority::Normal if budget.quota && bucket.left <= budget.calls.get() / RESERVED_ONE_IN => {
            next.max(bucket.full_at)
        }
        Priority::Normal => next.max(bucket.kept_until.min(next + spacing(budget))),
    }
}

fn take(bucket: &mut Bucket, budget: &Budget, at: Timestamp) {
    if !budget.quota {
        bucket.full_at = bucket.full_at.max(at) + spacing(budget);
    } else if bucket.full_at <= at {
        (bucket.full_at, bucket.left) = (at + budget.per, budget.calls.get() - 1);
    } else {
        bucket.left -= 1;
    }
}

/// Returns whether the supplier's word changed the bucket.
fn correct(bucket: &mut Bucket, budget: &Budget, allowance: Allowance, now: Timestamp) -> bool {
    let before = (bucket.full_at, bucket.left, bucket.closed_until);
    match allowance.remaining {
        Some(left) if !budget.quota => {
            let spent = budget.burst.get().saturating_sub(left);
            // A call's worth of doubt, or each answer would push the bucket back by the time that it took to come.
            let known = times(budget, spent.saturating_sub(1));
            if spent > 0 && bucket.full_at <= now + known {
                bucket.full_at = now + times(budget, spent);
            }
        }
        Some(left) if left < bucket.left || left > bucket.left.saturating_add(CALLS_UNDER_WAY) => bucket.left = left,
        _ => {}
    }
    if let Some(until) = allowance.closed_until.map(|until| until.min(now + MAX_CLOSURE)) {
        bucket.closed_until = bucket.closed_until.max(until);
        // The supplier may also open sooner than the budget would, but not among calls that are booked already.
        let wait = next_call(bucket, budget).duration_since(bucket.closed_until.max(now + HIGH_AHEAD * 2));
        if wait.is_positive() && budget.quota {
            (bucket.full_at, bucket.left) = (bucket.closed_until, 0);
        } else if wait.is_positive() {
            bucket.full_at -= wait;
        }
    }
    before != (bucket.full_at, bucket.left, bucket.closed_until)
}

impl Account<'_> {
    /// The source's own budget of that name comes first.
    fn bucket(&self, (name, usual): (&str, Budget)) -> Result<(Stored<Bucket>, Budget)> {
        let bucket = get_or(self.backend(), Bucket { of: self.item(name), ..Bucket::default() })?;
        Ok((bucket, self.source.settings.budgets.get(name).copied().unwrap_or(usual)))
    }

    /// Books one call of each budget. Returns when it may be made, or else when to ask again.
    pub fn book(&self, budgets: &[(&str, Budget)], outbox: &mut Outbox<'_>) -> Result<Result<Timestamp, Timestamp>> {
        let mut buckets = budgets.iter().map(|budget| self.bucket(*budget)).collect::<Result<Vec<_>>>()?;
        let now = self.backend().clock.now();
        let at =
            buckets.iter().map(|(bucket, budget)| next_call_for(self.priority, bucket, budget)).fold(now, Ord::max);
        let ahead = match self.priority {
            Priority::High => HIGH_AHEAD,
            Priority::Normal if buckets.iter().any(|(bucket, _)| bucket.kept_until > now) => SignedDuration::ZERO,
            Priority::Normal => NORMAL_AHEAD,
        };
        let is_booked = at <= now + if self.has_called.get() { ahead * 2 } else { ahead };
        let mut back_at = at;
        for (bucket, budget) in &mut buckets {
            let is_awaited = is_booked || next_call(bucket, budget) > now;
            if is_booked {
                take(&mut bucket.record, budget, at);
            }
            let is_kept = self.priority == Priority::High && is_awaited && !budget.quota;
            if is_kept {
                let lateness = if is_booked { SignedDuration::ZERO } else { spacing(budget).min(MAX_LATENESS) };
                bucket.record.kept_until = next_call(bucket, budget).max(now) + lateness + NORMAL_AHEAD;
            }
            // Jobs come back one call apart, so that they keep a quick bucket busy and seldom come in vain.
            let has_a_line = !is_booked && !ahead.is_zero() && !budget.quota && spacing(budget) <= NORMAL_AHEAD;
            let joins_the_line = has_a_line && self.priority == Priority::Normal && at <= now + MAX_LATENESS;
            if joins_the_line {
                bucket.record.line_ends_at = at.max(bucket.line_ends_at + spacing(budget));
                back_at = back_at.max(bucket.line_ends_at);
            }
            if is_booked || is_kept || joins_the_line {
                outbox.save(bucket);
            }
        }
        Ok(if is_booked { Ok(at) } else { Err(back_at) })
    }

    pub fn spend(&self, budgets: &[(&str, Budget)]) -> Result<(), Fault> {
        if budgets.is_empty() {
            return Ok(());
        }
        let at = match self.pipeline.jobs().transact(|outbox| self.book(budgets, outbox)) {
            // So many workers want the bucket that this one had better come back later.
            Err(Error::Conflict) => Err(self.backend().clock.now() + NORMAL_AHEAD),
            booked => booked?,
        };
        let at = at.map_err(Fault::RateLimited)?;
        self.has_called.set(true);
        if !self.sleep_until(at) {
            return Ok(());
        }
        // Meanwhile the supplier may have told another worker to stop.
        let buckets = budgets.iter().map(|budget| self.bucket(*budget)).collect::<Result<Vec<_>>>()?;
        let closed_until = buckets.iter().map(|(bucket, _)| bucket.closed_until).max();
        closed_until
            .filter(|until| *until > self.backend().clock.now())
            .map_or(Ok(()), |it| Err(Fault::RateLimited(it)))
    }

    pub fn correct(&self, budget: (&str, Budget), allowance: Allowance) -> Result<()> {
        self.pipeline.jobs().transact(|outbox| {
            let (mut bucket, budget) = self.bucket(budget)?;
            if correct(&mut bucket.record, &budget, allowance, self.backend().clock.now()) {
                outbox.save(&bucket);
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(calls: u32, seconds: i64, burst: u32, quota: bool) -> Budget {
        let (calls, burst) = (calls.try_into().unwrap(), burst.try_into().unwrap());
        Budget { calls, per: SignedDuration::from_secs(seconds), burst, quota }
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + second).unwrap()
    }

    /// The seconds at which a worker that never rests makes its calls.
    fn calls(bucket: &mut Bucket, budget: &Budget, from: i64, count: usize) -> Vec<i64> {
        let mut now = at(from);
        let call = |_| {
            now = now.max(next_call(bucket, budget));
            take(bucket, budget, now);
            now.duration_since(at(0)).as_secs()
        };
        (0..count).map(call).collect()
    }

    #[test]
    fn a_burst_is_saved_up_and_a_quota_comes_back_whole() {
        let (bursting, mut bucket) = (budget(1, 60, 3, false), Bucket::default());
        assert_eq!(calls(&mut bucket, &bursting, 0, 5), [0, 0, 0, 60, 121]);
        assert_eq!(calls(&mut bucket, &bursting, 9_000, 4), [9_000, 9_000, 9_000, 9_060]);
        assert_eq!(calls(&mut Bucket::default(), &budget(2, 100, 1, true), 0, 5), [0, 0, 100, 100, 200]);
    }

    #[test]
    fn the_end_of_a_quota_is_kept_for_high_priority_work() {
        let (daily, mut bucket) = (budget(20, 86_400, 1, true), Bucket::default());
        calls(&mut bucket, &daily, 0, 18);
        assert!(next_call_for(Priority::High, &bucket, &daily) <= at(0));
        assert_eq!(next_call_for(Priority::Normal, &bucket, &daily), at(86_400));
    }

    #[test]
    fn the_suppliers_word_overrides_the_budget_both_ways() {
        let after = |budget: Budget, remaining, closed_until: Option<i64>| {
            let mut bucket = Bucket::default();
            calls(&mut bucket, &budget, 0, 1);
            correct(&mut bucket, &budget, Allowance { remaining, closed_until: closed_until.map(at) }, at(0));
            calls(&mut bucket, &budget, 0, 2)
        };
        assert_eq!(after(budget(1, 60, 10, false), Some(1), None), [0, 60], "another program spends it too");
        assert_eq!(after(budget(1, 60, 10, false), Some(9), None), [0, 0]);
        assert_eq!(after(budget(1, 1, 1, false), None, Some(30)), [30, 31]);
        assert_eq!(after(budget(1, 3_600, 1, false), None, Some(30)), [30, 3_630]);
        assert_eq!(after(budget(1_000, 86_400, 1, true), Some(1), None), [0, 86_400]);
        assert_eq!(after(budget(1_000, 86_400, 1, true), Some(0), Some(500))[0], 500);
        assert_eq!(after(budget(1, 86_400, 1, true), Some(900), None), [0, 0], "a larger plan");
    }
}
