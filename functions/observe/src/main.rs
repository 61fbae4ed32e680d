//! Commits a staged run, publishes its history, and cleans up after it.

use offerline_ports::Queue;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_queue(Queue::Observe)
}
