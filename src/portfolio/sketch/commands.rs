//! The shell commands that upgrade a package, for each package manager.

use crate::{
    inventory::{Extractor, PackageUpgrade},
    model::{Ecosystem, go_release},
};

const UNUSUAL_CHARACTERS: &str =
    "# Its name or version has unusual characters, so make this change by hand.";

/// One upgrade of a package in one file.
pub(super) struct PackageEdit<'a> {
    pub name: &'a str,
    pub ecosystem: Option<Ecosystem>,
    pub file_format: Option<&'static Extractor>,
    pub from: &'a str,
    pub to: &'a str,
    /// Whether the upgrade leaves the release line.
    pub is_major: bool,
    /// Whether the package is a direct dependency, which is assumed if the file does not say.
    pub is_direct: bool,
    pub is_for_development: bool,
}

impl PackageEdit<'_> {
    /// Returns lines for a POSIX shell in the file's folder. A line that starts with `#` is for a
    /// person.
    pub fn commands(&self) -> Vec<String> {
        if ![self.name, self.from, self.to]
            .into_iter()
            .all(is_shell_safe)
        {
            return vec![UNUSUAL_CHARACTERS.to_owned()];
        }
        let mut commands = self
            .commands_for_lock_file()
            .unwrap_or_else(|| self.commands_for_ecosystem());
        if self.file_format.is_some_and(Extractor::is_sbom) {
            commands.push("# Then make the SBOM again.".to_owned());
        }
        commands
    }

    /// Returns the commands for a file that belongs to another package manager than its
    /// ecosystem's usual one, and `None` for any other file.
    fn commands_for_lock_file(&self) -> Option<Vec<String>> {
        self.file_format?.upgrade_commands(&PackageUpgrade {
            name: self.name,
            to: self.to,
            is_direct: self.is_direct,
        })
    }

    /// Returns the commands for the ecosystem's usual package manager.
    fn commands_for_ecosystem(&self) -> Vec<String> {
        let Self { name, to, .. } = self;
        match self.ecosystem {
            Some(Ecosystem::Crates) => self.cargo_commands(),
            Some(Ecosystem::Npm) => self.npm_commands(),
            Some(Ecosystem::Go) => self.go_commands(),
            Some(Ecosystem::Maven) => self.maven_commands(),
            Some(Ecosystem::PyPi) => vec![
                self.by_hand("the requirements"),
                format!("pip install {name}=={to}"),
            ],
            Some(Ecosystem::RubyGems) => vec![
                self.by_hand("the Gemfile"),
                format!("bundle update --conservative {name}"),
            ],
            Some(Ecosystem::NuGet) => vec![format!("dotnet add package {name} --version {to}")],
            // Without these words, Composer and pub would move the package to what is deployed.
            Some(Ecosystem::Packagist) if self.is_for_development => {
                vec![format!("composer require --dev {name}:{to}")]
            }
            Some(Ecosystem::Pub) if self.is_for_development => {
                vec![format!("dart pub add dev:{name}:{to}")]
            }
            Some(Ecosystem::Packagist) => vec![format!("composer require {name}:{to}")],
            Some(Ecosystem::Pub) if self.is_direct => vec![format!("dart pub add {name}:{to}")],
            Some(Ecosystem::Pub) => vec![format!("dart pub upgrade {name}")],
            Some(Ecosystem::Hex) => {
                vec![self.by_hand("mix.exs"), format!("mix deps.update {name}")]
            }
            Some(Ecosystem::Cran) => vec![format!(
                "Rscript -e 'renv::install(\"{name}@{to}\"); renv::snapshot()'"
            )],
            Some(Ecosystem::Hackage) => vec![
                self.by_hand("the freeze file"),
                format!("cabal freeze --constraint='{name} =={to}'"),
            ],
            Some(Ecosystem::Swift) => {
                let identity = name.rsplit('/').next().unwrap_or(name);
                vec![
                    self.by_hand("Package.swift"),
                    format!("swift package update {identity}"),
                ]
            }
            Some(Ecosystem::GitHubActions) => vec![
                self.by_hand("the lines that this lists, by the tag or by its commit"),
                format!("grep -rn '{name}' ."),
            ],
            _ => vec![self.by_hand("the build")],
        }
    }

    fn cargo_commands(&self) -> Vec<String> {
        let Self { name, from, to, .. } = self;
        if !self.is_major {
            return vec![format!(
                "cargo update --package {name}@{from} --precise {to}"
            )];
        }
        if self.is_direct {
            return vec![format!("cargo add {name}@{to}")];
        }
        vec![
            format!("# Upgrade what needs {name} to a release that takes {to}. This lists them:"),
            format!("cargo tree --invert {name}@{from}"),
        ]
    }

    fn npm_commands(&self) -> Vec<String> {
        let Self { name, from, to, .. } = self;
        if self.is_direct {
            return vec![format!("npm install {name}@{to}")];
        }
        vec![
            format!("npm update {name}"),
            format!(
                "# If it stays below {to}, add \"{name}@{from}\": \"{to}\" to overrides in \
                 package.json."
            ),
        ]
    }

    fn go_commands(&self) -> Vec<String> {
        let Self { name, to, .. } = self;
        if Ecosystem::Go.is_go_itself(name) {
            let toolchain = go_release::as_toolchain_name(to);
            return vec![format!("go get toolchain@{toolchain}")];
        }
        vec![format!("go get {name}@v{to}"), "go mod tidy".to_owned()]
    }

    fn maven_commands(&self) -> Vec<String> {
        let Self { name, to, .. } = self;
        if !self.is_direct {
            return vec![self.by_hand("dependencyManagement in pom.xml")];
        }
        vec![format!(
            "mvn versions:use-dep-version -Dincludes={name} -DdepVersion={to} -DforceVersion=true"
        )]
    }

    /// Returns a comment that asks a person to set the new version in `place`.
    fn by_hand(&self, place: &str) -> String {
        format!("# Set {} to {} in {place}.", self.name, self.to)
    }
}

/// Whether the text needs no quoting in any shell, and cannot be taken for an option.
fn is_shell_safe(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '@')
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "@._/:+-".contains(character))
}
