//! `import` and `export`.

use super::*;

fn utf16(text: &[u8]) -> Vec<u8> {
    "\u{feff}"
        .encode_utf16()
        .chain(str::from_utf8(text).unwrap().encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn records_are_recognised_by_content_however_they_are_packed_or_saved() {
    let records = [described(1, "Un défaut \"cité\"."), cve(2)];
    let (feed, lines) = (envelope("cve", &records, MARCH), json_lines(&records));
    let forms = [
        feed.clone(),
        gzip(&feed),
        utf16(&feed),
        zipped(&[
            ("a/feed", &feed),
            ("__MACOSX/a/._feed", b"junk"),
            ("a/feed.meta", b"size:1"),
        ]),
        tarred(&[
            ("./one.gz", &gzip(records[0].to_string().as_bytes())),
            ("./two", records[1].to_string().as_bytes()),
        ]),
        format!("\u{feff}\r\n{}", lines.replace('\n', "\r\n\r\n")).into(),
        json!(records).to_string().into(),
        json_lines(&records.clone().map(|record| json!({"cve": record}))).into(),
    ];
    for form in forms {
        let setup = Setup::new(NOWHERE);
        assert_mentions(import(&setup, 0, "download.txt", form), "2 new");
        let raw = setup
            .start_with("--offline")
            .call("nvd_get_cve", json!({"cveId": id(1), "includeRaw": true}))
            .ok();
        assert_eq!(raw["data"]["raw"], records[0]);
    }
}

#[test]
fn the_newest_copy_wins_in_any_order() {
    let (old, new) = (changed(1, 9, "Old."), changed(1, 1, "New."));
    for files in [
        vec![vec![old.clone()], vec![new.clone()]],
        vec![vec![new.clone()], vec![old.clone()]],
        vec![vec![old.clone(), new, old]],
    ] {
        let setup = Setup::new(NOWHERE);
        files
            .iter()
            .for_each(|records| drop(import(&setup, 0, "records", json_lines(records))));
        assert_eq!(
            (
                summary_offline(&setup, 1),
                &source_status(&setup, "cves")["records"]
            ),
            (json!("New."), &json!(1))
        );
    }
}

#[test]
fn a_bad_file_is_refused_whole_with_its_cause_and_the_others_are_loaded() {
    let (feed, first) = (envelope("cve", &cves(900), MARCH), cve(1));
    let cases: [(Vec<u8>, &str); 11] = [
        (feed[..feed.len() - 9].into(), "cut short"),
        (gzip(&feed)[..2000].into(), "cut short"),
        (zipped(&[("feed", &feed)])[..2000].into(), "cut short"),
        (
            format!("{first}\n{{\"id\": oops}}\n").into(),
            "not valid at line 2",
        ),
        (
            format!("{first}\n{{\"id\": \"GHSA-1\"}}\n").into(),
            "no valid id",
        ),
        (
            format!("{first}\n{{\"name\": \"x\"}}\n").into(),
            "line 2 is no record",
        ),
        (
            br#"{"CVE_data_type": "CVE", "CVE_Items": []}"#.into(),
            "2.0 format",
        ),
        (b"<!DOCTYPE html>".into(), "HTML"),
        (Vec::new(), "empty"),
        (
            b"cve,epss,percentile\nCVE-2024-0001,0.1,0.1\n".into(),
            "no date",
        ),
        (
            epss_csv("2024-05-01", &[(id(1), 0.5), (id(2), 7.0)]),
            "line 4",
        ),
    ];
    for (bytes, phrase) in cases {
        let setup = Setup::new(NOWHERE);
        fs::write(setup.path("bad"), bytes).unwrap();
        fs::write(setup.path("good"), cve(5000).to_string()).unwrap();
        let log = setup.run_to(1, &["import", "bad", "absent", "good"]);
        assert!(
            log.contains("bad was not loaded")
                && log.contains(phrase)
                && log.contains("absent was not"),
            "{phrase}: {log}"
        );
        assert_eq!(
            ["cves", "epss"].map(|name| source_status(&setup, name)["records"].clone()),
            [1, 0]
        );
    }
}

#[test]
fn a_feed_is_checked_against_the_meta_file_beside_it() {
    let (setup, feed) = (Setup::new(NOWHERE), envelope("cve", &cves(2), MARCH));
    fs::write(
        setup.path("nvdcve-2.0-2024.meta"),
        meta(b"another edition", MARCH),
    )
    .unwrap();
    assert_mentions(
        import(&setup, 1, "nvdcve-2.0-2024.json.gz", gzip(&feed)),
        "checksum",
    );
    import(&setup, 0, "nvdcve-2.0-2024.meta", meta(&feed, MARCH));
    assert_mentions(
        setup.run_to(0, &["import", "nvdcve-2.0-2024.json.gz"]),
        "2 new",
    );
}

#[test]
fn only_all_the_yearly_feeds_make_a_whole_mirror() {
    let (setup, made_at) = (Setup::new(NOWHERE), hours_ago(1));
    for (stem, json) in yearly_feeds(&cves(2), made_at)
        .iter()
        .filter(|(stem, _)| !stem.ends_with("2024"))
    {
        fs::write(setup.path(&format!("feeds/{stem}.json")), json).unwrap();
    }
    setup.run_to(0, &["import", "feeds"]);
    let whole = envelope("cve", &cves(2), made_at);
    let one_page = String::from_utf8(whole.clone())
        .unwrap()
        .replace("\"totalResults\": 2", "\"totalResults\": 3");
    let other_year = envelope(
        "cve",
        &[with(&cve(1), json!({"id": "CVE-2023-0001"}))],
        made_at,
    );
    for (name, bytes) in [
        ("reply.json", whole.clone()),
        ("nvdcve-2.0-2024.json", one_page.into()),
        ("nvdcve-2.0-2024.json", other_year),
    ] {
        import(&setup, 0, name, bytes);
        assert_eq!(source_status(&setup, "cves")["missingYears"], json!([2024]));
    }
    import(&setup, 0, "nvdcve-2.0-2024 (1).json.gz", gzip(&whole));
    assert_eq!(source_status(&setup, "cves")["complete"], true);

    let chunk = envelope("cpe", &[dated(cpe(1, false))], made_at);
    import(&setup, 0, "nvdcpe-2.0-chunk-00001.json", &chunk);
    import(&setup, 0, "nvdcpe-2.0-apache.json", &chunk);
    assert_eq!(source_status(&setup, "cpes")["complete"], false);
    import(
        &setup,
        0,
        "names.tgz",
        tarred(&[("nvdcpe-2.0-chunk-00001.json", &chunk)]),
    );
    assert_eq!(source_status(&setup, "cpes")["complete"], true);
}

#[test]
fn epss_scores_read_the_same_from_a_spreadsheet_and_an_excerpt_takes_nothing_away() {
    let setup = Setup::new(NOWHERE);
    import(&setup, 0, "cves", json_lines(&cves(2)));
    import(
        &setup,
        0,
        "all",
        epss_csv("2024-05-01", &[(id(1), 0.5), (id(2), 0.5)]),
    );
    import(
        &setup,
        0,
        "epss_scores-2024-06-01.csv",
        utf16(b"Scores\r\nPercentile;CVE;EPSS;\r\n12,5%; cve-2024-0001 ;4,3E-04;\r\n;;;\r\n"),
    );
    import(&setup, 0, "older", epss_csv("2023-01-01", &[(id(1), 0.9)]));
    let items = setup
        .start_with("--offline")
        .walk("nvd_search_cves", &json!({}));
    assert_eq!(
        items[0]["epss"],
        json!({"score": 0.00043, "percentile": 0.125, "date": "2024-06-01"})
    );
    assert_eq!(
        items[1]["epss"],
        json!({"score": 0.5, "percentile": 0.5, "date": "2024-05-01"})
    );
}

#[test]
fn export_then_import_gives_the_same_answers_and_the_same_completeness() {
    let odd_years = ["CVE-1999-0001", "CVE-2099-0001"].map(|id| with(&cve(9), json!({"id": id})));
    let (_nvd, whole) = synced(&[cves(3), odd_years.into()].concat());
    import(
        &whole,
        0,
        "epss",
        epss_csv("2024-06-01", &[(id(2), 0.00001)]),
    );
    import(
        &whole,
        0,
        "history",
        envelope("change", &[change(2), change(1)], MARCH),
    );
    let partial = Setup::new(NOWHERE);
    assert_mentions(partial.run_to(1, &["export", "out"]), "no mirror");
    import(&partial, 0, "cves", json_lines(&cves(2)));
    let calls = [
        ("nvd_search_cves", json!({})),
        ("nvd_search_cves", json!({"kev": {"only": true}})),
        (
            "nvd_search_cpes",
            json!({"cpeMatchString": "cpe:2.3:a", "includeDeprecated": true}),
        ),
        ("nvd_get_cve_history", json!({"cveId": id(1)})),
    ];
    let answers = |setup: &Setup| {
        let mut server = setup.start_with("--offline");
        let parts = |answer: Value| (answer["items"].clone(), answer["meta"]["mirror"].clone());
        calls
            .clone()
            .map(|(tool, arguments)| server.call(tool, arguments).0.ok().map(parts))
    };
    for original in [whole, partial] {
        original.run_to(0, &["export", "out"]);
        let copy = Setup::new(NOWHERE);
        copy.run_to(0, &["import", original.path("out").to_str().unwrap()]);
        assert!(answers(&original)[0].is_some());
        assert_eq!(answers(&copy), answers(&original));
    }
}

#[test]
fn an_extract_of_the_kev_catalog_adds_entries_and_removes_none() {
    let marked: Vec<_> = (1..=30)
        .map(|number| with(&cve(number), json!({"cisaExploitAdd": "2024-03-05"})))
        .collect();
    for (records, earlier) in [
        (marked, None),
        (
            cves(30),
            Some(
                String::from_utf8(kev_catalog(hours_ago(9), &ids(1..=30)))
                    .unwrap()
                    .replace(":30,", ":30.0,"),
            ),
        ),
    ] {
        let setup = Setup::new(NOWHERE);
        earlier
            .into_iter()
            .for_each(|catalog| drop(import(&setup, 0, "kev", catalog)));
        import(&setup, 0, "extract", kev_catalog(hours_ago(1), &ids([31])));
        import(
            &setup,
            0,
            "cves",
            json_lines(&[records, vec![cve(31)]].concat()),
        );
        let mut server = setup.start_with("--offline");
        assert_eq!(
            search(&mut server, json!({"kev": {"only": true}})),
            ids(1..=31)
        );
        assert_eq!(
            server.summary(&id(1)).ok()["data"]["isKnownExploited"],
            true
        );
        assert_mentions(
            import(
                &setup,
                1,
                "future",
                kev_catalog(hours_ago(-900), &ids(1..=30)),
            ),
            "in the future",
        );
    }
}

#[test]
fn old_kev_and_epss_data_say_so_and_imported_history_speaks_only_for_its_cves() {
    let setup = Setup::new(NOWHERE);
    let files = [
        cve(1).to_string().into(),
        kev_catalog(MARCH, &ids([1])),
        epss_csv("2024-05-01", &[(id(1), 0.5)]),
        change(1).to_string().into(),
    ];
    files
        .iter()
        .for_each(|file: &Vec<u8>| drop(import(&setup, 0, "file", file)));
    let mut server = setup.start_with("--offline");
    let answer = server
        .call(
            "nvd_search_cves",
            json!({"kev": {"only": true}, "sort": "epss"}),
        )
        .ok();
    assert_mentions(&answer["meta"]["warnings"], "KEV data is from 2024-03-01");
    assert_mentions(&answer["meta"]["warnings"], "EPSS data is from 2024-05-01");
    for (tool, arguments) in [
        ("nvd_triage_cves", json!({"cveIds": [id(1)]})),
        ("nvd_get_advisory", json!({"id": id(1)})),
        (
            "nvd_check_product",
            json!({"product": "cpe:2.3:a:acme:widget:1.0:*:*:*:*:*:*:*", "kevOnly": true}),
        ),
        ("nvd_check_stack", json!({"text": "widget 1.0"})),
    ] {
        let answer = server.call(tool, arguments).ok();
        assert_mentions(&answer["meta"]["warnings"], "KEV data is from 2024-03-01");
        assert_mentions(&answer["meta"]["warnings"], "EPSS data is from 2024-05-01");
    }
    assert_eq!(
        server
            .walk("nvd_get_cve_history", &json!({"cveId": id(1)}))
            .len(),
        1
    );
    server
        .call("nvd_get_cve_history", json!({"cveId": id(2)}))
        .error("NOT_AVAILABLE_OFFLINE");
}

/// Each reader that a server opens looks at the file's header, which must not cost the others their lock.
#[cfg(unix)]
#[test]
fn another_process_does_not_delete_the_log_of_a_server_with_several_readers() {
    let setup = Setup::new(NOWHERE);
    import(&setup, 0, "first.jsonl", json_lines(&cves(500)));
    let mut server = setup.start_with("--offline");
    let at_once: Vec<_> = (0..50)
        .map(|_| server.begin("nvd_search_cves", json!({"keyword": "flaw"})))
        .collect();
    at_once
        .into_iter()
        .for_each(|id| _ = server.finish(id).ok());
    import(&setup, 0, "second.jsonl", json_lines(&[cve(501)]));
    assert!(setup.path("data/mirror.sqlite-wal").exists());
    assert_eq!(server.summary(&id(501)).ok()["data"]["id"], id(501));
}

#[test]
fn an_extract_of_the_kev_catalog_stays_an_extract_when_it_comes_again() {
    let (setup, extract) = (Setup::offline(), kev_catalog(hours_ago(1), &[id(1)]));
    import(
        &setup,
        0,
        "cves",
        json_lines(&Vec::from_iter(
            cves(30)
                .iter()
                .map(|cve| with(cve, json!({"cisaExploitAdd": "2024-03-02"}))),
        )),
    );
    for _ in 0..2 {
        import(&setup, 0, "kev.json", &extract);
        assert_eq!(
            setup.start().summary(&id(2)).ok()["data"]["isKnownExploited"],
            true
        );
    }
}

#[test]
fn a_feed_beside_an_unreadable_checksum_is_refused() {
    let setup = Setup::offline();
    setup.write("nvdcve-2.0-2024.meta", "<html>");
    assert_mentions(
        import(
            &setup,
            1,
            "nvdcve-2.0-2024.json",
            envelope("cve", &cves(1), hours_ago(1)),
        ),
        "checksum in",
    );
}

#[test]
fn a_zip_that_is_damaged_inside_never_counts_as_whole() {
    let whole = archive(&["GHSA-1", "GHSA-2", "GHSA-3"].map(|id| advisory(id, "npm", id, "0..")));
    let last_in_directory = whole.windows(4).rposition(|mark| mark == b"PK\x01\x02");
    let last_in_directory = last_in_directory.unwrap();
    // These are in the first member's data, and in the last one's signature and checksum.
    for position in [60, last_in_directory + 2, last_in_directory + 16] {
        let mut damaged = whole.clone();
        damaged[position] ^= 4;
        let setup = Setup::offline();
        setup.write("all.zip", damaged);
        let log = String::from_utf8(setup.run(&["import", "all.zip"]).stderr).unwrap();
        assert_mentions(&log, "cut short or damaged");
        assert!(!log.contains("It counts as all"), "{log}");
    }
}
