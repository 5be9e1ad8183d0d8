//! Language packages: their ecosystems, versions and OSV advisories. No I/O.

mod advisory;
mod ecosystem;
mod purl;
mod ranges;
mod release;

pub use advisory::Advisory;
pub use ecosystem::Ecosystem;
pub use purl::{Kind, Purl};
pub use ranges::Ranges;
pub use release::Release;
