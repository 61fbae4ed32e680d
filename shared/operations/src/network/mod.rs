//! The supplier network, and what in it waits for a person.
