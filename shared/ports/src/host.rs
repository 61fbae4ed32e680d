//! The small ports: time, randomness, secrets, and who is still running.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::Result;

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    fn sleep(&self, duration: Duration);
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// A clock for tests and simulations, which moves only when someone sleeps on it.
pub struct ManualClock(Mutex<Timestamp>);

impl ManualClock {
    pub fn new(start: Timestamp) -> Self {
        Self(Mutex::new(start))
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sleep(&self, duration: Duration) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) += duration;
    }
}

/// For ids, versions and jitter. Not for secrets.
pub trait Entropy: Send + Sync {
    fn next(&self) -> u64;
}

pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn next(&self) -> u64 {
        // A generator seeded from the clock would repeat itself in processes that start together.
        getrandom::u64().expect("the operating system provides randomness")
    }
}

pub trait Secrets: Send + Sync {
    /// `name` is a `/`-separated path that starts with the tenant. The value must stay out of logs and errors.
    fn get(&self, name: &str) -> Result<Option<String>>;
}

/// Lets a worker take over from a dead one without waiting for its lease to run out.
pub trait Workers: Send + Sync {
    /// This process's name on the leases that it holds.
    fn own_name(&self) -> &str;

    /// Whether that worker is known to have ended. A backend that cannot tell says no.
    fn has_ended(&self, name: &str) -> bool;
}
