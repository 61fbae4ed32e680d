//! Jobs, credentials and limits of the fetch step, through a manifest and a mock on loopback.

pub mod rig;
