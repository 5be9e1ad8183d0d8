//! The NVD's API: typed queries out, pages of records in.

mod enrichment;
pub mod lean;
mod model;
pub mod page;
mod reply;
mod request;
pub mod rules;

pub use enrichment::{Enrichment, KevListing, kev_in_force};
pub use model::{Cve, Model};
pub use page::{Note, Page, Record, View};
pub use reply::{Reply, ReplyError};
pub use request::{Endpoint, Parameters, Query, Request, Rows, record_key};

/// NVD's terms of use ask that this notice be shown.
pub const NOTICE: &str =
    "This product uses the NVD API but is not endorsed or certified by the NVD.";
