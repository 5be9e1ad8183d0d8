//! Fills the mirror from the network, from files or from the demo's sample, and exports it.
//!
//! [`providers`] has a file for each downloadable source. [`sync`], [`import`] and [`export`] hold
//! what the sources share.

pub mod bundle;
pub mod demo;
pub mod export;
pub mod import;
pub mod providers;
pub mod registry;
pub mod sync;
