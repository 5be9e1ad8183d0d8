//! SARIF 2.1.0, as code-scanning services take it. GitHub reads only a part of the format, and that
//! part decides what is written here.

mod lines;

use std::collections::HashMap;

use hashlink::LinkedHashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use sha2::{Digest, Sha256};

use self::lines::{Line, PackageInFile};
use super::{
    OutputFormat, RenderContext, advisory_url, describe_excuse, is_present, printable_json, remedy,
};
use crate::{
    model::{Severity, generated::records::Finding},
    text::words::excerpt,
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "sarif",
    write,
};

/// GitHub takes 1,024 characters, and escaping can double a text.
const DESCRIPTION_CHARACTERS: usize = 500;
const FINGERPRINT_BYTES: usize = 8;
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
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
    /// Results are kept as text, which for a large portfolio takes a tenth of the memory.
    results: Vec<Box<RawValue>>,
}

/// A finding in one of the files that list its package. Each becomes one result.
struct Occurrence<'a> {
    finding: &'a Finding,
    file: &'a str,
}

impl<'a> Occurrence<'a> {
    fn package_in_file(&self) -> PackageInFile<'a> {
        PackageInFile {
            file: self.file,
            package: &self.finding.package,
            version: &self.finding.version,
        }
    }
}

/// Gives each result the fingerprint by which GitHub recognises its alert in a later upload.
#[derive(Default)]
struct Fingerprints {
    /// How many results have had each hash so far. A file may list several versions of a package.
    counts: HashMap<String, usize>,
}

impl Fingerprints {
    /// Returns a fingerprint that stays the same wherever the package's entry moves in its file,
    /// and when the package is upgraded to another affected version.
    fn assign(&mut self, finding: &Finding, uri: &str) -> String {
        let identity = [uri, &finding.ecosystem, &finding.package, &finding.id].join("\n");
        let hash: String = Sha256::digest(identity)[..FINGERPRINT_BYTES]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let count = self.counts.entry(hash.clone()).or_default();
        *count += 1;
        format!("{hash}:{count}")
    }
}

fn write(context: &RenderContext) -> String {
    log(context)
        .map(|log| printable_json(&log))
        .unwrap_or_default()
}

fn log(context: &RenderContext) -> serde_json::Result<Log> {
    let occurrences = open_occurrences(context.findings);
    // An image or a program has no lines, and may have gigabytes.
    let listed = occurrences
        .iter()
        .filter(|occurrence| occurrence.finding.installed_at.is_none());
    let packages = listed.map(Occurrence::package_in_file);
    let lines = lines::find(packages, context.read_file);

    let mut rules = LinkedHashMap::new();
    let mut results = Vec::new();
    let mut fingerprints = Fingerprints::default();
    for occurrence in occurrences {
        let finding = occurrence.finding;
        if !rules.contains_key(&finding.id) {
            rules.insert(&finding.id, rule(finding));
        }
        let uri = uri(occurrence.file);
        let line = lines.get(&occurrence.package_in_file());
        let line = line.copied().unwrap_or_default();
        let fingerprint = fingerprints.assign(finding, &uri);
        results.push(to_raw_value(&result(finding, &uri, line, &fingerprint))?);
    }

    let run = Run {
        tool: json!({
            "driver": {
                "name": "nvd-mcp",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules.values()),
            },
        }),
        invocations: json!([{
            "executionSuccessful": !context.report.has_problems(),
            "toolExecutionNotifications": notifications(context),
        }]),
        results,
    };
    Ok(Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    })
}

/// What a VEX statement suppresses is left out, because GitHub ignores a result's `suppressions` and would
/// open an alert for it.
fn open_occurrences(findings: &[Finding]) -> Vec<Occurrence<'_>> {
    let mut occurrences = Vec::new();
    for finding in findings {
        if !is_present(finding) {
            continue;
        }
        let other_files = finding.other_files.iter().flatten();
        for file in finding.file.iter().chain(other_files) {
            occurrences.push(Occurrence { finding, file });
        }
    }
    occurrences
}

/// Lists what failed, what was not checked, and how many findings were left out.
fn notifications(context: &RenderContext) -> Vec<Value> {
    let report = context.report;
    let notification = |level: &str, text: &str| json!({"level": level, "message": message(text)});
    let mut notifications = Vec::new();
    for problem in report.problems() {
        notifications.push(notification("error", &problem));
    }
    for warning in report.gap_sentences().iter().chain(context.warnings()) {
        notifications.push(notification("warning", warning));
    }
    let suppressed = context
        .findings
        .iter()
        .filter(|finding| !is_present(finding))
        .count();
    if suppressed > 0 {
        let text = format!("Left out, as VEX statements suppress them: {suppressed}.");
        notifications.push(notification("note", &text));
    }
    notifications
}

/// Describes the vulnerability itself, which all its results refer to by its id.
fn rule(finding: &Finding) -> Value {
    let summary = if finding.summary.is_empty() {
        &finding.id
    } else {
        &finding.summary
    };
    let url = advisory_url(finding);
    let description = format!("{} ({}): {summary}", finding.id, finding.severity);
    let ids = finding.ids.join(", ");
    let help = format!("{summary}\n\nAlso known as: {ids}.\nRead more at {url}");
    json!({
        "id": finding.id,
        "shortDescription": message(summary),
        "fullDescription": message(&excerpt(&description, DESCRIPTION_CHARACTERS)),
        "help": message(&help),
        "helpUri": url,
        "properties": {
            "tags": ["security", "vulnerability"],
            "ids": finding.ids,
            "security-severity": format!("{:.1}", security_severity(finding)),
        },
    })
}

/// Describes the finding at one line of the file at `uri`.
fn result(finding: &Finding, uri: &str, line: Line, fingerprint: &str) -> Value {
    let Finding {
        id,
        package,
        version,
        severity,
        ..
    } = finding;
    let exploited = if finding.kev {
        ", and is known to be exploited"
    } else {
        ""
    };
    let exception = describe_excuse(finding);
    let remedy = exception.clone().unwrap_or_else(|| remedy(finding));
    let text = format!("{package} {version} has {id}, which is {severity}{exploited}. {remedy}");
    let region = json!({
        "startLine": line.number,
        "startColumn": 1,
        "endLine": line.number,
        "endColumn": line.length + 1,
    });
    let mut result = json!({
        "ruleId": id,
        "level": level(finding),
        "message": message(&text),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    });
    if let Some(justification) = exception {
        result["level"] = "note".into();
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    if let Some(is_known) = finding.in_baseline {
        result["baselineState"] = if is_known { "unchanged" } else { "new" }.into();
    }
    result
}

fn level(finding: &Finding) -> &'static str {
    if finding.kev {
        return "error";
    }
    match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium | Severity::Unscored => "warning",
        Severity::Low | Severity::Informational => "note",
    }
}

/// Returns a score that GitHub shows as the finding's severity: its own, moved into GitHub's range
/// for that severity, or a typical one if it has none. GitHub takes 0 as having no severity.
fn security_severity(finding: &Finding) -> f64 {
    let (range, typical) = match finding.severity {
        Severity::Critical => (9.1..=10.0, 9.5),
        Severity::High => (7.0..=8.9, 8.0),
        Severity::Medium => (4.0..=6.9, 5.5),
        Severity::Low => (0.1..=3.9, 2.0),
        Severity::Unscored | Severity::Informational => return 0.0,
    };
    match finding.score {
        Some(score) => score.clamp(*range.start(), *range.end()),
        None => typical,
    }
}

/// Makes a SARIF message, in which unescaped brackets would be a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escaped = text
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({"text": escaped})
}

/// Returns a `file:` URL for an absolute path, and a relative reference for any other.
fn uri(path: &str) -> String {
    if let Ok(url) = url::Url::from_file_path(path) {
        return url.into();
    }
    let with_slashes = path.replace('\\', "/");
    utf8_percent_encode(with_slashes.trim_start_matches("./"), ESCAPED_IN_PATH).to_string()
}
