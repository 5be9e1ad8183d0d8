//! The exploit indexes and the release lines: syncing, importing and carrying them.

use super::*;

/// One of the four sources, as a publisher serves it.
struct Catalog {
    name: &'static str,
    title: &'static str,
    setting: &'static str,
    path: &'static str,
    file: Vec<u8>,
    /// A column or a key that is read.
    needed_key: &'static str,
}

/// Each has 30 records, so that a file with a few is much smaller.
fn catalogs(count: usize) -> [Catalog; 4] {
    let numbers = || 1..=count;
    let names = Vec::from_iter(numbers().map(|number| format!("exploit/linux/widget{number}")));
    let modules = numbers().map(|number| (names[number - 1].as_str(), number, &["Zorble"][..]));
    let product = |number| {
        lifecycle(
            &format!("widget{number}"),
            "pkg:npm/leaf",
            &[("1", "2020-01-01")],
        )
    };
    [
        Catalog {
            name: "exploitdb",
            title: "Exploit-DB",
            setting: "EXPLOITDB_URL",
            path: "/files_exploits.csv",
            file: exploitdb_csv(&Vec::from_iter(numbers().map(|number| ("dos", number)))),
            needed_key: "codes",
        },
        Catalog {
            name: "metasploit",
            title: "Metasploit",
            setting: "METASPLOIT_URL",
            path: "/modules_metadata_base.json",
            file: metasploit_json(&Vec::from_iter(modules)),
            needed_key: "references",
        },
        Catalog {
            name: "nuclei",
            title: "Nuclei",
            setting: "NUCLEI_URL",
            path: "/cves.json",
            file: nuclei_lines(&Vec::from_iter(numbers().map(|number| (number, "Widget")))),
            needed_key: "file_path",
        },
        Catalog {
            name: "eol",
            title: "endoflife.date",
            setting: "EOL_URL",
            path: "/api/v1/products/full",
            file: endoflife_json(&Vec::from_iter(numbers().map(product))),
            needed_key: "eolFrom",
        },
    ]
}

fn synced_with_catalogs() -> (Mock, Setup) {
    let nvd = publisher(&cves(2));
    nvd.export_osv("npm", &[advisory("GHSA-1", "npm", "leaf", "0..2.0.0")]);
    for catalog in catalogs(30) {
        nvd.serve(catalog.path, catalog.file);
    }
    let setup = Setup::new(&nvd.url)
        .with_catalogs()
        .set("MIRROR_REFRESH_SECONDS", "0");
    setup.run_to(0, &["sync", "--osv", "npm"]);
    (nvd, setup)
}

/// Checks that each of the four sources is in `status`, and takes part in answers.
#[track_caller]
fn assert_all_are_loaded(setup: &Setup) {
    for catalog in catalogs(0) {
        assert_eq!(
            source_status(setup, catalog.name)["records"],
            30,
            "{}",
            catalog.name
        );
    }
    let mut server = setup.start_with("--offline");
    assert_eq!(
        rows(
            &server.summary(&id(1)).ok()["data"]["exploits"],
            &["source", "kind", "link"]
        ),
        [
            "metasploit exploit https://www.rapid7.com/db/modules/exploit/linux/widget1",
            "exploitdb crash https://www.exploit-db.com/exploits/1",
            "nuclei detection https://github.com/projectdiscovery/nuclei-templates/blob/main/http/cves/2024/CVE-2024-0001.yaml",
        ]
    );
    assert_eq!(
        search(&mut server, json!({"keyword": "zorble"})),
        ids([1, 2])
    );
    let check = server.call(
        "nvd_check_product",
        json!({"product": "pkg:npm/leaf@1.0.0"}),
    );
    assert_eq!(check.ok()["data"]["endOfLife"]["date"], "2020-01-01");
}

#[test]
fn a_cut_empty_or_changed_file_or_a_web_page_leaves_the_last_one_in_place() {
    let (nvd, setup) = synced_with_catalogs();
    for (catalog, few) in catalogs(30).into_iter().zip(catalogs(3)) {
        let text = String::from_utf8(catalog.file.clone()).unwrap();
        for bad in [
            catalog.file[..catalog.file.len() - 25].to_vec(),
            Vec::new(),
            b"<!DOCTYPE html><title>Sign in</title>".to_vec(),
            text.replace(catalog.needed_key, "renamed").into(),
            few.file,
            kev_catalog(hours_ago(1), &[id(2)]),
        ] {
            nvd.serve(catalog.path, bad);
            let log = setup.run_to(1, &["sync"]);
            assert_mentions(log, &format!("{} not updated", catalog.title));
        }
        nvd.serve(catalog.path, catalog.file);
    }
    assert_all_are_loaded(&setup);
    setup.run_to(0, &["sync"]);
}

#[test]
fn they_travel_through_export_and_from_a_team_server_with_their_dates() {
    let (_nvd, origin) = synced_with_catalogs();
    let folder = origin.path("export").display().to_string();
    origin.run_to(0, &["export", &folder]);
    let importer = Setup::new(NOWHERE);
    importer.run_to(0, &["import", &folder]);

    let client = Setup::new(NOWHERE).set("NVD_MCP_KEY", &origin.key("pipeline", &[]));
    let team = origin.serve(&[]);
    client.run_to(0, &["sync", "--from", &format!("http://{}", team.address)]);
    for copy in [importer, client] {
        assert_all_are_loaded(&copy);
        for catalog in catalogs(0) {
            let day = |setup| text(&source_status(setup, catalog.name)["asOf"])[..10].to_owned();
            assert_eq!(day(&copy), day(&origin));
        }
    }
}

#[test]
fn an_imported_index_is_as_old_as_its_newest_entry_and_a_smaller_one_takes_nothing_away() {
    let setup = Setup::offline();
    for catalog in catalogs(30).into_iter().chain(catalogs(3)) {
        import(&setup, 0, "file", catalog.file);
    }
    let status = ["exploitdb", "metasploit", "nuclei"].map(|name| source_status(&setup, name));
    assert_eq!(
        rows(&json!(status), &["records", "asOf"]),
        [
            "30 2024-05-01T00:00:00.000Z",
            "30 2024-05-02T00:00:00.000Z",
            "30 2024-01-01T00:00:00.000Z"
        ]
    );
}

#[test]
fn a_catalog_from_another_address_is_unknown_and_not_empty() {
    let (_nvd, mut setup) = synced_with_catalogs();
    for catalog in catalogs(0) {
        setup = setup.set(catalog.setting, &format!("{NOWHERE}/{}", catalog.name));
    }
    let answer = setup.start_with("--offline").summary(&id(1)).ok();
    assert_eq!(answer["data"].get("exploits"), None);
    assert_mentions(&answer["meta"]["warnings"], "set EXPLOITDB_URL=");
}

#[test]
fn a_skipped_source_is_not_asked_for_and_a_wrong_name_is_refused() {
    let (nvd, setup) = synced_with_catalogs();
    nvd.take_seen();
    let setup = setup.set("MIRROR_SKIP_SOURCES", "Nuclei, eol");
    setup.run_to(0, &["sync"]);
    let seen = nvd.take_seen();
    let was_asked = catalogs(0).map(|catalog| seen.iter().any(|each| each.target == catalog.path));
    assert_eq!(was_asked, [true, true, false, false]);
    let misspelt = setup.set("MIRROR_SKIP_SOURCES", "kev");
    assert_mentions(misspelt.run_to(1, &["sync"]), "some of exploitdb");
}
