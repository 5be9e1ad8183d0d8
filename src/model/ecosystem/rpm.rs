//! The distributions whose packages rpm installs.

use super::{
    AdvisoryNames, Definition, Distribution, PackageFormat, UpdateStream,
    distribution::{leading_numbers, major_version, stream_of_major_version},
};

pub(super) const ALMALINUX: Distribution = Distribution {
    label: "AlmaLinux",
    ids: &["almalinux", "alma"],
    purl_namespace: "almalinux",
    format: PackageFormat::Rpm,
    advisory_names: AdvisoryNames::Binaries,
    line_of: major_version,
    stream_of: stream_of_major_version,
    osv_release: str::to_owned,
    code_names: &[],
    lifecycle_name: "almalinux",
    ends: &[
        ("10", "2035-05-31"),
        ("9", "2032-05-31"),
        ("8", "2029-03-01"),
    ],
    lists_unfixed_flaws: false,
    subscription: "",
    vendors: &["almalinux", "cloudlinux"],
    upgrade_command: "dnf upgrade --assumeyes",
};

pub(super) const ROCKY_LINUX: Distribution = Distribution {
    label: "Rocky Linux",
    ids: &["rocky", "rockylinux"],
    purl_namespace: "rocky",
    advisory_names: AdvisoryNames::Sources,
    lifecycle_name: "rocky-linux",
    ends: &[
        ("10", "2035-05-31"),
        ("9", "2032-05-31"),
        ("8", "2029-05-31"),
    ],
    vendors: &["rocky"],
    ..ALMALINUX
};

pub(super) const RED_HAT_DEFINITION: Definition = Definition {
    plain_version: without_architecture,
    ..Definition::of_distribution("Red Hat", &RED_HAT)
};

const RED_HAT: Distribution = Distribution {
    label: "RHEL",
    ids: &["rhel", "redhat", "redhatenterpriselinux"],
    purl_namespace: "redhat",
    advisory_names: AdvisoryNames::Both,
    stream_of: red_hat_stream,
    osv_release: |line| format!("enterprise_linux:{line}"),
    lifecycle_name: "rhel",
    ends: &[
        ("10", "2035-05-31"),
        ("9", "2032-05-31"),
        ("8", "2029-05-31"),
        ("7", "2024-06-30"),
    ],
    subscription: "Red Hat's extended support",
    vendors: &["red hat"],
    ..ALMALINUX
};

/// Reads the end of a CPE name, such as `enterprise_linux:9::appstream` or `rhel_eus:9.2::baseos`.
/// Products that run on RHEL, such as OpenShift, have other builds of the same packages.
fn red_hat_stream(cpe: &str) -> Option<UpdateStream> {
    let mut parts = cpe.split(':');
    let product = parts.next()?;
    let version = parts.next()?;
    let free = UpdateStream::free(major_version(version)?);
    let extension = product
        .strip_prefix("rhel_")
        .or_else(|| product.strip_prefix("enterprise_linux_"));
    match extension {
        None if product == "enterprise_linux" => Some(free),
        Some("eus" | "eus_long_life" | "aus" | "tus" | "e4s" | "els") => Some(UpdateStream {
            point_release: leading_numbers(version, 2),
            needs_subscription: true,
            ..free
        }),
        _ => None,
    }
}

/// Red Hat's early records end a version in the architecture, which would put it after the release
/// that has the fix.
fn without_architecture(version: &str) -> &str {
    const ARCHITECTURES: [&str; 8] = [
        "src", "noarch", "x86_64", "i686", "aarch64", "ppc64", "ppc64le", "s390x",
    ];
    match version.rsplit_once('.') {
        Some((rest, last)) if ARCHITECTURES.contains(&last) => rest,
        _ => version,
    }
}

pub(super) const AZURE_LINUX_DEFINITION: Definition = Definition {
    plain_version: without_epoch_or_tag,
    ..Definition::of_distribution("Azure Linux", &AZURE_LINUX)
};

const AZURE_LINUX: Distribution = Distribution {
    label: "Azure Linux",
    ids: &["azurelinux", "mariner", "cblmariner"],
    purl_namespace: "azure-linux",
    advisory_names: AdvisoryNames::Either,
    lifecycle_name: "azure-linux",
    ends: &[("2", "2025-07-31")],
    lists_unfixed_flaws: true,
    vendors: &["microsoft"],
    upgrade_command: "tdnf upgrade --assumeyes",
    ..ALMALINUX
};

/// Azure's records leave off the epoch and the `.azl3` or `.cm2`. With those, the last affected
/// release would read as a later one.
fn without_epoch_or_tag(version: &str) -> &str {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    let is_tag = |word: &str| matches!(word.trim_end_matches(char::is_numeric), "azl" | "cm");
    match version.rsplit_once('.') {
        Some((rest, last)) if is_tag(last) => rest,
        _ => version,
    }
}

pub(super) const SUSE: Distribution = Distribution {
    label: "SLES",
    ids: &["sles", "sled", "slessap", "suse", "suselinuxenterprise"],
    purl_namespace: "suse",
    advisory_names: AdvisoryNames::Sources,
    line_of: service_pack,
    stream_of: suse_stream,
    osv_release: |line| match line.split_once('.') {
        Some((major @ ("11" | "12" | "15"), "0")) => format!("Linux Enterprise Server {major}"),
        Some((major @ ("11" | "12" | "15"), pack)) => {
            format!("Linux Enterprise Server {major} SP{pack}")
        }
        _ => format!("Linux Enterprise Server {line}"),
    },
    lifecycle_name: "sles",
    ends: &[
        ("15.7", "2031-07-31"),
        ("15.6", "2025-12-31"),
        ("15.5", "2024-12-31"),
    ],
    subscription: "SUSE's LTSS",
    vendors: &["suse"],
    upgrade_command: "zypper --non-interactive update",
    ..ALMALINUX
};

/// Returns `15.5` for the fifth service pack of 15, and `15.0` for its first release.
fn service_pack(version: &str) -> Option<String> {
    leading_numbers(version, 2).or_else(|| Some(format!("{}.0", major_version(version)?)))
}

/// Reads a product's name, such as `Linux Enterprise Module for Basesystem 15 SP5`. A system does
/// not record which module a package came from, so all of a service pack's count.
fn suse_stream(product: &str) -> Option<UpdateStream> {
    let is_of_server = ["Linux Enterprise", "Package Hub"]
        .iter()
        .any(|start| product.starts_with(start));
    if !is_of_server || product.contains("Micro") || product.contains("Live Patching") {
        return None;
    }
    let from_number = &product[product.rfind(" 1")? + 1..];
    let (version, extension) = from_number.split_once('-').unwrap_or((from_number, ""));
    Some(UpdateStream {
        needs_subscription: !extension.is_empty(),
        ..UpdateStream::free(service_pack(&version.replace(" SP", "."))?)
    })
}

const TUMBLEWEED: &str = "Tumbleweed";

pub(super) const OPENSUSE: Distribution = Distribution {
    label: "openSUSE",
    ids: &["opensuse", "opensuseleap", "opensusetumbleweed"],
    purl_namespace: "opensuse",
    // Tumbleweed's version is the date of its snapshot.
    line_of: |version| match major_version(version) {
        Some(date) if date.len() == "YYYYMMDD".len() => Some(TUMBLEWEED.to_owned()),
        _ if version == TUMBLEWEED => Some(TUMBLEWEED.to_owned()),
        _ => leading_numbers(version, 2),
    },
    stream_of: |product| match product.strip_prefix("Leap ") {
        Some(version) => {
            leading_numbers(version.trim_end_matches(" NonFree"), 2).map(UpdateStream::free)
        }
        None => (product == TUMBLEWEED).then(|| UpdateStream::free(TUMBLEWEED)),
    },
    osv_release: |line| match line {
        TUMBLEWEED => TUMBLEWEED.to_owned(),
        _ => format!("Leap {line}"),
    },
    code_names: &[("tumbleweed", TUMBLEWEED)],
    lifecycle_name: "opensuse",
    // Leap 42 came before Leap 15.
    ends: &[
        ("15.6", "2026-04-30"),
        ("15.5", "2024-12-31"),
        ("42.3", "2019-07-01"),
        ("42.2", "2018-01-26"),
        ("42.1", "2017-05-17"),
    ],
    subscription: "",
    ..SUSE
};
