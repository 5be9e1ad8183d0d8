//! Runs the user's own checks on a survey.

mod runner;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use runner::PluginError;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    finding::Finding,
    survey::{Session, Survey},
};
use crate::client::{ListKind, Target};

const SCRIPT_ENDINGS: [&str; 4] = [".js", ".mjs", ".cjs", ".ts"];
/// How long a JavaScript configuration has to load. Its own settings are not known by then.
const CONFIGURATION_TIMEOUT: Duration = Duration::from_secs(30);

/// The configured plugins, with the settings that they share.
pub struct Plugins {
    pub list: Vec<Plugin>,
    /// The configuration of each plugin, by its id.
    pub rules: Map<String, Value>,
    /// How long each plugin may run.
    pub timeout: Duration,
}

/// What came of running all the plugins.
#[derive(Default)]
pub struct PluginResults {
    pub findings: Vec<Finding>,
    /// A sentence for each plugin that failed.
    pub failures: Vec<String>,
}

impl Plugins {
    /// Runs each plugin in turn. One that fails does not stop the others.
    pub async fn run(&self, target: &Target, survey: &Survey) -> PluginResults {
        let mut results = PluginResults::default();
        let Some(session) = session_for_plugins(survey) else {
            return results;
        };
        for plugin in &self.list {
            match plugin.run(context(target, session), self).await {
                Ok(findings) => results.findings.extend(findings),
                Err(error) => results.failures.push(format!(
                    "The plugin {} was skipped, so its checks are missing: {error}",
                    plugin.name()
                )),
            }
        }
        results
    }
}

/// Returns the newest session that has an `initialize`, which plugins expect, or else the newest.
fn session_for_plugins(survey: &Survey) -> Option<&Session> {
    let has_server_info =
        |session: &&Session| session.handshake_result().get("serverInfo").is_some();
    survey
        .sessions
        .iter()
        .find(has_server_info)
        .or(survey.sessions.first())
}

/// Returns what a plugin is told about a server. evaluations/plugins/plugin.d.ts has its type.
fn context(target: &Target, session: &Session) -> Value {
    let error_replies: Vec<&Value> = session
        .probes
        .iter()
        .filter_map(|probed| probed.reply.as_ref())
        .filter(|reply| reply.get("error").is_some())
        .collect();
    json!({
        "target": target.label,
        "transport": target.transport(),
        "initializeResponse": session.handshake_result(),
        "toolsList": session.items(ListKind::Tools),
        "resourcesList": session.items(ListKind::Resources),
        "promptsList": session.items(ListKind::Prompts),
        "errorProbeResponses": error_replies,
    })
}

/// An entry of the setting `plugins`.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a module, the path of an executable, or {id, command: [...]}"
)]
enum Declaration {
    /// The path of an executable or a JavaScript module, or the name of an installed module.
    Named(String),
    Command {
        id: Option<String>,
        command: Vec<String>,
    },
}

/// One check of the user's own.
pub struct Plugin {
    declaration: Declaration,
    /// The folder of the configuration file. The plugin runs there, and paths start there.
    folder: PathBuf,
}

impl Plugin {
    /// Parses the value of `plugins` in a configuration file.
    pub fn parse_list(list: &Value, config_file: &Path) -> serde_json::Result<Vec<Self>> {
        let declarations = Vec::<Declaration>::deserialize(list)?;
        let plugins = declarations.into_iter().map(|declaration| Self {
            declaration,
            folder: folder_of(config_file),
        });
        Ok(plugins.collect())
    }

    fn name(&self) -> &str {
        match &self.declaration {
            Declaration::Named(name) | Declaration::Command { id: Some(name), .. } => name,
            Declaration::Command { command, .. } => command.first().map_or("", String::as_str),
        }
    }

    /// Returns the command that runs the plugin, or `None` if it is a JavaScript module.
    fn command(&self) -> Option<Vec<String>> {
        let name = match &self.declaration {
            Declaration::Command { command, .. } => return Some(command.clone()),
            Declaration::Named(name) => name,
        };
        let file = self.folder.join(name);
        let is_script = SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending));
        if is_script || !file.is_file() {
            return None;
        }
        Some(vec![file.to_str().unwrap_or(name).to_owned()])
    }

    /// Returns the rules under the plugin's name, or else under that without folder and extension.
    fn own_rules(&self, rules: &Map<String, Value>) -> Value {
        let name = self.name();
        let stem = Path::new(name).file_stem().and_then(|stem| stem.to_str());
        let own = rules.get(name).or_else(|| rules.get(stem?));
        own.cloned().unwrap_or_else(|| json!({}))
    }

    async fn run(
        &self,
        mut context: Value,
        plugins: &Plugins,
    ) -> Result<Vec<Finding>, PluginError> {
        let mut answer = if let Some(command) = self.command() {
            context["config"] = self.own_rules(&plugins.rules);
            runner::run_command(&command, &self.folder, &context, plugins.timeout).await?
        } else {
            // A module's id is known only once it is loaded, so the host picks its rules.
            let request = json!({
                "module": self.name(),
                "isFile": self.folder.join(self.name()).is_file(),
                "context": context,
                "rules": plugins.rules,
            });
            runner::run_in_node(&self.folder, &request, plugins.timeout).await?
        };
        // The list of findings may stand alone, or under this key.
        let findings = match answer.get_mut("findings") {
            Some(list) => list.take(),
            None => answer,
        };
        serde_json::from_value(findings).map_err(PluginError::InvalidFindings)
    }
}

/// Loads a JavaScript module in the way that a plugin is loaded, and returns its default export.
pub async fn default_export(file: &Path) -> Result<Value, PluginError> {
    let module = file.file_name().unwrap_or_default().to_string_lossy();
    let request = json!({"module": module, "isFile": true});
    runner::run_in_node(&folder_of(file), &request, CONFIGURATION_TIMEOUT).await
}

fn folder_of(file: &Path) -> PathBuf {
    let absolute = std::path::absolute(file).unwrap_or_default();
    absolute.parent().map(Path::to_owned).unwrap_or_default()
}
