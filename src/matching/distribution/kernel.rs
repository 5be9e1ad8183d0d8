//! The packages of the kernel, which has more advisories than all other packages together.

use crate::model::Ecosystem;

const KERNEL: &str = "linux";
/// A package of the kernel with one of these in its name holds nothing that runs.
const HEADER_MARKS: [&str; 9] = [
    "headers", "libc-dev", "devel", "-doc", "kbuild", "compiler", "-source", "-syms", "-abi-",
];
/// These source packages start like a kernel's, and are none.
const OTHER_SOURCES: [&str; 4] = ["linux-atm", "linux-base", "linux-firmware", "linux-meta"];

/// Returns whether an installed package has only the kernel's headers, documents or build files.
pub fn is_kernel_headers(binary: &str) -> bool {
    (binary.starts_with("linux-") || binary.starts_with("kernel-"))
        && HEADER_MARKS.iter().any(|mark| binary.contains(mark))
}

/// Returns the source that advisories name for a signed kernel, such as `linux-aws` for
/// `linux-signed-aws`, and `None` for any other source.
pub fn unsigned_source(source: &str) -> Option<String> {
    let flavour = source.strip_prefix("linux-signed")?;
    let mut architectures = ["-amd64", "-arm64", "-i386"].iter();
    let flavour = architectures
        .find_map(|ending| flavour.strip_suffix(ending))
        .unwrap_or(flavour);
    Some(format!("{KERNEL}{flavour}"))
}

/// Returns the name under which a mirror indexes a package's advisories, and so is part of its
/// format. Each of Ubuntu's kernel advisories names a hundred flavours, which share one name.
pub fn indexed_name(ecosystem: Ecosystem, key: &str) -> &str {
    let is_flavour = ecosystem == Ecosystem::Ubuntu
        && key.starts_with("linux-")
        && !OTHER_SOURCES.iter().any(|other| key.starts_with(other));
    if is_flavour { KERNEL } else { key }
}
