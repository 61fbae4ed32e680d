//! Wildberries orders and sales.
