//! Moving a file out of the inbox: a copy to a free name, and then a delete of that one version.

use offerline_jobs::{Next, Outbox};
use offerline_ports::{Error, Result};
use offerline_records::{Claim, Reservation, Run, RunStatus, Upload, get, get_or};
use serde_json::json;

use super::upload_of;
use crate::Pipeline;

/// With the date, a counter and the sidecar's ending, a name must fit a file system's 255 bytes.
const MAX_NAME_BYTES: usize = 200;
const SIDECAR_ENDING: &str = ".reason.json";
/// After this many the run's id is the counter, so that a name sent every minute does not cost ever more look-ups.
const MAX_COUNTER: u32 = 5;

impl Pipeline {
    pub(crate) fn file_away(&self, run: &Run, outbox: &mut Outbox<'_>) -> Result<Next> {
        let upload = upload_of(run)?;
        // The run may have been approved or superseded since it ended. Its first verdict is what the sender hears.
        let is_refused = matches!(run.status, RunStatus::Held | RunStatus::Rejected) || !run.tripped.is_empty();
        let folder = match run.status {
            _ if is_refused => format!("rejected/{}__", run.received_at.strftime("%Y-%m-%dT%H-%M-%SZ")),
            RunStatus::Duplicate => format!("duplicate/{}__", run.received_at.strftime("%F")),
            _ => format!("processed/{}__", run.received_at.strftime("%F")),
        };
        let target = self.reserve(run, &format!("{}/{folder}", run.tenant), upload.name())?;
        match self.backend.drop.copy(&upload.blob(), &target) {
            // An earlier attempt moved it, or a newer upload has taken its place.
            Ok(_) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        if is_refused {
            self.backend.drop.put(&format!("{target}{SIDECAR_ENDING}"), sidecar(run, upload).as_bytes())?;
        }
        self.backend.drop.delete(&upload.key, Some(&upload.version))?;

        let claim = get::<Claim>(&self.backend, &Claim::key_of(&run.tenant, &upload.key))?;
        if let Some(mut claim) = claim.filter(|claim| claim.run == run.id) {
            claim.record.filed = true;
            outbox.save(&claim);
        }
        Ok(Next::Done)
    }

    /// A key that nothing else has or will get, and the same one on every attempt.
    fn reserve(&self, run: &Run, prefix: &str, name: &str) -> Result<String> {
        let (stem, extension) =
            name.rfind('.').filter(|dot| name.len() - dot <= 8).map_or((name, ""), |dot| name.split_at(dot));
        let stem = &stem[..stem.floor_char_boundary(MAX_NAME_BYTES - 40)];
        self.jobs().transact(|outbox| {
            for counter in 1..=MAX_COUNTER {
                let suffix = if counter == 1 { String::new() } else { format!(" ({counter})") };
                let key = format!("{prefix}{stem}{suffix}{extension}");
                let wanted = get_or(&self.backend, Reservation { tenant: run.tenant.clone(), key, run: run.id })?;
                let is_free = wanted.unchanged == offerline_ports::Condition::Absent;
                if wanted.run == run.id && (!is_free || self.backend.drop.stat(&wanted.key)?.is_none()) {
                    outbox.save(&wanted);
                    return Ok(wanted.record.key);
                }
            }
            Ok(format!("{prefix}{stem} ({}){extension}", run.id))
        })
    }
}

fn sidecar(run: &Run, upload: &Upload) -> String {
    let report = json!({
        "file": upload.name(),
        "source": run.source,
        "run": run.id,
        "status": run.status,
        "reason": run.reasons.first().map(|reason| &reason.code),
        "reasons": run.reasons,
        "received_at": run.received_at,
    });
    format!("{report:#}\n")
}
