//! Marketplace orders and sales beside what the goods cost.
