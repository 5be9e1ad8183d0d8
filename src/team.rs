//! What makes the server a team's: keys, scopes, limits, activity and metrics.

pub mod access;
pub mod keys;
pub mod metrics;
