//! Small root file systems in, and packages out.

use std::path::Path;

use itertools::Itertools;

use super::folder;
use crate::inventory::{Item, extractors::tests::describe, tree::MemoryTree};

const DEBIAN: (&str, &[u8]) = ("usr/lib/os-release", b"ID=debian\nVERSION_ID=\"12\"\n");
const ALMALINUX: (&str, &[u8]) = ("etc/os-release", b"ID='almalinux'\nVERSION_ID=9.3\n");
const STATUS: &str = "var/lib/dpkg/status";

/// Writes a distribution's package with its source.
fn describe_with_source(item: &Item) -> String {
    let package = item
        .as_component()
        .and_then(|component| component.system_package.as_ref());
    match package.and_then(|package| package.source.as_ref()) {
        Some(source) => format!("{} of {} {}", describe(item), source.name, source.version),
        None => describe(item),
    }
}

fn read(files: &[(&str, &[u8])]) -> Result<Vec<String>, String> {
    let mut tree = MemoryTree::default();
    for (path, bytes) in files {
        tree.insert(Path::new("root").join(path), *bytes);
    }
    let inventory = folder::read(&tree, Path::new("root")).map_err(|error| error.to_string())?;
    Ok(inventory.items.iter().map(describe_with_source).collect())
}

#[track_caller]
fn check(files: &[(&str, &[u8])], expected: &[&str]) {
    assert_eq!(read(files).unwrap(), expected);
}

#[test]
fn dpkg_has_installed_what_has_files_and_gives_each_its_source() {
    let status = "\
Package: libanvil1\nStatus: hold ok installed\nSource: anvil (1.0-1)\nVersion: 2:9.0-1\n\
Description: a tool\n Package: not this one\n .\n\n\
Package: tongs\nStatus: deinstall ok config-files\nVersion: 1-1\n\n\
Package: forge\nStatus: install ok half-configured\nVersion: 3-1+b2\n";
    check(
        &[DEBIAN, (STATUS, status.as_bytes())],
        &[
            "libanvil1 2:9.0-1 of anvil 1.0-1",
            "forge 3-1+b2 of forge 3-1",
        ],
    );
}

#[test]
fn a_database_that_is_damaged_empty_or_missing_is_never_a_clean_system() {
    let error = read(&[DEBIAN, (STATUS, b"Package: a\nVersion: 1\nnonsense\n")]).unwrap_err();
    assert!(
        error.starts_with("its var/lib/dpkg/status cannot be read: line 3"),
        "{error}"
    );
    check(
        &[DEBIAN, (STATUS, b"Package: a\nVersion: 1")],
        &["a 1 of a 1", "gap: var/lib/dpkg/status"],
    );
    check(&[DEBIAN, (STATUS, b"")], &["gap: /"]);
    check(&[DEBIAN], &["gap: /"]);
    check(
        &[DEBIAN, ("lib/apk/db/installed", b"P:a\nV:1-r0\n")],
        &["a 1-r0 of a 1-r0", "gap: /"],
    );
}

#[test]
fn another_package_manager_or_a_nested_system_is_named() {
    let status: &[u8] = b"Package: a\nVersion: 1\n";
    check(
        &[
            DEBIAN,
            (STATUS, status),
            ("opt/conda/conda-meta/history", b""),
            ("srv/chroot/var/lib/dpkg/status", status),
            ("var/lib/docker/image/list", b""),
        ],
        &[
            "a 1 of a 1",
            "gap: opt/conda/conda-meta/history",
            "gap: srv/chroot/var/lib/dpkg/status",
            "gap: var/lib/docker",
        ],
    );
}

#[test]
fn a_languages_package_that_the_distribution_owns_is_only_the_distributions() {
    let path = "usr/lib/python3/anvil-1.0.dist-info/METADATA";
    let metadata: (&str, &[u8]) = (path, b"Name: anvil\nVersion: 1.0\n");
    let list = format!("/.\n/{}\n", path.trim_start_matches("usr/"));
    let of_dpkg = |version: &str| {
        let status = format!("Package: py\nVersion: {version}\n");
        let list = ("var/lib/dpkg/info/py:amd64.list", list.as_bytes());
        read(&[DEBIAN, (STATUS, status.as_bytes()), list, metadata]).unwrap()
    };
    assert_eq!(of_dpkg("1-1"), ["py 1-1 of py 1-1"]);
    assert_eq!(of_dpkg("1-1~bookworm")[1], "anvil 1.0");

    let checksums = format!("0123  {path}\n");
    let distroless = [
        DEBIAN,
        ("var/lib/dpkg/status.d/py", b"Package: py\nVersion: 1-1"),
        ("var/lib/dpkg/status.d/py.md5sums", checksums.as_bytes()),
        metadata,
    ];
    check(&distroless, &["py 1-1 of py 1-1"]);

    let apk = b"P:py\nV:1-r0\no:snake\nF:usr/lib/python3/anvil-1.0.dist-info\nR:METADATA\n\n";
    let alpine = ("etc/os-release", &b"ID=alpine\nVERSION_ID=3.20.0\n"[..]);
    check(
        &[alpine, ("lib/apk/db/installed", apk), metadata],
        &["py 1-r0 of snake 1-r0"],
    );

    let rpm = ndb_file(&rpm_header());
    check(
        &[ALMALINUX, ("var/lib/rpm/Packages.db", &rpm), metadata],
        &[RPM_PACKAGE],
    );
}

#[test]
fn a_lock_file_counts_only_where_nothing_of_it_is_installed() {
    let lock: &[u8] = br#"{"packages": {"node_modules/dev-only": {"version": "2.0.0"}}}"#;
    let installed: &[u8] = br#"{"name": "anvil", "version": "1.0.0"}"#;
    let package = "app/node_modules/anvil/package.json";
    check(
        &[
            ("app/package-lock.json", lock),
            (package, installed),
            ("app/node_modules/anvil/package-lock.json", lock),
        ],
        &["anvil 1.0.0"],
    );
    check(
        &[("bundled/package-lock.json", lock), (package, installed)],
        &["anvil 1.0.0", "dev-only 2.0.0"],
    );
}

const RPM_PACKAGE: &str = "anvil-libs 2:1.0-3.el9 of anvil 1.0-3.el9";

/// Returns the header of [`RPM_PACKAGE`], which is too long for one page of 512 bytes.
fn rpm_header() -> Vec<u8> {
    let description = [b'x'; 700];
    let tags: [(u32, &[u8]); 9] = [
        (1003, &[0, 0, 0, 2]),
        (1116, &[0, 0, 0, 0]),
        (1000, b"anvil-libs\0"),
        (1001, b"1.0\0"),
        (1002, b"3.el9\0"),
        (1005, &description),
        (1044, b"anvil-1.0-3.el9.src.rpm\0"),
        (1117, b"METADATA\0"),
        (1118, b"/usr/lib/python3/anvil-1.0.dist-info/\0"),
    ];
    let mut index = Vec::new();
    let mut values = Vec::new();
    for (tag, value) in tags {
        index.extend(
            [tag, 6, values.len() as u32, 1]
                .map(u32::to_be_bytes)
                .concat(),
        );
        values.extend(value);
    }
    let counts = [tags.len() as u32, values.len() as u32]
        .map(u32::to_be_bytes)
        .concat();
    [counts, index, values].concat()
}

fn ndb_file(header: &[u8]) -> Vec<u8> {
    let record =
        |mark: &[u8], numbers: [u32; 3]| [mark, &numbers.map(u32::to_le_bytes).concat()].concat();
    let mut file = [
        record(b"RpmP", [0, 1, 1]),
        vec![0; 16],
        record(b"Slot", [7, 256, 99]),
    ]
    .concat();
    file.extend(record(b"Slot", [0; 3]).repeat(253));
    [&file, &record(b"BlbS", [7, 1, header.len() as u32]), header].concat()
}

/// Returns a file of four pages: its description, one of keys, and two with the header.
fn berkeley_file(header: &[u8], is_big_endian: bool) -> Vec<u8> {
    const PAGE: usize = 512;
    let mut file = vec![0; 4 * PAGE];
    let (first, second) = header.split_at(PAGE - 26);
    let numbers = [
        (12, 4, 0x06_1561),
        (20, 4, PAGE),
        (32, 4, 3),
        (PAGE + 20, 2, 2),
        (PAGE + 25, 1, 13),
        (PAGE + 26, 2, 507),
        (PAGE + 28, 2, 495),
        (PAGE + 495, 1, 3),
        (PAGE + 499, 4, 2),
        (PAGE + 503, 4, header.len()),
        (PAGE + 507, 1, 1),
        (PAGE + 508, 4, 1),
        (2 * PAGE + 16, 4, 3),
        (2 * PAGE + 22, 2, first.len()),
        (2 * PAGE + 25, 1, 7),
        (3 * PAGE + 22, 2, second.len()),
        (3 * PAGE + 25, 1, 7),
    ];
    for (offset, width, number) in numbers {
        let field = &mut file[offset..offset + width];
        field.copy_from_slice(&number.to_le_bytes()[..width]);
        if is_big_endian {
            field.reverse();
        }
    }
    file[2 * PAGE + 26..][..first.len()].copy_from_slice(first);
    file[3 * PAGE + 26..][..second.len()].copy_from_slice(second);
    file
}

fn rpm_databases() -> [(&'static str, Vec<u8>); 3] {
    let header = rpm_header();
    [
        ("var/lib/rpm/Packages", berkeley_file(&header, false)),
        ("var/lib/rpm/Packages", berkeley_file(&header, true)),
        ("usr/lib/sysimage/rpm/Packages.db", ndb_file(&header)),
    ]
}

#[test]
fn rpm_databases_are_read_in_each_format_and_refused_if_they_are_cut() {
    for (path, bytes) in rpm_databases() {
        check(&[ALMALINUX, (path, &bytes)], &[RPM_PACKAGE]);
        for length in (0..bytes.len()).step_by(97) {
            let error = read(&[ALMALINUX, (path, &bytes[..length])]).unwrap_err();
            assert!(error.contains("cut short or damaged"), "{error}");
        }
    }
}

#[test]
fn no_changed_byte_of_an_rpm_database_makes_the_system_pass_for_empty() {
    for (path, bytes) in rpm_databases() {
        let positions = (0..bytes.len())
            .filter(|position| bytes[*position] != b'x')
            .step_by(3);
        for (position, value) in positions.cartesian_product([0, 0xff]) {
            let mut changed = bytes.clone();
            changed[position] = value;
            assert_ne!(read(&[ALMALINUX, (path, &changed)]), Ok(Vec::new()));
        }
    }
}
