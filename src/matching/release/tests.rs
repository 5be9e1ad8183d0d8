//! Each ecosystem's order against its documentation, and against published lists of orderings.

use std::{cmp::Ordering, fs, path::PathBuf};

use crate::{
    matching::Release,
    model::Ecosystem::{
        self, Alpine, AzureLinux, Crates, Debian, Go, Maven, Npm, NuGet, Packagist, PyPi, RedHat,
        RubyGems,
    },
};

/// Returns whether every comparison in a line such as `1.0 < 1.1 = 1.1.0` holds, both ways round.
fn holds(ecosystem: Ecosystem, line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    words.windows(3).step_by(2).all(|comparison| {
        let expected = match comparison[1] {
            "<" => Ordering::Less,
            ">" => Ordering::Greater,
            _ => Ordering::Equal,
        };
        let left = Release::bound(ecosystem, comparison[0]);
        let right = Release::bound(ecosystem, comparison[2]);
        let (Some(left), Some(right)) = (left, right) else {
            return false;
        };
        left.compare(&right) == expected && right.compare(&left) == expected.reverse()
    })
}

#[test]
fn each_ecosystem_has_its_own_order() {
    for (ecosystem, line) in [
        (
            Debian,
            "1.0~~ < 1.0~~a < 1.0~ < 1.0 = 0:1.00-0 < 1.0a < 1.0+ < 1.10 < 1:0.1",
        ),
        (
            Debian,
            "2.1-1~deb12u1 < 2.1-1 < 2.1-1ubuntu0.9 < 2.1-1ubuntu0.10 < 2.1-1+deb12u1",
        ),
        (
            Alpine,
            "1.2_alpha < 1.2_rc2 < 1.2 = 1.2-r0 < 1.2-r9 < 1.2-r10 < 1.2_p1 < 1.2a < 1.2.0",
        ),
        (Alpine, "1.01 < 1.1 < 1.10"),
        (
            RedHat,
            "1.0~rc1 < 1.0 < 1.0^git1 < 1.0a < 1.0.1 = 1_0_01 < 1:0.1",
        ),
        (
            RedHat,
            "2-3.el9 = 0:2-3.el9.x86_64 < 2-3.el9_1 < 2-3.el9_1.1 < 2-3.1.el9",
        ),
        (
            RedHat,
            "2-3.module+el8.3.0+7+a1 = 2-3.module_el8.5.0+81+b < 2-3.module+el8.3.0+9+c.1",
        ),
        (AzureLinux, "2.4-1 = 1:2.4-1.azl3 < 2.4-2.cm2"),
        (
            Npm,
            "2.9.0 < 2.10.0-1 < 2.10.0-beta.9 < 2.10.0-beta.10 < 2.10.0 = 2.10.0+7",
        ),
        (
            Go,
            "v0.0.0-20210101000000-abcdef < v0.1.0 < go1.21rc2 < 1.21.0 < v2.0.0+incompatible",
        ),
        (
            PyPi,
            "3.1.dev4 < 3.1a1 < 3.1rc1 < 3.1 = 3.1.0 < 3.1-1 = 3.1.post1 < 1!0.1",
        ),
        (
            Maven,
            "4.2.M1 < 4.2-RC1 < 4.2-SNAPSHOT < 4.2.0.Final = 4.2 < 4.2-sp1 \
             < 4.2-jre < 4.2-1 < 4.2.1",
        ),
        (RubyGems, "7.0.0.beta2 < 7.0.0.rc1 < 7 = 7.0.0 < 7.0.0.1"),
        (
            RubyGems,
            "1.13.0.rc1-java < 1.13.0 = 1.13.0-x86_64-linux = 1.13.0-arm64-darwin < 1.13.1-java",
        ),
        (
            Packagist,
            "2.0.0-alpha1 < 2.0-beta1 < 2.0 = 2.0.0 = v2.0.0.0 < 2.0-p1 < 2.0.0.1",
        ),
        (NuGet, "4.7.0-Preview = 4.7.0-preview < 4.7 < 4.7.0.1"),
        (
            Packagist,
            "v5.1.0-dev < 5.1.0-RC1 < 5.1.0 < 5.1.0-p1 < 5.1.1",
        ),
        (
            Crates,
            "1.0.0-alpha < 1.0.0-alpha.1 < 1.0.0-alpha.beta < 1.0.0-beta < 1.0.0-beta.2 \
             < 1.0.0-beta.11 < 1.0.0-rc.1 < 1.0.0",
        ),
        (PyPi, "2004d-custom < 0.0.1"),
    ] {
        assert!(holds(ecosystem, line), "{line}");
    }
}

#[test]
fn only_one_release_counts_as_an_installed_version() {
    for text in [
        "^1.2.3",
        "1.x",
        "1.2.*",
        ">=2",
        "(devel)",
        "${rev}",
        "[1.0,2.0)",
        "latest",
        "1.+",
        "8d2f0aa",
        "1 - 2",
        "",
    ] {
        for ecosystem in [Npm, PyPi, Maven, RubyGems, Packagist] {
            assert!(Release::installed(ecosystem, text).is_none(), "{text}");
        }
    }
    for (ecosystem, text) in [
        (Maven, "r09"),
        (Maven, "20180813"),
        (Crates, "0.13.5+1.4.5"),
        (PyPi, "2!1.0"),
        (Go, "v1.2.3"),
    ] {
        assert!(Release::installed(ecosystem, text).is_some(), "{text}");
    }
}

#[test]
fn a_line_of_go_releases_sorts_as_its_last_release() {
    let line = Release::of_package(Go, "stdlib", "1.20.x").unwrap();
    assert!(
        line.compare(&Release::bound(Go, "1.20.14").unwrap())
            .is_gt()
    );
    assert!(
        line.compare(&Release::bound(Go, "1.21.0-0").unwrap())
            .is_lt()
    );
    assert!(Release::of_package(Go, "golang.org/x/net", "1.20.x").is_none());
}

#[test]
fn below_one_a_minor_release_starts_a_new_line() {
    for (from, to, depth, expected) in [
        ("1.2.0", "1.9.0", 1, true),
        ("1.2.0", "1.9.0", 2, false),
        ("1.2.0", "2.0.0", 1, false),
        ("0.2.0", "0.2.9", 1, true),
        ("0.2.0", "0.3.0", 1, false),
    ] {
        let from = Release::bound(Npm, from).unwrap();
        let to = Release::bound(Npm, to).unwrap();
        assert_eq!(
            from.shares_line_with(&to, depth),
            expected,
            "{} {}",
            from.text,
            to.text
        );
    }
}

/// The published order for Packagist is PHP's, in which a version is before any that adds `.0` to
/// it. Composer fills up both first, and `each_ecosystem_has_its_own_order` has what follows from
/// that.
fn turns_on_trailing_zeros(line: &str) -> bool {
    let numbers = |version: &str| version.split('-').next().unwrap_or_default().to_owned();
    let left = numbers(line.split(' ').next().unwrap());
    let right = numbers(line.rsplit(' ').next().unwrap());
    format!("{left}.0") == right || format!("{right}.0") == left
}

#[test]
#[ignore = "needs real data"]
fn the_published_orderings_hold() {
    let shared = PathBuf::from(std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED"));
    let mut count = 0;
    let mut overruled = 0;
    let mut broken = Vec::new();
    for file in fs::read_dir(shared.join("osv/versions")).unwrap() {
        let file = file.unwrap();
        let name = file.file_name().to_string_lossy().replace("semver", "npm");
        let ecosystem = Ecosystem::named(name.split('-').next().unwrap()).unwrap();
        for line in fs::read_to_string(file.path()).unwrap().lines() {
            if line.is_empty() || line.starts_with(['#', '/']) {
                continue;
            }
            count += 1;
            if holds(ecosystem, line) {
                continue;
            }
            if ecosystem == Packagist && turns_on_trailing_zeros(line) {
                overruled += 1;
            } else {
                broken.push(format!("{name}: {line}"));
            }
        }
    }
    assert!(
        count > 60_000 && broken.is_empty(),
        "of {count}: {broken:#?}"
    );
    assert_eq!(overruled, 7);
}
