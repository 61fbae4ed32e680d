//! The real template and the real functions, on an AWS emulator that enforces IAM. `make test` sets that up.

mod contract;
mod deployment;
mod emulator;
mod fetching;
mod inbox;
mod jobs;
mod offers;
mod stack;
#[allow(dead_code, reason = "shared with the local tests, which use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod tenant;
