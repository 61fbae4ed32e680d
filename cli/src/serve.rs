//! One machine's stand-in for S3 events, EventBridge and Lambda's queue pollers.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use offerline_operations::Work;
use offerline_pipeline::Pipeline;
use offerline_ports::Queue;
use offerline_records::{Tenant, blob_names};

use crate::commands::print;
use crate::render;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const IDLE_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// Two at least, so that one large file does not hold up every other source.
const WORKERS: (usize, usize) = (2, 8);
/// A fetch mostly waits, so there are enough for urgent ones to start while every supplier is being synced.
const FETCHERS: usize = 64;

/// Runs until it is killed, which is safe at any moment.
pub fn serve(pipeline: &Pipeline, data: &Path, settle_seconds: u64, once: bool, json: bool) -> Result<()> {
    let queues = Work { here: true, matching: true }.queues();
    let settle = Duration::from_secs(settle_seconds);
    create_inboxes(pipeline, data)?;
    if once {
        // Files that arrived just before this are meant too.
        thread::sleep(settle);
        let swept = pipeline.sweep_settled_files(settle)?;
        pipeline.tick()?;
        pipeline.work_until_idle(&[queues, &[Queue::Fetch]].concat())?;
        return print(json, &swept[..], render::sweeps);
    }

    tracing::info!("watching {}/<tenant>/inbox/", offerline_local::drop_folder(data).display());
    let workers = thread::available_parallelism().map_or(0, usize::from).clamp(WORKERS.0, WORKERS.1);
    let may_look = Mutex::new(());
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| repeat(|| Ok(if pipeline.work_once(queues)? { Duration::ZERO } else { IDLE_PAUSE })));
        }
        for _ in 0..FETCHERS {
            scope.spawn(|| repeat(|| fetch_in_turn(pipeline, &may_look)));
        }
        let mut ticked_minute = None;
        repeat(|| {
            create_inboxes(pipeline, data)?;
            pipeline.sweep_settled_files(settle.max(Duration::from_nanos(1)))?;
            let minute = Some(pipeline.backend.clock.now().as_second() / 60);
            if minute != ticked_minute {
                pipeline.tick()?;
                // This needs no lease to run out, so what a killed process left is taken up at the start.
                pipeline.jobs().resend_startable(&Queue::ALL)?;
                ticked_minute = minute;
            }
            Ok(WATCH_INTERVAL)
        })
    })
}

/// Only one idle fetcher at a time looks at the queue.
fn fetch_in_turn(pipeline: &Pipeline, may_look: &Mutex<()>) -> Result<Duration> {
    let turn = may_look.lock().unwrap_or_else(PoisonError::into_inner);
    match pipeline.receive_message(Queue::Fetch)? {
        Some(delivery) => {
            drop(turn);
            pipeline.handle_delivery(Queue::Fetch, &delivery)?;
        }
        None => thread::sleep(IDLE_PAUSE),
    }
    Ok(Duration::ZERO)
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
