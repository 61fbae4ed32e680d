//! Sessions that all workers of a credential share, with one login at a time.

use std::time::Duration;

use jiff::Timestamp;
use offerline_connectors::{Fault, Login, Session};
use offerline_domain::fetch::{Allowance, Budget};
use offerline_ports::{Error, Result};
use offerline_records::{SharedSession, Stored, get_or};

use super::host::Account;
use super::seal::Seal;

const MAX_REFRESH_MARGIN: Duration = Duration::from_secs(5 * 60);
const MAX_LIFE: Duration = Duration::from_secs(366 * 24 * 3600);
/// Longer than a login may take.
const LOGIN_LEASE: Duration = Duration::from_secs(3 * 60);
const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// How long a worker stays for another's login, before its job waits in the queue.
const PATIENCE: Duration = Duration::from_secs(3);

/// The session that a worker uses.
#[derive(Clone)]
pub struct HeldSession {
    name: String,
    pub token: String,
    sealed: String,
    refresh_at: Timestamp,
    /// This worker has just logged in, so a refusal is no expiry.
    pub is_fresh: bool,
}

enum Turn {
    Use(HeldSession),
    LogIn(Timestamp, Option<HeldSession>),
    AnotherLogsIn,
    NoLoginUntil(Timestamp),
}

impl Account<'_> {
    fn shared_session(&self, name: &str) -> Result<Stored<SharedSession>> {
        get_or(self.backend(), SharedSession { of: self.item(name), ..SharedSession::default() })
    }

    pub fn seal(&self) -> &Seal {
        self.seal.get_or_init(|| Seal::new(&self.secret, &format!("{}/{}", self.source.tenant, self.name)))
    }

    /// `held` is the one that this worker used last.
    pub fn session(
        &self,
        held: Option<HeldSession>,
        logins: (&str, Budget),
        login: &Login<'_>,
        has_made_wait: &mut bool,
    ) -> Result<HeldSession, Fault> {
        let clock = &self.backend().clock;
        if let Some(held) = held.filter(|held| held.name == logins.0 && clock.now() < held.refresh_at) {
            return Ok(held);
        }
        let give_up_at = clock.now() + PATIENCE;
        let until = loop {
            match self.take_turn(logins)? {
                Turn::Use(session) => return Ok(session),
                Turn::LogIn(at, ageing) => {
                    self.sleep_until(at);
                    return match (self.log_in(logins, login), ageing) {
                        (Err(Fault::Transient(_) | Fault::RateLimited(_)), Some(ageing)) => Ok(ageing),
                        (opened, _) => opened,
                    };
                }
                Turn::AnotherLogsIn if clock.now() < give_up_at => clock.sleep(LOOK_AGAIN),
                Turn::AnotherLogsIn => break clock.now() + PATIENCE,
                Turn::NoLoginUntil(until) => break until,
            }
        };
        *has_made_wait = true;
        Err(Fault::RateLimited(until))
    }

    /// A session that is due for its refresh still serves whoever cannot log in now.
    fn take_turn(&self, logins: (&str, Budget)) -> Result<Turn> {
        let (clock, workers) = (&self.backend().clock, &self.backend().workers);
        self.pipeline.jobs().transact(|outbox| {
            let (mut shared, now) = (self.shared_session(logins.0)?, clock.now());
            let valid = shared.sealed.clone().filter(|_| now < shared.expires_at).and_then(|sealed| {
                let token = self.seal().open(&sealed)?;
                Some(HeldSession {
                    name: logins.0.into(),
                    token,
                    sealed,
                    refresh_at: shared.refresh_at,
                    is_fresh: false,
                })
            });
            let is_taken = shared.logging_in.as_ref().is_some_and(|(by, until)| now < *until && !workers.has_ended(by));
            if is_taken || (valid.is_some() && now < shared.refresh_at) {
                return Ok(valid.map_or(Turn::AnotherLogsIn, Turn::Use));
            }
            Ok::<_, Error>(match self.book(&[logins], outbox)? {
                Ok(at) => {
                    shared.record.logging_in = Some((workers.own_name().into(), at + LOGIN_LEASE));
                    outbox.save(&shared);
                    Turn::LogIn(at, valid)
                }
                Err(until) => valid.map_or(Turn::NoLoginUntil(until), Turn::Use),
            })
        })
    }

    fn log_in(&self, logins @ (name, _): (&str, Budget), login: &Login<'_>) -> Result<HeldSession, Fault> {
        // Its life is counted from before the call, since the supplier's clock started somewhere within it.
        let asked_at = self.backend().clock.now();
        let opened = login(&self.pipeline.network, &self.secret).map(|Session { token, life }| {
            let (life, sealed) = (life.min(MAX_LIFE), self.seal().close(&token));
            let refresh_at = asked_at + (life - MAX_REFRESH_MARGIN.min(life / 10));
            (HeldSession { name: name.into(), token, sealed, refresh_at, is_fresh: true }, asked_at + life)
        });
        if let Err(Fault::RateLimited(until)) = opened {
            self.correct(logins, Allowance { remaining: None, closed_until: Some(until) })?;
        }
        self.change_session(name, |shared| {
            shared.logging_in = None;
            if let Ok((held, expires_at)) = &opened {
                (shared.sealed, shared.refresh_at) = (Some(held.sealed.clone()), held.refresh_at);
                shared.expires_at = *expires_at;
            }
            true
        })?;
        opened.map(|(held, _)| held)
    }

    /// Ends a session that the supplier refused, unless another worker has replaced it already.
    pub fn end_session(&self, refused: &HeldSession) -> Result<()> {
        self.change_session(&refused.name, |shared| shared.sealed.take_if(|it| *it == refused.sealed).is_some())
    }

    fn change_session(&self, name: &str, change: impl Fn(&mut SharedSession) -> bool) -> Result<()> {
        self.pipeline.jobs().transact(|outbox| {
            let mut shared = self.shared_session(name)?;
            if change(&mut shared.record) {
                outbox.save(&shared);
            }
            Ok(())
        })
    }
}
