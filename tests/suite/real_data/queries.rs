//! Random questions to the mirror, against the stand-in's answers to the same.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{StandIn, open, table};
use crate::support::*;

const QUERIES: usize = 500;
/// Of a longer result, this many ids are compared, and its total.
const COMPARED: usize = 400;

/// A filter as the tool takes it, and as NVD does.
type Filter = (Value, String);

fn encoded(value: &str) -> String {
    url::form_urlencoded::byte_serialize(value.as_bytes()).collect()
}

fn plain(name: &str, nvd_name: &str, value: &str) -> Filter {
    (
        json!({name: value}),
        format!("{nvd_name}={}", encoded(value)),
    )
}

fn pick<'a>(rng: &mut Rng, items: &'a Value) -> Option<&'a Value> {
    rng.choice(items.as_array()?)
}

/// Up to 120 days, around a time of the record.
fn around(rng: &mut Rng, time: &str) -> (String, String) {
    let day: jiff::civil::Date = time[..10].parse().unwrap();
    let mut moved = |sign: i64| {
        day.checked_add(jiff::Span::new().days(sign * rng.i64(0..60)))
            .unwrap()
            .to_string()
    };
    (moved(-1), moved(1))
}

fn window(rng: &mut Rng, name: &str, prefix: &str, time: &Value) -> Filter {
    let (start, end) = around(rng, text(time));
    (
        json!({name: {"start": start, "end": end}}),
        format!("{prefix}StartDate={start}T00:00:00.000Z&{prefix}EndDate={end}T23:59:59.999Z"),
    )
}

fn keyword(rng: &mut Rng, cve: &Value) -> Option<Filter> {
    let words: Vec<&str> = text(&cve["descriptions"][0]["value"])
        .split_whitespace()
        .collect();
    let (start, is_phrase) = (rng.usize(..words.len()), rng.bool());
    let mut keyword = words[start..words.len().min(start + rng.usize(1..4))].join(" ");
    if !is_phrase && rng.bool() {
        keyword.pop();
    }
    // The arguments' checks tidy typographic characters, and read "null" as unset.
    let is_plain =
        keyword.is_ascii() && keyword.contains(char::is_alphanumeric) && keyword.trim() != "null";
    let (arguments, query) =
        Some(plain("keyword", "keywordSearch", keyword.trim())).filter(|_| is_plain)?;
    Some(if is_phrase {
        (
            with(&arguments, json!({"keywordExactMatch": true})),
            query + "&keywordExactMatch",
        )
    } else {
        (arguments, query)
    })
}

fn cpe(rng: &mut Rng, cve: &Value) -> Option<Filter> {
    let node = pick(rng, &cve["configurations"])
        .and_then(|configuration| pick(rng, &configuration["nodes"]))?;
    let entry = pick(rng, &node["cpeMatch"])?;
    let mut parts: Vec<&str> = Some(text(&entry["criteria"]))
        .filter(|name| !name.contains("\\:"))?
        .split(':')
        .collect();
    if rng.bool() {
        return Some(plain(
            "virtualMatchString",
            "virtualMatchString",
            &parts[..rng.usize(3..8)].join(":"),
        ));
    }
    let bounds = entry
        .as_object()?
        .iter()
        .filter(|(key, _)| key.starts_with("version"))
        .map(|(_, bound)| text(bound));
    parts[5] = rng.choice(bounds.collect::<Vec<_>>()).unwrap_or(parts[5]);
    let (arguments, query) =
        Some(plain("cpeName", "cpeName", &parts.join(":"))).filter(|_| parts[5] != "*")?;
    Some(if rng.bool() {
        (
            with(&arguments, json!({"isVulnerable": true})),
            query + "&isVulnerable",
        )
    } else {
        (arguments, query)
    })
}

fn cvss(rng: &mut Rng, cve: &Value) -> Option<Filter> {
    let (family, version) = rng.choice([
        ("cvssMetricV2", "2"),
        ("cvssMetricV30", "3"),
        ("cvssMetricV31", "3"),
        ("cvssMetricV40", "4"),
    ])?;
    let metric = pick(rng, &cve["metrics"][family])?;
    let (name, value) = if rng.bool() {
        (
            "Severity",
            metric["cvssData"]["baseSeverity"]
                .as_str()
                .or(metric["baseSeverity"].as_str())
                .filter(|&band| band != "NONE")?
                .to_owned(),
        )
    } else {
        let parts = text(&metric["cvssData"]["vectorString"])
            .split('/')
            .filter(|part| !part.starts_with("CVSS") && rng.bool());
        (
            "Metrics",
            Some(parts.collect::<Vec<_>>().join("/")).filter(|vector| !vector.is_empty())?,
        )
    };
    Some((
        json!({"cvss": {"version": version, name.to_lowercase(): value}}),
        format!("cvssV{version}{name}={value}"),
    ))
}

/// One that this record is likely to pass.
fn filter(rng: &mut Rng, cve: &Value, all: &[Value]) -> Option<Filter> {
    Some(match rng.usize(..16) {
        0..3 => keyword(rng, cve)?,
        3..6 => cpe(rng, cve)?,
        6 | 7 => cvss(rng, cve)?,
        8 => window(rng, "published", "pub", &cve["published"]),
        9 => window(rng, "lastModified", "lastMod", &cve["lastModified"]),
        10 => plain(
            "cweId",
            "cweId",
            text(&pick(rng, &cve["weaknesses"])?["description"][0]["value"]),
        ),
        11 => plain(
            "sourceIdentifier",
            "sourceIdentifier",
            cve["sourceIdentifier"].as_str()?,
        ),
        12 => plain(
            "vulnStatuses",
            "vulnStatuses",
            &format!("{},Received", text(&cve["vulnStatus"]).replace(' ', "")),
        ),
        13 => plain(
            "cveIds",
            "cveIds",
            &column((0..30).filter_map(|_| rng.choice(all)).chain([cve]), "id").join(","),
        ),
        14 => rng
            .choice(["noRejected", "hasCertAlerts", "hasCertNotes", "hasOval"])
            .map(|flag| (json!({flag: true}), flag.to_owned()))?,
        _ => plain(
            "cveTag",
            "cveTag",
            rng.choice([
                "disputed",
                "unsupported-when-assigned",
                "exclusively-hosted-service",
            ])?,
        ),
    })
}

#[test]
#[ignore = "needs real data"]
fn random_queries_give_the_stand_ins_ids_order_and_totals_without_a_request() {
    let (nvd, mut rng) = (StandIn::start(&[]), Rng::with_seed(4));
    let setup = nvd.mirrored();
    let all: Vec<Value> = table("cves").collect();
    let catalog: Value =
        serde_json::from_reader(open("enrichment/known_exploited_vulnerabilities.json")).unwrap();
    let added: HashMap<&str, &str> = list(&catalog["vulnerabilities"])
        .iter()
        .map(|entry| (text(&entry["cveID"]), text(&entry["dateAdded"])))
        .collect();
    let exploited: Vec<&Value> = all
        .iter()
        .filter(|cve| added.contains_key(text(&cve["id"])))
        .collect();

    let mut cases = Vec::new();
    while cases.len() < QUERIES {
        let by_kev = cases.len() % 10 == 0;
        let cve = if by_kev {
            *rng.choice(&exploited).unwrap()
        } else {
            rng.choice(&all).unwrap()
        };
        let (mut arguments, mut query) = (json!({}), Vec::new());
        for (more, parameters) in (0..rng.usize(1..4))
            .filter_map(|_| filter(&mut rng, cve, &all))
            .collect::<Vec<_>>()
        {
            let kind = |keys: &Value| {
                keys.get("cpeName")
                    .or(keys.get("virtualMatchString"))
                    .is_some()
            };
            let is_taken = more
                .as_object()
                .unwrap()
                .keys()
                .any(|key| arguments.get(key).is_some())
                || kind(&more) && kind(&arguments);
            if !is_taken {
                arguments = with(&arguments, more);
                query.push(parameters);
            }
        }
        let target = format!("cves/2.0?{}", query.join("&"));
        let page = nvd.get(&format!(
            "/rest/json/{target}&resultsPerPage={}",
            if by_kev { 2000 } else { COMPARED }
        ));
        let mut expected = column(
            list(&page["vulnerabilities"])
                .iter()
                .map(|wrapper| &wrapper["cve"]),
            "id",
        );
        let mut total = page["totalResults"].as_u64().unwrap() as usize;
        if query.is_empty() || by_kev && total > expected.len() {
            continue;
        }
        if by_kev {
            let day = added[text(&cve["id"])];
            let (start, end) = around(&mut rng, day);
            let (kev, first, last) = match rng.usize(..3) {
                0 => (json!({"only": true}), "0", "9"),
                1 => (json!({"addedOn": day}), day, day),
                _ => (
                    json!({"addedBetween": {"start": start, "end": end}}),
                    start.as_str(),
                    end.as_str(),
                ),
            };
            expected.retain(|id| {
                added
                    .get(id.as_str())
                    .is_some_and(|day| (first..=last).contains(day))
            });
            (arguments["kev"], total) = (kev, expected.len());
        }
        expected.truncate(COMPARED);
        cases.push((arguments, expected, total));
    }

    nvd.post("/_reset", &json!([]));
    let (mut server, mut differences) = (setup.start(), Vec::new());
    for (arguments, expected, total) in &cases {
        let arguments = with(arguments, json!({"pageSize": 50, "fields": ["id"]}));
        let counted = server
            .call(
                "nvd_search_cves",
                with(&arguments, json!({"metaOnly": true})),
            )
            .ok()["pagination"]["totalResults"]
            .clone();
        let walked = column(
            &server.walk_at_most("nvd_search_cves", &arguments, COMPARED / 50),
            "id",
        );
        if walked != *expected || counted != *total {
            differences.push(format!("{arguments}: {counted} against {total}"));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
    assert!(nvd.requests().is_empty());
    assert!(cases.iter().filter(|(_, _, total)| *total > 0).count() > QUERIES * 3 / 4);

    let listing = server.request("tools/list", json!({}));
    let tool = list(&listing["result"]["tools"])
        .iter()
        .find(|tool| tool["name"] == "nvd_search_cves")
        .unwrap();
    let used: BTreeSet<&String> = cases
        .iter()
        .flat_map(|(arguments, ..)| arguments.as_object().unwrap().keys())
        .collect();
    for name in super::filters::api_filters(tool) {
        assert!(used.contains(name), "no query has {name}");
    }
}
