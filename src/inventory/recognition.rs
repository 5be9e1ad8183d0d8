//! Tells what a file or a folder is to a scan, by its name and by how it starts.

use super::{
    extractors::{self, Lists, conda, maven_tree, requirements::looks_like_requirements, workflow},
    lines::has_line,
    manifests::ManifestRule,
    pattern::FileName,
};
use crate::model::Ecosystem;

/// What a file in a scanned folder is.
pub enum FileRole {
    /// A lock file or an SBOM. If it cannot be read, the scan fails.
    Inventory,
    /// A file that starts like an SBOM. It is a gap if it turns out to be in no known format.
    MaybeSbom,
    /// A file that is named like a lock file. It is a gap unless it can be read.
    MaybeLockFile,
    /// Pins for pip, which are read by themselves unless a requirements file includes them.
    Pins,
    /// A list of dependencies. Unless another file accounts for them, it is read or is a gap.
    Manifest(&'static ManifestRule),
    /// Versions for the projects below it, which are read unless those account for them.
    SharedVersions(Option<Ecosystem>),
    /// A script with dependencies of its own, which uv locks in a file beside it.
    Script,
    /// A file that lists or holds dependencies, in a format that is not read.
    Unread,
}

/// What a folder inside a scanned folder is.
pub enum FolderRole {
    /// It has nothing that the project depends on.
    Ignored,
    /// A package manager has installed packages there. It is a gap unless the lock files above it
    /// list them all.
    Installed(Ecosystem),
    /// A tool has filled it, if one of these files is beside it. That file is read, or is a gap, in
    /// the folder's place.
    MadeFrom(&'static [&'static str]),
}

/// Files that are known to list or hold dependencies. They are gaps unless an extractor wants them.
const UNREAD_FILES: &[&str] = &[
    // Lists of dependencies.
    "*.deps.json",
    "*.resolved",
    "bower.json",
    "build.sbt",
    "cpanfile",
    "cpanfile.snapshot",
    "deps.edn",
    "glide.yaml",
    "godeps.json",
    "ivy.xml",
    "maven_install.json",
    "project.clj",
    "shrinkwrap.yaml",
    "vcpkg.json",
    "*.lockb",
    // SBOMs.
    "*.cdx.*.gz",
    "*.spdx*.gz",
    "*bom.*.gz",
    "*.syft.json",
    // Packages.
    "*.aar",
    "*.apk",
    "*.conda",
    "*.crate",
    "*.deb",
    "*.ear",
    "*.egg",
    "*.gem",
    "*.hpi",
    "*.jar",
    "*.jpi",
    "*.nupkg",
    "*.par",
    "*.pex",
    "*.phar",
    "*.rpm",
    "*.war",
    "*.whl",
];

/// Nearly every project has one of these. They only download the build tool.
const WRAPPER_JARS: &[&str] = &["gradle-wrapper.jar", "maven-wrapper.jar"];

/// Nearly every package manager names its lock file in one of these ways.
const LOCK_FILE_PATTERNS: &[&str] = &[
    "*.lock",
    "*.locked",
    "*lock.hcl",
    "*-lock.json",
    "*.lock.json",
    "*-lock.y*ml",
    "*.lock.y*ml",
    "*.lock.toml",
    "*requirements*.pip",
];

/// One of these is near the start of an attestation that may hold an SBOM, or of Syft's own format.
const OTHER_SBOM_MARKS: &[&str] = &[
    "\"payloadType\"",
    "\"dsseEnvelope\"",
    "in-toto.io/Statement",
    "\"artifactRelationships\"",
    "\"foundBy\"",
];

/// Returns what a file is, or `None` if it has nothing to do with dependencies. `read_start` is
/// called only if the name does not decide, and returns the start of the text if it can be read.
pub fn role_of_file(
    name: &FileName,
    read_start: impl FnOnce() -> Option<String>,
) -> Option<FileRole> {
    // macOS keeps a file's attributes in a file that starts with `._`.
    if name.lower_case.starts_with("._") || name.matches_any(WRAPPER_JARS) {
        return None;
    }
    if let Some(rule) = ManifestRule::for_file(name) {
        return Some(FileRole::Manifest(rule));
    }
    // Other tools than conda have an `environment.yml` too.
    if let Some((_, lock_file)) = extractors::lock_file_called(name)
        && !name.matches_any(conda::FILE_NAMES)
    {
        return Some(match lock_file.lists {
            Lists::SharedVersions => FileRole::SharedVersions(lock_file.ecosystem),
            _ if name.lower_case.starts_with("constraints") => FileRole::Pins,
            _ => FileRole::Inventory,
        });
    }
    if name.matches_any(UNREAD_FILES) {
        return Some(FileRole::Unread);
    }
    if name.matches_any(LOCK_FILE_PATTERNS) {
        // A file that programs lock to take turns is empty, or has the number of a process.
        let may_have_words = read_start().is_none_or(|start| start.contains(char::is_alphabetic));
        return may_have_words.then_some(FileRole::MaybeLockFile);
    }
    role_by_extension(&name.lower_case, read_start)
}

fn role_by_extension(name: &str, read_start: impl FnOnce() -> Option<String>) -> Option<FileRole> {
    let (_, extension) = name.rsplit_once('.')?;
    match extension {
        "spdx" => Some(FileRole::Inventory),
        "json" | "jsonld" | "xml" if is_named_as_sbom(name) => Some(FileRole::Inventory),
        "json" | "jsonl" | "jsonld" | "xml" | "rdf" | "att" | "sbom" | "cdx" | "sigstore" => {
            starts_like_sbom(&read_start()?).then_some(FileRole::MaybeSbom)
        }
        "txt" => match read_start()? {
            start if maven_tree::starts_like_tree(&start) => Some(FileRole::MaybeLockFile),
            start => looks_like_requirements(&start).then_some(FileRole::Pins),
        },
        "py" => has_inline_dependencies(&read_start()?).then_some(FileRole::Script),
        "yaml" | "yml" => match read_start() {
            Some(start) if is_conda_environment(name, &start) => {
                match conda::FILE_NAMES.contains(&name) {
                    true => Some(FileRole::Inventory),
                    false => Some(FileRole::MaybeLockFile),
                }
            }
            Some(start) if name.starts_with("action.") && workflow::sniff(&start) => {
                Some(FileRole::MaybeLockFile)
            }
            Some(start) => is_spdx_yaml(&start).then_some(FileRole::Unread),
            None => name.starts_with("environment").then_some(FileRole::Unread),
        },
        _ => None,
    }
}

fn is_named_as_sbom(name: &str) -> bool {
    name.split(['.', '-', '_'])
        .any(|word| matches!(word, "bom" | "sbom" | "cdx" | "spdx"))
}

fn starts_like_sbom(start: &str) -> bool {
    extractors::sboms()
        .flat_map(|(_, sbom)| sbom.marks)
        .chain(OTHER_SBOM_MARKS)
        .any(|mark| start.contains(mark))
}

/// Returns whether a Python script lists dependencies in a comment, as PEP 723 allows.
fn has_inline_dependencies(start: &str) -> bool {
    start.contains("# /// script")
        && start
            .lines()
            .any(|line| line.starts_with("# dependencies") && !line.contains("[]"))
}

fn is_conda_environment(name: &str, start: &str) -> bool {
    has_line(start, "dependencies:")
        && (has_line(start, "channels:") || name.contains("env") || name.contains("conda"))
}

fn is_spdx_yaml(start: &str) -> bool {
    has_line(start, "spdxVersion:") || has_line(start, "SPDXID:")
}

/// Returns what a folder with this name is, or `None` if it is an ordinary one.
pub fn role_of_folder(name: &str) -> Option<FolderRole> {
    Some(match name {
        ".git" | ".hg" | ".svn" | ".jj" | "__MACOSX" | "__pycache__" | ".mypy_cache" => {
            FolderRole::Ignored
        }
        // Pipelines keep their tools' caches in the project. Those hold every version that was
        // ever downloaded.
        ".cache" | ".cargo" | ".m2" | ".npm" | ".rustup" | ".terraform" | ".vscode-test" => {
            FolderRole::Ignored
        }
        "node_modules" => FolderRole::Installed(Ecosystem::Npm),
        "site-packages" | "dist-packages" => FolderRole::Installed(Ecosystem::PyPi),
        "vendor" => {
            FolderRole::MadeFrom(&["go.mod", "Cargo.lock", "composer.lock", "Gemfile.lock"])
        }
        "target" => FolderRole::MadeFrom(&["Cargo.toml", "Cargo.lock", "pom.xml", "build.sbt"]),
        ".gradle" => FolderRole::MadeFrom(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ]),
        "deps" | "_build" => FolderRole::MadeFrom(&["mix.exs"]),
        ".build" => FolderRole::MadeFrom(&["Package.swift"]),
        ".dart_tool" => FolderRole::MadeFrom(&["pubspec.yaml"]),
        ".stack-work" | "dist-newstyle" => {
            FolderRole::MadeFrom(&["stack.yaml", "cabal.project", "cabal.project.freeze"])
        }
        "renv" => FolderRole::MadeFrom(&["renv.lock"]),
        ".yarn" | ".pnpm-store" | ".next" | ".nuxt" | ".output" | ".svelte-kit" | ".angular" => {
            FolderRole::MadeFrom(&["package.json"])
        }
        // `pip install --target` puts packages into a folder of any name.
        _ if name.ends_with(".dist-info") => FolderRole::Installed(Ecosystem::PyPi),
        // setuptools writes this about the project itself.
        _ if name.ends_with(".egg-info") => FolderRole::Ignored,
        _ => return None,
    })
}
