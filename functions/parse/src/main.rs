//! Reads an archived payload and stages what differs from its stream's baseline.

use offerline_ports::Queue;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_queue(Queue::Parse)
}
