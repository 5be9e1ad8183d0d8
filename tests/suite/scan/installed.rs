//! Installed packages and applications in a project's folder.

use super::*;

#[test]
fn installed_packages_are_checked_unless_a_lock_file_lists_them() {
    let setup = with_one_finding();
    let calm = (
        "app/node_modules/calm/package.json",
        r#"{"name": "calm", "version": "1.0.0"}"#,
    );
    setup.write_all("repo", &[LEAF, calm]);
    let files_of_findings = || column(list(&setup.scan(&["repo"])["findings"]), "file");
    assert_eq!(files_of_findings(), ["repo/app/node_modules"]);
    setup.write("repo/app/package-lock.json", npm_lock(&["calm@1.0.0"]));
    assert_eq!(files_of_findings(), ["repo/app/node_modules"]);
    setup.write("repo/app/package-lock.json", npm_lock(&["leaf@1.0.0"]));
    assert_eq!(files_of_findings(), ["repo/app/package-lock.json"]);
}

#[test]
fn a_jar_without_a_description_takes_the_group_that_its_code_agrees_with() {
    let setup = Setup::offline();
    setup.load(&[
        advisory("GHSA-1", "Maven", "org.forge:anvil", "0..2.0"),
        advisory("GHSA-2", "Maven", "com.other:anvil", "0..2.0"),
    ]);
    for (name, class, outcome) in [
        (
            "anvil-1.0.jar",
            "org/forge/anvil/A.class",
            "org.forge:anvil GHSA-1",
        ),
        ("anvil-1.0.jar", "net/third/A.class", "anvil no_identifier"),
        ("anvil.jar", "org/forge/anvil/A.class", "anvil no_version"),
        ("tongs-1.0.jar", "org/forge/tongs/A.class", ""),
    ] {
        setup.write(name, zipped(&[(class, b"")]));
        let report = setup.scan(&[name]);
        let found = [
            rows(&report["findings"], &["package", "id"]),
            rows(&report["unchecked"], &["package", "reason"]),
        ];
        assert_eq!(found.concat().join(", "), outcome, "{name} with {class}");
        assert_eq!(report["coverage"]["components"], 1);
    }
}

#[test]
fn a_named_file_that_tells_nothing_says_what_to_name_instead() {
    let setup = with_one_finding();
    setup.write("server", b"\x7fELF\0\0");
    setup.write("cut.jar", &zipped(&[("A.class", b"")])[..40]);
    setup.write(DPKG_STATUS, dpkg_status(&["anvil 1-1"]));
    for (name, remedy) in [
        ("server", "only Go's"),
        ("cut.jar", "cut short"),
        (DPKG_STATUS, "root folder"),
    ] {
        assert_mentions(setup.run_to(1, &["scan", name]), remedy);
    }
}
