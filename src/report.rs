//! What a scan found: findings, gaps, the fix plan, and the formats that they are written in. This layer
//! does no I/O.

pub mod contents;
pub mod formats;
mod gap;
pub mod plan;

pub use contents::{Exposure, Flaw, Listing, Package, Report, Service, Use};
pub use plan::{ACCEPT, Identity, Planned};
use serde::{Deserialize, Serialize};

use crate::model::generated::records::ProfileService;

/// What to scan. A profile stores it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Targets {
    pub services: Vec<ProfileService>,
    pub vex: Vec<String>,
    /// Makes each file that is found a service of its own.
    #[serde(skip)]
    pub is_by_file: bool,
}
