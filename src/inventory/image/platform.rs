//! The operating system and the processor that an image is for.

use std::{fmt, str::FromStr};

use serde::Deserialize;

use crate::inventory::component::truncated;

const MAX_CHARACTERS: usize = 40;
/// The names that `uname -m` prints, and those that images have.
const ARCHITECTURES: [(&str, &str); 4] = [
    ("x86_64", "amd64"),
    ("aarch64", "arm64"),
    ("i386", "386"),
    ("i686", "386"),
];

/// A platform such as `linux/arm64/v8`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ImagePlatform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("write a platform such as linux/arm64, or only arm64")]
pub struct InvalidPlatform;

impl FromStr for ImagePlatform {
    type Err = InvalidPlatform;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let parts: Vec<&str> = text.split('/').collect();
        let (os, architecture, variant) = match parts[..] {
            _ if parts.contains(&"") => return Err(InvalidPlatform),
            [architecture] => ("linux", architecture, None),
            [architecture @ ("arm" | "arm64"), variant] => ("linux", architecture, Some(variant)),
            [os, architecture] => (os, architecture, None),
            [os, architecture, variant] => (os, architecture, Some(variant)),
            _ => return Err(InvalidPlatform),
        };
        let renamed = ARCHITECTURES
            .iter()
            .find(|(printed, _)| *printed == architecture);
        Ok(Self {
            os: os.to_owned(),
            architecture: renamed.map_or(architecture, |(_, name)| name).to_owned(),
            variant: variant.map(str::to_owned),
        })
    }
}

impl ImagePlatform {
    /// Returns the platform whose image Docker would pull on this machine.
    pub(super) fn of_this_machine() -> Self {
        Self {
            os: "linux".to_owned(),
            architecture: if cfg!(target_arch = "aarch64") {
                "arm64"
            } else {
                "amd64"
            }
            .to_owned(),
            variant: None,
        }
    }

    pub(super) fn is_stated(&self) -> bool {
        !self.architecture.is_empty()
    }

    /// Returns whether it marks an attestation, which an index lists among the images.
    pub(super) fn is_of_attestation(&self) -> bool {
        self.architecture == "unknown"
    }

    /// Returns whether an image for `offered` is wanted. A variant counts only if both have one.
    pub(super) fn accepts(&self, offered: &Self) -> bool {
        let variants = self.variant.as_ref().zip(offered.variant.as_ref());
        self.os == offered.os
            && self.architecture == offered.architecture
            && variants.is_none_or(|(wanted, offered)| wanted == offered)
    }
}

impl fmt::Display for ImagePlatform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = format!("{}/{}", self.os, self.architecture);
        if let Some(variant) = &self.variant {
            text = format!("{text}/{variant}");
        }
        f.write_str(&truncated(&text, MAX_CHARACTERS))
    }
}
