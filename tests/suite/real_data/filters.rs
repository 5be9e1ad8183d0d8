//! Each filter, walked to its end through the API and on a mirror, against the same question put to the stand-in by hand.

use serde_json::{Value, json};

use super::{StandIn, table};
use crate::support::*;

fn window(start: &str, end: &str) -> Value {
    json!({"start": start, "end": end})
}

fn dates(prefix: &str, start: &str, end: &str) -> String {
    format!("{prefix}StartDate={start}T00:00:00.000Z&{prefix}EndDate={end}T23:59:59.999Z")
}

/// Also fails if the tool has a filter that no case uses.
fn assert_same(
    nvd: &StandIn,
    tool: &str,
    path: &str,
    keys: [&str; 2],
    expected: fn(&[Value], &str) -> Vec<String>,
    cases: &[(Value, &str)],
) {
    let [mut server, mut on_mirror] = [nvd.setup().start(), nvd.mirrored().start()];
    for (arguments, query) in cases {
        let expected = expected(&nvd.records(&format!("{path}/2.0?{query}")), keys[1]);
        assert!(!expected.is_empty(), "{query} proves nothing");
        let arguments = with(
            &json!({"pageSize": 50, "fields": [keys[0]]}),
            arguments.clone(),
        );
        // The mirror follows CISA's catalog, which is newer than many of these records.
        let is_by_kev = query.to_lowercase().contains("kev");
        for (source, server) in [("API", &mut server), ("mirror", &mut on_mirror)]
            .into_iter()
            .take(2 - usize::from(is_by_kev))
        {
            let walked = column(&server.walk(tool, &arguments), keys[0]);
            assert!(
                walked == expected,
                "{tool} {arguments} from the {source}: {} against {}",
                walked.len(),
                expected.len()
            );
        }
    }
    let listing = server.request("tools/list", json!({}));
    for name in api_filters(
        list(&listing["result"]["tools"])
            .iter()
            .find(|listed| listed["name"] == tool)
            .unwrap(),
    ) {
        assert!(
            cases
                .iter()
                .any(|(arguments, _)| arguments.get(name).is_some()),
            "no case for {name} of {tool}"
        );
    }
}

/// The parameters of a listed tool that NVD has too.
pub fn api_filters(tool: &Value) -> impl Iterator<Item = &String> {
    let is_filter = |(name, schema): &(&String, &Value)| {
        !["fields", "metaOnly", "pageSize", "cursor", "days"].contains(&name.as_str())
            && !schema["description"]
                .as_str()
                .is_some_and(|words| words.contains("Needs the mirror"))
    };
    tool["inputSchema"]["properties"]
        .as_object()
        .unwrap()
        .iter()
        .filter(is_filter)
        .map(|(name, _)| name)
}

fn in_order(records: &[Value], key: &str) -> Vec<String> {
    column(records, key)
}

#[test]
#[ignore = "needs real data"]
fn search_filters_give_the_stand_ins_ids() {
    let log4j = "cpe:2.3:a:apache:log4j:2.14.1:*:*:*:*:*:*:*";
    let xp = "cpe:2.3:o:microsoft:windows_xp:-:*:*:*:*:*:*:*";
    let year_end = || window("2021-12-01", "2021-12-31");
    let december = dates("pub", "2021-12-01", "2021-12-31");
    assert_same(
        &StandIn::shared(),
        "nvd_search_cves",
        "cves",
        ["id", "id"],
        in_order,
        &[
            (
                json!({"keyword": "log4j remote"}),
                "keywordSearch=log4j%20remote",
            ),
            (json!({"keyword": "c++"}), "keywordSearch=c%2B%2B"),
            (
                json!({"keyword": "race window", "keywordExactMatch": true}),
                "keywordSearch=race%20window&keywordExactMatch",
            ),
            (
                json!({"cveIds": ["CVE-2024-3094", "cve-2014-0160", "CVE-2099-0001"]}),
                "cveIds=CVE-2024-3094,CVE-2014-0160",
            ),
            (
                json!({"cpeName": "cpe:/a:apache:log4j:2.14.1"}),
                &format!("cpeName={log4j}"),
            ),
            (
                json!({"cpeName": xp, "isVulnerable": true, "kev": {"only": true}}),
                &format!("cpeName={xp}&isVulnerable&hasKev"),
            ),
            (
                json!({"virtualMatchString": r"cpe:2.3:a:joomla:joomla\!", "pageSize": 50}),
                "virtualMatchString=cpe:2.3:a:joomla:joomla%5C%21",
            ),
            (
                json!({"virtualMatchString": "cpe:2.3:a:haxx:curl"}),
                "virtualMatchString=cpe:2.3:a:haxx:curl",
            ),
            (json!({"cweId": "502"}), "cweId=CWE-502"),
            (json!({"cveTag": "disputed"}), "cveTag=disputed"),
            (
                json!({"sourceIdentifier": "security@apache.org"}),
                "sourceIdentifier=security@apache.org",
            ),
            (
                json!({"vulnStatuses": ["undergoing analysis", "Deferred"]}),
                "vulnStatuses=UndergoingAnalysis,Deferred",
            ),
            (
                json!({"cvss": {"version": "2", "severity": "LOW", "metrics": "AV:L/Au:S"}}),
                "cvssV2Severity=LOW&cvssV2Metrics=AV:L/Au:S",
            ),
            (
                json!({"cvss": {"version": "3.1", "severity": "CRITICAL", "metrics": "CVSS:3.1/S:C"}}),
                "cvssV3Severity=CRITICAL&cvssV3Metrics=S:C",
            ),
            (json!({"published": year_end()}), &december),
            (
                json!({"published": year_end(), "lastModified": window("2026-06-01", "2026-08-31")}),
                &format!(
                    "{december}&{}",
                    dates("lastMod", "2026-06-01", "2026-08-31")
                ),
            ),
            (json!({"kev": {"only": true}}), "hasKev"),
            (
                json!({"kev": {"addedOn": "2021-11-03"}}),
                &dates("kev", "2021-11-03", "2021-11-03"),
            ),
            (
                json!({"kev": {"addedBetween": window("2022-01-01", "2022-03-31")}}),
                &dates("kev", "2022-01-01", "2022-03-31"),
            ),
            (
                json!({"noRejected": true, "published": window("2024-02-01", "2024-02-29")}),
                &format!("noRejected&{}", dates("pub", "2024-02-01", "2024-02-29")),
            ),
            (
                json!({"hasCertAlerts": true, "hasCertNotes": true}),
                "hasCertAlerts&hasCertNotes",
            ),
            (
                json!({"hasOval": true, "cweId": "CWE-20"}),
                "hasOval&cweId=CWE-20",
            ),
        ],
    );
}

fn feed_cases(prefix: &str, start: &str, end: &str) -> Vec<(Value, String)> {
    let filters = [
        (json!({}), ""),
        (
            json!({"keyword": "overflow", "noRejected": true}),
            "&keywordSearch=overflow&noRejected",
        ),
        (
            json!({"kevOnly": true, "cvss": {"version": "3", "severity": "HIGH"}}),
            "&hasKev&cvssV3Severity=HIGH",
        ),
        (
            json!({"cpeName": "cpe:2.3:o:linux:linux_kernel:5.10"}),
            "&cpeName=cpe:2.3:o:linux:linux_kernel:5.10:*:*:*:*:*:*:*",
        ),
    ];
    filters
        .into_iter()
        .map(|(filter, query)| {
            (
                with(&filter, window(start, end)),
                dates(prefix, start, end) + query,
            )
        })
        .collect()
}

fn borrowed(cases: &[(Value, String)]) -> Vec<(Value, &str)> {
    cases
        .iter()
        .map(|(arguments, query)| (arguments.clone(), query.as_str()))
        .collect()
}

#[test]
#[ignore = "needs real data"]
fn the_feeds_are_newest_first_across_pages() {
    let nvd = StandIn::shared();
    let cases = feed_cases("pub", "2024-02-01", "2024-05-30");
    assert_same(
        &nvd,
        "nvd_get_recent_cves",
        "cves",
        ["id", "published"],
        |records, key| newest_first(records, key),
        &borrowed(&cases),
    );
    // The summer has a bulk update of 9,822 records, and April 2025 has 1,159 at one instant.
    let mut cases = feed_cases("lastMod", "2026-05-01", "2026-08-22");
    cases.push((
        with(
            &window("2025-04-01", "2025-04-30"),
            json!({"vulnStatuses": ["Deferred", "Modified"]}),
        ),
        dates("lastMod", "2025-04-01", "2025-04-30") + "&vulnStatuses=Deferred,Modified",
    ));
    assert_same(
        &nvd,
        "nvd_get_modified_cves",
        "cves",
        ["id", "lastModified"],
        |records, key| newest_first(records, key),
        &borrowed(&cases),
    );
}

#[test]
#[ignore = "needs real data"]
fn history_cpe_and_criteria_filters_give_the_stand_ins_ids() {
    let nvd = StandIn::shared();
    let history = "cveId=CVE-2019-1010218";
    assert_same(
        &nvd,
        "nvd_get_cve_history",
        "cvehistory",
        ["changeId", "cveChangeId"],
        in_order,
        &[
            (json!({"cveId": "CVE-2019-1010218", "pageSize": 1}), history),
            (json!({"cveId": "CVE-2025-5914"}), "cveId=CVE-2025-5914"),
            (
                json!({"cveId": "CVE-2019-1010218", "eventName": "initial analysis"}),
                &format!("{history}&eventName=Initial%20Analysis"),
            ),
            (
                json!({"cveId": "CVE-2019-1010218", "changeBetween": window("2019-07-01", "2019-07-31")}),
                &format!("{history}&{}", dates("change", "2019-07-01", "2019-07-31")),
            ),
        ],
    );
    let names: Vec<Value> = table("cpes").collect();
    let lists_a_known_name = |criteria: &Value| {
        criteria["matches"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|listed| {
                names
                    .iter()
                    .any(|name| name["cpeNameId"] == listed["cpeNameId"])
            })
    };
    let criteria = table("matches").find(lists_a_known_name).unwrap()["matchCriteriaId"].clone();
    let by_criteria = format!("matchCriteriaId={}", text(&criteria));
    let current = |records: &[Value], key: &str| {
        column(
            records.iter().filter(|name| name["deprecated"] == false),
            key,
        )
    };
    assert_same(
        &nvd,
        "nvd_search_cpes",
        "cpes",
        ["cpeNameId", "cpeNameId"],
        current,
        &[
            (
                json!({"cpeMatchString": "cpe:/o:cisco", "includeDeprecated": false}),
                "cpeMatchString=cpe:2.3:o:cisco",
            ),
            (
                json!({"keyword": "Cisco IOS 12.1", "keywordExactMatch": true, "pageSize": 7}),
                "keywordSearch=Cisco%20IOS%2012.1&keywordExactMatch",
            ),
            (json!({"matchCriteriaId": criteria}), &by_criteria),
            (
                json!({"lastModified": window("2011-01-01", "2011-03-31")}),
                &dates("lastMod", "2011-01-01", "2011-03-31"),
            ),
        ],
    );
    assert_same(
        &nvd,
        "nvd_search_cpe_matches",
        "cpematch",
        ["matchCriteriaId", "matchCriteriaId"],
        in_order,
        &[
            (
                json!({"cveId": "CVE-2021-44228", "pageSize": 2}),
                "cveId=CVE-2021-44228",
            ),
            (json!({"matchCriteriaId": criteria}), &by_criteria),
            (
                json!({"matchStringSearch": "cpe:2.3:*"}),
                "matchStringSearch=cpe:2.3:*",
            ),
            (
                json!({"lastModified": window("2019-06-01", "2019-06-30")}),
                &dates("lastMod", "2019-06-01", "2019-06-30"),
            ),
        ],
    );

    let all = nvd.setup().start().walk(
        "nvd_search_cpes",
        &json!({"cpeMatchString": "cpe:2.3:*", "includeDeprecated": true, "pageSize": 100}),
    );
    assert_eq!(column(&all, "cpeName"), column(&names, "cpeName"));
    let mut server = nvd.setup().start();
    for name in names
        .iter()
        .filter(|name| text(&name["cpeName"]).contains('\\'))
        .step_by(25)
    {
        assert_eq!(
            server
                .call("nvd_get_cpe", json!({"cpeName": name["cpeName"]}))
                .ok()["data"]["cpeNameId"],
            name["cpeNameId"]
        );
    }
}
