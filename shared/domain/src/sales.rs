//! Marketplace orders and sales.
