//! What an offer costs the buyer.
