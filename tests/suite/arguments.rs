//! What each argument sends to NVD, and how bad ones are refused.

use serde_json::{Value, json};

use crate::support::*;

const SEARCH: &str = "nvd_search_cves";

fn march() -> Value {
    json!({"start": "2024-03-01", "end": "2024-03-02"})
}

fn march_as(prefix: &str) -> String {
    format!("{prefix}StartDate=2024-03-01T00:00:00.000Z&{prefix}EndDate=2024-03-02T23:59:59.999Z")
}

/// Each case is arguments and the exact query that NVD must get, in any order and without paging.
fn assert_sends(tool: &str, path: &str, cases: &[(Value, &str)]) {
    for (arguments, expected) in cases {
        let nvd = Mock::start(Vec::new());
        Setup::new(&nvd.url)
            .start()
            .call(tool, arguments.clone())
            .ok();
        let target = nvd.seen()[0].target.clone();
        let sorted = |query: &str| {
            let mut parts: Vec<_> = query
                .split('&')
                .filter(|part| {
                    !part.is_empty()
                        && !part.starts_with("resultsPerPage")
                        && !part.starts_with("startIndex")
                })
                .map(str::to_owned)
                .collect();
            parts.sort();
            parts
        };
        assert_eq!(
            sorted(target.strip_prefix(&format!("{path}?")).unwrap()),
            sorted(expected),
            "{arguments}"
        );
    }
}

#[test]
fn each_search_filter_reaches_nvd_under_its_name() {
    assert_sends(
        SEARCH,
        "/cves/2.0",
        &[
            (json!({}), ""),
            (
                json!({"keyword": "use\u{2011}after\u{a0}free"}),
                "keywordSearch=use-after%20free",
            ),
            (
                json!({"cveTag": "Unsupported when assigned"}),
                "cveTag=unsupported-when-assigned",
            ),
            (
                json!({"keyword": " a b&c=d#e+% ", "keywordExactMatch": true}),
                "keywordSearch=a%20b%26c%3Dd%23e%2B%25&keywordExactMatch",
            ),
            (
                json!({"cveIds": ["CVE-2024-0002", "cve-2024-0001", "CVE-2024-0002"]}),
                "cveIds=CVE-2024-0002,CVE-2024-0001",
            ),
            (
                json!({"cpeName": r"cpe:2.3:a:gnu:g\+\+:3.3", "isVulnerable": true}),
                "cpeName=cpe:2.3:a:gnu:g%5C%2B%5C%2B:3.3:*:*:*:*:*:*:*&isVulnerable",
            ),
            (
                json!({"virtualMatchString": r"cpe:2.3:a:x:track_\&_trace"}),
                "virtualMatchString=cpe:2.3:a:x:track_%5C%26_trace",
            ),
            (
                json!({"virtualMatchString": "cpe:/a:joomla:joomla%21"}),
                "virtualMatchString=cpe:2.3:a:joomla:joomla%5C%21",
            ),
            (
                json!({"cweId": "CWE-79", "sourceIdentifier": "a@b.org"}),
                "cweId=CWE-79&sourceIdentifier=a%40b.org",
            ),
            (
                json!({"vulnStatuses": ["awaiting analysis", "AWAITING_ANALYSIS", "New Thing"]}),
                "vulnStatuses=AwaitingAnalysis,NewThing",
            ),
            (
                json!({"cvss": {"version": "2", "severity": "HIGH", "metrics": "AV:N/Au:N"}}),
                "cvssV2Severity=HIGH&cvssV2Metrics=AV:N%2FAu:N",
            ),
            (
                json!({"cvss": {"version": "3.1", "metrics": "CVSS:3.1/AV:N/AC:L"}}),
                "cvssV3Metrics=AV:N%2FAC:L",
            ),
            (
                json!({"cvss": {"version": "4", "severity": "LOW", "metrics": "AU:N"}}),
                "cvssV4Severity=LOW&cvssV4Metrics=AU:N",
            ),
            (
                json!({"published": march(), "lastModified": march()}),
                &format!("{}&{}", march_as("pub"), march_as("lastMod")),
            ),
            (
                json!({"kev": {"only": true, "addedBetween": march()}}),
                &format!("hasKev&{}", march_as("kev")),
            ),
            (
                json!({"kev": {"addedOn": "2024-03-01"}}),
                "kevStartDate=2024-03-01T00:00:00.000Z&kevEndDate=2024-03-01T23:59:59.999Z",
            ),
            (
                json!({"noRejected": true, "hasCertAlerts": true, "hasCertNotes": true, "hasOval": true}),
                "noRejected&hasCertAlerts&hasCertNotes&hasOval",
            ),
            (
                json!({"noRejected": false, "isVulnerable": false, "kev": {"only": false}}),
                "",
            ),
        ],
    );
}

#[test]
fn the_other_tools_filters_reach_nvd_under_their_names() {
    let filters = with(
        &march(),
        json!({"keyword": "x", "kevOnly": true, "noRejected": true, "cvss": {"version": "3", "severity": "LOW"}}),
    );
    let sent = "keywordSearch=x&hasKev&noRejected&cvssV3Severity=LOW";
    assert_sends(
        "nvd_get_recent_cves",
        "/cves/2.0",
        &[(filters.clone(), &format!("{sent}&{}", march_as("pub")))],
    );
    assert_sends(
        "nvd_get_modified_cves",
        "/cves/2.0",
        &[(
            with(&filters, json!({"vulnStatuses": ["deferred"]})),
            &format!("{sent}&vulnStatuses=Deferred&{}", march_as("lastMod")),
        )],
    );
    assert_sends(
        "nvd_get_cve_history",
        "/cvehistory/2.0",
        &[(
            json!({"cveId": id(1), "eventName": "cve modified", "changeBetween": march()}),
            &format!(
                "cveId=CVE-2024-0001&eventName=cve%20modified&{}",
                march_as("change")
            ),
        )],
    );
    assert_sends(
        "nvd_search_cpes",
        "/cpes/2.0",
        &[
            (
                json!({"keyword": "x", "keywordExactMatch": true, "includeDeprecated": true}),
                "keywordSearch=x&keywordExactMatch",
            ),
            (
                json!({"cpeMatchString": "CPE:2.3:a:forti*", "matchCriteriaId": uuid(1).to_lowercase(), "lastModified": march()}),
                &format!(
                    "cpeMatchString=cpe:2.3:a:forti*&matchCriteriaId={}&{}",
                    uuid(1),
                    march_as("lastMod")
                ),
            ),
        ],
    );
    assert_sends(
        "nvd_search_cpe_matches",
        "/cpematch/2.0",
        &[
            (
                json!({"cveId": id(1), "matchCriteriaId": uuid(1)}),
                &format!("cveId=CVE-2024-0001&matchCriteriaId={}", uuid(1)),
            ),
            (
                json!({"matchStringSearch": "cpe:/o:linux", "lastModified": march()}),
                &format!("matchStringSearch=cpe:2.3:o:linux&{}", march_as("lastMod")),
            ),
        ],
    );
}

#[test]
fn arguments_are_taken_as_they_were_meant() {
    assert_sends(
        SEARCH,
        "/cves/2.0",
        &[
            (
                json!({"keyword": "", "cweId": null, "cveIds": [], "cvss": {}, "kev": "null", "cursor": "", "pageSize": null, "fields": "[]"}),
                "",
            ),
            (
                json!({"published": {"start": "", "end": null}, "kev": {"only": false, "addedOn": "", "addedBetween": {"start": null, "end": null}}}),
                "",
            ),
            (
                json!({"cveIds": "[\"CVE-2024-0001\"]", "published": march().to_string(), "noRejected": "true", "pageSize": "5"}),
                &format!("cveIds=CVE-2024-0001&noRejected&{}", march_as("pub")),
            ),
            (
                json!({"cveIds": "\u{a0}cve\u{2011}2024\u{2011}0001\u{200b}, CVE - 2024 - 0002 "}),
                "cveIds=CVE-2024-0001,CVE-2024-0002",
            ),
            (
                json!({"cweId": 79, "cvss": {"version": 3.1, "severity": "high"}, "keyword": 2024}),
                "cweId=CWE-79&cvssV3Severity=HIGH&keywordSearch=2024",
            ),
            (
                json!({"cweId": "nvd-cwe-other", "cvss": {"version": 4.0, "metrics": "av:n"}}),
                "cweId=NVD-CWE-Other&cvssV4Metrics=AV:N",
            ),
            (
                json!({"published": {"start": "2024-03-01 05:30+0530", "end": "2024/3/2"}}),
                &march_as("pub"),
            ),
        ],
    );
}

#[test]
fn the_word_null_is_unset_but_never_silently() {
    let nvd = Mock::start(cves(1));
    let page = Setup::new(&nvd.url)
        .start()
        .call(SEARCH, json!({"keyword": "null"}))
        .ok();
    assert_eq!(page["pagination"]["totalResults"], 1);
    assert_mentions(&page["meta"]["warnings"], "NULL");
}

#[test]
fn bad_arguments_are_refused_with_the_remedy_before_any_request() {
    const SCHEMA: &str = "Input validation error";
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    let name = "cpe:2.3:a:x:y:1";
    let cases: &[(&str, Value, &[&str])] = &[
        ("nvd_get_cve", json!({}), &[SCHEMA, "cveId is required"]),
        (
            "nvd_get_cve",
            json!({"cveId": "CVE-24-1"}),
            &[SCHEMA, "CVE-2021-44228"],
        ),
        (
            "nvd_get_cve",
            json!({"cve_id": id(1)}),
            &[SCHEMA, "Did you mean cveId?"],
        ),
        (
            "nvd_get_cve",
            json!({"cveId": id(1), "includeRaw": "perhaps"}),
            &[SCHEMA, "true or false"],
        ),
        (
            "nvd_get_cves",
            json!({"cveIds": (1..=101).map(id).collect::<Vec<_>>()}),
            &[SCHEMA, "100"],
        ),
        (
            "nvd_get_cpe",
            json!({"cpeNameId": uuid(1), "fields": ["cpeName"]}),
            &["unknown parameter"],
        ),
        (
            "nvd_get_cpe",
            json!({"cpeNameId": uuid(1), "cpeName": name}),
            &["exactly one"],
        ),
        (
            "nvd_get_cpe",
            json!({"cpeNameId": "1234"}),
            &[SCHEMA, "8-4-4-4-12"],
        ),
        (SEARCH, json!({"keywrod": "x"}), &["Did you mean keyword?"]),
        (SEARCH, json!({"severity": "HIGH"}), &["cvss.severity"]),
        (SEARCH, json!({"kev": {"onyl": true}}), &["kev.only"]),
        (
            SEARCH,
            json!({"keyword": ["a", "b"]}),
            &[SCHEMA, "one string"],
        ),
        (SEARCH, json!({"pageSize": 51}), &[SCHEMA, "1 to 50"]),
        (SEARCH, json!({"pageSize": 2.5}), &[SCHEMA]),
        (SEARCH, json!({"cursor": "short"}), &[SCHEMA]),
        (
            SEARCH,
            json!({"keywordExactMatch": true}),
            &["needs keyword"],
        ),
        (SEARCH, json!({"isVulnerable": true}), &["needs cpeName"]),
        (
            SEARCH,
            json!({"cpeName": name, "virtualMatchString": name}),
            &["cannot be combined"],
        ),
        (SEARCH, json!({"cpeName": WIDGET}), &["virtualMatchString"]),
        (
            SEARCH,
            json!({"cvss": {"version": "3"}}),
            &["at least one of cvss.severity, cvss.metrics"],
        ),
        (
            SEARCH,
            json!({"cvss": {"severity": "LOW"}}),
            &[SCHEMA, "cvss.version"],
        ),
        (
            SEARCH,
            json!({"cvss": {"version": "2", "severity": "CRITICAL"}}),
            &["HIGH"],
        ),
        (
            SEARCH,
            json!({"cvss": {"version": "4", "metrics": "CVSS:3.1/AV:N"}}),
            &["Set cvss.version"],
        ),
        (
            SEARCH,
            json!({"kev": {"addedOn": "2024-03-01", "addedBetween": march()}}),
            &["cannot be combined"],
        ),
        (
            SEARCH,
            json!({"published": {"start": "2024-02-31", "end": "2024-03-04"}}),
            &["YYYY-MM-DD"],
        ),
        (
            SEARCH,
            json!({"published": {"start": "03/04/2024", "end": "2024-04-04"}}),
            &["YYYY-MM-DD"],
        ),
        (
            SEARCH,
            json!({"published": {"start": "2024-03-02", "end": "2024-03-01"}}),
            &["before"],
        ),
        (
            "nvd_get_recent_cves",
            with(&march(), json!({"days": 3})),
            &["cannot be combined"],
        ),
        (
            "nvd_get_recent_cves",
            json!({"start": "2024-03-01"}),
            &["needs end"],
        ),
        (
            "nvd_get_recent_cves",
            json!({"vulnStatuses": ["Analyzed"]}),
            &["unknown parameter"],
        ),
        ("nvd_get_modified_cves", json!({"days": 121}), &[SCHEMA]),
        (
            "nvd_search_cpes",
            json!({"includeDeprecated": true}),
            &["at least one"],
        ),
        (
            "nvd_search_cpes",
            json!({"cpeMatchString": "apache:log4j"}),
            &["cpe:2.3:a:vendor"],
        ),
        (
            "nvd_search_cpe_matches",
            json!({"cveId": id(1), "matchStringSearch": name}),
            &["cannot be combined"],
        ),
    ];
    for (tool, arguments, phrases) in cases {
        let error = server.call(tool, arguments.clone()).error("INVALID_INPUT");
        phrases
            .iter()
            .for_each(|phrase| assert_mentions(text(&error["message"]), phrase));
        assert_eq!(error["retryable"], false);
    }
    let details = |server: &mut Server, tool, arguments| {
        server.call(tool, arguments).error("INVALID_INPUT")["details"].clone()
    };
    let fields = details(&mut server, SEARCH, json!({"fields": ["id", "ID"]}));
    assert_eq!(
        (&fields["unsupported"], &fields["allowedFields"][0]),
        (&json!(["ID"]), &json!("id"))
    );
    let parts = details(
        &mut server,
        "nvd_search_cpes",
        json!({"cpeMatchString": format!("{WIDGET}:extra")}),
    );
    assert_eq!(
        (&parts["components"], &parts["maxComponents"]),
        (&json!(14), &json!(13))
    );
    assert_eq!(nvd.count(), 0);
}

#[test]
fn the_120_days_are_measured_after_widening_the_end() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    let mut search = |end| {
        server.call(
            SEARCH,
            json!({"published": {"start": "2024-01-01", "end": end}}),
        )
    };
    search("2024-04-29").ok();
    search("2024-04-30T00:00:00Z").ok();
    assert_eq!(
        search("2024-04-30").error("DATE_RANGE_TOO_LARGE")["details"],
        json!({"field": "published", "maxDays": 120, "requestedDays": 121})
    );
    server
        .call(
            "nvd_get_recent_cves",
            json!({"start": "2024-01-01", "end": "2024-04-30"}),
        )
        .error("DATE_RANGE_TOO_LARGE");
}
