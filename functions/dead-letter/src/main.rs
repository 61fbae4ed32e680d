//! Parks the job of a message that kept failing, where an operator sees it.

use offerline_pipeline::Pipeline;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_commands(Pipeline::take_dead_letter)
}
