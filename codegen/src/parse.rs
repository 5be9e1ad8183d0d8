//! The YAML as written, with the place of everything that a check may have to point at.
//!
//! `docs/spec.md` says what each key means.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use crate::Mistake;

/// A string with its place in the file.
pub(crate) type Name = Spanned<String>;
/// A mapping whose keys keep their order and their places.
pub(crate) type Named<T> = IndexMap<Name, T>;

/// One parsed file of the spec.
pub struct SpecFile {
    pub label: String,
    pub(crate) document: Document,
}

impl SpecFile {
    /// Parses one file's text. `label` is how mistakes name the file.
    pub fn parse(label: &str, text: &str) -> Result<Self, Mistake> {
        let text = text.trim_start_matches('\u{feff}');
        let document = serde_saphyr::from_str(text).map_err(|error| yaml_mistake(label, &error))?;
        Ok(Self {
            label: label.to_owned(),
            document,
        })
    }

    /// Reads the file at `label` under `root`, and then the files that it includes.
    pub fn read(root: &Path, label: &str) -> Result<Vec<Self>, Mistake> {
        let first = Self::read_one(root, label)?;
        let folder = label.trim_end_matches(|c| c != '/');
        let included_names = first.document.include.clone();
        let mut files = vec![first];
        for name in included_names {
            let file = Self::read_one(root, &format!("{folder}{name}"))?;
            if !file.document.include.is_empty() {
                return Err(Mistake::in_file(
                    &file.label,
                    "an included file cannot have `include`",
                ));
            }
            files.push(file);
        }
        Ok(files)
    }

    fn read_one(root: &Path, label: &str) -> Result<Self, Mistake> {
        let text = std::fs::read_to_string(root.join(label))
            .map_err(|error| Mistake::in_file(label, error))?;
        Self::parse(label, &text)
    }
}

/// Rewords the YAML parser's error so that its place comes first, as in every other mistake.
fn yaml_mistake(label: &str, error: &serde_saphyr::Error) -> Mistake {
    let error = error.without_snippet();
    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = match rendered.rsplit_once(" at line ") {
        Some((message, _place)) => message,
        None => &rendered,
    };
    match error.location() {
        Some(location) => Mistake::at(label, location, message),
        None => Mistake::in_file(label, message),
    }
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Document {
    pub include: Vec<String>,
    pub toolset: Option<String>,
    pub plain: bool,
    pub settings: Named<Setting>,
    pub enums: Named<Enum>,
    pub endpoints: Named<Endpoint>,
    pub common: Option<Common>,
    pub objects: Named<Object>,
    pub tools: Vec<Tool>,
    pub records: Named<Record>,
    pub instructions: Vec<Name>,
    pub prompts: Named<Prompt>,
    pub resources: Named<Resource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prompt {
    pub title: String,
    pub description: String,
    #[serde(default)]
    pub params: Named<Param>,
    pub lines: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resource {
    pub title: String,
    pub description: String,
    pub uri: Name,
    pub tool: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Setting {
    pub description: String,
    pub default: Option<Spanned<u64>>,
    pub unset: Option<String>,
    pub min: Option<u64>,
    pub max: Option<u64>,
    #[serde(default)]
    pub any_env_file: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Enum {
    pub description: String,
    pub default: Option<Name>,
    /// Each value with its meaning.
    #[serde(default)]
    pub values: Named<String>,
    /// Earlier enums, whose values this one joins.
    #[serde(default)]
    pub any_of: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Endpoint {
    pub path: String,
    pub schema: String,
    pub items: Name,
    pub id: Name,
    pub keep: Option<Keep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keep {
    pub by: Vec<Name>,
    pub ttl: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Common {
    pub fields: Described,
    pub meta_only: Described,
    pub page_size: Described,
    pub cursor: Spanned<Param>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Described {
    pub description: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Object {
    pub params: Named<Param>,
    #[serde(default)]
    pub rules: Vec<Spanned<Rule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tool {
    pub name: Name,
    pub scope: Name,
    pub route: Option<Name>,
    pub header: Option<Name>,
    pub title: String,
    pub description: String,
    pub endpoint: Option<Name>,
    pub record: Name,
    pub data: Option<Name>,
    #[serde(rename = "filtersOf")]
    pub filters_of: Option<FiltersOf>,
    pub fields: Option<bool>,
    #[serde(default)]
    pub batch: bool,
    pub page: Option<Page>,
    pub ttl: Option<Name>,
    #[serde(default)]
    pub limits: Named<u64>,
    #[serde(default)]
    pub params: Named<Param>,
    #[serde(default)]
    pub rules: Vec<Spanned<Rule>>,
    pub examples: Vec<Spanned<Map<String, Value>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FiltersOf {
    pub tool: Name,
    #[serde(default)]
    pub without: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Page {
    pub default: Spanned<u64>,
    pub max: Spanned<Limit>,
    pub ordering: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or the name of a setting")]
pub(crate) enum Limit {
    Number(u64),
    Setting(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Param {
    pub description: String,
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    pub list: Option<Name>,
    #[serde(default)]
    pub required: bool,
    pub default: Option<Spanned<Value>>,
    pub min: Option<u64>,
    pub max: Option<Spanned<Limit>>,
    #[serde(default)]
    pub values: Vec<Name>,
    #[serde(default)]
    pub aliases: IndexMap<String, Name>,
    #[serde(default)]
    pub open: bool,
    pub nvd: Option<Spanned<NvdNames>>,
    pub mirror: Option<Spanned<OnMirror>>,
    pub if_empty: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a name for the mirror's filter, or {max}"
)]
pub(crate) enum OnMirror {
    Filter(String),
    UpTo { max: u64 },
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "an NVD parameter name, a [start, end] pair of them, or {by, names}"
)]
pub(crate) enum NvdNames {
    One(String),
    Pair(String, String),
    Chosen {
        by: String,
        names: IndexMap<String, String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Rule {
    pub param: Option<Name>,
    pub needs: Option<Vec<Name>>,
    pub excludes: Option<Vec<Name>>,
    pub at_least_one: Option<Vec<Name>>,
    pub exactly_one: Option<Vec<Name>>,
    pub window: Option<Vec<Name>>,
    pub max_days: Option<Spanned<Limit>>,
    pub cvss: Option<Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Record {
    pub source: Option<Name>,
    #[serde(default)]
    pub stored: bool,
    pub fields: Named<Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Field {
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    pub list: Option<Name>,
    #[serde(default)]
    pub nullable: bool,
    #[serde(default)]
    pub optional: bool,
    pub from: Option<Name>,
    pub default: Option<Spanned<Value>>,
    #[serde(default)]
    pub upper: bool,
    pub computed: Option<Vec<Name>>,
    pub by: Option<Name>,
    #[serde(default)]
    pub original: bool,
    #[serde(default)]
    pub mirror: bool,
    pub cut_at: Option<usize>,
    #[serde(default)]
    pub description: String,
}
