//! Language packages: their ecosystems, versions and OSV advisories. No I/O.

mod advisory;
mod ecosystem;
pub mod go_release;
mod purl;
mod ranges;
mod release;
pub mod vers;

pub use advisory::Advisory;
pub use ecosystem::Ecosystem;
pub use purl::{Kind, Purl};
pub use ranges::Ranges;
pub use release::Release;
