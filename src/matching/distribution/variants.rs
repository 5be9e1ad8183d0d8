//! Tells apart the builds of one package that a release has side by side, by marks in their versions.

use super::Build;
use crate::{
    matching::Release,
    model::{Advisory, Ecosystem, System, ecosystem::PackageFormat},
};

/// An rpm that is part of a module has this in its release.
const MODULE_MARK: &str = ".module";
/// Rocky Linux files the kernel of its cloud group under the ordinary release.
const CLOUD_MARK: &str = ".cloud.";
/// Other repositories put these into the versions of their deb packages. Ubuntu's FIPS builds and
/// Debian's backports have other fixes than the ordinary advisories name, too.
const THIRD_PARTY_MARKS: [&str; 9] = [
    "pgdg",
    "ppa",
    "nodesource",
    "sury",
    "+maria",
    "~debian.",
    "~ubuntu.",
    "~bpo",
    "fips",
];

/// Whether a fix is for the variant of a package that is installed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Other,
    Unclear,
    Same,
}

/// Says whether an advisory's `fix` is for the variant that `build` is of. A fix for the module
/// `perl:5.32` says nothing about perl 5.26.
pub(super) fn fit_of_fix(fix: &Release, advisory: &Advisory, build: &Build) -> Fit {
    let installed = &build.version.text;
    let differs_in = |mark| fix.text.contains(mark) != installed.contains(mark);
    if differs_in(MODULE_MARK) || differs_in(CLOUD_MARK) {
        return Fit::Other;
    }
    if !installed.contains(MODULE_MARK) {
        return Fit::Same;
    }
    // A summary is such as "Important: nodejs:18 security update".
    let words = advisory.description().split([' ', ',']);
    let streams: Vec<(&str, &str)> = words
        .filter_map(|word| word.split_once(':'))
        .filter(|(_, stream)| !stream.is_empty())
        .collect();
    if let Some(own) = build
        .module
        .as_ref()
        .and_then(|label| label.split_once(':'))
        && streams.iter().any(|(name, _)| *name == own.0)
    {
        return fit_if(streams.contains(&own));
    }
    // A module's main package has the stream's name at the start of its version.
    if let Some((_, stream)) = streams
        .iter()
        .find(|(_, stream)| starts_with(&fix.text, stream))
    {
        return fit_if(starts_with(installed, stream));
    }
    if numbers(&fix.text).take(2).eq(numbers(installed).take(2)) {
        Fit::Same
    } else {
        Fit::Unclear
    }
}

fn fit_if(is_same: bool) -> Fit {
    if is_same { Fit::Same } else { Fit::Other }
}

/// Returns the parts of the upstream version, without the epoch and the release.
fn numbers(version: &str) -> impl Iterator<Item = &str> {
    super::sources::upstream_part(version).split('.')
}

fn starts_with(version: &str, stream: &str) -> bool {
    let mut numbers = numbers(version);
    stream.split('.').all(|part| numbers.next() == Some(part))
}

/// Returns whether two versions are both builds of Ubuntu Pro, or of one point release of RHEL.
/// Only then does a version after a subscription's fix show that it has that fix.
pub(super) fn is_of_same_extension(fix: &Release, installed: &Release) -> bool {
    fn extension(version: &str) -> Option<&str> {
        let is_point_release = |word: &&str| word.starts_with("el") && word.contains('_');
        let of_pro = version.contains("esm").then_some("esm");
        of_pro.or_else(|| version.split('.').find(is_point_release))
    }
    extension(&fix.text).is_some_and(|own| extension(&installed.text) == Some(own))
}

/// Returns whether a version shows that the package is not one of the system's ordinary ones, as
/// nginx's own `1.25.3-1~bookworm` does.
pub fn is_third_party_version(system: &System, version: &str) -> bool {
    let distribution = system.distribution();
    let mut code_names = distribution.code_names.iter();
    distribution.format == PackageFormat::Deb
        && (THIRD_PARTY_MARKS.iter().any(|mark| version.contains(mark))
            || version.contains("ubuntu") && system.ecosystem() != Ecosystem::Ubuntu
            || code_names.any(|(name, _)| version.contains(&format!("~{name}"))))
}
