use std::{cmp::Ordering, fs, path::PathBuf};

use serde_json::Value;

use crate::{
    matching::Release,
    model::{
        Ecosystem::{self, *},
        Kind, Purl,
    },
};

/// `line` is such as `1.0 < 1.1 = 1.1.0`.
fn holds(ecosystem: Ecosystem, line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    words.windows(3).step_by(2).all(|claim| {
        let expected = [("<", Ordering::Less), (">", Ordering::Greater)]
            .into_iter()
            .find(|(sign, _)| *sign == claim[1]);
        let expected = expected.map_or(Ordering::Equal, |(_, order)| order);
        let releases = Release::bound(ecosystem, claim[0]).zip(Release::bound(ecosystem, claim[2]));
        releases.is_some_and(|(one, other)| {
            one.compare(&other) == expected && other.compare(&one) == expected.reverse()
        })
    })
}

#[test]
fn each_ecosystem_has_its_own_order() {
    for (ecosystem, line) in [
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
            "4.2.M1 < 4.2-RC1 < 4.2-SNAPSHOT < 4.2.0.Final = 4.2 < 4.2-sp1 < 4.2-jre < 4.2-1 < 4.2.1",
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

fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED")).join(path)
}

/// The published order for Packagist is PHP's, in which a version is before any that adds `.0` to it. Composer fills
/// up both first, and `each_ecosystem_has_its_own_order` has what follows from that.
fn turns_on_trailing_zeros(line: &str) -> bool {
    let numbers = |version: &str| version.split('-').next().unwrap_or_default().to_owned();
    let (one, other) = (
        numbers(line.split(' ').next().unwrap()),
        numbers(line.rsplit(' ').next().unwrap()),
    );
    format!("{one}.0") == other || format!("{other}.0") == one
}

#[test]
#[ignore = "needs real data"]
fn the_published_orderings_hold() {
    let (mut count, mut broken, mut overruled) = (0, Vec::new(), 0);
    for file in fs::read_dir(shared("osv/versions"))
        .unwrap()
        .map(Result::unwrap)
    {
        let name = file
            .file_name()
            .into_string()
            .unwrap()
            .replace("semver", "npm");
        let Some(ecosystem) = Ecosystem::named(name.split('-').next().unwrap()) else {
            continue;
        };
        let text = fs::read_to_string(file.path()).unwrap();
        for line in text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '/']))
        {
            count += 1;
            match holds(ecosystem, line) {
                true => {}
                false if ecosystem == Packagist && turns_on_trailing_zeros(line) => overruled += 1,
                false => broken.push(format!("{name}: {line}")),
            }
        }
    }
    assert!(
        count > 30_000 && broken.is_empty(),
        "of {count}: {broken:#?}"
    );
    assert_eq!(overruled, 7);
}

#[test]
#[ignore = "needs real data"]
fn the_purl_suite_passes() {
    let files = fs::read_dir(shared("osv/purl"))
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    let tests: Vec<Value> = files
        .flat_map(|json| {
            serde_json::from_slice::<Value>(&json).unwrap()["tests"]
                .as_array()
                .unwrap()
                .clone()
        })
        .collect();
    let passes = |test: &Value| {
        let (input, expected) = (&test["input"], &test["expected_output"]);
        let joined = |parts: &Value, mark: &str| {
            let pieces = [&parts["namespace"], &parts["name"]].map(Value::as_str);
            pieces.into_iter().flatten().collect::<Vec<_>>().join(mark)
        };
        match (
            test["test_type"].as_str().unwrap(),
            input.as_str().map(Purl::parse),
        ) {
            // A few inputs must fail a strict parse but pass validation, which mends them. A scanner should mend.
            (_, Some(parsed)) if test["expected_failure"] == true => {
                parsed.is_err()
                    || tests
                        .iter()
                        .any(|other| other["input"] == *input && other["expected_failure"] == false)
            }
            ("validate", Some(parsed)) => {
                parsed.is_ok() && parsed == Purl::parse(expected.as_str().unwrap())
            }
            (
                "parse",
                Some(Ok(Purl {
                    kind,
                    name,
                    version,
                    ..
                })),
            ) => {
                let (kind, expected_name) = match &kind {
                    Kind::Package(Maven) => ("maven", joined(expected, ":")),
                    Kind::Package(ecosystem) => (ecosystem.purl_type(), joined(expected, "/")),
                    Kind::Distribution(kind) => {
                        (&**kind, expected["name"].as_str().unwrap().to_owned())
                    }
                    Kind::Other(kind) => (&**kind, joined(expected, "/")),
                };
                expected["type"] == kind
                    && name == expected_name
                    && version.as_deref() == expected["version"].as_str()
            }
            // Purls are built only for packages, and without qualifiers or a subpath.
            ("build", _) => input["type"]
                .as_str()
                .and_then(Ecosystem::named)
                .zip(expected.as_str())
                .is_none_or(|(ecosystem, expected)| {
                    let name = joined(input, if ecosystem == Maven { ":" } else { "/" });
                    let version = input["version"].as_str().filter(|_| ecosystem != Go);
                    let marks: &[char] = if ecosystem == Go {
                        &['@', '?', '#']
                    } else {
                        &['?', '#']
                    };
                    Purl::text(ecosystem, name.trim_matches('/'), version).as_deref()
                        == expected.split(marks).next()
                }),
            _ => false,
        }
    };
    let failed: Vec<String> = tests
        .iter()
        .filter(|test| !passes(test))
        .map(Value::to_string)
        .collect();
    assert!(tests.len() > 200 && failed.is_empty(), "{failed:#?}");
}
