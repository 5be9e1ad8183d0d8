//! Real lock files and SBOMs as pasted text, and the real exploit indexes and release lines.

use std::{collections::BTreeMap, fs};

use serde_json::json;

use super::shared;
use crate::support::*;

fn import_shared(setup: &Setup, names: &[&str]) {
    for name in names {
        setup.run_to(0, &["import", shared(name).to_str().unwrap()]);
    }
}

#[test]
#[ignore = "needs real data"]
fn a_pasted_lock_file_has_the_findings_of_its_scan() {
    let setup = Setup::offline();
    for ecosystem in ["crates.io", "Go", "PyPI", "npm"] {
        import_shared(&setup, &[&format!("osv/{ecosystem}/all.zip")]);
    }
    let folders = fs::read_dir(shared("osv/lockfiles")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let files = files
        .map(|file| file.unwrap().path())
        .filter(|file| !file.ends_with("expected.tsv"));
    let mut count = 0;
    for file in files {
        let scan = setup.scan(&[file.to_str().unwrap()]);
        let mut expected: BTreeMap<String, u64> = BTreeMap::new();
        for package in rows(&scan["findings"], &["package", "version"]) {
            *expected.entry(package).or_default() += 1;
        }
        let content = fs::read_to_string(&file).unwrap().replace('\n', "\r\n");
        setup.write(
            "pasted",
            format!("Here is our lock file:\r\n{content}\r\nWhat do I fix first?"),
        );
        let stack = setup.json(&["check", "--file", "pasted", "--json"]);
        let counts = list(&stack["items"]).iter().map(|row| {
            let findings = row["affected"].as_u64().unwrap() + row["unknown"].as_u64().unwrap();
            (
                format!("{} {}", text(&row["product"]), text(&row["version"])),
                findings,
            )
        });
        let found: BTreeMap<String, u64> = counts.filter(|(_, findings)| *findings > 0).collect();
        assert_eq!(found, expected, "{}", file.display());
        assert_eq!(stack["data"]["checked"], scan["coverage"]["checked"]);
        count += 1;
    }
    assert_eq!(count, 6);
}

#[test]
#[ignore = "needs real data"]
fn the_real_catalogs_load_and_know_what_everyone_does() {
    let setup = Setup::offline();
    import_shared(
        &setup,
        &[
            "intel/exploitdb/files_exploits.csv.gz",
            "intel/metasploit/modules_metadata_base.json.gz",
            "intel/nuclei/cves.json.gz",
            "intel/endoflife/products-full.json.gz",
        ],
    );
    let of = |id: &str, product: &str| {
        let criteria = format!("cpe:2.3:a:{product}:*:*:*:*:*:*:*:*");
        with(
            &configured(1, vec![json!({"vulnerable": true, "criteria": criteria})]),
            json!({"id": id}),
        )
    };
    // Exploit-DB writes the third of these with a dash.
    let records = [
        of("CVE-2021-44228", "apache:log4j"),
        of("CVE-2014-0160", "openssl:openssl"),
        of("CVE-2019-9193", "postgresql:postgresql"),
        of("CVE-2021-23017", "f5:nginx"),
    ];
    import(&setup, 0, "records", json_lines(&records));
    let mut server = setup.start();
    for (keyword, expected) in [
        ("Log4Shell", "CVE-2021-44228"),
        ("Heartbleed", "CVE-2014-0160"),
    ] {
        let found = server.walk("nvd_search_cves", &json!({"keyword": keyword}));
        assert_eq!(column(&found, "id"), [expected]);
    }
    assert_mentions(
        server.summary("CVE-2019-9193").ok(),
        "exploit-db.com/exploits/",
    );

    let text = "log4j 2.12.1, OpenSSL 1.1.1k, PostgreSQL 9.6.3, nginx 1.18.0";
    let stack = server.call("nvd_check_stack", json!({"text": text})).ok();
    let ends = list(&stack["items"])
        .iter()
        .map(|row| row["endOfLife"].clone());
    let mut ends = rows(&ends.collect(), &["line", "ended", "date"]);
    ends.sort();
    assert_eq!(
        ends,
        [
            "1.1.1 true 2023-09-11",
            "1.18 true 2021-04-20",
            "2.12 true 2021-12-14",
            "9.6 true 2021-11-11"
        ]
    );
}
