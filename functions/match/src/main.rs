//! Links a tenant's new offers to products.

use offerline_ports::Queue;

fn main() -> Result<(), offerline_lambda::Error> {
    offerline_lambda::serve_queue(Queue::Match)
}
