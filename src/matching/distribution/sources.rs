//! Works out the source package where only an installed package's name is known, as in the output of
//! `dpkg -l`. Most advisories name sources, so without this `libssl3` would have none.

use crate::{
    model::ecosystem::PackageFormat::{self, Apk, Deb, Rpm},
    text::words::distinct,
};

/// For each format and source, the names of installed packages that do not show it. A name also
/// stands for itself with a number after it, and a library's for itself with an ending such as `-dev`.
const SOURCES: &[(PackageFormat, &str, &[&str])] = &[
    (Deb, "apache2", &["apache", "httpd"]),
    (Deb, "bind9", &["bind", "dnsutils"]),
    (Deb, "bzip2", &["libbz"]),
    (Deb, "curl", &["libcurl"]),
    (
        Deb,
        "e2fsprogs",
        &["libcom-err", "libext2fs", "libss", "logsave"],
    ),
    (Deb, "expat", &["libexpat"]),
    (Deb, "freetype", &["libfreetype"]),
    (Deb, "glib2.0", &["libglib"]),
    (
        Deb,
        "glibc",
        &[
            "libc6",
            "libc-bin",
            "libc-dev-bin",
            "libc-l10n",
            "locales",
            "locales-all",
        ],
    ),
    (
        Deb,
        "gnupg2",
        &["gnupg", "gpg", "gpgv", "gpgconf", "gpgsm", "dirmngr"],
    ),
    (Deb, "gnutls28", &["libgnutls", "gnutls-bin"]),
    (
        Deb,
        "krb5",
        &["libkrb", "libkrb5support", "libk5crypto", "libgssapi-krb"],
    ),
    (
        Deb,
        "ncurses",
        &["libncurses", "libncursesw", "libtinfo", "ncurses"],
    ),
    (Deb, "nghttp2", &["libnghttp"]),
    (Deb, "nss", &["libnss3"]),
    (Deb, "openldap", &["libldap", "ldap-utils", "slapd"]),
    (
        Deb,
        "openssh",
        &[
            "openssh-client",
            "openssh-server",
            "openssh-sftp-server",
            "ssh",
        ],
    ),
    (Deb, "openssl", &["libssl1.1", "libssl3", "libssl-dev"]),
    (
        Deb,
        "pam",
        &["libpam0g", "libpam-modules", "libpam-runtime"],
    ),
    (Deb, "pcre2", &["libpcre2"]),
    (Deb, "perl", &["perl-base", "perl-modules", "libperl"]),
    (Deb, "shadow", &["login", "passwd", "uidmap"]),
    (Deb, "sqlite3", &["libsqlite3"]),
    (
        Deb,
        "systemd",
        &[
            "libsystemd",
            "libudev",
            "udev",
            "libpam-systemd",
            "libnss-systemd",
        ],
    ),
    (Deb, "tiff", &["libtiff"]),
    (
        Deb,
        "util-linux",
        &["bsdutils", "fdisk", "libblkid", "libfdisk", "libmount"],
    ),
    (
        Deb,
        "util-linux",
        &["libsmartcols", "libuuid1", "mount", "uuid-runtime"],
    ),
    (
        Deb,
        "vim",
        &["vim-common", "vim-runtime", "vim-tiny", "xxd"],
    ),
    (Deb, "xz-utils", &["liblzma"]),
    (Deb, "zlib", &["zlib1g"]),
    (Rpm, "curl", &["libcurl"]),
    (Rpm, "httpd", &["apache", "mod_ssl"]),
    (Rpm, "kernel", &["kernel-core", "kernel-modules"]),
    (
        Rpm,
        "util-linux",
        &[
            "libblkid",
            "libfdisk",
            "libmount",
            "libsmartcols",
            "libuuid",
        ],
    ),
    (Apk, "openssl", &["libcrypto", "libssl"]),
    (Apk, "busybox", &["ssl_client"]),
    (Apk, "curl", &["libcurl"]),
];

/// Packages that start with one of these words have only their language in common.
const LANGUAGES: [&str; 10] = [
    "python", "py", "ruby", "rubygem", "node", "golang", "php", "perl", "r", "fonts",
];

/// Returns the source of a well-known package.
pub fn known_source(format: PackageFormat, binary: &str) -> Option<&'static str> {
    // A cloud's flavour of the kernel has a source of its own, which its name does not tell.
    if format == Deb && binary.starts_with("linux-image-") && binary.matches('.').count() == 2 {
        let is_plain = ["-generic", "-amd64", "-arm64"]
            .iter()
            .any(|end| binary.ends_with(end));
        return is_plain.then_some("linux");
    }
    // The bindings of a library for Perl or Java are named like the library itself.
    if binary.ends_with("-perl") || binary.ends_with("-java") {
        return None;
    }
    let stands_for = |name: &&str| {
        let rest = binary.strip_prefix(name);
        rest.is_some_and(|rest| {
            let may_have_suffix = name.starts_with("lib") || name.contains('-');
            rest.is_empty()
                || rest.starts_with(|c: char| c.is_ascii_digit())
                || (rest.starts_with('-') || rest == "t64") && may_have_suffix
        })
    };
    let mut rows = SOURCES.iter();
    let row = rows.find(|(of, _, binaries)| *of == format && binaries.iter().any(stands_for));
    row.map(|(_, source, _)| *source)
}

/// Returns the word that the packages of one source usually share, such as `curl` of `libcurl4`.
pub fn stem(name: &str) -> &str {
    let without_prefix = name.strip_prefix("lib").unwrap_or(name);
    let end = without_prefix.find(|c: char| !c.is_ascii_alphabetic());
    match &without_prefix[..end.unwrap_or(without_prefix.len())] {
        word if word.is_empty() || LANGUAGES.contains(&word) => name,
        word => word,
    }
}

/// Returns the names that a package's source may have, the likeliest first. The caller has to
/// confirm one by the versions in its advisories.
pub fn likely_sources(binary: &str, version: &str) -> Vec<String> {
    let mut names = Vec::new();
    let ends = binary.rmatch_indices('-').map(|(hyphen, _)| hyphen);
    for end in [binary.len()].into_iter().chain(ends) {
        let start = &binary[..end];
        let unnumbered = start.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        for name in [start, unnumbered] {
            names.push(name.to_owned());
            names.extend(name.strip_prefix("lib").map(str::to_owned));
        }
    }
    if let Some((_, module)) = binary.split_once('-') {
        names.extend([module.to_owned(), format!("python-{module}")]);
    }
    // Debian has `php8.2` and `postgresql-15`.
    let mut numbers = upstream_part(version).split('.');
    if let (Some(major), Some(minor)) = (numbers.next(), numbers.next()) {
        let word = binary.split('-').next().unwrap_or(binary);
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        names.push(format!("{word}{major}.{minor}"));
        names.push(format!("{word}-{major}"));
        names.push(format!("{word}-{major}.{minor}"));
    }
    distinct(
        names
            .into_iter()
            .filter(|name| !name.is_empty() && name != binary),
    )
}

/// Returns the `8.9p1` of `1:8.9p1-3ubuntu0.6`.
pub fn upstream_part(version: &str) -> &str {
    let version = without_epoch(version);
    version
        .rsplit_once('-')
        .map_or(version, |(upstream, _)| upstream)
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

/// Drops the `+b2` that Debian adds when it builds the same source again.
pub fn without_rebuild(version: &str) -> &str {
    match version.rsplit_once("+b") {
        Some((source, count)) if count.parse::<u32>().is_ok() => source,
        _ => version,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sources_own_packages_are_known_as_its() {
        for (binary, expected) in [
            ("libssl3t64", Some("openssl")),
            ("libcurl3-gnutls", Some("curl")),
            ("libc6-dev", Some("glibc")),
            ("libss2", Some("e2fsprogs")),
            ("libssh2-1", None),
            ("ssh-import-id", None),
            ("libnss-mdns", None),
            ("libglib-perl", None),
            ("linux-image-6.1.0-18-amd64", Some("linux")),
        ] {
            assert_eq!(known_source(Deb, binary), expected, "{binary}");
        }
    }

    #[test]
    fn the_real_source_is_among_the_likely_ones() {
        for (binary, version, source) in [
            ("libarchive13", "3.6.2-1", "libarchive"),
            ("libpython3.11-minimal", "3.11.2-6", "python3.11"),
            ("openssl-libs", "3.0.7-25.el9", "openssl"),
            ("python3-urllib3", "1.26.12-1", "python-urllib3"),
            ("php", "8.1.2-1ubuntu2.14", "php8.1"),
        ] {
            assert!(
                likely_sources(binary, version).contains(&source.to_owned()),
                "{binary}"
            );
        }
    }
}
