//! Which package an entry really is: the published one, another under its name, or the project's
//! own.

use super::*;

const CRATES_IO: &str = "source = \"registry+https://github.com/rust-lang/crates.io-index\"";

/// `leaf` before 1.0.1 has an advisory everywhere. Gives the findings, and then the gaps with their
/// reasons.
fn outcome(files: &[(&str, &str)]) -> String {
    let setup = Setup::offline();
    for (ecosystem, name) in [
        ("crates.io", "leaf"),
        ("npm", "leaf"),
        ("PyPI", "leaf"),
        ("Go", "git.example/them/leaf"),
    ] {
        setup.load(&[advisory(
            &format!("OSV-{ecosystem}"),
            ecosystem,
            name,
            "0..1.0.1",
        )]);
    }
    files
        .iter()
        .for_each(|(name, text)| setup.write(&format!("repo/{name}"), text));
    let found = setup.scan(&["repo"]);
    assert_eq!(found["errors"], json!([]), "{files:?}");
    [
        rows(&found["findings"], &["package", "version"]),
        rows(&found["unchecked"], &["package", "reason"]),
    ]
    .concat()
    .join(", ")
}

#[test]
fn a_crate_is_the_published_one_only_if_it_is_from_the_public_registry() {
    let lock = |source: &str, needer: &str| {
        let leaf = format!("[[package]]\nname = \"leaf\"\nversion = \"1.0.0\"\n{source}\n");
        format!(
            "{leaf}[[package]]\nname = \"top\"\nversion = \"2.0.0\"\n{needer}\ndependencies = [\"leaf\"]\n"
        )
    };
    for (source, needer, expected) in [
        (CRATES_IO, "", "leaf 1.0.0"),
        ("", "", ""),
        (
            "source = \"git+https://git.example/us/leaf#0a1b\"",
            "",
            "leaf other_source",
        ),
        (
            "source = \"sparse+https://registry.example/ours/\"",
            "",
            "leaf other_source",
        ),
        ("", CRATES_IO, "leaf other_source"),
    ] {
        assert_eq!(
            outcome(&[("Cargo.lock", &lock(source, needer))]),
            expected,
            "{source} {needer}"
        );
    }
}

#[test]
fn a_python_package_from_an_index_is_the_published_one_and_one_from_a_folder_is_ours() {
    let uv = |source: &str| {
        format!(
            "version = 1\n[[package]]\nname = \"leaf\"\nversion = \"1.0.0\"\nsource = {{ {source} }}\n"
        )
    };
    let poetry = |kind: &str| {
        format!(
            "[[package]]\nname = \"leaf\"\nversion = \"1.0.0\"\n[package.source]\ntype = \"{kind}\"\nurl = \"libs/leaf\"\n[metadata]\n"
        )
    };
    for (name, text, expected) in [
        (
            "uv.lock",
            uv("registry = \"https://proxy.example/simple\""),
            "leaf 1.0.0",
        ),
        ("uv.lock", uv("directory = \"libs/leaf\""), ""),
        (
            "uv.lock",
            uv("git = \"https://git.example/us/leaf\""),
            "leaf other_source",
        ),
        (
            "uv.lock",
            uv("path = \"wheels/leaf.whl\""),
            "leaf other_source",
        ),
        ("poetry.lock", poetry("legacy"), "leaf 1.0.0"),
        ("poetry.lock", poetry("directory"), ""),
        ("poetry.lock", poetry("git"), "leaf other_source"),
        (
            "requirements.txt",
            "-e ./libs/leaf\nleaf @ file:///${PROJECT_ROOT}/leaf\n".to_owned(),
            "",
        ),
        (
            "requirements.txt",
            "leaf @ file:///build/leaf_1698/work\n".to_owned(),
            "leaf other_source",
        ),
        (
            "requirements.txt",
            "-e git+https://git.example/us/leaf#egg=leaf\n".to_owned(),
            "leaf other_source",
        ),
    ] {
        assert_eq!(outcome(&[(name, &text)]), expected, "{text}");
    }
}

#[test]
fn an_npm_package_is_what_it_is_installed_from() {
    let npm = |entry: Value| {
        json!({"lockfileVersion": 3, "packages": {"node_modules/leaf": entry}}).to_string()
    };
    let yarn = |head: &str, last: &str| format!("{head}:\n  version \"1.0.0\"\n  {last}\n");
    let berry = |head: &str, resolution: &str| {
        format!(
            "__metadata:\n  version: 8\n{head}:\n  version: 1.0.0\n  resolution: \"{resolution}\"\n"
        )
    };
    let pnpm = |key: &str, entry: &str| {
        format!(
            "lockfileVersion: '9.0'\nimporters: {{.: {{}}}}\npackages:\n  {key}: {{{entry}}}\nsnapshots:\n  {key}: {{}}\n"
        )
    };
    let tarball = "https://proxy.example/npm/leaf/-/leaf-1.0.0.tgz";
    for (name, text, expected) in [
        (
            "package-lock.json",
            npm(json!({"version": "9.0.0", "resolved": tarball})),
            "leaf 1.0.0",
        ),
        (
            "package-lock.json",
            npm(json!({"version": "1.0.0", "resolved": "git+ssh://git.example/leaf#0a"})),
            "leaf other_source",
        ),
        (
            "package-lock.json",
            npm(json!({"version": "1.0.0", "resolved": "file:../leaf"})),
            "",
        ),
        (
            "yarn.lock",
            yarn("other@^1", &format!("resolved \"{tarball}#0a\"")),
            "leaf 1.0.0",
        ),
        (
            "yarn.lock",
            yarn("other@^1, \"other@npm:leaf@1.0.0\"", ""),
            "leaf 1.0.0",
        ),
        ("yarn.lock", yarn("\"leaf@file:../leaf\"", ""), ""),
        (
            "yarn.lock",
            yarn(
                "leaf@us/leaf",
                "resolved \"https://codeload.git.example/us/leaf/tar.gz/0a\"",
            ),
            "leaf other_source",
        ),
        (
            "yarn.lock",
            berry("? \"leaf@npm:^1, leaf@npm:~1.0\"\n", "leaf@npm:1.0.0"),
            "leaf 1.0.0",
        ),
        (
            "yarn.lock",
            berry("\"other@npm:^1\"", "leaf@npm:1.0.0"),
            "leaf 1.0.0",
        ),
        (
            "yarn.lock",
            berry(
                "\"leaf@patch:leaf@1#./a\"",
                "leaf@patch:leaf@npm%3A1.0.0#./a::hash=0",
            ),
            "leaf 1.0.0",
        ),
        (
            "yarn.lock",
            berry(
                "\"leaf@portal:../leaf\"",
                "leaf@portal:../leaf::locator=app",
            ),
            "",
        ),
        (
            "yarn.lock",
            berry(
                "\"leaf@us/leaf\"",
                "leaf@https://git.example/us/leaf.git#commit=0a",
            ),
            "leaf other_source",
        ),
        ("pnpm-lock.yaml", pnpm("leaf@npmjs:1.0.0", ""), "leaf 1.0.0"),
        (
            "pnpm-lock.yaml",
            pnpm("top@2.0.0", "bundledDependencies: [leaf]"),
            "the packages that are bundled in top no_version",
        ),
        (
            "pnpm-lock.yaml",
            pnpm("leaf@work:1.0.0", ""),
            "leaf other_source",
        ),
        (
            "pnpm-lock.yaml",
            pnpm(
                "leaf@file:libs/leaf",
                "version: 1.0.0, resolution: {type: directory}",
            ),
            "",
        ),
        (
            "pnpm-lock.yaml",
            pnpm(
                "leaf@git+https://git.example/leaf",
                "version: 1.0.0, resolution: {type: git}",
            ),
            "leaf other_source",
        ),
    ] {
        assert_eq!(outcome(&[(name, &text)]), expected, "{text}");
    }
}

#[test]
fn yarn_1_needs_no_entry_for_a_project_of_the_workspace() {
    let lock = "plugin@^2:\n  version \"2.0.0\"\n  dependencies:\n    core \"^1\"\n\nleaf@^1:\n  version \"1.0.0\"\n";
    let files = [
        ("yarn.lock", lock),
        ("package.json", r#"{"workspaces": ["{apps,libs}/*"]}"#),
        (
            "libs/core/package.json",
            r#"{"name": "core", "dependencies": {"leaf": "^1"}}"#,
        ),
        (
            "apps/site/package.json",
            r#"{"name": "site", "dependencies": {"core": "^1", "plugin": "^2"}}"#,
        ),
    ];
    assert_eq!(outcome(&files), "leaf 1.0.0");
}

#[test]
fn the_manifest_of_a_folder_that_is_a_dependency_is_accounted_for_by_the_lock_file() {
    let lock = "\"ours@file:./local\":\n  version \"1.0.0\"\n\ntop@^2:\n  version \"2.0.0\"\n";
    let manifest = |needs: &str| {
        json!({"name": "ours", "dependencies": {needs: "^2"}, "devDependencies": {"tool": "1"}})
            .to_string()
    };
    for (needs, expected) in [("top", ""), ("leaf", "leaf no_version")] {
        assert_eq!(
            outcome(&[
                ("yarn.lock", lock),
                ("local/package.json", &manifest(needs))
            ]),
            expected
        );
    }
}

#[test]
fn a_replaced_go_module_is_ours_unless_it_stands_in_for_a_version_with_advisories() {
    for (required, replacement, expected) in [
        ("git.example/us/app/tools v1.2.0", "./tools", ""),
        ("git.example/them/leaf v0.0.0", "../leaf", ""),
        ("git.example/them/leaf v1.0.1", "./third_party/leaf", ""),
        (
            "git.example/them/leaf v1.0.0",
            "./third_party/leaf",
            "git.example/them/leaf other_source",
        ),
        (
            "git.example/them/leaf v1.0.0",
            "git.example/us/fork v1.0.0",
            "git.example/them/leaf other_source",
        ),
        (
            "git.example/them/leaf v1.0.0",
            "git.example/them/leaf v1.0.1",
            "",
        ),
    ] {
        let name = required.split(' ').next().unwrap();
        let text = format!(
            "module git.example/us/app\ngo 1.22.0\nrequire {required}\nreplace {name} => {replacement}\n"
        );
        assert_eq!(outcome(&[("go.mod", &text)]), expected, "{text}");
    }
}

#[test]
fn pip_follows_every_include_and_constraint_and_no_line_is_lost() {
    let others = [
        ("base.txt", "leaf==1.0.0\n"),
        ("pins.txt", "leaf==1.0.0\nunused<2\n"),
    ];
    for (text, expected) in [
        ("--no-index -r base.txt", "leaf 1.0.0"),
        ("--requirement=base.txt --pre", "leaf 1.0.0"),
        ("-c pins.txt\nleaf>=1", "leaf 1.0.0"),
        ("- leaf==1.0.0", "line 1 no_identifier"),
        (
            "top==2.0 --hash=sha256:0 \\\nleaf==1.0.0",
            "line 1 no_identifier",
        ),
        (
            "top==2.0 ; os_name != 'nt' \\\nleaf==1.0.0",
            "line 1 no_identifier",
        ),
        (
            "--index-url https://proxy.example/simple \\\nleaf==1.0.0",
            "line 1 no_identifier",
        ),
        ("--trusted-host \\\nleaf==1.0.0", "line 1 no_identifier"),
        (
            "top=2.0=py_0\nleaf==1.0.0",
            "leaf 1.0.0, line 1 no_identifier",
        ),
        (
            "-r https://me:secret@git.example/base.txt",
            "the URL that line 1 includes unsupported_file",
        ),
        ("-r .env", ".env, which line 1 includes unsupported_file"),
    ] {
        let included = others.into_iter().filter(|(name, _)| {
            text.contains(&format!(" {name}")) || text.contains(&format!("={name}"))
        });
        assert_eq!(
            outcome(&Vec::from_iter(
                included.chain([("requirements.txt", text)])
            )),
            expected,
            "{text}"
        );
    }
}
