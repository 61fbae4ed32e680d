use std::time::Duration;

use crate::{Error, Result};

/// SQS's longest delay.
pub const MAX_DELAY: Duration = Duration::from_secs(900);
/// A message that was received this often and never acknowledged moves to [`Queue::DeadLetter`].
pub const MAX_RECEIVES: u32 = 5;
const MAX_MESSAGE_BYTES: usize = 1024 * 1024;

/// One for each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    /// Other systems send their commands here. It carries no job's message.
    Intake,
    Fetch,
    Inbox,
    Parse,
    Observe,
    Match,
    DeadLetter,
}

impl Queue {
    pub const ALL: [Self; 7] =
        [Self::Intake, Self::Fetch, Self::Inbox, Self::Parse, Self::Observe, Self::Match, Self::DeadLetter];

    pub fn name(self) -> &'static str {
        match self {
            Self::Intake => "intake",
            Self::Fetch => "fetch",
            Self::Inbox => "inbox",
            Self::Parse => "parse",
            Self::Observe => "observe",
            Self::Match => "match",
            Self::DeadLetter => "dead-letter",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub body: String,
    pub receipt: String,
}

/// Messages arrive at least once, in any order.
pub trait Queues: Send + Sync {
    /// `delay` counts in whole seconds, rounded up.
    fn send(&self, queue: Queue, body: &str, delay: Duration) -> Result<()>;

    /// Takes a message, if one is ready, and hides it from other receivers for `hidden_for`.
    fn receive(&self, queue: Queue, hidden_for: Duration) -> Result<Option<Delivery>>;

    fn acknowledge(&self, queue: Queue, delivery: &Delivery) -> Result<()>;
}

pub fn check_message(body: &str, delay: Duration) -> Result<()> {
    let is_refused = |c: char| c < ' ' && !matches!(c, '\t' | '\n' | '\r');
    if body.is_empty() || body.len() > MAX_MESSAGE_BYTES || body.contains(is_refused) || delay > MAX_DELAY {
        return Err(Error::Invalid("a message holds up to 1 MiB of text and waits at most 15 minutes".into()));
    }
    Ok(())
}
