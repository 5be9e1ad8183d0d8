//! SARIF 2.1.0, as code-scanning services take it.

use std::{collections::HashMap, path::Path};

use hashlink::LinkedHashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{link, remedy};
use crate::{generated::records::Finding, inventory::read_text, scan::Report};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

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
    let relative = || utf8_percent_encode(file.replace('\\', "/").trim_start_matches("./"), IN_PATH).to_string();
    url::Url::from_file_path(file).map_or_else(|()| relative(), String::from)
}

/// The first line that names the package with its version, or failing that the first that names it.
fn line_of(finding: &Finding, text: &str) -> usize {
    let name = finding.package.rsplit(':').next().unwrap_or_default();
    let is_part_of_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let is_whole =
        |at: &usize| !text[..*at].ends_with(is_part_of_name) && !text[at + name.len()..].starts_with(is_part_of_name);
    let places = || memchr::memmem::find_iter(text.as_bytes(), name).filter(|at| !name.is_empty() && is_whole(at));
    let has_version = |at: &usize| {
        text[*at..text.floor_char_boundary(at + 400)].lines().take(2).any(|line| line.contains(&finding.version))
    };
    places()
        .find(has_version)
        .or_else(|| places().next())
        .map_or(1, |at| 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count())
}

/// By file, package and version. One file is held at a time.
fn lines(findings: &[Finding]) -> HashMap<(&str, &str, &str), usize> {
    let (mut by_file, mut lines) = (HashMap::<&str, Vec<&Finding>>::new(), HashMap::new());
    findings
        .iter()
        .for_each(|finding| by_file.entry(finding.file.as_deref().unwrap_or_default()).or_default().push(finding));
    for (file, findings) in by_file {
        // A pipe can be read only once.
        let text = Some(Path::new(file))
            .filter(|file| file.is_file())
            .and_then(|file| read_text(file).ok())
            .unwrap_or_default();
        for finding in findings {
            lines.entry((file, &*finding.package, &*finding.version)).or_insert_with(|| line_of(finding, &text));
        }
    }
    lines
}

pub fn log(report: &Report, findings: &[Finding]) -> serde_json::Result<String> {
    let (mut rules, mut results, lines) = (LinkedHashMap::new(), Vec::new(), lines(findings));
    for finding in findings {
        let Finding { id, package, version, .. } = finding;
        if !rules.contains_key(id) {
            let mut properties = json!({"tags": ["security", "vulnerability"], "ids": finding.ids});
            finding.score.iter().for_each(|score| properties["security-severity"] = format!("{score:.1}").into());
            let summary = message(if finding.summary.is_empty() { id } else { &finding.summary });
            rules.insert(
                id,
                json!({"id": id, "shortDescription": summary, "helpUri": link(finding), "properties": properties}),
            );
        }
        let level = match finding.severity.as_str() {
            _ if finding.kev => "error",
            "critical" | "high" => "error",
            "medium" | "unscored" => "warning",
            _ => "note",
        };
        let (file, exploited) = (
            finding.file.as_deref().unwrap_or_default(),
            if finding.kev { ", and is known to be exploited" } else { "" },
        );
        let mut result = json!({
            "ruleId": id,
            "level": level,
            "message": message(&format!("{package} {version} has {id}, which is {}{exploited}. {}", finding.severity, remedy(finding))),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": lines[&(file, &**package, &**version)]}}}],
            "partialFingerprints": {"finding/v1": format!("{package}@{version}/{id}")},
        });
        if let Some(said) = &finding.suppressed {
            result["suppressions"] = json!([{"kind": "external", "justification": format!("{} in {}. {}", said.status, said.source, said.reason)}]);
        }
        results.push(to_raw_value(&result)?);
    }
    let errors = report.problems().map(|text| ("error", text));
    let notes =
        errors.chain(report.gaps().into_iter().chain(report.warnings.iter().cloned()).map(|text| ("warning", text)));
    let notes: Vec<_> = notes.map(|(level, text)| json!({"level": level, "message": message(&text)})).collect();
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
