//! Requests to NVD's API: one attempt, the allowance that all attempts share, and the cache of replies.

pub mod cache;
mod client;
mod failure;
pub mod limiter;
pub mod requests;

pub use client::Client;
pub use failure::{Failure, Retry};
pub use requests::Upstream;
