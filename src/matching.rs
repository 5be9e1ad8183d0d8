//! Whether a CVE affects a version of a product, and how much that matters. No I/O.

mod affected;
mod configurations;
pub mod cpe;
mod edition;
mod installed;
mod platform;
mod product;
mod range;
mod ranges;
mod release;
mod risk;
#[cfg(test)]
mod sweep;
mod verdict;
pub mod vers;
mod version;

pub use installed::Installed;
pub use platform::Platforms;
pub use product::{
    Name, Target, lower as lower_letter, name_key, names_of, short_vendor, spellings_of, squashed,
};
pub use ranges::Ranges;
pub use release::Release;
pub use risk::{Rank, Risk};
pub use verdict::{Claims, Finding, named_fixes, upgrade_to};
pub use version::Version;
