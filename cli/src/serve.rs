//! One machine's stand-in for S3 events, EventBridge and Lambda's queue pollers.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use offerline_operations::Work;
use offerline_pipeline::Pipeline;
use offerline_records::{Tenant, blob_names};

use crate::commands::print;
use crate::render;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const TICKS_BETWEEN_RECOVERIES: u64 = 60;
const IDLE_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// Two at least, so that one large file does not hold up every other source.
const WORKERS: (usize, usize) = (2, 8);

/// Runs until it is killed, which is safe at any moment.
pub fn serve(pipeline: &Pipeline, data: &Path, settle_seconds: u64, once: bool, json: bool) -> Result<()> {
    let queues = Work { here: true, matching: true }.queues();
    let settle = Duration::from_secs(settle_seconds);
    create_inboxes(pipeline, data)?;
    if once {
        // Files that arrived just before this are meant too.
        thread::sleep(settle);
        let swept = pipeline.sweep_settled_files(settle)?;
        pipeline.work_until_idle(queues)?;
        return print(json, &swept[..], render::sweeps);
    }

    tracing::info!("watching {}/<tenant>/inbox/", offerline_local::drop_folder(data).display());
    let workers = thread::available_parallelism().map_or(0, usize::from).clamp(WORKERS.0, WORKERS.1);
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| repeat(|| Ok(if pipeline.work_once(queues)? { Duration::ZERO } else { IDLE_PAUSE })));
        }
        let mut ticks = 0_u64;
        repeat(|| {
            create_inboxes(pipeline, data)?;
            pipeline.sweep_settled_files(settle.max(Duration::from_nanos(1)))?;
            // This needs no lease to run out, so what a killed process left is taken up at the start.
            if ticks.is_multiple_of(TICKS_BETWEEN_RECOVERIES) {
                pipeline.jobs().resend_startable(queues)?;
            }
            ticks += 1;
            Ok(WATCH_INTERVAL)
        })
    })
}

/// Calls `step` for ever, pausing for as long as it says. A failure, such as a full disk, may pass.
fn repeat(mut step: impl FnMut() -> Result<Duration>) -> ! {
    loop {
        thread::sleep(step().unwrap_or_else(|error| {
            tracing::error!("{error:#}");
            PAUSE_AFTER_FAILURE
        }));
    }
}

fn create_inboxes(pipeline: &Pipeline, data: &Path) -> Result<()> {
    for tenant in Tenant::all(&pipeline.backend)? {
        let inbox = offerline_local::drop_folder(data).join(blob_names::inbox(&tenant.id));
        if let Err(error) = fs::create_dir_all(&inbox) {
            tracing::warn!(%error, "cannot create {}", inbox.display());
        }
    }
    Ok(())
}
