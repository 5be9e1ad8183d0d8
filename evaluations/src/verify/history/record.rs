//! The stored form of a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::{
    json::{items, members, serialize_plain, str_or_empty},
    text::truncate,
};

const MAX_TOOL_NAME_CHARACTERS: usize = 100;
const DIGEST_BYTES: usize = 16;

/// One run, as a line of the history or as a baseline.
///
/// A new field needs a default. Those that have one now are absent from what MCP Verify 1.1 wrote.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub timestamp: String,
    /// The target's label, which has no key in it.
    pub target: String,
    #[serde(serialize_with = "serialize_plain")]
    pub conformance_score: f64,
    pub security_findings_count: u64,
    /// The score of each category, by its key.
    pub breakdown: Map<String, Value>,
    pub tool_version: String,
    pub spec_version: String,
    /// The number of findings of each severity, by its name.
    #[serde(default)]
    pub severities: Map<String, Value>,
    /// The identity of each finding that was not suppressed.
    #[serde(default)]
    pub findings: Vec<String>,
    /// What [`tool_hashes`] gave, or `None` if the tools are not known.
    #[serde(default, rename = "tools")]
    pub tool_hashes: Option<BTreeMap<String, String>>,
}

/// Returns the first half of a text's SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    let hash = Sha256::digest(text);
    hash[..DIGEST_BYTES]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Returns for each tool's name a hash of all that a model is told of that tool in words.
///
/// Tools of the same name, as several sessions list them, share one hash.
pub fn tool_hashes<'a>(tools: impl Iterator<Item = &'a Value>) -> BTreeMap<String, String> {
    let mut texts_by_name: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for tool in tools {
        let name = truncate(str_or_empty(&tool["name"]), MAX_TOOL_NAME_CHARACTERS);
        collect_texts(tool, "", texts_by_name.entry(name).or_default());
    }
    texts_by_name
        .into_iter()
        .map(|(name, texts)| (name, digest(&json!(texts).to_string())))
        .collect()
}

/// Adds every description and title in `part`, which stands at `path`, each with its own path.
fn collect_texts(part: &Value, path: &str, texts: &mut BTreeSet<String>) {
    for (key, member) in members(part) {
        if member.is_string() && (key == "description" || key == "title") {
            texts.insert(format!("{path}/{key} {member}"));
        }
        collect_texts(member, &format!("{path}/{key}"), texts);
    }
    for (index, item) in items(part).iter().enumerate() {
        collect_texts(item, &format!("{path}/{index}"), texts);
    }
}
