//! What the targets in `tests/fuzz/` run. Each function gives bytes to one parser of outside input,
//! and panics if the result breaks a rule.

use std::{fmt::Debug, path::Path, str::FromStr, time::Duration};

use nvd_mcp_arguments::{Cpe, CveId, CvssVector, CweId, Date, Moment, Uuid, check};
use serde_json::{Map, Value};

use crate::{
    feeds::import::Unpacker,
    host::config::dotenv,
    inventory::{Extractor, Inventory, MemoryTree, Outcome, Pasted, Vex, read_tree},
    matching::{InstalledVersion, Platforms, Release, Version},
    mcp::{batch::Member, frame},
    mirror::{LoadError, Writer},
    model::{
        Ecosystem,
        catalog::TOOLS,
        generated::queries::CvesQuery,
        nvd::{Reply, Request, Rows},
        records::cves,
    },
    tools::cursor::Cursor,
};

/// Checks a JSON object as the arguments of every tool. A rejection must stay short.
pub fn arguments(bytes: &[u8]) {
    let Ok(given) = serde_json::from_slice::<Map<String, Value>>(bytes) else {
        return;
    };
    for tool in TOOLS {
        // An unknown name is rejected first, which would keep the values from being checked.
        let mut only_known = given.clone();
        only_known.retain(|name, _| tool.params.params.iter().any(|param| param.name == name));
        for arguments in [given.clone(), only_known] {
            if let Err(rejection) = check(tool.params, arguments, &[]) {
                assert!(
                    rejection.message.len() < 4000,
                    "a message grows with its input"
                );
            }
        }
    }
}

/// Parses each line as every kind of value. What is written of a value must read back as the same.
pub fn values(bytes: &[u8]) {
    for text in String::from_utf8_lossy(bytes).lines() {
        assert_reads_back::<Cpe>(text);
        assert_reads_back::<CveId>(text);
        assert_reads_back::<CweId>(text);
        assert_reads_back::<Uuid>(text);
        assert_reads_back::<CvssVector>(text);
        let _ = InstalledVersion::parse(text);
        let _ = Platforms::new(text);
        let _ = Version::new(text);
        if let Ok(date) = text.parse::<Date>() {
            let last = date.last();
            assert_eq!(last.to_string().parse().map(Date::first), Ok(last));
        }
    }
}

fn assert_reads_back<T: FromStr<Err: Debug> + ToString>(text: &str) {
    let Ok(value) = text.parse::<T>() else {
        return;
    };
    let written = value.to_string();
    // Escapes can take a name over the limit on length.
    if written.len() < 2000 {
        assert_eq!(written.parse::<T>().unwrap().to_string(), written);
    }
}

/// Parses a `.env` file. Every value must be a part of the text, and never an expanded variable.
pub fn dotenv(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for value in dotenv::parse(&text).values() {
        assert!(text.contains(value), "a value was expanded");
    }
}

/// Opens a cursor, which must fail because the fuzzer does not know the key.
pub fn cursor(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let opened = Cursor::open(
        &text,
        b"unknown to the fuzzer",
        Duration::from_secs(1),
        Moment::MIN,
    );
    assert!(opened.is_err());
}

/// Parses a JSON-RPC message. Every refusal must be a valid error reply.
pub fn frame(bytes: &[u8]) {
    for parsed in [frame::parse(bytes), frame::oversized(bytes)] {
        match parsed {
            frame::Frame::Refused(reply) => assert_is_error_reply(&reply),
            frame::Frame::Batch(members) => {
                for member in members {
                    if let Member::Refused(reply) = member {
                        assert_is_error_reply(&reply);
                    }
                }
            }
            _ => {}
        }
    }
}

fn assert_is_error_reply(reply: &Value) {
    let id = &reply["id"];
    assert!(reply["error"]["code"].is_i64());
    assert!(id.is_null() || id.is_string() || id.is_i64());
}

/// Parses a page of CVEs from the NVD. A record must have its views exactly if it has its keys.
pub fn reply(bytes: &[u8]) {
    let request = Request::new(&CvesQuery::default(), Rows::new(0, 20));
    let Ok(reply) = Reply::read(bytes, &request) else {
        return;
    };
    assert_eq!(reply.page.records.is_empty(), reply.page.total == 0);
    for (record, keys) in reply.page.records.iter().zip(&reply.keys) {
        assert_eq!(cves::summary_view(record).is_some(), keys.is_some());
        assert_eq!(cves::details(record).is_some(), keys.is_some());
        assert!(!record.json().contains('\n'));
    }
}

/// Imports a file into a mirror. It must be loaded or refused, and never break the store.
pub fn import(bytes: &[u8]) {
    let connection = rusqlite::Connection::open_in_memory().unwrap();
    let mut writer = Writer::in_memory(connection).unwrap();
    let loaded = writer.load(
        |intake| Unpacker::with_checksum(intake).read("", bytes),
        |_, _| Ok(()),
    );
    if let Err(error) = loaded {
        assert!(matches!(error, LoadError::Refused(_)), "{error}");
    }
}

/// Reads files that have lines of `===` between them. Each is read as VEX, as pasted text, as every
/// lock file, as some manifests, and under a name that says nothing.
pub fn inventory(bytes: &[u8]) {
    let folder = Path::new("project");
    let other_file = Path::new("any other name");
    let manifests = ["package.json", "Cargo.toml", "pyproject.toml", "setup.py"];
    for text in String::from_utf8_lossy(bytes).split("===\n") {
        let _ = Vex::default().read("", text.into());
        Pasted::read(text);

        let mut tree = MemoryTree::default();
        for name in Extractor::lock_file_names().chain(manifests) {
            tree.insert(folder.join(name), text);
        }
        tree.insert(other_file, text);
        read_tree(&tree, &[folder, other_file], None, |input| {
            if let Outcome::Read { inventory, .. } = input.outcome {
                assert_direct_dependencies_are_items(&inventory);
                assert_versions_compare_both_ways(&inventory);
            }
        });
    }
}

/// Reads the text after the first line as the file which that line names, so that each format's parser
/// is fuzzed from a seed of its own. The file must be read or fail.
pub fn lock_file(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Some((name, content)) = text.split_once('\n') else {
        return;
    };
    let Some(name) = Extractor::lock_file_names().find(|usual| *usual == name) else {
        return;
    };
    let mut tree = MemoryTree::default();
    tree.insert(name, content);
    let mut is_reported = false;
    read_tree(&tree, &[Path::new(name)], None, |input| {
        is_reported = true;
        if let Outcome::Read { inventory, .. } = input.outcome {
            assert_direct_dependencies_are_items(&inventory);
            assert_versions_compare_both_ways(&inventory);
        }
    });
    assert!(is_reported, "{name}");
}

/// Reads the bytes as an image's archive, and as each kind of file in a root file system. However
/// damaged that is, the system must be reported.
pub fn system(bytes: &[u8]) {
    for path in [
        "etc/os-release",
        "var/lib/dpkg/status",
        "lib/apk/db/installed",
        "var/lib/rpm/Packages",
        "var/lib/rpm/rpmdb.sqlite",
        "var/lib/rpmmanifest/container-manifest-2",
        "opt/a-1.0.jar",
        "opt/a.deps.json",
        "opt/a-1.dist-info/METADATA",
        "opt/specifications/a.gemspec",
        "usr/bin/program",
        "image.tar",
    ] {
        let mut tree = MemoryTree::default();
        tree.insert("root/var/lib/dpkg/status.d/a", "Package: a\nVersion: 1\n");
        tree.insert(Path::new("root").join(path), bytes);
        let named = match path {
            "image.tar" => Path::new("root/image.tar"),
            _ => Path::new("root"),
        };
        let mut is_reported = false;
        read_tree(&tree, &[named], None, |_| is_reported = true);
        assert!(is_reported, "{path}");
    }
}

fn assert_direct_dependencies_are_items(inventory: &Inventory) {
    let Some(graph) = inventory.graph() else {
        return;
    };
    for &node in &graph.direct {
        assert!(
            graph
                .item_at(node)
                .is_some_and(|item| item < inventory.items.len())
        );
    }
}

/// Asserts, in each of the version orders, that swapping two versions reverses their comparison.
fn assert_versions_compare_both_ways(inventory: &Inventory) {
    for ecosystem in
        Ecosystem::parse_list("npm,pypi,maven,gem,composer,go,debian,alpine,rhel").unwrap()
    {
        let releases: Vec<Release> = inventory
            .components()
            .filter_map(|component| Release::installed(ecosystem, component.version.as_ref()?))
            .collect();
        for (left, right) in releases.iter().zip(releases.iter().skip(1)) {
            assert_eq!(left.compare(right), right.compare(left).reverse());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_every_prefix(seed_name: &str, target: fn(&[u8])) {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds");
        let seed = std::fs::read(seeds.join(seed_name)).unwrap();
        for length in 0..=seed.len() {
            target(&seed[..length]);
        }
    }

    #[test]
    fn every_prefix_of_each_seed_passes() {
        check_every_prefix("arguments", arguments);
        check_every_prefix("values", values);
        check_every_prefix("dotenv", dotenv);
        check_every_prefix("cursor", cursor);
        check_every_prefix("frame", frame);
        check_every_prefix("reply", reply);
        check_every_prefix("import", import);
        check_every_prefix("inventory", inventory);
        check_every_prefix("system", system);
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds/lock_file");
        for seed in std::fs::read_dir(seeds).unwrap() {
            check_every_prefix(seed.unwrap().path().to_str().unwrap(), lock_file);
        }
    }
}
