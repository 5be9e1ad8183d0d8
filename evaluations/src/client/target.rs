//! Where a server is.

use std::path::Path;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::{
    Fatal,
    secrets::{HIDDEN, Secrets, is_telling},
    text::quoted,
};

/// Their values are no secret, and hiding them would garble replies.
const PLAIN_HEADERS: [&str; 6] = [
    "accept",
    "content-type",
    "host",
    "origin",
    "user-agent",
    "mcp-protocol-version",
];

#[derive(Clone)]
pub enum Address {
    Command {
        words: Vec<String>,
        variables: Vec<(String, Option<String>)>,
    },
    Url {
        url: Url,
        headers: HeaderMap,
    },
}

#[derive(Clone)]
pub struct Target {
    pub address: Address,
    /// As it was given, but without keys.
    pub shown: String,
    pub secrets: Secrets,
}

impl Target {
    /// `headers` are each `Name: value`.
    pub fn url(typed: &str, headers: &[String]) -> Result<Self, Fatal> {
        let url = Url::parse(typed)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or("The target is no valid URL. Give http(s)://HOST/PATH, or stdio://COMMAND.")?;
        let (mut secrets, mut map, mut shown) = (Secrets::default(), HeaderMap::new(), url.clone());
        for (number, header) in (1..).zip(headers) {
            let parsed = header.split_once(':').and_then(|(name, value)| {
                Some((name.trim().parse::<HeaderName>().ok()?, value.trim()))
            });
            let parsed = parsed
                .and_then(|(name, value)| Some((name, value, HeaderValue::from_str(value).ok()?)));
            let (name, text, value) = parsed.ok_or(format!(
                "Header {number} is not valid. Write it as \"Name: value\"."
            ))?;
            (!PLAIN_HEADERS.contains(&name.as_str())).then(|| secrets.add(name.as_str(), text));
            map.append(name, value);
        }
        secrets.add_in_url(&url);
        let _ = (shown.set_username(""), shown.set_password(None));
        let pair = |pair: &str| match (
            pair.split_once('='),
            url::form_urlencoded::parse(pair.as_bytes()).next(),
        ) {
            (Some((name, _)), Some((_, value)))
                if is_telling(name) || secrets.hide(&value) != value =>
            {
                format!("{name}={HIDDEN}")
            }
            _ => pair.to_owned(),
        };
        shown.set_query(
            url.query()
                .map(|query| query.split('&').map(pair).collect::<Vec<_>>().join("&"))
                .as_deref(),
        );
        let shown = secrets
            .unmistakable()
            .hide(if shown == url { typed } else { shown.as_str() });
        Ok(Self {
            address: Address::Url { url, headers: map },
            shown,
            secrets,
        })
    }

    /// Split as a shell would, but never given to one. A script gets its interpreter.
    pub fn command(
        line: &str,
        arguments: &[String],
        variables: Vec<(String, Option<String>)>,
    ) -> Result<Self, Fatal> {
        let mut words = match Path::new(line).is_file() {
            true => vec![line.to_owned()],
            false => shell_words::split(line)
                .map_err(|_| "The command has a quote that does not close.")?,
        };
        words.extend_from_slice(arguments);
        let mut secrets = Secrets::default();
        secrets.add_in_command(&words);
        secrets.add_in_environment();
        variables
            .iter()
            .filter(|(name, _)| is_telling(name))
            .for_each(|(name, value)| secrets.add(name, value.as_deref().unwrap_or_default()));
        let first = words
            .first()
            .ok_or("The command is empty. Give one, as in stdio://./server.js.")?;
        let interpreter = match first.rsplit_once('.').map(|(_, extension)| extension) {
            Some("js" | "mjs" | "cjs" | "ts") => Some("node"),
            Some("py") => Some(if cfg!(windows) { "python" } else { "python3" }),
            _ => None,
        };
        if interpreter.is_some() && !Path::new(first).is_file() {
            return Err(format!(
                "There is no file {}. Check the path.",
                quoted(first)
            ));
        }
        words.splice(..0, interpreter.map(str::to_owned));
        Ok(Self {
            shown: secrets.hide(&format!("stdio://{line}")),
            address: Address::Command { words, variables },
            secrets,
        })
    }

    pub fn transport(&self) -> &'static str {
        if matches!(self.address, Address::Url { .. }) {
            "http"
        } else {
            "stdio"
        }
    }

    /// With no header, and no key in the URL. `None` if that is what it is already.
    pub fn anonymous(&self) -> Option<Self> {
        let Address::Url { url, headers } = &self.address else {
            return None;
        };
        let mut bare = url.clone();
        let _ = (bare.set_username(""), bare.set_password(None));
        bare.set_query(url.query().filter(|_| !self.shown.contains(HIDDEN)));
        (bare != *url || !headers.is_empty()).then(|| Self {
            address: Address::Url {
                url: bare,
                headers: HeaderMap::new(),
            },
            ..self.clone()
        })
    }
}
