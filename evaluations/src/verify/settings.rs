//! Flags, over the configuration file, over the defaults.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    plugins::{self, Plugin},
    report::Severity,
};
use crate::{
    Fatal,
    client::{Target, VERSIONS},
    text::{items, read_json, string},
};

const DISCOVERED: [&str; 2] = ["mcp-verify.json", ".mcp-verify.json"];
const SCRIPTS: [&str; 3] = [
    "mcp-verify.config.js",
    "mcp-verify.config.mjs",
    "mcp-verify.config.cjs",
];
/// In the GitHub Action's environment, and not for the server.
pub const TOKEN_VARIABLE: &str = "MCP_VERIFY_GITHUB_TOKEN";

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Lenient,
    #[default]
    Balanced,
    Strict,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Terminal,
    Json,
    Markdown,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a check's id, or {checkId, justification}")]
pub enum Skip {
    Bare(String),
    #[serde(rename_all = "camelCase")]
    Justified {
        check_id: String,
        justification: Option<String>,
    },
}

pub struct Settings {
    pub timeout: Duration,
    pub plugin_timeout: Duration,
    pub format: Format,
    pub fail_on: Option<Severity>,
    pub threshold: f64,
    pub mode: Mode,
    pub is_verbose: bool,
    pub skip: Vec<Skip>,
    pub plugins: Vec<Plugin>,
    pub rules: Value,
    /// Newest first.
    pub versions: Vec<&'static str>,
    /// Each tool's name, with its arguments.
    pub calls: Vec<(String, Value)>,
    transport: Option<String>,
    pub keeps_history: bool,
    pub sets_baseline: bool,
    /// Whether with the baseline, if there is one.
    pub compares: Option<bool>,
    pub warnings: Vec<String>,
    /// Each configuration that was found but not applied, as a sentence. A run cannot pass without its checks.
    pub unapplied: Vec<String>,
}

/// Takes each known key out, so that what is left is unknown.
struct Given(Map<String, Value>);

impl Given {
    fn take<T: for<'de> Deserialize<'de>>(&mut self, key: &str) -> Result<Option<T>, Fatal> {
        let value = self.0.shift_remove(key).unwrap_or_default();
        // As people type them: `"High"`, `"15000"`, `15000.0`.
        let value = match value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
        {
            Some(number) if number.is_finite() => super::report::number(number),
            _ => value
                .as_str()
                .map_or(value.clone(), |word| word.trim().to_lowercase().into()),
        };
        serde_json::from_value(value)
            .map_err(|error| format!("The setting {key} is not valid: {error}."))
    }

    fn millis(&mut self, key: &str, default: u64) -> Result<Duration, Fatal> {
        let millis = Some(self.take(key)?.unwrap_or(default))
            .filter(|millis| (1..=86_400_000).contains(millis));
        millis.map(Duration::from_millis).ok_or(format!(
            "The setting {key} must be 1 to 86400000 milliseconds."
        ))
    }
}

fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|extension| {
        ["js", "mjs", "cjs", "ts"]
            .iter()
            .any(|known| extension == *known)
    })
}

impl Settings {
    /// `flags` has the keys of the file. Only a file in `named` may bring code.
    pub async fn load(named: &[PathBuf], flags: Map<String, Value>) -> Result<Self, Fatal> {
        let (mut given, mut plugins, mut unapplied) = (Given(Map::new()), Vec::new(), Vec::new());
        let discovered = DISCOVERED
            .iter()
            .map(PathBuf::from)
            .find(|file| file.exists())
            .filter(|_| named.iter().all(|file| is_script(file)));
        for file in discovered.iter().chain(named) {
            let document = if is_script(file) {
                plugins::configuration(file).await?
            } else {
                read_json(file)?
            };
            let Value::Object(mut members) = document else {
                return Err(format!("{} must hold one object.", file.display()));
            };
            match members.shift_remove("plugins") {
                Some(listed) if named.contains(file) => {
                    plugins.extend(Plugin::listed(&listed, file)?)
                }
                Some(listed) if listed.as_array().is_some_and(Vec::is_empty) => {}
                Some(_) => unapplied.push(format!(
                    "The plugins in {0} were not run. If you trust them, pass --config {0}.",
                    file.display()
                )),
                None => {}
            }
            given.0.extend(members);
        }
        let unloaded = SCRIPTS
            .iter()
            .find(|file| Path::new(file).exists() && !named.iter().any(|named| is_script(named)));
        unapplied.extend(unloaded.map(|file| {
            format!("{file} is code, so it was not loaded. If you trust it, pass --config {file}.")
        }));
        given.0.extend(flags);
        let fail_on = given
            .take::<String>("failOnSeverity")?
            .unwrap_or("critical".into());
        let only = given.take::<String>("protocolVersion")?;
        let mut settings = Self {
            timeout: given.millis("timeout", 10_000)?,
            plugin_timeout: given.millis("pluginTimeout", 30_000)?,
            format: given.take("format")?.unwrap_or_default(),
            fail_on: Severity::RANKED
                .into_iter()
                .find(|severity| severity.name() == fail_on),
            threshold: given.take("conformanceThreshold")?.unwrap_or(0.0),
            mode: given.take("checkMode")?.unwrap_or_default(),
            is_verbose: given.take("verbose")?.unwrap_or(false),
            skip: given.take("skip")?.unwrap_or_default(),
            rules: given.take::<Map<_, _>>("rules")?.unwrap_or_default().into(),
            versions: VERSIONS
                .into_iter()
                .rev()
                .filter(|version| only.as_ref().is_none_or(|only| only == version))
                .collect(),
            transport: given.take("transport")?,
            plugins,
            warnings: Vec::new(),
            unapplied,
            calls: Vec::new(),
            keeps_history: true,
            sets_baseline: false,
            compares: None,
        };
        settings.warnings.extend(
            given
                .0
                .keys()
                .filter(|key| *key != "$schema")
                .map(|key| format!("The setting {key} is not known, and was ignored.")),
        );
        let problems = [
            (
                settings.fail_on.is_none() && fail_on != "none",
                "failOnSeverity must be critical, high, medium, low or none".to_owned(),
            ),
            (
                !(0.0..=100.0).contains(&settings.threshold),
                "conformanceThreshold must be 0 to 100".to_owned(),
            ),
            (
                settings.versions.is_empty(),
                format!("protocolVersion must be one of {}", VERSIONS.join(", ")),
            ),
            (
                !matches!(settings.transport.as_deref(), None | Some("http" | "stdio")),
                "transport must be http or stdio".to_owned(),
            ),
        ];
        problems
            .into_iter()
            .find(|(is_wrong, _)| *is_wrong)
            .map_or(Ok(settings), |(_, problem)| {
                Err(format!("The setting {problem}."))
            })
    }

    pub fn for_run(
        self,
        calls: Vec<(String, Value)>,
        keeps_history: bool,
        sets_baseline: bool,
        compares: Option<bool>,
    ) -> Self {
        Self {
            calls,
            keeps_history,
            sets_baseline,
            compares,
            ..self
        }
    }

    pub fn target(&self, typed: &str, headers: &[String]) -> Result<Target, Fatal> {
        target(typed, self.transport.as_deref(), headers)
    }

    /// The justification, if the check or its plugin is skipped.
    pub fn skips(&self, id: &str) -> Option<&str> {
        self.skip.iter().find_map(|skip| {
            let (skipped, why) = match skip {
                Skip::Bare(skipped) => (skipped, None),
                Skip::Justified {
                    check_id,
                    justification,
                } => (check_id, justification.as_deref()),
            };
            (id == skipped || id.split(':').next() == Some(skipped))
                .then_some(why.unwrap_or("No justification was given."))
        })
    }
}

pub fn target(typed: &str, transport: Option<&str>, headers: &[String]) -> Result<Target, Fatal> {
    match typed
        .strip_prefix("stdio://")
        .or((transport == Some("stdio")).then_some(typed))
        .filter(|_| transport != Some("http"))
    {
        Some(_) if !headers.is_empty() => {
            Err("--header is for an HTTP target. A command gets this environment.".to_owned())
        }
        Some(line) => Target::command(line, &[], vec![(TOKEN_VARIABLE.to_owned(), None)]),
        None => Target::url(typed, headers),
    }
}

/// `{"tool": arguments}`, with a list for several calls; or a list of `{"tool": name, "arguments": ...}`.
pub fn calls(file: &Path) -> Result<Vec<(String, Value)>, Fatal> {
    let each = |name: &String, arguments: &Value| {
        arguments
            .as_array()
            .unwrap_or(&vec![arguments.clone()])
            .iter()
            .map(|one| (name.clone(), one.clone()))
            .collect::<Vec<_>>()
    };
    let listed = |call: &Value| {
        (
            string(call.get("tool").unwrap_or(&call["name"])).to_owned(),
            call.get("arguments").cloned().unwrap_or(Map::new().into()),
        )
    };
    let calls: Vec<_> = match read_json(file)? {
        Value::Object(by_tool) => by_tool
            .iter()
            .flat_map(|(name, arguments)| each(name, arguments))
            .collect(),
        other => items(&other).iter().map(listed).collect(),
    };
    let is_valid = !calls.is_empty()
        && calls
            .iter()
            .all(|(name, arguments)| !name.is_empty() && arguments.is_object());
    is_valid.then_some(calls).ok_or(format!(
        "{} must map tools to their arguments, as in {{\"search\": {{\"query\": \"a\"}}}}.",
        file.display()
    ))
}
