//! Fills the mirror from the network, from files or from the demo's sample, and writes it out again.

pub mod demo;
pub mod export;
pub mod import;
pub mod sync;
