//! Whether a flaw affects a version of a product or a package, and how much that matters.
//!
//! This layer does no I/O. [`check`] judges a product by NVD's records, and asks for them through
//! [`ProductIndex`]. [`AdvisoryRanges`] judges a package by an OSV advisory. [`Risk`] ranks what they find.

// From a typed name to the CVEs that concern it.
mod check;
pub mod index;
mod name;
mod resolve;

// What one CVE says about one product.
mod assigner;
mod claims;
mod condition;
mod configurations;
pub mod cpe;
mod edition;
mod fixes;
mod outcome;
mod platform;

// The versions of products, which follow no one standard.
mod installed;
mod range;
mod version;

// The versions of packages, which follow their ecosystem's rules.
mod osv;
mod release;
pub mod vers;

mod risk;

#[cfg(test)]
mod tests;

pub use check::{CheckedProduct, JudgedCve, ProductQuery, check};
pub use fixes::named_fixes;
pub use index::ProductIndex;
pub use installed::InstalledVersion;
pub use name::{
    AssignerName, Name, assigner_names, assigner_spellings, letters_of, lower_letter, name_key,
};
pub use osv::AdvisoryRanges;
pub use platform::Platforms;
pub use release::Release;
pub use risk::{Rank, Risk};
pub use version::Version;
