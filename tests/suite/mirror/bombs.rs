//! Files that would take `import` without end.

use super::*;

const MIB: usize = 1 << 20;

/// Gzip members may follow each other, which makes a large file without packing it all.
fn gzip_of_repeats(start: &[u8], unit: &[u8], mebibytes: usize) -> Vec<u8> {
    [
        gzip(start),
        gzip(&unit.repeat(MIB / unit.len())).repeat(mebibytes),
    ]
    .concat()
}

fn tar_header(kind: tar::EntryType, name: &str, size: usize) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_cksum();
    header.as_bytes().to_vec()
}

/// Each is large enough to pass its limit, and small enough to end without one, though not with that message.
#[test]
fn a_bomb_is_refused_by_the_limit_that_it_passes() {
    let spaces = gzip_of_repeats(b"", b" ", 16);
    let skipped_member = tar_header(tar::EntryType::Regular, ".hidden", 400 * MIB);
    let nested = gzip(&gzip_of_repeats(&skipped_member, b"\0", 400));
    let long_name = gzip_of_repeats(
        &tar_header(tar::EntryType::GNULongName, "name", 8 * MIB),
        b"a",
        8,
    );
    let mut stated = zipped(&[("large.json", b"{}")]);
    let directory = stated
        .windows(4)
        .rposition(|mark| mark == b"PK\x01\x02")
        .unwrap();
    stated[directory + 24..directory + 28].copy_from_slice(&(3u32 << 30).to_le_bytes());
    let long_cell = [
        epss_csv("2024-05-01", &[(id(1), 0.5)]),
        b"#".repeat(65 * MIB),
    ]
    .concat();
    let cases = [
        (zipped(&[("inner.gz", &spaces)]), "white space in a row"),
        (spaces, "white space in a row"),
        (nested, "100 times its size"),
        (stated, "100 times its size"),
        (long_name, "tar headers is larger"),
        (long_cell, "larger than 64 MiB"),
    ];
    for (bytes, phrase) in cases {
        assert_mentions(import(&Setup::offline(), 1, "bomb", bytes), phrase);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_in_a_folder_is_refused_and_the_rest_is_loaded() {
    let setup = Setup::offline();
    setup.write("in/good.json", cve(1).to_string());
    setup.write("in/other.json", cve(2).to_string());
    assert!(
        setup
            .command("mkfifo")
            .args(["in/pipe.json", "in/other.meta"])
            .status()
            .unwrap()
            .success()
    );
    let mut command = setup.command(Setup::binary());
    command.args(["import", "in"]);
    let mut process = Server::spawn(command);
    assert_eq!(process.exit_status().code(), Some(1));
    assert_mentions(process.log(), "pipe.json was not loaded: it is a pipe");
    assert_mentions(process.log(), "other.meta cannot be read");
    assert_eq!(source_status(&setup, "cves")["records"], 1);
}
