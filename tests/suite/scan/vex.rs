//! Statements that suppress findings.

use super::*;

fn statement(status: &str, day: u8, product: Value) -> Value {
    json!({"vulnerability": {"name": "ghsa-1"}, "status": status, "timestamp": format!("2024-05-0{day}T00:00:00Z"), "products": [product]})
}

fn is_suppressed(setup: &Setup, vex: impl ToString) -> bool {
    setup.write("vex", vex.to_string());
    let found = setup.scan(&["package-lock.json", "--vex", "vex"]);
    assert_eq!(
        (
            list(&found["findings"]).len() + list(&found["suppressed"]).len(),
            &found["errors"]
        ),
        (1, &json!([]))
    );
    found["totals"]["suppressed"] == 1
}

#[test]
fn openvex_suppresses_only_for_its_own_product_and_version_and_until_a_newer_statement() {
    let setup = with_one_finding();
    let within = |product: &str| json!({"@id": product, "subcomponents": [{"identifiers": {"purl": "pkg:npm/leaf"}}]});
    let leaf = || json!({"@id": "pkg:npm/leaf@1.0.0"});
    for (statements, expected) in [
        (vec![statement("under_investigation", 1, leaf())], false),
        (
            vec![statement(
                "not_affected",
                1,
                json!({"@id": "pkg:npm/leaf@0.9.0"}),
            )],
            false,
        ),
        (
            vec![statement(
                "not_affected",
                1,
                json!({"@id": "pkg:pypi/leaf@1.0.0"}),
            )],
            false,
        ),
        (
            vec![statement(
                "fixed",
                1,
                json!("pkg:npm/leaf@1.0.0?repository_url=vendor.example"),
            )],
            false,
        ),
        (
            vec![statement("not_affected", 1, within("pkg:npm/another-app"))],
            false,
        ),
        (
            vec![
                statement("affected", 2, leaf()),
                statement("not_affected", 1, leaf()),
            ],
            false,
        ),
        (
            vec![statement("not_affected", 1, within("pkg:npm/app"))],
            true,
        ),
        (
            vec![statement("not_affected", 1, json!("pkg:npm/app"))],
            true,
        ),
        (vec![statement("fixed", 1, leaf())], true),
    ] {
        assert_eq!(
            is_suppressed(&setup, json!({"statements": statements})),
            expected,
            "{statements:?}"
        );
    }
    let output = setup.run(&[
        "scan",
        "package-lock.json",
        "--vex",
        "vex",
        "--fail-on",
        "low",
    ]);
    assert!(output.status.success());
    assert_mentions(
        String::from_utf8_lossy(&output.stdout),
        "Suppressed: fixed in vex",
    );
    assert_mentions(
        setup.run_to(
            1,
            &["scan", "package-lock.json", "--vex", "package-lock.json"],
        ),
        "neither OpenVEX nor CycloneDX",
    );
}

#[test]
fn our_own_cyclonedx_vex_suppresses_once_its_state_is_changed() {
    let setup = with_one_finding();
    let mut vex = setup.json(&["scan", "package-lock.json", "--format=cyclonedx-vex"]);
    assert!(!is_suppressed(&setup, &vex));
    vex["vulnerabilities"][0]["analysis"]["state"] = "false_positive".into();
    assert!(is_suppressed(&setup, &vex));
    assert!(!is_suppressed(
        &setup,
        vex.to_string().replace("\"app\"", "\"another-app\"")
    ));
    for versions in [
        json!([{"version": "0.9.0"}]),
        json!([{"version": "1.0.0", "status": "affected"}]),
    ] {
        vex["vulnerabilities"][0]["affects"][0]["versions"] = versions;
        assert!(!is_suppressed(&setup, &vex));
    }
    let xml = r#"<bom xmlns="http://cyclonedx.org/schema/bom/1.5"><vulnerabilities><vulnerability><id>CVE-2024-0001</id>
        <analysis><state>not_affected</state></analysis><affects><target><ref>pkg:npm/leaf@1.0.0</ref></target></affects>
        </vulnerability></vulnerabilities></bom>"#;
    assert!(is_suppressed(&setup, xml));
}

#[test]
fn a_link_into_an_sbom_holds_only_for_the_versions_that_it_clears() {
    let setup = with_one_finding();
    let listed = sbom(json!([{"bom-ref": "r", "name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]));
    setup.write(
        "bom.json",
        listed.replacen('{', r#"{"serialNumber": "urn:uuid:1", "#, 1),
    );
    for (versions, suppressed) in [
        (json!([]), 1),
        (json!([{"version": "1.0.0"}]), 1),
        (json!([{"version": "0.9.0"}]), 0),
        (json!([{"version": "1.0.0", "status": "affected"}]), 0),
        (json!([{"range": "vers:npm/>=2"}]), 0),
    ] {
        let flaw = json!({"id": id(1), "analysis": {"state": "not_affected"}, "affects": [{"ref": "urn:cdx:1/1#r", "versions": versions}]});
        setup.write(
            "vex",
            json!({"bomFormat": "CycloneDX", "vulnerabilities": [flaw]}).to_string(),
        );
        assert_eq!(
            setup.scan(&["bom.json", "--vex", "vex"])["totals"]["suppressed"],
            suppressed,
            "{versions}"
        );
    }
}

#[test]
fn a_statement_on_one_vendors_product_says_nothing_of_anothers() {
    let setup = Setup::offline();
    import(
        &setup,
        0,
        "cves",
        json_lines(&[configured(
            1,
            vec![json!({"vulnerable": true, "criteria": WIDGET})],
        )]),
    );
    setup.write(
        "bom.json",
        sbom(json!([{"name": "widget", "cpe": WIDGET.replacen('*', "1.0", 1)}])),
    );
    for (vendor, suppressed) in [("example", 1), ("other", 0)] {
        let said = json!({"vulnerability": id(1), "status": "not_affected", "products": [WIDGET.replace("example", vendor)]});
        setup.write("vex", json!({"statements": [said]}).to_string());
        assert_eq!(
            setup.scan(&["bom.json", "--vex", "vex"])["totals"]["suppressed"],
            suppressed,
            "{vendor}"
        );
    }
}

fn on_leaf(status: &str, date: Value) -> Value {
    with(
        &statement(status, 1, json!("pkg:npm/leaf@1.0.0")),
        json!({"timestamp": date}),
    )
}

/// Returns the files that have an open finding.
fn open_in(setup: &Setup, paths: &[&str], vex: impl ToString) -> Vec<String> {
    setup.write("vex", vex.to_string());
    let found = setup.scan(&[paths, &["--vex", "vex"]].concat());
    assert_eq!(found["errors"], json!([]));
    column(list(&found["findings"]), "file")
}

#[test]
fn a_suppression_holds_only_if_it_is_certainly_the_newest_statement() {
    let setup = with_one_finding();
    for (cleared, reopened, expected) in [
        (
            json!("2024-05-02T10:00:00Z"),
            json!("2024-05-01T10:00:00Z"),
            true,
        ),
        (
            json!("2024-05-02T10:00:00Z"),
            json!("2024-05-02T10:00:00Z"),
            false,
        ),
        (json!("2024-05-02T10:00:00Z"), json!("2024-05-02"), false),
        (json!("2024-05-02T10:00:00Z"), json!("03/06/2024"), false),
        (json!("2024-05-02T10:00:00Z"), json!(1_717_400_000), false),
        (json!("2024-05-02T10:00:00Z"), Value::Null, false),
        (json!("last week"), json!("2024-05-01T10:00:00Z"), false),
        (
            json!("2999-01-01T00:00:00Z"),
            json!("2024-05-01T10:00:00Z"),
            false,
        ),
    ] {
        let mut statements = [
            on_leaf("affected", reopened),
            on_leaf("not_affected", cleared),
        ];
        for _ in 0..2 {
            assert_eq!(
                is_suppressed(&setup, json!({"statements": statements})),
                expected,
                "{statements:?}"
            );
            statements.reverse();
        }
    }
}

#[test]
fn nothing_is_suppressed_if_one_of_the_files_cannot_be_read() {
    let setup = with_one_finding();
    setup.write(
        "old",
        json!({"statements": [on_leaf("not_affected", Value::Null)]}).to_string(),
    );
    setup.write("new", "{\"statements\": [");
    assert_eq!(
        setup.scan(&["package-lock.json", "--vex=old", "--vex=new"])["totals"]["suppressed"],
        0
    );
}

#[test]
fn a_range_holds_for_the_versions_in_it_and_one_that_cannot_be_read_suppresses_nothing() {
    let setup = with_one_finding();
    let said = |state: &str, day: u8, versions: Value| {
        let analysis = json!({"state": state, "lastUpdated": format!("2024-05-0{day}T00:00:00Z")});
        json!({"id": id(1), "analysis": analysis, "affects": [{"ref": "pkg:npm/leaf", "versions": versions}]})
    };
    let range = |range: &str| json!([{"range": range}]);
    let cleared = || said("not_affected", 1, json!([{"version": "1.0"}]));
    for (statements, expected) in [
        (
            vec![said("not_affected", 1, range("vers:npm/>=0.5|<2"))],
            true,
        ),
        (vec![said("not_affected", 1, range("1.x"))], false),
        (
            vec![cleared(), said("exploitable", 2, range("vers:npm/<2"))],
            false,
        ),
        (vec![cleared(), said("exploitable", 2, range("1.x"))], false),
        (
            vec![cleared(), said("exploitable", 2, range("vers:npm/<1"))],
            true,
        ),
    ] {
        let vex = json!({"bomFormat": "CycloneDX", "vulnerabilities": statements});
        assert_eq!(is_suppressed(&setup, &vex), expected, "{vex}");
    }
}

#[test]
fn a_finding_with_several_cves_is_suppressed_only_if_all_of_them_are() {
    let setup = with_one_finding();
    setup.load(&[with(
        &advisory("GHSA-1", "npm", "leaf", "0..1.0.1"),
        json!({"aliases": [id(1), id(2), "GHSA-2"]}),
    )]);
    let about = |flaw: Value| {
        with(
            &on_leaf("not_affected", Value::Null),
            json!({"vulnerability": flaw}),
        )
    };
    for (flaws, expected) in [
        (vec![json!(id(1))], false),
        (vec![json!({"name": id(1), "aliases": ["GHSA-1"]})], false),
        (vec![json!("GHSA-2")], false),
        (vec![json!(id(1)), json!(id(2))], true),
        (vec![json!("GHSA-1")], true),
    ] {
        let vex = json!({"statements": Vec::from_iter(flaws.into_iter().map(about))});
        assert_eq!(is_suppressed(&setup, &vex), expected, "{vex}");
    }
}

#[test]
fn a_statement_on_an_image_holds_for_that_digest_or_that_repository_and_tag() {
    let setup = with_one_finding();
    let listed: Value = sbom(json!([{"name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]))
        .parse()
        .unwrap();
    let by_name = json!({"type": "container", "name": "registry.example/shop/api:2.0", "version": "sha256:aa"});
    let by_purl = with(
        &by_name,
        json!({"purl": "pkg:oci/api@sha256%3Aaa?repository_url=registry.example/shop/api"}),
    );
    for image in [by_name, by_purl] {
        setup.write(
            "bom.json",
            with(&listed, json!({"metadata": {"component": image}})).to_string(),
        );
        for (product, is_meant) in [
            ("pkg:oci/api", true),
            ("pkg:oci/api@sha256%3Aaa", true),
            (
                "pkg:oci/api?repository_url=registry.example/shop&tag=2.0",
                true,
            ),
            (
                "pkg:docker/shop/api@2.0?repository_url=registry.example",
                true,
            ),
            ("registry.example/shop/api:2.0", true),
            ("pkg:oci/api@sha256%3Abb", false),
            ("pkg:oci/api?tag=1.0", false),
            ("pkg:oci/api?repository_url=partner.example/shop/api", false),
        ] {
            let said = statement(
                "not_affected",
                1,
                json!({"@id": product, "subcomponents": ["pkg:npm/leaf"]}),
            );
            assert_eq!(
                open_in(&setup, &["bom.json"], json!({"statements": [said]})).is_empty(),
                is_meant,
                "{product}"
            );
        }
    }
}

#[test]
fn a_link_holds_only_in_the_sbom_with_its_serial_number() {
    let setup = with_one_finding();
    let listed = sbom(
        json!([{"bom-ref": "pkg:npm/leaf@1.0.0", "name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]),
    );
    for serial in ["a", "b"] {
        setup.write(
            serial,
            listed.replacen(
                '{',
                &format!(r#"{{"serialNumber": "urn:uuid:{serial}", "#),
                1,
            ),
        );
    }
    let flaw = json!({"id": id(1), "analysis": {"state": "not_affected"}, "affects": [{"ref": "urn:cdx:a/1#pkg:npm/leaf@1.0.0"}]});
    assert_eq!(
        open_in(
            &setup,
            &["a", "b"],
            json!({"bomFormat": "CycloneDX", "vulnerabilities": [flaw]})
        ),
        ["b"]
    );
}

fn with_python_services() -> Setup {
    let setup = Setup::offline();
    setup.load(&[advisory("GHSA-1", "PyPI", "leaf", "0..2")]);
    for service in ["billing", "reports", "jobs"] {
        setup.write(&format!("{service}/requirements.txt"), "leaf==1.0\n");
    }
    let package = |name: &str, source: &str| {
        format!("[[package]]\nname = \"{name}\"\nversion = \"1.0\"\nsource = {{ {source} }}\n")
    };
    setup.write(
        "shop/uv.lock",
        package("store", "virtual = \".\"")
            + &package("leaf", "registry = \"https://proxy.example\""),
    );
    setup
}

#[test]
fn a_file_that_names_no_product_is_taken_for_the_one_meant_only_if_no_other_can_be() {
    let setup = with_python_services();
    let [billing, reports, shop] = [
        "billing/requirements.txt",
        "reports/requirements.txt",
        "shop/uv.lock",
    ];
    for (product, paths, open) in [
        ("pkg:pypi/ledger", &[billing][..], &[][..]),
        ("pkg:oci/ledger@sha256%3Aaa", &[billing], &[billing]),
        ("pkg:pypi/ledger", &[billing, reports], &[billing, reports]),
        ("pkg:pypi/billing", &[billing, reports], &[reports]),
        ("pkg:pypi/store@1.0.0", &[reports, shop], &[reports]),
        ("pkg:pypi/store@0.9", &[reports, shop], &[reports, shop]),
    ] {
        let said = statement(
            "not_affected",
            1,
            json!({"@id": product, "subcomponents": ["pkg:pypi/leaf@1.0.0"]}),
        );
        assert_eq!(
            open_in(&setup, paths, json!({"statements": [said]})),
            open,
            "{product}"
        );
    }
}

#[test]
fn our_own_vex_holds_for_the_scanned_products_and_no_other() {
    let setup = with_python_services();
    let all = [
        "billing/requirements.txt",
        "jobs/requirements.txt",
        "reports/requirements.txt",
        "shop/uv.lock",
    ];
    for scanned in [&all[..1], &all[3..], &all[2..], &all[..2]] {
        let vex = setup.json(&[&["scan", "--format=cyclonedx-vex"], scanned].concat());
        let vex = vex.to_string().replace("in_triage", "not_affected");
        for file in all {
            assert_eq!(
                open_in(&setup, &[file], &vex).is_empty(),
                scanned.contains(&file),
                "{file} with {vex}"
            );
        }
    }
}

#[test]
fn our_own_vex_tells_apart_products_that_share_a_name_or_have_none() {
    let setup = with_one_finding();
    let of = |subject: Value| {
        let listed: Value = sbom(json!([{"name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]))
            .parse()
            .unwrap();
        with(&listed, json!({"metadata": {"component": subject}})).to_string()
    };
    let image = |registry: &str| {
        of(
            json!({"type": "container", "name": "api", "purl": format!("pkg:oci/api?repository_url={registry}")}),
        )
    };
    let nameless = npm_lock(&["leaf@1.0.0"]).replace("\"app\"", "\"web\"");
    for [(ours, our_text), (theirs, their_text)] in [
        [
            ("a", of(json!({"group": "org.a", "name": "api"}))),
            ("b", of(json!({"group": "org.b", "name": "api"}))),
        ],
        [("a", image("a.example")), ("b", image("b.example"))],
        [("a", of(Value::Null)), ("b", of(Value::Null))],
        [
            ("one/web/package-lock.json", nameless.clone()),
            ("two/web/package-lock.json", nameless),
        ],
    ] {
        setup.write(ours, &our_text);
        setup.write(theirs, their_text);
        let vex = setup
            .json(&["scan", "--format=cyclonedx-vex", ours])
            .to_string()
            .replace("in_triage", "not_affected");
        assert_eq!(
            [ours, theirs].map(|file| open_in(&setup, &[file], &vex).len()),
            [0, 1],
            "{our_text}"
        );
    }
}

#[test]
fn attested_statements_hold_only_for_the_image_that_is_attested() {
    let setup = with_one_finding();
    let listed: Value = sbom(json!([{"name": "leaf", "purl": "pkg:npm/leaf@1.0.0"}]))
        .parse()
        .unwrap();
    let image =
        json!({"type": "container", "name": "registry.example/api", "version": "sha256:aa"});
    setup.write(
        "bom.json",
        with(&listed, json!({"metadata": {"component": image}})).to_string(),
    );
    for (digest, open) in [("aa", 0), ("bb", 1)] {
        let vex = json!({
            "predicateType": "https://openvex.dev/ns",
            "subject": [{"name": "registry.example/api", "digest": {"sha256": digest}}],
            "predicate": {"statements": [on_leaf("not_affected", Value::Null)]},
        });
        assert_eq!(open_in(&setup, &["bom.json"], vex).len(), open);
    }
}

#[test]
fn our_own_vex_can_be_kept_in_the_folder_that_is_scanned() {
    let setup = with_python_services();
    let vex = setup
        .json(&["scan", "--format=cyclonedx-vex", "."])
        .to_string()
        .replace("in_triage", "not_affected");
    setup.write("ours.cdx.json", vex);
    setup.run_to(0, &["scan", ".", "--vex=ours.cdx.json", "--fail-on=low"]);
    assert_eq!(list(&setup.scan(&["."])["findings"]).len(), 4);
}

#[test]
fn govulnchecks_statements_are_about_the_module_that_is_scanned() {
    let setup = Setup::offline();
    setup.load(&[advisory(
        "GHSA-1",
        "Go",
        "git.example/them/leaf",
        "0..2.0.0",
    )]);
    for module in ["a", "b"] {
        setup.write(
            &format!("{module}/go.mod"),
            format!("module {module}\ngo 1.22.0\nrequire git.example/them/leaf v1.0.0\n"),
        );
    }
    let product = json!({"@id": "Unknown Product", "subcomponents": [{"@id": "pkg:golang/git.example%2Fthem%2Fleaf@v1.0.0"}]});
    let vex = json!({"statements": [statement("not_affected", 1, product)]});
    assert_eq!(
        [&["a"][..], &["a", "b"]].map(|paths| open_in(&setup, paths, &vex).len()),
        [0, 2]
    );
}

#[test]
fn a_statement_on_one_project_of_a_workspace_leaves_open_what_another_uses() {
    let setup = Setup::offline();
    setup.load(&[advisory("GHSA-1", "crates.io", "leaf", "0..2.0.0")]);
    let member = |name: &str, needs: &str| {
        format!(
            "[[package]]\nname = \"{name}\"\nversion = \"1.0.0\"\ndependencies = [\"{needs}\"]\n"
        )
    };
    let leaf = "[[package]]\nname = \"leaf\"\nversion = \"1.0.0\"\nsource = \"sparse+https://index.crates.io/\"\n";
    setup.write(
        "Cargo.lock",
        [
            &member("cli", "core"),
            &member("core", "leaf"),
            &member("web", "leaf"),
            leaf,
        ]
        .concat(),
    );
    for (members, open) in [
        (&["cli"][..], 1),
        (&["core", "web"], 1),
        (&["cli", "web"], 0),
    ] {
        let said = |member| {
            statement(
                "not_affected",
                1,
                json!({"@id": format!("pkg:cargo/{member}"), "subcomponents": ["pkg:cargo/leaf"]}),
            )
        };
        let vex = json!({"statements": Vec::from_iter(members.iter().map(said))});
        assert_eq!(
            open_in(&setup, &["Cargo.lock"], vex).len(),
            open,
            "{members:?}"
        );
    }
}
