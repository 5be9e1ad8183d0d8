//! What only a whole scan shows of the projects of Maven, R, Swift and GitHub, and of stdin.

use std::{io::Write, process::Stdio};

use super::*;

fn pom(artifact: &str, inside: &str) -> String {
    format!(
        "<project><groupId>us</groupId><artifactId>{artifact}</artifactId><version>1</version>{inside}</project>"
    )
}

#[test]
fn a_remote_parents_version_is_a_gap_until_the_local_repository_or_a_tree_has_it() {
    let setup = Setup::offline();
    setup.load(&[advisory("GHSA-1", "Maven", "x:leaf", "0..1.0.1")]);
    let leaf = "<groupId>x</groupId><artifactId>leaf</artifactId>";
    let parent = "<parent><groupId>org.far</groupId><artifactId>base</artifactId><version>3</version></parent>";
    setup.write(
        "shop/pom.xml",
        pom(
            "api",
            &format!("{parent}<dependencies><dependency>{leaf}</dependency></dependencies>"),
        ),
    );
    let report = setup.scan(&["shop"]);
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        column(list(&report["unchecked"]), "package"),
        ["x:leaf", "(its transitive and inherited dependencies)"]
    );
    for gap in list(&report["unchecked"]) {
        assert_mentions(
            &gap["detail"],
            "mvn dependency:tree -DoutputFile=dependency-tree.txt",
        );
    }

    let managing = |entry: &str| {
        format!(
            "<dependencyManagement><dependencies><dependency>{entry}</dependency></dependencies></dependencyManagement>"
        )
    };
    let import = "<groupId>org.far</groupId><artifactId>bom</artifactId><version>4</version><scope>import</scope>";
    let downloads = [
        ("org/far/base/3/base-3.pom", pom("base", &managing(import))),
        (
            "org/far/bom/4/bom-4.pom",
            pom("bom", &managing(&format!("{leaf}<version>1.0.0</version>"))),
        ),
    ];
    setup.write_all(".m2/repository", &downloads);
    assert_eq!(
        rows(
            &setup.scan(&["shop"])["findings"],
            &["package", "version", "direct"]
        ),
        ["x:leaf 1.0.0 true"]
    );
    let setup = setup.set("MAVEN_OPTS", "-Xmx1g -Dmaven.repo.local=elsewhere");
    assert_eq!(setup.scan(&["shop"])["findings"], json!([]));

    setup.write(
        "shop/dependency-tree.txt",
        "us:api:jar:1\n\\- x:leaf:jar:1.0.0:compile\n",
    );
    let report = setup.scan(&["shop"]);
    assert_eq!(
        rows(&report["findings"], &["file"]),
        ["shop/dependency-tree.txt"]
    );
    assert_eq!(report["unchecked"], json!([]));
    // The tree is not among the inputs here, so it accounts for nothing.
    assert_eq!(setup.scan(&["shop/pom.xml"])["coverage"]["unchecked"], 2);
}

#[test]
fn a_named_module_has_the_parent_above_it_unless_that_is_outside_its_repository() {
    let setup = Setup::offline();
    setup.load(&[advisory("GHSA-1", "Maven", "x:leaf", "0..1.0.1")]);
    let leaf = "<dependency><groupId>x</groupId><artifactId>leaf</artifactId><version>1.0.0</version></dependency>";
    setup.write(
        "shop/pom.xml",
        pom("parent", &format!("<dependencies>{leaf}</dependencies>")),
    );
    setup.write(
        "shop/api/pom.xml",
        pom("api", "<parent><artifactId>parent</artifactId></parent>"),
    );
    assert_eq!(setup.scan(&["shop/api/pom.xml"])["totals"]["findings"], 1);
    setup.write("shop/api/.git/HEAD", "");
    let report = setup.scan(&["shop/api/pom.xml"]);
    assert_eq!(
        [
            &report["totals"]["findings"],
            &report["coverage"]["unchecked"]
        ],
        [0, 1]
    );
}

#[test]
fn a_floating_tag_is_a_gap_and_has_only_the_flaws_that_its_series_never_fixed() {
    let setup = Setup::offline();
    setup.load(&[advisory("GHSA-1", "GitHub Actions", "us/leaf", "0..4.1.3")]);
    for (tag, findings, gaps) in [
        ("v3", 1, 1),
        ("v4", 0, 1),
        ("v4.0", 1, 1),
        ("v4.1.2", 1, 0),
        ("v4.1.3", 0, 0),
        ("main", 0, 1),
    ] {
        setup.write(
            "repo/.github/workflows/ci.yml",
            format!("jobs: {{a: {{steps: [uses: Us/Leaf/init@{tag}]}}}}"),
        );
        let report = setup.scan(&["repo"]);
        let counts = [
            &report["totals"]["findings"],
            &report["coverage"]["unchecked"],
        ];
        assert_eq!(counts, [findings, gaps], "{tag}");
    }
}

#[test]
fn a_hyphen_in_a_version_of_r_divides_numbers() {
    let setup = Setup::offline();
    setup.load(&[advisory("RSEC-1", "CRAN", "leaf", "0..1.2.2")]);
    for (version, findings) in [("1.2-1", 1), ("1.2-2", 0), ("1.2-10", 0)] {
        let lock = json!({"Packages": {"leaf": {"Version": version, "Source": "Repository"}}});
        setup.write("renv.lock", lock.to_string());
        assert_eq!(
            setup.scan(&["renv.lock"])["totals"]["findings"],
            findings,
            "{version}"
        );
    }
}

#[test]
fn an_advisory_that_was_stored_before_its_ecosystem_was_known_is_found_under_it() {
    let setup = Setup::offline();
    let mut of_both = advisory("GHSA-1", "SwiftURL", "git.example/us/leaf", "0..1.0.1");
    let of_go = advisory("GO-1", "Go", "leaf", "0..1.0.1");
    of_both["affected"]
        .as_array_mut()
        .unwrap()
        .push(of_go["affected"][0].clone());
    import(&setup, 0, "one.json", of_both.to_string());
    let mirror = rusqlite::Connection::open(setup.path("data/mirror.sqlite")).unwrap();
    let removed = mirror.execute(
        "DELETE FROM advisory_terms WHERE term LIKE 'SwiftURL:%'",
        [],
    );
    assert_eq!(removed.unwrap(), 1);
    drop(mirror);

    let others = (2..12).map(|number| {
        advisory(
            &format!("GHSA-{number}"),
            "SwiftURL",
            "git.example/us/other",
            "0..",
        )
    });
    setup.load(&Vec::from_iter(others.chain([of_both])));
    let pin = json!({"identity": "leaf", "location": "https://git.example/us/leaf.git", "state": {"version": "1.0.0"}});
    setup.write("Package.resolved", json!({"pins": [pin]}).to_string());
    assert_eq!(
        column(list(&setup.scan(&["Package.resolved"])["findings"]), "id"),
        ["GHSA-1"]
    );
}

#[test]
fn conans_packages_are_matched_as_products() {
    let setup = Setup::offline();
    let criteria = |product: &str| json!({"vulnerable": true, "criteria": format!("cpe:2.3:a:{product}:*:*:*:*:*:*:*:*"), "matchCriteriaId": uuid(1), "versionEndExcluding": "3.1"});
    let cves = [(1, "example:leaf"), (2, "sqlite:sqlite"), (3, "adobe:flex")]
        .map(|(number, product)| configured(number, vec![criteria(product)]));
    for (name, feed) in yearly_feeds(&cves, hours_ago(0)) {
        import(&setup, 0, &name, feed);
    }
    setup.write(
        "conan.lock",
        json!({"requires": ["leaf/3.0", "sqlite3/3.0", "flex/2.6", "leaf/cci.20240101"]})
            .to_string(),
    );
    let report = setup.scan(&["conan.lock"]);
    assert_eq!(
        rows(&report["findings"], &["package", "id"]),
        [format!("leaf {}", id(1)), format!("sqlite3 {}", id(2))]
    );
    assert_eq!(
        rows(&report["unchecked"], &["package", "reason"]),
        ["flex unknown_product", "leaf no_version"]
    );
}

#[test]
fn a_hyphen_reads_stdin() {
    let setup = with_one_finding();
    let mut command = setup.command(Setup::binary());
    command
        .args(["scan", "-", "--format=json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut process = command.spawn().unwrap();
    process
        .stdin
        .take()
        .unwrap()
        .write_all(npm_lock(&["leaf@1.0.0"]).as_bytes())
        .unwrap();
    let report: Value =
        serde_json::from_slice(&process.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(rows(&report["findings"], &["package", "file"]), ["leaf -"]);
}

#[test]
fn a_sketch_has_the_commands_of_each_package_manager() {
    for (seed, ecosystem, package, expected) in [
        ("bun", "npm", "leaf", "bun add leaf@1.0.1"),
        ("pdm", "PyPI", "leaf", "pdm update leaf"),
        (
            "bundler",
            "RubyGems",
            "leaf",
            "bundle update --conservative leaf",
        ),
        (
            "nuget_config",
            "NuGet",
            "leaf",
            "nuget update packages.config -Id leaf -Version 1.0.1",
        ),
        ("dart", "Pub", "leaf", "dart pub add leaf:1.0.1"),
        ("mix", "Hex", "leaf", "mix deps.update leaf"),
        (
            "swift",
            "SwiftURL",
            "git.example/us/leaf",
            "swift package update leaf",
        ),
        ("renv", "CRAN", "leaf", "renv::install"),
        (
            "cabal",
            "Hackage",
            "leaf",
            "cabal freeze --constraint='leaf ==1.0.1'",
        ),
        (
            "workflow",
            "GitHub Actions",
            "us/leaf",
            "grep -rn 'us/leaf'",
        ),
    ] {
        let setup = Setup::offline();
        setup.load(&[advisory("A-1", ecosystem, package, "0..1.0.1")]);
        let path = format!(
            "{}/tests/fuzz/seeds/lock_file/{seed}",
            env!("CARGO_MANIFEST_DIR")
        );
        let text = std::fs::read_to_string(path).unwrap();
        setup.write("list", text.split_once('\n').unwrap().1);
        setup.run_to(0, &["profile", "add", "shop", "api=list"]);
        setup.run_to(0, &["profile", "run"]);
        assert_mentions(setup.json(&["call", "get_sketch", "--rank", "1"]), expected);
    }
}
