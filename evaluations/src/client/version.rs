//! The versions of the Model Context Protocol.

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr, VariantNames};

/// A published version of the protocol. A newer one compares as greater.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
)]
#[serde(into = "&'static str")]
pub enum ProtocolVersion {
    #[strum(serialize = "2024-11-05")]
    V2024_11_05,
    #[strum(serialize = "2025-03-26")]
    V2025_03_26,
    #[strum(serialize = "2025-06-18")]
    V2025_06_18,
    #[strum(serialize = "2025-11-25")]
    V2025_11_25,
    #[strum(serialize = "2026-07-28")]
    V2026_07_28,
}

impl ProtocolVersion {
    /// The newest version that starts with `initialize`.
    pub const NEWEST_STATEFUL: Self = Self::V2025_11_25;
    /// The version that has no `initialize`. Every request names the version instead.
    pub const STATELESS: Self = Self::V2026_07_28;

    /// Returns the date by which the protocol names this version.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns whether this is [`Self::STATELESS`].
    pub fn is_stateless(self) -> bool {
        self == Self::STATELESS
    }

    /// Returns whether a server may send several messages as one array.
    pub fn allows_batches(self) -> bool {
        self == Self::V2025_03_26
    }

    /// Returns whether HTTP requests after `initialize` must name the version in a header.
    pub fn needs_version_header(self) -> bool {
        self >= Self::V2025_06_18
    }
}
