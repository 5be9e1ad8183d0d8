//! Each format. In all of them `top` 2.0.0 needs `leaf` 1.0.0, which has an advisory.

use super::*;

const CARGO: &str = r#"version = 4
[[package]]
name = "app"
version = "0.1.0"
dependencies = ["leaf 3.0.0", "top"]
[[package]]
name = "leaf"
version = "1.0.0"
source = "registry+https://registry.example"
[[package]]
name = "leaf"
version = "3.0.0"
source = "registry+https://registry.example"
[[package]]
name = "top"
version = "2.0.0"
source = "registry+https://registry.example"
dependencies = ["leaf 1.0.0"]
"#;
const NPM_3: &str = r#"{"lockfileVersion": 3, "packages": {
"": {"dependencies": {"top": "2", "other": "npm:leaf@3"}}, "node_modules/web": {"link": true}, "packages/web": {"version": "1.0.0"},
"node_modules/other": {"name": "leaf", "version": "3.0.0"},
"node_modules/top": {"version": "2.0.0", "dependencies": {"leaf": "1"}}, "node_modules/top/node_modules/leaf": {"version": "1.0.0"}}}"#;
const NPM_1: &str = r#"{"lockfileVersion": 1, "dependencies": {
"top": {"version": "2.0.0", "requires": {"alias": "npm:leaf@1"}, "dependencies": {"alias": {"version": "npm:leaf@1.0.0"}}}}}"#;
const YARN_1: &str = r#"# yarn lockfile v1

"@types/leaf@*":
  version "1.0.0"

"alias@npm:leaf@^1", "alias@npm:leaf@~1.0":
  version "1.0.0"

top@^2:
  version "2.0.0"
  dependencies:
    alias "npm:leaf@~1.0"
    version "^9"

version@^9:
  version "9.0.0"
"#;
const YARN_4: &str = r#"__metadata:
  version: 8

"app@workspace:.":
  version: 0.0.0-use.local
  dependencies:
    top: "npm:^2"

"leaf@npm:^1, leaf@npm:~1.0":
  version: 1.0.0

"top@npm:^2":
  version: 2.0.0
  dependencies:
    leaf: ~1.0
"#;
const PNPM_9: &str = "lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      top: {specifier: ^2, version: 2.0.0(@types/peer@5.0.0)}
packages:
  leaf@1.0.0: {resolution: {integrity: a}}
  top@2.0.0: {resolution: {integrity: b}}
snapshots:
  leaf@1.0.0: {}
  top@2.0.0(@types/peer@5.0.0):
    dependencies: {leaf: 1.0.0}
";
const PNPM_6: &str = "lockfileVersion: '6.0'
dependencies:
  top: {specifier: ^2, version: 2.0.0}
packages:
  /leaf@1.0.0: {dev: false}
  /top@2.0.0:
    dependencies: {alias: /leaf@1.0.0}
";
const PNPM_5: &str = "lockfileVersion: 5.4
dependencies: {top: 2.0.0_peer@5.0.0}
packages:
  /@types/leaf/1.0.0: {dev: true}
  /leaf/1.0.0: {dev: false}
  /top/2.0.0_peer@5.0.0:
    dependencies: {leaf: 1.0.0}
";
const POETRY: &str = r#"[[package]]
name = "leaf"
version = "1.0.0"
[[package]]
name = "top"
version = "2.0.0"
[package.dependencies]
Leaf = ">=1"
extra-only = {version = "*", optional = true}
[metadata]
content-hash = "0"
"#;
const UV: &str = r#"version = 1
[[package]]
name = "app"
source = { editable = "." }
[package.dev-dependencies]
dev = [{ name = "top" }]
[[package]]
name = "leaf"
version = "1.0.0"
source = { registry = "https://registry.example" }
[[package]]
name = "top"
version = "2.0.0"
source = { registry = "https://registry.example" }
dependencies = [{ name = "leaf" }]
"#;
const REQUIREMENTS: &str = "# pinned\n--index-url https://registry.example\n-e .\ntop==2.0.0  # why\nleaf[fast] == 1.0.0 ; os_name != 'nt' \\\n  --hash=sha256:0\n";
const GO: &str = "module example.org/app\n\nrequire (\n\ttop v2.0.0+incompatible\n\told v0.1.0 // indirect\n)\nreplace old => leaf v1.0.0\nexclude top v1.0.0\n";
const GRADLE: &str = "# This is a Gradle generated file for dependency locking.\norg.x:leaf:1.0.0=runtimeClasspath\norg.x:top:2.0.0=a,b\nempty=\n";
const CYCLONEDX: &str = r#"{"bomFormat": "CycloneDX", "metadata": {"component": {"bom-ref": "r", "name": "app"}}, "components": [
{"bom-ref": "t", "name": "top", "purl": "pkg:npm/top@2.0.0", "components": [{"bom-ref": "l", "name": "leaf", "version": "1.0.0", "purl": "pkg:npm/leaf"}]}],
"dependencies": [{"ref": "r", "dependsOn": ["t"]}, {"ref": "t", "dependsOn": ["l"]}]}"#;
const XML: &str = r#"<?xml version="1.0"?>
<c:bom xmlns:c="http://cyclonedx.org/schema/bom/1.5"><c:components>
<c:component bom-ref="t&amp;"><c:name>top</c:name><c:purl>pkg:npm/top@2.0.0?a=b&amp;c=d</c:purl></c:component>
<c:component bom-ref="l"><c:name><![CDATA[leaf]]></c:name><c:purl> pkg:npm/leaf&#64;1.0.0 </c:purl></c:component>
</c:components><c:dependencies><c:dependency ref="t&amp;"><c:dependency ref="l"/></c:dependency></c:dependencies></c:bom>"#;
const SPDX: &str = r#"{"spdxVersion": "SPDX-2.3", "packages": [
{"SPDXID": "t", "name": "top", "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:npm/top@2.0.0"}]},
{"SPDXID": "l", "name": "leaf", "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:npm/leaf@1.0.0"}]}],
"relationships": [{"spdxElementId": "l", "relationshipType": "RUNTIME_DEPENDENCY_OF", "relatedSpdxElement": "t"}]}"#;
const TAG_VALUE: &str =
    "SPDXVersion: SPDX-2.3\nPackageName: top\nSPDXID: t\nPackageComment: <text>one\nPackageName: not one\n</text>
ExternalRef: PACKAGE-MANAGER purl pkg:npm/top@2.0.0\nFileName: a\nSPDXID: f\nPackageName: leaf\nSPDXID: l
ExternalRef: PACKAGE-MANAGER purl pkg:npm/leaf@1.0.0\nRelationship: t DEPENDS_ON l\n";
const SPDX_3: &str = r#"{"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": [
{"type": "software_Package", "spdxId": "t", "name": "top", "software_packageUrl": "pkg:npm/top@2.0.0"},
{"type": "software_Package", "spdxId": "l", "name": "leaf", "externalIdentifier": [{"externalIdentifierType": "packageUrl", "identifier": "pkg:npm/leaf@1.0.0"}]},
{"type": "Relationship", "relationshipType": "dependsOn", "from": "t", "to": ["l"]}]}"#;

/// Its name, its text, how many components it lists, and whether it has a graph.
const SAMPLES: [(&str, &str, u64, bool); 18] = [
    ("Cargo.lock", CARGO, 4, true),
    ("package-lock.json", NPM_3, 3, true),
    ("npm-shrinkwrap.json", NPM_1, 2, true),
    ("yarn.lock", YARN_1, 4, true),
    ("yarn.lock", YARN_4, 2, true),
    ("pnpm-lock.yaml", PNPM_9, 2, true),
    ("pnpm-lock.yaml", PNPM_6, 2, true),
    ("pnpm-lock.yaml", PNPM_5, 3, true),
    ("poetry.lock", POETRY, 2, true),
    ("uv.lock", UV, 2, true),
    ("requirements-dev.txt", REQUIREMENTS, 2, false),
    ("go.mod", GO, 2, false),
    ("gradle.lockfile", GRADLE, 2, false),
    ("app.json", CYCLONEDX, 2, true),
    ("app.xml", XML, 2, true),
    ("app.json", SPDX, 2, true),
    ("app.spdx", TAG_VALUE, 2, true),
    ("app.jsonld", SPDX_3, 2, true),
];

fn with_advisories() -> Setup {
    let setup = Setup::offline();
    for (ecosystem, name) in
        [("crates.io", "leaf"), ("npm", "leaf"), ("PyPI", "leaf"), ("Go", "leaf"), ("Maven", "org.x:leaf")]
    {
        setup.load(&[advisory(&format!("OSV-{ecosystem}"), ecosystem, name, "0..1.0.1")]);
    }
    setup
}

#[test]
fn every_format_is_read_in_a_folder_under_any_name_and_as_people_save_it() {
    let setup = with_advisories();
    for (index, (name, text, count, has_graph)) in SAMPLES.into_iter().enumerate() {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        setup.write(&format!("{index}/deep/{name}"), text);
        setup.write("renamed", &from_windows);
        setup.write("wide", Vec::from_iter(from_windows.encode_utf16().flat_map(u16::to_le_bytes)));
        let found = setup.scan(&[&index.to_string(), "renamed", "wide"]);
        assert_eq!(rows(&found["inputs"], &["components", "error"]), vec![format!("{count} null"); 3], "{text}");
        let via = if has_graph { r#"["top"]"# } else { "null" };
        assert_eq!(
            rows(&found["findings"], &["version", "fixed_in", "via"]),
            vec![format!("1.0.0 1.0.1 {via}"); 3],
            "{text}"
        );
        assert_eq!(found["unchecked"], json!([]), "{text}");
    }
}

#[test]
fn a_file_that_cannot_be_read_fails_by_name_and_the_others_are_still_scanned() {
    let setup = with_advisories();
    setup.write("good.txt", REQUIREMENTS);
    let deep = format!("<bom>{}", "<components><component>".repeat(100_000));
    for (name, text, cause) in [
        ("Cargo.lock", CARGO.split("[[package]]\nname = \"top\"").next().unwrap(), "cut short"),
        ("poetry.lock", POETRY.split("[metadata]").next().unwrap(), "cut short"),
        ("pnpm-lock.yaml", PNPM_9.split("packages:").next().unwrap(), "cut short"),
        ("pnpm-lock.yaml", PNPM_9.split("  top@2.0.0:").next().unwrap(), "cut short"),
        ("yarn.lock", YARN_1.split("version@").next().unwrap(), "cut short"),
        ("package-lock.json", &NPM_3[..200], "cut short"),
        ("package-lock.json", "{}", "no list of packages"),
        ("bom.xml", &XML[..XML.len() - 8], "cut short"),
        ("bom.xml", &deep, "nested too deeply"),
        ("bom.xml", "<html><body>Not found</body></html>", "no known format"),
        ("bom.json", r#"{"bomFormat": "CycloneDX", "components": []}"#, "no components"),
        ("yarn.lock", "a@1:\n<<<<<<< HEAD\n", "merge conflict"),
        ("yarn.lock", "a@1:\n  resolved \"x\"\n", "no version"),
        ("go.mod", &GO[..50], "cut short"),
        ("gradle.lockfile", "just words", "line 1"),
        ("requirements.txt", "leaf=1.0.0=py_0", "line 1"),
        ("requirements.txt", "-r missing.txt", "includes cannot be read"),
        ("requirements.txt", "-r all.zip", "only .txt and .in"),
        ("requirements.txt", "", "empty"),
        ("notes", "leaf\ntop\n", "no known format"),
    ] {
        setup.write(name, text);
        assert_mentions(setup.run_to(1, &["scan", name, "good.txt"]), &format!("{name} cannot be read"));
        let found = setup.scan(&[name, "good.txt"]);
        assert_mentions(&found["inputs"][0]["error"], cause);
        assert_eq!((&found["coverage"]["failed_services"], list(&found["findings"]).len()), (&json!([name]), 1));
    }
    assert_mentions(setup.run_to(1, &["scan", "nowhere"]), "Check the path");
}

#[test]
fn a_folder_says_what_it_holds_that_is_not_read() {
    let setup = with_advisories();
    let manifest = r#"{"dependencies": {"leaf": "1"}}"#;
    for (name, text) in [
        ("web/package.json", manifest),
        ("web/package-lock.json", NPM_3),
        ("web/packages/web/package.json", manifest),
        ("web/no-member/package.json", manifest),
        ("web/esm/package.json", r#"{"type": "module"}"#),
        ("web/node_modules/top/yarn.lock", YARN_1),
        ("web/tsconfig.json", "{}"),
        ("unlocked/App.csproj", "<Project/>"),
        ("unlocked/Gemfile", ""),
        ("unlocked/Gemfile.lock", "GEM"),
    ] {
        setup.write(&format!("repo/{name}"), text);
    }
    let found = setup.scan(&["repo"]);
    assert_eq!(list(&found["findings"]).len(), 1);
    let unread =
        rows(&found["unchecked"], &["file", "reason"]).join(", ").replace('\\', "/").replace(" unsupported_file", "");
    assert_eq!(unread, "repo/unlocked/App.csproj, repo/unlocked/Gemfile.lock, repo/web/no-member/package.json");
    setup.write("requirements.txt", "-e .");
    setup.run_to(1, &["scan", "requirements.txt", "--fail-on-unchecked"]);
    setup.run_to(0, &["scan", "repo"]);
    assert_mentions(setup.run_to(1, &["scan", "repo/unlocked"]), "no lock file or SBOM");
}

#[test]
fn requirements_follow_includes_and_never_show_a_url() {
    let setup = with_advisories();
    setup.write("requirements.txt", "-r more/base.txt\nranged>=1\nwild==1.*\ngit+https://me:hunter2@git.example/x.git#egg=cloned\nnamed @ https://me:hunter2@git.example/n.zip\n");
    setup.write("more/base.txt", "-r ../requirements.txt\nLEAF==1.0\n");
    let found = setup.scan(&["requirements.txt"]);
    assert_eq!(rows(&found["findings"], &["package", "version"]), ["LEAF 1.0"]);
    assert_eq!(
        rows(&found["unchecked"], &["package", "reason"]),
        ["ranged", "wild", "cloned", "named"].map(|name| format!("{name} no_version"))
    );
    assert!(!found.to_string().contains("hunter2"));
}
