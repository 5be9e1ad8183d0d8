//! Compares product names and versions. No I/O.

pub mod cpe;
mod product;
mod version;

pub use product::{name_key, product_keys, vendor_keys};
pub use version::Version;
