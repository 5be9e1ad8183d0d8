//! Decides who may call which tool, and keeps account of the calls: keys, scopes, daily limits,
//! activity and metrics.

pub mod access;
pub mod gateway;
pub mod keys;
pub mod metrics;
