//! Comparing, quoting and the supplier network.
