//! How large an inventory may be. `docs/scan.md` states these limits.
//!
//! A parser's tree takes many times the memory of its text, so a limit on bytes is not enough.

use std::cell::Cell;

pub const MAX_FILE_BYTES: u64 = 512 << 20;
pub const MAX_LOCK_FILE_BYTES: usize = 64 << 20;
/// The limit on lines, list items and object members together.
pub const MAX_VALUES: usize = 5_000_000;
/// The limit on objects and lists together.
const MAX_CONTAINERS: usize = 2_000_000;
pub const MAX_COMPONENTS: usize = 500_000;

const TOO_MANY_CONTAINERS: LimitError = LimitError::TooMany {
    limit: MAX_CONTAINERS,
    what: "objects and lists",
};

/// The parts of SBOMs that no extractor uses. They are most of a large SBOM, so they are skipped
/// and not counted.
const UNUSED_SBOM_KEYS: &[&str] = &[
    "annotations",
    "checksums",
    "evidence",
    "externalReferences",
    "files",
    "hasExtractedLicensingInfos",
    "hashes",
    "licenseInfoFromFiles",
    "licenses",
    "properties",
    "verifiedUsing",
];

/// A file is past one of the limits.
#[derive(Debug, thiserror::Error)]
pub enum LimitError {
    #[error("it is over {} MB. Split it", MAX_FILE_BYTES >> 20)]
    FileSize,
    #[error(
        "it is over {} MB, which is more than a lock file may be. Split it",
        MAX_LOCK_FILE_BYTES >> 20
    )]
    LockFileSize,
    #[error("it has over {limit} {what}, which is more than a scan takes. Split it")]
    TooMany { limit: usize, what: &'static str },
}

/// The syntax of a lock file or a manifest, which decides how its size is estimated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
    Xml,
    /// YAML, or lines in a syntax of the format's own.
    Lines,
}

/// Returns whether the parsers skip the member or element of an SBOM that has this name.
pub fn is_unused_sbom_key(key: &str) -> bool {
    UNUSED_SBOM_KEYS.contains(&key)
}

/// Checks the text of a file whose parser cannot be given a limit, by counting its punctuation.
/// Punctuation inside strings counts too, which only errs on the high side.
pub fn check_lock_file(text: &str, syntax: Syntax) -> Result<(), LimitError> {
    if text.len() > MAX_LOCK_FILE_BYTES {
        return Err(LimitError::LockFileSize);
    }
    let bytes = text.as_bytes();
    if memchr::memchr3_iter(b'\n', b',', b'[', bytes).count() > MAX_VALUES {
        return Err(LimitError::TooMany {
            limit: MAX_VALUES,
            what: "lines and values",
        });
    }
    let containers = match syntax {
        // In TOML, every dot can open a table.
        Syntax::Toml => memchr::memchr3_iter(b'{', b'[', b'.', bytes).count(),
        // Nearly every element has two tags.
        Syntax::Xml => memchr::memchr_iter(b'<', bytes).count() / 2,
        Syntax::Json | Syntax::Lines => memchr::memchr2_iter(b'{', b'[', bytes).count(),
    };
    if containers > MAX_CONTAINERS {
        return Err(TOO_MANY_CONTAINERS);
    }
    Ok(())
}

/// Counts what a parser has kept of one file.
#[derive(Default)]
pub struct Budget {
    values: Cell<usize>,
    containers: Cell<usize>,
}

impl Budget {
    /// Counts one more value, and fails if the file is then past a limit.
    pub fn take_value(&self) -> Result<(), LimitError> {
        self.values.set(self.values.get() + 1);
        self.check()
    }

    /// Counts one more object or list, and fails if the file is then past a limit.
    pub fn take_container(&self) -> Result<(), LimitError> {
        self.containers.set(self.containers.get() + 1);
        self.check()
    }

    /// Fails if what has been counted is past a limit.
    pub fn check(&self) -> Result<(), LimitError> {
        if self.values.get() > MAX_VALUES {
            return Err(LimitError::TooMany {
                limit: MAX_VALUES,
                what: "values",
            });
        }
        if self.containers.get() > MAX_CONTAINERS {
            return Err(TOO_MANY_CONTAINERS);
        }
        Ok(())
    }
}
