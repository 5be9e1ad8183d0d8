//! Every record and every saved reply comes through whole.

use std::collections::{HashMap, HashSet};

use nvd_mcp_arguments::Cpe;
use serde_json::{Value, json};

use super::{StandIn, open, table};
use crate::support::*;

const BOUNDS: [&str; 4] = [
    "versionStartIncluding",
    "versionStartExcluding",
    "versionEndIncluding",
    "versionEndExcluding",
];

fn each<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key].as_array().into_iter().flatten()
}

fn matches(record: &Value) -> impl Iterator<Item = &Value> {
    each(record, "configurations")
        .flat_map(|configuration| each(configuration, "nodes"))
        .flat_map(|node| each(node, "cpeMatch"))
}

/// The contract's rule, worked out from NVD's JSON.
fn primary_score(record: &Value) -> Value {
    let families = [
        "cvssMetricV40",
        "cvssMetricV31",
        "cvssMetricV30",
        "cvssMetricV2",
    ];
    let Some(family) = families
        .iter()
        .filter_map(|key| record["metrics"][key].as_array())
        .find(|family| !family.is_empty())
    else {
        return Value::Null;
    };
    let entry = family
        .iter()
        .find(|entry| entry["type"] == "Primary")
        .unwrap_or(&family[0]);
    let data = &entry["cvssData"];
    json!({"version": data["version"], "score": data["baseScore"].as_f64(), "severity": data.get("baseSeverity").unwrap_or(&entry["baseSeverity"]), "vector": data["vectorString"]})
}

fn criteria_and_role(entry: &Value) -> (&str, Option<bool>) {
    (text(&entry["criteria"]), entry["vulnerable"].as_bool())
}

fn assert_summarises(summary: &Value, record: &Value) {
    let id = &record["id"];
    assert_eq!(
        (&summary["id"], &summary["primaryCvss"]),
        (id, &primary_score(record))
    );
    assert_eq!(
        (&summary["referenceCount"], summary.get("kevDateAdded")),
        (
            &json!(each(record, "references").count()),
            record.get("cisaExploitAdd")
        ),
        "{id}"
    );
    let products = list(&summary["affectedProducts"]);
    let by_criteria: HashMap<_, _> = products
        .iter()
        .map(|product| (criteria_and_role(product), product))
        .collect();
    assert_eq!(by_criteria.len(), products.len(), "{id}");
    for entry in matches(record) {
        let range: serde_json::Map<_, _> = BOUNDS
            .iter()
            .filter_map(|&bound| Some((bound.to_owned(), entry.get(bound)?.clone())))
            .collect();
        match by_criteria.get(&criteria_and_role(entry)) {
            Some(product) => assert!(
                list(&product["ranges"]).contains(&json!(range))
                    || range.is_empty() && product["ranges"] == json!([]),
                "{id}"
            ),
            None => assert_eq!(products.len(), 50, "{id}"),
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn all_42093_cves_come_back_valid_and_equal() {
    let nvd = StandIn::start(&[]);
    let mut server = nvd.setup().start();
    let summaries = server.walk("nvd_search_cves", &json!({"pageSize": 50}));
    let (requests, mut count) = (nvd.requests().len(), 0);
    for (record, summary) in table("cves").zip(&summaries) {
        assert_summarises(summary, &record);
        let answer = server
            .call(
                "nvd_get_cve",
                json!({"cveId": record["id"], "includeRaw": true}),
            )
            .ok();
        let details = &answer["data"];
        assert!(details["raw"] == record, "{}", record["id"]);
        for key in ["affected", "vendorComments", "descriptions"] {
            assert!(
                each(details, key).eq(each(&record, key)),
                "{key} of {}",
                record["id"]
            );
        }
        assert_eq!(
            (each(details, "ssvc").count(), matches(details).count()),
            (
                each(&record["metrics"], "ssvcV203").count(),
                matches(&record).count()
            )
        );
        assert!(
            each(&answer["meta"], "warnings").all(|warning| text(warning).contains("Pass fields")),
            "{}",
            answer["meta"]
        );
        count += 1;
    }
    assert_eq!(
        (count, summaries.len(), nvd.requests().len()),
        (42_093, 42_093, requests)
    );
}

#[test]
#[ignore = "needs real data"]
fn every_real_cpe_name_is_sent_as_it_is() {
    let mut names: HashSet<String> = table("cpes")
        .map(|cpe| text(&cpe["cpeName"]).to_owned())
        .collect();
    table("cves").for_each(|record| names.extend(column(matches(&record), "criteria")));
    assert!(names.len() > 100_000);
    let changed: Vec<_> = names
        .iter()
        .filter(|name| name.parse::<Cpe>().map(|cpe| cpe.to_string()).as_ref() != Ok(name))
        .collect();
    assert_eq!(changed, [] as [&String; 0]);
}

#[test]
#[ignore = "needs real data"]
fn every_saved_reply_parses() {
    let cves = || ("nvd_search_cves", json!({"pageSize": 50}), "id", "id");
    let cases = [
        ("cves-200-2023-07.json.gz", cves()),
        ("cves-first-15-2026-02.json", cves()),
        ("cves-CVE-2024-3094-2026-07.json", cves()),
        ("cves-empty-2026-07.json", cves()),
        ("nvdcve-2.0-2003.json.gz", cves()),
        ("nvdcve-2.0-recent.json.gz", cves()),
        (
            "cvehistory-CVE-2019-1010218.json.gz",
            (
                "nvd_get_cve_history",
                json!({"cveId": id(1)}),
                "changeId",
                "cveChangeId",
            ),
        ),
        (
            "cpes-10000-2023-07.json.gz",
            (
                "nvd_search_cpes",
                json!({"keyword": "x", "includeDeprecated": true, "pageSize": 100}),
                "cpeNameId",
                "cpeNameId",
            ),
        ),
        (
            "cpematch-CVE-2022-32223.json.gz",
            (
                "nvd_search_cpe_matches",
                json!({"cveId": id(1)}),
                "matchCriteriaId",
                "matchCriteriaId",
            ),
        ),
    ];
    for (file, (tool, arguments, our_key, nvd_key)) in cases {
        let mut body = Vec::new();
        open(&format!("nvd/corpus/pages/{file}"))
            .read_to_end(&mut body)
            .unwrap();
        let reply: Value = serde_json::from_slice(&body).unwrap();
        let (list_key, items) = reply
            .as_object()
            .unwrap()
            .iter()
            .find_map(|(key, value)| Some((key, value.as_array()?)))
            .unwrap();
        let expected = column(
            items
                .iter()
                .flat_map(|wrapper| wrapper.as_object().unwrap().values()),
            nvd_key,
        );
        // First byte for byte, then the rest of its records a page at a time.
        let size = arguments["pageSize"].as_u64().unwrap_or(20) as usize;
        let rest = items.chunks(size).skip(1).map(|page| {
            Fault::status(
                200,
                &json!({"totalResults": items.len(), list_key: page}).to_string(),
            )
        });
        let nvd = Mock::start(Vec::new());
        nvd.fail_next(
            [Fault::Reply(200, Vec::new(), body)]
                .into_iter()
                .chain(rest),
        );
        let walked = Setup::new(&nvd.url)
            .set("MCP_MAX_OUTPUT_BYTES", "16000000")
            .start()
            .walk_at_most(tool, &arguments, items.len().div_ceil(size).max(1));
        assert_eq!(column(&walked, our_key), expected, "{file}");
    }
}
