//! Runs every minute, and sends a message for each job that is due or has lost its lease.

use serde::de::IgnoredAny;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve(|function, _: IgnoredAny| {
        function.pipeline.sweep_jobs()?;
        Ok(())
    })
}
