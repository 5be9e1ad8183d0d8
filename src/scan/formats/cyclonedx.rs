//! CycloneDX 1.6 VEX. With an `analysis.state` changed, `--vex` reads it back.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::{link, remedy};
use crate::{generated::records::Finding, scan::Report, words::distinct};

fn reference(finding: &Finding) -> String {
    finding.purl.clone().unwrap_or_else(|| format!("{}@{}", finding.package, finding.version))
}

pub fn vex(report: &Report) -> Value {
    let (mut components, mut vulnerabilities, mut seen) = (BTreeMap::new(), Vec::new(), HashSet::new());
    // Suppressed ones come last, so one that is open in any service is given as open.
    for finding in report
        .findings(report.exposures())
        .iter()
        .filter(|finding| seen.insert((reference(finding), finding.id.clone())))
    {
        let mut component = json!({"type": "library", "bom-ref": reference(finding), "name": finding.package, "version": finding.version});
        finding.purl.iter().for_each(|purl| component["purl"] = purl.as_str().into());
        components.insert(reference(finding), component);
        let severity = match finding.severity.as_str() {
            "unscored" => "unknown",
            "informational" => "info",
            severity => severity,
        };
        let mut rating = json!({"severity": severity});
        finding.score.iter().for_each(|score| rating["score"] = (*score).into());
        let source = |id: &str| json!({"name": if id.starts_with("CVE-") { "NVD" } else { "OSV" }});
        let aliases =
            finding.ids.iter().filter(|id| **id != finding.id).map(|id| json!({"id": id, "source": source(id)}));
        let analysis = finding.suppressed.as_ref().map_or(json!({"state": "in_triage"}), |said| {
            json!({"state": if said.status == "fixed" { "resolved" } else { &said.status }, "detail": said.reason})
        });
        vulnerabilities.push(json!({
            "id": finding.id, "source": source(&finding.id), "references": Vec::from_iter(aliases), "ratings": [rating],
            "description": finding.summary, "recommendation": remedy(finding), "advisories": [{"url": link(finding)}],
            "analysis": analysis, "affects": [{"ref": reference(finding)}],
        }));
    }
    let notes =
        [("error", report.problems().collect()), ("unchecked", report.gaps()), ("warning", report.warnings.clone())];
    let notes = notes.iter().flat_map(|(name, texts)| {
        texts.iter().map(move |text| json!({"name": format!("nvd-mcp:{name}"), "value": text}))
    });
    let mut document = json!({
        "bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1,
        "metadata": {
            "timestamp": report.scanned_at.to_string(),
            "tools": {"components": [{"type": "application", "name": "nvd-mcp", "version": env!("CARGO_PKG_VERSION")}]},
            "properties": Vec::from_iter(notes),
        },
        "components": Vec::from_iter(components.into_values()),
        "vulnerabilities": vulnerabilities,
    });
    // Then its statements say nothing of other products.
    if let [Some(name)] = &distinct(report.services.iter().flat_map(|service| &service.subjects))[..] {
        document["metadata"]["component"] = json!({"type": "application", "name": name});
    }
    document
}
