//! Parks the job of a message that kept failing, where an operator sees it.

use offerline_ports::Queue;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_queue(Queue::DeadLetter)
}
