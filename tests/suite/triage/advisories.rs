//! Advisories by their ids, in `nvd_get_advisory` and in triage.

use super::*;

const GET: &str = "nvd_get_advisory";
const TRIAGE: &str = "nvd_triage_cves";
const GHSA: &str = "GHSA-aaaa-bbbb-cccc";
const OF_GO: &str = "GO-2024-0001";

/// Two advisories about the first CVE.
fn advisories() -> [Value; 2] {
    [GHSA, OF_GO].map(|own| {
        let advisory = advisory(own, "Go", "example.org/leaf", "0..1.2.0 2.0.0..2.1.0");
        with(&advisory, json!({"aliases": [id(1)]}))
    })
}

fn publisher() -> (Mock, Setup) {
    let nvd = Mock::start(vec![scored_flaw(1, "example:leaf", 9.8), cve(2)]);
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0");
    (nvd, setup)
}

#[test]
fn any_id_of_a_flaw_gives_its_aliases_packages_and_rating() {
    let setup = loaded(&[scored_flaw(1, "example:leaf", 9.8)]);
    setup.load(&advisories());
    import(&setup, 0, "kev", kev_catalog(hours_ago(1), &[id(1)]));
    import(&setup, 0, "epss", epss_csv("2024-05-01", &[(id(1), 0.25)]));
    let mut server = setup.start_with("--offline");
    let page = format!("https://github.com/advisories/{}", GHSA.to_uppercase());
    for (typed, asked) in [
        (page.as_str(), GHSA),
        ("go-2024-0001", OF_GO),
        ("cve-2024-0001", &id(1)),
    ] {
        let data = server.call(GET, json!({"id": typed})).ok()["data"].clone();
        let mut all_ids = Vec::from_iter(list(&data["aliases"]).iter().map(text));
        all_ids.push(asked);
        all_ids.sort();
        assert_eq!(all_ids, [&id(1), GHSA, OF_GO]);
        let expected = json!({"id": asked, "priority": "urgent", "score": 9.8, "epss": 0.25, "kevDueDate": "2024-04-22"});
        assert_eq!(with(&data, expected), data);
        assert_eq!(
            rows(&data["packages"], &["name", "ranges", "fixes"]),
            [r#"example.org/leaf ["< 1.2.0",">= 2.0.0, < 2.1.0"] ["1.2.0","2.1.0"]"#; 2]
        );
    }
    server
        .call(GET, json!({"id": "leaf"}))
        .error("INVALID_INPUT");
}

#[test]
fn an_id_that_is_not_loaded_is_fetched_alone_or_else_with_its_archive() {
    for has_single_files in [true, false] {
        let (nvd, setup) = publisher();
        if has_single_files {
            nvd.export_osv("Go", &advisories());
        } else {
            nvd.serve("/osv/Go/all.zip", archive(&advisories()));
        }
        let data = &setup.start().call(GET, json!({"id": GHSA})).ok()["data"];
        assert_eq!(
            rows(&json!([data]), &["score", "isKnownExploited"]),
            ["9.8 false"]
        );
        let has_asked_for_archive = nvd
            .seen()
            .iter()
            .any(|seen| seen.target.ends_with("all.zip"));
        assert_eq!(has_asked_for_archive, !has_single_files);
    }
}

#[test]
fn only_osvs_own_word_makes_an_id_not_found() {
    let (nvd, setup) = publisher();
    let standing = |server: &mut Server| {
        let error = server
            .call(GET, json!({"id": "GO-2024-0404"}))
            .0
            .unwrap_err();
        let triage = server
            .call(TRIAGE, json!({"cveIds": ["GO-2024-0404"]}))
            .ok();
        format!(
            "{} {}",
            text(&error["code"]),
            text(&triage["items"][0]["priority"])
        )
    };
    assert_eq!(
        standing(&mut setup.start_with("--offline")),
        "NOT_AVAILABLE_OFFLINE unchecked"
    );
    // So far the address has nothing at all.
    assert_eq!(
        standing(&mut setup.start()),
        "UPSTREAM_UNAVAILABLE unchecked"
    );
    nvd.export_osv("Go", &advisories());
    assert_eq!(standing(&mut setup.start()), "ADVISORY_NOT_FOUND missing");
    nvd.serve(
        "/osv/Go/GO-2024-0404.json",
        b"<html>Sign in</html>".to_vec(),
    );
    assert_eq!(
        standing(&mut setup.start()),
        "UPSTREAM_UNAVAILABLE unchecked"
    );
    nvd.fail_always_for("/osv/", Fault::status(503, ""));
    assert_eq!(
        standing(&mut setup.start()),
        "UPSTREAM_UNAVAILABLE unchecked"
    );
}

#[test]
fn a_linked_advisory_that_cannot_be_fetched_is_named() {
    let unreachable = "GHSA-dddd-eeee-ffff";
    let links = [GHSA, unreachable].map(|own| json!({"url": format!("https://example.org/{own}")}));
    let nvd = Mock::start(vec![with(&cve(1), json!({"references": links}))]);
    nvd.export_osv("Go", &advisories());
    nvd.fail_always_for(unreachable, Fault::status(503, ""));
    let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0");
    let answer = setup.start().call(GET, json!({"id": id(1)})).ok();
    assert_mentions(&answer["data"]["aliases"], GHSA);
    assert_mentions(
        &answer["meta"]["warnings"],
        &format!("also links to {unreachable}"),
    );
}

#[test]
fn without_kev_or_nvds_record_exploitation_is_unknown() {
    let setup = Setup::offline();
    setup.load(&advisories());
    let answer = setup.start().call(GET, json!({"id": GHSA})).ok();
    assert_eq!(answer["data"]["isKnownExploited"], Value::Null);
    assert_mentions(&answer["meta"]["warnings"], "rating may be too low");
}

#[test]
fn triage_ranks_advisories_among_cves_and_gives_one_flaw_one_place() {
    let setup = loaded(&[
        scored_flaw(1, "example:leaf", 9.8),
        scored_flaw(2, "example:leaf", 7.0),
    ]);
    let other = |own: &str| advisory(own, "Go", "example.org/other", "0..");
    let withdrawn = with(
        &other("GO-2024-0002"),
        json!({"withdrawn": "2024-01-01T00:00:00Z"}),
    );
    setup.load(&[&advisories()[..], &[other("MAL-2024-1"), withdrawn]].concat());
    let mut server = setup.start_with("--offline");
    let ranking = |answer: &Value| rows(&answer["items"], &["id", "priority"]);

    let listed =
        json!({"cveIds": [id(2), "GO-2024-0002", GHSA, OF_GO, "mal-2024-1", "PYSEC-2024-1"]});
    assert_eq!(
        ranking(&server.call(TRIAGE, listed).ok()),
        [
            "MAL-2024-1 urgent",
            "GHSA-aaaa-bbbb-cccc high",
            "CVE-2024-0002 medium",
            "PYSEC-2024-1 unchecked",
            "GO-2024-0002 rejected"
        ]
    );
    let pasted = server
        .call(TRIAGE, json!({"text": format!("leaf {} ({GHSA})", id(1))}))
        .ok();
    assert_eq!(ranking(&pasted), ["CVE-2024-0001 high"]);
    assert_eq!(pasted["items"][0]["aliases"], json!([GHSA]));
    server
        .call(TRIAGE, json!({"cveIds": ["CVE-24-1"]}))
        .error("INVALID_INPUT");
}
