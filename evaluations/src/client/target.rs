//! Parses the URL or command by which the user names a server, and finds the keys in it.

use std::path::Path;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};
use url::Url;

use crate::{
    secrets::{REDACTED, Secrets, is_secret_name},
    text::quoted,
};

/// The values of these headers are no secret, and redacting them would garble replies.
const PLAIN_HEADERS: [&str; 6] = [
    "accept",
    "content-type",
    "host",
    "origin",
    "user-agent",
    "mcp-protocol-version",
];

/// Why the user's words name no server.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("The target is no valid URL. Give http(s)://HOST/PATH, or stdio://COMMAND.")]
    InvalidUrl,
    /// The header is named by its number, because its text may hold a key.
    #[error("Header {number} is not valid. Write it as \"Name: value\".")]
    InvalidHeader { number: usize },
    #[error("--header is for an HTTP target. A command gets this environment.")]
    HeaderForCommand,
    #[error("The command has a quote that does not close.")]
    UnclosedQuote,
    #[error("The command is empty. Give one, as in stdio://./server.js.")]
    EmptyCommand,
    #[error("There is no file {}. Check the path.", quoted(.0))]
    MissingScript(String),
}

/// How messages reach a server.
#[derive(
    Clone, Copy, Debug, PartialEq, Display, EnumString, IntoStaticStr, VariantNames, Serialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(into = "&'static str")]
pub enum Transport {
    Http,
    Stdio,
}

/// A difference between this process's environment and that of a server which it starts.
#[derive(Clone)]
pub enum EnvironmentChange {
    Set { name: String, value: String },
    Withhold { name: String },
}

/// Where a server is, with all the keys that it needs.
#[derive(Clone)]
pub enum Address {
    Command {
        /// The program, and then its arguments.
        words: Vec<String>,
        environment: Vec<EnvironmentChange>,
    },
    Url {
        url: Url,
        headers: HeaderMap,
    },
}

/// A server to be judged.
#[derive(Clone)]
pub struct Target {
    pub address: Address,
    /// The target as it was typed, but without keys. Reports and the history name it by this.
    pub label: String,
    /// The keys that the server is given, and so could repeat.
    pub secrets: Secrets,
}

impl Target {
    /// Parses the URL of a server. Each of `header_lines` has the form `Name: value`.
    pub fn from_url(typed: &str, header_lines: &[String]) -> Result<Self, TargetError> {
        let url = Url::parse(typed).map_err(|_| TargetError::InvalidUrl)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(TargetError::InvalidUrl);
        }
        let mut secrets = Secrets::default();
        let mut headers = HeaderMap::new();
        for (index, line) in header_lines.iter().enumerate() {
            let invalid = || TargetError::InvalidHeader { number: index + 1 };
            let (name, text) = line.split_once(':').ok_or_else(invalid)?;
            let name: HeaderName = name.trim().parse().map_err(|_| invalid())?;
            let value = HeaderValue::from_str(text.trim()).map_err(|_| invalid())?;
            if !PLAIN_HEADERS.contains(&name.as_str()) {
                secrets.add(name.as_str(), text.trim());
            }
            headers.append(name, value);
        }
        secrets.add_from_url(&url);
        Ok(Self {
            label: url_label(typed, &url, &secrets),
            address: Address::Url { url, headers },
            secrets,
        })
    }

    /// Parses a command line, which is split as a shell would split it but never given to one.
    ///
    /// `arguments` are appended as they are. A script gets its interpreter.
    pub fn from_command(
        line: &str,
        arguments: &[String],
        environment: Vec<EnvironmentChange>,
    ) -> Result<Self, TargetError> {
        let mut words = if Path::new(line).is_file() {
            vec![line.to_owned()]
        } else {
            shell_words::split(line).map_err(|_| TargetError::UnclosedQuote)?
        };
        words.extend_from_slice(arguments);

        let mut secrets = Secrets::default();
        secrets.add_from_command(&words);
        secrets.add_from_environment();
        for change in &environment {
            if let EnvironmentChange::Set { name, value } = change {
                secrets.add_if_named_secret(name, value);
            }
        }

        let program = words.first().ok_or(TargetError::EmptyCommand)?;
        if let Some(interpreter) = interpreter_for(program) {
            if !Path::new(program).is_file() {
                return Err(TargetError::MissingScript(program.clone()));
            }
            words.insert(0, interpreter.to_owned());
        }
        Ok(Self {
            label: secrets.redact(&format!("stdio://{line}")),
            address: Address::Command { words, environment },
            secrets,
        })
    }

    /// Returns how messages reach this server.
    pub fn transport(&self) -> Transport {
        match self.address {
            Address::Command { .. } => Transport::Stdio,
            Address::Url { .. } => Transport::Http,
        }
    }

    /// Returns this target with no header and no key in its URL.
    ///
    /// Returns `None` if there is nothing to take away.
    pub fn without_credentials(&self) -> Option<Self> {
        let Address::Url { url, headers } = &self.address else {
            return None;
        };
        let mut bare_url = without_user(url);
        if self.label.contains(REDACTED) {
            bare_url.set_query(None);
        }
        if bare_url == *url && headers.is_empty() {
            return None;
        }
        Some(Self {
            address: Address::Url {
                url: bare_url,
                headers: HeaderMap::new(),
            },
            ..self.clone()
        })
    }
}

/// Returns the interpreter that runs a script, or `None` if the name is not that of a script.
fn interpreter_for(program: &str) -> Option<&'static str> {
    let (_, extension) = program.rsplit_once('.')?;
    match extension {
        "js" | "mjs" | "cjs" | "ts" => Some("node"),
        "py" if cfg!(windows) => Some("python"),
        "py" => Some("python3"),
        _ => None,
    }
}

fn without_user(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL without a host, which has no user either.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url
}

/// Returns the URL without its keys. It keeps the user's spelling if nothing had to be removed.
fn url_label(typed: &str, url: &Url, secrets: &Secrets) -> String {
    let mut redacted = without_user(url);
    if let Some(query) = url.query() {
        let pairs: Vec<_> = query
            .split('&')
            .map(|pair| redact_pair(pair, secrets))
            .collect();
        redacted.set_query(Some(&pairs.join("&")));
    }
    let label = if redacted == *url {
        typed
    } else {
        redacted.as_str()
    };
    secrets.unmistakable().redact(label)
}

/// Redacts the value in one `name=value` of a query, if it is or holds a secret.
fn redact_pair(pair: &str, secrets: &Secrets) -> String {
    if let Some((name, _)) = pair.split_once('=')
        && let Some((_, decoded)) = url::form_urlencoded::parse(pair.as_bytes()).next()
        && (is_secret_name(name) || secrets.redact(&decoded) != decoded)
    {
        return format!("{name}={REDACTED}");
    }
    pair.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_label(typed: &str, expected: &str) {
        assert_eq!(Target::from_url(typed, &[]).unwrap().label, expected);
    }

    #[test]
    fn a_url_without_keys_is_shown_as_it_was_typed() {
        check_label("HTTP://localhost:80?page=2", "HTTP://localhost:80?page=2");
    }

    #[test]
    fn a_url_is_shown_without_its_keys() {
        check_label("http://me:hunter2@localhost/mcp", "http://localhost/mcp");
        check_label(
            "http://localhost/?page=2&key=a",
            "http://localhost/?page=2&key=[redacted]",
        );
        check_label(
            "http://localhost/?k=abcdef123456",
            "http://localhost/?k=[redacted]",
        );
    }
}
