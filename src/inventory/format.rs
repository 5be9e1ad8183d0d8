//! Tells the formats apart. A lock file's name decides its format, as it does for the package manager, so that
//! nothing inside the file can make it pass for another. Any other file is known by its content.

use std::{fmt, path::Path};

use serde_json::Value;

use super::{
    Inventory, Read, cyclonedx, go, gradle,
    limits::{MAX_COMPONENTS, check_lock_file, too_many},
    neighbours::Neighbours,
    npm, pnpm, requirements, spdx, spdx3, toml_locks,
    wrappers::unwrapped,
    xml, yarn,
};
use crate::model::Ecosystem;

const ACCEPTED: &str = "Use CycloneDX (JSON or XML), SPDX 2 (JSON or tag-value), SPDX 3, Cargo.lock, package-lock.json, \
    yarn.lock, pnpm-lock.yaml, poetry.lock, uv.lock, requirements.txt, go.mod or gradle.lockfile";

/// Why a file gave no inventory. It displays as what completes "it cannot be read:".
pub enum Refusal {
    UnknownFormat,
    Vex,
    /// An attestation of something else than an SBOM, such as how an image was built.
    OtherAttestation,
    Invalid(String),
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self::Invalid(problem)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownFormat => write!(f, "it is in no known format. {ACCEPTED}"),
            Self::Vex => f.write_str("it is a VEX document, and no inventory. Pass it with --vex"),
            Self::OtherAttestation => {
                f.write_str("it attests something else than an SBOM. Fetch the SBOM's attestation")
            }
            Self::Invalid(problem) => f.write_str(problem),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    CycloneDx,
    Spdx2,
    Spdx3,
    Cargo,
    Npm,
    Yarn,
    Pnpm,
    Poetry,
    Uv,
    Requirements,
    GoMod,
    Gradle,
}

const NAMES: [(Format, &str); 12] = [
    (Format::CycloneDx, "CycloneDX"),
    (Format::Spdx2, "SPDX 2"),
    (Format::Spdx3, "SPDX 3"),
    (Format::Cargo, "Cargo.lock"),
    (Format::Npm, "package-lock.json"),
    (Format::Yarn, "yarn.lock"),
    (Format::Pnpm, "pnpm-lock.yaml"),
    (Format::Poetry, "poetry.lock"),
    (Format::Uv, "uv.lock"),
    (Format::Requirements, "requirements.txt"),
    (Format::GoMod, "go.mod"),
    (Format::Gradle, "gradle.lockfile"),
];

fn has_line(text: &str, start: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), start)
        .any(|at| at == 0 || text.as_bytes()[at - 1] == b'\n')
}

impl Format {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// From [`Self::name`].
    pub fn named(name: &str) -> Option<Self> {
        NAMES
            .iter()
            .find(|(_, its)| *its == name)
            .map(|(format, _)| *format)
    }

    /// That of a lock file's packages. An SBOM has none of its own.
    pub(super) fn ecosystem(self) -> Option<Ecosystem> {
        match self {
            Self::CycloneDx | Self::Spdx2 | Self::Spdx3 => None,
            Self::Cargo => Some(Ecosystem::Crates),
            Self::Npm | Self::Yarn | Self::Pnpm => Some(Ecosystem::Npm),
            Self::Poetry | Self::Uv | Self::Requirements => Some(Ecosystem::PyPi),
            Self::GoMod => Some(Ecosystem::Go),
            Self::Gradle => Some(Ecosystem::Maven),
        }
    }

    /// The format of a lock file of this name, in a folder of that name.
    pub(super) fn of_file(name: &str, folder: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let is_for_pip = match name.rsplit_once('.') {
            Some((stem, "txt")) => {
                folder == "requirements"
                    || stem.contains("requirements")
                    || stem.starts_with("constraints")
            }
            Some((stem, "lock")) => stem.contains("requirements"),
            _ => false,
        };
        match NAMES
            .iter()
            .find(|(format, its)| format.ecosystem().is_some() && its.eq_ignore_ascii_case(&name))
        {
            Some((format, _)) => Some(*format),
            None if name == "npm-shrinkwrap.json" => Some(Self::Npm),
            None if name.ends_with(".lockfile") => Some(Self::Gradle),
            None => is_for_pip.then_some(Self::Requirements),
        }
    }

    pub(super) fn of_path(path: &Path) -> Option<Self> {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        Self::of_file(
            &path.file_name()?.to_string_lossy(),
            &folder.to_string_lossy(),
        )
    }

    fn of_lines(text: &str) -> Option<Self> {
        let has = |start| has_line(text, start);
        Some(match () {
            () if has("SPDXVersion:") => Self::Spdx2,
            () if has("lockfileVersion:") => Self::Pnpm,
            () if has("# yarn lockfile") || has("__metadata:") => Self::Yarn,
            () if has("content-hash = ") => Self::Poetry,
            () if has("[[package]]") && has("source = {") => Self::Uv,
            () if has("[[package]]")
                && (has("source = \"")
                    || has("# This file is automatically @generated by Cargo")) =>
            {
                Self::Cargo
            }
            () if has("module ") && (has("go ") || has("require")) => Self::GoMod,
            () if has("# This is a Gradle generated file") || has("empty=") && !has("empty==") => {
                Self::Gradle
            }
            () => return None,
        })
    }

    fn of_json(document: &Value) -> Option<Self> {
        let has = |key: &str| document.get(key).is_some();
        Some(match () {
            () if has("bomFormat") || has("specVersion") && has("components") => Self::CycloneDx,
            () if has("spdxVersion") || has("SPDXID") => Self::Spdx2,
            () if has("@graph") => Self::Spdx3,
            () => return None,
        })
    }
}

/// `by_name` is the format that the file's name gives it, if any.
pub fn parse(
    by_name: Option<Format>,
    text: &str,
    neighbours: &mut dyn Neighbours,
) -> Result<(Format, Inventory), Refusal> {
    if has_line(text, "<<<<<<< ") {
        return Err("it has an unresolved merge conflict".to_owned().into());
    }
    let (format, inventory) = match (by_name, text.trim_start().chars().next()) {
        // Only pip is content with an empty file.
        (Some(Format::Requirements), None) => (Format::Requirements, Inventory::default()),
        (_, None) => return Err("it is empty".to_owned().into()),
        (Some(format), _) => (format, read_as(format, text, neighbours)?),
        (None, Some('<')) => {
            let document = xml::as_cyclonedx_json(text)?.ok_or(Refusal::UnknownFormat)?;
            (Format::CycloneDx, cyclonedx::read(&document)?)
        }
        (None, Some('{')) if npm::is_lock_file(text) => {
            (Format::Npm, read_as(Format::Npm, text, neighbours)?)
        }
        (None, Some('{' | '[')) if is_json(text) => read_json(text)?,
        (None, _) => match Format::of_lines(text) {
            Some(format) => (format, read_as(format, text, neighbours)?),
            None => {
                let read = read_as(Format::Requirements, text, neighbours);
                (
                    Format::Requirements,
                    read.ok()
                        .filter(requirements::is_plausible)
                        .ok_or(Refusal::UnknownFormat)?,
                )
            }
        },
    };
    if inventory.components.len() > MAX_COMPONENTS {
        return Err(too_many(MAX_COMPONENTS, "components").into());
    }
    Ok((format, inventory))
}

/// TOML starts with a bracket too.
fn is_json(text: &str) -> bool {
    text.trim_start()
        .trim_start_matches('[')
        .trim_start()
        .starts_with('{')
}

/// For every format but those of [`read_json`] and XML.
fn read_as(format: Format, text: &str, neighbours: &mut dyn Neighbours) -> Read {
    if format == Format::Spdx2 {
        return spdx::read(&spdx::from_tag_value(text)?);
    }
    check_lock_file(
        text,
        matches!(format, Format::Cargo | Format::Poetry | Format::Uv),
    )?;
    match format {
        Format::Npm => npm::read(text),
        Format::Yarn => yarn::read(text, neighbours),
        Format::Pnpm => pnpm::read(text),
        Format::GoMod => go::read(text),
        Format::Gradle => gradle::read(text, neighbours.own_name()),
        Format::Requirements => requirements::read(text, neighbours),
        _ => toml_locks::read(format, text),
    }
}

/// Every SBOM in the text, however it is wrapped, as one inventory.
fn read_json(text: &str) -> Result<(Format, Inventory), Refusal> {
    let found = unwrapped(text)?;
    let mut all: Option<(Format, Inventory)> = None;
    let mut otherwise = if found.is_attested {
        Refusal::OtherAttestation
    } else {
        Refusal::UnknownFormat
    };
    for document in &found.documents {
        let format = Format::of_json(document);
        let read = match format {
            Some(Format::CycloneDx) => cyclonedx::read(document),
            Some(Format::Spdx2) => spdx::read(document).map_err(Refusal::Invalid),
            Some(_) => spdx3::read(document).map_err(Refusal::Invalid),
            None if document.get("statements").is_some() => Err(Refusal::Vex),
            // Beside an SBOM, a document that is not understood may be another one.
            None if !found.is_attested || document.get("artifacts").is_some() => {
                Err(Refusal::UnknownFormat)
            }
            None => continue,
        };
        match (read, &mut all) {
            (Ok(inventory), Some((_, earlier))) => earlier.absorb(inventory),
            (Ok(inventory), None) => all = format.map(|format| (format, inventory)),
            (Err(Refusal::Vex), _) => otherwise = Refusal::Vex,
            (Err(refusal), _) => return Err(refusal),
        }
    }
    let (format, mut inventory) = all.ok_or(otherwise)?;
    inventory.subjects.extend(found.subjects);
    Ok((format, inventory))
}
