//! What the program talks about: NVD's and OSV's records, ecosystems, package URLs, errors, and all
//! the types and tables that are generated from `spec/`. This layer does no I/O.

pub mod advisory;
mod advisory_id;
pub mod age;
pub mod catalog;
mod cwe;
pub mod ecosystem;
pub mod error;
pub mod exploit;
pub mod generated;
pub mod go_release;
pub mod guidance;
pub mod lifecycle;
pub mod nvd;
mod purl;
pub mod records;
pub mod settings;
mod severity;
mod side_catalog;
mod system;

pub use advisory::Advisory;
pub use advisory_id::AdvisoryId;
pub use ecosystem::Ecosystem;
pub use generated::enums::{Catalog, Gap, Priority, Severity, Verdict};
pub use purl::{Purl, PurlKind};
pub use system::{StatedSystem, System, UnknownSystem};
