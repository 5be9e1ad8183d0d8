//! The rows of the generated table of settings.

use std::ops::RangeInclusive;

use super::generated::settings::{SETTINGS, Setting};

/// A setting as the spec declares it.
pub struct DeclaredSetting {
    /// The name of the environment variable.
    pub name: &'static str,
    /// What holds while the setting is not set, in words for people.
    pub unset: &'static str,
    /// The default of a setting that is a number.
    pub default: Option<u64>,
    /// The values that a number may have.
    pub range: Option<RangeInclusive<u64>>,
    /// Whether a `.env` that was only found in the working directory may set it.
    pub any_env_file: bool,
}

impl Setting {
    /// Returns the name of the setting's environment variable.
    pub fn name(self) -> &'static str {
        SETTINGS[self as usize].name
    }
}
