//! What the GitHub Action runs. Its inputs come as variables, so that no shell reads them.

use std::{env, fs::File, io::Write, path::PathBuf, time::Duration};

use reqwest::{Client, Method};
use serde_json::{Map, Value, json};
use url::Url;

use super::{
    formats::render,
    history::digest,
    settings::{Format, Settings, TOKEN_VARIABLE},
    verify,
};
use crate::{
    Fatal,
    client::{Http, root_cause},
    put, tell,
    text::{items, markdown, read_json, short, string},
};

const COMMENTS_IN_PAGE: usize = 100;
const MAX_PAGES: usize = 100;
/// GitHub takes 65,536.
const MAX_COMMENT_CHARACTERS: usize = 60_000;
const PATIENCE: Duration = Duration::from_secs(30);

fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn append(variable_name: &str, text: &str) -> Result<(), Fatal> {
    let Some(file) = variable(variable_name) else {
        return Ok(());
    };
    let written = File::options()
        .append(true)
        .create(true)
        .open(&file)
        .and_then(|mut file| writeln!(file, "{text}"));
    written.map_err(|error| format!("{file} cannot be written: {error}."))
}

pub async fn run() -> Result<bool, Fatal> {
    let inputs = [
        ("failOnSeverity", "FAIL_ON_SEVERITY"),
        ("conformanceThreshold", "CONFORMANCE_THRESHOLD"),
        ("format", "FORMAT"),
        ("timeout", "TIMEOUT"),
        ("checkMode", "CHECK_MODE"),
    ];
    let input = |(key, name): (&str, &str)| {
        variable(&format!("INPUT_{name}"))
            .map(|text| (key.to_owned(), text.parse().unwrap_or(Value::from(text))))
    };
    let settings = Settings::load(
        &Vec::from_iter(variable("INPUT_CONFIG").map(PathBuf::from)),
        Map::from_iter(inputs.into_iter().filter_map(input)),
    )
    .await?;
    let typed = variable("INPUT_TARGET").ok_or("The input target is required.")?;
    let typed = if typed.contains("://") {
        typed
    } else {
        format!("stdio://{typed}")
    };
    let headers: Vec<String> = variable("INPUT_HEADERS")
        .iter()
        .flat_map(|lines| lines.lines())
        .filter(|line| !line.trim().is_empty())
        .map(str::to_owned)
        .collect();
    let target = settings.target(&typed, &headers)?;
    let outcome = verify(&target, &settings).await.map(|(report, _)| report);
    // An earlier pass must not stay up when the server can no longer be checked.
    let (summary, score, findings, passes) = match &outcome {
        Ok(report) => (
            render(report, Format::Markdown, false),
            report.conformance.score,
            report.security.findings.len(),
            report.summary.pass,
        ),
        Err(problem) => (
            format!(
                "# MCP Verify Report\n\n**Result: ERROR (exit code 2)**\n\n{}: {}",
                markdown(&target.shown),
                markdown(problem)
            ),
            0.0,
            0,
            false,
        ),
    };
    append(
        "GITHUB_OUTPUT",
        &format!("conformance-score={score}\nsecurity-findings-count={findings}\npass={passes}"),
    )?;
    append("GITHUB_STEP_SUMMARY", &summary)?;
    if let Err(problem) = comment(
        &format!("<!-- mcp-verify {} -->", digest(&target.shown)),
        &summary,
    )
    .await
    {
        tell(&format!(
            "Warning: the pull request got no comment: {problem}."
        ));
    }
    put(None, &render(&outcome?, settings.format, false)).map(|()| passes)
}

struct GitHub {
    client: Client,
    issues: String,
    token: String,
}

impl GitHub {
    async fn ask(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let request = self
            .client
            .request(method, format!("{}/{path}", self.issues))
            .bearer_auth(&self.token)
            .timeout(PATIENCE);
        let request = body.into_iter().fold(request, |request, body| {
            request
                .header("content-type", "application/json")
                .body(body.to_string())
        });
        let response = request
            .header("accept", "application/vnd.github+json")
            .send()
            .await
            .map_err(root_cause)?;
        match response.status() {
            status if status.is_success() => {
                serde_json::from_slice(&response.bytes().await.map_err(root_cause)?)
                    .map_err(|error| error.to_string())
            }
            status => Err(format!(
                "GitHub answered {status}. The job needs the permission pull-requests: write"
            )),
        }
    }
}

/// Each target has one comment, which starts with `marker`.
async fn comment(marker: &str, summary: &str) -> Result<(), String> {
    let event = variable("GITHUB_EVENT_PATH")
        .map(|file| read_json(file.as_ref()))
        .transpose()?
        .unwrap_or_default();
    let Some(number) = event["pull_request"]["number"].as_u64() else {
        return Ok(());
    };
    let token = variable(TOKEN_VARIABLE).ok_or("there is no token")?;
    let (api, repository) = variable("GITHUB_API_URL")
        .zip(variable("GITHUB_REPOSITORY"))
        .ok_or("GITHUB_API_URL or GITHUB_REPOSITORY is not set")?;
    let client = Http::client_for(&Url::parse(&api).map_err(|error| error.to_string())?)?;
    let github = GitHub {
        client,
        issues: format!("{api}/repos/{repository}/issues"),
        token,
    };
    let body = json!({"body": format!("{marker}\n{}", short(summary, MAX_COMMENT_CHARACTERS))});
    // The workflow's own token is no user's, and comments as a bot.
    let own_login = GitHub {
        issues: api,
        client: github.client.clone(),
        token: github.token.clone(),
    }
    .ask(Method::GET, "user", None)
    .await
    .ok()
    .map(|user| user["login"].clone());
    let is_own = |comment: &&Value| {
        string(&comment["body"]).starts_with(marker)
            && own_login
                .as_ref()
                .map_or(comment["user"]["type"] == "Bot", |login| {
                    comment["user"]["login"] == *login
                })
    };
    for page in 1..=MAX_PAGES {
        let comments = github
            .ask(
                Method::GET,
                &format!("{number}/comments?per_page={COMMENTS_IN_PAGE}&page={page}"),
                None,
            )
            .await?;
        if let Some(id) = items(&comments)
            .iter()
            .find(is_own)
            .and_then(|comment| comment["id"].as_u64())
        {
            return github
                .ask(Method::PATCH, &format!("comments/{id}"), Some(&body))
                .await
                .map(drop);
        }
        if items(&comments).len() < COMMENTS_IN_PAGE {
            break;
        }
    }
    github
        .ask(Method::POST, &format!("{number}/comments"), Some(&body))
        .await
        .map(drop)
}
