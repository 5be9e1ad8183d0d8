//! Custom checks. Each runs in a process of its own, without this one's environment, and under a time limit.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::{report::Finding, settings::Settings, survey::Survey};
use crate::{Fatal, client::Target, process::Process, text::short};

const HOST: &str = include_str!("host.mjs");
const PASSED_ON: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "TMPDIR",
    "SystemRoot",
    "USERPROFILE",
    "TEMP",
];
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
const CONFIGURATION_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a module, the path of an executable, or {id, command: [...]}"
)]
enum Written {
    Named(String),
    Command {
        id: Option<String>,
        command: Vec<String>,
    },
}

pub struct Plugin {
    written: Written,
    /// The configuration file's.
    folder: PathBuf,
}

fn folder_of(file: &Path) -> PathBuf {
    std::path::absolute(file)
        .ok()
        .and_then(|file| Some(file.parent()?.to_owned()))
        .unwrap_or_default()
}

/// The last line of its stdout, or else all of it.
async fn exchange(
    words: &[&str],
    folder: &Path,
    input: Value,
    timeout: Duration,
) -> Result<Value, String> {
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let mut command = Command::new(
        Some(folder.join(program))
            .filter(|file| program.contains(['/', '\\']) && file.is_file())
            .unwrap_or(program.into()),
    );
    command
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(
            PASSED_ON
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
    let mut process = Process::start(&mut command)
        .map_err(|error| format!("{program} cannot be started ({error}). Is it installed?"))?;
    let (mut stdin, stdout) = process
        .child
        .stdin
        .take()
        .zip(process.child.stdout.take())
        .ok_or("it has no pipes")?;
    let (mut output, mut stdout) = (Vec::new(), stdout.take(MAX_OUTPUT_BYTES));
    let talk = async {
        let write = async move { drop(stdin.write_all(input.to_string().as_bytes()).await) };
        let _ = tokio::join!(write, stdout.read_to_end(&mut output));
        drop(stdout);
        process.child.wait().await
    };
    let status = tokio::time::timeout(timeout, talk)
        .await
        .map_err(|_| format!("it timed out after {} ms", timeout.as_millis()))?;
    if !status.is_ok_and(|status| status.success()) {
        let (status, stderr) = process.last_words().await;
        return Err(format!("it failed ({status}): {}", short(&stderr, 300)));
    }
    let text = String::from_utf8_lossy(&output);
    serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(text.trim_end().lines().last().unwrap_or_default()))
        .map_err(|_| "it printed no JSON".to_owned())
}

async fn in_node(folder: &Path, request: Value, timeout: Duration) -> Result<Value, String> {
    exchange(
        &["node", "--input-type=module", "--eval", HOST],
        folder,
        request,
        timeout,
    )
    .await
}

pub async fn configuration(file: &Path) -> Result<Value, Fatal> {
    let request =
        json!({"module": file.file_name().unwrap_or_default().to_string_lossy(), "isFile": true});
    in_node(&folder_of(file), request, CONFIGURATION_TIMEOUT)
        .await
        .map_err(|problem| format!("{} cannot be loaded: {problem}", file.display()))
}

impl Plugin {
    pub fn listed(list: &Value, file: &Path) -> Result<Vec<Self>, Fatal> {
        let written = Vec::<Written>::deserialize(list)
            .map_err(|error| format!("plugins in {} is not valid: {error}.", file.display()))?;
        Ok(written
            .into_iter()
            .map(|written| Self {
                written,
                folder: folder_of(file),
            })
            .collect())
    }

    fn name(&self) -> &str {
        match &self.written {
            Written::Named(name) | Written::Command { id: Some(name), .. } => name,
            Written::Command { command, .. } => command.first().map_or("", String::as_str),
        }
    }

    async fn run(&self, mut context: Value, settings: &Settings) -> Result<Vec<Finding>, String> {
        let (name, timeout) = (self.name(), settings.plugin_timeout);
        let (file, is_script) = (
            self.folder.join(name),
            [".js", ".mjs", ".cjs", ".ts"]
                .iter()
                .any(|end| name.ends_with(end)),
        );
        let words: Vec<&str> = match &self.written {
            Written::Command { command, .. } => command.iter().map(String::as_str).collect(),
            Written::Named(_) if file.is_file() && !is_script => {
                vec![file.to_str().unwrap_or(name)]
            }
            Written::Named(_) => Vec::new(),
        };
        let mut answer = if let ([], Written::Named(_)) = (&words[..], &self.written) {
            in_node(
                &self.folder,
                json!({"module": name, "isFile": file.is_file(), "context": context, "rules": settings.rules}),
                timeout,
            )
            .await?
        } else {
            let id = Path::new(name)
                .file_stem()
                .and_then(|stem| stem.to_str())
                .unwrap_or(name);
            context["config"] = settings
                .rules
                .get(name)
                .or(settings.rules.get(id))
                .cloned()
                .unwrap_or(json!({}));
            exchange(&words, &self.folder, context, timeout).await?
        };
        let findings = answer
            .get_mut("findings")
            .map(Value::take)
            .unwrap_or(answer);
        serde_json::from_value(findings).map_err(|error| {
            format!(
                "it gave no list of findings ({})",
                short(&error.to_string(), 200)
            )
        })
    }
}

/// Each one that fails adds a sentence to `failures`.
pub async fn run_all(
    target: &Target,
    survey: &Survey,
    settings: &Settings,
    failures: &mut Vec<String>,
) -> Vec<Finding> {
    // The newest that has an `initialize`, which is what plugins expect.
    let session = survey
        .sessions
        .iter()
        .find(|session| session.opening["result"].get("serverInfo").is_some())
        .or(survey.sessions.first());
    let (Some(session), mut findings) = (session, Vec::new()) else {
        return Vec::new();
    };
    for plugin in &settings.plugins {
        let context = json!({
            "target": target.shown, "transport": target.transport(), "initializeResponse": session.opening["result"],
            "toolsList": session.listed("tools"), "resourcesList": session.listed("resources"), "promptsList": session.listed("prompts"),
            "errorProbeResponses": Vec::from_iter(session.probes.iter().filter_map(|(_, reply)| reply.as_ref()).filter(|reply| reply.get("error").is_some())),
        });
        match plugin.run(context, settings).await {
            Ok(found) => findings.extend(found),
            Err(problem) => failures.push(format!(
                "The plugin {} was skipped, so its checks are missing: {problem}",
                plugin.name()
            )),
        }
    }
    findings
}
