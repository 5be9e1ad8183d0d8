//! The distributions whose packages dpkg installs.

use super::{
    AdvisoryNames, Distribution, PackageFormat, UpdateStream,
    distribution::{leading_numbers, major_version, stream_of_major_version},
};

pub(super) const DEBIAN: Distribution = Distribution {
    label: "Debian",
    ids: &["debian"],
    purl_namespace: "debian",
    format: PackageFormat::Deb,
    advisory_names: AdvisoryNames::Sources,
    line_of: major_version,
    stream_of: stream_of_major_version,
    osv_release: str::to_owned,
    code_names: &[
        ("forky", "14"),
        ("trixie", "13"),
        ("bookworm", "12"),
        ("bullseye", "11"),
        ("buster", "10"),
        ("stretch", "9"),
        ("jessie", "8"),
        ("wheezy", "7"),
    ],
    lifecycle_name: "debian",
    // These are the ends of long-term support, which is free and whose advisories OSV has.
    ends: &[
        ("13", "2030-06-30"),
        ("12", "2028-06-30"),
        ("11", "2026-08-31"),
        ("10", "2024-06-30"),
        ("9", "2022-07-01"),
        ("8", "2020-06-30"),
    ],
    lists_unfixed_flaws: true,
    subscription: "",
    vendors: &[],
    upgrade_command: "apt-get update && apt-get dist-upgrade --yes",
};

pub(super) const UBUNTU: Distribution = Distribution {
    label: "Ubuntu",
    ids: &["ubuntu"],
    purl_namespace: "ubuntu",
    line_of: |version| leading_numbers(version, 2),
    stream_of: ubuntu_stream,
    osv_release: ubuntu_release,
    code_names: &[
        ("resolute", "26.04"),
        ("questing", "25.10"),
        ("plucky", "25.04"),
        ("oracular", "24.10"),
        ("noble", "24.04"),
        ("mantic", "23.10"),
        ("lunar", "23.04"),
        ("kinetic", "22.10"),
        ("jammy", "22.04"),
        ("focal", "20.04"),
        ("bionic", "18.04"),
        ("xenial", "16.04"),
        ("trusty", "14.04"),
    ],
    lifecycle_name: "ubuntu",
    ends: &[
        ("26.04", "2031-04-30"),
        ("25.10", "2026-07-31"),
        ("25.04", "2026-01-17"),
        ("24.10", "2025-07-10"),
        ("24.04", "2029-05-31"),
        ("23.10", "2024-07-12"),
        ("23.04", "2024-01-20"),
        ("22.10", "2023-07-20"),
        ("22.04", "2027-05-31"),
        ("21.10", "2022-07-14"),
        ("21.04", "2022-01-20"),
        ("20.10", "2021-07-22"),
        ("20.04", "2025-05-31"),
    ],
    subscription: "Ubuntu Pro",
    ..DEBIAN
};

/// Reads `22.04:LTS` or `Pro:22.04:LTS`. The FIPS, real-time and NVIDIA variants have builds of
/// their own.
fn ubuntu_stream(release: &str) -> Option<UpdateStream> {
    let of_pro = release.strip_prefix("Pro:");
    let version = of_pro.unwrap_or(release).trim_end_matches(":LTS");
    Some(UpdateStream {
        needs_subscription: of_pro.is_some(),
        ..UpdateStream::free(leading_numbers(version, 2)?)
    })
}

/// The April release of every even year has long-term support.
fn ubuntu_release(line: &str) -> String {
    let year = line.strip_suffix(".04").unwrap_or_default();
    let is_long_term = year.parse::<u32>().is_ok_and(|year| year % 2 == 0);
    format!("{line}{}", if is_long_term { ":LTS" } else { "" })
}
