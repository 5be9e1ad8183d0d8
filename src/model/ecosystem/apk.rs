//! The distributions whose packages apk installs.

use super::{
    AdvisoryNames, Distribution, PackageFormat, UpdateStream, distribution::leading_numbers,
};

pub(super) const ALPINE: Distribution = Distribution {
    label: "Alpine",
    ids: &["alpine", "alpinelinux"],
    purl_namespace: "alpine",
    format: PackageFormat::Apk,
    advisory_names: AdvisoryNames::Sources,
    // A snapshot of edge, such as `3.21.0_alpha20240807`, is no release.
    line_of: |version| leading_numbers(version, 2),
    stream_of: |release| {
        leading_numbers(release.trim_start_matches('v'), 2).map(UpdateStream::free)
    },
    osv_release: |line| format!("v{line}"),
    code_names: &[],
    lifecycle_name: "alpine-linux",
    ends: &[
        ("3.23", "2027-11-01"),
        ("3.22", "2027-05-01"),
        ("3.21", "2026-11-01"),
        ("3.20", "2026-04-01"),
        ("3.19", "2025-11-01"),
        ("3.18", "2025-05-09"),
    ],
    lists_unfixed_flaws: false,
    subscription: "",
    vendors: &[],
    upgrade_command: "apk upgrade --no-cache",
};

pub(super) const WOLFI: Distribution = Distribution {
    label: "Wolfi",
    ids: &["wolfi"],
    purl_namespace: "wolfi",
    advisory_names: AdvisoryNames::Either,
    line_of: |_| Some(String::new()),
    stream_of: |_| Some(UpdateStream::free("")),
    osv_release: str::to_owned,
    lifecycle_name: "wolfi",
    ends: &[],
    ..ALPINE
};

pub(super) const CHAINGUARD: Distribution = Distribution {
    label: "Chainguard",
    ids: &["chainguard"],
    purl_namespace: "chainguard",
    lifecycle_name: "chainguard",
    ..WOLFI
};
