//! The release that is part of a distribution's ecosystem.

use std::{fmt, str::FromStr};

const MAX_BYTES: usize = 40;

/// The `12` of `Debian:12`, or the `22.04:LTS` of `Ubuntu:22.04:LTS`. The text is held inline and
/// padded with zeros, so that an ecosystem stays `Copy`. Releases sort as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DistributionRelease([u8; MAX_BYTES]);

/// The text is empty or too long to be a release.
#[derive(Debug, thiserror::Error)]
#[error("a release has between 1 and {MAX_BYTES} bytes")]
pub struct InvalidRelease;

impl FromStr for DistributionRelease {
    type Err = InvalidRelease;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !(1..=MAX_BYTES).contains(&text.len()) {
            return Err(InvalidRelease);
        }
        let mut bytes = [0; MAX_BYTES];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Ok(Self(bytes))
    }
}

impl fmt::Display for DistributionRelease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0).trim_end_matches('\0'))
    }
}
