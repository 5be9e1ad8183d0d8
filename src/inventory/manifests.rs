//! Files that list dependencies but are not read, so that a folder with one does not pass as clean. It blocks.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use super::{Members, files::read_text, items, json};

const NODE_LOCKS: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"];
const PYTHON_LOCKS: &[&str] = &["poetry.lock", "uv.lock", "requirements.txt"];
/// By how their names end, each with the lock files that would stand for it.
const MANIFESTS: [(&str, &[&str]); 14] = [
    ("/package.json", NODE_LOCKS),
    ("/Cargo.toml", &["Cargo.lock"]),
    ("/pyproject.toml", PYTHON_LOCKS),
    ("/setup.py", PYTHON_LOCKS),
    ("/requirements.in", PYTHON_LOCKS),
    ("/Pipfile", &["Pipfile.lock", "requirements.txt"]),
    ("/build.gradle", &["gradle.lockfile"]),
    ("/build.gradle.kts", &["gradle.lockfile"]),
    ("/Gemfile", &["Gemfile.lock"]),
    ("/composer.json", &["composer.lock"]),
    ("/pubspec.yaml", &["pubspec.lock"]),
    ("/mix.exs", &["mix.lock"]),
    (".csproj", &["packages.lock.json"]),
    (".fsproj", &["packages.lock.json"]),
];
const NEVER_COVERED: [&str; 16] = [
    "pom.xml",
    "build.sbt",
    "Gemfile.lock",
    "composer.lock",
    "Pipfile.lock",
    "pdm.lock",
    "pylock.toml",
    "packages.lock.json",
    "pubspec.lock",
    "mix.lock",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "conan.lock",
    "Podfile.lock",
    "Package.resolved",
];

/// `top` is the folder that is being scanned.
pub fn is_left_unread(file: &Path, top: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let Some((_, locks)) = MANIFESTS.iter().find(|(end, _)| format!("/{name}").ends_with(end)) else {
        return NEVER_COVERED.contains(&&*name);
    };
    let (own, text) = (file.parent().unwrap_or(top), read_text(file).unwrap_or_default());
    // Some only say how the files beside them are loaded.
    let lists_nothing = name == "package.json" && text.contains('}') && !text.contains("ependencies\"");
    let mut above = own.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    !lists_nothing
        && !locks.iter().any(|lock| own.join(lock).exists())
        && !above.any(|folder| locks.iter().any(|lock| has_member(folder, lock, own, &text)))
}

/// Whether the lock file of a folder above is that of a workspace with this manifest in it.
fn has_member(folder: &Path, lock: &str, member: &Path, manifest: &str) -> bool {
    let Ok(text) = read_text(&folder.join(lock)) else { return false };
    let path = member.strip_prefix(folder).unwrap_or(member).to_string_lossy().replace('\\', "/");
    match lock {
        "Cargo.lock" => {
            let name = manifest
                .parse::<toml::Table>()
                .ok()
                .and_then(|table| Some(table.get("package")?.get("name")?.as_str()?.to_owned()));
            name.is_some_and(|name| text.contains(&format!("name = \"{name}\"\n")))
        }
        // Version 1 does not list the members.
        "yarn.lock" if !text.contains("__metadata:") => {
            let root: Value = read_text(&folder.join("package.json")).and_then(|root| json(&root)).unwrap_or_default();
            let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
            let patterns = items(root["workspaces"].get("packages").unwrap_or(&root["workspaces"])).iter();
            let mut patterns = patterns.filter_map(|pattern| {
                Pattern::new(pattern.as_str()?.trim_start_matches("./").trim_end_matches('/')).ok()
            });
            patterns.any(|pattern| pattern.matches_with(&path, options))
        }
        "yarn.lock" => text.contains(&format!("workspace:{path}\"")),
        "pnpm-lock.yaml" => text
            .split("\nimporters:")
            .skip(1)
            .filter_map(|rest| rest.split("\npackages:").next())
            .any(|importers| importers.contains(&format!("\n  {path}:"))),
        "poetry.lock" | "uv.lock" => {
            ["url", "editable", "virtual", "directory"].iter().any(|key| text.contains(&format!("{key} = \"{path}\"")))
        }
        _ => json::<Members>(&text).is_ok_and(|lock| {
            lock.get("packages").is_some_and(|all| json::<Members>(all.get()).is_ok_and(|all| all.contains_key(&path)))
        }),
    }
}
