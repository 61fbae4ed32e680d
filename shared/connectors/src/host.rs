use std::io::Read;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use offerline_domain::fetch::{Allowance, Budget, PageNote};
use offerline_domain::{PayloadId, Text};
use offerline_network::Network;

use crate::{Fault, Secret};

pub struct Session {
    pub token: String,
    pub life: Duration,
}

/// Makes the call that opens a session.
pub type Login<'a> = dyn Fn(&Network, &Secret) -> Result<Session, Fault> + 'a;

/// A page in the archive.
#[derive(Clone, Debug)]
pub struct Page {
    pub id: PayloadId,
    pub size: u64,
    pub sha256: String,
}

/// What the fetch step does for a connector. Budgets and sessions belong to the credential, and all workers share them.
pub trait Host {
    fn now(&self) -> Timestamp;

    fn network(&self) -> &Network;

    /// Empty if the source has no credential.
    fn secret(&self) -> &Secret;

    /// Changes when the secret does, and may be stored.
    fn secret_mark(&self) -> u64;

    /// A folder on disk.
    fn scratch(&self) -> &Path;

    /// Takes one call from each budget, or from none and fails with `RateLimited`. It may sleep for a moment, so the
    /// call must follow at once: get the session first.
    fn spend(&mut self, budgets: &[(&str, Budget)]) -> Result<(), Fault>;

    /// Lets the supplier's own headers override a budget, for all workers.
    fn correct(&mut self, budget: (&str, Budget), allowance: Allowance) -> Result<(), Fault>;

    /// The token of the credential's session. If there is no fresh one, one worker logs in and the others wait.
    fn session(&mut self, logins: (&str, Budget), login: &Login<'_>) -> Result<String, Fault>;

    /// Streams a page into the archive and adds it to the next delivery. One above the tenant's limit on files is a
    /// permanent fault. If the step then finds it unparsable, the job's failure names it.
    fn archive(&mut self, note: PageNote, body: &mut dyn Read) -> Result<Page, Fault>;

    /// Keeps a page of this step out of the delivery, such as one that repeats the last.
    fn leave_out(&mut self, page: &Page);

    fn open(&self, page: &Page) -> Result<Box<dyn Read + Send>, Fault>;

    /// The supplier's SKUs that are not discontinued, in order. It first waits for this fetch's earlier deliveries to
    /// be applied, and fails with `RateLimited` until they are.
    fn known_skus(&mut self, after: Option<&str>, limit: usize) -> Result<Vec<Text>, Fault>;
}
