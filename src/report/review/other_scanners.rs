//! Reads the lists of what to ignore that osv-scanner and Trivy have. Neither asks for a reason or an end.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, de::IgnoredAny};
use toml::Value;

use super::{
    PolicyFile,
    exceptions::Exception,
    policy_file::{PolicyError, date_in, date_of, ecosystem_named, parse_toml},
};
use crate::{
    inventory::{PathPatterns, yaml},
    model::{Purl, PurlKind},
};

const MAX_COMMENT_LINES: usize = 10;
const NO_REASON: &str = "No reason is given.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct OsvScannerFile {
    #[serde(default, alias = "ignoredVulns")]
    ignored_vulns: Vec<IgnoredVulnerability>,
    #[serde(default, alias = "packageOverrides")]
    package_overrides: Vec<PackageOverride>,
    go_version_override: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct IgnoredVulnerability {
    #[serde(alias = "ID", alias = "Id")]
    id: String,
    #[serde(alias = "IgnoreUntil")]
    ignore_until: Option<Value>,
    #[serde(alias = "Reason")]
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PackageOverride {
    name: Option<String>,
    name_is_regex: bool,
    version: Option<String>,
    ecosystem: Option<String>,
    group: Option<String>,
    ignore: bool,
    vulnerability: VulnerabilityOverride,
    #[serde(rename = "license")]
    _license: Option<IgnoredAny>,
    effective_until: Option<Value>,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct VulnerabilityOverride {
    ignore: bool,
}

/// The other keys of the file are about secrets, licences and settings.
#[derive(Deserialize)]
struct TrivyFile {
    vulnerabilities: Option<Vec<TrivyEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TrivyEntry {
    id: String,
    paths: Option<Vec<String>>,
    purls: Option<Vec<String>>,
    expired_at: Option<String>,
    statement: Option<String>,
}

/// Adds the exceptions of a file with this name, and returns whether it is another scanner's.
pub fn read(
    file: &mut PolicyFile,
    name: &str,
    text: &str,
    bases: &[PathBuf],
) -> Result<bool, PolicyError> {
    let has_osv_table = ["[[IgnoredVulns]]", "[[PackageOverrides]]"]
        .iter()
        .any(|header| text.contains(header));
    if name.ends_with(".yaml") || name.ends_with(".yml") {
        read_trivy_yaml(file, text, bases)?;
    } else if name.contains("trivy") {
        read_trivy_lines(file, text)?;
    } else if name.contains("osv-scanner") || has_osv_table {
        read_osv_scanner(file, text)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn read_osv_scanner(file: &mut PolicyFile, text: &str) -> Result<(), PolicyError> {
    let written: OsvScannerFile = parse_toml(text)?;
    for entry in written.ignored_vulns {
        file.exceptions.push(Exception {
            id: Some(entry.id),
            reason: entry.reason.unwrap_or(NO_REASON.to_owned()),
            expires: entry.ignore_until.as_ref().map(date_in).transpose()?,
            ..Exception::default()
        });
    }
    let mut not_taken = Vec::from_iter(written.go_version_override.map(|_| "GoVersionOverride"));
    for entry in written.package_overrides {
        if !entry.ignore && !entry.vulnerability.ignore {
            continue;
        }
        if entry.name_is_regex
            || entry
                .group
                .as_ref()
                .is_some_and(|group| !matches!(group.as_str(), "dev" | "test"))
        {
            not_taken
                .push("an override by a regular expression, or by another group than dev or test");
            continue;
        }
        file.exceptions.push(Exception {
            package: entry.name,
            version: entry.version,
            ecosystem: entry
                .ecosystem
                .as_deref()
                .map(ecosystem_named)
                .transpose()?,
            is_only_for_development: entry.group.is_some(),
            reason: entry.reason.unwrap_or(NO_REASON.to_owned()),
            expires: entry.effective_until.as_ref().map(date_in).transpose()?,
            ..Exception::default()
        });
    }
    not_taken.dedup();
    let warnings = not_taken
        .iter()
        .map(|what| format!("{} has {what}, which has no effect here.", file.path));
    file.warnings = warnings.collect();
    Ok(())
}

/// Reads lines such as `CVE-2020-8203 exp:2027-03-01`. The comment on or above a line is its reason.
fn read_trivy_lines(file: &mut PolicyFile, text: &str) -> Result<(), PolicyError> {
    let mut comments_above: Vec<&str> = Vec::new();
    let mut follows_entry = false;
    for (line, written) in (1..).zip(text.lines()) {
        let (entry, comment) = written.split_once('#').unwrap_or((written, ""));
        let mut words = entry.split_whitespace();
        let Some(id) = words.next() else {
            if std::mem::take(&mut follows_entry) || written.trim().is_empty() {
                comments_above.clear();
            }
            comments_above.extend(Some(comment.trim()).filter(|comment| !comment.is_empty()));
            continue;
        };
        follows_entry = true;
        let expires = words
            .find_map(|word| word.strip_prefix("exp:"))
            .map(date_of)
            .transpose();
        let reasons = [
            comment.trim().to_owned(),
            comments_above.iter().take(MAX_COMMENT_LINES).join(" "),
        ];
        file.exceptions.push(Exception {
            id: Some(id.to_owned()),
            reason: reasons
                .into_iter()
                .find(|reason| !reason.is_empty())
                .unwrap_or(NO_REASON.to_owned()),
            expires: expires.map_err(|error| PolicyError::AtLine {
                line,
                cause: error.to_string(),
            })?,
            ..Exception::default()
        });
    }
    Ok(())
}

fn read_trivy_yaml(
    file: &mut PolicyFile,
    text: &str,
    bases: &[PathBuf],
) -> Result<(), PolicyError> {
    let invalid = |cause: &dyn std::error::Error| {
        PolicyError::Invalid(format!("it is no .trivyignore.yaml: {cause}"))
    };
    let document = yaml::parse(text).map_err(|error| invalid(&error))?;
    let written: Option<TrivyFile> =
        serde_json::from_value(document).map_err(|error| invalid(&error))?;
    for entry in written
        .and_then(|written| written.vulnerabilities)
        .unwrap_or_default()
    {
        let paths = entry
            .paths
            .map(|patterns| PathPatterns::new(&patterns, bases))
            .transpose()?;
        let purls = entry
            .purls
            .iter()
            .flatten()
            .map(|purl| Purl::parse(purl).map(Some));
        let purls: Vec<Option<Purl>> = purls.try_collect().map_err(|error| invalid(&error))?;
        for purl in purls.into_iter().pad_using(1, |_| None) {
            file.exceptions.push(Exception {
                id: Some(entry.id.clone()),
                ecosystem: purl.as_ref().and_then(|purl| match purl.kind {
                    PurlKind::Package(ecosystem) => Some(ecosystem),
                    _ => None,
                }),
                version: purl.as_ref().and_then(|purl| purl.version.clone()),
                package: purl.map(|purl| purl.name),
                paths: paths.clone(),
                reason: entry.statement.clone().unwrap_or(NO_REASON.to_owned()),
                expires: entry.expired_at.as_deref().map(date_of).transpose()?,
                ..Exception::default()
            });
        }
    }
    Ok(())
}
