//! Earlier runs and baselines, under `~/.mcp-verify`. A record is found by its `target`, whatever its file is called.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{
    report::{Finding, Report, Severity, whole_if_it_is},
    survey::Survey,
};
use crate::{
    Fatal,
    text::{items, quoted, read, short, string},
};

/// A new field needs a default. Those that have one now are absent from what MCP Verify 1.1 wrote.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub timestamp: String,
    pub target: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub conformance_score: f64,
    pub security_findings_count: u64,
    pub breakdown: Map<String, Value>,
    tool_version: String,
    spec_version: String,
    #[serde(default)]
    pub severities: Map<String, Value>,
    #[serde(default)]
    pub findings: Vec<String>,
    /// By name, a hash of each tool's texts.
    #[serde(default)]
    tools: Option<BTreeMap<String, String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub against: &'static str,
    #[serde(serialize_with = "whole_if_it_is")]
    pub previous_score: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub current_score: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub delta: f64,
    pub regression: bool,
    pub new_findings: Vec<String>,
    pub resolved_findings: Vec<String>,
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// All that a model is told of a tool in words, each with where it stands.
fn told(part: &Value, path: &str, texts: &mut BTreeSet<String>) {
    let members = part
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, member)| (key.clone(), member));
    for (key, member) in members.chain(
        items(part)
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item)),
    ) {
        if member.is_string() && (key == "description" || key == "title") {
            texts.insert(format!("{path}/{key} {member}"));
        }
        told(member, &format!("{path}/{key}"), texts);
    }
}

fn tool_hashes(survey: &Survey) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    survey.tools().for_each(|tool| {
        told(
            tool,
            "",
            texts.entry(short(string(&tool["name"]), 100)).or_default(),
        )
    });
    texts
        .into_iter()
        .map(|(name, texts)| (name, digest(&serde_json::json!(texts).to_string())))
        .collect()
}

impl Record {
    pub fn new(
        Report {
            meta,
            conformance,
            security,
            summary,
            ..
        }: &Report,
        survey: &Survey,
    ) -> Self {
        Self {
            timestamp: meta.timestamp.clone(),
            target: meta.target.clone(),
            conformance_score: conformance.score,
            security_findings_count: security.findings.len() as u64,
            breakdown: conformance.breakdown.clone(),
            tool_version: meta.tool_version.to_owned(),
            spec_version: meta.spec_version.clone(),
            severities: summary.blocker_count.clone(),
            findings: security.findings.iter().map(Finding::identity).collect(),
            tools: (!meta.protocol_versions.is_empty()).then(|| tool_hashes(survey)),
        }
    }

    pub fn changed_tools(&self, survey: &Survey) -> Vec<Finding> {
        let Some(pinned) = &self.tools else {
            return Vec::new();
        };
        let changed = tool_hashes(survey)
            .into_iter()
            .filter(|(name, hash)| pinned.get(name) != Some(hash))
            .map(|(name, _)| {
                let (title, severity, cvss_score) = match pinned.contains_key(&name) {
                    true => ("A tool's description has changed", Severity::Medium, 5.0),
                    false => ("A tool is new", Severity::Low, 3.0),
                };
                let now = survey
                    .tools()
                    .find(|tool| tool["name"] == name)
                    .map_or("", |tool| string(&tool["description"]));
                let finding = Finding::of(
                    "tool-description-changed",
                    severity,
                    cvss_score,
                    title,
                    "Read it and its parameters' descriptions, then pin a new baseline.",
                );
                finding.about(
                    &name,
                    format!(
                        "The baseline is of {}. It now starts {}.",
                        self.timestamp,
                        quoted(now)
                    ),
                )
            });
        changed.collect()
    }
}

impl Comparison {
    pub fn new(against: &'static str, earlier: &Record, now: &Record) -> Self {
        let only_in = |one: &Record, other: &Record| {
            one.findings
                .iter()
                .filter(|finding| !other.findings.contains(finding))
                .cloned()
                .collect()
        };
        let delta = ((now.conformance_score - earlier.conformance_score) * 100.0).round() / 100.0;
        let (previous_score, current_score) = (earlier.conformance_score, now.conformance_score);
        Self {
            against,
            previous_score,
            current_score,
            delta,
            regression: delta < 0.0,
            new_findings: only_in(now, earlier),
            resolved_findings: only_in(earlier, now),
        }
    }
}

pub struct History(Option<PathBuf>);

impl History {
    pub fn of_user() -> Self {
        Self(std::env::home_dir().map(|home| home.join(".mcp-verify")))
    }

    /// Oldest first. `split` cuts a file into records.
    fn records(
        &self,
        folder: &str,
        split: fn(&str) -> Vec<&str>,
        warnings: &mut Vec<String>,
    ) -> Vec<Record> {
        let files = self
            .0
            .iter()
            .flat_map(|home| fs::read_dir(home.join(folder)))
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut records = Vec::<Record>::new();
        for file in files.filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "json" || extension == "jsonl")
        }) {
            let text = read(&file)
                .map_err(|problem| warnings.push(problem))
                .unwrap_or_default();
            let (texts, before) = (
                Vec::from_iter(
                    split(&text)
                        .into_iter()
                        .filter(|record| !record.trim().is_empty()),
                ),
                records.len(),
            );
            records.extend(
                texts
                    .iter()
                    .filter_map(|record| serde_json::from_str(record).ok()),
            );
            warnings.extend((records.len() - before < texts.len()).then(|| {
                format!(
                    "{} has a damaged record, which was left out.",
                    file.display()
                )
            }));
        }
        records.sort_by(|one, other| one.timestamp.cmp(&other.timestamp));
        records
    }

    pub fn runs(&self, target: Option<&str>, warnings: &mut Vec<String>) -> Vec<Record> {
        let mut runs = self.records("history", |text| text.lines().collect(), warnings);
        runs.retain(|run| target.is_none_or(|target| run.target == target));
        runs
    }

    pub fn baseline(&self, target: &str, warnings: &mut Vec<String>) -> Option<Record> {
        self.records("baselines", |text| vec![text], warnings)
            .into_iter()
            .rfind(|record| record.target == target)
    }

    fn write(
        &self,
        folder: &str,
        extension: &str,
        record: &Record,
        write: impl FnOnce(PathBuf, String) -> io::Result<()>,
    ) -> Result<(), Fatal> {
        let folder = self
            .0
            .as_ref()
            .ok_or("There is no home directory to keep this run in. Set HOME.")?
            .join(folder);
        let readable: String = record
            .target
            .chars()
            .take(60)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .collect();
        let file = folder.join(format!("{readable}-{}.{extension}", digest(&record.target)));
        let written = fs::create_dir_all(&folder)
            .and_then(|()| write(file, serde_json::to_string(record)? + "\n"));
        written.map_err(|error| format!("This run was not saved in {}: {error}.", folder.display()))
    }

    pub fn add(&self, record: &Record) -> Result<(), Fatal> {
        self.write("history", "jsonl", record, |file, line| {
            // A write that was cut short must not take the next line with it.
            let gap = if fs::read(&file)
                .is_ok_and(|held| held.last().is_some_and(|last| *last != b'\n'))
            {
                "\n"
            } else {
                ""
            };
            fs::File::options()
                .append(true)
                .create(true)
                .open(file)?
                .write_all(format!("{gap}{line}").as_bytes())
        })
    }

    pub fn pin(&self, record: &Record) -> Result<(), Fatal> {
        self.write("baselines", "json", record, |file, json| {
            let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
            draft.write_all(json.as_bytes())?;
            Ok(draft.persist(file).map(drop)?)
        })
    }
}
