//! Asks suppliers, within their limits, and archives what they answer. It is the only function that reads secrets.

use offerline_ports::Queue;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_queue(Queue::Fetch)
}
