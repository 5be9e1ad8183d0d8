//! Makes requests to NVD's API.
//!
//! [`Upstream`] is the way in. It waits in the [`limiter`], sends attempts through the client, and
//! puts the replies into the [`cache`].

pub mod cache;
mod client;
mod failure;
pub mod limiter;
pub mod requests;

pub use client::Client;
pub use failure::{Failure, Retry};
pub use requests::Upstream;
