//! Each reader's files in, and packages out.

use std::io::{Cursor, Write};

use flate2::{Compression, write::ZlibEncoder};
use itertools::Itertools;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::*;
use crate::inventory::extractors::tests::describe;

fn read(path: &str, content: impl AsRef<[u8]>) -> Vec<Item> {
    InstalledFile::new(path).read(&mut content.as_ref())
}

#[track_caller]
fn check(path: &str, content: impl AsRef<[u8]>, expected: &[&str]) {
    assert_eq!(
        read(path, content).iter().map(describe).collect_vec(),
        expected,
        "{path}"
    );
}

#[test]
fn python_metadata_ends_at_its_first_blank_line() {
    let metadata = "Metadata-Version: 2.1\r\nname: Big_Anvil\r\nVersion: 1.0\r\n\r\nVersion: 9\r\n";
    for path in [
        "a.dist-info/METADATA",
        "a.egg-info/PKG-INFO",
        "lib/a-1.0.egg-info",
    ] {
        check(path, metadata, &["big-anvil 1.0"]);
    }
    check(
        "a.dist-info/METADATA",
        "Name: anvil\n\nVersion: 9",
        &["anvil"],
    );
    check("a.dist-info/METADATA", "", &["gap: a.dist-info/METADATA"]);
    check("docs/METADATA", metadata, &[]);
}

#[test]
fn only_the_top_of_a_node_package_describes_it() {
    let manifest = r#"{"name": "@us/anvil", "version": "1.0.0"}"#;
    for path in [
        "node_modules/alias/package.json",
        "a/node_modules/@us/anvil/package.json",
    ] {
        check(path, manifest, &["@us/anvil 1.0.0"]);
    }
    for path in ["node_modules/a/test/package.json", "app/package.json"] {
        check(path, manifest, &[]);
    }
    check(
        "node_modules/a/package.json",
        "{",
        &["gap: node_modules/a/package.json"],
    );
}

#[test]
fn a_gem_is_named_by_its_stub_or_else_by_its_fields() {
    let path = "specifications/default/a.gemspec";
    check(
        path,
        "# stub: anvil 1.2.0 x86_64-linux lib\0ext\n# stub: a/extconf.rb\0b/extconf.rb\n",
        &["anvil 1.2.0"],
    );
    check(
        path,
        "  s.name = \"anvil\".freeze\n  s.version = '1.3'\n",
        &["anvil 1.3"],
    );
    check("gems/anvil-1.0/anvil.gemspec", "s.name = 'anvil'", &[]);
}

#[test]
fn a_dotnet_application_has_the_packages_whose_files_it_ships() {
    let dependencies = r#"{
        "targets": {"net8.0": {
            "App/1.0.0": {"runtime": {}}, "Anvil/2.0.0": {"runtime": {}}, "Analyzer/1.0.0": {},
            "runtimepack.Core.linux-x64/8.0.1": {"native": {}}
        }},
        "libraries": {"App/1.0.0": {"type": "project"}, "Anvil/2.0.0": {"type": "package"}}
    }"#;
    check(
        "App.deps.json",
        dependencies,
        &["Anvil 2.0.0", "Core.linux-x64 8.0.1"],
    );
}

#[test]
fn composer_lists_its_packages_in_either_form() {
    let list = r#"[{"name": "us/anvil", "version": "v1.0.0"}]"#;
    for text in [list.to_owned(), format!(r#"{{"packages": {list}}}"#)] {
        check("vendor/composer/installed.json", text, &["us/anvil v1.0.0"]);
    }
}

#[test]
fn a_runtime_is_found_by_the_file_that_states_its_version() {
    let node = "#define NODE_MAJOR_VERSION 20\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0\n";
    check(
        "usr/local/include/node/node_version.h",
        node,
        &["node 20.1.0"],
    );
    check(
        "root/.cache/node-gyp/20.1.0/include/node/node_version.h",
        node,
        &[],
    );
    check(
        "include/python3.9/patchlevel.h",
        "#define PY_VERSION   \"3.9.2\"",
        &["python 3.9.2"],
    );
    check(
        "opt/jdk/release",
        "JAVA_VERSION_DATE=\"1\"\nJAVA_VERSION=\"17.0.9\"\n",
        &["java 17.0.9"],
    );
    check("opt/tool/release", "\0\0", &[]);
    check(
        "usr/local/go/VERSION",
        "go1.21.5\ntime 2023",
        &["stdlib 1.21.5", "toolchain 1.21.5"],
    );
}

#[test]
fn a_well_known_program_is_a_gap_unless_its_own_installation_states_a_version() {
    let files = [
        ("usr/local/bin/python3.9", ""),
        (
            "usr/local/include/python3.9/patchlevel.h",
            "#define PY_VERSION \"3.9.2\"",
        ),
        ("opt/other/bin/python3.9", ""),
        ("usr/local/bin/redis-server", ""),
        ("usr/local/bin/ours", ""),
    ];
    let of_file = |(path, text)| {
        read(path, text)
            .into_iter()
            .map(move |item| placed(item, path, None))
    };
    let mut items = files.into_iter().flat_map(of_file).collect_vec();
    drop_explained_programs(&mut items);
    assert_eq!(
        items.iter().map(describe).collect_vec(),
        [
            "python 3.9.2",
            "gap: opt/other/bin/python3.9",
            "gap: usr/local/bin/redis-server"
        ]
    );
}

/// How a zip archive is written: its method, and whether each size comes only after the content.
type Writing = (CompressionMethod, bool);

const WRITINGS: [Writing; 4] = [
    (CompressionMethod::Deflated, false),
    (CompressionMethod::Deflated, true),
    (CompressionMethod::Stored, false),
    (CompressionMethod::Stored, true),
];

fn jar((method, is_streamed): Writing, members: &[(&str, &[u8])]) -> Vec<u8> {
    fn fill<W: Write + std::io::Seek>(
        mut archive: ZipWriter<W>,
        method: CompressionMethod,
        members: &[(&str, &[u8])],
    ) {
        for (path, bytes) in members {
            archive
                .start_file(
                    *path,
                    SimpleFileOptions::default().compression_method(method),
                )
                .unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap();
    }
    let mut bytes = Vec::new();
    if is_streamed {
        fill(ZipWriter::new_stream(&mut bytes), method, members);
    } else {
        fill(ZipWriter::new(Cursor::new(&mut bytes)), method, members);
    }
    bytes
}

const ANVIL: (&str, &[u8]) = (
    "META-INF/maven/org.us/anvil/pom.properties",
    b"#Made by Maven\nversion=1.0\ngroupId=org.us\nartifactId=anvil\n",
);
const SHADED: (&str, &[u8]) = (
    "META-INF/maven/org.us/tongs/pom.properties",
    b"version = 2.0",
);

#[test]
fn nested_and_shaded_jars_are_found_however_the_archives_were_written() {
    for (outer, inner) in WRITINGS.into_iter().cartesian_product(WRITINGS) {
        let war = jar(
            outer,
            &[
                ("a/Main.class", b"PK PPK\x03"),
                ("WEB-INF/lib/anvil-1.0.jar", &jar(inner, &[ANVIL, SHADED])),
                (
                    "WEB-INF/lib/forge-core-3.1.RELEASE.jar",
                    &jar(inner, &[("org/forge/A.class", b"")]),
                ),
            ],
        );
        // Spring Boot puts a shell script in front of a jar that can be run.
        let runnable = [b"#!/bin/sh\n", &war[..]].concat();
        check(
            "app.war",
            runnable,
            &[
                "org.us:anvil 1.0",
                "org.us:tongs 2.0",
                "forge-core 3.1.RELEASE",
            ],
        );
        let Item::Component(last) = placed(read("app.war", &war).pop().unwrap(), "app.war", None)
        else {
            panic!("it is a gap");
        };
        assert_eq!(
            last.place.unwrap().path,
            "app.war!/WEB-INF/lib/forge-core-3.1.RELEASE.jar"
        );
        assert_eq!(*last.group_hints, ["forge-core", "org.forge"]);
    }
}

#[test]
fn a_jar_that_is_cut_or_nested_too_deep_is_a_gap() {
    let whole = jar(WRITINGS[0], &[ANVIL, SHADED]);
    for length in [0, 10, whole.len() / 2, whole.len() - 30] {
        check("a.jar", &whole[..length], &["gap: a.jar"]);
    }
    let nested = (0..6).fold(whole, |inner, _| jar(WRITINGS[0], &[("in.jar", &inner)]));
    check("a.jar", nested, &["gap: in.jar"]);
}

/// Makes a program that has `content` at an offset.
fn program(offset: usize, content: &[u8]) -> Vec<u8> {
    let mut bytes = b"\x7fELF".to_vec();
    bytes.resize(offset, 0x78);
    [&bytes, content, &[0; 100]].concat()
}

fn go_build_info(flags: u8, modules: &str) -> Vec<u8> {
    let mut header = b"\xff Go buildinf:\x08".to_vec();
    header.push(flags);
    header.resize(32, 0);
    let start = 0x3077_af0c_9274_0802_41e1_c107_e6d6_18e6_u128.to_be_bytes();
    let end = 0xf932_4331_8618_2072_0082_4210_4116_d8f2_u128.to_be_bytes();
    [
        &header[..],
        b"\x08go1.21.5\x7f",
        &start,
        modules.as_bytes(),
        &end,
    ]
    .concat()
}

#[test]
fn a_go_program_lists_its_modules_wherever_they_lie_in_it() {
    let modules = "path\tshop.example/cmd\nmod\tshop.example\t(devel)\t\n\
        dep\ta.example/x\tv1.0.0\th1:a\n\
        dep\tb.example/y\tv1.0.0\n=>\tb.example/y\tv1.2.0\th1:b\n\
        dep\tc.example/z\tv1.0.0\n=>\t../z\t(devel)\t\nbuild\tGOOS=linux\n";
    let listed = [
        "a.example/x 1.0.0",
        "b.example/y 1.2.0",
        "c.example/z 1.0.0 Copy",
    ];
    for offset in [
        16,
        (2 << 20) - 16,
        2 << 20,
        (2 << 20) + (512 << 10) - 64,
        5 << 20,
    ] {
        let expected = [&["stdlib 1.21.5"], &listed[..]].concat();
        check(
            "bin/shop",
            program(offset, &go_build_info(2, modules)),
            &expected,
        );
    }
    // Before Go 1.18 the version is elsewhere, so it stays open.
    check(
        "bin/shop",
        program(16, &go_build_info(0, modules)),
        &[&["stdlib"], &listed[..]].concat(),
    );
    check(
        "bin/scanner",
        program(17, b"\xff Go buildinf: and other strings"),
        &[],
    );
    check("bin/packed", program(200, b"UPX!"), &["gap: bin/packed"]);
}

#[test]
fn a_program_of_cargo_auditable_lists_the_crates_in_it() {
    let json = r#"{"packages": [
        {"name": "shop", "version": "0.1.0", "source": "local", "root": true},
        {"name": "anvil", "version": "1.0.0", "source": "crates.io"},
        {"name": "cc", "version": "1.0.0", "source": "crates.io", "kind": "build"},
        {"name": "fork", "version": "2.0.0", "source": "git"}
    ]}"#;
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::new(7));
    packer.write_all(json.as_bytes()).unwrap();
    let bytes = program(3 << 20, &packer.finish().unwrap());
    check(
        "shop",
        &bytes,
        &["shop 0.1.0 Own", "anvil 1.0.0", "fork 2.0.0 Git"],
    );
    check("shop", &bytes[..bytes.len() - 130], &["gap: shop"]);
}
