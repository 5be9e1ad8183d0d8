//! GitLab's dependency-scanning report.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    OutputFormat, RenderContext, advisory_url, describe_suppression, is_present, printable_json,
    remedy, uuid_of,
};
use crate::{
    inventory::OWN_TOOL,
    model::{Severity, generated::records::Finding},
    text::words::excerpt,
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "gitlab",
    write,
};

/// GitLab validates a report by the version of its schema that the report names.
const SCHEMA_VERSION: &str = "15.0.7";
const MAX_IDENTIFIERS: usize = 20;
const MAX_NAME_CHARACTERS: usize = 250;

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let tool = json!({"id": OWN_TOOL, "name": OWN_TOOL, "version": env!("CARGO_PKG_VERSION"), "vendor": {"name": OWN_TOOL}});
    let time: String = report
        .scanned_at
        .to_string()
        .chars()
        .take("YYYY-MM-DDThh:mm:ss".len())
        .collect();
    let message = |level: &str, text: String| json!({"level": level, "value": text});
    let mut messages = report
        .problems()
        .map(|problem| message("fatal", problem))
        .collect_vec();
    messages.extend(
        report
            .caveats()
            .into_iter()
            .map(|caveat| message("warn", caveat)),
    );
    let (present, suppressed): (Vec<_>, Vec<_>) = context
        .findings
        .iter()
        .partition(|finding| is_present(finding));
    if !suppressed.is_empty() {
        messages.push(message(
            "info",
            format!(
                "Left out, as VEX statements suppress them: {}.",
                suppressed.len()
            ),
        ));
    }

    let mut repeats: HashMap<String, usize> = HashMap::new();
    let vulnerabilities = present.into_iter().map(|finding| {
        let file = finding
            .file
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches("./");
        let identity = [
            file,
            &finding.ecosystem,
            &finding.package,
            &finding.version,
            &finding.id,
        ]
        .join("\n");
        let repeat = repeats
            .entry(identity.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        vulnerability(finding, file, uuid_of(&[&identity, &repeat.to_string()]))
    });
    printable_json(&json!({
        "version": SCHEMA_VERSION,
        "scan": {
            "type": "dependency_scanning",
            "analyzer": tool,
            "scanner": tool,
            "start_time": time,
            "end_time": time,
            "status": if report.has_problems() { "failure" } else { "success" },
            "messages": messages,
        },
        "dependency_files": [],
        "vulnerabilities": vulnerabilities.collect_vec(),
    }))
}

fn vulnerability(finding: &Finding, file: &str, uuid: String) -> Value {
    // GitLab knows a finding again by its first identifier.
    let ids = [&finding.id]
        .into_iter()
        .chain(&finding.ids)
        .unique()
        .take(MAX_IDENTIFIERS);
    let identifier = |id: &String| {
        let kind = id
            .split('-')
            .next()
            .filter(|kind| !kind.is_empty())
            .unwrap_or("osv");
        json!({"type": kind.to_lowercase(), "name": id, "value": id})
    };
    let mut description = vec![finding.summary.clone()];
    description.extend(
        finding
            .kev
            .then(|| "It is known to be exploited.".to_owned()),
    );
    description.extend(finding.suppressed.as_ref().map(describe_suppression));
    json!({
        "id": uuid,
        "name": excerpt(&format!("{} in {}", finding.id, finding.package), MAX_NAME_CHARACTERS),
        "description": description.join(" "),
        "severity": match finding.severity {
            Severity::Critical => "Critical",
            Severity::High => "High",
            Severity::Medium => "Medium",
            Severity::Low => "Low",
            Severity::Unscored => "Unknown",
            Severity::Informational => "Info",
        },
        "solution": remedy(finding),
        "identifiers": ids.map(identifier).collect_vec(),
        "links": [{"url": advisory_url(finding)}],
        "location": {"file": file, "dependency": {"package": {"name": finding.package}, "version": finding.version}},
    })
}
