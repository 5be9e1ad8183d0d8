//! Reads a root file system: its distribution, its package databases, and what else is installed in it.
//!
//! Each file is turned into a small [`Record`] as it passes, from a [`folder`] or from an image's
//! layer. A [`Root`] holds the records, and becomes the inventory once all are there.

mod apk;
mod dpkg;
pub mod folder;
mod ownership;
mod record;
mod root;
mod rpm;
#[cfg(test)]
mod tests;

pub use ownership::FileKey;
pub use record::{Record, is_package_database, is_wanted_by_name};
pub use root::Root;
