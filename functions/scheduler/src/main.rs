//! Runs every minute: starts what schedules say, and sends a message for each job that is due or has lost its lease.

use serde::de::IgnoredAny;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve(|function, _: IgnoredAny| {
        let ticked = function.pipeline.tick();
        function.pipeline.sweep_jobs()?;
        Ok(ticked?)
    })
}
