//! The rows of the generated table of settings.

use std::ops::RangeInclusive;

use super::generated::settings::{SETTINGS, Setting};

/// A setting as the spec declares it.
pub struct Declared {
    pub name: &'static str,
    pub unset: &'static str,
    pub default: Option<u64>,
    pub range: Option<RangeInclusive<u64>>,
    /// Whether a `.env` that was only found in the working directory may set it.
    pub any_env_file: bool,
}

impl Setting {
    pub fn name(self) -> &'static str {
        SETTINGS[self as usize].name
    }
}
