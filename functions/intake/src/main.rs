//! Keeps each command that another system sends as a job, for the tenant that the queue is bound to.

use offerline_pipeline::Pipeline;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_commands(Pipeline::take_from_broker)
}
