//! Keeps one comment for each target on a pull request, through GitHub's REST API.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::variable;
use crate::{
    files::{self, FileError},
    http_client::{self, NetworkError, TlsSetupError},
    json::{items, str_or_empty},
    text::truncate,
    verify::{history::digest, settings::GITHUB_TOKEN_VARIABLE},
};

const COMMENTS_PER_PAGE: usize = 100;
const MAX_PAGES: usize = 100;
/// GitHub takes 65,536 characters.
const MAX_COMMENT_CHARACTERS: usize = 60_000;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Why the pull request got no comment. The text is a clause that ends a warning.
#[derive(Debug, thiserror::Error)]
pub enum CommentError {
    #[error(transparent)]
    EventFile(#[from] FileError),
    #[error("there is no token")]
    NoToken,
    #[error("GITHUB_API_URL or GITHUB_REPOSITORY is not set")]
    NoRepository,
    #[error(transparent)]
    InvalidApiUrl(#[from] url::ParseError),
    #[error(transparent)]
    TlsSetup(#[from] TlsSetupError),
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error(transparent)]
    InvalidResponse(#[from] serde_json::Error),
    #[error("GitHub answered {0}. The job needs the permission pull-requests: write")]
    Refused(StatusCode),
}

/// Posts `markdown` as the comment on a target, in place of an earlier one.
///
/// It does nothing if the workflow does not run for a pull request.
pub async fn publish(target_label: &str, markdown: &str) -> Result<(), CommentError> {
    let Some(number) = pull_request_number()? else {
        return Ok(());
    };
    let github = GitHub::from_environment()?;
    let marker = format!("<!-- mcp-verify {} -->", digest(target_label));
    let body = json!({"body": format!("{marker}\n{}", truncate(markdown, MAX_COMMENT_CHARACTERS))});
    let issues = github.issues_path();
    let (method, path) = match github.find_own_comment(number, &marker).await? {
        Some(id) => (Method::PATCH, format!("{issues}/comments/{id}")),
        None => (Method::POST, format!("{issues}/{number}/comments")),
    };
    github.request(method, &path, Some(&body)).await?;
    Ok(())
}

fn pull_request_number() -> Result<Option<u64>, FileError> {
    let Some(file) = variable("GITHUB_EVENT_PATH") else {
        return Ok(None);
    };
    let event = files::read_json(file.as_ref())?;
    Ok(event["pull_request"]["number"].as_u64())
}

/// The API, as the workflow's token may use it.
struct GitHub {
    client: reqwest::Client,
    api_url: String,
    /// The repository, as `owner/name`.
    repository: String,
    token: String,
}

impl GitHub {
    fn from_environment() -> Result<Self, CommentError> {
        let token = variable(GITHUB_TOKEN_VARIABLE).ok_or(CommentError::NoToken)?;
        let api_url = variable("GITHUB_API_URL").ok_or(CommentError::NoRepository)?;
        let repository = variable("GITHUB_REPOSITORY").ok_or(CommentError::NoRepository)?;
        let client = http_client::for_url(&Url::parse(&api_url)?)?;
        Ok(Self {
            client,
            api_url,
            repository,
            token,
        })
    }

    fn issues_path(&self) -> String {
        format!("repos/{}/issues", self.repository)
    }

    /// Returns the id of the comment that starts with `marker` and was made with this token.
    async fn find_own_comment(
        &self,
        number: u64,
        marker: &str,
    ) -> Result<Option<u64>, CommentError> {
        let own_user = self.request(Method::GET, "user", None).await.ok();
        let is_own = |author: &Value| match &own_user {
            Some(user) => author["login"] == user["login"],
            // The workflow's own token is no user's, and comments as a bot.
            None => author["type"] == "Bot",
        };
        let issues = self.issues_path();
        for page in 1..=MAX_PAGES {
            let path =
                format!("{issues}/{number}/comments?per_page={COMMENTS_PER_PAGE}&page={page}");
            let response = self.request(Method::GET, &path, None).await?;
            let comments = items(&response);
            let own_comment = comments.iter().find(|comment| {
                str_or_empty(&comment["body"]).starts_with(marker) && is_own(&comment["user"])
            });
            if let Some(id) = own_comment.and_then(|comment| comment["id"].as_u64()) {
                return Ok(Some(id));
            }
            if comments.len() < COMMENTS_PER_PAGE {
                break;
            }
        }
        Ok(None)
    }

    async fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, CommentError> {
        let mut request = self
            .client
            .request(method, format!("{}/{path}", self.api_url))
            .bearer_auth(&self.token)
            .timeout(REQUEST_TIMEOUT);
        if let Some(body) = body {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        let request = request.header("accept", "application/vnd.github+json");
        let response = request.send().await.map_err(NetworkError::from)?;
        if !response.status().is_success() {
            return Err(CommentError::Refused(response.status()));
        }
        let bytes = response.bytes().await.map_err(NetworkError::from)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}
