//! SARIF 2.1.0, as code-scanning services take it. GitHub reads only a part of the format, and that part decides
//! what is written here.

mod places;

use std::collections::HashMap;

use hashlink::LinkedHashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use places::Place;
use sha2::{Digest, Sha256};

use super::{link, remedy};
use crate::{
    model::{Severity, generated::records::Finding},
    report::Report,
    text::words::excerpt,
};

/// GitHub takes 1,024, and escaping can double a text.
const DESCRIPTION_CHARACTERS: usize = 500;
/// The scores that GitHub shows as each severity, and one to give where the finding's own is not among them.
const BANDS: [(Severity, f64, f64, f64); 4] = [
    (Severity::Critical, 9.1, 10.0, 9.5),
    (Severity::High, 7.0, 8.9, 8.0),
    (Severity::Medium, 4.0, 6.9, 5.5),
    (Severity::Low, 0.1, 3.9, 2.0),
];
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
struct Run {
    tool: Value,
    invocations: Value,
    /// As text, which for a large portfolio takes a tenth of the memory.
    results: Vec<Box<RawValue>>,
}

/// In a message, brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

fn uri(file: &str) -> String {
    let relative = || {
        utf8_percent_encode(file.replace('\\', "/").trim_start_matches("./"), IN_PATH).to_string()
    };
    url::Url::from_file_path(file).map_or_else(|()| relative(), String::from)
}

/// GitHub takes 0 as having no severity.
fn security_severity(finding: &Finding) -> f64 {
    let band = BANDS
        .into_iter()
        .find(|(name, ..)| *name == finding.severity);
    band.map_or(0.0, |(_, lowest, highest, usual)| {
        finding
            .score
            .map_or(usual, |score| score.clamp(lowest, highest))
    })
}

fn rule(finding: &Finding) -> Value {
    let summary = if finding.summary.is_empty() {
        &finding.id
    } else {
        &finding.summary
    };
    let description = format!("{} ({}): {summary}", finding.id, finding.severity);
    let help = format!(
        "{summary}\n\nAlso known as: {}.\nRead more at {}",
        finding.ids.join(", "),
        link(finding)
    );
    json!({
        "id": finding.id,
        "shortDescription": message(summary),
        "fullDescription": message(&excerpt(&description, DESCRIPTION_CHARACTERS)),
        "help": message(&help),
        "helpUri": link(finding),
        "properties": {
            "tags": ["security", "vulnerability"],
            "ids": finding.ids,
            "security-severity": format!("{:.1}", security_severity(finding)),
        },
    })
}

fn result(finding: &Finding, uri: &str, place: Place, fingerprint: &str) -> Value {
    let Finding {
        id,
        package,
        version,
        severity,
        ..
    } = finding;
    let level = match severity {
        _ if finding.kev => "error",
        Severity::Critical | Severity::High => "error",
        Severity::Medium | Severity::Unscored => "warning",
        Severity::Low | Severity::Informational => "note",
    };
    let exploited = if finding.kev {
        ", and is known to be exploited"
    } else {
        ""
    };
    let region = json!({"startLine": place.line, "startColumn": 1, "endLine": place.line, "endColumn": place.length + 1});
    json!({
        "ruleId": id,
        "level": level,
        "message": message(&format!("{package} {version} has {id}, which is {severity}{exploited}. {}", remedy(finding))),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    })
}

/// The same wherever the package's entry moves in its file, and when it is upgraded to another affected version.
fn fingerprint(
    finding: &Finding,
    uri: &str,
    versions_so_far: &mut HashMap<String, usize>,
) -> String {
    let hash = Sha256::digest([uri, &finding.ecosystem, &finding.package, &finding.id].join("\n"));
    let hash: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let count = versions_so_far.entry(hash.clone()).or_default();
    *count += 1;
    format!("{hash}:{count}")
}

pub fn log(report: &Report, findings: &[Finding]) -> serde_json::Result<String> {
    // GitHub ignores a result's `suppressions`, and would open an alert for it.
    let open = findings
        .iter()
        .filter(|finding| finding.suppressed.is_none());
    let listings: Vec<(&Finding, &str)> = open
        .flat_map(|finding| {
            finding
                .file
                .iter()
                .chain(finding.other_files.iter().flatten())
                .map(move |file| (finding, &**file))
        })
        .collect();
    let places = places::find(&listings);
    let mut rules = LinkedHashMap::new();
    let mut results = Vec::new();
    let mut versions_so_far = HashMap::new();
    for (finding, file) in listings {
        if !rules.contains_key(&finding.id) {
            rules.insert(&finding.id, rule(finding));
        }
        let uri = uri(file);
        let place = places
            .get(&(file, &*finding.package, &*finding.version))
            .copied()
            .unwrap_or_default();
        let fingerprint = fingerprint(finding, &uri, &mut versions_so_far);
        results.push(to_raw_value(&result(finding, &uri, place, &fingerprint))?);
    }
    let suppressed = findings
        .iter()
        .filter(|finding| finding.suppressed.is_some())
        .count();
    let left_out = (suppressed > 0).then(|| {
        (
            "note",
            format!("Left out, as VEX statements suppress them: {suppressed}."),
        )
    });
    let errors = report.problems().map(|text| ("error", text));
    let notes = errors.chain(
        report
            .gaps()
            .into_iter()
            .chain(report.warnings.iter().cloned())
            .map(|text| ("warning", text)),
    );
    let notes: Vec<_> = notes
        .chain(left_out)
        .map(|(level, text)| json!({"level": level, "message": message(&text)}))
        .collect();
    let run = Run {
        tool: json!({"driver": {"name": "nvd-mcp", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules.values())}}),
        invocations: json!([{"executionSuccessful": report.problems().next().is_none(), "toolExecutionNotifications": notes}]),
        results,
    };
    serde_json::to_string(&Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    })
}
