//! Reads single lines of `pip list`, `npm ls` and `mvn dependency:list`.

use super::words::starts_like_a_version;
use crate::{
    inventory::{Component, Origin},
    model::Ecosystem,
};

/// The characters with which npm draws its tree.
const BRANCHES: [char; 11] = ['│', '├', '└', '─', '┬', '|', '+', '`', '\\', '-', ' '];
const COMPLAINT_STARTS: [&str; 4] = ["[ERROR]", "npm ERR!", "npm error", "ERROR:"];

/// Returns whether the line heads the output of `pip list`, which has only dashes under it.
pub fn is_pip_header(line: &str, next_line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next() == Some("Package")
        && words.next() == Some("Version")
        && next_line.trim_start().starts_with("--")
}

/// Reads a row of `pip list`. Its further columns have a path or a newer version.
pub fn pip_package(line: &str) -> Option<Component> {
    let mut words = line.split_whitespace();
    let name = words.next()?;
    let version = words.next().filter(|word| starts_like_a_version(word))?;
    let is_column = |word: &str| word.contains(['/', '\\']) || starts_like_a_version(word);
    let is_row = !version.ends_with([',', '.']) && words.next().is_none_or(is_column);
    is_row.then(|| Component::package(Ecosystem::PyPi, name, Some(version)))
}

/// Returns whether the line is one of those that Maven prints around its list. A line with more
/// colons may be a package that was not understood.
pub fn is_maven_progress(line: &str) -> bool {
    let has_coordinates = line.split(' ').any(|word| word.matches(':').count() >= 3);
    let is_download = line.starts_with("Download") && line.contains("://");
    // A verbose tree also shows the versions that lost to another, and are not used.
    let is_unused = line.contains("omitted for conflict");
    is_download
        || is_unused
        || (line.starts_with("[INFO]") && (!has_coordinates || line.contains(" --- ")))
}

/// Reads a branch of `npm ls`, such as `├─┬ express@4.17.1` or ``+-- a@npm:b@1.0.0 deduped``.
pub fn npm_package(line: &str) -> Option<Component> {
    let entry = line.trim_start_matches(BRANCHES);
    let branch = &line[..line.len() - entry.len()];
    if !branch.contains('─') && !branch.contains("--") {
        return None;
    }
    let (is_unmet, entry) = match entry.strip_prefix("UNMET DEPENDENCY ") {
        Some(wanted) => (true, wanted),
        None => (false, entry),
    };
    let (written, remark) = entry.split_once(' ').unwrap_or((entry, ""));
    let real = written
        .split_once("@npm:")
        .map_or(written, |(_, real)| real);
    let (name, version) = real.rsplit_once('@').filter(|(name, _)| !name.is_empty())?;
    let origin = if remark.contains("-> ") && !remark.contains("node_modules") {
        Origin::Own
    } else if remark.contains("(git") {
        Origin::Git
    } else {
        Origin::Registry
    };
    let version = Some(version).filter(|_| !is_unmet);
    Some(Component::package(Ecosystem::Npm, name, version).with_origin(origin))
}

pub fn is_complaint(line: &str) -> bool {
    COMPLAINT_STARTS.iter().any(|start| line.starts_with(start))
}

/// Returns whether the line is pip's notice about itself, or npm's about the project or about a
/// package that is rightly not installed.
pub fn names_nothing(line: &str) -> bool {
    let is_path = |text: &str| text.starts_with('/') || text.get(1..3) == Some(":\\");
    let is_npm_root = match line.split_once(' ') {
        Some((project, path)) => project.contains('@') && is_path(path),
        None => is_path(line) && !line.contains('.'),
    };
    is_npm_root
        || line.starts_with("[notice]")
        || line.ends_with("(empty)")
        || line.contains("UNMET OPTIONAL DEPENDENCY")
}
