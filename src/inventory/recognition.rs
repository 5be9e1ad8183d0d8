//! What a file or a folder is to a scan, by its name and by how it starts. No I/O.

use super::{Format, requirements::looks_like_requirements};
use crate::model::Ecosystem::{self, Crates, Go, Npm, PyPi};

pub enum Role {
    /// A lock file or an SBOM. If it cannot be read, the scan fails.
    Inventory,
    /// It starts like an SBOM. It is named as not read if it turns out to be in no known format.
    MaybeSbom,
    /// It is named like a lock file. It is named as not read unless it is in a known format.
    MaybeLockFile,
    /// Pins for pip, which are read by themselves unless a requirements file includes them.
    Pins,
    /// It lists dependencies, which is no gap if another file accounts for them.
    Manifest(Manifest),
    /// A script with dependencies of its own, which uv locks in a file beside it.
    Script,
    /// It lists or holds dependencies, in a format that is not read.
    Unread,
}

#[derive(Clone, Copy)]
pub struct Manifest {
    /// That of the lock files which are read for it.
    pub ecosystem: Option<Ecosystem>,
    /// Files that are read, or named, in its place. Their paths are from its folder.
    pub stand_ins: &'static [&'static str],
}

const NODE_LOCKS: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
];
const PYTHON_LOCKS: &[&str] = &[
    "poetry.lock",
    "uv.lock",
    "requirements.txt",
    "requirements.lock",
    "Pipfile.lock",
    "pdm.lock",
    "pylock.toml",
];
const GRADLE_BUILDS: &[&str] = &[
    "../build.gradle",
    "../build.gradle.kts",
    "../gradle.lockfile",
    "../settings.gradle",
    "../settings.gradle.kts",
];

/// In all these tables, names are in lower case and `*` stands for any text.
const MANIFESTS: [(&str, Option<Ecosystem>, &[&str]); 30] = [
    ("package.json", Some(Npm), NODE_LOCKS),
    ("cargo.toml", Some(Crates), &["Cargo.lock"]),
    ("pyproject.toml", Some(PyPi), PYTHON_LOCKS),
    ("setup.py", Some(PyPi), PYTHON_LOCKS),
    ("setup.cfg", Some(PyPi), PYTHON_LOCKS),
    ("pipfile", Some(PyPi), PYTHON_LOCKS),
    ("go.sum", Some(Go), &["go.mod"]),
    ("go.work", None, &[]),
    ("build.gradle", None, &["gradle.lockfile"]),
    ("build.gradle.kts", None, &["gradle.lockfile"]),
    ("*.versions.toml", None, GRADLE_BUILDS),
    ("verification-metadata.xml", None, GRADLE_BUILDS),
    ("gemfile", None, &["Gemfile.lock"]),
    ("gems.rb", None, &["gems.locked"]),
    ("*.gemspec", None, &["Gemfile.lock", "Gemfile"]),
    ("composer.json", None, &["composer.lock"]),
    ("pubspec.yaml", None, &["pubspec.lock"]),
    ("mix.exs", None, &["mix.lock"]),
    ("rebar.config", None, &["rebar.lock"]),
    ("*.csproj", None, &["packages.lock.json", "packages.config"]),
    ("*.fsproj", None, &["packages.lock.json", "packages.config"]),
    ("*.vbproj", None, &["packages.lock.json", "packages.config"]),
    ("paket.dependencies", None, &["paket.lock"]),
    ("package.swift", None, &["Package.resolved"]),
    ("podfile", None, &["Podfile.lock"]),
    ("cartfile", None, &["Cartfile.resolved"]),
    ("conanfile.txt", None, &["conan.lock"]),
    ("conanfile.py", None, &["conan.lock"]),
    (
        "*.cabal",
        None,
        &["cabal.project.freeze", "stack.yaml.lock"],
    ),
    ("deno.json*", None, &["deno.lock"]),
];

const UNREAD: [&str; 45] = [
    // Lists of dependencies.
    "*.deps.json",
    "*.resolved",
    "bower.json",
    "build.sbt",
    "cabal.project.freeze",
    "cpanfile",
    "cpanfile.snapshot",
    "deps.edn",
    "directory.packages.props",
    "glide.yaml",
    "godeps.json",
    "ivy.xml",
    "maven_install.json",
    "packages.*.config",
    "packages.config",
    "pom.xml",
    "project.assets.json",
    "project.clj",
    "pylock.*.toml",
    "pylock.toml",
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
/// Nearly every project has these. They only download the build tool.
const WRAPPER_JARS: [&str; 2] = ["gradle-wrapper.jar", "maven-wrapper.jar"];

/// Nearly every package manager names its lock file in one of these ways.
const LOCK_FILES: [&str; 9] = [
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

/// One of these is near the start of an SBOM, or of an attestation that may hold one.
const SBOM_MARKS: [&str; 12] = [
    "\"bomFormat\"",
    "cyclonedx.org/schema/bom",
    "\"spdxVersion\"",
    "\"SPDXID\"",
    "SPDXVersion:",
    "spdx.org/rdf/",
    "\"bom-ref\"",
    "\"payloadType\"",
    "\"dsseEnvelope\"",
    "in-toto.io/Statement",
    "\"artifactRelationships\"",
    "\"foundBy\"",
];

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name.strip_prefix(start).is_some_and(|name| {
            (0..=name.len()).any(|at| name.get(at..).is_some_and(|end| fits(rest, end)))
        }),
    }
}

fn fits_any(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, name))
}

/// `folder` is the name of the one that the file is in. `start` gives the start of its text, if that can be read.
pub fn role_of_file(
    name: &str,
    folder: &str,
    start: impl FnOnce() -> Option<String>,
) -> Option<Role> {
    let name = name.to_lowercase();
    // macOS keeps a file's attributes in one of these.
    if name.starts_with("._") || WRAPPER_JARS.contains(&&*name) {
        return None;
    }
    if Format::of_file(&name, folder).is_some() {
        return Some(if name.starts_with("constraints") {
            Role::Pins
        } else {
            Role::Inventory
        });
    }
    if let Some((_, ecosystem, stand_ins)) = MANIFESTS
        .into_iter()
        .find(|(pattern, ..)| fits(pattern, &name))
    {
        return Some(Role::Manifest(Manifest {
            ecosystem,
            stand_ins,
        }));
    }
    if is_pip_input(&name, folder) {
        return Some(Role::Manifest(Manifest {
            ecosystem: Some(PyPi),
            stand_ins: PYTHON_LOCKS,
        }));
    }
    if fits_any(&UNREAD, &name) {
        return Some(Role::Unread);
    }
    if fits_any(&LOCK_FILES, &name) {
        // A file that programs lock to take turns is empty, or has the number of a process.
        return start()
            .is_none_or(|start| start.contains(char::is_alphabetic))
            .then_some(Role::MaybeLockFile);
    }
    let is_named_as_sbom = name
        .split(['.', '-', '_'])
        .any(|word| ["bom", "sbom", "cdx", "spdx"].contains(&word));
    match name.rsplit_once('.')?.1 {
        "spdx" => Some(Role::Inventory),
        "json" | "jsonld" | "xml" if is_named_as_sbom => Some(Role::Inventory),
        "json" | "jsonl" | "jsonld" | "xml" | "rdf" | "att" | "sbom" | "cdx" | "sigstore" => {
            let start = start()?;
            SBOM_MARKS
                .iter()
                .any(|mark| start.contains(mark))
                .then_some(Role::MaybeSbom)
        }
        "txt" => looks_like_requirements(&start()?).then_some(Role::Pins),
        // PEP 723 lets a script list its dependencies in a comment.
        "py" => {
            let start = start()?;
            let lists_some =
                |line: &str| line.starts_with("# dependencies") && !line.contains("[]");
            (start.contains("# /// script") && start.lines().any(lists_some))
                .then_some(Role::Script)
        }
        "yaml" | "yml" => {
            let Some(start) = start() else {
                return name.starts_with("environment").then_some(Role::Unread);
            };
            let has = |key: &str| start.lines().any(|line| line.starts_with(key));
            let is_conda = has("dependencies:")
                && (has("channels:") || name.contains("env") || name.contains("conda"));
            (is_conda || has("spdxVersion:") || has("SPDXID:")).then_some(Role::Unread)
        }
        _ => None,
    }
}

/// What pip-compile makes a requirements file from.
pub fn is_pip_input(name: &str, folder: &str) -> bool {
    name.ends_with(".in") && (name.contains("requirements") || folder == "requirements")
}

pub enum FolderRole {
    /// It has nothing that the project depends on.
    Ignored,
    /// A package manager has installed packages there. It is a gap unless the lock files above it list them all.
    Installed(Ecosystem),
    /// A tool has filled it, if one of these files is beside it. That file is read or named in its place.
    MadeFrom(&'static [&'static str]),
}

pub fn role_of_folder(name: &str) -> Option<FolderRole> {
    Some(match name {
        ".git" | ".hg" | ".svn" | ".jj" | "__MACOSX" | "__pycache__" | ".mypy_cache" => {
            FolderRole::Ignored
        }
        // Pipelines keep their tools' caches in the project. Those hold every version that was ever downloaded.
        ".cache" | ".cargo" | ".m2" | ".npm" | ".rustup" | ".terraform" | ".vscode-test" => {
            FolderRole::Ignored
        }
        "node_modules" => FolderRole::Installed(Npm),
        "site-packages" | "dist-packages" => FolderRole::Installed(PyPi),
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
        ".yarn" | ".pnpm-store" | ".next" | ".nuxt" | ".output" | ".svelte-kit" | ".angular" => {
            FolderRole::MadeFrom(&["package.json"])
        }
        // `pip install --target` puts packages into a folder of any name.
        _ if name.ends_with(".dist-info") => FolderRole::Installed(PyPi),
        // setuptools writes this about the project itself.
        _ if name.ends_with(".egg-info") => FolderRole::Ignored,
        _ => return None,
    })
}
